"""Columns, sparse values and integer products give solutions that meet the KKT conditions in double precision."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

import mcframe
from mcframe.engine.kernels import packed, routes, stores
from mcframe.engine.kernels.evaluator import product_error
from mcframe.engine.training import workspace
from mcframe_kernels import RBF
from oracles import blobs, quadratic_term, violation


@pytest.fixture
def made(monkeypatch):
    """The stores that fits make. Few rows take the routes of many."""
    found = []
    for name, value in {"_COLUMNS_FROM_WORK": 0, "_FEWEST_LINES": 100, "_SPARSE_FROM_ROWS": 0}.items():
        monkeypatch.setattr(routes, name, value)
    for kind in stores.ColumnValues, stores.SparseValues:
        monkeypatch.setattr(routes, kind.__name__, lambda *given, kind=kind: found.append(kind(*given)) or found[-1])
    return found


def wide(form, n_classes=3, rows=500):
    X, y = blobs(n_classes, rows=rows, features=300 if form == "sparse" else 80, spread=7)
    if form == "sparse":
        X *= np.random.default_rng(0).random(X.shape) < 0.08
    return (np.rint(X) / 255 if form == "grid" else X / 255), y


@pytest.mark.parametrize("form", ["real", "grid", "sparse"])
@pytest.mark.parametrize(("strategy", "cache_mb"), [("max-wins", None), ("max-wins", 2), ("one-vs-rest", 4)])
def test_machines_from_columns_meet_the_kkt_conditions_on_any_threads(made, form, strategy, cache_mb):
    X, y = wide(form)
    rows, gamma = sparse.csr_array(X) if form == "sparse" else X, 1 / (X.shape[1] * X.var())
    one, two = (mcframe.make(strategy, C=3, gamma=gamma, cache_mb=cache_mb, n_jobs=n).fit(rows, y) for n in (1, 2))
    assert {type(store) for store in made} == {stores.ColumnValues}
    assert (getattr(made[0].evaluator, "grid", None) is not None) == (form == "grid")
    machines, K = one.strategy_.machines_, np.exp(-gamma * cdist(X, X, "sqeuclidean"))
    np.testing.assert_array_equal(machines.coefficients.data, two.strategy_.machines_.coefficients.data)
    sides = [(y == c, y != c) for c in range(3)] if strategy == "one-vs-rest" else []
    for coefficients, (positive, negative) in zip(
        machines.coefficients.toarray(), sides or [(y == a, y == b) for a, b in [(0, 1), (0, 2), (1, 2)]], strict=True
    ):
        alpha, own = np.zeros(y.size), positive | negative
        alpha[machines.support] = abs(coefficients)
        groups = negative[own].astype(int)
        assert violation(quadratic_term(K[own][:, own], groups, -1), groups, np.full(own.sum(), 3), alpha[own]) <= 1e-3


def test_few_columns_are_computed_beyond_those_of_the_support_vectors(made, monkeypatch):
    X, y = blobs(2, rows=1500, features=80, spread=3)
    counts, compute = [], stores.ColumnValues._compute
    monkeypatch.setattr(stores.ColumnValues, "_compute", lambda *own: counts.append(own[1].size) or compute(*own))
    model = mcframe.make(C=3).fit(X, y)
    assert model.support_.size <= sum(counts) < 1.6 * model.support_.size < y.size / 2


@pytest.mark.parametrize("strategy", ["kernel-density", "scatter"])
def test_a_sparse_store_meets_the_kkt_conditions(made, strategy):
    X, y = blobs(4, rows=600, features=80, spread=1)
    X += 3 * np.random.default_rng(0).normal(size=(12, 80))[np.arange(y.size) % 12]
    model = mcframe.make(strategy, gamma=0.02, theta=2, cache_mb=16).fit(X, y)
    assert [type(store) for store in made] == [stores.SparseValues]
    alpha, machines = np.zeros(y.size), model.strategy_.machines_
    alpha[machines.support] = machines.coefficients.sum(axis=0)
    Q = quadratic_term(np.exp(-0.02 * cdist(X, X, "sqeuclidean")), y, -1 if strategy == "kernel-density" else -1 / 3)
    assert violation(Q, y, np.ones(y.size), alpha) <= 1e-3


def test_a_sparse_store_that_outgrows_its_room_gives_way(made, monkeypatch):
    X, y = wide("real", rows=800)
    monkeypatch.setattr(routes, "share_kept", lambda matrix: 0.0)
    small, large = (mcframe.make("scatter", cache_mb=size).fit(X, y) for size in (16, None))
    assert [type(store) for store in made] == [stores.ColumnValues]
    np.testing.assert_allclose(small.predict_proba(X), large.predict_proba(X), atol=2e-3)


@settings(max_examples=25)
@given(st.integers(65, 400), st.sampled_from([1, 255, 1500]), st.floats(1e-3, 1e3), st.floats(0, 3), st.integers(0, 99))
def test_integer_distances_are_within_the_error_of_single_precision(width, levels, step, jitter, seed):
    random = np.random.default_rng(seed)
    X = random.integers(levels + 1, size=(70, width)) * step
    X = X - X.mean(axis=0)
    norm = np.square(X).sum(axis=1).max()
    grid = packed.Grid.of(X, norm)
    assert grid.step == pytest.approx(step)
    X += random.choice([-1, 1], X.shape) * jitter * grid.slack / width**0.5
    evaluator = packed.PackedEvaluator(RBF(gamma=1), grid)
    if (left := evaluator.left(X, np.float32)) is None:
        assert jitter > 0.99
    else:
        found = evaluator.shared_block(left, evaluator.as_right_operand(left), np.empty((70, 70), np.float32))
        assert abs(found - cdist(X, X, "sqeuclidean")).max() <= 2 * norm * product_error(np.float32, width)


@pytest.mark.parametrize("cell", [0.5 / 255, 200.0])
def test_one_cell_off_the_grid_or_far_out_changes_no_answer(cell):
    X, y = wide("grid")
    model, rows = mcframe.make("one-vs-rest", gamma=10).fit(X, y), X.copy()
    rows[700, 3] = cell
    assert (model.predict(rows) == model.decision_function(rows).argmax(axis=1)).all()
    K = np.exp(-10 * cdist(rows, rows, "sqeuclidean"))
    expected = mcframe.make("one-vs-rest", kernel="precomputed").fit(K, y).decision_function(K)
    np.testing.assert_allclose(model.fit(rows, y).decision_function(rows), expected, atol=5e-3)


@pytest.mark.parametrize("strategy", ["max-wins", "one-vs-rest"])
def test_machines_that_are_trained_in_parts_are_the_same(strategy, monkeypatch):
    X, y = blobs(12, rows=10)
    whole = mcframe.make(strategy).fit(X, y)
    monkeypatch.setattr(workspace, "_MOST_AT_ONCE", 250)
    parts = mcframe.make(strategy).fit(X, y)
    np.testing.assert_array_equal(parts.n_iter_, whole.n_iter_)
    np.testing.assert_array_equal(parts.n_support_, whole.n_support_)
    np.testing.assert_allclose(parts.decision_function(X), whole.decision_function(X), atol=1e-12)
