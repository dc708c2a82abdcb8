"""Splits that a scorer cannot score because one side lacks a class, as log loss and the area under ROC cannot."""

import math
import warnings
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.dummy import DummyClassifier

from mcframe.arrays import Array
from mcframe.errors import InputError
from mcframe.messages import counted, first_few, listing
from mcframe.selection.metrics import metric_name
from mcframe.selection.splits import Split, SplitDataset

Metric = str | Callable[..., float]
_OTHER_METRIC = "a metric of labels, such as balanced-accuracy"


def require_scorable(trial: SplitDataset, metric: Metric) -> None:
    """Refuse a comparison in which the metric could not score every split."""
    absent = _absent_from_any(trial, trial.splits, metric)
    if not absent.size:
        return
    name, first = metric_name(metric), trial.splits[0]
    if trial.folds is None:
        untrained = np.setdiff1d(absent, trial.labels[first.train])
        side, lacked = ("training", untrained) if untrained.size else ("test", absent)
        raise InputError(
            f"{name} needs the same classes in training and test, and in {trial.data.name} the {side} set has no row "
            f"of {listing(trial.classes[lacked].tolist(), 10)}. Add some, or use {_OTHER_METRIC}."
        )
    rarest, fewest = _sizes(trial, np.union1d(first.train, first.test), absent)
    advice = f"Use at most {most} folds" if (most := min(fewest, trial.folds - 1)) > 1 else "Add rows"
    raise InputError(
        f"{name} needs every class in each of the {trial.folds} folds, and in {trial.data.name} these are too rare: "
        f"{rarest}. {advice}, or use {_OTHER_METRIC}."
    )


def scorable_inner_folds(trial: SplitDataset, splits: Sequence[Split], metric: Metric) -> tuple[list[Split], list[str]]:
    """Those inner folds that the metric can score, and a note if that is not all of them."""
    kept = [split for split in splits if not _absent(trial, split, metric).size]
    if len(kept) == len(splits):
        return kept, []
    rarest, _ = _sizes(trial, np.union1d(splits[0].train, splits[0].test), _absent_from_any(trial, splits, metric))
    cause = f"{metric_name(metric)} needs every class in a fold, and these are too rare in the training rows: {rarest}"
    if not kept:
        raise InputError(f"{cause}. To search, add rows or use {_OTHER_METRIC}.")
    return kept, [f"{cause}. The search uses {len(kept)} of the {len(splits)} inner folds."]


def _absent_from_any(trial: SplitDataset, splits: Sequence[Split], metric: Metric) -> Array:
    return np.unique(np.concatenate([_absent(trial, split, metric) for split in splits]))


def _absent(trial: SplitDataset, split: Split, metric: Metric) -> Array:
    """The classes that only one side of a split has, if that keeps the metric from scoring it."""
    if not callable(metric):
        return np.empty(0, np.intp)
    trained, tested = np.unique(trial.labels[split.train]), np.unique(trial.labels[split.test])
    absent, both = np.setxor1d(trained, tested), np.union1d(trained, tested)

    def scores(trained: Array, tested: Array) -> bool:
        return _can_score(metric, trial.classes[trained], trial.classes[tested])

    # Each side is tried alone: where each lacks another class, a scorer would silently pair the wrong columns.
    # A scorer that fails with every class present has some other cause, which the real fit will report.
    blocked = absent.size and not (scores(trained, both) and scores(both, tested)) and scores(both, both)
    return absent if blocked else absent[:0]


class _Guesser(DummyClassifier):
    """Answers every method that a scorer may call, from the classes alone."""

    def decision_function(self, X: Array) -> Array:
        shares = self.predict_proba(X)
        return shares[:, 1] if shares.shape[1] == 2 else shares


def _can_score(scorer: Callable[..., float], trained: Array, tested: Array) -> bool:
    model, truth = _Guesser().fit(np.zeros((2 * trained.size, 1)), np.tile(trained, 2)), np.tile(tested, 2)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return math.isfinite(scorer(model, np.zeros((truth.size, 1)), truth))
    except Exception:
        return False


def _sizes(trial: SplitDataset, rows: Array, classes: Array) -> tuple[str, int]:
    """The rarest of these classes by name, with how many rows or groups hold each; and the fewest."""
    units, unit = (rows, "row") if trial.data.groups is None else (trial.data.groups[rows], "group")
    sizes = sorted((np.unique(units[trial.labels[rows] == number]).size, number) for number in classes)
    labels = trial.classes.tolist()
    named = [f"{labels[number]!r} ({counted(size, unit)})" for size, number in sizes]
    return first_few(named, 10), sizes[0][0]
