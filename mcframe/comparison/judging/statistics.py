"""Intervals and tests for scores that were measured on the same rows.

Folds overlap in their training rows, so their scores vary less than independent ones would. The
corrected t-test allows for that: se² = (1/J + n_test/n_train) · var(d), on J − 1 degrees of freedom.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from mcframe.arrays import Array

#: The error rate of every test. Intervals cover the rest.
LEVEL = 0.05
_Z = float(stats.norm.ppf(1 - LEVEL / 2))
#: Scores that differ by less than this differ by rounding alone.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Evidence:
    """What one test says about a difference, before the correction for the number of pairs."""

    test: str
    difference: float
    #: Half the width of the difference's interval. None where nothing could be tested.
    reach: float | None = None
    p_value: float | None = None
    #: Whether the difference is shown to lie within the margin.
    within: bool = False
    #: Of being worse by more than the margin, within it, and better by more than it.
    probabilities: tuple[float, float, float] | None = None
    #: The rows that only the first, and only the second, got right.
    discordant: tuple[int, int] | None = None


def corrected_error(values: Array, test_ratio: float) -> float:
    """The standard error of a mean over folds, where ``test_ratio`` is test rows over training rows."""
    return math.sqrt((1 / values.size + test_ratio) * float(np.var(values, ddof=1)))


def corrected_t(differences: Array, test_ratio: float, margin: float, test_rows: float = math.inf) -> Evidence:
    """The corrected t-test of one difference a fold, where a fold tests ``test_rows`` rows."""
    mean, error = float(differences.mean()), corrected_error(differences, test_ratio)
    mean = 0.0 if abs(mean) < _ROUNDING else mean
    if error < _ROUNDING:
        if mean == 0:
            return Evidence("corrected t", 0.0, 0.0, 1.0, True, (0.0, 1.0, 0.0))
        # The same gap in every fold is luck, not certainty: assume the least spread that such a gap has over the rows.
        variance = max(abs(mean) * (1 - abs(mean)) / test_rows, 1 / test_rows**2, _ROUNDING**2)
        error = math.sqrt((1 / differences.size + test_ratio) * variance)
    freedom = differences.size - 1
    worse, better = (float(stats.t.sf((margin + side * mean) / error, freedom)) for side in (1, -1))
    within = max(0.0, 1 - (worse + better))
    return Evidence(
        "corrected t",
        mean,
        error * float(stats.t.ppf(1 - LEVEL / 2, freedom)),
        2 * float(stats.t.sf(abs(mean) / error, freedom)),
        within >= 1 - LEVEL,
        (worse, within, better),
    )


def mcnemar(first_right: Array, second_right: Array, margin: float) -> Evidence:
    """McNemar's exact test of two accuracies, from which test rows each got right."""
    rows = first_right.size
    won, lost = int((first_right & ~second_right).sum()), int((second_right & ~first_right).sum())
    difference = (won - lost) / rows
    p_value = min(1.0, 2 * float(stats.binom.cdf(min(won, lost), won + lost, 0.5)))
    # Half a row is added to each cell of the 2 × 2 table, or a handful of rows would give too narrow an interval.
    reach = _Z * math.sqrt(won + lost + 1 - (won - lost) ** 2 / (rows + 2)) / (rows + 2) if won + lost else 0.0
    return Evidence("McNemar", difference, reach, p_value, abs(difference) + reach <= margin, None, (won, lost))


def paired_bootstrap(difference: float, resampled: Array, differing_rows: int, margin: float) -> Evidence:
    """The test of a difference whose values on resampled test rows are known."""
    error = float(resampled.std(ddof=1))
    p_value = 2 * float(stats.norm.sf(abs(difference) / error)) if error > _ROUNDING else float(difference == 0)
    # So many rows all favour one side by chance this often, whatever the normal curve says.
    p_value = min(1.0, max(p_value, 2.0 ** (1 - differing_rows)))
    return Evidence("paired bootstrap", difference, _Z * error, p_value, abs(difference) + _Z * error <= margin)


def wilcoxon(differences: Array, margin: float) -> Evidence:
    """Wilcoxon's signed-rank test of one difference a data set. The interval is that of their mean."""
    spread = corrected_t(differences, 0.0, margin)
    signed = differences.round(12)[differences.round(12) != 0]
    p_value = float(stats.wilcoxon(signed).pvalue) if signed.size > 1 else 1.0
    return Evidence("Wilcoxon", spread.difference, spread.reach, p_value, spread.within)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: p-values that hold for the whole family of tests at once."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(order.size)
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(order.size, 0, -1))
    return corrected.clip(max=1).tolist()


def fold_interval(scores: Array, test_ratio: float) -> tuple[float, float]:
    """The corrected t interval of a mean score."""
    reach = corrected_error(scores, test_ratio) * float(stats.t.ppf(1 - LEVEL / 2, scores.size - 1))
    return float(scores.mean()) - reach, float(scores.mean()) + reach


def wilson_interval(share: float, rows: int) -> tuple[float, float]:
    """Wilson's interval of a share of so many independent rows."""
    centre = (share + _Z**2 / (2 * rows)) / (1 + _Z**2 / rows)
    reach = _Z * math.sqrt(share * (1 - share) / rows + _Z**2 / (4 * rows**2)) / (1 + _Z**2 / rows)
    return min(share, centre - reach), max(share, centre + reach)
