"""The dual problem of the binary SVM, the kernel-density SVM and the scatter SVM, and its KKT conditions.

    minimise    ½ Σᵢⱼ αᵢ αⱼ S[gᵢ, gⱼ] k(xᵢ, xⱼ) − Σᵢ αᵢ
    subject to  0 ≤ αᵢ ≤ uᵢ,  and every group g has the same sum of α

S is 1 within a group and `coupling` between groups. Q stands for the matrix of the quadratic term.

α is stationary when there are multipliers λ, one for each group and summing to 0, with gradient ≥ λ wherever α can
rise and gradient ≤ λ wherever it can fall. The violation is how far that is from true. With two groups it is the
maximal violating pair's gap, at which LIBSVM stops.
"""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.gram import Gram
from mcframe.engine.problems.problem import Problem, Solution, Status
from mcframe.runtime.arrays import Array, Precision
from mcframe.runtime.errors import InputError
from mcframe.runtime.jit import compiled
from mcframe.runtime.memory import require_memory
from mcframe.runtime.threads import raise_if_cancelled

#: Stands for a gradient without error.
NO_ERROR = np.empty(0)
#: An α beyond this share of its bound is at the bound. Sums of unequal bounds can leave it short by a rounding error,
#: and as a free row it would then pin the bias to one end of its interval.
AT_BOUND = 1 - 1e-11


class KnownGradient(NamedTuple):
    """The gradient at a warm start, with the quadratic term that it belongs to."""

    gram: Gram
    groups: Array
    coupling: float
    alpha: Array
    gradient: Array


class _Check(NamedTuple):
    violation: float
    objective: float
    total: float
    multipliers: Array


