"""Probabilities for any strategy: by one temperature on its scores, or by sigmoids on pair machines."""

from mcframe.calibration.coupling import couple, fit_sigmoids
from mcframe.calibration.strategies import OptionalProbabilities, TemperatureScaled, with_probabilities

__all__ = ["OptionalProbabilities", "TemperatureScaled", "couple", "fit_sigmoids", "with_probabilities"]
