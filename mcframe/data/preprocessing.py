"""Learning imputation, one-hot encoding and scaling from training rows, and applying them to any rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Rows
from mcframe.data.dataset import Feature
from mcframe.data.table.numbered import categorical_columns
from mcframe.errors import unknown

SCALES = ("standard", "minmax", "none")
#: A scaled value beyond this is out of range.
_FAR = 10
#: Fewer rows than this may just be outliers, and are never reported as out of range.
_FEWEST_ROWS = 5
#: Sparse rows with at most this many columns are scaled as dense ones are.
_NARROW = 256


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Turns the rows of a `Dataset` into the matrix that an estimator takes.

    Numeric columns come first, imputed and scaled. Each category then has a 0/1 column, which is not
    scaled: standardising a rare category would give its few rows a huge value.
    """

    #: The positions of the numeric columns.
    numeric: Array
    #: For each numeric column, the value that fills a missing cell.
    fill: Array
    #: For each numeric column, the shift in (x − shift) · factor.
    shift: Array
    #: For each numeric column, the factor in (x − shift) · factor.
    factor: Array
    #: For each 0/1 column, the position of its source column.
    indicator_columns: Array
    #: For each 0/1 column, the code of the category that it marks; −1 marks a missing cell.
    indicator_codes: Array

    @classmethod
    def fit(cls, X: Rows, features: Sequence[Feature], scale: str) -> "Preprocessor":
        """Learn from training rows."""
        if scale not in SCALES:
            raise unknown("scale", scale, SCALES)
        coded = np.array(categorical_columns(features), dtype=np.intp)
        numeric = np.delete(np.arange(len(features)), coded)
        codes = [np.unique(column) for column in _codes(X, coded).T]
        values = X[:, numeric] if coded.size else X
        fill, shift, spread = (_sparse_statistics if sparse.issparse(X) else _dense_statistics)(values, scale)
        # A constant column is left at 0, give or take rounding, and not blown up to noise.
        factor = 1 / np.where(spread > 1e-14 * np.abs(shift), spread, 1)
        columns = np.repeat(coded, [part.size for part in codes])
        return cls(numeric, fill, shift, factor, columns, np.concatenate([np.empty(0), *codes]))

    @property
    def scale(self) -> str:
        """The one of `SCALES` that gives such numbers."""
        if not self.shift.any():
            return "none" if (self.factor == 1).all() else "standard"
        return "standard" if np.array_equal(self.shift, self.fill) else "minmax"

    def transform(self, X: Rows) -> Rows:
        """Encode any rows. A category that training never saw gets 0 in all its feature's columns."""
        indicators = _codes(X, self.indicator_columns) == self.indicator_codes
        values = X[:, self.numeric] if self.indicator_columns.size else X
        if sparse.issparse(values) and not self.shift.any():
            values = sparse.csr_array(values, dtype=float, copy=True)
            values.data = (
                np.where(np.isnan(values.data), self.fill[values.indices], values.data) * self.factor[values.indices]
            )
            return sparse.hstack([values, sparse.csr_array(indicators)], "csr") if indicators.size else values
        values = values.toarray() if sparse.issparse(values) else values
        values = np.where(np.isnan(values), self.fill, values)
        values -= self.shift
        values *= self.factor
        return np.hstack([values, indicators]) if indicators.size else values

    def out_of_range_columns(self, X: Rows) -> Array:
        """Return the scaled columns in which most of these rows lie far from all of training, as in another unit."""
        scaled = (self.shift != 0) | (self.factor != 1)
        if sparse.issparse(X) or len(X) < _FEWEST_ROWS:
            return self.numeric[:0]
        far = np.abs((X[:1000, self.numeric] - self.shift) * self.factor) > _FAR
        return self.numeric[scaled & (far.mean(axis=0) > 0.5)]


def _codes(X: Rows, columns: Array) -> Array:
    codes = X[:, columns].toarray() if sparse.issparse(X) else X[:, columns]
    return np.where(np.isnan(codes), -1, codes)


def _dense_statistics(X: Array, scale: str) -> tuple[Array, Array, Array]:
    """Return the fill, shift and spread of each column."""
    missing = np.isnan(X)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A column may have no value in this fold.
        fill = np.nan_to_num(np.nanmean(X, axis=0, dtype=float) if missing.any() else X.mean(axis=0, dtype=float))
    if scale == "none":
        return fill, np.zeros_like(fill), np.ones_like(fill)
    X = np.where(missing, fill, X) if missing.any() else X
    low, high = X.min(axis=0).astype(float), X.max(axis=0).astype(float)
    if scale == "standard":
        return fill, fill, np.where(high > low, X.std(axis=0, dtype=float), 0)
    return fill, (low + high) / 2, (high - low) / 2


def _sparse_statistics(X: Rows, scale: str) -> tuple[Array, Array, Array]:
    """Return the fill, shift and spread of each column. Wide rows are not shifted, which would make them dense."""
    if X.shape[1] <= _NARROW:
        return _dense_statistics(X.toarray(), scale)
    known, zeros = X.copy(), np.zeros(X.shape[1])
    known.data = np.nan_to_num(known.data)
    spread = zeros + 1 if scale == "none" else abs(known).max(axis=0).toarray().ravel()
    return np.asarray(known.mean(axis=0), dtype=float).ravel(), zeros, spread