@dataclass(frozen=True, eq=False)
class DualProblem(Problem):
    """The dual problem of the binary SVM (two groups), the kernel-density SVM and the scatter SVM."""

    kind: ClassVar[str] = "dual"

    gram: Gram
    #: The group of each row, numbered from 0. No group is empty.
    groups: Array
    #: The bound u of each row: positive, and infinite for a hard margin.
    upper: Array
    #: S between different groups.
    coupling: float = -1.0
    #: The `time.monotonic` reading at which a solver gives up.
    deadline: float | None = None
    _known: KnownGradient | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", np.ascontiguousarray(self.groups, dtype=np.int64))
        object.__setattr__(self, "upper", np.ascontiguousarray(self.upper, dtype=float))
        if not self.groups.shape == self.upper.shape == (len(self.gram),):
            raise InputError("A dual problem needs one group and one bound for each row of its Gram matrix.")
        in_range = self.groups.size and self.groups.view(np.uint64).max() < self.groups.size and self.upper.min() > 0
        if not (in_range and self.sizes.size >= 2 and self.sizes.all()):
            raise InputError("A dual problem needs positive bounds and at least two groups, none of them empty.")

    @cached_property
    def sizes(self) -> Array:
        """The number of rows in each group."""
        return np.bincount(self.groups)

    @property
    def n_groups(self) -> int:
        """The number of groups."""
        return self.sizes.size

    @property
    def convex(self) -> bool:
        """Whether the problem is known to be convex, so that a stationary point is an optimum."""
        return self.gram.positive_definite and -1 - 1e-12 <= self.coupling * (self.n_groups - 1) <= self.n_groups - 1

    def out_of_time(self) -> bool:
        """Say whether the deadline has passed. This is also where Ctrl-C reaches a solver's thread."""
        raise_if_cancelled()
        return self.deadline is not None and time.monotonic() > self.deadline

    def matrix(self) -> Array:
        """Return the whole quadratic term Q = S ∘ K. It takes 8 n² bytes."""
        require_memory(16 * len(self.gram) ** 2, f"The matrix of {len(self.gram):,} rows", "use the default solver")
        return self.gram.block() * np.where(self.groups[:, None] == self.groups, 1.0, self.coupling)

    def multiply(
        self, columns: Array, change: Array, rows: Array | None = None, dtype: Precision = np.float64
    ) -> Array:
        """Return ``Q[rows][:, columns] @ change`` in bounded memory: how the gradient moves when α does."""
        rows = np.arange(self.groups.size) if rows is None else rows
        return self.gram.multiply_coupled(self.groups, self.coupling, columns, change, rows, dtype)

    def gradient(self, alpha: Array) -> Array:
        """Compute Qα − 1 from scratch, in double precision."""
        support = np.flatnonzero(alpha)
        return self.multiply(support, alpha[support]) - 1

    def checked_gradient(self, alpha: Array) -> tuple[Array, Array]:
        """Compute Qα − 1 by the most exact route, and a bound on the rounding error at each row. It is slow."""
        support = np.flatnonzero(alpha)
        entries = alpha[support], (np.arange(support.size), self.groups[support])
        sums, errors = self.gram.checked_multiply(support, sparse.csr_array(entries, (support.size, self.n_groups)))
        factors = np.where(self.groups[:, None] == np.arange(self.n_groups), 1.0, self.coupling)
        return (sums * factors).sum(axis=1) - 1, (errors * np.abs(factors)).sum(axis=1)

    def known_gradient(self, alpha: Array) -> Array | None:
        """Return Qα − 1 at no cost, if the last solve of a search ended at this α. It is as exact as it was left."""
        known = self._known
        return known.gradient if known and self._has_matrix_of(known) and _equal(known.alpha, alpha) else None

    def start_from(self, earlier: Self, solution: Solution) -> Array | None:
        """Return the earlier α, made feasible, if the two problems differ only in their bounds."""
        if not self._has_matrix_of(earlier):
            return None
        alpha = np.array(solution.alpha, dtype=float)
        return alpha if (alpha <= self.upper).all() else self.feasible(alpha)

    def _has_matrix_of(self, other: "DualProblem | KnownGradient") -> bool:
        return self.gram == other.gram and self.coupling == other.coupling and _equal(self.groups, other.groups)

    def feasible(self, alpha: Array) -> Array:
        """Return a feasible point near α: clipped to the bounds, with each group scaled down to the smallest sum."""
        clipped = np.clip(alpha, 0, self.upper)
        sums = np.bincount(self.groups, clipped)
        if sums.max() - sums.min() <= 1e-12 * sums.max():
            return clipped
        return clipped * (sums.min() / np.maximum(sums, np.finfo(float).tiny))[self.groups]

    def violation(self, alpha: Array, gradient: Array, error: Array | None = None) -> float:
        """Return the KKT violation of a feasible α. With two groups it is LIBSVM's stopping measure.

        Given the ``error`` of each gradient it is the most that the violation can be; given its negative, the least.
        """
        return self._check(alpha, gradient, error).violation

    def solution(self, alpha: Array, iterations: int, tol: float, gradient: Array | None = None) -> Solution:
        """Return the `Solution` at α. It is "not converged" unless α is feasible and stationary to within ``tol``.

        Where rounding in double precision could decide that, the gradient is computed again by the most exact
        route, and the error that remains counts against the tolerance.
        """
        gradient = self.gradient(alpha) if gradient is None else gradient
        violation, objective, total, multipliers = self._check(alpha, gradient)
        if rounding_may_decide(violation, tol, total, iterations, self.gram.double_rounding):
            gradient, error = self.checked_gradient(alpha)
            violation, objective, _, multipliers = self._check(alpha, gradient, error)
            if violation > tol:  # The biases are then read from the rows whose gradient is known, if a group has any.
                known = error <= tol
                rows = known | (np.bincount(self.groups, known) == 0)[self.groups]
                multipliers = self._check(alpha, gradient, rows=rows).multipliers
        status: Status = "optimum" if self.convex else "stationary point"
        status = status if violation <= tol else "not converged"
        return Solution(alpha, multipliers, objective, iterations, status, gradient)

    def _check(self, alpha: Array, gradient: Array, error: Array | None = None, rows: Array | None = None) -> _Check:
        arrays = [self.groups, self.upper, alpha, gradient]
        groups, upper, alpha, gradient = arrays if rows is None else (array[rows] for array in arrays)
        starts, error = np.array([0, groups.size]), NO_ERROR if error is None else error
        multipliers, figures = conditions(starts, groups, self.n_groups, upper, alpha, gradient, error)
        violation, objective, total = figures[:, 0].tolist()
        return _Check(violation, objective, total, multipliers[0])


