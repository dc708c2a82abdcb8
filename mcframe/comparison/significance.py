"""The tests and intervals for scores, and the resampling that some of them need.

Folds overlap in their training rows, so their scores vary less than independent ones would. The
corrected t-test allows for that: se² = (1/J + n_test/n_train) · var(d), on J − 1 degrees of freedom.
Repeats only deal the same groups anew, so a few groups set a `Ceiling` on both uses of J.
The correction is that of Nadeau and Bengio, "Inference for the generalization error" (2003).
"""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import optimize, sparse, special, stats
from sklearn.base import BaseEstimator, ClassifierMixin

from mcframe.runtime.arrays import Array
from mcframe.search.metrics import METRICS

#: The error rate of every test. Intervals cover the rest.
LEVEL = 0.05
_Z = float(stats.norm.ppf(1 - LEVEL / 2))
#: Scores that differ by less than this differ by rounding alone.
_ROUNDING = 1e-12
#: Wilcoxon's test is exact up to so many differences if some are tied, as in SciPy.
_EXACT_WITH_TIES = 13
#: The same if none are tied.
_EXACT_WITHOUT_TIES = 50
_RESAMPLES = 2000
#: A scorer takes milliseconds per call, where a named metric takes microseconds.
_SCORER_RESAMPLES = 200
_BLOCK_CELLS = 2**21


@dataclass(frozen=True)
class Evidence:
    """What one test says about a difference, before the correction for the number of pairs."""

    test: str
    difference: float
    #: The interval of the difference. None where nothing could be tested.
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    #: Whether the difference is shown to lie within the margin.
    within: bool = False
    #: The probabilities of being worse by more than the margin, within it, and better by more than it.
    probabilities: tuple[float, float, float] | None = None
    #: The rows that only the first, and only the second, got right.
    discordant: tuple[int, int] | None = None

    @property
    def half_width(self) -> float | None:
        """Half the width of the interval."""
        return None if self.interval is None else (self.interval[1] - self.interval[0]) / 2

    def bounded(self, widest: float) -> "Evidence":
        """Clip the interval, for a metric whose scores cannot differ by more than ``widest``."""
        if self.interval is None:
            return self
        return replace(self, interval=(max(self.interval[0], -widest), min(self.interval[1], widest)))


@dataclass(frozen=True)
class Ceiling:
    """The most that any number of repeats can be worth: as the J of the standard error, and as degrees of freedom."""

    folds: float = math.inf
    freedom: float = math.inf

    @classmethod
    def of_groups(cls, sizes: Array, folds: int) -> "Ceiling":
        """Compute the ceiling for groups of these sizes. One repeat, of so many folds, always counts in full.

        With very many repeats the corrected t-test becomes a t-test on G groups, which has G − 1 degrees of freedom.
        But a group also sways the models that test the others, which among a few groups can double the variance.
        Counting at most G / 2 folds allows for that, and holds the error rate in simulations.
        """
        groups = float(sizes.sum() ** 2 / (sizes.astype(float) ** 2).sum())  # Kish's effective number.
        return cls(max(groups / 2, folds), max(groups, folds) - 1)


NO_CEILING = Ceiling()


def corrected_error(values: Array, test_ratio: float, ceiling: Ceiling = NO_CEILING) -> float:
    """Return the standard error of a mean over folds, where ``test_ratio`` is test rows over training rows."""
    return math.sqrt((1 / min(values.size, ceiling.folds) + test_ratio) * float(np.var(values, ddof=1)))


