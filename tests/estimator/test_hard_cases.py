"""Faults that users of other SVM libraries have reported, over every strategy and solver that each can touch.

Those that concern files and folds are with the tests of reading and of comparing.
"""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import threadpoolctl
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

import mcframe
from mcframe_kernels import RBF
from oracles import CHOSEN_SIZE, DENSITY, EXACT, JOINT, MARGIN, STRATEGIES, kernel_matrix, quadratic_term, violation

rng = np.random.default_rng(0)
y = np.repeat([0, 1, 2], 10)
X = np.array([[0, 0], [4, 0], [0, 4]])[y] + rng.normal(size=(30, 2))
mixed = np.arange(30) % 3
P, t = np.array([[2, 0], [2, 3], [-1, 1.7], [-3.6, 0.2], [-1, -1.7], [1.6, -3.2]]), np.repeat([0, 1, 2], 2)
NEW = rng.normal(1.5, 2.5, size=(100, 2))
BY_SVM = [name for name in MARGIN if name not in JOINT]


def over(strategies):
    """Each strategy with each solver that it can use."""
    solved = [name for name in strategies if name not in ("parzen", *JOINT, *CHOSEN_SIZE)]
    return pytest.mark.parametrize(
        ("strategy", "solver"), [*itertools.product(strategies, ["smo"]), *itertools.product(solved, ["cvxopt"])]
    )


@over(["max-wins", "lazy-wins"])
def test_a_three_way_tie_does_not_depend_on_the_names(strategy, solver):
    row, groups = np.array([[-0.1, 0]]), set()
    for names in itertools.permutations("abc"):
        model = mcframe.make(strategy, kernel="linear", solver=solver, C=100).fit(P, np.array(names)[t])
        assert (model.margins(row)[0] > 0).sum(axis=1).tolist() == [1, 1, 1]
        groups.add(names.index(model.predict(row)[0]))
    assert len(groups) == 1


@over(MARGIN)
def test_predict_is_the_arg_max_of_the_scores_in_a_tie(strategy, solver):
    model = mcframe.make(strategy, kernel="linear", solver=solver, C=100).fit(P, t)
    rows = np.vstack([[[-0.1, 0]], NEW / 10])
    assert (model.predict(rows) == model.decision_function(rows).argmax(axis=1)).all()


@over(STRATEGIES)
def test_one_row_per_class(strategy, solver):
    models = [mcframe.make(strategy, solver=solver)]
    if strategy in ("max-wins", "one-vs-rest", "ecoc", "crammer-singer"):
        models.append(mcframe.make(strategy, solver=solver, probability=True))
    for model in models:
        assert model.fit(np.eye(4), range(4)).predict(np.eye(4)).tolist() == [0, 1, 2, 3]
        if hasattr(model, "predict_proba"):
            assert model.predict_proba(np.eye(4)).argmax(axis=1).tolist() == [0, 1, 2, 3]


@over(STRATEGIES)
def test_a_row_scores_the_same_alone_and_in_a_batch(strategy, solver):
    model = mcframe.make(strategy, solver=solver).fit(X, y)
    alone = np.vstack([model.decision_function(row[None]) for row in NEW])
    np.testing.assert_allclose(alone, model.decision_function(NEW), atol=1e-12)
    assert (alone.argmax(axis=1) == model.predict(NEW)).all()


@pytest.mark.slow
@over(MARGIN)
@pytest.mark.parametrize(
    ("rows", "labels", "options"),
    [
        (X * 1000, mixed, {"kernel": "poly", "gamma": 1}),
        (np.arange(6.0)[:, None], mixed[:6], {"kernel": "linear", "C": 1e18}),
    ],
)
def test_a_hopeless_problem_stops_and_says_so(strategy, solver, rows, labels, options, recwarn):
    model = mcframe.make(strategy, solver=solver, **options).fit(rows, labels)
    messages = [str(warning.message) for warning in recwarn if warning.category is ConvergenceWarning]
    if solver == "smo" and strategy in BY_SVM:  # The other two optimisers take longer steps, and may get there.
        assert model.status_ == "not converged"
    assert len(messages) == (model.status_ == "not converged")
    assert all("not converged after" in message and "scale the features" in message for message in messages)
    assert np.isfinite(model.decision_function(rows)).all()


