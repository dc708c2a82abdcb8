"""Sums of kernel values by the most exact route, each with a bound on its own rounding error.

This takes several times as long as the usual routes. It is for when their bounds, which assume the worst
pair of rows throughout, are too large to decide anything.
"""

from typing import Any

import numpy as np

from mcframe.arrays import Array, Rows
from mcframe.engine.evaluator import Evaluator
from mcframe.engine.threads import checkpoint, parallel_map

_HEIGHT, _WIDTH = 128, 1024


def checked_sums(evaluator: Evaluator, X: Rows, vectors: Rows, coefficients: Any) -> tuple[Array, Array]:
    """``k(X, vectors) @ coefficients``, for a dense or CSR matrix of coefficients, and the error of each entry."""
    exact, magnitudes = evaluator.exact(), abs(coefficients)
    sums, errors = np.zeros((2, X.shape[0], coefficients.shape[1]))

    def fill(top: int) -> None:
        rows = slice(top, top + _HEIGHT)
        for start in range(0, vectors.shape[0], _WIDTH):
            checkpoint()
            columns = slice(start, start + _WIDTH)
            with np.errstate(all="ignore"):
                values, bounds = exact.block_with_errors(X[rows], vectors[columns])
                sums[rows] += values @ coefficients[columns]
                errors[rows] += bounds @ magnitudes[columns]

    parallel_map(fill, range(0, X.shape[0], _HEIGHT))
    return sums, errors
