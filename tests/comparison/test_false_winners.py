"""Equally good classifiers get a winner in about 5% of runs at most, however the rows are split; real gaps get one."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import ShuffleSplit

import mcframe
from given import dataset as dataset_of
from mcframe.comparison.significance import corrected_t
from mcframe.comparison.verdicts import PairedTests, ScoredCandidate, judge_family
from mcframe.search.splits import EvaluationSettings, split_dataset

KINDS = ("stratified", "repeated", "copies", "grouped", "forward", "grouped forward", "splitter", "test set")
ROWS, RUNS = 400, 400


def has_winner(kind, candidates, seed):
    """Each candidate is least squares on features of its own. All are drawn alike, with effects of groups and time."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=ROWS)
    X = rng.normal(size=(ROWS, candidates, 4)) + 0.5 * y[:, None, None]
    groups = rng.integers(40, size=ROWS) if "grouped" in kind else None
    if groups is not None:
        X += 0.7 * rng.normal(size=(40, candidates, 4))[groups]
    if "forward" in kind:
        X += rng.normal(size=X.shape).cumsum(axis=0) / ROWS**0.5
    if kind == "copies":
        X, y = (values[np.arange(ROWS) // 3] for values in (X, y))
    data = dataset_of(X.reshape(ROWS, -1), y, groups, time=np.arange(ROWS) if "forward" in kind else None)
    evaluation = EvaluationSettings(
        folds=ShuffleSplit(10, test_size=0.2, random_state=seed) if kind == "splitter" else None,
        repeats=4 if kind == "repeated" else 1,
        seed=seed,
        duplicates="auto" if kind == "copies" else "keep",
    )
    test = data.take(np.arange(200, ROWS)) if kind == "test set" else None
    dataset = split_dataset(data.take(np.arange(200)) if test else data, evaluation, test)
    scored = []
    for number in range(candidates):
        Z = np.column_stack([X[:, number], np.ones(ROWS)])
        given = [Z[one.test] @ np.linalg.lstsq(Z[one.train], y[one.train] - 0.5)[0] > 0 for one in dataset.splits]
        scores = [np.mean(own == y[one.test]) for own, one in zip(given, dataset.splits, strict=True)]
        scored.append(ScoredCandidate(str(number), np.array(scores), given))
    best = max(scored, key=lambda one: one.scores.mean()).name
    pairs = PairedTests(dataset, evaluation, 0.01, scored).compare_all(scored, best)
    return any(pair.verdict in ("better", "worse") for pair in pairs)


@pytest.mark.slow
@pytest.mark.parametrize("candidates", [2, 5, 10])
@pytest.mark.parametrize("kind", KINDS)
def test_equally_good_classifiers_seldom_get_a_winner(kind, candidates):
    # 7% is two standard errors above 5%, for so many runs.
    assert np.mean([has_winner(kind, candidates, seed) for seed in range(RUNS)]) <= 0.07


@pytest.mark.parametrize(("classes", "each"), [(10, 3), (10, 2), (3, 5)])
def test_a_perfect_score_beats_the_commonest_class(classes, each):
    y = np.arange(classes * each) % classes
    result = mcframe.compare(50 * np.eye(classes)[y] + np.random.default_rng(0).normal(size=(y.size, classes)), y)
    assert result.recommendation.name in result.datasets[0].baseline.beaten_by
    assert "not shown" not in result.recommendation.reason


def test_a_gap_of_61_give_or_take_23_points_is_worse_among_ten_candidates():
    gap = corrected_t(0.61 + 0.0781 * np.arange(-2, 3), 1 / 4, 0.01)
    assert (gap.difference, gap.half_width) == pytest.approx((0.61, 0.23), abs=0.001)
    alike = corrected_t(0.03 * np.arange(-2, 3), 1 / 4, 0.01)
    tests = {(str(a), str(b)): gap if (a, b) == (0, 9) else alike for a in range(10) for b in range(a + 1, 10)}
    assert judge_family("data", tests, best="0")[8].verdict == "better"


def test_of_equal_scores_the_recommended_one_is_the_best():
    for prefer in "score", "cost":
        options = {"strategies": ["ddag", "lazy-wins", "max-wins"], "params": {"C": 1, "gamma": 0.25}}
        result = mcframe.compare("iris", prefer=prefer, against=[DummyClassifier()], **options)
        assert len({row.score for row in result.results[:3]}) == 1
        assert result.datasets[0].best == result.recommendation.name
