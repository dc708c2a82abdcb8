"""Awkward rows, for every strategy: a status is true of the exact kernel, and a row is predicted as it is alone.

MCFRAME_TEST_CASES=5000 runs the long version.
"""

import os
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.svm import SVC

import mcframe
from mcframe.engine.prediction.routes import routes_of
from mcframe_cvxopt import CVXOPT
from mcframe_smo import SMO
from oracles import CHOSEN_SIZE, DENSITY, EXACT, JOINT, MARGIN, kernel_matrix, quadratic_term, violation

CASES = range(int(os.environ.get("MCFRAME_TEST_CASES", 60)))
TOL = 1e-3
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:All values of")


def awkward_rows(rng, n_rows, n_classes):
    """Gaussian classes with some of: near copies, mixed scales, far-apart clusters and wild cells."""
    width = int(rng.choice([2, 3, 8, 30, 64, 65, 100, 200]))
    y = rng.permutation(np.arange(n_rows) % n_classes)
    X = rng.normal(size=(n_rows, width)) + 2 * rng.normal(size=(n_classes, width))[y] / width**0.5
    thin = rng.random() < 0.25
    kept = rng.random(X.shape) < (max(0.1, 2 / width) if thin else 1)
    if rng.random() < 0.4:
        copies = rng.integers(n_rows, size=n_rows // 2)
        originals = rng.integers(rng.choice([3, n_rows]), size=copies.size)
        X[copies] = X[originals] + rng.choice([0, 1e-12, 1e-7, 1e-3]) * rng.normal(size=(copies.size, width))
        kept[copies] = kept[originals]
    if rng.random() < 0.3:
        X *= 10 ** rng.uniform(-6, rng.choice([0, 6]), width)
    spread = np.median(cdist(X[:30] * kept[:30], X[-30:] * kept[-30:], "sqeuclidean")) or 1.0
    if rng.random() < 0.4:
        centres = 10 ** rng.uniform(0, rng.choice([2, 12])) * spread**0.5 * rng.normal(size=(3, width))
        X += centres[rng.integers(3, size=n_rows)]
    X *= kept
    if rng.random() < 0.5:
        cells = rng.choice([1, 2, n_rows // 10 + 1])
        wild = rng.choice([-1, 1]) * 10 ** rng.uniform(2, 15, rng.choice([1, cells]))
        X[rng.integers(n_rows, size=cells), rng.integers(width, size=rng.choice([1, cells]))] = wild
    if thin and rng.random() < 0.5:  # Wide enough to stay sparse in the engine.
        X = np.pad(X, [(0, 0), (0, 2000)])
    return X, y, thin, spread


def draw(seed):
    rng = np.random.default_rng(seed)
    strategy, n_rows = EXACT[seed % len(EXACT)], int(rng.choice([20, 60, 150, 300]) * rng.uniform(1, 1.5))
    X, y, thin, spread = awkward_rows(rng, n_rows + 70, int(rng.integers(2, 5)))
    kernel = "rbf" if strategy in DENSITY else str(rng.choice(["rbf", "rbf", "rbf", "linear", "poly", "tanh"]))
    gamma = 10 ** rng.uniform(-1, 12 if kernel == "rbf" and rng.random() < 0.15 else 1) / spread
    options = {} if kernel == "linear" else {"gamma": gamma}
    bound = {"theta": 10 ** rng.uniform(-1, 1)} if strategy in DENSITY else {"C": 10 ** rng.uniform(-1, 2)}
    y = np.unique(y[70:], return_inverse=True)[1]  # So few rows may miss a class.
    return strategy, kernel, options, bound, X[70:], y, np.vstack([X[:70], X[-10:]]), thin, rng.choice([None, 1])


class Recording(SMO):
    """Keeps each problem, its solution, and which of the sorted training rows it is about."""

    solved: list

    def solve(self, problem, start=None):
        solution = super().solve(problem, start)
        Recording.solved.append((problem, problem.gram._members, solution))
        return solution

    def solve_all(self, problems):
        solutions = super().solve_all(problems)
        for number, span in enumerate(map(slice, problems.starts[:-1], problems.starts[1:])):
            problem = SimpleNamespace(groups=problems.groups[span], upper=problems.upper[span], coupling=-1)
            solution = SimpleNamespace(alpha=solutions.alpha[span], converged=solutions.converged[number])
            Recording.solved.append((problem, problems.rows[span], solution))
        return solutions


def exact_matrix(model, kernel, options, X):
    """In long double where there is one. The linear kernel is that of the rows less the model's centre."""
    if kernel == "rbf":
        return kernel_matrix("rbf", X, X, **options).astype(np.longdouble)
    rows = (X - model.strategy_.machines_.centre)[:, X.any(axis=0)].astype(np.longdouble)
    return kernel_matrix(kernel, rows, rows, **options)


def joint_violation(model, K, y, C, has_many_slacks):
    machines, own = model.strategy_.machines_, y[:, None] == np.arange(y.max() + 1)
    alpha = np.zeros(own.shape)
    alpha[machines.support] = machines.coefficients.toarray().T
    slope = K @ alpha - own
    can_rise, can_fall = (own | (alpha < 0), alpha > -C) if has_many_slacks else (alpha < own * C, True)
    return (np.where(can_fall, slope, -np.inf).max(axis=1) - np.where(can_rise, slope, np.inf).min(axis=1)).max()


@pytest.mark.parametrize("seed", CASES)
def test_a_status_is_true_and_a_row_is_predicted_as_it_is_alone(seed):
    strategy, kernel, options, bound, X, y, new, thin, cache_mb = draw(seed)
    form, Recording.solved = sparse.csr_array if thin else np.asarray, []
    bound = {} if strategy == "parzen" else bound
    model = mcframe.make(strategy, kernel=kernel, solver=Recording, cache_mb=cache_mb, **options, **bound)
    model.set_params(max_iter=None if kernel == "rbf" else 200_000).fit(form(X), y)
    K, by_class = exact_matrix(model, kernel, options, X), np.argsort(y, kind="stable")
    for problem, members, solution in Recording.solved:
        if solution.converged:
            Q = quadratic_term(K[np.ix_(by_class[members], by_class[members])], problem.groups, problem.coupling)
            assert violation(Q, problem.groups, problem.upper, solution.alpha) <= TOL
        else:
            assert model.status_ == "not converged"
    if strategy in JOINT and model.status_ != "not converged":
        assert joint_violation(model, K, y, bound["C"], strategy == "weston-watkins") <= TOL
    if kernel == "rbf":  # Its values are at most 1, so nothing excuses a failure.
        assert model.status_ != "not converged"
    alone = np.concatenate([model.predict(form(row[None])) for row in new])
    np.testing.assert_array_equal(model.predict(form(new)), alone)
    np.testing.assert_array_equal(model.predict(form(new[:9])), alone[:9])
    scores = model.decision_function(form(new))
    np.testing.assert_array_equal(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1), alone)


@pytest.mark.parametrize("seed", CASES[::2])
def test_decision_values_lie_within_their_bounds_of_the_exact_ones(seed):
    _, kernel, options, _, X, y, new, thin, _ = draw(seed + 10**6)
    form = sparse.csr_array if thin else np.asarray
    model = mcframe.make("one-vs-rest", kernel=kernel, max_iter=5000, **options).fit(form(X), y)
    machines = model.strategy_.machines_
    routes = routes_of(machines)
    K = exact_matrix(model, kernel, options, np.vstack([new, X[machines.support]]))[len(new) :, : len(new)]
    exact, rows = machines.coefficients.toarray() @ K + machines.biases[:, None], routes.transform.apply(form(new))
    for dtype in np.float32, np.float64:
        bounds = routes.rounding(rows, dtype).by_machine
        if np.isfinite(bounds).all():
            assert (np.abs(routes[dtype].decisions(rows) - exact).max(axis=1) <= bounds).all()
    if kernel == "rbf":
        np.testing.assert_allclose(routes[np.float64].decisions(rows), exact.astype(float), rtol=0, atol=1e-6)


@pytest.mark.parametrize("strategy", EXACT)
@pytest.mark.parametrize("width", [4, 100, 1000])
@pytest.mark.parametrize("code", [999_999_999, -1e15, 1e200])
def test_a_missing_value_code_acts_as_any_value_that_is_far_away(strategy, width, code):
    X, y = load_iris(return_X_y=True)
    X, form = np.pad(X, [(0, 0), (0, width - 4)]), sparse.csr_array if width == 1000 else np.asarray
    near, X = X.copy(), X.copy()
    near[::10, 0], X[::10, 0] = 100, code
    model, expected = (mcframe.make(strategy, gamma=0.5).fit(form(rows), y) for rows in (X, near))
    assert model.status_ == expected.status_ != "not converged"
    np.testing.assert_array_equal(model.predict(form(X)), expected.predict(form(near)))
    if strategy == "max-wins":
        assert model.score(form(X), y) == SVC(gamma=0.5).fit(near, y).score(near, y) == pytest.approx(0.987, abs=1e-3)


@pytest.mark.parametrize("strategy", CHOSEN_SIZE)
@pytest.mark.parametrize("code", [999_999_999, -1e15, 1e200])
def test_a_missing_value_code_does_a_model_of_chosen_size_no_harm_on_the_other_rows(strategy, code, recwarn):
    X, y = load_iris(return_X_y=True)
    is_clean = np.arange(150) % 10 > 0
    score, X[::10, 0] = mcframe.make(strategy, gamma=0.5).fit(X, y).score(X[is_clean], y[is_clean]), code
    assert mcframe.make(strategy, gamma=0.5).fit(X, y).score(X[is_clean], y[is_clean]) > score - 0.03
    assert any("single precision" in str(warning.message) for warning in recwarn) == (strategy == "rbf-network")


def overlapping(seed=0):
    rng, y = np.random.default_rng(seed), np.arange(600) % 3
    return 0.9 * rng.normal(size=(3, 8))[y] + rng.normal(size=(600, 8)), y


@pytest.mark.parametrize(("strategy", "solver"), [*((name, "smo") for name in MARGIN), ("max-wins", "cvxopt")])
@pytest.mark.parametrize("cell", [1e9, 1e12, -1e15])
def test_one_wild_cell_costs_a_linear_machine_neither_accuracy_nor_steps(strategy, solver, cell):
    X, y = overlapping()
    clean = mcframe.make(strategy, kernel="linear", solver=solver).fit(X, y)
    score, X[5, 2] = clean.score(X, y), cell
    model = mcframe.make(strategy, kernel="linear", solver=solver).fit(X, y)
    assert model.score(X, y) >= min(score, SVC(kernel="linear", max_iter=10**5).fit(X, y).score(X, y)) - 0.02
    if (strategy, cell) == ("weston-watkins", -1e15):  # That row lies on a margin, where rounding hides the conditions.
        assert model.status_ == "not converged"
    else:
        assert model.iterations_ <= 10 * clean.iterations_


@pytest.mark.parametrize("solver", [SMO(), CVXOPT()], ids=repr)
@pytest.mark.parametrize(
    ("kernel", "options", "width", "cell"), [("rbf", {"gamma": 1e12}, 100, 0), ("linear", {}, 8, 1e9)]
)
def test_an_optimum_is_one_of_the_exact_kernel(solver, kernel, options, width, cell):
    X, y = np.random.default_rng(0).normal(size=(300, width)), np.arange(300) % 2
    X[:, 0] += y
    X[5, 2] = cell
    problem = mcframe.DualProblem(mcframe.Gram.of(mcframe.make(kernel=kernel, **options).kernel, X), y, np.ones(300))
    solution, Q = solver.solve(problem), quadratic_term(kernel_matrix(kernel, X, X, **options), y, -1)
    assert solution.status == "optimum"
    assert violation(Q, y, problem.upper, solution.alpha) <= TOL


def test_a_gradient_that_rounding_has_spoilt_cannot_make_an_optimum():
    X, y = overlapping()
    X[5, 2] = 1e12
    problem = mcframe.DualProblem(mcframe.Gram.of(mcframe.make(kernel="linear").kernel, X), y % 2, np.ones(600))
    assert problem.solution(problem.feasible(np.full(600, 0.5)), 1, TOL, np.zeros(600)).status == "not converged"


@pytest.mark.slow
def test_a_polynomial_kernel_on_features_near_100_does_as_well_as_libsvm_in_fewer_steps():
    X, y = overlapping()
    ours, theirs = mcframe.make(kernel="poly").fit(X + 100, y), SVC(kernel="poly", coef0=1).fit(X + 100, y)
    assert ours.score(X + 100, y) >= theirs.score(X + 100, y)
    assert ours.iterations_ < theirs.n_iter_.sum() / 3


def test_a_kernel_so_narrow_that_it_sees_only_copies():
    X, y = np.random.default_rng(0).normal(size=(90, 100)), np.arange(90) % 2
    X[60:] = X[:30] + 1e-7 * X[60:]
    model = mcframe.make(gamma=1e12, tol=1e-6).fit(X, y)
    K = kernel_matrix("rbf", X, X, 1e12)
    expected = SVC(kernel="precomputed", tol=1e-6).fit(K, y).decision_function(K)
    assert model.status_ == "optimum"
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-5)
