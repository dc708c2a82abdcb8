"""Noticing the rows of a batch whose class rounding could decide.

Such a row is predicted again: in double precision if it was in single, and alone if it was in double. The routes
for many rows sum in other orders than the route for one, so only then is a row's class the same in every batch.
"""

from typing import NamedTuple

import numpy as np

from mcframe.arrays import Array
from mcframe.runtime.jit import compiled

#: The sensitivity that is assumed of a strategy that declares none.
_UNKNOWN_SENSITIVITY = 1000.0
#: Two scores that agree to this fraction may differ by the strategy's own rounding.
_TIED = 1e-7


class ErrorBounds(NamedTuple):
    """The error of a decision value is at most its machine's bound plus its row's."""

    by_machine: Array
    by_row: Array


class PrecisionGuard:
    """The rounding errors of one batch, and the rows that they leave in doubt."""

    def __init__(self, n_rows: int, allow_single: bool) -> None:
        self.allow_single = allow_single
        self.doubtful = np.zeros(n_rows, bool)
        #: For each row, a bound on the error of any decision value that has been given out.
        self._errors: Array | float = 0.0

    def add_bounds(self, bounds: ErrorBounds) -> None:
        """Note the errors of some machines that are evaluated on the batch."""
        self._errors = np.maximum(self._errors, bounds.by_machine.max() + bounds.by_row)

    def check_signs(self, bounds: ErrorBounds, rows: Array, machines: Array, values: Array) -> None:
        """Doubt each of ``rows`` whose value, on that one of ``machines``, is too close to 0 to be sure of its sign."""
        _mark_unsure_signs(values, rows, machines, bounds.by_machine, bounds.by_row, self.doubtful)

    def check_all_matches(self, bounds: ErrorBounds, pairs: tuple[Array, Array], margins: Array, excuse: bool) -> None:
        """Doubt each row with a match that is too close to call; with ``excuse``, not if a class clearly wins all."""
        closest, best_worst = _closest_matches(margins, *pairs, bounds.by_machine.astype(margins.dtype))
        self.doubtful |= (closest <= bounds.by_row) & ~((best_worst > bounds.by_row) & excuse)

    def check_scores(self, scores: Array, best: Array, sensitivity: float) -> None:
        """Doubt each row where rounding could lift another score to that of the ``best`` class."""
        highest = scores[np.arange(best.size), best]
        with np.errstate(invalid="ignore"):
            margin = 2 * (_UNKNOWN_SENSITIVITY if np.isinf(sensitivity) else sensitivity) * self._errors
            rivals = scores >= (highest - margin - _TIED * np.abs(highest))[:, None]
        if np.count_nonzero(rivals) > best.size:
            self.doubtful |= rivals.sum(axis=1) > 1


@compiled
def _mark_unsure_signs(
    values: Array, rows: Array, machines: Array, by_machine: Array, by_row: Array, doubtful: Array
) -> None:
    for k in range(rows.size):
        row = np.uint64(rows[k])
        if abs(values[k]) <= by_machine[np.uint64(machines[k])] + by_row[row]:
            doubtful[row] = True


@compiled
def _closest_matches(margins: Array, first: Array, second: Array, errors: Array) -> tuple[Array, Array]:
    """Return for each row, less the errors: the smallest |margin|, and the highest of the classes' worst margins."""
    n_classes, n_rows = second[-1] + 1, margins.shape[1]
    worst = np.full((n_classes + 1, n_rows), np.inf, margins.dtype)
    closest = worst[n_classes]
    for pair in range(first.size):
        margin, a, b, error = margins[pair], worst[first[pair]], worst[second[pair]], errors[pair]
        for row in range(n_rows):
            closest[row] = min(closest[row], abs(margin[row]) - error)
            a[row], b[row] = min(a[row], margin[row] - error), min(b[row], -margin[row] - error)
    for c in range(1, n_classes):
        for row in range(n_rows):
            worst[0, row] = max(worst[0, row], worst[c, row])
    return closest, worst[0]
