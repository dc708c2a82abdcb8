from typing import Any

import numpy as np

import mcframe


@mcframe.compiled
def _cauchy(values: np.ndarray, parameters: np.ndarray) -> None:
    # Constants take the type of the values, or single precision would be computed in double.
    one, gamma = values.dtype.type(1), values.dtype.type(parameters[0])
    for i in range(values.size):
        values[i] = one / (one + gamma * values[i])


class Cauchy(mcframe.DistanceKernel):
    """1 / (1 + gamma ‖x − y‖²)."""

    positive_definite = density = True

    def __init__(self, gamma: float = 1.0) -> None:
        self.gamma = gamma

    def validate(self) -> None:
        self.require_number("gamma", above=0)

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        centre = (64 if context.narrow else 1) / context.X.shape[1]
        return {"gamma": mcframe.Ladder([centre / 4, centre, 4 * centre])}

    def profile(self, values: np.ndarray) -> np.ndarray:
        return 1 / (1 + self.gamma * values)

    def compiled_profile(self) -> tuple[Any, list[float]]:
        return _cauchy, [self.gamma]
