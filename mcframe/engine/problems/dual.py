"""The dual problem of the binary SVM, the kernel-density SVM and the scatter SVM.

    minimise    ½ Σᵢⱼ αᵢ αⱼ S[gᵢ, gⱼ] k(xᵢ, xⱼ) − Σᵢ αᵢ
    subject to  0 ≤ αᵢ ≤ uᵢ,  and every group g has the same sum of α

S is 1 within a group and `coupling` between groups. Q stands for the matrix of the quadratic term.
"""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.gram import Gram
from mcframe.engine.problems import kkt
from mcframe.engine.problems.problem import Problem
from mcframe.engine.problems.solution import Solution, Status
from mcframe.runtime.arrays import Array, Precision
from mcframe.runtime.cancellation import raise_if_cancelled
from mcframe.runtime.errors import InputError
from mcframe.runtime.memory import require_memory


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
        return feasible_point(self.groups, self.upper, alpha)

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
        if kkt.rounding_may_decide(violation, tol, total, iterations, self.gram.double_rounding):
            gradient, error = self.checked_gradient(alpha)
            violation, objective, _, multipliers = self._check(alpha, gradient, error)
            if (
                violation > tol
            ):  # The biases are then read from the rows whose gradient is known, where a group has any.
                known = error <= tol
                rows = known | (np.bincount(self.groups, known) == 0)[self.groups]
                multipliers = self._check(alpha, gradient, rows=rows).multipliers
        status: Status = "optimum" if self.convex else "stationary point"
        status = status if violation <= tol else "not converged"
        return Solution(alpha, multipliers, objective, iterations, status, gradient)

    def _check(self, alpha: Array, gradient: Array, error: Array | None = None, rows: Array | None = None) -> _Check:
        arrays = [self.groups, self.upper, alpha, gradient]
        groups, upper, alpha, gradient = arrays if rows is None else (array[rows] for array in arrays)
        starts, error = np.array([0, groups.size]), kkt.NO_ERROR if error is None else error
        multipliers, figures = kkt.conditions(starts, groups, self.n_groups, upper, alpha, gradient, error)
        violation, objective, total = figures[:, 0].tolist()
        return _Check(violation, objective, total, multipliers[0])


def _equal(a: Array, b: Array) -> bool:
    """Compare two arrays, in a fraction of the time that `np.array_equal` takes on short ones."""
    return a.tobytes() == b.tobytes()


def feasible_point(groups: Array, upper: Array, alpha: Array) -> Array:
    """Clip α to its bounds, and scale each group down to the smallest sum."""
    clipped = np.clip(alpha, 0, upper)
    sums = np.bincount(groups, clipped)
    if sums.max() - sums.min() <= 1e-12 * sums.max():
        return clipped
    return clipped * (sums.min() / np.maximum(sums, np.finfo(float).tiny))[groups]


def checked_answer(solution: object, problem: DualProblem) -> Solution:
    """Refuse any answer of a solver but a `Solution` with one α for each row."""
    if not isinstance(solution, Solution) or np.shape(solution.alpha) != problem.upper.shape:
        raise InputError("The solver must return a Solution with one α for each row.")
    return solution
