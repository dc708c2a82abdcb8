"""The verdicts on pairs of candidates: on one data set, and by their ranks across several."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from mcframe.comparison import significance
from mcframe.comparison.significance import (
    LEVEL,
    NO_CEILING,
    Ceiling,
    Evidence,
    resample_named,
    resample_scorer,
    wilcoxon,
)
from mcframe.report.records import Comparison, Ranking
from mcframe.runtime.arrays import Array
from mcframe.search.metrics import widest_gap
from mcframe.search.splits import EvaluationSettings, SplitDataset

#: With so few folds a t-test is too weak to be corrected for pairs that no table shows.
_FEW_FOLDS = 5


@dataclass(frozen=True, eq=False)
class ScoredCandidate:
    """A candidate, or the baseline, that was scored on every split."""

    name: str
    scores: Array
    #: The class numbers given to each split's test rows.
    predicted: Sequence[Array]


class PairedTests:
    """The tests that suit how one data set was split and scored."""

    def __init__(
        self, dataset: SplitDataset, evaluation: EvaluationSettings, margin: float, scored: Sequence[ScoredCandidate]
    ) -> None:
        self.dataset, self.metric, self.margin, self.seed = dataset, evaluation.metric, margin, evaluation.seed
        self.ceiling = _ceiling(dataset)
        self.test_rows = float(np.mean([split.test.size for split in dataset.splits]))
        self.test_ratio = self.test_rows / float(np.mean([split.train.size for split in dataset.splits]))
        self.distinct_rows = np.unique(np.concatenate([split.test for split in dataset.splits])).size
        self.truth = dataset.labels[dataset.splits[0].test]
        self.resampled: dict[ScoredCandidate, Array | None] = {}
        if dataset.folds is None and self.metric != "accuracy" and scored:
            self.resampled = dict(zip(scored, self._resample(scored), strict=True))

    def _resample(self, scored: Sequence[ScoredCandidate]) -> Sequence[Array | None]:
        classes, truth, seed = self.dataset.classes, self.truth, self.seed
        if callable(self.metric):
            return [resample_scorer(self.metric, classes, truth, e.predicted[0], e.scores[0], seed) for e in scored]
        return resample_named(self.metric, truth, [candidate.predicted[0] for candidate in scored], classes.size, seed)

    def interval(self, candidate: ScoredCandidate) -> list[float] | None:
        """Return the 95% interval of a score, or None for a scorer that cannot be resampled."""
        ends: list[float] = []
        score = float(candidate.scores.mean())
        if self.dataset.folds:
            ends += significance.fold_interval(candidate.scores, self.test_ratio, self.ceiling)
        elif (resampled := self.resampled.get(candidate)) is not None:
            if not callable(self.metric):  # The paired resamples depend on who else is compared.
                (resampled,) = resample_named(
                    self.metric, self.truth, [candidate.predicted[0]], self.dataset.classes.size, self.seed
                )
            ends += [score, *np.quantile(resampled, [LEVEL / 2, 1 - LEVEL / 2]).tolist()]
        if callable(self.metric):
            return [min(ends), max(ends)] if ends else None
        # A few folds can agree by luck. No score is surer than its number of rows allows.
        ends += significance.wilson_interval(min(score, 1.0), self.distinct_rows) if score >= 0 else [score]
        return [max(min(ends), -1.0 if self.metric == "mcc" else 0.0), min(max(ends), 1.0)]

    def evidence(self, a: ScoredCandidate, b: ScoredCandidate) -> Evidence:
        """Test one pair."""
        differing = int((np.concatenate(a.predicted) != np.concatenate(b.predicted)).sum())
        evidence = self._test(a, b, differing)
        if not differing and not evidence.difference and not self.dataset.folds and evidence.interval:
            return replace(evidence, interval=(0.0, 0.0), within=True)
        return evidence.bounded(widest_gap(self.metric))

    def _test(self, a: ScoredCandidate, b: ScoredCandidate, differing: int) -> Evidence:
        """Run the corrected t-test on folds; on one test set, McNemar's test for accuracy and else a bootstrap."""
        if self.dataset.folds:
            disagreement = differing / (self.test_rows * len(self.dataset.splits))
            return significance.corrected_t(
                a.scores - b.scores, self.test_ratio, self.margin, self.test_rows, disagreement, self.ceiling
            )
        if self.metric == "accuracy":
            return significance.mcnemar(a.predicted[0] == self.truth, b.predicted[0] == self.truth, self.margin)
        difference, first, second = float(a.scores[0] - b.scores[0]), self.resampled[a], self.resampled[b]
        if first is None or second is None:
            return Evidence("none", difference)
        return significance.paired_bootstrap(difference, first - second, self.truth.size, differing, self.margin)

    def compare_all(self, scored: Sequence[ScoredCandidate], best: str | None = None) -> list[Comparison]:
        """Judge every pair. The pairs of the ``best`` candidate are those that a table shows."""
        tests = {(a.name, b.name): self.evidence(a, b) for a, b in itertools.combinations(scored, 2)}
        return judge_family(self.dataset.data.name, tests, best if 1 < len(self.dataset.splits) <= _FEW_FOLDS else None)


