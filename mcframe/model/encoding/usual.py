"""What each column usually holds, by which later rows in another unit, or without the column, are told.

A batch may well be all of one class, so a column's limits take in the bulk of every class, however rare. A change of
unit multiplies every value, so the limits are on magnitudes, and leave zeros aside.
"""

from typing import NamedTuple

import numpy as np

from mcframe.runtime.arrays import Array

#: Fewer cells than this show nothing, in training or later.
FEWEST_CELLS = 10
#: The rows of a class that are looked at, and the share of its values at each end that may be wild.
_CLASS_ROWS, _TAIL = 200, 0.02
#: Where only a scaling is known, a usual value is within so many scaled units of the centre. If the centre is a
#: unit or more from 0, a usual value is not so many times smaller either.
_FAR = 30
_NO_LIMIT = np.finfo(float).max


class Usual(NamedTuple):
    """Each member has a number for each source column."""

    #: The share of missing cells in the class that has most. It is 1 where an empty column would be no surprise.
    missing: Array
    #: The magnitudes between which a value is usual.
    low: Array
    high: Array
    #: 1 where 0 is usual too.
    has_zeros: Array

    @classmethod
    def anything(cls, width: int) -> "Usual":
        """Return limits that all columns keep to."""
        return cls(np.ones(width), np.zeros(width), np.full(width, _NO_LIMIT), np.ones(width))

    @classmethod
    def of_scaling(cls, width: int, numeric: Array, shift: Array, factor: Array) -> "Usual":
        """Return the wider limits that standard or min-max scaling implies."""
        usual, scaled = cls.anything(width), (factor > 0) & (factor != 1)
        centre, unit = np.abs(shift[scaled]), 1 / factor[scaled]
        usual.low[numeric[scaled]] = np.where(centre > unit, centre / _FAR, 0)
        usual.high[numeric[scaled]] = centre + _FAR * unit
        return usual

    @classmethod
    def of_rows(cls, values: Array, labels: Array, amounts: Array) -> "Usual":
        """Learn from the `sample` of training rows. Only the columns at ``amounts`` get limits."""
        missing, low, high, has_zeros = usual = cls.anything(values.shape[1])
        shares, least, most, counts = np.zeros(values.shape[1]), np.nan, np.nan, 0
        for label in np.unique(labels):
            own = np.abs(values[labels == label].T, order="C")
            shares = np.maximum(shares, np.isnan(own).mean(axis=1))
            own[own == 0] = np.nan
            own.sort()
            count, columns = np.count_nonzero(own > 0, axis=1), np.arange(len(own))
            tail, counts = (_TAIL * count).astype(int), counts + count
            least, most = np.fmin(least, own[columns, tail]), np.fmax(most, own[columns, count - 1 - tail])
        varies = np.fmin.reduce(values) < np.fmax.reduce(values)
        missing[varies] = shares[varies]
        known = amounts[(varies & (counts >= FEWEST_CELLS))[amounts]]
        least, most = (np.asarray(end, float)[known] for end in (least, most))
        margin = np.clip(most / least, 2, 3)  # A narrow column shows a smaller change, as from inches to centimetres.
        low[known], high[known] = least / margin, np.minimum(most, _NO_LIMIT / 4) * margin
        has_zeros[known] = (values == 0).any(axis=0)[known]
        return usual

    def tally(self, values: Array) -> Array:
        """Count, in each column of later rows: the missing cells, those that show a unit, the low and the high."""
        sizes = np.abs(values)
        telling = (sizes > 0) | ((sizes == 0) & (self.has_zeros == 0))
        kinds = np.isnan(sizes), telling, telling & (sizes < self.low), sizes > self.high
        return np.array([kind.sum(axis=0) for kind in kinds])

    def faults(self, n_rows: int, tally: Array) -> Array:
        """Return three masks of columns: the empty, the far too small, and the far too large."""
        missing, telling, *beyond = tally
        is_empty = (missing == n_rows) & (self.missing < 0.5) & (self.missing**n_rows < 1e-6)
        are_off = [(2 * count > telling) & (telling >= FEWEST_CELLS) for count in beyond]
        return np.array([is_empty, *are_off])


def sample(labels: Array) -> Array:
    """Choose rows from all along each class."""
    classes = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return np.concatenate([rows[:: -(-rows.size // _CLASS_ROWS)] for rows in classes])
