"""Who is compared, which parameters each tries, and what work they share."""

import time
from collections import Counter

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mcframe
from mcframe.search.request import Methods
from mcframe_kernels import RBF
from mcframe_smo import SMO
from mcframe_strategies import ADAG
from mcframe_svm import SVM

X, y = load_iris(return_X_y=True)
HALVES = {"X": X[::2], "y": y[::2], "test": (X[1::2], y[1::2])}
PAIRWISE = ["max-wins", "lazy-wins", "ddag", "adag"]


def planned(strategies="adag", kernels="rbf", params=None, against=()):
    return Methods(strategies, kernels, params=params, against=against).candidates()


def tried(row, name):
    return sorted({setting.params[name] for setting in row.search})


def test_explicit_values_are_all_tried_and_score_as_in_a_grid_search():
    grid = {"C": [0.5, 5, 50], "gamma": [0.02, 0.2]}
    (row,) = mcframe.compare(**HALVES, strategies="max-wins", params=grid).results
    peer = GridSearchCV(
        make_pipeline(StandardScaler(), SVC(break_ties=True)),
        {f"svc__{name}": values for name, values in grid.items()},
        cv=RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0),
    ).fit(HALVES["X"], HALVES["y"])
    results = zip(peer.cv_results_["params"], peer.cv_results_["mean_test_score"], strict=True)
    found = {(setting.params["C"], setting.params["gamma"]): setting.score for setting in row.search}
    assert found == pytest.approx({(params["svc__C"], params["svc__gamma"]): score for params, score in results})
    assert found[row.params["C"], row.params["gamma"]] == max(found.values())


def test_the_grid_widens_towards_a_best_value_beyond_its_edge():
    # A kernel this wide needs a C far above the first grid's.
    (row,) = mcframe.compare(**HALVES, strategies="max-wins", params={"gamma": 0.0001}).results
    assert row.params["C"] > 100
    assert tried(row, "C")[:4] == [1, 10, 100, 1000]
    assert row.score > 0.9


def test_explicit_values_are_not_widened_but_their_edge_is_noted():
    result = mcframe.compare(**HALVES, strategies="max-wins", params={"gamma": 0.01, "C": [0.1, 1, 100]})
    assert tried(result.results[0], "C") == [0.1, 1, 100]
    assert any("best C, 100, is on the edge" in note for note in result.notes)


@pytest.mark.parametrize("kernel", ["linear", "poly", "tanh"])
def test_the_default_search_suits_every_kernel(kernel):
    assert mcframe.compare(**HALVES, strategies="max-wins", kernels=kernel).results[0].score > 0.9


def test_a_setting_that_fails_does_not_fail_the_search():
    params = {"gamma": [1e60, 0.1], "degree": 8, "C": 1}
    result = mcframe.compare(**HALVES, strategies="ddag", kernels="poly", params=params)
    assert (result.results[0].status, result.results[0].params["gamma"]) == ("ok", 0.1)
    assert "1 of the settings failed" in result.notes[0]


def test_pairs_are_trained_once_for_all_pairwise_strategies():
    def solved(strategies):
        sizes.clear()
        result = mcframe.compare(
            **HALVES, strategies=strategies, solver=Counting, params={"C": [1, 10], "gamma": 0.5}, n_jobs=1
        )
        return Counter(sizes), result.results

    class Counting(SMO):
        def solve(self, problem, start=None):
            sizes.append(problem.upper.size)
            return super().solve(problem, start)

    sizes = []
    solved(PAIRWISE)  # A fit during which code was compiled is timed again.
    together, rows = solved(PAIRWISE)
    assert together == solved(["max-wins"])[0]
    assert together[50] >= 3
    assert [row.machines_per_row for row in rows if row.name != "lazy-wins"] == [3, 2, 2]


def test_shared_training_is_charged_in_full_to_each():
    class Slow(SMO):
        def solve(self, problem, start=None):
            time.sleep(0.02)
            return super().solve(problem, start)

    result = mcframe.compare(**HALVES, strategies=PAIRWISE, solver=Slow, params={"C": 1, "gamma": 0.5}, n_jobs=1)
    assert min(row.fit_seconds for row in result.results) >= 3 * 0.02