def corrected_t(
    differences: Array,
    test_ratio: float,
    margin: float,
    test_rows: float = math.inf,
    disagreement: float = 0.0,
    ceiling: Ceiling = NO_CEILING,
) -> Evidence:
    """Run the corrected t-test of one difference per fold, where a fold tests ``test_rows`` rows.

    ``disagreement`` is the fraction of the test rows that the two predict differently.
    """
    mean, error = float(differences.mean()), corrected_error(differences, test_ratio, ceiling)
    mean = 0.0 if abs(mean) < _ROUNDING else mean
    freedom = min(differences.size - 1, ceiling.freedom)
    if error < _ROUNDING:
        if mean == 0 and disagreement == 0:
            return Evidence("corrected t", 0.0, (0.0, 0.0), 1.0, True, (0.0, 1.0, 0.0))
        # The same gap in every fold, even none, is luck and not certainty: assume the spread that the rows give it.
        row_variance = max(abs(mean), disagreement) - mean**2
        variance = max(row_variance / test_rows, 1 / test_rows**2, _ROUNDING**2)
        error = math.sqrt((1 / min(differences.size, ceiling.folds) + test_ratio) * variance)
        if math.isfinite(test_rows):  # That spread rests on the rows, and not on the few folds.
            freedom = max(freedom, min(test_rows - 1, ceiling.freedom))
    # These functions of Student's t take a microsecond, and those of `stats.t` a hundred.
    half_width = error * float(special.stdtrit(freedom, 1 - LEVEL / 2))
    worse, better = (float(special.stdtr(freedom, -(margin + side * mean) / error)) for side in (1, -1))
    within = max(0.0, 1 - (worse + better))
    return Evidence(
        "corrected t",
        mean,
        (mean - half_width, mean + half_width),
        2 * float(special.stdtr(freedom, -abs(mean) / error)),
        within >= 1 - LEVEL,
        (worse, within, better),
    )


def mcnemar(first_right: Array, second_right: Array, margin: float) -> Evidence:
    """Run McNemar's exact test of two accuracies, from which test rows each got right, with Tango's score interval."""
    rows = first_right.size
    won, lost = int((first_right & ~second_right).sum()), int((second_right & ~first_right).sum())
    p_value = min(1.0, 2 * float(stats.binom.cdf(min(won, lost), won + lost, 0.5)))
    low, high = -_tango_limit(lost, won, rows), _tango_limit(won, lost, rows)
    return Evidence("McNemar", (won - lost) / rows, (low, high), p_value, max(-low, high) <= margin, None, (won, lost))


def _tango_limit(won: int, lost: int, rows: int) -> float:
    """Return the largest true difference δ that the score test of paired proportions does not reject."""

    def excess(delta: float) -> float:
        # Given δ, the likeliest fraction of lost rows is the root of a quadratic.
        b, c = (2 * rows - won + lost) * delta - won - lost, -lost * delta * (1 - delta)
        lost_fraction = (math.sqrt(max(b * b - 8 * rows * c, 0.0)) - b) / (4 * rows)
        return rows * delta - (won - lost) - _Z * math.sqrt(max(rows * (2 * lost_fraction + delta * (1 - delta)), 0.0))

    # Where all rows fall alike, the observed difference has no variance and is a root too, so start just beyond it.
    return 1.0 if won == rows else float(optimize.brentq(excess, (won - lost + 1e-3) / rows, 1.0))


def paired_bootstrap(difference: float, resampled: Array, rows: int, differing_rows: int, margin: float) -> Evidence:
    """Test a difference whose values on resamples of so many test rows are known."""
    error = float(resampled.std(ddof=1))
    p_value = 2 * float(stats.norm.sf(abs(difference) / error)) if error > _ROUNDING else float(difference == 0)
    # So many rows all favour one side by chance this often, whatever the normal curve says.
    p_value = min(1.0, max(p_value, 2.0 ** (1 - differing_rows)))
    # No resample holds a kind of row that the test set happens to lack, though it could be this common.
    half_width = max(_Z * error, wilson_interval(0.0, rows)[1])
    interval = difference - half_width, difference + half_width
    return Evidence("paired bootstrap", difference, interval, p_value, abs(difference) + half_width <= margin)


def wilcoxon(differences: Array, margin: float) -> Evidence:
    """Run Wilcoxon's signed-rank test of one difference a data set. The interval is that of their mean."""
    spread = corrected_t(differences, 0.0, margin)
    signed = differences.round(12)[differences.round(12) != 0]
    tied = np.unique(np.abs(signed)).size < signed.size
    exact = signed.size <= (_EXACT_WITH_TIES if tied else _EXACT_WITHOUT_TIES)
    p_value = _exact_signed_rank(signed) if exact else float(stats.wilcoxon(signed).pvalue)
    return Evidence("Wilcoxon", spread.difference, spread.interval, p_value, spread.within)


