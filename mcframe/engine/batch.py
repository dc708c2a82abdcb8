"""A batch of rows to predict. Machines are evaluated through it, so that their cost can be counted."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Precision, Rows
from mcframe.engine.guard import PrecisionGuard
from mcframe.engine.machines import KernelMachines, Machines, PlainMachines
from mcframe.engine.matches import LiveMatches, Matches
from mcframe.engine.values import overflow_error
from mcframe.errors import InputError

#: Beyond this magnitude, the rounding of a logarithm shows in the ratios.
_ROUGH_LOGARITHM = 1e5
#: Under this total, kernel values have begun to underflow and their ratios are taken in logarithms.
_UNDERFLOW = 1e-200


class Batch:
    """Some rows to predict, few enough for their kernel values to fit in memory."""

    def __init__(self, X: Rows, *, guard: PrecisionGuard | None = None, counting: bool = False) -> None:
        #: The rows as the user gave them.
        self.X = X
        self.n_rows: int = X.shape[0]
        self._guard = guard
        self._placed: dict[Machines, tuple[Rows, Precision]] = {}
        self._decisions: dict[Machines, Array] = {}
        #: When counting: which machines were evaluated for which rows.
        self._visits: dict[Machines, Array] | None = {} if counting else None

    def decisions(self, machines: Machines) -> Array:
        """The decision values of all the machines: one row for each row, one column for each machine."""
        self._visit(machines, slice(None), slice(None))
        if machines not in self._decisions:
            if isinstance(machines, PlainMachines):
                values = np.array([np.ravel(m.decision_function(self.X)) for m in machines.machines], dtype=float)
            else:
                values = machines.decisions(*self._place(machines))
            self._decisions[machines] = self._checked(machines, values)
        return self._decisions[machines].T

    def matches(self, pairs: Machines, order: Array, unbeaten_wins: bool = False) -> Matches:
        """The matches among the classes, seated in this order, from `Workspace.train_pairs`."""
        return LiveMatches(self, pairs, order, unbeaten_wins)

    def shares(self, machines: KernelMachines) -> Array:
        """Each machine's share of the sum of all, for non-negative coefficients and a density kernel.

        Far from all support vectors, where every kernel value underflows, this is the limit.
        """
        sums = np.array(self.decisions(machines), dtype=float, order="C")
        far = np.flatnonzero(sums.sum(axis=1) < _UNDERFLOW)
        if far.size and machines.support.size:
            logs = machines.evaluator.log_block(self._place(machines)[0][far], machines.vectors)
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

    def _place(self, machines: KernelMachines) -> tuple[Rows, Precision]:
        """The rows in the machines' frame, and the precision in which to evaluate them."""
        if machines not in self._placed:
            placed = machines.frame.place(self.X)
            precision = self._guard.choose_precision(machines, placed) if self._guard else np.float64
            self._placed[machines] = placed, precision
        return self._placed[machines]

    def _checked(self, machines: Machines, values: Array) -> Array:
        if np.isfinite(values.sum()) or np.isfinite(values).all():
            return values
        if isinstance(machines, KernelMachines):
            raise overflow_error(machines.kernel)
        raise InputError(f"The binary classifier {machines.machines[0]!r} gave a decision value that is not finite.")

    def _visit(self, machines: Machines, rows: Array | slice, which: Array | slice) -> None:
        if self._visits is not None:
            if machines not in self._visits:
                self._visits[machines] = np.zeros((self.n_rows, len(machines)), bool)
            self._visits[machines][rows, which] = True

    def _totals(self) -> tuple[int, int]:
        """The machines evaluated, and the distinct kernel values that they need, summed over the rows."""
        evaluations = kernel_values = 0
        for machines, visited in (self._visits or {}).items():
            evaluations += int(visited.sum())
            if isinstance(machines, KernelMachines) and visited.all():
                kernel_values += self.n_rows * machines.support.size
            elif isinstance(machines, KernelMachines):
                kernel_values += (sparse.csr_array(visited) @ (machines.coefficients != 0)).nnz
        return evaluations, kernel_values
