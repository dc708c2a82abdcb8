"""The defaults take the route that finishes, and say so; a user's own choice is left alone."""

import numpy as np
import pytest
from scipy import sparse

import mcframe
from mcframe.engine.training.links import Links
from mcframe.search import run, sizing
from oracles import blobs


@pytest.fixture
def slow_machine(monkeypatch):
    """1,200 rows that were all support vectors would take 400 s."""
    monkeypatch.setattr(sizing, "_PER_VALUE", 400e9 / 1200**2)


def test_noisy_rows_get_the_network_and_clean_ones_stay_exact(slow_machine):
    noisy, clean = blobs(4, rows=300, spread=4), blobs(4, rows=300, spread=0.05)
    with pytest.warns(UserWarning, match="rbf-network"):
        assert type(mcframe.fit(*noisy).estimator.strategy_).__name__ == "RBFNetwork"
    for model in mcframe.fit(*clean), mcframe.fit(*noisy, classifier="svm"), mcframe.fit(*noisy, params={"C": 1}):
        assert type(model.estimator.strategy_).__name__ == "MaxWins"
    result = mcframe.compare(*noisy, folds=2)
    assert [row.name for row in result.results] == ["rbf-network"]
    assert any("rbf-network" in note for note in result.notes)


def test_sparse_rows_get_linear_machines(slow_machine):
    X, y = sparse.random_array((1200, 400), density=0.02, random_state=0, format="csr"), np.arange(1200) % 3
    with pytest.warns(UserWarning, match="linear-svm"):
        assert type(mcframe.fit(X, y).estimator.classifier).__name__ == "LinearSVM"


def test_a_long_comparison_takes_a_sample_and_saves_a_model_of_all_rows(monkeypatch):
    monkeypatch.setattr(sizing.Effort, "rows_to_compare", lambda effort, n_splits: 200)
    X, y = blobs(4, rows=150)
    result = mcframe.compare(X, y, folds=2)
    assert result.settings.sample == 200
    assert result.refit("kernel-density").estimator.strategy_.alpha_.size == 600
    assert mcframe.compare(X, y, folds=2, sample=600).settings.sample == 600


def test_a_search_sees_a_sample_with_the_rare_class_unless_its_values_are_listed(monkeypatch):
    monkeypatch.setattr(run, "_SAMPLED_FROM_ROWS", 200)
    seen, grids = [], run._grids
    monkeypatch.setattr(run, "_grids", lambda *own: seen.append(np.bincount(own[1].labels[own[2]])) or grids(*own))
    X, y = blobs(3, rows=400)
    X, y = (own[(y < 2) | (np.cumsum(y == 2) <= 10)] for own in (X, y))
    mcframe.fit(X, y, kernel="rbf")
    mcframe.fit(X, y, params={"C": [1, 4], "gamma": 1})
    assert [own.tolist() for own in seen] == [[96, 96, 10], [400, 400, 10]]


@pytest.mark.parametrize("times", [None, np.arange(50_000)])
def test_holding_out_a_few_rows_does_not_list_a_hundred_folds(times, monkeypatch):
    made, folds = [], Links.folds
    monkeypatch.setattr(Links, "folds", lambda *own: made.append(folds(*own)) or made[-1])
    train, test = Links(times=times).validation_split(np.arange(50_000) % 3, 0.01, 0)
    assert len(made[0][0]) <= 3
    assert test.size == pytest.approx(500, abs=10)
    assert not np.isin(test, train).any()
