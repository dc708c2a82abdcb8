"""One set of machines on the rows of one batch: their decision values, computed on demand, and what they cost.

Two optional helpers come with the batch. The guard collects bounds on the rounding errors, and marks the rows whose
class they could change. The counter adds up the machines and kernel values that a strategy uses. A panel is a few
rows that compiled code evaluates together, one in each SIMD lane.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.evaluator import overflow_error
from mcframe.engine.prediction.guard import ErrorBounds, PrecisionGuard
from mcframe.engine.prediction.linear import LinearRoute
from mcframe.engine.prediction.machines import KernelMachines, Machines, OpaqueMachines
from mcframe.engine.prediction.routes import Route, routes_of
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError
from mcframe.runtime.memory import scratch

#: Above this bound in double precision, each row gets a bound of its own, or most rows would be in doubt.
_USEFUL_DOUBLE = 1e-5
#: With fewer rows, too few of them ask for the same machine to fill a panel.
_SHARED_PANELS_FROM_ROWS = 48


@dataclass(frozen=True)
class Cost:
    """What a prediction takes, counted while predicting and averaged over the rows."""

    machines_per_row: float
    #: The distinct support vectors of those machines.
    kernel_values_per_row: float


class CostCounter:
    """Records which machines are evaluated at which rows of one batch."""

    def __init__(self, n_rows: int) -> None:
        self._n_rows = n_rows
        self._evaluated: dict[Machines, Array] = {}

    def charge(self, machines: Machines, rows: Array | slice, which: Array | slice) -> None:
        """Record that machine ``which[k]`` was evaluated at ``rows[k]``. A second evaluation is free."""
        if machines not in self._evaluated:
            self._evaluated[machines] = np.zeros((self._n_rows, len(machines)), bool)
        self._evaluated[machines][rows, which] = True

    def totals(self) -> tuple[int, int]:
        """Return the machines evaluated, and the distinct kernel values that they need, summed over the rows."""
        evaluations = kernel_values = 0
        for machines, evaluated in self._evaluated.items():
            evaluations += int(evaluated.sum())
            if isinstance(machines, KernelMachines) and evaluated.all():
                kernel_values += self._n_rows * machines.vectors.shape[0]
            elif isinstance(machines, KernelMachines):
                kernel_values += (sparse.csr_array(evaluated) @ (machines.coefficients != 0)).nnz
        return evaluations, kernel_values


class Evaluation(ABC):
    """Gives decision values that are finite, charges them to the counter, and tells the guard of their errors."""

    def __init__(self, machines: Machines, X: Rows, guard: PrecisionGuard | None, counter: CostCounter | None) -> None:
        self.machines, self.X, self.guard, self._counter = machines, X, guard, counter
        self._all: Array | None = None
        #: None if there is no guard, or nothing is known of the errors.
        self.bounds: ErrorBounds | None = None

    def all(self) -> Array:
        """Return the value of every machine at every row, as machines × rows."""
        if self._counter:
            self._counter.charge(self.machines, slice(None), slice(None))
        if self._all is None:
            self._all = self._finite(self._compute_all())
        return self._all

    def at(self, rows: Array, which: Array) -> Array:
        """Return the value of machine ``which[k]`` at row ``rows[k]``. Both must be in range."""
        if self._counter:
            self._counter.charge(self.machines, rows, which)
        if self._all is None:
            values = self._finite(self._compute_at(rows, which))
        else:
            values = self._all[which, rows].astype(float, copy=False)
        if self.guard and self.bounds:  # Whoever chooses machines row by row branches on their signs.
            self.guard.check_signs(self.bounds, rows, which, values)
        return values

    def _set_bounds(self, guard: PrecisionGuard, bounds: ErrorBounds) -> None:
        self.bounds = bounds
        guard.add_bounds(bounds)

    def _finite(self, values: Array) -> Array:
        # One product by BLAS is the quickest test, and only its overflow needs the plain one.
        flat = values.ravel("K")
        if math.isfinite(np.vdot(flat, flat)) or np.isfinite(values).all():
            return values
        raise self._not_finite()

    @abstractmethod
    def _compute_all(self) -> Array: ...

    @abstractmethod
    def _compute_at(self, rows: Array, which: Array) -> Array: ...

    def _not_finite(self) -> InputError:
        return InputError("A machine gave a decision value that is not finite: scale the features.")


class KernelEvaluation(Evaluation):
    """Evaluates kernel machines, in single precision if the guard allows it and the error is small."""

    machines: KernelMachines

    def __init__(
        self,
        machines: KernelMachines,
        X: Rows,
        guard: PrecisionGuard | None,
        counter: CostCounter | None,
        is_first: bool,
    ) -> None:
        super().__init__(machines, X, guard, counter)
        if not machines.kernel.precomputed and X.shape[1] != machines.vectors.shape[1]:
            raise InputError(
                f"The machines' vectors have {machines.vectors.shape[1]} features, and X has {X.shape[1]}."
            )
        self._routes, self._is_first = routes_of(machines), is_first
        is_given = machines.kernel.precomputed and isinstance(X, np.ndarray) and X.dtype == float
        self._rows = X if is_given else self._routes.transform.apply(X)
        self._route = self._guarded_route(guard) if guard else self._routes[np.float64]
        #: The rows as a left operand if they go by panels, and else their kernel values against every vector.
        self._prepared: Array | None = None

    def _guarded_route(self, guard: PrecisionGuard) -> Route:
        route, bounds = self._routes.quickest(self._rows, guard.allow_single)
        is_useful = route.dtype is np.float32 or bounds.largest < _USEFUL_DOUBLE
        self._set_bounds(guard, bounds if is_useful else self._routes.row_rounding(self._rows))
        return route

    def _compute_all(self) -> Array:
        return self._route.decisions(self._rows)

    def _compute_at(self, rows: Array, which: Array) -> Array:
        route, n_rows = self._route, self.X.shape[0]
        if route.is_small(n_rows):
            self._all = self._finite(self._compute_all())
            return self._all[which, rows]
        if self._routes.by_panels and n_rows >= _SHARED_PANELS_FROM_ROWS:
            if self._prepared is None:
                self._prepared = route.evaluator.left(self._rows, route.dtype)
            return route.decisions_by_panels(self._prepared, rows, which)
        if self._prepared is None:
            # The batch's first machines borrow the thread's buffer. Others may be asked in turn, and need their own.
            shape = n_rows, self.machines.vectors.shape[0]
            out = scratch("kernel values", shape, route.dtype) if self._is_first else np.empty(shape, route.dtype)
            self._prepared = route.kernel_values(self._rows, out)
        return route.decisions_from(self._prepared, rows, which)

    def _not_finite(self) -> InputError:
        return overflow_error(self.machines.kernel)


class PartEvaluation(Evaluation):
    """Takes the values of some machines from those of a larger set, all of which are computed once."""

    def __init__(self, machines: Machines, whole: Evaluation, part: slice) -> None:
        super().__init__(machines, whole.X, whole.guard, None)
        self._values = whole.all()[part]
        self.bounds = whole.bounds and whole.bounds._replace(by_machine=whole.bounds.by_machine[part])

    def _compute_all(self) -> Array:
        return self._values

    def _compute_at(self, rows: Array, which: Array) -> Array:
        return self._values[which, rows].astype(float, copy=False)


class LinearEvaluation(Evaluation):
    """Evaluates machines by their weights, in double precision."""

    def __init__(
        self, route: LinearRoute, machines: Machines, X: Rows, guard: PrecisionGuard | None, counter: CostCounter | None
    ) -> None:
        super().__init__(machines, X, guard, counter)
        if X.shape[1] != route.width:
            raise InputError(f"The machines have {route.width} weights each, and X has {X.shape[1]} features.")
        self._route, self._rows = route, route.rows(X)
        if guard:
            bound, count = route.rounding(self._rows), len(machines)
            if isinstance(bound, float):
                self._set_bounds(guard, ErrorBounds.of_machines(np.full(count, bound)))
            else:
                self._set_bounds(guard, ErrorBounds.of_rows(bound, count))

    def _compute_all(self) -> Array:
        return self._route.decisions(self._rows).T

    def _compute_at(self, rows: Array, which: Array) -> Array:
        if not self._route.is_quicker_whole(self._rows):
            return self._route.decisions_at(self._rows, rows, which)
        self._all = self._finite(self._compute_all())
        return self._all[which, rows]


class OpaqueEvaluation(Evaluation):
    """Evaluates machines by their own ``decision_function``."""

    machines: OpaqueMachines

    def _compute_all(self) -> Array:
        return np.array(
            [np.ravel(machine.decision_function(self.X)) for machine in self.machines.machines], dtype=float
        )

    def _compute_at(self, rows: Array, which: Array) -> Array:
        values = np.empty(rows.size)
        for number in np.unique(which):
            chosen = which == number
            values[chosen] = np.ravel(self.machines.machines[number].decision_function(self.X[rows[chosen]]))
        return values

    def _not_finite(self) -> InputError:
        return InputError(
            f"The binary classifier {self.machines.machines[0]!r} gave a decision value that is not finite."
        )
