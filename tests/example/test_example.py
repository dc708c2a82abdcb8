"""The example plugin's components, against scikit-learn, SciPy and the built-ins."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from sklearn.datasets import load_digits, load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import mcframe
from installing import EXAMPLE, installed
from mcframe.testing import check_component
from mcframe_smo import SMO

X, y = load_wine(return_X_y=True)
X = scale(X)


@pytest.fixture(scope="module", autouse=True)
def _example(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("site"), entry_points={"example": "mcframe_example"}, paths=[EXAMPLE]):
        yield


@pytest.mark.parametrize("name", ["laplacian", "cauchy", "projected-gradient", "least-squares", "swiss"])
def test_passes_the_kit(name):
    check_component(name)


def test_laplacian_gives_the_machines_of_scikit_learn():
    K = laplacian_kernel(X, gamma=0.1)
    wanted = SVC(kernel="precomputed", tol=1e-8, decision_function_shape="ovo").fit(K, y).decision_function(K)
    margins = mcframe.make(kernel="laplacian", gamma=0.1, tol=1e-8).fit(X, y).margins(X)
    np.testing.assert_allclose(margins[:, *np.triu_indices(3, 1)], wanted, atol=1e-5)


def test_laplacian_runs_under_kernel_density_near_and_far():
    model = mcframe.make("kernel-density", kernel="laplacian", gamma=0.5).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.9
    np.testing.assert_allclose(model.predict_proba(1e4 * X[:5]).sum(axis=1), 1)


def test_least_squares_with_a_linear_kernel_is_ridge_regression():
    weights = np.random.default_rng(0).uniform(0.5, 2, y.size)
    ours = mcframe.make("one-vs-rest", kernel="linear", classifier="least-squares", C=0.25).fit(X, y, weights)
    wanted = RidgeClassifier(alpha=4).fit(X, y, weights).decision_function(X)
    np.testing.assert_allclose(ours.decision_function(X), wanted, atol=1e-8)


@pytest.mark.parametrize("strategy", ["max-wins", "scatter"])
def test_projected_gradient_finds_the_model_of_smo(strategy):
    ours, wanted = (
        mcframe.make(strategy, solver=solver, tol=1e-6).fit(X[::3], y[::3]) for solver in ("projected-gradient", "smo")
    )
    assert ours.status_ == "optimum"
    np.testing.assert_allclose(ours.decision_function(X), wanted.decision_function(X), atol=1e-3)


@given(st.integers(0, 2**32), st.integers(2, 4), st.sampled_from([0.1, 1, 10]))
def test_the_projection_is_the_nearest_feasible_point(seed, n_groups, spread):
    from mcframe_example.projected_gradient import project

    random, groups = np.random.default_rng(seed), np.arange(9) % n_groups
    point, upper = spread * random.normal(size=9), random.uniform(0.1, 2, 9)
    problem = mcframe.DualProblem(mcframe.Gram.of(mcframe.make().kernel, X[:9]), groups, upper)
    alpha, member = project(problem, point), np.eye(n_groups)[groups].T
    np.testing.assert_allclose(problem.feasible(alpha), alpha, atol=1e-9)
    # No feasible point lies at an acute angle to the way back.
    bounds = np.column_stack([np.zeros(9), upper])
    best = optimize.linprog(alpha - point, A_eq=member[1:] - member[0], b_eq=np.zeros(n_groups - 1), bounds=bounds)
    assert best.fun >= (alpha - point) @ alpha - 1e-6


class CountingSMO(SMO):
    calls = 0

    def solve(self, problem, start=None):
        CountingSMO.calls += 1
        return super().solve(problem, start)


def test_swiss_adds_no_training_to_a_comparison():
    counts = []
    # A fit during which compiled code was loaded is repeated for its time, so the first comparison does not count.
    for strategies in (["max-wins", "swiss"], ["max-wins"], ["max-wins", "swiss"]):
        CountingSMO.calls = 0
        mcframe.compare(X, y, strategies=strategies, solver=CountingSMO, params={"C": 1, "gamma": 0.1}, n_jobs=1)
        counts.append(CountingSMO.calls)
    assert counts[1] == counts[2] > 0


def test_swiss_plays_half_the_classes_a_round():
    digits, labels = load_digits(return_X_y=True)
    model = mcframe.make("swiss", C=10).fit(digits[:600], labels[:600])
    assert model.score(digits[600:900], labels[600:900]) > 0.9
    assert 9 < model.cost(digits[600:900]).machines_per_row <= 4 * 5


def test_swiss_works_in_a_study_of_orders(cli):
    done = cli("orders", "vowel", "-s", "swiss,adag", "-k", "linear", "-p", "C=1", "--orders", 40, "--format", "json")
    swiss, adag = sorted(json.loads(done.stdout)["results"], key=lambda row: row["strategy"] != "swiss")
    assert swiss["sd"] > 0
    assert swiss["mean"] == pytest.approx(adag["mean"], abs=0.03)


def test_its_components_are_searched_and_compared():
    result = mcframe.compare(
        X, y, strategies=["swiss", "parzen"], kernels="cauchy", classifier="least-squares", folds=2
    )
    assert [(row.status, row.score > 0.85, bool(row.search)) for row in result.results] == [("ok", True, True)] * 2