def _exact_signed_rank(signed: Array) -> float:
    """Compute the two-sided p-value over all 2ⁿ choices of signs. With a tie, SciPy takes seconds to do that."""
    ranks = np.rint(2 * stats.rankdata(np.abs(signed))).astype(int)  # Doubled, since tied ranks may end in a half.
    chance_of_sum = np.ones(1)
    for rank in ranks:
        chance_of_sum = (np.pad(chance_of_sum, (0, rank)) + np.pad(chance_of_sum, (rank, 0))) / 2
    smaller = min(ranks[signed > 0].sum(), ranks[signed < 0].sum())
    return min(1.0, 2 * float(chance_of_sum[: smaller + 1].sum()))


def holm(p_values: Sequence[float]) -> list[float]:
    """Apply Holm's correction, so that the p-values hold for the whole family of tests at once."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(order.size)
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(order.size, 0, -1))
    return corrected.clip(max=1).tolist()


def fold_interval(scores: Array, test_ratio: float, ceiling: Ceiling = NO_CEILING) -> tuple[float, float]:
    """Return the corrected t interval of a mean score."""
    freedom = min(scores.size - 1, ceiling.freedom)
    half_width = corrected_error(scores, test_ratio, ceiling) * float(special.stdtrit(freedom, 1 - LEVEL / 2))
    return float(scores.mean()) - half_width, float(scores.mean()) + half_width


def wilson_interval(fraction: float, rows: int) -> tuple[float, float]:
    """Compute Wilson's interval of a fraction of so many independent rows."""
    centre = (fraction + _Z**2 / (2 * rows)) / (1 + _Z**2 / rows)
    half_width = _Z * math.sqrt(fraction * (1 - fraction) / rows + _Z**2 / (4 * rows**2)) / (1 + _Z**2 / rows)
    return min(fraction, centre - half_width), max(fraction, centre + half_width)


def resample_named(metric: str, truth: Array, predictions: list[Array], n_classes: int, seed: int) -> list[Array]:
    """Compute a named metric on each bootstrap resample, for each array of predicted class numbers."""
    # Rows on which everything agrees are interchangeable, so only the count of each pattern is drawn.
    patterns, counts = np.unique(np.column_stack([truth, *predictions]), axis=0, return_counts=True)
    true, *predicted = (sparse.eye_array(n_classes, format="csr")[column] for column in patterns.T)
    generator, step = np.random.default_rng(seed), max(1, _BLOCK_CELLS // counts.size)
    blocks = []
    for start in range(0, _RESAMPLES, step):
        drawn = generator.multinomial(truth.size, counts / truth.size, min(step, _RESAMPLES - start))
        blocks.append([METRICS[metric](drawn @ (true * given), drawn @ true, drawn @ given) for given in predicted])
    return list(np.hstack(blocks))


class _Replay(ClassifierMixin, BaseEstimator):
    """Answers a scorer with labels that were predicted earlier. Its rows are positions among them."""

    def __init__(self, classes: Array, predicted: Array) -> None:
        self.classes_, self.predicted = classes, predicted

    def predict(self, X: Array) -> Array:
        return self.classes_[self.predicted[X[:, 0]]]


def rescore(scorer: Callable[..., float], classes: Array, truth: Array, predicted: Array, rows: Any) -> float:
    """Return a scorer's value on some rows, from their labels alone. NaN if it needs more, such as probabilities."""
    positions = np.arange(truth.size)[rows]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return float(scorer(_Replay(classes, predicted), positions[:, None], classes[truth[positions]]))
    except Exception:
        return np.nan


def resample_scorer(
    scorer: Callable[..., float], classes: Array, truth: Array, predicted: Array, score: float, seed: int
) -> Array | None:
    """Return a scorer's value on each resample, or None if the predicted labels do not account for ``score``."""
    if not np.isclose(rescore(scorer, classes, truth, predicted, slice(None)), score):
        return None
    generator = np.random.default_rng(seed)
    draws = (generator.integers(truth.size, size=truth.size) for _ in range(_SCORER_RESAMPLES))
    scores = np.array([rescore(scorer, classes, truth, predicted, rows) for rows in draws])
    return scores if np.isfinite(scores).all() else None
