"""Fitting and predicting a path of settings together gives what each gives alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import mcframe
from mcframe.engine.prediction.machines import join
from mcframe.engine.training.fit import fit_path, predict_together
from mcframe.model import inputs
from mcframe.model.options import components_of
from mcframe_smo import SMO
from oracles import blobs, kernel_matrix, quadratic_term, violation

BOUNDS = st.lists(st.sampled_from([0.01, 0.5, 1, 30, 1000]), min_size=2, max_size=4, unique=True)


def path_of(X, y, models):
    training = inputs.training_set(X, *inputs.encode_labels(y), None, None, 2**30, will_refit=True)
    return fit_path(training, [components_of(model) for model in models])


@given(st.integers(0, 2**31), st.sampled_from([2, 80]), st.sampled_from([5, 60, 350]), BOUNDS)
def test_every_solution_on_a_path_meets_the_kkt_conditions(seed, width, rows, bounds):
    X, y = blobs(3, rows=rows, features=width, spread=2 * width**0.5, seed=seed)
    gamma = 0.2 / width**2
    fits, K = path_of(X, y, [mcframe.make(C=C, gamma=gamma) for C in bounds]), kernel_matrix("rbf", X, X, gamma)
    for C, one in zip(bounds, fits, strict=True):
        machines = one.strategy.machines_
        for coefficients, pair in zip(machines.coefficients.toarray(), [(0, 1), (0, 2), (1, 2)], strict=True):
            alpha, own = np.zeros(y.size), np.flatnonzero(np.isin(y, pair))
            alpha[machines.support], groups = np.abs(coefficients), (y[own] == pair[1]).astype(int)
            Q = quadratic_term(K[np.ix_(own, own)], groups, -1)
            assert violation(Q, groups, np.full(own.size, C), alpha[own]) <= 1e-3


def test_a_solution_does_not_depend_on_the_settings_after_it():
    X, y = blobs(3, rows=200, spread=2)
    short, long = (path_of(X, y, [mcframe.make(C=C) for C in bounds]) for bounds in ([1, 10], [1, 10, 100]))
    for one, other in zip(short, long, strict=False):
        np.testing.assert_array_equal(one.margins(X), other.margins(X))


@pytest.mark.parametrize(
    ("classifier", "name", "values", "C"), [("svm", "C", (1, 8), (1, 8)), ("nu-svm", "nu", (0.4, 0.2), (1, 1))]
)
def test_a_solver_gets_a_whole_path_at_once_and_may_solve_it_one_problem_at_a_time(classifier, name, values, C):
    class Plain(SMO):
        def solve_all(self, problems):
            offered.append(problems.C)
            return problems.solve_each(
                lambda number, problem, start: starts.append(start) or self.solve(problem, start)
            )

    (X, y), offered, starts = blobs(spread=2), [], []
    options = [{"classifier": classifier, name: value, "tol": 1e-8} for value in values]
    plain, batched = (path_of(X, y, [mcframe.make(solver=solver, **own) for own in options]) for solver in (Plain, SMO))
    assert offered == [C]
    assert 2 * sum(start is not None for start in starts) == len(starts)
    alone = mcframe.make(**options[1]).fit(X, y)
    for fit in (plain[1], batched[1]):
        np.testing.assert_allclose(fit.margins(X), alone.margins(X), atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@given(st.integers(0, 2**31), st.sampled_from([3, 300]), st.sampled_from([1, 700]), BOUNDS)
def test_joined_machines_predict_as_each_set_does(form, seed, width, n_rows, bounds):
    X, y = blobs(5, rows=30, features=width, spread=2 * width**0.5, seed=seed)
    new = form(np.random.default_rng(seed).normal(size=(n_rows, width)) * X.std())
    models = [mcframe.make(name, C=C) for C in bounds for name in ("max-wins", "ddag", "adag", "one-vs-rest")]
    fits = path_of(form(X), y, models)
    assert join(list(dict.fromkeys(own for one in fits for own in one.machines))) is not None
    expected = np.column_stack([one.scores(new).argmax(axis=1) for one in fits])
    np.testing.assert_array_equal(predict_together(fits, new), expected)
