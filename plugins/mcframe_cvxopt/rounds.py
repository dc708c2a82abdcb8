"""From convex problems to the dual problem: the convex-concave procedure, and an exact last step.

cvxopt cannot be trusted with an indefinite matrix: it raises a rank error, stops short, or calls a
saddle optimal. So Q is split as P − M, both positive semi-definite, and each round minimises with
the concave part replaced by its tangent. No round can raise the objective.
"""

import dataclasses

import numpy as np
from scipy import linalg

import mcframe
from mcframe_cvxopt.interior import OutOfTime, Problem, equalities, minimise

#: A hard margin is solved with this bound on α · max|k|. An α that reaches it shows that the classes overlap.
_HARD_BOUND = 1e10


def solve(problem: mcframe.DualProblem, start: np.ndarray | None, tol: float, most_rounds: int) -> mcframe.Solution:
    """Return a stationary point of the problem, or the best point found, with a status that says which."""
    Q = problem.matrix()
    hard = np.isinf(problem.upper)
    upper = np.where(hard, _HARD_BOUND / max(np.abs(Q).max(), 1e-280), problem.upper)
    concave = None if problem.convex else _concave_part(Q)
    P = Q if concave is None else Q + concave
    alpha, iterations = np.zeros(len(Q)) if start is None else start, 0
    for _ in range(1 if concave is None else most_rounds):
        try:
            found, taken = minimise(problem, P, -np.ones(len(Q)) - (0 if concave is None else concave @ alpha), upper)
        except (OutOfTime, ArithmeticError, ValueError):  # cvxopt reports a singular system as either.
            break
        alpha, iterations = _settle(problem, Q, -1.0, found, upper), iterations + taken
        if (alpha[hard] > upper[hard] / 100).any():
            return dataclasses.replace(problem.solution(alpha, iterations, tol), status="unbounded")
        if problem.violation(alpha, Q @ alpha - 1) <= min(tol, 1e-6):
            break
    return problem.solution(alpha, iterations, tol, Q @ alpha - 1)


def solve_nu(problem: mcframe.NuProblem, start: np.ndarray | None, tol: float, most_rounds: int) -> mcframe.Solution:
    """As `solve`. With no linear term the solution does not depend on the scale of Q, so that is made 1."""
    Q = problem.matrix()
    unit = max(np.abs(Q).max(), 1e-280)
    scaled, concave = Q / unit, None if problem.convex else _concave_part(Q / unit)
    P = scaled if concave is None else scaled + concave
    alpha, iterations = problem.feasible(np.zeros(len(Q))) if start is None else start, 0
    for _ in range(1 if concave is None else most_rounds):
        try:
            found, taken = minimise(problem, P, 0 * alpha if concave is None else -concave @ alpha, problem.upper)
        except (OutOfTime, ArithmeticError, ValueError):
            break
        alpha, iterations = _settle(problem, scaled, 0.0, found, problem.upper), iterations + taken
        if problem.violation(alpha, Q @ alpha) <= problem.allowed_violation(alpha, Q @ alpha, min(tol, 1e-6)):
            break
    return problem.solution(alpha, iterations, tol, Q @ alpha)


def _concave_part(Q: np.ndarray) -> np.ndarray | None:
    values, vectors = np.linalg.eigh(Q)  # SciPy's holds the GIL, which would keep Ctrl-C waiting.
    negative = values < -1e-13 * np.abs(values).max()
    return (vectors[:, negative] * -values[negative]) @ vectors[:, negative].T if negative.any() else None


def _settle(problem: Problem, Q: np.ndarray, linear: float, alpha: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Restore the sums that snapping to bounds disturbed, then solve exactly for the free rows."""
    A, b = equalities(problem)
    free = np.flatnonzero((alpha > 0) & (alpha < upper))
    alpha = alpha.copy()
    if free.size:
        room = np.minimum(alpha, upper - alpha)[free]
        alpha[free] -= room * linalg.lstsq(A[:, free] * room, A @ alpha - b)[0]
    alpha = problem.feasible(alpha)
    for _ in range(20):
        free = np.flatnonzero((alpha > 0) & (alpha < upper))
        if not free.size or problem.out_of_time():
            break
        basis = linalg.null_space(A[:, free])
        if not basis.size:
            break
        # Newton's step where the curvature is positive, and a long step downhill where it is not.
        values, vectors = np.linalg.eigh(basis.T @ Q[np.ix_(free, free)] @ basis)
        slope = vectors.T @ (basis.T @ (Q[free] @ alpha + linear))
        slope[np.abs(slope) < 1e-11] = 0
        direction = -basis @ (vectors @ (slope / np.maximum(values, 1e-12 * max(np.abs(Q).max(), 1e-280))))
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = np.where(direction > 0, upper[free] - alpha[free], alpha[free]) / np.abs(direction)
        first = int(np.argmin(reach))
        alpha[free] = np.clip(alpha[free] + min(1.0, reach[first]) * direction, 0, upper[free])
        if reach[first] >= 1:
            break
        alpha[free[first]] = upper[free[first]] if direction[first] > 0 else 0
    return problem.feasible(alpha)
