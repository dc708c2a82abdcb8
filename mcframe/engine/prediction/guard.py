"""Noticing the rows of a batch whose class rounding could decide.

Such a row is predicted again: in double precision if it was in single, and alone if it was in double. The routes
for many rows sum in other orders than the route for one, so only then is a row's class the same in every batch.
"""

from typing import NamedTuple

import numpy as np

from mcframe.runtime.arrays import Array
from mcframe.runtime.jit import compiled

#: The sensitivity that is assumed of a strategy that declares none.
_UNKNOWN_SENSITIVITY = 1000.0
#: Two scores that agree to this fraction may differ by the strategy's own rounding.
_TIED = 1e-12
#: The same for a strategy that declares no sensitivity, whose scores may be ratios of tiny sums.
_LOOSELY_TIED = 1e-7
#: From so many rows on, NumPy's several passes over their short rows of scores take longer than linear machines do.
_COMPILED_FROM_ROWS = 1000
_NO_ROW_ERRORS = np.empty(0)


class ErrorBounds(NamedTuple):
    """The error of a decision value is at most its machine's bound plus its row's."""

    by_machine: Array
    #: It is empty where the machines' bounds hold at every row.
    by_row: Array
    #: The largest error of any machine: one number for all the rows, or one for each.
    largest: Array | float

    @classmethod
    def of_machines(cls, bounds: Array) -> "ErrorBounds":
        """Hold one bound for each machine."""
        return cls(bounds, _NO_ROW_ERRORS, float(bounds.max()))

    @classmethod
    def of_rows(cls, bounds: Array, n_machines: int) -> "ErrorBounds":
        """Hold one bound for each row."""
        return cls(np.zeros(n_machines), bounds, bounds)


class PrecisionGuard:
    """The rounding errors of one batch, and the rows that they leave in doubt."""

    def __init__(self, n_rows: int, allow_single: bool) -> None:
        self.allow_single = allow_single
        self.doubtful = np.zeros(n_rows, bool)
        #: A bound on the error of any decision value that has been given out.
        self._error: Array | float = 0.0
        #: The rows in which a class clearly wins all its matches, so that the next scores leave no doubt.
        self._settled: Array | bool = False

    def add_bounds(self, bounds: ErrorBounds) -> None:
        """Note the errors of some machines that are evaluated on the batch."""
        self._error = self._error + bounds.largest

    def check_signs(self, bounds: ErrorBounds, rows: Array, machines: Array, values: Array) -> None:
        """Doubt each of ``rows`` whose value, on that one of ``machines``, is too close to 0 to be sure of its sign."""
        _mark_unsure_signs(values, rows, machines, bounds.by_machine, bounds.by_row, self.doubtful)

    def check_all_matches(self, bounds: ErrorBounds, pairs: tuple[Array, Array], margins: Array, excuse: bool) -> None:
        """Doubt each row with a match that is too close to call; with ``excuse``, not if a class clearly wins all."""
        if margins.itemsize == 4:
            arrays = margins, *pairs, bounds.by_machine, bounds.by_row
            self._settled = _mark_close_matches(*arrays, bool(excuse), self.doubtful)
        elif (magnitudes := np.abs(margins)).min() <= np.max(bounds.largest):  # In double precision that is rare.
            closest = (magnitudes - bounds.by_machine[:, None]).min(axis=0)
            self.doubtful |= closest <= (bounds.by_row if bounds.by_row.size else 0)

    def best_classes(self, scores: Array, sensitivity: float) -> Array:
        """Return the best class of each row, and doubt the row if rounding could lift another score to that one's."""
        sensitivity, tied = (_UNKNOWN_SENSITIVITY, _LOOSELY_TIED) if sensitivity == np.inf else (sensitivity, _TIED)
        slack = 2 * sensitivity * self._error
        settled, self._settled, close = self._settled, False, np.zeros(len(scores), bool)
        if len(scores) >= _COMPILED_FROM_ROWS and scores.dtype == float and scores.flags.carray and not np.ndim(slack):
            best = _best_of_each_row(scores, float(slack), tied, close)
        else:
            best = scores.argmax(axis=1)
            highest = scores[np.arange(best.size), best].astype(float)
            rivals = scores >= (highest - (slack + tied * np.minimum(abs(highest), 1e300)))[:, None]
            close = rivals.sum(axis=1) > 1 if np.count_nonzero(rivals) > best.size else close
        self.doubtful |= close > settled
        return best


@compiled
def _best_of_each_row(scores: Array, slack: float, tied: float, doubtful: Array) -> Array:
    best = np.empty(len(scores), np.int64)
    for row in range(len(scores)):
        highest, second, position = scores[row, 0], -np.inf, 0
        for c in range(1, scores.shape[1]):
            score = scores[row, c]
            position = c if score > highest else position
            second, highest = max(second, min(score, highest)), max(highest, score)
        best[row] = position
        doubtful[row] |= second >= highest - (slack + tied * min(abs(highest), 1e300))
    return best


@compiled
def _mark_unsure_signs(
    values: Array, rows: Array, machines: Array, by_machine: Array, by_row: Array, doubtful: Array
) -> None:
    for k in range(rows.size):
        row = np.uint64(rows[k])
        if abs(values[k]) <= by_machine[np.uint64(machines[k])] + (by_row[row] if by_row.size else 0.0):
            doubtful[row] = True


@compiled
def _mark_close_matches(
    margins: Array, first: Array, second: Array, by_machine: Array, by_row: Array, excuse: bool, doubtful: Array
) -> Array:
    """Return a mask of the rows that are excused."""
    # Less their errors: each class's worst margin at each row, and in a last line the smallest magnitude of any.
    n_classes, n_rows = second[-1] + 1 if excuse else 0, margins.shape[1]
    least = np.empty((n_classes + 1, n_rows), margins.dtype)
    for c in range(n_classes + 1):
        for row in range(n_rows):
            least[c, row] = np.inf
    closest = least[n_classes]
    for pair in range(first.size):
        margin, error = margins[pair], margins.dtype.type(by_machine[pair])
        for row in range(n_rows):
            closest[row] = min(closest[row], abs(margin[row]) - error)
        if excuse:
            a, b = least[first[pair]], least[second[pair]]
            for row in range(n_rows):
                a[row], b[row] = min(a[row], margin[row] - error), min(b[row], -margin[row] - error)
    unbeaten = np.zeros(n_rows, np.bool_)
    for row in range(n_rows):
        row_error = by_row[row] if by_row.size else 0.0
        for c in range(n_classes):
            unbeaten[row] |= least[c, row] > row_error
        doubtful[row] |= closest[row] <= row_error and not unbeaten[row]
    return unbeaten
