"""A base class for kernels whose scale is a parameter gamma, with scikit-learn's defaults for it."""

import copy
from typing import Any, Self

import numpy as np
from scipy import sparse

from mcframe.plugin.kernel import Kernel
from mcframe.runtime.errors import InputError


def scale_gamma(X: Any, weights: np.ndarray | None = None) -> float:
    """Return scikit-learn's "scale", 1 / (features × variance of all cells), counting each row by its weight."""
    fractions = np.full(X.shape[0], 1 / X.shape[0]) if weights is None else weights / weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(fractions @ np.ravel(X.sum(axis=1, dtype=float))) / X.shape[1]
        if sparse.issparse(X):
            counts = np.diff(X.indptr)
            total = (
                np.repeat(fractions, counts) @ (X.data - np.float64(mean)) ** 2
                + fractions @ (X.shape[1] - counts) * mean**2
            )
        else:
            blocks = ((X[i : i + 1024] - np.float64(mean), fractions[i : i + 1024]) for i in range(0, X.shape[0], 1024))
            total = sum(part @ np.einsum("ij,ij->i", block, block) for block, part in blocks)
    return 1 / float(total) if 1e-300 < total < np.inf else 1.0


class GammaKernel(Kernel):
    """A kernel whose ``gamma`` is a number, "scale" or "auto" (1 / features). Read it as `rate`."""

    gamma: Any

    def validate(self) -> None:
        """Refuse a gamma that is neither a positive number nor one of the two words."""
        if not isinstance(self.gamma, str):
            self.require_number("gamma", above=0)
        elif self.gamma not in ("scale", "auto"):
            raise InputError(f"gamma must be a number above 0, 'scale' or 'auto', not {self.gamma!r}.")

    def resolve(self, X: Any, weights: np.ndarray) -> Self:
        """Return a copy whose gamma is a number."""
        if not isinstance(self.gamma, str):
            return self
        return copy.copy(self).set_params(gamma=scale_gamma(X, weights) if self.gamma == "scale" else 1 / X.shape[1])

    @property
    def rate(self) -> float:
        """gamma as a number."""
        if isinstance(self.gamma, str):
            raise InputError(f"gamma={self.gamma!r} depends on training rows: give a number, or use a fitted kernel_.")
        return float(self.gamma)
