"""The Laplace kernel of the Euclidean distance."""

import copy
import math
from typing import Any, Self

import numpy as np

import mcframe
from mcframe import exp
from mcframe_kernels.rbf import neighbour_gamma


@mcframe.compiled
def _laplace(values: np.ndarray, parameters: np.ndarray) -> None:
    rate = values.dtype.type(parameters[0])
    for i in range(values.size):
        values[i] = exp(-rate * math.sqrt(abs(values[i])))


class Laplace(mcframe.GammaKernel, mcframe.DistanceKernel):
    """exp(−gamma ‖x − y‖). The gamma of "scale" is the square root of rbf's."""

    positive_definite = density = True

    def __init__(self, gamma: float | str = "scale") -> None:
        self.gamma = gamma

    def resolve(self, X: Any, weights: np.ndarray) -> Self:
        if isinstance(self.gamma, str) and self.gamma == "scale":
            return copy.copy(self).set_params(gamma=math.sqrt(mcframe.scale_gamma(X, weights)))
        return super().resolve(X, weights)

    def profile(self, values: np.ndarray) -> np.ndarray:
        return np.exp(self.log_profile(values))

    def log_profile(self, values: np.ndarray) -> np.ndarray:
        return -self.rate * np.sqrt(values)

    def compiled_profile(self) -> tuple[Any, list[float]]:
        return _laplace, [self.rate]

    def formula(self) -> tuple[str, dict[str, float]] | None:
        # A subclass may compute anything.
        return ("laplace", {"gamma": self.rate}) if type(self) is Laplace else None

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        if context.narrow:
            return {"gamma": mcframe.Ladder.around(math.sqrt(neighbour_gamma(context.X)), [2, 4, 8], reach=4)}
        return {"gamma": mcframe.Ladder.around(math.sqrt(mcframe.scale_gamma(context.X)), [1 / 8, 1 / 2, 2])}