def _ceiling(dataset: SplitDataset) -> Ceiling:
    """Limit what repeats are worth, if the rows come in groups."""
    if dataset.links.groups is None or dataset.folds is None:
        return NO_CEILING
    rows = np.unique(np.concatenate([split.test for split in dataset.splits]))
    return Ceiling.of_groups(np.unique(dataset.links.groups[rows], return_counts=True)[1], dataset.folds)


def judge_family(
    dataset: str | None, tests: dict[tuple[str, str], Evidence], best: str | None = None
) -> list[Comparison]:
    """Turn tests into verdicts, with Holm's correction over all of them.

    The pairs of the ``best`` candidate are corrected among themselves if that is milder, and doubled since the same
    scores chose it. That holds the error rate of the corrected t-test on a few folds, but not of a sharper test.
    """
    raw = {pair: 1.0 if test.p_value is None else test.p_value for pair, test in tests.items()}
    shown = [pair for pair in raw if best in pair]
    among_shown = dict(zip(shown, significance.holm([raw[pair] for pair in shown]), strict=True))
    corrected = [
        min(p, 2 * among_shown.get(pair, 1.0)) for pair, p in zip(raw, significance.holm([*raw.values()]), strict=True)
    ]
    comparisons = []
    for ((a, b), test), p_value in zip(tests.items(), corrected, strict=True):
        apart = "cannot tell" if p_value >= LEVEL else "better" if test.difference > 0 else "worse"
        comparisons.append(
            Comparison(
                dataset,
                a,
                b,
                test.difference,
                None if test.interval is None else list(test.interval),
                None if test.p_value is None else p_value,
                test.p_value,
                "equivalent" if test.within else apart,
                test.test,
                dict(zip(("worse", "equivalent", "better"), test.probabilities, strict=True))
                if test.probabilities
                else None,
                *(test.discordant or (None, None)),
            )
        )
    return comparisons


def rank(names: Sequence[str], scores: Array, margin: float, widest_gap: float = math.inf) -> Ranking:
    """Rank candidates from their scores, one row per data set and one column per candidate."""
    sets, count = scores.shape
    scores = scores.round(12)
    mean_ranks = stats.rankdata(-scores, axis=1).mean(axis=0)
    order = np.argsort(mean_ranks, kind="stable")
    friedman = None
    if count > 2:
        friedman = float(stats.friedmanchisquare(*scores.T).pvalue) if np.ptp(scores, axis=1).any() else 1.0
    tests = {
        (names[a], names[b]): wilcoxon(scores[:, a] - scores[:, b], margin).bounded(widest_gap)
        for a, b in itertools.combinations(order, 2)
    }
    # Winning on every one of n sets has p = 2^(1 − n), and Holm multiplies the smallest p by the number of pairs.
    needed = math.floor(math.log2(len(tests) / LEVEL)) + 2
    silenced: tuple[str, ...] = ()
    if sets < needed:
        silenced = ("better", "worse", "equivalent")
    elif friedman is not None and friedman >= LEVEL:
        silenced = ("better", "worse")
    comparisons = [
        replace(pair, verdict="cannot tell") if pair.verdict in silenced else pair for pair in judge_family(None, tests)
    ]
    gap = stats.studentized_range.ppf(1 - LEVEL, count, np.inf) * math.sqrt(count * (count + 1) / (12 * sets))
    ranks = {names[c]: float(mean_ranks[c]) for c in order}
    return Ranking(ranks, friedman, float(gap), needed, comparisons, _cliques(list(ranks), comparisons))


def _cliques(ranked: list[str], comparisons: Sequence[Comparison]) -> list[list[str]]:
    """Find the longest runs of neighbours in rank among which no verdict is "better" or "worse"."""
    apart = {(pair.a, pair.b) for pair in comparisons if pair.verdict in ("better", "worse")}
    cliques, reached = [], 0
    for start in range(len(ranked)):
        end = start + 1
        while end < len(ranked) and not any((name, ranked[end]) in apart for name in ranked[start:end]):
            end += 1
        if end > max(reached, start + 1):
            cliques.append(ranked[start:end])
        reached = max(reached, end)
    return cliques
