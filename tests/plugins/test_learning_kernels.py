"""The kernels that learn from the labels: their formulas, what they learn, and which of them `auto` takes."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

import mcframe
from mcframe_kernels import Auto
from oracles import blobs


def table(rows, seed=0, noise=5):
    """Two numbers and a category of six decide the class. A code and the other columns are noise."""
    rng = np.random.default_rng(seed)
    numbers, kind = rng.normal(size=(rows, 2 + noise)), rng.integers(6, size=rows)
    X = np.column_stack([numbers, rng.integers(20, size=rows) * 7.0, np.eye(6)[kind]])
    return X, np.where(kind % 3 == 0, 2, numbers[:, 0] * numbers[:, 1] > 0)


def spectra(rows, seed):
    """Smooth curves, whose classes differ in a peak a hundredth as high as they vary."""
    rng, x, y = np.random.default_rng(seed), np.linspace(0, 1, 120), np.arange(rows) % 3
    X = rng.normal(size=(rows, 8)) @ np.cos(np.outer(np.arange(8), 3 * x)) + 0.002 * rng.normal(size=(rows, 120))
    return X + 0.01 * np.exp(-(((x - 0.3 - 0.2 * y[:, None]) / 0.03) ** 2)), y


@pytest.mark.parametrize("gamma", [None, 2.0])
@pytest.mark.parametrize("rows", [40, 700])
def test_the_adaptive_kernel_is_its_formula_and_its_machine_is_libsvms(rows, gamma):
    (X, y), new = table(rows), 3 * table(60, 1)[0]
    model = mcframe.make("max-wins", kernel="adaptive", C=8, gamma=gamma, tol=1e-5).fit(X, y)
    _, own = model.kernel_.formula()

    def values(A, B):
        A, B = (rows.clip(*own["bounds"]) for rows in (A, B))
        near = np.minimum(abs((A @ own["coordinates"])[:, None] - B @ own["coordinates"]), own["caps"]).sum(axis=2)
        far = cdist(A @ own["matrix"], B @ own["matrix"], "sqeuclidean")
        return own["share"] * np.exp(-near) + (1 - own["share"]) * np.exp(-far)

    np.testing.assert_allclose(model.kernel_(new, X), values(new, X), atol=1e-9)
    theirs = SVC(C=8, kernel="precomputed", tol=1e-5, decision_function_shape="ovo").fit(values(X, X), y)
    np.testing.assert_allclose(
        model.margins(new)[:, *np.triu_indices(3, 1)], theirs.decision_function(values(new, X)), atol=2e-3
    )


@pytest.mark.parametrize("seed", range(5))
def test_single_precision_keeps_within_its_bound(seed):
    X, y = table(300, seed, noise=8 * seed)
    X[:, 2 + 8 * seed] = np.random.default_rng(seed).choice([1e4, 1e4 + 1, *range(20_000, 99_999, 4000)], 300)
    gram = mcframe.Gram.of(mcframe.make(kernel="adaptive").fit(X + 1e6 * (np.arange(X.shape[1]) == 0), y).kernel_, X)
    assert 0 < abs(gram.block(dtype=np.float32) - gram.block()).max() <= gram.rounding < 1e-4


def test_columns_of_noise_fade_and_units_do_not_matter():
    (X, y), (new, truth) = table(500, noise=30), table(2000, 1, noise=30)
    model = mcframe.make(kernel="adaptive", C=8).fit(X, y)
    assert model.score(new, truth) > max(0.9, RandomForestClassifier(random_state=0).fit(X, y).score(new, truth) + 0.05)
    units = np.r_[np.geomspace(1e-6, 1e6, 33), np.ones(6)]
    assert (
        np.mean(mcframe.make(kernel="adaptive", C=8).fit(X * units, y).predict(new * units) == model.predict(new))
        > 0.99
    )


def test_sparse_rows_give_the_same_model():
    X, y = table(200)
    dense, thin = (mcframe.make(kernel="adaptive", tol=1e-6).fit(own, y) for own in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(thin.decision_function(sparse.csr_array(X)), dense.decision_function(X), atol=1e-3)


def test_one_wild_cell_in_a_later_row_does_not_decide_its_class():
    (X, y), (new, truth) = table(400), table(500, 1)
    new[:, 4] = 999_999
    assert mcframe.make(kernel="adaptive", C=8).fit(X, y).score(new, truth) > 0.88


def test_spectra_are_whitened_and_score_as_discriminant_analysis():
    (X, y), (new, truth) = spectra(90, 0), spectra(600, 1)
    model = mcframe.fit(X, y)
    assert model.estimator.kernel_.formula()[0] == "whitened"
    assert model.score(new, truth) >= max(0.95, LinearDiscriminantAnalysis().fit(X, y).score(new, truth) - 0.01)
    assert mcframe.fit(X, y, kernel="rbf").score(new, truth) < 0.6


def forms(X, y, n_rows=0):
    return Auto().search_space(mcframe.SearchContext(X, labels=y, n_rows=n_rows))["form"]


def test_auto_suits_the_shape():
    (clean, labels), (X, y) = blobs(4, rows=100, features=20), table(400)
    noisy = np.hstack([clean, np.random.default_rng(1).normal(size=clean.shape)])
    assert forms(clean, labels) == forms(X, y) == forms(sparse.csr_array(X), y) == ["adaptive"]
    assert forms(X, y, 20_000) == forms(noisy, labels, 20_000) == ["adaptive"]
    assert forms(clean, labels, 20_000) == forms(X, y, 10**6) == forms(normalize(clean), labels) == ["rbf"]
    assert forms(np.tile(noisy, 20), labels, 7000) == forms(np.tile(clean, 10), labels) == ["rbf"]
    assert forms(np.tile(noisy, 20), labels) == ["adaptive"]
    assert forms(*spectra(60, 0)) == ["adaptive", "whitened"]


@pytest.mark.parametrize(
    ("given", "kernel"),
    [
        ({}, "auto"),
        ({"params": {"C": 3}}, "auto"),
        ({"params": {"gamma": 0.5}}, "rbf"),
        ({"params": {"kernel.sigma": 2}}, "rbf"),
        ({"strategies": "rbf-network", "params": {"vectors": 6, "epochs": 2}}, "rbf"),
        ({"kernels": "laplace"}, "laplace"),
    ],
)
def test_who_sets_a_kernel_or_its_width_gets_it(given, kernel):
    result = mcframe.compare(*blobs(), **{"strategies": "adag", "folds": 2} | given)
    assert (result.results[0].kernel, result.results[0].status, result.settings.scale) == (kernel, "ok", "standard")


@pytest.mark.parametrize("shape", [(100, 5000), (300, 10)])
def test_shuffled_labels_score_at_chance_in_every_fold_and_give_no_confidence(shape):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape), rng.permutation(np.arange(shape[0]) % 2)
    row, chance = mcframe.compare(X, y, strategies="max-wins", folds=3).results[0], 0.5 + 1.5 / shape[0] ** 0.5
    assert max(row.score, *(setting.score for setting in row.search)) < chance
    assert mcframe.fit(X, y).predict_proba(rng.normal(size=shape)).max(axis=1).mean() < chance


@pytest.mark.parametrize("kernel", ["adaptive", "whitened"])
@pytest.mark.parametrize(
    "X", [np.ones((6, 3)), np.eye(6), np.repeat([[0.0], [5.0]], 3, axis=0), np.eye(6)[:, :1] * 1e-200]
)
def test_degenerate_rows_give_a_model(kernel, X):
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        assert np.isfinite(mcframe.make(kernel=kernel).fit(X, [0, 0, 0, 1, 1, 1]).decision_function(X + 1)).all()
