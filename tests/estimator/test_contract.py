"""scikit-learn's contract, for every installed strategy."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import mcframe
from mcframe_strategies import MaxWins
from oracles import EXACT, STRATEGIES


@pytest.mark.parametrize("strategy", [*EXACT, "best-subset"])
def test_check_estimator_passes_with_nothing_excused(strategy):
    results = check_estimator(mcframe.make(strategy), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_the_network_draws_batches_and_so_fails_only_to_treat_a_weight_as_copies():
    results = check_estimator(mcframe.make("rbf-network"), on_fail=None, on_skip=None)
    failed = {r["check_name"] for r in results if r["status"] == "failed"}
    assert failed == {f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")}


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


def test_a_grid_written_for_svc_gives_svcs_scores():
    X, y = load_iris(return_X_y=True)
    grid = {"C": [0.01, 10], "gamma": [0.01, 5]}
    ours, theirs = (GridSearchCV(model, grid).fit(X, y) for model in (mcframe.MulticlassClassifier(), SVC()))
    assert ours.cv_results_["mean_test_score"] == pytest.approx(theirs.cv_results_["mean_test_score"])


def test_a_part_replaced_by_name_keeps_the_options_that_were_set():
    model = mcframe.make(gamma=0.001, C=7, probability=True).set_params(kernel="poly", strategy="crammer-singer")
    assert (model.kernel.gamma, model.strategy.C, model.strategy.probability) == (0.001, 7, True)
    assert model.set_params(C=3).strategy.C == 3
    assert model.set_params(kernel="linear").kernel == "linear"
    assert model.set_params(strategy=MaxWins()).strategy.probability is False
