"""A kernel whose values the user has computed."""

from typing import Any

import numpy as np

import mcframe


class Precomputed(mcframe.Kernel):
    """X holds the kernel values: training rows × training rows to fit, test rows × training rows to predict."""

    precomputed = True

    def __call__(self, X: Any, Y: Any) -> np.ndarray:
        raise mcframe.InputError("A precomputed kernel has no formula: pass its values as X to fit and predict.")