def _equal(a: Array, b: Array) -> bool:
    """Compare two arrays, in a fraction of the time that `np.array_equal` takes on short ones."""
    return a.tobytes() == b.tobytes()


def rounding_may_decide(violation: Any, tol: float, total: Any, iterations: Any, double_rounding: float) -> Any:
    """Say whether rounding in double precision could change a status, where ``total`` is Σα. It takes arrays too."""
    # Each step of a solver rounds the gradient once more.
    doubt = 2 * double_rounding * total * (1 + iterations**0.5 / 100)
    return np.isfinite(violation) & ((doubt > tol / 100) | ((violation <= tol) & (tol < violation + doubt)))


@compiled
def conditions(
    starts: Array, groups: Array, n_groups: int, upper: Array, alpha: Array, gradient: Array, error: Array
) -> tuple[Array, Array]:
    """Check problems that lie one after another in flat arrays, problem k from ``starts[k]`` on.

    It returns their multipliers, and three rows: the violations (infinite where α is infeasible or NaN), the objectives
    and the sums of α. ``error`` is `NO_ERROR`, or moves each row's gradient the way that violates its condition.
    """
    multipliers, figures = np.empty((starts.size - 1, n_groups)), np.empty((3, starts.size - 1))
    # Each multiplier lies between a floor, set by the rows that can fall, and a ceiling, set by those that can rise.
    table = np.empty((5, n_groups))
    floor, ceiling, mass, free_sum, free_count = table[0], table[1], table[2], table[3], table[4]
    for k in range(starts.size - 1):
        for g in range(n_groups):
            floor[g], ceiling[g], mass[g], free_sum[g], free_count[g] = -np.inf, np.inf, 0.0, 0.0, 0.0
        objective = violation = 0.0
        for i in range(np.uint64(starts[k]), np.uint64(starts[k + 1])):
            own, slope, slack = np.uint64(groups[i]), gradient[i], error[i] if error.size else 0.0
            if alpha[i] > 0:
                objective += alpha[i] * (slope - 1) / 2
                mass[own] += alpha[i]
                floor[own] = max(floor[own], slope + slack)
                if alpha[i] < AT_BOUND * upper[i]:
                    free_sum[own] += slope
                    free_count[own] += 1
            if alpha[i] < AT_BOUND * upper[i] and slope - slack < ceiling[own]:
                ceiling[own] = slope - slack
            if not (0 <= alpha[i] <= upper[i] and np.isfinite(slope + slack)):
                violation = np.inf
        floors = ceilings = total = spare = room = 0.0
        for g in range(n_groups):
            floors, ceilings, total = floors + floor[g], ceilings + ceiling[g], total + mass[g]
            violation = max(violation, floor[g] - ceiling[g] if abs(mass[g] - mass[0]) <= 1e-6 * mass[0] else np.inf)
            if free_count[g]:
                floor[g] = ceiling[g] = free_sum[g] / free_count[g]
            elif floor[g] == -np.inf:
                floor[g] = ceiling[g]
            spare -= floor[g]
        # The multipliers without a free row share what is left, each at the same point of its interval.
        for g in range(n_groups):
            ceiling[g] = max(0.0, min(ceiling[g] - floor[g], spare))
            room += ceiling[g]
        for g in range(n_groups):
            multipliers[k, g] = floor[g] + spare * (ceiling[g] / room if room > 0 else 1 / n_groups)
        if n_groups == 2 and min(ceiling[0], ceiling[1]) > 0:  # As in LIBSVM, the bias is the middle of its interval.
            multipliers[k, 0] = floor[0] + (spare + ceiling[0] - ceiling[1]) / 2
            multipliers[k, 1] = -multipliers[k, 0]
        figures[0, k] = max(violation, 2 * floors / n_groups, -2 * ceilings / n_groups)
        figures[1, k], figures[2, k] = objective, total
    return multipliers, figures