@pytest.mark.parametrize(
    ("rows", "kernel", "options", "C"), [(X * 10, "poly", {"gamma": 1}, 1), (X[:6, :1], "linear", {}, 1e10)]
)
def test_a_problem_on_which_libsvm_crawls_is_solved(rows, kernel, options, C):
    groups = mixed[: len(rows)] % 2
    gram = mcframe.Gram.of(mcframe.make(kernel=kernel, **options).kernel, rows)
    solution = mcframe.make().solver.solve(problem := mcframe.DualProblem(gram, groups, np.full(len(rows), C)))
    Q = quadratic_term(kernel_matrix(kernel, rows, rows, **options), groups, -1)
    assert (solution.status, solution.iterations < 100_000) == ("optimum", True)
    assert violation(Q, groups, problem.upper, solution.alpha) <= 1e-3
    with pytest.warns(ConvergenceWarning):
        SVC(kernel=kernel, C=C, coef0=1, max_iter=1_000_000, **options).fit(rows, groups)


@pytest.mark.parametrize("strategy", [name for name in EXACT if name != "parzen"])
def test_max_iter_is_a_limit_and_is_reported(strategy):
    with pytest.warns(ConvergenceWarning, match="not converged after 3 iterations"):
        assert mcframe.make(strategy, max_iter=3).fit(X, mixed).status_ == "not converged"


@over(STRATEGIES)
def test_a_large_offset_changes_nothing(strategy, solver):
    cases = [("rbf", 1e4, "f4")] + [("linear", 1e5, "f8")] * (strategy in MARGIN)
    for kernel, offset, dtype in cases:
        model, moved = mcframe.make(strategy, kernel=kernel, solver=solver), (X + offset).astype(dtype)
        plain = moved.astype(float) - offset
        expected = model.fit(plain, y).decision_function(plain)
        np.testing.assert_allclose(model.fit(moved, y).decision_function(moved), expected, atol=1e-4)
        assert model.score(moved, y) > 0.9


@over(MARGIN)
def test_overflow_is_named(strategy, solver):
    model = mcframe.make(strategy, kernel="poly", solver=solver, degree=8, gamma=1)
    with pytest.raises(mcframe.InputError, match="overflow"):
        model.fit(X * 1e40, y)
    with pytest.raises(mcframe.InputError, match="overflow"):
        model.set_params(kernel__gamma=0.01).fit(X, y).predict(X * 1e45)


@over(MARGIN)
def test_a_saturated_kernel_is_named(strategy, solver):
    with pytest.warns(UserWarning, match="All values of the kernel.*equal"):
        mcframe.make(strategy, kernel="tanh", solver=solver).fit(X + 10, y)


@over(MARGIN)
@pytest.mark.parametrize(("gamma", "coef0"), [(1, -1), (0.1, 0), (0.1, -1)])
def test_an_indefinite_kernel_gives_a_stationary_point(strategy, solver, gamma, coef0):
    model = mcframe.make(strategy, kernel="tanh", solver=solver, gamma=gamma, coef0=coef0).fit(X, y == 0)
    assert model.status_ == "stationary point"


@over(BY_SVM)
def test_with_no_free_vector_the_offset_is_the_middle_of_its_interval(strategy, solver):
    model = mcframe.make(strategy, solver=solver, C=1e-3).fit(X[:20], y[:20])
    ours = model.decision_function(NEW) / (2 if strategy == "ecoc" else 1)  # Its score is two hinge losses apart.
    np.testing.assert_allclose(ours, SVC(C=1e-3).fit(X[:20], y[:20]).decision_function(NEW), atol=1e-8)


@over(STRATEGIES)
def test_a_row_repeated_with_another_label(strategy, solver):
    rows, labels = np.vstack([X, X[:1]]), [*y, 1]
    assert mcframe.make(strategy, solver=solver).fit(rows, labels).score(X, y) > 0.85
    for kernel in ("rbf", "linear") if strategy in BY_SVM else ():
        with pytest.raises(mcframe.InputError, match="classes overlap"):
            mcframe.make(strategy, kernel=kernel, solver=solver, C=np.inf).fit(rows, labels)


@over(STRATEGIES)
@pytest.mark.parametrize("kept", [y != 0, np.arange(30) % 4 > 0])
def test_rows_of_no_weight_are_absent(strategy, solver, kept):
    model, without = (mcframe.make(strategy, solver=solver) for _ in range(2))
    model.fit(X, y, kept * 1.0)
    without.fit(X[kept], y[kept])
    assert (model.predict(NEW) == without.predict(NEW)).all()
    assert (model.classes_[model.decision_function(NEW).argmax(axis=1)] == without.predict(NEW)).all()
    if strategy != "rbf-network":  # Its vectors are not training rows.
        assert model.support_.tolist() == np.flatnonzero(kept)[without.support_].tolist()
    with pytest.raises(mcframe.InputError, match="negative"):
        model.fit(X, y, kept - 0.5)


