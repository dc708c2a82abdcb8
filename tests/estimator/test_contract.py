"""scikit-learn's contract, for every installed strategy."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import mcframe
from mcframe.registry.discovery import registry

STRATEGIES = sorted({entry.name for entry in registry().entries["strategy"].values()})


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_check_estimator_passes_with_nothing_excused(strategy):
    results = check_estimator(mcframe.make(strategy), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_works_in_a_pipeline_under_grid_search(strategy):
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), mcframe.MulticlassClassifier(strategy))
    search = GridSearchCV(pipeline, {"multiclassclassifier__kernel__gamma": [1e4, 1]}, cv=3, error_score="raise").fit(
        X, y
    )
    assert search.best_score_ > 0.9
    assert search.best_estimator_[-1].kernel_.gamma == search.best_params_["multiclassclassifier__kernel__gamma"]


def test_grid_search_varies_parts_given_by_name():
    X, y = load_iris(return_X_y=True)
    grid = [
        {"strategy": ["adag", "ovr"], "classifier__C": [1e-3, 10]},
        {"strategy": ["kernel-density"], "strategy__theta": [0.01, 50]},
    ]
    scores = (
        GridSearchCV(mcframe.MulticlassClassifier(), grid, cv=3, error_score="raise")
        .fit(X, y)
        .cv_results_["mean_test_score"]
    )
    assert np.unique(scores).size >= 4
