"""Both solvers, against LIBSVM and the papers' values."""

import dataclasses
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import mcframe
from mcframe.engine.problems.problem_set import WarmStart
from mcframe_cvxopt import CVXOPT
from mcframe_kernels import RBF
from mcframe_smo import SMO
from oracles import blobs, kernel_matrix, quadratic_term, violation

SOLVERS = pytest.mark.parametrize("solver", ["smo", "cvxopt"])
KERNELS = {"rbf": {"gamma": 0.3}, "poly": {"gamma": 0.2, "degree": 3, "coef0": 1}, "linear": {}}


@SOLVERS
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("weighted", [False, True])
def test_pair_machines_match_libsvm(solver, kernel, weighted):
    X, y = blobs(rows=45, spread=1.8)
    weights = np.random.default_rng(0).uniform(0.2, 3, y.size) if weighted else None
    options = {"C": 3, "tol": 1e-7, "class_weight": {0: 4, 2: 0.5} if weighted else None, **KERNELS[kernel]}
    ours = mcframe.make(kernel=kernel, solver=solver, **options).fit(X, y, weights)
    theirs = SVC(kernel=kernel, decision_function_shape="ovo", **options).fit(X, y, weights)
    first, second = np.triu_indices(4, 1)
    # LIBSVM keeps its kernel rows in single precision.
    np.testing.assert_allclose(ours.margins(X)[:, first, second], theirs.decision_function(X), atol=2e-3, rtol=1e-3)
    assert set(ours.support_) == set(theirs.support_)
    assert ours.status_ == "optimum"


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_solvers_reach_the_same_objective(kernel):
    X, y = blobs(2, rows=200, spread=2.5)
    problem = mcframe.DualProblem(
        mcframe.Gram.of(mcframe.make(kernel=kernel, **KERNELS[kernel]).kernel, X), y, np.full(400, 5.0)
    )
    assert SMO().solve(problem).objective == pytest.approx(CVXOPT().solve(problem).objective, rel=1e-6)


@SOLVERS
@pytest.mark.parametrize(
    ("gamma", "theta", "objective"),
    [(0.5, 0.3, 0.721269), (0.5, 3, 54.352656), (np.pi, 0.3, 1.148353), (np.pi, 3, 95.607227)],
)
def test_kernel_density_objectives_on_iris(solver, gamma, theta, objective):
    X, y = load_iris(return_X_y=True)
    model = mcframe.make("kernel-density", solver=solver, gamma=gamma, theta=theta).fit(scale(X), y)
    assert model.objective_ == pytest.approx(objective, abs=1e-4)
    assert model.status_ == "stationary point"


@SOLVERS
def test_the_hard_margin_of_the_slides_example(solver):
    height = "100 100 100 100 101.6 101.6 102 103.6 104.4 104.9 105.2 105.6 107.2 109.9 111 114.2 115.5 117.8"
    weight = "20 26 30.4 32.4 27 32 21 29.6 30.4 22 20 34.4 32.4 34.9 25.4 23.5 36.3 26.9"
    X, y = np.array([height.split(), weight.split()], float).T, [int(sign) for sign in "011111011001110010"]
    model = mcframe.make(kernel="linear", solver=solver, C=np.inf).fit(X, y)
    b, *ends = model.decision_function(np.array([[0.0, 0], [1, 0], [0, 1]]))
    np.testing.assert_allclose(ends - b, [-0.163569, 0.334572], atol=1e-6)
    assert b == pytest.approx(8.658, abs=1e-3)
    assert list(model.support_ + 1) == [2, 7, 15]


@pytest.mark.parametrize("n_groups", [2, 4])
@pytest.mark.parametrize("cache_mb", [None, 1])
def test_working_sets_and_shrinking_end_at_the_optimum(n_groups, cache_mb):
    X, y = blobs(n_groups, rows=2800 // n_groups, spread=2)
    coupling, upper = -1 / (n_groups - 1), np.full(y.size, 2.0)
    solution = SMO().solve(mcframe.DualProblem(mcframe.Gram.of(RBF(0.5), X, cache_mb), y, upper, coupling))
    assert violation(quadratic_term(kernel_matrix("rbf", X, X, 0.5), y, coupling), y, upper, solution.alpha) < 1.25e-3


@pytest.mark.parametrize("solver", [SMO(), CVXOPT()])
def test_a_passed_deadline_is_not_reported_as_a_solution(solver):
    X, y = blobs(2, rows=1300, spread=3)
    problem = mcframe.DualProblem(mcframe.Gram.of(RBF(1.0), X), y, np.full(y.size, 100.0), deadline=time.monotonic())
    assert solver.solve(problem).status == "not converged"


def test_cvxopt_refuses_a_large_problem_by_pointing_to_smo():
    with pytest.raises(mcframe.UnsupportedError, match=r"3,002.*smo"):
        mcframe.make(solver="cvxopt").fit(*blobs(2, rows=1501))


def test_digits_are_predicted_as_libsvm_predicts_them():
    X, y = load_digits(return_X_y=True)
    ours, theirs = (model.fit(X[:1200], y[:1200]) for model in (mcframe.make(C=10), SVC(C=10, break_ties=True)))
    assert (ours.predict(X[1200:]) == theirs.predict(X[1200:])).all()


def wide_rows():
    """Rows on which single precision leaves an error near the tolerance, though the problem is well conditioned."""
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 6)) @ random.normal(size=(6, 300)) / 40 + random.normal(size=(3000, 300)) / 20
    return X, (X[:, 0] + random.normal(size=3000) / 15 > 0).astype(int)


