"""The Gaussian kernel."""

import math
from typing import Any, Self

import numpy as np
from scipy import sparse

import mcframe
from mcframe import exp
from mcframe_kernels.decay import decay


@mcframe.compiled
def _gaussian(values: np.ndarray, parameters: np.ndarray) -> None:
    rate, halvings = parameters[0], np.float32(parameters[0] / math.log(2))
    for i in range(values.size):
        if values.itemsize == 4:
            values[i] = decay(np.float32(values[i]), halvings)
        else:
            values[i] = exp(max(-rate * values[i], -709.0))


def neighbour_gamma(X: Any) -> float:
    """Return 1 / the median squared distance from a row to its nearest different row, from a sample of rows."""
    rows = X if sparse.issparse(X) else X - X.mean(axis=0, dtype=float)
    norms = np.ravel(rows.multiply(rows).sum(axis=1) if sparse.issparse(X) else np.square(rows).sum(axis=1))
    sample, nearest = np.arange(0, X.shape[0], max(1, X.shape[0] // 200)), []
    for i in range(0, sample.size, 32):
        products = rows[sample[i : i + 32]] @ rows.T
        products = products.toarray() if sparse.issparse(products) else products
        distances = norms[sample[i : i + 32], None] + norms - 2 * products
        nearest.append(np.where(distances > 1e-10 * distances.max(), distances, np.inf).min(axis=1))
    typical = float(np.median(np.concatenate(nearest)))
    return 1 / typical if 1e-300 < typical < np.inf else mcframe.scale_gamma(X)


class RBF(mcframe.GammaKernel, mcframe.DistanceKernel):
    """exp(−gamma ‖x − y‖²), or exp(−‖x − y‖² / 2 sigma²)."""

    positive_definite = True
    density = True

    def __init__(self, gamma: float | str = "scale", sigma: float | None = None) -> None:
        self.gamma = gamma
        self.sigma = sigma

    def validate(self) -> None:
        super().validate()
        if self.sigma is not None:
            self.require_number("sigma", above=0)
            if self.gamma != "scale":
                raise mcframe.InputError("gamma and sigma both set the width of rbf: give only one of them.")

    def resolve(self, X: Any, weights: np.ndarray) -> Self:
        return super().resolve(X, weights) if self.sigma is None else type(self)(gamma=self.rate)

    @property
    def rate(self) -> float:
        return super().rate if self.sigma is None else 0.5 / self.sigma**2

    def profile(self, values: np.ndarray) -> np.ndarray:
        return np.exp(self.log_profile(values))

    def log_profile(self, values: np.ndarray) -> np.ndarray:
        return -self.rate * values

    def compiled_profile(self) -> tuple[Any, list[float]]:
        return _gaussian, [self.rate]

    def formula(self) -> tuple[str, dict[str, float]] | None:
        # A subclass may compute anything.
        return ("rbf", {"gamma": self.rate}) if type(self) is RBF else None

    def search_space(self, context: mcframe.SearchContext) -> dict[str, mcframe.Ladder]:
        if self.sigma is not None:
            return {}
        if context.narrow:
            return {"gamma": mcframe.Ladder.around(neighbour_gamma(context.X), [1, 2, 4], reach=4)}
        return {"gamma": mcframe.Ladder.around(mcframe.scale_gamma(context.X), [1 / 16, 1 / 4, 1, 4])}
