"""Newton's method on a set of rows, for problems on which SMO stalls.

A step of SMO moves two rows, so its progress falls with the condition number of the kernel matrix. That is huge for
a polynomial kernel on uncentred features, or a large C with a linear or wide kernel. This is the inner loop of an
active-set method: step towards the minimum over all the rows at once, fix each row that meets a bound, and repeat.
"""

import numpy as np
import scipy

import mcframe

#: What is added to the unit diagonal of the scaled matrix: the first of these with which it can be factorised.
_RIDGES = (1e-14, 1e-12, 1e-9)


def newton_steps(problem: mcframe.DualProblem, rows: np.ndarray, alpha: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Return α at ``rows`` with a lower objective; or as it was, if their matrix is indefinite."""
    groups, upper, start = problem.groups[rows], problem.upper[rows], alpha[rows]
    Q = problem.gram.block(rows, rows) * np.where(groups[:, None] == groups, 1.0, problem.coupling)
    whiten = _inverse_factor(Q)
    if whiten is None:
        return start
    # In the coordinates u of a move whitenᵀ u, the objective is ½ ‖u − target‖², and a constraint is a normal to u.
    member = groups == np.arange(problem.n_groups)[:, None]
    normals = _Basis(rows.size)
    for constraint in member[1:].astype(float) - member[0]:
        normals.add(whiten @ constraint)
    moved, free, target = start.copy(), np.ones(rows.size, bool), -whiten @ gradient[rows]
    while not problem.out_of_time():
        target = normals.remove_from(target)
        direction = _balanced(target @ whiten * free, member)
        with np.errstate(divide="ignore", invalid="ignore"):
            room = np.where(direction > 0, upper - moved, moved) / np.abs(direction)
        first = int(np.argmin(np.where(direction != 0, room, np.inf)))
        step = min(1.0, room[first]) if direction[first] else 1.0
        moved = np.clip(moved + step * direction, 0, upper)
        if step == 1:
            break
        moved[first], free[first] = upper[first] if direction[first] > 0 else 0.0, False
        target *= 1 - step
        normals.add(whiten[:, first])
    change = moved - start
    return moved if change @ (gradient[rows] + Q @ change / 2) < 0 else start


def _inverse_factor(Q: np.ndarray) -> np.ndarray | None:
    """Return a matrix W for which WᵀW is the inverse of Q with a slight ridge, or None if Q is indefinite."""
    diagonal = np.diagonal(Q)
    if not (diagonal > 0).any():
        return None
    scale = np.maximum(diagonal, np.median(diagonal[diagonal > 0])) ** -0.5
    for ridge in _RIDGES:
        try:
            factor = np.linalg.cholesky(Q * scale * scale[:, None] + ridge * np.eye(len(Q)))
        except np.linalg.LinAlgError:
            continue
        return scipy.linalg.solve_triangular(factor, np.diag(scale), lower=True, check_finite=False)
    return None


def _balanced(direction: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Correct the rounding in a direction, so that every group's sum moves by the same amount."""
    sizes = np.abs(direction)
    sums, totals = member @ direction, member @ sizes
    common = sums[np.argmin(totals)]
    return direction + sizes * (((common - sums) / np.maximum(totals, 1e-300)) @ member)


class _Basis:
    """A growing set of orthonormal vectors."""

    def __init__(self, length: int) -> None:
        self.vectors, self.count = np.empty((length, length)), 0

    def remove_from(self, vector: np.ndarray) -> np.ndarray:
        """Return the part of a vector that is orthogonal to all of them. A second pass removes the first's rounding."""
        if self.count == len(self.vectors):
            return np.zeros_like(vector)
        known = self.vectors[: self.count]
        for _ in range(2):
            vector = vector - known @ vector @ known
        return vector

    def add(self, vector: np.ndarray) -> None:
        """Extend their span by a vector."""
        rest = self.remove_from(vector)
        if (length := np.linalg.norm(rest)) > 1e-14 * np.linalg.norm(vector):
            self.vectors[self.count] = rest / length
            self.count += 1
