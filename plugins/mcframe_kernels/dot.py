"""The kernels of the dot product, and the one whose values the user has computed."""

from typing import Any

import numpy as np

import mcframe
from mcframe import exp


@mcframe.compiled
def _identity(values: np.ndarray, parameters: np.ndarray) -> None:
    pass


class Linear(mcframe.DotKernel):
    """x·y, with rows measured from the training mean.

    Beyond 256 features, columns that are 0 in half the rows or more are not centred, so that they stay sparse.
    Where wild cells have dragged the mean far from most rows, the median takes its place.
    """

    positive_definite = True
    centre_rows = True

    def profile(self, values: np.ndarray) -> np.ndarray:
        return values

    def compiled_profile(self) -> tuple[Any, list[float]]:
        return _identity, []

    def formula(self) -> tuple[str, dict[str, float]] | None:
        # A subclass may compute anything.
        return ("linear", {}) if type(self) is Linear else None


@mcframe.compiled
def _power(values: np.ndarray, parameters: np.ndarray) -> None:
    real = values.dtype.type
    gamma, coef0, degree, one = real(parameters[0]), real(parameters[1]), int(parameters[2]), real(1)
    if degree >= 16:
        for i in range(values.size):
            values[i] = (gamma * values[i] + coef0) ** degree
        return
    # `** degree` is a loop of unknown length, which stays scalar. Four squarings, each used or not, vectorise.
    for i in range(values.size):
        x = gamma * values[i] + coef0
        x2 = x * x
        x4 = x2 * x2
        low = (x if degree & 1 else one) * (x2 if degree & 2 else one)
        values[i] = low * (x4 if degree & 4 else one) * (x4 * x4 if degree & 8 else one)


class Polynomial(mcframe.GammaKernel, mcframe.DotKernel):
    """(gamma x·y + coef0) to the power of degree."""

    def __init__(self, degree: int = 3, gamma: float | str = "scale", coef0: float = 1.0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    @property
    def positive_definite(self) -> bool:  # type: ignore[override]
        return bool(self.coef0 >= 0)

    def validate(self) -> None:
        super().validate()
        self.require_number("degree", above=0, whole=True)
        self.require_number("coef0")

    def profile(self, values: np.ndarray) -> np.ndarray:
        return (self.rate * values + self.coef0) ** int(self.degree)

    def compiled_profile(self) -> tuple[Any, list[float]]:
        return _power, [self.rate, self.coef0, self.degree]

    def formula(self) -> tuple[str, dict[str, float]] | None:
        numbers = {"gamma": self.rate, "coef0": float(self.coef0), "degree": int(self.degree)}
        # A subclass may compute anything.
        return ("poly", numbers) if type(self) is Polynomial else None

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        return {"gamma": mcframe.Ladder.around(mcframe.scale_gamma(context.X), [1 / 16, 1 / 4, 1])}


@mcframe.compiled
def _tanh(values: np.ndarray, parameters: np.ndarray) -> None:
    real = values.dtype.type
    gamma, coef0, one, two = real(parameters[0]), real(parameters[1]), real(1), real(2)
    for i in range(values.size):
        x = gamma * values[i] + coef0
        # Near 0 the quotient cancels to nothing, and the series takes over.
        series = x * (one - x * x * (real(1 / 3) - x * x * (real(2 / 15) - x * x * real(17 / 315))))
        limit = real(0.2 if values.itemsize == 4 else 0.02)
        values[i] = series if abs(x) < limit else one - two / (exp(two * x) + one)


class Tanh(mcframe.GammaKernel, mcframe.DotKernel):
    """tanh(gamma x·y + coef0), which is not positive definite."""

    def __init__(self, gamma: float | str = "scale", coef0: float = 0.0) -> None:
        self.gamma = gamma
        self.coef0 = coef0

    def validate(self) -> None:
        super().validate()
        self.require_number("coef0")

    def profile(self, values: np.ndarray) -> np.ndarray:
        return np.tanh(self.rate * values + self.coef0)

    def compiled_profile(self) -> tuple[Any, list[float]]:
        return _tanh, [self.rate, self.coef0]

    def formula(self) -> tuple[str, dict[str, float]] | None:
        # A subclass may compute anything.
        return ("tanh", {"gamma": self.rate, "coef0": float(self.coef0)}) if type(self) is Tanh else None

    def search_space(self, context: mcframe.SearchContext) -> dict[str, Any]:
        return {
            "gamma": mcframe.Ladder.around(mcframe.scale_gamma(context.X), [1 / 16, 1 / 4, 1]),
            "coef0": [0.0, -1.0],
        }


class Precomputed(mcframe.Kernel):
    """X holds the kernel values: training rows × training rows to fit, test rows × training rows to predict."""

    precomputed = True

    def __call__(self, X: Any, Y: Any) -> np.ndarray:
        raise mcframe.InputError("A precomputed kernel has no formula: pass its values as X to fit and predict.")
