"""Candidates across data sets: one score a set, Friedman's test, and then Wilcoxon's on each pair."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from mcframe.comparison.judging.significance import LEVEL, wilcoxon
from mcframe.comparison.judging.verdicts import judge_family
from mcframe.report.records import Comparison, Ranking
from mcframe.runtime.arrays import Array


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
