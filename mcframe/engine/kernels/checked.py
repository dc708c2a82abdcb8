"""Sums of kernel values by the most exact route, each with a bound on its own rounding error.

This takes several times as long as the usual routes. It is for when their bounds, which assume the worst
pair of rows throughout, are too large to decide anything.
"""

from typing import Any

import numpy as np

from mcframe.engine.kernels.evaluator import Evaluator
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.cancellation import raise_if_cancelled
from mcframe.runtime.threads import parallel_map

_TILE_HEIGHT = 128
_TILE_WIDTH = 1024


def checked_sums(evaluator: Evaluator, X: Rows, vectors: Rows, coefficients: Any) -> tuple[Array, Array]:
    """Return ``k(X, vectors) @ coefficients``, for dense or CSR coefficients, and the error of each entry."""
    exact, magnitudes = evaluator.most_exact(), abs(coefficients)
    sums, errors = np.zeros((2, X.shape[0], coefficients.shape[1]))

    def fill(top: int) -> None:
        rows = slice(top, top + _TILE_HEIGHT)
        for start in range(0, vectors.shape[0], _TILE_WIDTH):
            raise_if_cancelled()
            columns = slice(start, start + _TILE_WIDTH)
            with np.errstate(all="ignore"):
                values, bounds = exact.block_with_errors(X[rows], vectors[columns])
                sums[rows] += values @ coefficients[columns]
                errors[rows] += bounds @ magnitudes[columns]

    parallel_map(fill, range(0, X.shape[0], _TILE_HEIGHT))
    return sums, errors
