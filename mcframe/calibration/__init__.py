"""Probabilities for any strategy, fitted to decision values of rows that its machines did not train on."""

from mcframe.calibration.coupling import couple, fit_sigmoids
from mcframe.calibration.pairwise import CalibratedPairwise
from mcframe.calibration.softmax import HeldOut
from mcframe.calibration.strategies import Calibrated, OptionalProbabilities, TemperatureScaled, with_probabilities

__all__ = [
    "Calibrated",
    "CalibratedPairwise",
    "HeldOut",
    "OptionalProbabilities",
    "TemperatureScaled",
    "couple",
    "fit_sigmoids",
    "with_probabilities",
]
