"""Robust, learned and automatic scaling, and the encoding of dates and of many categories."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

import mcframe
from given import dataset
from mcframe.model.preprocessing import Preprocessor
from oracles import blobs


def score(X, y, scale, kernel="rbf", **options):
    return mcframe.compare(X, y, strategies="max-wins", kernels=kernel, scale=scale, **options).results[0].score


def with_noise(n_columns=30):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2 + n_columns))
    return X, (X[:, 0] > 0) + 2 * (X[:, 1] > 0)


@parametrize_with_checks([mcframe.FeatureScaler(scale) for scale in ("standard", "robust", "learned", "auto")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_robust_is_its_formula():
    X = np.random.default_rng(0).lognormal(size=(101, 3))
    low, median, high = np.quantile(X, [0.25, 0.5, 0.75], axis=0)
    U = (X - median) / (high - low)
    U /= np.sqrt(1 + (U / 3) ** 2)
    assert mcframe.FeatureScaler("robust").fit_transform(X) == pytest.approx((U - U.mean(axis=0)) / U.std(axis=0))


def test_two_wild_cells_get_robust_scaling_by_default():
    y = np.arange(600) % 2
    X = np.random.default_rng(0).normal(size=(600, 2)) + np.outer(y, [6, 0])
    X[[7, 300], 0] = 999999
    result = mcframe.compare(X, y, strategies="max-wins", params={"C": 1, "gamma": 1})
    assert (result.settings.scale, result.notes) == ("robust", [])
    assert result.results[0].score > 0.98 > 0.8 > score(X, y, "standard")
    assert min(score(X, y, "robust"), score(X, y, "auto")) > 0.98


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust", "learned"])
def test_a_column_that_was_constant_has_no_effect(scale):
    X, y = blobs()
    model = mcframe.fit(np.c_[X, np.full(y.size, 2023)], y, scale=scale, params={"C": 1, "gamma": 0.3})
    then, now = (model.decision_function(np.c_[X, np.full(y.size, year)]) for year in (2023, 2026))
    assert np.array_equal(then, now)


def test_a_learned_metric_and_the_default_kernel_see_through_noise():
    X, y = with_noise()
    assert mcframe.FeatureScaler().fit(X, y).scale_ == "learned"
    assert min(score(X, y, "learned"), score(X, y, "auto", "auto")) > score(X, y, "standard") + 0.08
    assert cross_val_score(make_pipeline(mcframe.FeatureScaler("learned"), mcframe.SVC()), X, y).mean() > 0.9


@pytest.mark.parametrize("scale", ["learned", "auto"])
def test_shuffled_labels_score_at_chance(scale):
    X, y = with_noise(60)
    scores = [score(X, np.random.default_rng(seed).permutation(y), scale, folds=3) for seed in range(3)]
    assert np.mean(scores) < 0.25 + 3 * np.sqrt(0.25 * 0.75 / 1200)


def test_the_search_does_not_see_labels_through_the_metric():
    X, y = with_noise(60)
    result = mcframe.compare(X, np.random.default_rng(0).permutation(y), strategies="adag", scale="learned", folds=2)
    assert max(setting.score for setting in result.results[0].search) < 0.4


@pytest.mark.parametrize("scale", ["robust", "learned", "auto"])
def test_a_stored_model_keeps_its_scaling(scale, tmp_path):
    X, y = with_noise(5)
    mcframe.save(model := mcframe.fit(X, y, scale=scale, params={"C": 1, "gamma": 0.2}), tmp_path / "model")
    assert np.array_equal(mcframe.load(tmp_path / "model").decision_function(X), model.decision_function(X))


@pytest.mark.parametrize("scale", ["learned", "auto"])
def test_plot_and_orders_take_them(scale, cli, tmp_path):
    fixed = "-p", "C=1", "-p", "gamma=0.3", "--scale", scale
    assert cli("plot", "iris", "-s", "max-wins", *fixed, "-o", tmp_path / "plot.png").returncode == 0
    assert cli("orders", "iris", *fixed).returncode == 0


def test_wide_sparse_rows_fall_back_openly():
    X = sparse.random_array((60, 1000), density=0.05, format="csr", random_state=0)
    notes = mcframe.compare(X, np.arange(60) % 2, strategies="max-wins", scale="learned", params={"C": 1}).notes
    assert any("would make sparse rows dense" in note for note in notes)


def test_rows_of_unit_length_are_left_as_they_are():
    X, y = blobs(features=32)
    assert np.array_equal(mcframe.FeatureScaler("standard").fit_transform(X := normalize(X)), X)
    assert mcframe.fit(X, y, params={"C": 1}).encoding.scale == "none"


def test_pixels_are_left_as_they_are():
    X = np.random.default_rng(0).integers(256, size=(60, 200)) * (np.arange(200) > 5) + np.eye(60, 200)
    assert mcframe.compare(X.clip(max=255), np.arange(60) % 2, strategies="max-wins", folds=2).settings.scale == "none"


def test_many_categories_stay_sparse_and_rare_ones_are_pooled():
    names = [f"common {i % 900}" for i in range(9000)] + [f"rare {i}" for i in range(3000)]
    data = dataset(pd.DataFrame({"shop": pd.Categorical(names), "x": np.arange(12_000) % 7}), np.arange(12_000) % 2)
    encoded = Preprocessor.fit(data.X, data.features, "standard").transform(data.X)
    assert sparse.issparse(encoded)
    assert encoded.shape == (12_000, 901)
    assert encoded[9000:, 1:].nnz == 0
