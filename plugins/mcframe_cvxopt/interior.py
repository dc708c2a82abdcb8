"""One convex problem, by cvxopt: minimise ½ αᵀPα + qᵀα with 0 ≤ α ≤ u and equal or fixed group sums."""

from typing import Any

import cvxopt
import numpy as np
from scipy import linalg

import mcframe

Problem = mcframe.DualProblem | mcframe.NuProblem

_OPTIONS = {"show_progress": False, "abstol": 1e-13, "reltol": 1e-11, "feastol": 1e-10, "maxiters": 80}
#: A row is wild if its kernel value with itself is this many times the typical one.
_WILD = 1e4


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
