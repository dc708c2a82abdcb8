"""Probabilities for any strategy, fitted to decision values of rows that its machines did not train on."""

from mcframe.calibration.pairwise import CalibratedPairwise, couple, fit_sigmoids
from mcframe.calibration.strategies import (
    Calibrated,
    HeldOut,
    OptionalProbabilities,
    TemperatureScaled,
    with_probabilities,
)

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
