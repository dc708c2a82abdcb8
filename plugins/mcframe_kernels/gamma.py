"""The parameter gamma, which sets a kernel's scale, and its defaults from the data."""

import copy
from typing import Any, Self

import numpy as np
from scipy import sparse

import mcframe


def scale_gamma(X: Any, weights: np.ndarray | None = None) -> float:
    """scikit-learn's "scale", 1 / (features × variance of all cells), counting each row by its weight."""
    share = np.full(X.shape[0], 1 / X.shape[0]) if weights is None else weights / weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(share @ np.ravel(X.sum(axis=1, dtype=float))) / X.shape[1]
        if sparse.issparse(X):
            counts = np.diff(X.indptr)
            total = (
                np.repeat(share, counts) @ (X.data - np.float64(mean)) ** 2 + share @ (X.shape[1] - counts) * mean**2
            )
        else:
            blocks = ((X[i : i + 1024] - np.float64(mean), share[i : i + 1024]) for i in range(0, X.shape[0], 1024))
            total = sum(part @ np.einsum("ij,ij->i", block, block) for block, part in blocks)
    return 1 / float(total) if 1e-300 < total < np.inf else 1.0


def neighbour_gamma(X: Any) -> float:
    """1 / the median squared distance from a row to its nearest different row, from a sample of rows."""
    from sklearn.metrics.pairwise import euclidean_distances

    rows = X if sparse.issparse(X) else X - X.mean(axis=0)
    sample = rows[:: max(1, X.shape[0] // 200)]
    nearest = []
    for i in range(0, sample.shape[0], 32):
        distances = euclidean_distances(sample[i : i + 32], rows, squared=True)
        nearest.append(np.where(distances > 1e-10 * distances.max(), distances, np.inf).min(axis=1))
    typical = float(np.median(np.concatenate(nearest)))
    return 1 / typical if 1e-300 < typical < np.inf else scale_gamma(X)


def ladder(centre: float, factors: list[float], reach: int = 2) -> mcframe.Ladder:
    """Multiples of the power of two nearest to ``centre``, so that folds agree and values read well."""
    base = 2.0 ** round(float(np.log2(centre)))
    return mcframe.Ladder([base * factor for factor in factors], reach)


class GammaKernel(mcframe.Kernel):
    """A kernel whose ``gamma`` is a number, "scale" or "auto" (1 / features)."""

    gamma: Any

    def validate(self) -> None:
        if not isinstance(self.gamma, str):
            self.require_number("gamma", above=0)
        elif self.gamma not in ("scale", "auto"):
            raise mcframe.InputError(f"gamma must be a number above 0, 'scale' or 'auto', not {self.gamma!r}.")

    def resolve(self, X: Any, weights: np.ndarray) -> Self:
        if not isinstance(self.gamma, str):
            return self
        return copy.copy(self).set_params(gamma=scale_gamma(X, weights) if self.gamma == "scale" else 1 / X.shape[1])

    @property
    def rate(self) -> float:
        """gamma as a number."""
        if isinstance(self.gamma, str):
            raise mcframe.InputError(
                f"gamma={self.gamma!r} depends on training rows: give a number, or use a fitted kernel_."
            )
        return float(self.gamma)
