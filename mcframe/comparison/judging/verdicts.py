"""From the scores on one data set to intervals and a verdict on each pair."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mcframe.arrays import Array
from mcframe.comparison.judging import statistics
from mcframe.comparison.judging.resampling import resample_named, resample_scorer
from mcframe.comparison.judging.statistics import LEVEL, NO_CEILING, Ceiling, Evidence
from mcframe.comparison.records import Comparison
from mcframe.selection.metrics import widest_gap
from mcframe.selection.splits import EvaluationSettings, SplitDataset


@dataclass(frozen=True, eq=False)
class Entrant:
    """Something that was scored on every split."""

    name: str
    scores: Array
    #: The class numbers given to each split's test rows.
    predicted: Sequence[Array]


class Judge:
    """The tests that suit how one data set was split and scored."""

    def __init__(
        self, trial: SplitDataset, protocol: EvaluationSettings, margin: float, entrants: Sequence[Entrant]
    ) -> None:
        self.trial, self.metric, self.margin, self.seed = trial, protocol.metric, margin, protocol.seed
        self.ceiling = _ceiling(trial)
        self.test_rows = float(np.mean([split.test.size for split in trial.splits]))
        self.test_ratio = self.test_rows / float(np.mean([split.train.size for split in trial.splits]))
        self.distinct_rows = round(self.test_rows * (trial.folds or 1))
        self.truth = trial.labels[trial.splits[0].test]
        self.resampled: dict[Entrant, Array | None] = {}
        if trial.folds is None and self.metric != "accuracy" and entrants:
            self.resampled = dict(zip(entrants, self._resample(entrants), strict=True))

    def _resample(self, entrants: Sequence[Entrant]) -> Sequence[Array | None]:
        classes, truth, seed = self.trial.classes, self.truth, self.seed
        if callable(self.metric):
            return [resample_scorer(self.metric, classes, truth, e.predicted[0], e.scores[0], seed) for e in entrants]
        return resample_named(self.metric, truth, [entrant.predicted[0] for entrant in entrants], classes.size, seed)

    def interval(self, entrant: Entrant) -> list[float] | None:
        """The 95% interval of a score, or None for a scorer that cannot be resampled."""
        ends: list[float] = []
        score = float(entrant.scores.mean())
        if self.trial.folds:
            ends += statistics.fold_interval(entrant.scores, self.test_ratio, self.ceiling)
        elif (resampled := self.resampled.get(entrant)) is not None:
            if not callable(self.metric):  # The paired resamples depend on who else is compared.
                (resampled,) = resample_named(
                    self.metric, self.truth, [entrant.predicted[0]], self.trial.classes.size, self.seed
                )
            ends += [score, *np.quantile(resampled, [LEVEL / 2, 1 - LEVEL / 2]).tolist()]
        if callable(self.metric):
            return [min(ends), max(ends)] if ends else None
        # A few folds can agree by luck. No score is surer than its number of rows allows.
        ends += statistics.wilson_interval(min(score, 1.0), self.distinct_rows) if score >= 0 else [score]
        return [max(min(ends), -1.0 if self.metric == "mcc" else 0.0), min(max(ends), 1.0)]

    def evidence(self, a: Entrant, b: Entrant) -> Evidence:
        """The test of one pair."""
        differing = int((np.concatenate(a.predicted) != np.concatenate(b.predicted)).sum())
        evidence = self._test(a, b, differing)
        if not differing and not evidence.difference and not self.trial.folds and evidence.interval:
            return replace(evidence, interval=(0.0, 0.0), within=True)
        return evidence.bounded(widest_gap(self.metric))

    def _test(self, a: Entrant, b: Entrant, differing: int) -> Evidence:
        if self.trial.folds:
            disagreement = differing / (self.test_rows * len(self.trial.splits))
            return statistics.corrected_t(
                a.scores - b.scores, self.test_ratio, self.margin, self.test_rows, disagreement, self.ceiling
            )
        if self.metric == "accuracy":
            return statistics.mcnemar(a.predicted[0] == self.truth, b.predicted[0] == self.truth, self.margin)
        difference, first, second = float(a.scores[0] - b.scores[0]), self.resampled[a], self.resampled[b]
        if first is None or second is None:
            return Evidence("none", difference)
        return statistics.paired_bootstrap(difference, first - second, self.truth.size, differing, self.margin)

    def compare(self, pairs: Sequence[tuple[Entrant, Entrant]]) -> list[Comparison]:
        """The verdicts on one family of pairs."""
        return judge_family(self.trial.data.name, {(a.name, b.name): self.evidence(a, b) for a, b in pairs})

    def compare_all(self, entrants: Sequence[Entrant]) -> list[Comparison]:
        """The verdict on every pair."""
        return self.compare(list(itertools.combinations(entrants, 2)))


def _ceiling(trial: SplitDataset) -> Ceiling:
    if trial.data.groups is None or trial.folds is None:
        return NO_CEILING
    rows = np.concatenate([trial.splits[0].train, trial.splits[0].test])
    return Ceiling.of_groups(np.unique(trial.data.groups[rows], return_counts=True)[1], trial.folds)


def judge_family(dataset: str | None, tests: dict[tuple[str, str], Evidence]) -> list[Comparison]:
    """Verdicts from tests, with Holm's correction over all of them."""
    corrected = statistics.holm([1.0 if test.p_value is None else test.p_value for test in tests.values()])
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
