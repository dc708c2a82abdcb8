"""Every route to a kernel value gives the same model, in the memory that it was allowed."""

import gc
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import mcframe
from mcframe.engine.kernels.matrix import KernelMatrix
from mcframe.engine.prediction.routes import routes_of
from oracles import MARGIN, STRATEGIES, blobs, kernel_matrix, letter


class NumPyRBF(mcframe.Kernel):
    def __init__(self, gamma=1.0):
        self.gamma = gamma

    def __call__(self, X, Y):
        return np.exp(-self.gamma * ((X * X).sum(axis=1)[:, None] + (Y * Y).sum(axis=1) - 2 * X @ Y.T))


class ProfileRBF(mcframe.DistanceKernel):
    def __init__(self, gamma=1.0):
        self.gamma = gamma

    def profile(self, values):
        return np.exp(-self.gamma * values)


@pytest.mark.parametrize("strategy", ["max-wins", "one-vs-rest", "crammer-singer"])
@pytest.mark.parametrize(("features", "thin"), [(5, False), (90, False), (400, True)])
@pytest.mark.parametrize("cache_mb", [None, 1])
def test_compiled_profile_plain_and_function_kernels_agree(strategy, features, thin, cache_mb):
    X, y = blobs(3, rows=160, features=features, spread=features**0.5)
    X *= np.random.default_rng(0).random(X.shape) < (0.05 if thin else 1)
    gamma, rows = 1 / (features * X.var()), sparse.csr_array(X) if thin else X
    K = kernel_matrix("rbf", X, X, gamma)
    expected = mcframe.make(strategy, kernel="precomputed", tol=1e-6).fit(K, y)
    read = (lambda model, X: model.margins(X)) if strategy == "max-wins" else type(expected).decision_function
    built_in = mcframe.make(gamma=gamma).kernel
    for kernel in built_in, NumPyRBF(gamma), ProfileRBF(gamma), lambda A, B: kernel_matrix("rbf", A, B, gamma):
        model = mcframe.make(strategy, kernel=kernel, cache_mb=cache_mb).fit(rows, y)
        np.testing.assert_allclose(read(model, rows), read(expected, K), atol=5e-3)


@pytest.mark.slow
def test_a_numpy_only_kernel_trains_letter_within_its_cache():
    X, y, X_test, y_test = letter()
    model = mcframe.make("one-vs-rest", kernel=NumPyRBF(2), C=16, cache_mb=200, n_jobs=2)
    model.fit(X[:500], y[:500])  # Compiling is not counted.
    tracemalloc.start()
    try:
        model.fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < 200 * 2**20
    finally:
        tracemalloc.stop()
    assert model.score(X_test, y_test) == pytest.approx(0.9778, abs=0.001)


@pytest.mark.parametrize("strategy", MARGIN)
def test_single_precision_never_changes_a_prediction(strategy):
    X, y = blobs(rows=100, spread=2)
    model = mcframe.make(strategy, C=10).fit(X, y)
    # Halving leaves pairs of rows a hair's breadth either side of a boundary.
    inside, outside = X[y == 0], X[y != 0][:100]
    for _ in range(30):
        middle = (inside + outside) / 2
        zero = model.decision_function(middle).argmax(axis=1)[:, None] == 0
        inside, outside = np.where(zero, middle, inside), np.where(zero, outside, middle)
    rows = np.vstack([inside, outside])
    assert (model.predict(rows) == model.decision_function(rows).argmax(axis=1)).all()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_threads_change_nothing(strategy):
    X, y = blobs(rows=700, spread=2)
    one, two = (mcframe.make(strategy, n_jobs=jobs).fit(X, y) for jobs in (1, 2))
    with ThreadPoolExecutor(3) as pool:
        for scores in pool.map(two.decision_function, [X] * 3):
            np.testing.assert_array_equal(scores, one.decision_function(X))


@mcframe.compiled
def exponentials(values):
    for i in range(values.size):
        values[i] = mcframe.exp(values[i])
    return values


