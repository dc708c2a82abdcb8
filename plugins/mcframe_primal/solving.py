"""Solving the linear problems of all tasks: choosing the solver by the rows' shape, and sharing out the work.

Few features go to Newton's method. Others go to coordinate descent, which is far quicker where it does well. Where it
is slow, as on classes that overlap heavily, Newton's method takes over if a Hessian is affordable.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

import mcframe
from mcframe_primal import coordinate_descent, newton
from mcframe_primal.problems import FlatRows, Problems

#: Up to this many features, Newton's method comes first.
_NARROW = 100
#: Beyond this many features, or this many cells of sparse rows, it never comes.
_WIDEST, _MOST_DENSE_CELLS = 2048, 2**26
#: The default limits: Newton's steps, and coordinate descent's visits for each row.
_MOST_STEPS, _MOST_PASSES = 300, 2000
#: The most numbers in all classes' moments, and in weights that are held dense.
_MOST_CELLS = 2**24
#: The values that one call of coordinate descent reads, for which Ctrl-C has to wait.
_VALUES_PER_CALL = 5e8


@dataclass
class WarmStart:
    """What the last setting of a search left: the α of coordinate descent, or else the weights."""

    alpha: np.ndarray | None = None
    weights: np.ndarray | None = None


def solve(
    X: Any, tasks: mcframe.TaskSet, problems: Problems, max_iter: int | None, start: WarmStart
) -> tuple[Any, np.ndarray]:
    """Return one row of weights and one bias for each task, and report how the solves went."""
    run = _Run(X, problems, max_iter, start)
    chunks = run.chunks()
    if X.shape[1] <= _NARROW and run.has_newton:
        run.share_moments()
        start.weights = np.vstack(mcframe.parallel_map(run.by_newton, chunks))
        weights, biases = start.weights[:, :-1], start.weights[:, -1]
    else:
        run.prepare_descent()
        parts, ends = zip(*mcframe.parallel_map(run.by_descent, chunks), strict=True)
        weights = sparse.vstack(parts, "csr") if run.has_sparse_weights else np.vstack(parts)
        biases = np.concatenate(ends)
    if not (np.isfinite(weights.data if sparse.issparse(weights) else weights).all() and np.isfinite(biases).all()):
        raise _overflow()
    tasks.report_all(run.iterations, run.converged)
    return weights, biases


def _overflow() -> mcframe.InputError:
    return mcframe.InputError("The weights overflow on these rows: scale the features, or lower C.")


class _Run:
    """One solve of all the tasks. Threads work on different tasks, and write only those tasks' entries."""

    def __init__(self, X: Any, problems: Problems, max_iter: int | None, start: WarmStart) -> None:
        self.X, self.problems, self.max_iter, self.start = X, problems, max_iter, start
        self.sizes, self.width, is_sparse = problems.sizes, X.shape[1] + 1, sparse.issparse(X)
        cells = X.data if is_sparse else X
        if not np.vdot(cells, cells) < np.inf and max(cells.max(), -cells.min()) > 1e100:
            raise _overflow()
        self.iterations, self.converged = np.zeros(self.sizes.size, np.int64), np.zeros(self.sizes.size, bool)
        self.has_newton = X.shape[1] <= _WIDEST and not (is_sparse and X.shape[0] * X.shape[1] > _MOST_DENSE_CELLS)
        self.has_sparse_weights = is_sparse and self.sizes.size * self.width > _MOST_CELLS
        self.values_per_row, self.by_class = 1 + cells.size / X.shape[0], np.empty((0, 0, 0))

    def chunks(self) -> list[np.ndarray]:
        """Cut the tasks into runs of about a millisecond a pass, whose dense weights take little memory."""
        work = (self.sizes * self.values_per_row + 4 * self.width).cumsum()
        cuts = np.unique(work // min(1e6, max(work[-1] / 8, 2e4)), return_index=True)[1]
        return [np.arange(first, end) for first, end in itertools.pairwise([*cuts, work.size])]

    @cached_property
    def _dense(self) -> FlatRows:
        return FlatRows.of(self.X.toarray() if sparse.issparse(self.X) else np.ascontiguousarray(self.X))

    def share_moments(self) -> None:
        """Sum each class's moments once for all its tasks, unless a warm start will leave few rows free."""
        starts, rows = self.problems.class_starts, self._dense
        if self.start.weights is None and not self.problems.is_hinge and starts.size * self.width**2 <= _MOST_CELLS:
            spans, costs = list(itertools.pairwise(starts.tolist())), self.problems.costs
            each = mcframe.parallel_map if self.X.shape[0] * self.width**2 > 1e6 else map
            moments = each(lambda span: newton.class_moments(rows, costs, span[0], span[1], self.width), spans)
            self.by_class = np.array(list(moments))

    def by_newton(self, tasks: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Solve some tasks, from these weights or from the warm start, and return their weights."""
        if weights is None:
            weights = np.zeros((tasks.size, self.width)) if self.start.weights is None else self.start.weights[tasks]
        limit = int(self.max_iter or _MOST_STEPS)
        newton.solve_each(
            self._dense, self.problems, tasks, self.by_class, limit, weights, self.iterations, self.converged
        )
        return weights

    def prepare_descent(self) -> None:
        """Make what all tasks' coordinate descent reads."""
        is_flat = sparse.issparse(self.X) and self.X.nnz
        self.rows = FlatRows.of(self.X) if is_flat else self._dense
        self.lengths = coordinate_descent.squared_lengths(self.rows)
        self.alpha_starts = np.concatenate([[0], self.sizes.cumsum()])
        if self.start.alpha is None:
            self.start.alpha = np.zeros(self.alpha_starts[-1])
        # Newton's method costs about as much as this many visits, most of them for its Hessians.
        newtons = (self.sizes + 2 * self.width) * max(30, self.width**2 / self.values_per_row / 4)
        limits = float(self.max_iter or _MOST_PASSES) * (self.sizes if self.max_iter else self.sizes + 1000)
        self.visits_left = np.minimum(newtons, limits) if self.has_newton else limits

    def by_descent(self, tasks: np.ndarray) -> tuple[Any, np.ndarray]:
        """Solve some tasks, and return their weights and their biases."""
        weights, left = np.empty((tasks.size, self.width)), np.arange(tasks.size)
        turn = np.maximum(_VALUES_PER_CALL / self.values_per_row / tasks.size, 20 * self.sizes)
        while left.size:
            mcframe.raise_if_cancelled()
            own, part = tasks[left], np.empty((left.size, self.width))
            assert self.start.alpha is not None
            arrays = self.rows, self.lengths, self.problems, own, self.alpha_starts, self.start.alpha
            visits = np.minimum(turn, self.visits_left)
            coordinate_descent.descend_each(*arrays, visits, part, self.iterations, self.converged)
            weights[left] = part
            self.visits_left[own] -= visits[own]
            left = left[~self.converged[own] & (self.visits_left[own] > 0)]
        if self.has_newton and (slow := np.flatnonzero(~self.converged[tasks])).size:
            weights[slow] = self.by_newton(tasks[slow], weights[slow])
        weights, biases = weights[:, :-1], weights[:, -1].copy()
        return sparse.csr_array(weights) if self.has_sparse_weights else weights, biases
