"""The problems of linear machines, in the form that the compiled solvers read.

    minimise    ½ ‖w‖² + Σᵢ costᵢ · loss(yᵢ w·xᵢ),   where loss(m) is max(0, 1 − m), or its square

Each row has a last feature of 1, so the bias is the last weight and is regularised, as in LIBLINEAR. The dual has one
α ≥ 0 for each row, with w = Σ αᵢ yᵢ xᵢ. No objective is lower than any dual value, so their gap proves convergence.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

import mcframe


class Problems(NamedTuple):
    """One problem for each task, on rows that are sorted by class."""

    class_starts: np.ndarray
    #: Task k has the classes, with their signs, from ``task_starts[k]`` up to ``task_starts[k + 1]``.
    task_starts: np.ndarray
    classes: np.ndarray
    signs: np.ndarray
    #: C times each row's weight.
    costs: np.ndarray
    is_hinge: bool
    #: The duality gap to stop at, as a fraction of the objective.
    tol: float

    @classmethod
    def of(cls, tasks: mcframe.TaskSet, C: float, is_hinge: bool, tol: float) -> "Problems":
        """Pose the problem of every task."""
        sides = tasks.sides
        starts, classes = sides.indptr.astype(np.int64), sides.indices.astype(np.int64)
        costs = float(C) * tasks.row_weights
        return cls(tasks.class_starts.astype(np.int64), starts, classes, sides.data, costs, is_hinge, float(tol))

    @property
    def sizes(self) -> np.ndarray:
        """The number of rows of each task."""
        return np.add.reduceat(np.diff(self.class_starts)[self.classes], self.task_starts[:-1])


class FlatRows(NamedTuple):
    """Dense or sparse rows as flat arrays, so that one compiled solver reads both."""

    values: np.ndarray
    #: The column of each value. It is empty for dense rows.
    columns: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, X: Any) -> "FlatRows":
        """View the rows, with a copy only where their types need one."""
        if sparse.issparse(X):
            return cls(X.data, X.indices.astype(np.int32, copy=False).view(np.uint32), X.indptr.astype(np.int64))
        return cls(X.reshape(-1), np.empty(0, np.uint32), np.arange(len(X) + 1) * X.shape[1])


@mcframe.compiled
def rows_of(problems: Problems, task: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a task's rows, and the sign of each."""
    first, end, starts, size = problems.task_starts[task], problems.task_starts[task + 1], problems.class_starts, 0
    for k in range(first, end):
        size += starts[problems.classes[k] + 1] - starts[problems.classes[k]]
    rows, signs, size = np.empty(size, np.uint32), np.empty(size, np.int8), 0
    for k in range(first, end):
        for row in range(starts[problems.classes[k]], starts[problems.classes[k] + 1]):
            rows[size], signs[size] = row, problems.signs[k]
            size += 1
    return rows, signs


@mcframe.compiled
def dot(X: FlatRows, row: int, w: np.ndarray) -> float:
    """Return w·x, with the bias."""
    start, total = np.uint64(X.starts[row]), 0.0
    size = np.uint64(X.starts[row + 1]) - start
    if X.columns.size:
        for j in range(start, start + size):
            total += X.values[j] * w[X.columns[j]]
    else:
        for j in range(size):
            total += X.values[start + j] * w[j]
    return total + w[-1]


@mcframe.compiled
def add_row(X: FlatRows, row: int, factor: float, w: np.ndarray) -> None:
    """Add a multiple of a row to w."""
    start = np.uint64(X.starts[row])
    size = np.uint64(X.starts[row + 1]) - start
    if X.columns.size:
        for j in range(start, start + size):
            w[X.columns[j]] += factor * X.values[j]
    else:
        for j in range(size):
            w[j] += factor * X.values[start + j]
    w[-1] += factor


@mcframe.compiled
def inner(a: np.ndarray, b: np.ndarray) -> float:
    """Return the dot product of two vectors."""
    total = 0.0
    for j in range(a.size):
        total += a[j] * b[j]
    return total
