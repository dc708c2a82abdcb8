"""What one fit keeps never misleads the next, and the groups and seed of a run reach every random choice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier

import mcframe
from mcframe.engine.training.links import Links
from mcframe.plugin.component import cache_key
from mcframe_svm import SVM
from oracles import STRATEGIES, blobs

X, y = blobs(3, rows=30, features=2)


@dataclass(slots=True)
class SlottedRBF(mcframe.DistanceKernel):
    gamma: float = 1.0

    def profile(self, values):
        return np.exp(-self.gamma * values)


@dataclass(slots=True)
class SlottedSVM(SVM):
    C: float = 1.0


@pytest.mark.parametrize(
    ("slotted", "params"),
    [
        ({"kernels": SlottedRBF}, {"gamma": [30, 0.5], "C": 1}),
        ({"classifier": SlottedSVM}, {"gamma": 30, "C": [1e-3, 10]}),
    ],
)
def test_a_component_with_slots_is_searched_like_any_other(slotted, params):
    ours, expected = (
        mcframe.compare("iris", strategies="max-wins", params=params, folds=2, **given).results[0]
        for given in (slotted, {})
    )
    assert [point.score for point in ours.search] == pytest.approx([point.score for point in expected.search])
    assert ours.search[0].score != ours.search[1].score
    assert (ours.params, ours.score) == (expected.params, expected.score)


def test_equal_numbers_of_different_types_are_different_parameters():
    one_feature, all_features = (DecisionTreeClassifier(max_features=value) for value in (1, 1.0))
    assert cache_key(one_feature) != cache_key(all_features)
    assert cache_key(one_feature) == cache_key(DecisionTreeClassifier(max_features=1))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("refused", [(X[:, :1], y * 0), (X[:, :1] * np.nan, y), (X[:, :1], y, -np.ones(90))])
def test_a_failed_fit_leaves_the_old_model_or_none(strategy, refused):
    model, table = mcframe.make(strategy), pd.DataFrame(X, columns=["a", "b"])
    with pytest.raises(mcframe.InputError):
        model.fit(*refused)
    assert not [name for name in vars(model) if name.endswith("_")]
    with pytest.raises(NotFittedError):
        model.predict(X)
    scores = model.fit(table, y).decision_function(table)
    with pytest.raises(mcframe.InputError):
        model.fit(*refused)
    np.testing.assert_array_equal(model.decision_function(table), scores)
    with pytest.raises(mcframe.InputError, match="feature"):
        model.predict(table[["a"]])


def test_a_rule_that_is_put_into_a_fitted_model_decides():
    rows, labels = blobs(6, spread=3)
    model, other = (mcframe.make(name).fit(rows, labels) for name in ("max-wins", "ddag"))
    model.strategy_ = other.strategy_
    np.testing.assert_array_equal(model.decision_function(rows), other.decision_function(rows))


class Inconsistent(SVM):
    def fit(self, task):
        return super().fit(task) if task.signs.size < 60 else self

    def decision_function(self, X):
        return np.zeros(len(X))


class OnlySupport(SVM):
    def fit(self, task):
        machine = super().fit(task)
        return mcframe.Expansion(machine.coefficients[machine.coefficients != 0], machine.bias)


@pytest.mark.parametrize("short", [0, 2])
def test_a_classifier_must_return_one_kind_of_machine(short):
    kept = np.delete(np.arange(90), np.flatnonzero(y == short)[:5])
    with pytest.raises(mcframe.InputError, match=r"Expansion for some tasks.*same kind"):
        mcframe.make(classifier=Inconsistent).fit(X[kept], y[kept])


def test_an_expansion_needs_a_coefficient_for_each_row():
    with pytest.raises(mcframe.InputError, match="one for each of the task's 60 rows"):
        mcframe.make(classifier=OnlySupport).fit(X, y)


@given(st.integers(0, 2**31), st.integers(2, 6), st.integers(1, 30))
def test_calibration_folds_keep_groups_whole_and_train_on_every_class(seed, n_classes, n_groups):
    rng = np.random.default_rng(seed)
    labels = np.sort([*range(n_classes), *rng.choice(n_classes, 40, p=rng.dirichlet(np.ones(n_classes)))])
    groups = rng.integers(n_groups, size=labels.size) + (labels * 100 if seed % 2 else 0)
    folds = Links(groups).folds_with_all_classes(labels, 5, seed)
    for train, test in folds:
        assert not np.isin(groups[test], groups[train]).any()
        assert np.unique(labels[train]).size == n_classes
    assert len(set(groups) - {group for _, test in folds for group in groups[test]}) <= n_classes
