"""A batch of rows to predict: the facade through which a strategy evaluates machines, so that their cost is counted."""

import numpy as np

from mcframe.engine.prediction.evaluation import (
    CostCounter,
    Evaluation,
    KernelEvaluation,
    LinearEvaluation,
    OpaqueEvaluation,
    PartEvaluation,
)
from mcframe.engine.prediction.guard import PrecisionGuard
from mcframe.engine.prediction.linear import linear_route_of
from mcframe.engine.prediction.machines import Joined, KernelMachines, Machines
from mcframe.engine.prediction.matches import LiveMatches, Matches
from mcframe.engine.prediction.routes import routes_of
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError

#: Under this total, kernel values have begun to underflow and their ratios are taken in logarithms.
_UNDERFLOW = 1e-200
#: Beyond this magnitude, the rounding of a logarithm shows in the ratios.
_ROUGH_LOGARITHM = 1e5


class Batch:
    """Some rows to predict, few enough for their kernel values to fit in memory."""

    def __init__(
        self,
        X: Rows,
        guard: PrecisionGuard | None = None,
        counter: CostCounter | None = None,
        shared: bool = False,
        joined: Joined | None = None,
    ) -> None:
        #: The rows as the user gave them.
        self.X = X
        self.n_rows: int = X.shape[0]
        self._guard, self._counter, self._joined = guard, counter, joined
        #: Whether several strategies read the batch, so that each must be given its own copy of the values.
        self._shared = shared
        self._evaluations: dict[Machines, Evaluation] = {}

    def decisions(self, machines: Machines, rows: Array | None = None, which: Array | None = None) -> Array:
        """Return decision values, with one row for each of ``rows`` and one column for each machine in ``which``.

        Both are arrays of numbers or masks, and None means all. Only the values that are asked for are charged.
        """
        evaluation = self._evaluation(machines)
        if rows is None and which is None:
            return (evaluation.all().copy() if self._shared else evaluation.all()).T
        rows, which = _positions(rows, self.n_rows, "rows"), _positions(which, len(machines), "machines")
        if not (rows.size and which.size):
            return np.empty((rows.size, which.size))
        return evaluation.at(np.repeat(rows, which.size), np.tile(which, rows.size)).reshape(rows.size, which.size)

    def matches(self, pairs: Machines, order: Array, unbeaten_wins: bool = False) -> Matches:
        """Return the matches of machines from `Workspace.train_pairs`, with the classes in this order."""
        return LiveMatches(self._evaluation(pairs), order, unbeaten_wins, self._shared)

    def shares(self, machines: KernelMachines) -> Array:
        """Return each machine's fraction of the sum of all, for non-negative coefficients and a density kernel.

        Far from all support vectors, where every kernel value underflows, this is the limit.
        """
        sums = np.array(self.decisions(machines), dtype=float, order="C")
        far = np.flatnonzero(sums.sum(axis=1) < _UNDERFLOW)
        if far.size and isinstance(machines, KernelMachines) and machines.vectors.shape[0]:
            routes = routes_of(machines)
            logs = routes.evaluator.log_block(routes.transform.apply(self.X[far]), machines.vectors.copy())
            nearest = logs.max(axis=1, keepdims=True)
            if not np.isfinite(nearest).all():
                raise InputError(
                    f"The kernel {machines.kernel!r} is 0 between a row and every training row, so no class is "
                    "likelier than another: widen the kernel, or give it a log form."
                )
            if self._guard:
                self._guard.doubtful[far] |= nearest[:, 0] < -_ROUGH_LOGARITHM
            sums[far] = np.exp(logs - nearest) @ machines.coefficients.T
        sums[~sums.any(axis=1)] = 1  # No support vector at all: the fit did not converge, and has said so.
        return sums / sums.sum(axis=1, keepdims=True)

    def _evaluation(self, machines: Machines) -> Evaluation:
        if machines not in self._evaluations:
            context = self.X, self._guard, self._counter
            if self._joined and machines in self._joined.parts:
                whole = self._evaluation(self._joined.machines)
                self._evaluations[machines] = PartEvaluation(machines, whole, self._joined.parts[machines])
            elif route := linear_route_of(machines):
                self._evaluations[machines] = LinearEvaluation(route, machines, *context)
            elif isinstance(machines, KernelMachines):
                self._evaluations[machines] = KernelEvaluation(machines, *context, is_first=not self._evaluations)
            else:
                self._evaluations[machines] = OpaqueEvaluation(machines, *context)
        return self._evaluations[machines]


def _positions(chosen: Array | None, size: int, what: str) -> Array:
    """Turn numbers or a mask into checked positions, since compiled code indexes by them."""
    every = np.arange(size, dtype=np.int64)
    if chosen is None:
        return every
    try:
        return np.ravel(every[chosen])
    except IndexError:
        raise InputError(f"There are {size:,} {what}: choose among them by their numbers, or by a mask.") from None