@given(st.lists(st.floats(-800, 80), min_size=1, max_size=40), st.sampled_from([np.float32, np.float64]))
def test_exp_is_exact_to_the_last_places(values, dtype):
    values, limits = np.array([*values, *np.linspace(-800, 80, 5000)], dtype), np.finfo(dtype)
    np.testing.assert_allclose(exponentials(values.copy()), np.exp(values), rtol=3 * limits.eps, atol=2 * limits.tiny)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_predicting_leaves_the_machines_as_they_were(strategy):
    X, y = blobs()
    model = mcframe.make(strategy).fit(X, y)
    machines, rows = model.strategy_.machines_, np.tile(X, (30, 1))
    unused, before = pickle.loads(pickle.dumps(model)), (joblib.hash(vars(machines)), dict(vars(model.strategy_)))
    model.predict(rows)
    assert joblib.hash(vars(machines)) == before[0]
    assert all(value is before[1][name] for name, value in vars(model.strategy_).items())
    # What the first prediction prepared does not change a later one, of other rows and in another precision.
    np.testing.assert_array_equal(model.decision_function(1e3 * X), unused.decision_function(1e3 * X))
    np.testing.assert_array_equal(model.decision_function(X[:1]), unused.decision_function(X[:1]))


@given(st.integers(1, 64), st.integers(1, 70), st.integers(1, 400), st.sampled_from(["rbf", "poly"]), st.booleans())
def test_products_by_panels_equal_the_matrix_at_any_size(features, n_rows, n_columns, kernel, single):
    rng = np.random.default_rng(features)
    X, groups = rng.normal(size=(400, features)), np.arange(400) % 3
    rows, columns = rng.choice(400, n_rows), rng.choice(400, n_columns, replace=False)
    weights = rng.normal(size=(n_columns, 3)) * (rng.random((n_columns, 3)) < 0.6)
    gram, dtype = (
        mcframe.Gram.of(mcframe.make(kernel=kernel, gamma=0.01).kernel, X),
        np.float32 if single else np.float64,
    )
    K, error = kernel_matrix(kernel, X[rows], X[columns], 0.01), 2e-4 if single else 1e-11
    np.testing.assert_allclose(gram.multiply(columns, weights, rows, dtype), K @ weights, atol=error)
    found = mcframe.DualProblem(gram, groups, np.ones(400), -0.5).multiply(columns, weights[:, 0], rows, dtype)
    coupled = K * np.where(groups[rows, None] == groups[columns], 1, -0.5)
    np.testing.assert_allclose(found, coupled @ weights[:, 0], atol=error)


@pytest.mark.parametrize("strategy", MARGIN)
def test_kernel_values_are_freed_when_the_fit_ends(strategy):
    X, y = blobs(rows=200)
    mcframe.make(strategy, kernel=NumPyRBF).fit(X, y)  # Compiling keeps frames alive.
    gc.collect()
    gc.disable()
    try:
        before = sum(type(thing) is KernelMatrix for thing in gc.get_objects())
        model = mcframe.make(strategy, kernel=NumPyRBF).fit(X, y)
        assert sum(type(thing) is KernelMatrix for thing in gc.get_objects()) == before, model
    finally:
        gc.enable()


@pytest.mark.parametrize("C", [10, 1000])
def test_the_bound_on_single_precision_holds_under_a_wide_kernel(C):
    X, y = blobs(rows=170, features=18, spread=6)
    routes = routes_of(mcframe.make(C=C, gamma=1e-4).fit(X, y).strategy_.machines_)
    rows = routes.transform.apply(X)
    error = routes[np.float32].decisions(rows) - routes[np.float64].decisions(rows)
    assert (np.abs(error).max(axis=1) <= routes.rounding(rows, np.float32).by_machine).all()


@pytest.mark.parametrize("gamma", [1e-6, 0.7, 3e4])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_compiled_gaussian_is_exact_to_rounding_and_never_subnormal(gamma, dtype):
    distances = np.concatenate([[0], np.geomspace(1e-9, 1e3, 50_000) / gamma, [1e30, np.inf]]).astype(dtype)
    values, (profile, parameters) = (
        np.append(distances, dtype(np.nan)),
        mcframe.make(gamma=gamma).kernel.compiled_profile(),
    )
    profile(values, np.array(parameters))
    assert values[0] == 1
    assert np.isnan(values[-1])
    np.testing.assert_allclose(values[:-1], np.exp(-gamma * distances.astype(float)), rtol=0, atol=np.finfo(dtype).eps)
    assert values[values > 0].min() >= np.finfo(dtype).smallest_normal
