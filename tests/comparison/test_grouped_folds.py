"""Grouped folds are drawn anew and stay even, and repeats of few groups do not make a winner of luck."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.model_selection import StratifiedGroupKFold

import mcframe
from mcframe.comparison.verdicts import PairedTests, ScoredCandidate
from mcframe.reading.dataset import Dataset
from mcframe.search.splits import EvaluationSettings, split_dataset

#: The sizes of the groups, and whether a group holds one class only.
STRUCTURES = {
    "5 uneven": (lambda rng: rng.integers(20, 81, 5), False),
    "6 uneven": (lambda rng: rng.integers(20, 81, 6), False),
    "8 uneven": (lambda rng: rng.integers(20, 81, 8), False),
    "12 uneven": (lambda rng: rng.integers(20, 81, 12), False),
    "12 of one class": (lambda rng: rng.integers(20, 81, 12), True),
    "20 heavy-tailed": (lambda rng: np.ceil(rng.lognormal(3, 1, 20)).astype(int), False),
    "60 even": (lambda rng: np.full(60, 10), False),
}


def draw(structure, rng, classes=2):
    sizes, pure = STRUCTURES[structure]
    groups = np.repeat(np.arange((sizes := sizes(rng)).size), sizes)
    return groups % classes if pure else rng.integers(classes, size=groups.size), groups


def trial_of(y, groups, **evaluation):
    return split_dataset(Dataset("d", np.zeros((y.size, 1)), y, (), groups=groups), EvaluationSettings(**evaluation))


def partitions_of(dataset):
    folds = [frozenset(split.test.tolist()) for split in dataset.splits]
    return [frozenset(folds[start : start + dataset.folds]) for start in range(0, len(folds), dataset.folds)]


def threshold(rng, y, groups, splits, accuracy=0.8, group_effect=0.7):
    """Learns one threshold. Each group shifts the feature, and changes how far it sets the two classes apart."""
    shift, sharpness = rng.normal(0, group_effect, (2, groups.max() + 1))[:, groups]
    x = rng.normal(size=y.size) + shift + (2 * stats.norm.ppf(accuracy) + sharpness) * (y - 0.5)
    middles = [np.mean(np.bincount(y[s.train], x[s.train]) / np.bincount(y[s.train])) for s in splits]
    return [(x[s.test] > middle).astype(int) for s, middle in zip(splits, middles, strict=True)]


def least_squares(rng, y, groups, splits):
    """Learns from six features, in which each group has its own centre for each class. Few groups sway it much."""
    centres = 1.5 * np.eye(3, 6) + rng.normal(0, 0.7, (groups.max() + 1, 3, 6))
    X = np.c_[centres[groups, y] + rng.normal(size=(y.size, 6)), np.ones(y.size)]
    weights = [np.linalg.solve((A := X[s.train]).T @ A, A.T @ np.eye(3)[y[s.train]]) for s in splits]
    return [(X[s.test] @ own).argmax(axis=1) for s, own in zip(splits, weights, strict=True)]


def simulate(structure, runs, learners, classes):
    """The verdicts of 10 × 5 grouped folds on two learners, each of which draws features of its own."""
    verdicts = []
    for run in range(runs):
        rng, entrants = np.random.default_rng([run, classes]), []
        y, groups = draw(structure, rng, classes)
        dataset = trial_of(y, groups, repeats=10, seed=run)
        for name, learner in zip("ab", learners, strict=True):
            given = learner(rng, y, groups, dataset.splits)
            scores = [np.mean(y[s.test] == own) for s, own in zip(dataset.splits, given, strict=True)]
            entrants.append(ScoredCandidate(name, np.array(scores), given))
        verdicts.append(PairedTests(dataset, EvaluationSettings(), 0.01, entrants).compare_all(entrants)[0].verdict)
    return np.array(verdicts)


@pytest.mark.parametrize(("learner", "classes"), [(threshold, 2), (least_squares, 3)])
@pytest.mark.slow
def test_equal_classifiers_on_few_groups_rarely_get_a_winner(learner, classes):
    structures = ("5 uneven", "12 uneven", "12 of one class")
    verdicts = [simulate(structure, 40, [learner] * 2, classes) for structure in structures]
    assert np.isin(verdicts, ["better", "worse"]).mean() <= 0.07


def test_a_gap_of_fifteen_points_is_found_on_twelve_groups():
    learners = [functools.partial(threshold, accuracy=accuracy, group_effect=0.2) for accuracy in (0.9, 0.75)]
    assert (simulate("12 uneven", 30, learners, 2) == "better").mean() >= 0.9


@pytest.mark.parametrize("structure", ["12 uneven", "12 of one class", "20 heavy-tailed"])
def test_each_repeat_has_new_folds_that_are_as_even_as_scikit_learns(structure):
    def unevenness(tests):
        shares = [np.bincount(y[test], minlength=3) / np.bincount(y) for test in tests]
        return np.std(shares)

    ours, theirs = [], []
    for seed in range(5):
        y, groups = draw(structure, np.random.default_rng(seed), classes=3)
        dataset = trial_of(y, groups, repeats=10, seed=seed)
        assert len(set(partitions_of(dataset))) == dataset.repeats == 10
        assert len(frozenset().union(*partitions_of(dataset))) >= 20
        ours.append(unevenness(split.test for split in dataset.splits))
        theirs.append(unevenness(test for _, test in StratifiedGroupKFold(5).split(y, y, groups)))
    assert np.mean(ours) <= 1.1 * np.mean(theirs)


@given(st.integers(0, 10_000), st.integers(2, 7), st.integers(2, 12), st.integers(2, 5))
def test_any_groups_give_whole_partitions_with_no_empty_fold(seed, folds, n_groups, classes):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(n_groups), np.ceil(rng.lognormal(1, 1.5, n_groups)).astype(int) + 9))
    y = np.r_[0, 1, rng.choice(classes, groups.size - 2, p=rng.dirichlet(np.full(classes, 0.5)))]
    dataset = trial_of(y, groups.astype(str), folds=folds, repeats=4, seed=seed)
    assert dataset.folds == min(folds, n_groups)
    found = partitions_of(dataset)
    assert len(set(found)) == len(found)
    for partition in found:
        assert len(partition) == dataset.folds
        assert all(partition)
        assert sorted(row for fold in partition for row in fold) == list(range(y.size))
    assert not any(set(groups[split.train]) & set(groups[split.test]) for split in dataset.splits)


@pytest.mark.parametrize("seed", range(5))
def test_a_class_in_as_many_groups_as_folds_is_in_every_fold(seed):
    y, groups = draw("12 of one class", np.random.default_rng(seed))
    assert all(np.unique(y[split.test]).size == 2 for split in trial_of(y, groups, repeats=10, seed=seed).splits)


def test_the_seed_alone_decides_the_folds():
    y, groups = draw("12 uneven", np.random.default_rng(0))
    first, again, other = (partitions_of(trial_of(y, groups, repeats=3, seed=seed)) for seed in (0, 0, 1))
    assert first == again != other
    assert partitions_of(trial_of(y, groups)) == first[:1]


def test_as_many_folds_as_groups_count_once():
    rng = np.random.default_rng(0)
    y, groups = draw("5 uneven", rng, classes=3)
    X = rng.normal(size=(y.size, 2)) + y[:, None]
    options = {"groups": groups, "strategies": ["adag", "parzen"], "params": {"C": 1, "gamma": 3}}
    once, often = (mcframe.compare(X, y, repeats=repeats, **options) for repeats in (1, 10))
    assert often.comparisons == once.comparisons
    assert often.predictions() == once.predictions()
    assert (often.settings.repeats, often.datasets[0].repeats) == (10, 1)
    assert "The 10 repeats gave only 1 different partition" in often.notes[0]


def test_a_partition_of_a_few_rows_counts_once_too():
    dataset = trial_of(np.array([0, 0, 1, 1]), None, folds=2, repeats=20)
    assert dataset.repeats == len(set(partitions_of(dataset))) == 2
