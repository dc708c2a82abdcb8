"""Whether an optional column helps: what some rows show of it must predict the labels of others.

A date gives cycles, each of which must carry over from the earlier rows to the later. A text gives the scores of linear
machines, one for each class. They take the place of its many terms, so that a kernel can weigh it beside other columns.
"""

from typing import NamedTuple

import numpy as np
import scipy
from scipy import sparse

from mcframe.engine.prediction.machines import LinearMachines
from mcframe.engine.training.links import Links
from mcframe.runtime.arrays import Array, Rows

#: A column helps if the others' gain from it is this many standard errors, which chance gives once in 700 times.
_SURE = 3.0
#: The spans into which a cycle or a range is cut, and the rows of no class that each is taken to have besides its own.
_SPANS, _PRIOR_ROWS = 12, 5
_TEXT_FOLDS = 5


class Labelled(NamedTuple):
    """The class numbers of the training rows, with what else an encoding needs to learn from them."""

    labels: Array
    links: Links
    seed: int

    @classmethod
    def of(cls, y: Array, seed: int = 0) -> "Labelled":
        """Number any labels of independent rows."""
        return cls(np.unique(np.ravel(y), return_inverse=True)[1], Links(), seed)


def _is_sure(scores: Array, labels: Array, units: Array, errors: float = _SURE) -> bool:
    """Say whether rows score higher in their own class than other rows do. Those of one unit count as one."""
    scores = scores - scores.mean(axis=0)
    shares = np.bincount(labels, minlength=scores.shape[1]) / labels.size
    gains = scores[np.arange(labels.size), labels] - scores @ shares
    gains = np.bincount(np.unique(units, return_inverse=True)[1], gains)
    return bool(gains.sum() > errors * np.linalg.norm(gains))


def _carries_over(spans: Array, labels: Array, is_first: Array, units: Array) -> bool:
    """Say whether the classes that each span favours among the first rows are favoured among the others too."""
    if is_first.all() or not is_first.any():
        return False
    counts = np.zeros((_SPANS + 1, labels.max() + 1))
    np.add.at(counts, (spans[is_first], labels[is_first]), 1)
    sizes = counts.sum(axis=1, keepdims=True)
    favour = (counts - sizes * counts.sum(axis=0) / sizes.sum()) / (sizes + _PRIOR_ROWS)
    return _is_sure(favour[spans[~is_first]], labels[~is_first], units[~is_first])


def cycle_helps(days: Array, period: float, labelled: Labelled) -> bool:
    """Say whether a cycle helps. Classes that were merely collected at different times do not pass."""
    labels, days = labelled.labels[known := ~np.isnan(days)], days[known]
    count = 7 if period == 7 else _SPANS
    units = np.floor(days / period * count + 1e-9)
    spans = (units % count).astype(int)
    if days.min() >= 0 and days.max() < 1:  # Times of unknown days.
        return _carries_over(spans, labels, np.arange(days.size) % 2 == 0, np.arange(days.size))
    return _carries_over(spans, labels, days < np.median(days), units)


def trend_helps(values: Array, labelled: Labelled) -> bool:
    """Say whether the values themselves help, as the age that a date of birth gives may."""
    labels, values = labelled.labels[known := ~np.isnan(values)], values[known]
    if not values.size:
        return False
    spans = np.quantile(values, np.arange(1, _SPANS) / _SPANS).searchsorted(values)
    units = np.unique(values, return_inverse=True)[1]  # The rows of one date may be one batch.
    return _carries_over(spans, labels, (np.random.default_rng(labelled.seed).random(values.size) < 0.5)[units], units)


def _text_groups(terms: Rows, groups: Array | None) -> Array:
    """Join the rows that are linked or have the same text, such as an address, which new rows will not have."""
    rows, prints = np.arange(terms.shape[0]), terms @ np.sin(np.arange(1.0, terms.shape[1] + 1) ** 2)
    keys = np.where(prints == 0, np.abs(prints).max() + 1 + rows, prints.round(9)), rows if groups is None else groups
    firsts = [first[inverse] for _, first, inverse in (np.unique(own, True, True) for own in keys)]
    pairs = sparse.csr_array((np.ones(2 * rows.size), (np.tile(rows, 2), np.concatenate(firsts))), (rows.size,) * 2)
    return scipy.sparse.csgraph.connected_components(pairs, directed=False)[1].astype(np.intp)


def text_scores(terms: Rows, labelled: Labelled, is_needed: bool) -> tuple[Array, Array] | None:
    """Return the terms' weights, above a row of biases, and each row's scores from machines that did not train on it.

    The weights are the mean of those machines. Return None if the scores neither help nor are needed.
    """
    from mcframe.model.classifier import fit_estimator, make  # Predicting needs neither.

    classes, labels = np.unique(labelled.labels, return_inverse=True)
    if not (terms.shape[1] and classes.size > 1):
        return None
    groups, scores = _text_groups(terms, labelled.links.groups), np.full((labels.size, classes.size), np.nan)
    folds, total = Links(groups=groups).folds_with_all_classes(labels, _TEXT_FOLDS, labelled.seed), np.zeros(())
    for train, test in folds:
        estimator = make("one-vs-rest", classifier="linear-svm")
        fit_estimator(estimator, terms[train], labels[train], None, None)
        machines = estimator.fit_.machines[0]
        assert isinstance(machines, LinearMachines)
        weights = machines.weights if isinstance(machines.weights, np.ndarray) else machines.weights.toarray()
        own = np.vstack([weights.T, machines.biases])
        own = own if classes.size > 2 else own[:, :1] * [1, -1]
        total, scores[test] = total + own / len(folds), terms[test] @ own[:-1] + own[-1]
    tested = ~np.isnan(scores[:, 0])
    # Two rows in different folds each predict the other, which doubles the variance of the gain.
    if not (folds and (is_needed or _is_sure(scores[tested], labels[tested], groups[tested], _SURE * 2**0.5))):
        return None
    scores[~tested] = terms[~tested] @ total[:-1] + total[-1]
    return total, scores