def test_a_candidate_searches_the_same_alone_and_in_company():
    together = mcframe.compare("glass", strategies=PAIRWISE, folds=2).results
    for row in together[2:]:
        (alone,) = mcframe.compare("glass", strategies=row.name, folds=2).results
        assert [setting.params for setting in alone.search] == [setting.params for setting in row.search]
        assert alone.scores == row.scores


def test_classes_and_instances_from_a_notebook_take_part():
    class Laplace(mcframe.DistanceKernel):
        def __init__(self, width=1.0):
            self.width = width

        def profile(self, values):
            return np.exp(-np.sqrt(np.maximum(values, 0)) / self.width)

        def search_space(self, context):
            return {"width": [1.0, 4.0]}

    backwards = ADAG(order=[2, 1, 0])
    result = mcframe.compare(
        **HALVES, strategies=[ADAG, backwards], kernels=[Laplace, RBF(gamma=0.3)], classifier=SVM(7)
    )
    rows = {row.name: row for row in result.results}
    assert list(rows) == ["adag/Laplace", "adag/rbf", "adag #2/Laplace", "adag #2/rbf"]
    assert min(row.score for row in rows.values()) > 0.9
    assert tried(rows["adag/Laplace"], "width") == [1, 4]
    assert rows["adag/rbf"].search == []  # What an instance was given stays fixed.
    assert not hasattr(backwards, "machines_")


def test_a_scikit_learn_binary_classifier_needs_no_kernel():
    result = mcframe.compare(
        **HALVES,
        strategies=["max-wins", "ddag"],
        classifier=LogisticRegression(),
        kernels=["rbf", "poly"],
        prefer="cost",
    )
    assert [(row.kernel, row.kernel_values_per_row, row.machines_per_row) for row in result.results] == [
        (None, None, 3),
        (None, None, 2),
    ]
    assert result.recommendation.name == "ddag"


def test_a_qualified_name_reaches_one_part_and_wins_over_a_bare_one():
    rbf, poly = planned(kernels=["rbf", "poly"], params={"poly.gamma": 2, "gamma": [3, 4], "degree": 2})
    assert rbf.listed == {"kernel__gamma": [3, 4]}
    assert poly.listed == {"kernel__gamma": [2], "kernel__degree": [2]}


def test_an_alias_is_not_a_second_candidate():
    assert [candidate.strategy for candidate in planned(["ovr", "one-vs-rest", "1-v-r"])] == ["one-vs-rest"]


def test_outsiders_come_as_objects_classes_or_import_paths():
    given = ["sklearn.svm.SVC(C=10, kernel='poly')", "sklearn.svm:SVC", SVC, make_pipeline(LogisticRegression())]
    candidates = planned(against=given)[1:]
    assert [c.strategy for c in candidates] == ["SVC(C=10, kernel='poly')", "SVC", "SVC #2", "LogisticRegression"]
    assert (candidates[0].estimator.C, candidates[0].estimator.kernel) == (10, "poly")
    assert planned(against={"mine": SVC()})[1].strategy == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategies": "adga"}, "did you mean 'adag'"),
        ({"params": {"gama": 1}}, "did you mean 'gamma'"),
        ({"params": {"degree": 2}}, "Unknown parameter 'degree'"),
        ({"params": {"C": [1, -1]}}, "C must be"),
        ({"params": [{"C": 1}]}, "must be a dict"),
        ({"params": {"C": []}}, "empty list"),
        ({"strategies": "kernel-density", "kernels": "poly"}, "density kernel"),
        ({"against": "sklearn.svm.SVX"}, "cannot be imported"),
        ({"against": "sklearn.svm.SVR"}, "not a scikit-learn classifier"),
        ({"against": "sklearn.preprocessing.StandardScaler"}, "not a scikit-learn classifier"),
        ({"against": "sklearn.svm.SVC(D=1)"}, "could not be built"),
        ({"against": "sklearn.svm.SVC(C=print(1))"}, "named, plain values"),
    ],
)
def test_wrong_candidates_are_refused_before_any_work(options, message):
    with pytest.raises(mcframe.InputError, match=message):
        planned(**options)
