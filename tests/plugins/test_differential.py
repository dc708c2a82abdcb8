"""Random problems: optimality from scratch in double precision, and `smo` against `cvxopt`.

MCFRAME_TEST_CASES=5000 runs the long version.
"""

import os

import numpy as np
import pytest
from scipy import sparse

import mcframe
from mcframe_cvxopt import CVXOPT
from mcframe_smo import SMO
from oracles import kernel_matrix, quadratic_term, violation

#: Seeds that are hard: a large gradient in single precision, and nearly singular matrices.
HARD = {2748, 3795, 1150, 1620, 3125, 4665, 4720, 4860, 2634, 3595}
CASES = range(int(os.environ.get("MCFRAME_TEST_CASES", 60)))
TOL = 1e-3


def seeds(cases, hard):
    return [pytest.param(seed, marks=[pytest.mark.slow] * (seed in hard)) for seed in sorted({*cases, *hard})]


def draw(seed):
    rng = np.random.default_rng(seed)
    n_groups = rng.choice([2, 2, 2, 3, 5])
    n = int(rng.choice([rng.integers(n_groups, 20), rng.integers(20, 120), rng.integers(256, 420)], p=[0.3, 0.5, 0.2]))
    width = int(rng.choice([1, 2, 5, 20, 70, 300]))
    shares = rng.dirichlet(np.full(n_groups, rng.choice([0.5, 20])))
    groups = rng.permutation(np.concatenate([np.arange(n_groups), rng.choice(n_groups, n - n_groups, p=shares)]))
    X = rng.normal(size=(n, width)) + rng.choice([0, 1, 4]) * rng.normal(size=(n_groups, width))[groups] / width**0.5
    if rng.random() < 0.2:
        X = X.round()
    if rng.random() < 0.3:  # Duplicates, with either label.
        X[rng.integers(n, size=n // 3 + 1)] = X[rng.integers(n, size=n // 3 + 1)]
    thin = width == 300 and rng.random() < 0.5
    if thin:
        X *= rng.random(X.shape) < 0.05
    name, scale = str(rng.choice(["rbf", "rbf", "poly", "linear", "tanh"])), 10 ** rng.uniform(-4, 4)
    offset = 0 if thin else rng.choice([0, 0, 1e2, 1e5] if name in ("rbf", "linear") else [0, 0, 1])
    X = (X + offset) * scale
    options = {} if name == "linear" else {"gamma": 10 ** rng.uniform(-2, 1 if name == "rbf" else 0) / width / scale**2}
    options |= {"degree": int(rng.integers(1, 6))} if name == "poly" else {}
    options |= {"coef0": float(rng.choice([-1, 0, 1]))} if name == "tanh" else {}
    C = 10 ** rng.uniform(-3, 3) / (width * scale**2 if name == "linear" else 1)
    weights = rng.choice([0.01, 1, 1, 10], n) if rng.random() < 0.4 else np.ones(n)
    coupling = rng.choice([-1, -1 / (n_groups - 1)])
    return sparse.csr_array(X) if thin else X, groups, name, options, C, weights, coupling, rng.choice([None, 1])


def matrix_of(X, name, options, weights=None):
    X = X.toarray() if sparse.issparse(X) else X
    if name == "linear":  # It centres every column, but for the mostly empty ones of wide data.
        centred = (X.shape[1] <= 256) | (np.average(X != 0, axis=0, weights=weights) > 0.5 + 1e-9)
        X = X - centred * np.average(X, axis=0, weights=weights)
    return kernel_matrix(name, X, X, **options)


@pytest.mark.parametrize("seed", seeds(CASES, HARD))
def test_both_solvers_meet_the_conditions_and_agree(seed):
    X, groups, name, options, C, weights, coupling, cache_mb = draw(seed)
    gram = mcframe.Gram.of(mcframe.make(kernel=name, **options).kernel, X, cache_mb)
    problem = mcframe.DualProblem(gram, groups, C * weights, coupling)
    Q = quadratic_term(matrix_of(X, name, options), groups, coupling)
    solutions = [SMO().solve(problem)] + ([CVXOPT().solve(problem)] if problem.convex or groups.size < 120 else [])
    if not solutions[0].converged:  # Where C dwarfs the kernel's scale, rounding hides the optimum. It must say so.
        solutions.pop(0)
        assert problem.upper.max() * np.abs(Q).max() > 1e9
    objectives = [solution.alpha @ Q @ solution.alpha / 2 - solution.alpha.sum() for solution in solutions]
    for solution, objective in zip(solutions, objectives, strict=True):
        assert solution.status == ("optimum" if problem.convex else "stationary point")
        assert violation(Q, groups, problem.upper, solution.alpha) <= TOL
        assert solution.objective == pytest.approx(objective, rel=1e-4)
    if problem.convex and len(solutions) == 2:
        # Convexity bounds the gap by the violation times the distance between the two.
        slack, distance = 1e-7 * abs(objectives[1]), np.abs(solutions[0].alpha - solutions[1].alpha).sum()
        assert -slack <= objectives[0] - objectives[1] <= slack + TOL * distance


@pytest.mark.parametrize("seed", seeds(CASES[::5], HARD | {3105}))
def test_crammer_singer_meets_its_conditions(seed):
    X, y, name, options, C, weights, _, cache_mb = draw(seed)
    K = matrix_of(X, name, options, weights)
    model = mcframe.make("crammer-singer", kernel=name, C=C, cache_mb=cache_mb, **options).fit(X, y, weights)
    machines, own = model.strategy_.machines_, y[:, None] == np.arange(y.max() + 1)
    alpha = np.zeros(own.shape)
    alpha[machines.support] = machines.coefficients.toarray().T
    bounds, slope = own * (C * weights)[:, None], K @ alpha - own
    assert (alpha <= bounds).all()
    assert np.abs(alpha.sum(axis=1)).max() <= 1e-9 * bounds.max()
    assert (slope.max(axis=1) - np.where(alpha < bounds, slope, np.inf).min(axis=1)).max() <= TOL
