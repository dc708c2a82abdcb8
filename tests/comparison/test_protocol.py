"""Which rows train and test, and that nothing learnt from a test row reaches a model."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_iris, load_wine
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score, f1_score, make_scorer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mcframe
from given import dataset as dataset_of
from mcframe.search.splits import EvaluationSettings, split_dataset

X, y = load_iris(return_X_y=True)
FIXED = {"strategies": "max-wins", "params": {"C": 10, "gamma": 0.1}}


def test_fold_scores_are_those_of_a_scikit_learn_pipeline():
    X, y = load_wine(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    result = mcframe.compare(X, y, **FIXED, against=[GaussianNB()], repeats=2, seed=3)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=3)
    for row, peer in zip(result.results, (SVC(C=10, gamma=0.1, break_ties=True), GaussianNB()), strict=True):
        expected = cross_val_score(make_pipeline(SimpleImputer(), StandardScaler(), peer), X, y, cv=folds)
        assert row.scores == pytest.approx(expected)


def test_other_test_rows_change_neither_the_search_nor_a_prediction():
    train, X_test, y_test = (X[::2], y[::2]), X[1::2].copy(), y[1::2].copy()
    X_test[:10, 0] = np.nan
    wild_X, wild_y = X_test.copy(), np.roll(y_test, 25)
    wild_X[40:] *= 1e4
    plain, wild = (
        mcframe.compare(*train, test=test, strategies=["adag", "parzen"])
        for test in [(X_test, y_test), (wild_X, wild_y)]
    )
    for one, other in zip(plain.results, wild.results, strict=True):
        assert one.search == other.search != []
        assert plain.predictions()[one.name][:40] == wild.predictions()[one.name][:40]


@pytest.mark.slow
def test_shuffled_labels_and_noise_score_at_chance():
    rng = np.random.default_rng(0)
    result = mcframe.compare(rng.normal(size=(150, 500)), rng.permutation(y), folds=3)
    for row in result.results:
        assert row.interval[0] <= 1 / 3 <= row.interval[1]
        assert abs(row.score - 1 / 3) < 0.1
    assert result.datasets[0].baseline.beaten_by == []
    assert "one class" in result.recommendation.reason


def test_vowel_scores_far_lower_on_speakers_that_training_never_heard():
    options = {"strategies": "max-wins", "params": {"C": 10, "gamma": 0.25}, "folds": 5}
    plain, grouped = (mcframe.compare("vowel", groups=groups, **options).results[0].score for groups in (None, "V1"))
    assert plain > 0.95
    assert grouped < 0.75


def test_the_scores_do_not_depend_on_the_threads():
    one, two = (mcframe.compare("glass", strategies=["ovr", "ddag", "scatter"], folds=2, n_jobs=n) for n in (1, 3))
    assert one.predictions() == two.predictions()
    assert [row.search for row in one.results] == [row.search for row in two.results]
    assert one.comparisons == two.comparisons


@given(st.integers(0, 1000), st.integers(2, 6), st.booleans())
def test_each_repeat_tests_each_row_once_and_groups_stay_whole_in_inner_folds_too(seed, folds, grouped):
    rng = np.random.default_rng(seed)
    groups = rng.integers(9, size=60) if grouped else np.arange(60)
    data = dataset_of(np.zeros((60, 1)), rng.integers(3, size=60), groups if grouped else None)
    dataset = split_dataset(data, EvaluationSettings(folds=folds, repeats=2, seed=seed))
    for repeat in (dataset.splits[: dataset.folds], dataset.splits[dataset.folds :]):
        assert sorted(np.concatenate([split.test for split in repeat])) == list(range(60))
    (inner,) = dataset.folds_of(dataset.splits[0].train, 3, 1, seed)
    for split in (*dataset.splits, *inner):
        assert not set(groups[split.train]) & set(groups[split.test])
    assert all(set(split.train) | set(split.test) == set(dataset.splits[0].train) for split in inner)


def test_a_customary_split_gives_way_to_groups_that_it_would_divide():
    data = replace(dataset_of(X[::-1], np.arange(150) % 3), train_rows=100)
    assert mcframe.compare(data, groups=np.arange(150) // 10, **FIXED).datasets[0].folds is None
    result = mcframe.compare(data, groups=np.arange(150) % 10, **FIXED)
    assert result.datasets[0].folds == 5
    assert "divide groups" in result.notes[0]


@pytest.mark.parametrize("metric", ["accuracy", "macro-f1"])
def test_rare_classes_are_named_and_the_run_goes_on(metric):
    labels = np.array([*y[:147].astype(str), "lone", "pair", "pair"])
    result = mcframe.compare(X, labels, strategies=["ovr", "adag", "kernel-density"], metric=metric)
    assert {row.status for row in result.results} == {"ok"}
    assert "'lone'" in result.notes[0]
    assert result.results[1].recall[3] == 0
    assert np.sum(result.results[1].confusion) == 150


def test_a_sample_keeps_the_proportions():
    labels = np.repeat([0, 1, 2], [100, 45, 5])
    result = mcframe.compare(X, labels, sample=60, folds=2, **FIXED)
    assert result.datasets[0].classes == {"0": 40, "1": 18, "2": 2}
    assert len(set(result.predictions()["row"])) == result.datasets[0].rows == 60


def test_precomputed_and_function_kernels_predict_as_the_named_one():
    def run(rows, kernel, params, **options):
        found = mcframe.compare(*rows, strategies="ddag", kernels=kernel, params=params, scale="none", **options)
        return found.predictions()["ddag"], found.results[0].search[0].score

    gram, C = rbf_kernel(X, gamma=0.5), {"C": [0.1, 10]}
    for options in ({}, {"sample": 90}):
        expected = run((X, y), "rbf", C | {"gamma": 0.5}, **options)
        assert run((gram, y), "precomputed", C, **options) == expected
        assert run((X, y), lambda A, B: rbf_kernel(A, B, gamma=0.5), C, **options) == expected
    expected = run((X[::2], y[::2]), "rbf", C | {"gamma": 0.5}, test=(X[1::2], y[1::2]))
    assert run((gram[::2, ::2], y[::2]), "precomputed", C, test=(gram[1::2, ::2], y[1::2])) == expected


def test_an_external_classifier_that_takes_kernel_values_gets_them_cut():
    against = [SVC(kernel="precomputed", C=10)]
    result = mcframe.compare(
        X @ X.T, y, strategies="max-wins", kernels="precomputed", params={"C": 10}, against=against
    )
    assert result.results[0].scores == result.results[1].scores


def test_sparse_rows_score_as_dense_ones():
    assert (
        mcframe.compare(sparse.csr_array(X), y, **FIXED).predictions() == mcframe.compare(X, y, **FIXED).predictions()
    )


@pytest.mark.slow
def test_a_scorer_of_labels_is_tested_on_one_test_set_as_a_named_metric_is():
    options = {"strategies": ["adag", "parzen"], "params": {"C": 10, "gamma": 0.25}}
    scorer = make_scorer(f1_score, average="macro", pos_label=None)  # scikit-learn 1.6 checks it against the labels.
    named, scored = (mcframe.compare("vowel", metric=metric, **options) for metric in ("macro-f1", scorer))
    assert scored.results[0].score == pytest.approx(named.results[0].score)
    assert scored.results[0].interval == pytest.approx(named.results[0].interval, abs=0.02)
    assert scored.comparisons[0].verdict == named.comparisons[0].verdict == "better"
    assert scored.datasets[0].baseline.score == pytest.approx(named.datasets[0].baseline.score)


class Unsure(mcframe.PairwiseStrategy):
    """It has no probabilities."""

    def decide(self, matches):
        return np.zeros((matches.n_rows, matches.n_classes))


def test_a_scorer_of_probabilities_gets_verdicts_from_folds_only():
    options = {"strategies": ["parzen", Unsure], "params": {"C": 1, "gamma": 0.1}, "against": [GaussianNB()]}
    folded = mcframe.compare(X, y, metric="neg_log_loss", **options)
    assert [row.status for row in folded.results] == ["ok", "failed", "ok"]
    assert folded.comparisons[0].verdict == "worse"
    assert folded.datasets[0].baseline.score == pytest.approx(-np.log(3))
    tested = mcframe.compare(X[::2], y[::2], test=(X[1::2], y[1::2]), metric="neg_log_loss", **options)
    assert (tested.comparisons[0].p_value, tested.comparisons[0].verdict) == (None, "cannot tell")
    assert tested.recommendation.name == "GaussianNB"
    assert "use folds" in tested.notes[-1]


def test_the_baseline_answers_with_the_commonest_training_class():
    labels = np.repeat([0, 1, 2], [20, 100, 30])
    assert mcframe.compare(X, labels, **FIXED).datasets[0].baseline.score == pytest.approx(2 / 3)
    balanced = mcframe.compare(X, labels, metric=make_scorer(balanced_accuracy_score), **FIXED)
    assert balanced.datasets[0].baseline.score == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": np.zeros(150)}, "only one class"),
        ({"folds": 1}, "folds must be"),
        ({"margin": -1}, "margin must be"),
        ({"margin": 2}, "give 0.02"),
        ({"metric": "acuracy"}, "did you mean 'accuracy'"),
        ({"scale": "quantile"}, "Unknown scale"),
        ({"groups": [1, 2]}, "one value for each"),
        ({"groups": np.r_[np.nan, np.arange(149)]}, "missing values"),
        ({"groups": np.zeros(150)}, "too few groups"),
        ({"test": (X, y), "folds": 3}, "the place of folds"),
        ({"kernels": "precomputed"}, "not 150 × 4"),
        ({"X": X @ X.T, "kernels": "precomputed", "test": (X, y)}, "test rows × training rows"),
        ({"kernels": ["precomputed", "rbf"]}, "a run of its own"),
        ({"y": None}, "as X and y"),
        ({"X": [], "y": None}, "no data"),
    ],
)
def test_wrong_input_gets_one_sentence(options, message):
    with pytest.raises(mcframe.InputError, match=message):
        mcframe.compare(**({"X": X, "y": y} | options))
