"""Bounds on rounding errors, and how large they may be before a more exact route is taken.

A product's bound grows as the square root of its number of terms, since the roundings in a long sum are independent.
The constants cover the largest errors that the tests find, on rows that are built to make them large.
"""

import numpy as np
from scipy import sparse

from mcframe.runtime.arrays import Precision, Rows

#: Single precision is offered to a solver while its error is under this fraction of a typical kernel value.
SINGLE_TOLERANCE = 6e-4
#: The expanded square is used while its error in double precision is under this fraction of the largest value.
DOUBLE_TOLERANCE = 1e-9


def unit_roundoff(dtype: Precision) -> float:
    """Return the largest relative error of one operation."""
    return 2.0**-24 if dtype is np.float32 else 2.0**-53


def product_error(dtype: Precision, terms: int) -> float:
    """Return the error of a dot product or an expanded square, as a fraction of the size of its terms."""
    return unit_roundoff(dtype) * (3 + terms**0.5)


def sum_error(dtype: Precision) -> float:
    """Return the error that the profile and the additions give Σ coefficient · value, as a fraction of Σ |term|."""
    return 10 * unit_roundoff(dtype)


def terms_of(X: Rows) -> int:
    """Return the most terms that a product with one of these rows has."""
    return int(np.diff(X.indptr).max(initial=0)) if sparse.issparse(X) else X.shape[1]
