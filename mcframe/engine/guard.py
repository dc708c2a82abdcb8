"""Noticing the rows of a batch whose class rounding could decide.

Such a row is predicted again: in double precision if it was in single, and alone if it was in double. The routes
for many rows sum in other orders than the route for one, so only then is a row's class the same in any company.
"""

from dataclasses import dataclass

import numpy as np

from mcframe.arrays import Array, Precision, Rows
from mcframe.engine.jit import compiled
from mcframe.engine.machines import KernelMachines, Machines

#: Single precision is not worth trying when a typical machine's value may be off by more than this.
_USEFUL_SINGLE = 0.05
#: Above this bound in double precision, each row gets a bound of its own, or most rows would be in doubt.
_USEFUL_DOUBLE = 1e-5
#: The sensitivity that is assumed of a strategy that declares none.
_UNKNOWN_SENSITIVITY = 1000.0
#: Two scores that agree to this fraction may differ by the strategy's own rounding.
_TIED = 1e-7


@dataclass(frozen=True)
class _Bounds:
    """The error of a decision value is at most its machine's bound plus its row's."""

    by_machine: Array
    by_row: Array


class PrecisionGuard:
    """The rounding errors of one batch, and the rows that they leave in doubt."""

    def __init__(self, n_rows: int, allow_single: bool) -> None:
        self.doubtful = np.zeros(n_rows, bool)
        self._allow_single = allow_single
        self._bounds: dict[Machines, _Bounds] = {}

    def choose_precision(self, machines: KernelMachines, placed: Rows) -> Precision:
        """Choose the precision in which to evaluate the machines, and remember its error."""
        zeros = np.zeros(self.doubtful.size)
        if self._allow_single and (single := machines.rounding(placed, np.float32)).mean() < _USEFUL_SINGLE:
            self._bounds[machines] = _Bounds(single, zeros)
            return np.float32
        double = machines.rounding(placed, np.float64)
        if double.max() < _USEFUL_DOUBLE:
            self._bounds[machines] = _Bounds(double, zeros)
        else:
            self._bounds[machines] = _Bounds(np.zeros(len(machines)), machines.row_rounding(placed))
        return np.float64

    def check_matches(self, machines: Machines, pairs: Array, rows: Array, margins: Array) -> None:
        """Doubt each of ``rows`` whose match, on that machine of ``pairs``, is too close to call."""
        if bounds := self._bounds.get(machines):
            _mark_close_matches(margins, pairs, rows, bounds.by_machine, bounds.by_row, self.doubtful)

    def check_all_matches(self, machines: Machines, classes: tuple[Array, Array], margins: Array, excuse: bool) -> None:
        """Doubt each row that has a match too close to call; but if ``excuse``, none on which a class is unbeaten."""
        if bounds := self._bounds.get(machines):
            by_machine, by_row = bounds.by_machine.astype(margins.dtype), bounds.by_row
            closest, best_worst = _closest_matches(margins, *classes, by_machine)
            self.doubtful |= (closest <= by_row) & ~((best_worst > by_row) & excuse)

    def check_scores(self, scores: Array, sensitivity: float) -> None:
        """Doubt each row whose two highest scores are close enough for rounding to swap them."""
        error = sum(bounds.by_machine.max() + bounds.by_row for bounds in self._bounds.values())
        best = scores.max(axis=1)
        with np.errstate(invalid="ignore"):
            floor = best - 2 * (_UNKNOWN_SENSITIVITY if np.isinf(sensitivity) else sensitivity) * error
            self.doubtful |= np.count_nonzero(scores >= (floor - _TIED * np.abs(best))[:, None], axis=1) > 1


@compiled
def _mark_close_matches(
    margins: Array, pairs: Array, rows: Array, by_machine: Array, by_row: Array, doubtful: Array
) -> None:
    for k in range(rows.size):
        row = np.uint64(rows[k])
        if abs(margins[k]) <= by_machine[np.uint64(pairs[k])] + by_row[row]:
            doubtful[row] = True


@compiled
def _closest_matches(margins: Array, first: Array, second: Array, errors: Array) -> tuple[Array, Array]:
    """For each row, less the errors: the smallest |margin|, and the highest of the classes' worst margins."""
    n_classes, n_rows = second[-1] + 1, margins.shape[1]
    closest, worst = np.full(n_rows, np.inf, margins.dtype), np.full((n_classes, n_rows), np.inf, margins.dtype)
    for pair in range(first.size):
        margin, a, b, error = margins[pair], worst[first[pair]], worst[second[pair]], errors[pair]
        for row in range(n_rows):
            closest[row] = min(closest[row], abs(margin[row]) - error)
            a[row], b[row] = min(a[row], margin[row] - error), min(b[row], -margin[row] - error)
    for c in range(1, n_classes):
        for row in range(n_rows):
            worst[0, row] = max(worst[0, row], worst[c, row])
    return closest, worst[0]
