"""The one dual problem behind every method, and its optimality conditions.

    minimise    ½ Σᵢⱼ αᵢ αⱼ S[gᵢ, gⱼ] k(xᵢ, xⱼ) − Σᵢ αᵢ
    subject to  0 ≤ αᵢ ≤ uᵢ,  and every group g has the same sum of α

S is 1 within a group and `coupling` between groups. α is stationary when there are multipliers λ,
one a group and summing to 0, with gradient ≥ λ wherever α can rise and ≤ λ wherever it can fall.
"""

import time
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Precision
from mcframe.engine.gram import Gram
from mcframe.engine.jit import compiled
from mcframe.engine.memory import require_memory
from mcframe.engine.threads import checkpoint
from mcframe.errors import InputError
from mcframe.interfaces.solver import Solution, Status


@dataclass(frozen=True, eq=False)
class DualProblem:
    """The dual problem of the binary SVM (two groups), the kernel-density SVM and the scatter SVM."""

    gram: Gram
    #: The group of each row, numbered from 0. No group is empty.
    groups: Array
    #: The bound u of each row: positive, and infinite for a hard margin.
    upper: Array
    #: S between different groups.
    coupling: float = -1.0
    #: The `time.monotonic` reading at which a solver gives up.
    deadline: float | None = None
    #: In a search, the solution of the last problem, which differed only in its bounds.
    _earlier: Solution | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", np.ascontiguousarray(self.groups, dtype=np.int64))
        object.__setattr__(self, "upper", np.ascontiguousarray(self.upper, dtype=float))
        if not self.groups.shape == self.upper.shape == (len(self.gram),):
            raise InputError("A dual problem needs one group and one bound for each row of its Gram matrix.")
        if self.sizes.size < 2:
            raise InputError("A dual problem needs positive bounds and at least two groups, none of them empty.")

    @cached_property
    def sizes(self) -> Array:
        """The number of rows in each group."""
        return _sizes(self.groups, self.upper)

    @property
    def n_groups(self) -> int:
        """The number of groups."""
        return self.sizes.size

    @property
    def convex(self) -> bool:
        """Whether the problem is known to be convex, so that a stationary point is an optimum."""
        return self.gram.positive_definite and -1 - 1e-12 <= self.coupling * (self.n_groups - 1) <= self.n_groups - 1

    def out_of_time(self) -> bool:
        """Whether the deadline has passed. This is also where Ctrl-C reaches a solver's thread."""
        checkpoint()
        return self.deadline is not None and time.monotonic() > self.deadline

    def matrix(self) -> Array:
        """The whole quadratic term Q = S ∘ K. It takes 8 n² bytes."""
        require_memory(16 * len(self.gram) ** 2, f"The matrix of {len(self.gram):,} rows", "use the solver smo")
        return self.gram.block() * np.where(self.groups[:, None] == self.groups, 1.0, self.coupling)

    def multiply(
        self, columns: Array, change: Array, rows: Array | None = None, dtype: Precision = np.float64
    ) -> Array:
        """``Q[rows][:, columns] @ change`` in bounded memory: how the gradient moves when α does."""
        rows = np.arange(self.groups.size) if rows is None else rows
        if not (rows.size and columns.size):
            return np.zeros(rows.size)
        members, groups = self.gram._members, (self.groups[rows], self.groups[columns])
        coupling = np.full(self.n_groups, float(self.coupling))
        return self.gram._values.multiply_coupled(members[rows], members[columns], change, groups, coupling, dtype)

    def gradient(self, alpha: Array) -> Array:
        """Qα − 1, from scratch and in double precision."""
        support = np.flatnonzero(alpha)
        return self.multiply(support, alpha[support]) - 1

    def checked_gradient(self, alpha: Array) -> tuple[Array, Array]:
        """Qα − 1 by the most exact route, and a bound on the rounding error at each row. It is slow."""
        support, members = np.flatnonzero(alpha), self.gram._members
        entries = alpha[support], (np.arange(support.size), self.groups[support])
        by_group = sparse.csr_array(entries, shape=(support.size, self.n_groups))
        sums, errors = self.gram._values.checked_multiply(members, members[support], by_group)
        factors = np.where(self.groups[:, None] == np.arange(self.n_groups), 1.0, self.coupling)
        return (sums * factors).sum(axis=1) - 1, (errors * np.abs(factors)).sum(axis=1)

    def known_gradient(self, alpha: Array) -> Array | None:
        """Qα − 1 at no cost, if the last solve of a search ended at this α. It is as exact as that solver left it."""
        earlier = self._earlier
        return earlier.gradient if earlier and earlier.alpha.tobytes() == alpha.tobytes() else None

    def feasible(self, alpha: Array) -> Array:
        """A feasible point near α: clipped to the bounds, each group scaled down to the smallest sum."""
        clipped = np.clip(alpha, 0, self.upper)
        sums = np.bincount(self.groups, clipped)
        if sums.max() - sums.min() <= 1e-12 * sums.max():
            return clipped
        return clipped * (sums.min() / np.maximum(sums, np.finfo(float).tiny))[self.groups]

    def violation(self, alpha: Array, gradient: Array, error: Array | None = None) -> float:
        """How far a feasible α is from stationary. With two groups it is LIBSVM's stopping measure.

        Given the ``error`` of each gradient it is the most that the violation can be; given its negative, the least.
        """
        error = np.empty(0) if error is None else error
        return _conditions(self.groups, self.n_groups, self.upper, alpha, gradient, error)[0]

    def solution(self, alpha: Array, iterations: int, tol: float, gradient: Array | None = None) -> Solution:
        """The `Solution` at α. It is "not converged" unless α is feasible and stationary to within ``tol``.

        Where rounding in double precision could decide that, the gradient is computed again by the most exact
        route, and what error remains counts against the tolerance.
        """
        gradient = self.gradient(alpha) if gradient is None else gradient
        state = self.groups, self.n_groups, self.upper, alpha
        violation, multipliers, objective, total = _conditions(*state, gradient, np.empty(0))
        # Each step of a solver rounds the gradient once more.
        doubt = 2 * self.gram._values.double_rounding * total * (1 + iterations**0.5 / 100)
        if np.isfinite(total) and (doubt > tol / 100 or violation <= tol < violation + doubt):
            gradient, error = self.checked_gradient(alpha)
            violation, multipliers, objective, _ = _conditions(*state, gradient, error)
            multipliers = self._multipliers(alpha, gradient, error <= tol) if violation > tol else multipliers
        status: Status = "optimum" if self.convex else "stationary point"
        status = status if violation <= tol else "not converged"
        return Solution(alpha, multipliers, objective, iterations, status, gradient)

    def _multipliers(self, alpha: Array, gradient: Array, known: Array) -> Array:
        """The multipliers from the rows whose gradient is ``known``, and from all rows of a group with none."""
        rows = known | (np.bincount(self.groups, known) == 0)[self.groups]
        groups, upper, alpha, gradient = (array[rows] for array in (self.groups, self.upper, alpha, gradient))
        return _conditions(groups, self.n_groups, upper, alpha, gradient, np.empty(0))[1]


