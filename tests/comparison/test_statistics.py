"""The tests and metrics agree with SciPy, scikit-learn and a worked example, and hold their error rates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from sklearn import metrics

from mcframe.comparison import significance
from mcframe.comparison.significance import resample_named
from mcframe.comparison.verdicts import PairedTests, ScoredCandidate, judge_family, rank
from mcframe.reading.dataset import Dataset
from mcframe.report.records import versus
from mcframe.search.metrics import score_labels
from mcframe.search.splits import EvaluationSettings, split_dataset

ORACLES = {
    "accuracy": metrics.accuracy_score,
    "balanced-accuracy": metrics.balanced_accuracy_score,
    "macro-f1": lambda truth, given: metrics.f1_score(truth, given, average="macro"),
    "mcc": metrics.matthews_corrcoef,
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("metric", ORACLES)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_named_metrics_are_scikit_learns(metric, pairs):
    truth, predicted = np.array(pairs).T
    assert score_labels(metric, truth, predicted, 5) == pytest.approx(ORACLES[metric](truth, predicted))


def test_the_corrected_t_test_gives_the_worked_example():
    differences = np.array([0.02, 0, 0.01, 0.03, -0.01, 0.02, 0.01, 0, 0.02, 0.01])
    found = significance.corrected_t(differences, 1 / 4, 0.01)
    assert significance.corrected_error(differences, 1 / 4) == pytest.approx(0.0070828, abs=1e-7)
    assert found.p_value == pytest.approx(0.15483, abs=1e-5)
    assert found.probabilities == pytest.approx((0.00792, 0.43750, 0.55458), abs=1e-5)
    assert found.half_width == pytest.approx(0.0070828 * stats.t.ppf(0.975, 9), rel=1e-4)


def test_one_row_more_in_every_fold_is_not_certainty():
    assert significance.corrected_t(np.full(3, 1 / 30), 1 / 2, 0.01, test_rows=30).p_value > 0.2
    assert significance.corrected_t(np.full(5, 2 / 3), 1 / 4, 0.01, test_rows=30).p_value < 0.001


@given(st.integers(0, 40), st.integers(1, 40))
def test_mcnemar_is_the_exact_binomial_test(won, lost):
    first = np.repeat([True, False, True], [won, lost, 50])
    second = np.repeat([False, True, True], [won, lost, 50])
    found = significance.mcnemar(first, second, 0.01)
    assert found.discordant == (won, lost)
    assert found.p_value == pytest.approx(stats.binomtest(won, won + lost).pvalue)


def test_holm_steps_down_and_never_reorders():
    assert significance.holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


@given(st.integers(0, 50))
def test_wilsons_interval_is_scipys(right):
    expected = stats.binomtest(right, 50).proportion_ci(method="wilson")
    assert significance.wilson_interval(right / 50, 50) == pytest.approx(tuple(expected), abs=1e-9)


def test_a_small_but_certain_difference_is_equivalent():
    pair = judge_family("d", {("a", "b"): significance.corrected_t(np.array([2, 3, 2, 3, 2]) / 1000, 1 / 4, 0.01)})[0]
    assert pair.p_value < 0.05
    assert pair.verdict == "equivalent"


def test_a_comparison_reads_the_same_from_either_side():
    a, b = np.array([0.9, 0.92, 0.88, 0.91, 0.9]), np.array([0.8, 0.8, 0.79, 0.82, 0.78])
    forward = judge_family("d", {("a", "b"): significance.corrected_t(a - b, 1 / 4, 0.01)})
    (backward,) = judge_family("d", {("b", "a"): significance.corrected_t(b - a, 1 / 4, 0.01)})
    assert versus(forward, "d", "b", "a") == backward
    assert backward.verdict == "worse"


def simulate(runs, accuracies, rows, train_rows=None, **evaluation):
    """The verdicts on two classifiers of these true accuracies, over so many data sets."""
    y, evaluation = np.arange(rows) % 2, EvaluationSettings(**evaluation)
    dataset = split_dataset(Dataset("d", np.zeros((rows, 1)), y, (), train_rows=train_rows), evaluation)
    verdicts, rng = [], np.random.default_rng(0)
    for _ in range(runs):
        entrants = []
        for name, accuracy in zip("ab", accuracies, strict=True):
            # Each learns one threshold, on a feature of its own, midway between the classes' training means.
            x = rng.normal(size=rows) + 2 * stats.norm.ppf(accuracy) * y
            middles = [np.mean([x[s.train][y[s.train] == k].mean() for k in (0, 1)]) for s in dataset.splits]
            given = [(x[s.test] > middle).astype(int) for s, middle in zip(dataset.splits, middles, strict=True)]
            scores = [
                score_labels(evaluation.metric, y[s.test], p, 2) for s, p in zip(dataset.splits, given, strict=True)
            ]
            entrants.append(ScoredCandidate(name, np.array(scores), given))
        verdicts.append(PairedTests(dataset, evaluation, 0.01, entrants).compare_all(entrants)[0].verdict)
    return np.array(verdicts)


PROTOCOLS = {
    "folds": {},
    "repeats": {"repeats": 4},
    "test set": {"train_rows": 200},
    "bootstrap": {"train_rows": 200, "metric": "macro-f1"},
}


@pytest.mark.parametrize("evaluation", PROTOCOLS.values(), ids=PROTOCOLS)
@pytest.mark.slow
def test_equal_classifiers_rarely_get_a_winner(evaluation):
    assert np.isin(simulate(500, (0.8, 0.8), 500, **evaluation), ["better", "worse"]).mean() <= 0.07


@pytest.mark.parametrize("evaluation", PROTOCOLS.values(), ids=PROTOCOLS)
def test_a_gap_of_ten_points_is_found(evaluation):
    verdicts = simulate(100, (0.9, 0.8), 1500, **evaluation)
    assert (verdicts == "better").mean() >= 0.9
    assert "worse" not in verdicts


@pytest.mark.parametrize("evaluation", PROTOCOLS.values(), ids=PROTOCOLS)
def test_identical_predictions_are_equivalent_and_a_perfect_score_is_not_certain(evaluation):
    options, y = dict(evaluation), np.arange(300) % 3
    data = Dataset("d", np.zeros((300, 1)), y, (), train_rows=options.pop("train_rows", None))
    dataset = split_dataset(data, EvaluationSettings(**options))
    twins = [ScoredCandidate(name, np.ones(len(dataset.splits)), [y[s.test] for s in dataset.splits]) for name in "ab"]
    judge = PairedTests(dataset, EvaluationSettings(**options), 0.01, twins)
    (pair,) = judge.compare_all(twins)
    assert (pair.verdict, pair.p_value, pair.difference, pair.interval) == ("equivalent", 1, 0, [0, 0])
    low, high = judge.interval(twins[0])
    assert 0.95 < low < 0.99
    assert high == 1


def test_resampling_patterns_is_resampling_rows():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=200)
    a, b = (np.where(rng.random(200) < share, truth, rng.integers(3, size=200)) for share in (0.8, 0.6))
    plain = [
        score_labels("mcc", truth[rows], a[rows], 3) - score_labels("mcc", truth[rows], b[rows], 3)
        for rows in rng.integers(200, size=(2000, 200))
    ]
    first, second = resample_named("mcc", truth, [a, b], 3, 0)
    assert stats.ks_2samp(first - second, plain).pvalue > 0.01


def test_ranks_and_tests_across_data_sets_are_scipys():
    rng = np.random.default_rng(0)
    scores = rng.uniform(0.6, 0.9, (12, 1)) + rng.normal(0, 0.02, (12, 3)) + [0, 0.1, 0.1]
    ranking = rank(["low", "b", "c"], scores, 0.01)
    assert ranking.mean_ranks["low"] == 3
    assert ranking.friedman_p_value == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    pair = versus(ranking.comparisons, None, "b", "c")
    assert pair.raw_p_value == pytest.approx(stats.wilcoxon(scores[:, 1], scores[:, 2]).pvalue)
    assert versus(ranking.comparisons, None, "low", "b").verdict == "worse"
    assert [set(clique) for clique in ranking.cliques] == [{"b", "c"}]
    assert ranking.critical_difference == pytest.approx(2.3437 * np.sqrt(3 * 4 / (6 * 12)), abs=1e-3)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_the_sets_needed_are_the_fewest_that_can_show_a_winner(count):
    def ranking(sets):
        return rank("abcde"[:count], 0.5 + np.outer(np.linspace(0.05, 0.1, sets), np.arange(count)), 0.01)

    needed = ranking(2).datasets_needed
    assert {pair.verdict for pair in ranking(needed).comparisons} == {"better"}
    assert min(pair.p_value for pair in ranking(needed - 1).comparisons) >= 0.05


def test_equal_scores_on_every_data_set_give_no_nan():
    ranking = rank("abc", np.full((8, 3), 0.9), 0.01)
    assert ranking.friedman_p_value == 1
    assert {(pair.p_value, pair.verdict) for pair in ranking.comparisons} == {(1, "equivalent")}


def verdict_on(first, second, y, train_rows=None, **evaluation):
    """The comparison of two classifiers that give these labels to the rows whenever they are tested."""
    evaluation = EvaluationSettings(**evaluation)
    dataset = split_dataset(Dataset("d", np.zeros((y.size, 1)), y, (), train_rows=train_rows), evaluation)
    entrants = []
    for name, labels in {"a": first, "b": second}.items():
        scores = [score_labels(evaluation.metric, y[s.test], labels[s.test], 3) for s in dataset.splits]
        entrants.append(ScoredCandidate(name, np.array(scores), [labels[s.test] for s in dataset.splits]))
    return PairedTests(dataset, evaluation, 0.01, entrants).compare_all(entrants)[0]


@pytest.mark.parametrize("metric", ["accuracy", "balanced-accuracy"])
@pytest.mark.parametrize("evaluation", [{"train_rows": 10}, {}, {"repeats": 3}], ids=["test set", "folds", "repeats"])
def test_the_same_few_rows_right_with_other_predictions_are_not_equivalent(evaluation, metric):
    y, wrong = np.arange(30) % 3, np.arange(30) >= 26
    pair = verdict_on((y + wrong) % 3, (y + 2 * wrong) % 3, y, metric=metric, **evaluation)
    assert (pair.difference, pair.verdict) == (0, "cannot tell")
    assert pair.interval[0] < -0.1 < 0.1 < pair.interval[1]


@pytest.mark.parametrize("evaluation", [{"train_rows": 10}, {"train_rows": 10, "metric": "macro-f1"}, {}])
def test_the_same_many_rows_right_are_equivalent(evaluation):
    y, wrong = np.arange(6000) % 3, np.arange(6000) >= 5994
    assert verdict_on((y + wrong) % 3, (y + 2 * wrong) % 3, y, **evaluation).verdict == "equivalent"


@pytest.mark.parametrize("evaluation", [{"train_rows": 10}, {"train_rows": 10, "metric": "macro-f1"}, {"folds": 2}])
@pytest.mark.parametrize("right", [0, 1])
def test_no_interval_passes_the_largest_possible_difference(evaluation, right):
    y = np.arange(30) % 3
    poor = (y + (np.arange(30) < 30 - right)) % 3
    for pair in (verdict_on(y, poor, y, **evaluation), verdict_on(poor, y, y, **evaluation)):
        assert -1 <= pair.interval[0] <= pair.difference <= pair.interval[1] <= 1
        assert pair.interval[1] - pair.interval[0] > 0.1


def mcnemar_interval(won, lost, rows):
    counts = [won, lost, rows - won - lost]
    return significance.mcnemar(
        np.repeat([True, False, True], counts), np.repeat([False, True, True], counts), 0
    ).interval


@given(st.integers(0, 12), st.integers(0, 12), st.integers(1, 200))
def test_mcnemars_interval_ends_where_the_score_test_rejects(won, lost, agreed):
    rows = won + lost + agreed
    for delta, side in zip(mcnemar_interval(won, lost, rows), (1, -1), strict=True):
        # The likeliest shares with this difference, by brute force.
        losing = np.linspace(max(0, -delta), (1 - delta) / 2, 200_001)
        shares = np.array([losing + delta, losing, 1 - 2 * losing - delta]).clip(0)
        likeliest = losing[special.xlogy([[won], [lost], [agreed]], shares).sum(axis=0).argmax()]
        z = (won - lost - rows * delta) / np.sqrt(rows * (2 * likeliest + delta * (1 - delta)))
        assert z == pytest.approx(side * stats.norm.ppf(0.975), abs=2e-3)


def test_mcnemars_interval_covers_the_truth_on_twenty_rows():
    tables = np.array([(won, lost, 20 - won - lost) for won in range(21) for lost in range(21 - won)])
    low, high = np.array([mcnemar_interval(won, lost, 20) for won, lost, _ in tables]).T
    coverage = [
        stats.multinomial.pmf(tables, 20, [win, lose, 1 - win - lose])[(low <= win - lose) & (win - lose <= high)].sum()
        for win in np.linspace(0.01, 0.81, 17)
        for lose in (0.001, 0.02, 0.08, 0.15)
    ]
    assert min(coverage) > 0.92
    assert np.mean(coverage) > 0.95


@given(st.lists(st.integers(-4, 4), min_size=2, max_size=13))
def test_wilcoxons_p_with_ties_is_that_over_all_choices_of_signs(points):
    signed = np.array([point for point in points if point])
    ranks = stats.rankdata(np.abs(signed))
    sums = (np.arange(2**signed.size)[:, None] >> np.arange(signed.size) & 1) @ ranks
    observed = ranks[signed > 0].sum()
    expected = min(1, 2 * min((sums <= observed).mean(), (sums >= observed).mean()))
    assert significance.wilcoxon(np.array(points) / 100, 0.01).p_value == pytest.approx(expected)


@pytest.mark.parametrize(("sets", "digits"), [(13, 9), (14, 2), (50, 9), (51, 9)])
def test_wilcoxons_p_is_scipys(sets, digits):
    differences = np.random.default_rng(sets).normal(0.01, 0.03, sets).round(digits) + 1e-3 * (digits == 2)
    expected = stats.wilcoxon(differences.round(12)).pvalue
    assert significance.wilcoxon(differences, 0.01).p_value == pytest.approx(expected)


def test_thirteen_tied_differences_are_not_left_to_scipys_slow_permutation_test(monkeypatch):
    monkeypatch.setattr(stats, "wilcoxon", None)
    assert significance.wilcoxon(np.r_[1, 1:13] / 100, 0.01).p_value == pytest.approx(2 / 2**13)
