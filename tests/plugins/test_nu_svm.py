"""The ν-SVM against LIBSVM's, its KKT conditions, and the theorem that gives nu its meaning."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import NuSVC

import mcframe
from mcframe_cvxopt import CVXOPT
from mcframe_kernels import RBF, Tanh
from mcframe_smo import SMO
from mcframe_smo.fixed_sums import STEPS_PER_CALL, solve_nu
from oracles import blobs, kernel_matrix, quadratic_term

SOLVERS = ["smo", "cvxopt"]


def nu_svm(strategy="max-wins", **options):
    return mcframe.make(strategy, classifier="nu-svm", **options)


@pytest.mark.parametrize("solver", SOLVERS)
@given(st.integers(0, 2**31), st.sampled_from([0.15, 0.4, 0.8]), st.sampled_from([8, 50]), st.booleans())
def test_the_machines_are_libsvms(solver, seed, nu, rows, weighted):
    X, y = blobs(3, rows=rows, features=8, spread=2, seed=seed)
    weights = np.random.default_rng(seed).uniform(0.9, 1.1, y.size) * 3 if weighted else None
    ours = nu_svm(nu=nu, gamma=0.05, tol=1e-7, solver=solver).fit(X, y, weights)
    theirs = NuSVC(nu=nu, gamma=0.05, tol=1e-10, decision_function_shape="ovo").fit(X, y, weights)
    assert ours.status_ == "optimum"
    np.testing.assert_allclose(ours.margins(X)[:, *np.triu_indices(3, 1)], theirs.decision_function(X), atol=2e-4)


@pytest.mark.parametrize(("rows", "cache_mb"), [(60, None), (400, 1), (1500, None)])
@pytest.mark.parametrize("nu", [0.2, 0.7, 1])
def test_nu_lies_between_the_margin_errors_and_the_support_vectors(nu, rows, cache_mb):
    X, y = blobs(2, rows=rows, features=5, spread=2.5)
    model = nu_svm(nu=nu, gamma=0.3, cache_mb=cache_mb).fit(X, y)
    margins = model.decision_function(X) * (2 * y - 1)
    assert model.status_ == "optimum"
    assert np.mean(margins < 1 - 2e-3) <= nu <= model.support_.size / y.size
    assert np.delete(margins, model.support_).min(initial=1) >= 1 - 2e-3


@pytest.mark.parametrize("solver", [SMO(), CVXOPT()], ids=SOLVERS)
@pytest.mark.parametrize(("name", "kernel"), [("rbf", RBF(0.3)), ("tanh", Tanh(0.3))])
@given(st.integers(0, 2**31), st.lists(st.floats(0.2, 0.99), min_size=2, max_size=3))
def test_warm_starts_end_where_the_kkt_conditions_hold(solver, name, kernel, seed, fractions):
    (X, y), upper, last = blobs(2, rows=40, spread=2, seed=seed), np.random.default_rng(seed).uniform(1, 2, 80), None
    gram, Q = mcframe.Gram.of(kernel, X), quadratic_term(kernel_matrix(name, X, X, 0.3), y, -1)
    for fraction in fractions:
        problem = mcframe.NuProblem(gram, y, upper, fraction * np.bincount(y, upper).min())
        solution = solver.solve(problem, last and problem.start_from(*last))
        alpha, slope, last = solution.alpha, Q @ solution.alpha, (problem, solution)
        assert ((alpha >= 0) & (alpha <= upper)).all()
        np.testing.assert_allclose(np.bincount(y, alpha), problem.total)
        gaps = [slope[(y == g) & (alpha > 0)].max() - slope[(y == g) & (alpha < upper)].min() for g in (0, 1)]
        assert solution.status != "not converged"
        assert max(gaps) <= 1.001e-3 * max(abs(solution.multipliers.mean()), 2e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("strategy", ["one-vs-rest", "max-wins", "lazy-wins", "ddag", "adag", "ecoc"])
def test_every_strategy_of_binary_machines_takes_it(strategy, solver, tmp_path):
    X, y = blobs(4, features=6, spread=0.7)
    mcframe.save(nu_svm(strategy, nu=0.2, solver=solver).fit(X, y), tmp_path / "model")
    assert mcframe.load(tmp_path / "model").score(X, y) > 0.95


def test_an_infeasible_nu_is_refused_by_the_names_of_the_classes_and_the_advice_works():
    X, y = np.random.default_rng(0).normal(size=(95, 3)), np.repeat(["oak", "ash", "yew"], [60, 30, 5])
    with pytest.raises(mcframe.InputError, match=r"for 'oak' against 'yew'.*at most 0\.153\."):
        nu_svm().fit(X, y)
    assert nu_svm(nu=0.153, gamma=3).fit(X, y).status_ == "optimum"
    with pytest.raises(mcframe.InputError, match="for 'yew' against 'ash', 'oak'"):
        nu_svm("one-vs-rest", nu=0.153).fit(X, y)
    assert nu_svm(class_weight="balanced", nu=1).fit(X, y).status_ == "optimum"


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_nu_that_leaves_no_margin_gets_a_warning(solver):
    X, y = np.random.default_rng(0).normal(size=(200, 2)), np.repeat(["a", "b"], 100)
    with pytest.warns(UserWarning, match="no margin is left for 'a' against 'b'"):
        assert nu_svm(kernel="linear", nu=0.2, solver=solver).fit(X, y).status_ == "not converged"


def test_a_search_finds_a_nu_as_good_as_the_best_c():
    scores = [mcframe.compare("vehicle", strategies="max-wins", classifier=one, folds=3) for one in ("svm", "nu-svm")]
    assert scores[1].results[0].score > scores[0].results[0].score - 0.03


@pytest.mark.parametrize("data", ["iris", "vowel"])
def test_a_search_passes_over_a_nu_that_is_infeasible(data):
    (row,) = mcframe.compare(data, strategies="one-vs-rest", classifier="nu-svm", folds=3).results
    assert row.status == "ok"
    assert row.score > {"iris": 0.9, "vowel": 0.4}[data]


def test_a_search_among_infeasible_values_alone_fails_with_the_advice():
    with pytest.raises(mcframe.InputError, match="Give a nu of at most"):
        mcframe.fit("iris", strategy="one-vs-rest", classifier="nu-svm", params={"nu": [0.8, 0.9]})


class OneAtATime(SMO):
    def solve(self, problem, start=None):
        return super().solve(problem, start)


@pytest.mark.parametrize("strategy", ["max-wins", "one-vs-rest"])
@given(st.integers(0, 2**31), st.sampled_from([0.1, 0.3]), st.sampled_from([3, 20, 90]))
def test_machines_solved_together_are_those_solved_alone(strategy, seed, nu, rows):
    X, y = blobs(4, rows=rows, features=8, spread=2, seed=seed)
    weights = np.random.default_rng(seed).uniform(0.9, 1.1, y.size)
    together, alone = (nu_svm(strategy, nu=nu, tol=1e-7, solver=one).fit(X, y, weights) for one in (SMO, OneAtATime))
    assert together.status_ == alone.status_ == "optimum"
    np.testing.assert_allclose(together.decision_function(X), alone.decision_function(X), atol=1e-5)


def test_small_problems_go_to_the_solver_together_unless_it_overrides_solve(monkeypatch):
    calls = []
    monkeypatch.setattr("mcframe_smo.solve_nu", lambda *given: calls.append(given) or solve_nu(*given))
    nu_svm().fit(*blobs(4))
    assert not calls
    nu_svm(solver=OneAtATime).fit(*blobs(4))
    assert len(calls) == 6


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_hard_problem_goes_on_over_many_calls_and_stops_at_max_iter():
    X, y = blobs(2, rows=120, features=12, spread=12)
    model = nu_svm(nu=0.2, gamma=3e-5, tol=1e-6).fit(X, y)
    assert (model.status_, model.n_iter_.max() > 2 * STEPS_PER_CALL) == ("optimum", True)
    model.set_params(solver__max_iter=STEPS_PER_CALL + 7).fit(X, y)
    assert (model.status_, model.n_iter_.max()) == ("not converged", STEPS_PER_CALL + 7)


def test_a_solver_of_the_first_release_is_never_given_this_kind():
    class Old(mcframe.Solver):
        def solve(self, problem, start=None):
            raise AssertionError

    with pytest.raises(mcframe.UnsupportedError, match="of the kind 'nu'"):
        nu_svm(solver=Old).fit(*blobs())