@compiled
def _sizes(groups: Array, upper: Array) -> Array:
    """The number of rows in each group; nothing at all if a group is empty or a bound is not positive."""
    sizes, last = np.zeros(groups.size + 1, np.int64), 0
    for i in range(groups.size):
        if not (0 <= groups[i] < groups.size and upper[i] > 0):
            return sizes[:0]
        sizes[groups[i]] += 1
        last = max(last, groups[i])
    for g in range(last):
        if not sizes[g]:
            return sizes[:0]
    return sizes[: last + 1].copy()


@compiled
def _conditions(
    groups: Array, n_groups: int, upper: Array, alpha: Array, gradient: Array, error: Array
) -> tuple[float, Array, float, float]:
    """The violation (infinite where α is infeasible or NaN), the multipliers, the objective and Σα.

    ``error`` is empty, or moves each row's gradient the way that violates its condition.
    """
    # Each multiplier lies between a floor, set by the rows that can fall, and a ceiling.
    table = np.zeros((6, n_groups))
    floor, ceiling, mass, free_sum, free_count, multipliers = (
        table[0],
        table[1],
        table[2],
        table[3],
        table[4],
        table[5],
    )
    floor[:], ceiling[:] = -np.inf, np.inf
    objective, violation = 0.0, 0.0
    for i in range(groups.size):
        g, slope, slack = groups[i], gradient[i], error[i] if error.size else 0.0
        objective += alpha[i] * (slope - 1) / 2
        mass[g] += alpha[i]
        if alpha[i] > 0:
            floor[g] = max(floor[g], slope + slack)
        if alpha[i] < upper[i]:
            ceiling[g] = min(ceiling[g], slope - slack)
        if 0 < alpha[i] < upper[i]:
            free_sum[g] += slope
            free_count[g] += 1
        if not (0 <= alpha[i] <= upper[i] and np.isfinite(slope + slack)):
            violation = np.inf
    violation = max(violation, 2 * floor.sum() / n_groups, -2 * ceiling.sum() / n_groups)
    for g in range(n_groups):
        violation = max(violation, floor[g] - ceiling[g] if abs(mass[g] - mass[0]) <= 1e-6 * mass[0] else np.inf)
        if free_count[g]:
            floor[g] = ceiling[g] = free_sum[g] / free_count[g]
        elif floor[g] == -np.inf:
            floor[g] = ceiling[g]
    # The multipliers without a free row share what is left, each at the same point of its interval.
    spare, room = -floor.sum(), 0.0
    for g in range(n_groups):
        multipliers[g] = max(0.0, min(ceiling[g] - floor[g], spare))
        room += multipliers[g]
    for g in range(n_groups):
        multipliers[g] = floor[g] + spare * (multipliers[g] / room if room > 0 else 1 / n_groups)
    return violation, multipliers, objective, mass.sum()
