import numpy as np
from scipy.optimize import brentq

import mcframe


class ProjectedGradient(mcframe.Solver):
    """Projected gradient descent with momentum, for problems of a few hundred rows."""

    def __init__(self, tol: float = 1e-3, max_iter: int = 20_000) -> None:
        self.tol = tol
        self.max_iter = max_iter

    def validate(self) -> None:
        self.require_number("tol", above=0)
        self.require_number("max_iter", above=0, whole=True)

    def solve(self, problem: mcframe.DualProblem, start: np.ndarray | None = None) -> mcframe.Solution:
        if np.isinf(problem.upper).any():
            raise mcframe.UnsupportedError("projected-gradient takes no hard margin: give C a finite value.")
        Q = problem.matrix()
        step = 1 / max(float(np.linalg.norm(Q, 2)), 1e-12)
        alpha = ahead = np.zeros(len(Q)) if start is None else start
        iterations = streak = 0
        while problem.violation(alpha, Q @ alpha - 1) > self.tol:
            if iterations >= self.max_iter or problem.out_of_time():
                break
            moved = project(problem, ahead - step * (Q @ ahead - 1))
            # Momentum builds up until it points uphill.
            streak = 0 if (ahead - moved) @ (moved - alpha) > 0 else streak + 1
            alpha, ahead = moved, moved + streak / (streak + 3) * (moved - alpha)
            iterations += 1
        return problem.solution(alpha, iterations, self.tol)


def project(problem: mcframe.DualProblem, point: np.ndarray) -> np.ndarray:
    """The nearest feasible α: each group is shifted and clipped, and the shifts sum to 0."""
    curves = []  # For each group, its sum of α and the shift that gives it, at each bend.
    for group in range(problem.n_groups):
        own, upper = point[problem.groups == group], problem.upper[problem.groups == group]
        bends = np.sort(np.concatenate([own, own - upper]))[::-1]
        curves.append((np.clip(own - bends[:, None], 0, upper).sum(axis=1), bends))

    def shifts(total: float) -> np.ndarray:
        return np.array([np.interp(total, *curve) for curve in curves])

    most = min(sums[-1] for sums, _ in curves)
    if shifts(0).sum() <= 0:
        return np.zeros(point.size)
    total = most if shifts(most).sum() >= 0 else brentq(lambda t: shifts(t).sum(), 0, most, xtol=1e-14 * most)
    alpha, dust = point - shifts(total)[problem.groups], 1e-10 * total
    # A row that rounding leaves just off its bound would count as free.
    return np.where(alpha < dust, 0, np.where(alpha > problem.upper - dust, problem.upper, alpha))
