"""Finding the splits that a scorer, such as log loss or ROC AUC, cannot score because one side lacks a class."""

import math
import warnings
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.dummy import DummyClassifier

from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, counted, first_few, listing
from mcframe.search.metrics import metric_name
from mcframe.search.splits import Split, SplitDataset

Metric = str | Callable[..., float]
_OTHER_METRIC = "a metric of labels, such as balanced-accuracy"


def require_scorable(dataset: SplitDataset, metric: Metric) -> None:
    """Refuse a comparison in which the metric could not score every split."""
    absent = _absent_from_any(dataset, dataset.splits, metric)
    if not absent.size:
        return
    name, first = metric_name(metric), dataset.splits[0]
    if dataset.folds is None:
        untrained = np.setdiff1d(absent, dataset.labels[first.train])
        side, lacked = ("training", untrained) if untrained.size else ("test", absent)
        raise InputError(
            f"{name} needs the same classes in training and test, and in {dataset.data.name} the {side} set has no row "
            f"of {listing(dataset.classes[lacked].tolist(), 10)}. Add some, or use {_OTHER_METRIC}."
        )
    rarest, fewest = _sizes(dataset, np.union1d(first.train, first.test), absent)
    advice = f"Use at most {most} folds" if (most := min(fewest, dataset.folds - 1)) > 1 else "Add rows"
    raise InputError(
        f"{name} needs every class in each of the {dataset.folds} folds, and in {dataset.data.name} these are "
        f"too rare: {rarest}. {advice}, or use {_OTHER_METRIC}."
    )


def scorable_inner_folds(
    dataset: SplitDataset, splits: Sequence[Split], metric: Metric
) -> tuple[list[Split], list[str]]:
    """Return the inner folds that the metric can score, and a note if that is not all of them."""
    kept = [split for split in splits if not _absent(dataset, split, metric).size]
    if len(kept) == len(splits):
        return kept, []
    rarest, _ = _sizes(dataset, np.union1d(splits[0].train, splits[0].test), _absent_from_any(dataset, splits, metric))
    cause = f"{metric_name(metric)} needs every class in a fold, and these are too rare in the training rows: {rarest}"
    if not kept:
        raise InputError(f"{cause}. To search, add rows or use {_OTHER_METRIC}.")
    return kept, [f"{cause}. The search uses {len(kept)} of the {len(splits)} inner folds."]


def _absent_from_any(dataset: SplitDataset, splits: Sequence[Split], metric: Metric) -> Array:
    return np.unique(np.concatenate([_absent(dataset, split, metric) for split in splits]))


def _absent(dataset: SplitDataset, split: Split, metric: Metric) -> Array:
    """Return the classes that only one side of a split has, if that keeps the metric from scoring it."""
    if not callable(metric):
        return np.empty(0, np.intp)
    trained, tested = np.unique(dataset.labels[split.train]), np.unique(dataset.labels[split.test])
    absent, both = np.setxor1d(trained, tested), np.union1d(trained, tested)

    def scores(trained: Array, tested: Array) -> bool:
        return _can_score(metric, dataset.classes[trained], dataset.classes[tested])

    # Each side is tried alone: where each lacks another class, a scorer would silently pair the wrong columns.
    # A scorer that fails with every class present has some other cause, which the real fit will report.
    blocked = absent.size and not (scores(trained, both) and scores(both, tested)) and scores(both, both)
    return absent if blocked else absent[:0]


class _PriorClassifier(DummyClassifier):
    """Answers every method that a scorer may call, from the classes alone."""

    def decision_function(self, X: Array) -> Array:
        fractions = self.predict_proba(X)
        return fractions[:, 1] if fractions.shape[1] == 2 else fractions


def _can_score(scorer: Callable[..., float], trained: Array, tested: Array) -> bool:
    """Try a scorer on a dummy model that knows the ``trained`` labels and rows that have the ``tested`` ones."""
    model, truth = _PriorClassifier().fit(np.zeros((2 * trained.size, 1)), np.tile(trained, 2)), np.tile(tested, 2)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return math.isfinite(scorer(model, np.zeros((truth.size, 1)), truth))
    except Exception:
        return False


def _sizes(dataset: SplitDataset, rows: Array, classes: Array) -> tuple[str, int]:
    """List these classes, rarest first, with how many rows or groups hold each; and return the smallest count too."""
    groups = dataset.links.groups
    units, unit = (rows, "row") if groups is None else (groups[rows], "group")
    sizes = sorted((np.unique(units[dataset.labels[rows] == number]).size, number) for number in classes)
    labels = dataset.classes.tolist()
    named = [f"{labels[number]!r} ({counted(size, unit)})" for size, number in sizes]
    return first_few(named, 10), sizes[0][0]