@over(MARGIN)
def test_a_class_weight_is_one_bound_a_row(strategy, solver):
    gamma = 1 / (2 * X.var())
    by_class = mcframe.make(strategy, solver=solver, class_weight={0: 1, 1: 5, 2: 9}).fit(X, mixed)
    by_row = mcframe.make(strategy, solver=solver, gamma=gamma).fit(X, mixed, np.array([1, 5, 9])[mixed])
    assert by_class.kernel_.gamma == pytest.approx(gamma)
    np.testing.assert_allclose(by_class.decision_function(NEW), by_row.decision_function(NEW), atol=2e-3)


@over(STRATEGIES)
@pytest.mark.parametrize("width", [2, 1000])
def test_sparse_and_dense_rows_mix(strategy, solver, width):
    rows, new = (np.pad(part, [(0, 0), (0, width - 2)]) for part in (X, NEW))
    model = mcframe.make(strategy, solver=solver)
    expected = model.fit(rows, y).decision_function(new)
    np.testing.assert_allclose(model.decision_function(sparse.csr_matrix(new)), expected, atol=1e-9)
    np.testing.assert_allclose(model.fit(sparse.csc_array(rows), y).decision_function(new), expected, atol=1e-6)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_wide_sparse_rows_are_never_made_dense(strategy):
    labels = np.arange(600) % 3
    cells = np.repeat(np.arange(600), 2), np.column_stack([labels, 3 + np.arange(600) * 300]).ravel()
    rows = sparse.csr_array((np.ones(1200), cells), shape=(600, 200_000))  # 960 MB if dense.
    if strategy == "rbf-network":
        with pytest.raises(mcframe.UnsupportedError, match="200,000 features are too many: use linear-svm"):
            mcframe.make(strategy).fit(rows, labels)
        return
    mcframe.make(strategy).fit(rows, labels).predict(rows)  # Compiling is not counted.
    tracemalloc.start()
    try:
        assert mcframe.make(strategy).fit(rows, labels).score(rows, labels) == 1
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_an_identifier_as_the_label_is_refused(strategy):
    with pytest.raises(mcframe.InputError, match=r"3,000 different labels in 3,000 rows.*identifiers"):
        mcframe.make(strategy).fit(np.arange(6000.0).reshape(-1, 2), np.arange(3000))


@over(MARGIN)
def test_a_precomputed_kernel_and_its_shape(strategy, solver):
    model = mcframe.make(strategy, kernel="precomputed", solver=solver).fit(kernel_matrix("rbf", X, X), y)
    expected = mcframe.make(strategy, solver=solver, gamma=1).fit(X, y).decision_function(NEW)
    np.testing.assert_allclose(model.decision_function(kernel_matrix("rbf", NEW, X)), expected, atol=1e-6)
    with pytest.raises(mcframe.InputError, match="test rows × training rows"):
        model.predict(kernel_matrix("rbf", X, NEW))
    with pytest.raises(mcframe.InputError, match="training rows × training rows"):
        model.fit(X, y)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_constant_column_is_harmless(strategy):
    expected = mcframe.make(strategy, gamma=0.3).fit(X, y).decision_function(NEW)
    rows, new = (np.column_stack([part, np.full(len(part), 7e6)]) for part in (X, NEW))
    found = mcframe.make(strategy, gamma=0.3).fit(rows, y).decision_function(new)
    if strategy == "rbf-network":  # Another column changes the noise that it draws.
        assert np.mean(found.argmax(axis=1) == expected.argmax(axis=1)) >= 0.95
    else:
        np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_estimator_never_takes_columns_in_another_order(strategy):
    table = pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(mcframe.InputError, match="same order"):
        mcframe.make(strategy).fit(table, y).predict(table[["b", "a"]])


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_blas_has_one_thread_inside_the_budget_and_its_own_again_after(strategy):
    def blas_threads():
        return {library["num_threads"] for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas"}

    seen = set()

    class Watching(RBF):
        def compiled_profile(self):
            seen.update(blas_threads())
            return super().compiled_profile()

        def formula(self):
            return "rbf", {"gamma": self.gamma}

    with threadpoolctl.threadpool_limits(2, "blas"):
        before = blas_threads()
        mcframe.make(strategy, kernel=Watching(), n_jobs=2).fit(X, y).predict(X)
        assert (seen, blas_threads()) == ({1}, before)


@pytest.mark.parametrize("strategy", DENSITY)
@pytest.mark.parametrize("kernel", ["poly", "tanh", "linear"])
def test_density_strategies_refuse_other_kernels_by_name(strategy, kernel):
    with pytest.raises(mcframe.UnsupportedError, match=f"needs a density kernel.*{kernel}.*use rbf"):
        mcframe.make(strategy, kernel=kernel).fit(X, y)