def test_an_error_of_single_precision_is_mended_without_leaving_single(monkeypatch):
    (X, y), doubled = wide_rows(), []
    monkeypatch.setattr("mcframe_smo.gradient.Gradient.go_double", lambda *arguments: doubled.append(arguments))
    upper = np.full(y.size, 50.0)
    solution = SMO().solve(mcframe.DualProblem(mcframe.Gram.of(RBF(0.02), X), y, upper))
    assert solution.gradient is None, "the case must be one that needs mending"
    assert not doubled
    assert violation(quadratic_term(kernel_matrix("rbf", X, X, 0.02), y, -1), y, upper, solution.alpha) < 1.05e-3


@pytest.mark.parametrize("n_groups", [2, 3])
def test_a_search_along_the_bounds_reuses_the_gradient_and_stays_exact(n_groups):
    X, y = blobs(n_groups, rows=2700 // n_groups, spread=2)
    coupling, gram, warm_start = -1 / (n_groups - 1), mcframe.Gram.of(RBF(0.5), X), WarmStart()
    Q, reused = quadratic_term(kernel_matrix("rbf", X, X, 0.5), y, coupling), []

    class Watching(SMO):
        def solve(self, problem, start=None):
            if start is not None and (known := problem.known_gradient(start)) is not None:
                np.testing.assert_allclose(known, Q @ start - 1, atol=2e-4)
                assert dataclasses.replace(problem, coupling=0).known_gradient(start) is None
                reused.append(problem.upper[0])
            solution = super().solve(problem, start)
            assert problem.known_gradient(solution.alpha) is None
            return solution

    for bound in (0.1, 0.4, 1.6, 0.2, 30):
        problem = mcframe.DualProblem(gram, y, np.full(y.size, bound), coupling)
        assert violation(Q, y, problem.upper, warm_start.solve(Watching().solve, problem).alpha) <= 1e-3
    assert {0.4, 1.6} <= set(reused)


@pytest.mark.parametrize(
    ("groups", "upper"),
    [([0, 0, 0], [1, 1, 1]), ([0, 2, 2], [1, 1, 1]), ([-1, 0, 1], [1, 1, 1]), ([0, 1, 7], [1, 1, 1])]
    + [([0, 1, 1], [1, bound, 1]) for bound in (0, -1, np.nan)],
)
def test_a_problem_with_an_empty_group_or_no_room_is_refused(groups, upper):
    with pytest.raises(mcframe.InputError, match="positive bounds and at least two groups"):
        mcframe.DualProblem(mcframe.Gram.of(RBF(1.0), np.eye(3)), groups, upper)


@pytest.mark.parametrize("n_groups", [2, 3])
def test_rows_that_all_want_the_same_move_get_partners_when_the_free_rows_do_not_fit(n_groups, monkeypatch):
    X, y = blobs(n_groups, rows=600, features=6, spread=2)
    gram, coupling, late = mcframe.Gram.of(RBF(3.0), X, cache_mb=1), -1 / (n_groups - 1), np.flatnonzero(y == 0)[:400]
    upper = np.full(y.size, 10.0)
    upper[late] = 1e-12
    start = SMO().solve(mcframe.DualProblem(gram, y, upper, coupling)).alpha
    rounds, multiply = [], mcframe.DualProblem.multiply
    monkeypatch.setattr(
        mcframe.DualProblem, "multiply", lambda *given: rounds.append(given[1].size) or multiply(*given)
    )
    assert SMO().solve(mcframe.DualProblem(gram, y, np.full(y.size, 10.0), coupling), start).converged
    assert len(rounds) < 200  # Without partners a round moves a handful of rows, and there are 800.


@given(
    seed=st.integers(0, 10_000),
    n_groups=st.sampled_from([2, 2, 2, 3, 5]),
    cache_mb=st.floats(1, 3),
    gamma=st.sampled_from([0.05, 1.0, 10.0]),
    C=st.sampled_from([0.3, 10.0]),
)
def test_working_sets_of_any_size_reach_the_optimum(seed, n_groups, cache_mb, gamma, C):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(500, 8)), rng.integers(n_groups, size=500)
    gram = mcframe.Gram.of(RBF(gamma), X, cache_mb=cache_mb)
    problem = mcframe.DualProblem(gram, y, np.full(y.size, C), -1 / (n_groups - 1))
    solution = SMO().solve(problem)
    assert solution.converged
    assert problem.violation(solution.alpha, problem.gradient(solution.alpha)) < 1.2e-3
