"""The dual problem by cvxopt: convex problems, the convex-concave procedure round them, and an exact last step.

cvxopt cannot be trusted with an indefinite matrix: it raises a rank error, stops short, or calls a
saddle optimal. So Q is split as P − M, both positive semi-definite, and each round minimises with
the concave part replaced by its tangent. No round can raise the objective.
"""

import dataclasses
from typing import Any

import cvxopt
import numpy as np
from scipy import linalg

import mcframe

Problem = mcframe.DualProblem | mcframe.NuProblem

_OPTIONS = {"show_progress": False, "abstol": 1e-13, "reltol": 1e-11, "feastol": 1e-10, "maxiters": 80}
#: A row is wild if its kernel value with itself is this many times the typical one.
_WILD = 1e4
#: A hard margin is solved with this bound on α · max|k|. An α that reaches it shows that the classes overlap.
_HARD_BOUND = 1e10


class OutOfTime(Exception):
    """The problem's deadline has passed."""


def equalities(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Return A and b of the conditions Aα = b on the groups' sums.

    Equal sums are each group's minus the first group's. All N conditions would have rank N − 1, which cvxopt refuses.
    """
    member = (problem.groups == np.arange(problem.groups.max() + 1)[:, None]).astype(float)
    if isinstance(problem, mcframe.NuProblem):
        return member, np.full(2, problem.total)
    return member[1:] - member[0], np.zeros(len(member) - 1)


def minimise(problem: Problem, P: np.ndarray, q: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the minimiser, with each α that belongs on a bound put exactly there, and the iterations taken."""
    n, (A, b) = q.size, equalities(problem)
    # In units of a typical α, cvxopt's absolute tolerances mean the same for every scale of kernel and bound.
    diagonal = np.maximum(np.diagonal(P), 1e-300)
    typical = float(np.minimum(diagonal, _WILD * np.median(diagonal)).mean())
    common = min(float(np.median(upper)), 1 / typical)
    # A row far longer than the rest, as a wild cell makes it, has a smaller unit of its own.
    shrunk = np.minimum(1, np.sqrt(_WILD * typical / diagonal))
    unit, scaled, q, A = common * shrunk, P * common * shrunk * shrunk[:, None], q * shrunk, A * shrunk
    G = cvxopt.spmatrix([-1.0] * n + [1.0] * n, range(2 * n), [*range(n), *range(n)])
    # In that unit its bound would be astronomical, which stalls the method. Its α is nowhere near as large.
    h = cvxopt.matrix(np.concatenate([np.zeros(n), np.minimum(upper, 1e3 * shrunk * upper.sum()) / unit]))

    def factorise(W: Any) -> Any:
        """cvxopt's linear system, reduced by hand since G is diagonal. It is also where time is checked."""
        if problem.out_of_time():
            raise OutOfTime
        inverse = np.array(W["di"]).ravel()
        weights = inverse**2
        try:
            H = linalg.cho_factor(scaled + np.diag(weights[:n] + weights[n:] + 1e-14 * np.diagonal(scaled)))
            spread = linalg.cho_solve(H, A.T)
            schur = linalg.cho_factor(A @ spread)
        except (linalg.LinAlgError, ValueError) as error:
            raise ArithmeticError from error

        def solve(x: Any, y: Any, z: Any) -> None:
            bx, by, bz = (np.asarray(v).reshape(-1) for v in (x, y, z))
            free = linalg.cho_solve(H, bx + (weights * bz)[n:] - (weights * bz)[:n], check_finite=False)
            by[:] = linalg.cho_solve(schur, A @ free - by, check_finite=False)
            bx[:] = free - spread @ by
            bz[:] = inverse * (np.concatenate([-bx, bx]) - bz)

        return solve

    matrices = (
        cvxopt.matrix(scaled),
        cvxopt.matrix(q),
        G,
        h,
        cvxopt.matrix(A),
        cvxopt.matrix(b / common),
    )
    result = cvxopt.solvers.qp(*matrices, kktsolver=factorise, options=_OPTIONS)
    # No α of an interior point is on a bound. Of a slack and its multiplier, the smaller is the one that is 0.
    x, slack, multiplier = (np.array(result[name]).ravel() for name in "xsz")
    tight = slack < multiplier
    at_zero = tight[:n] & ~(tight[n:] & (multiplier[n:] > multiplier[:n]))
    alpha = np.where(at_zero, 0.0, np.where(tight[n:], upper, np.clip(x * unit, 0, upper)))
    return np.nan_to_num(alpha), result["iterations"]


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
