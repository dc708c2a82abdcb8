"""Splitting a data set into training and test rows, by the settings of an evaluation."""

import hashlib
import numbers
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from mcframe.arrays import Array, Rows
from mcframe.data.dataset import Dataset
from mcframe.data.encoding.text import count_terms
from mcframe.data.preprocessing import SCALES, Counted, Preprocessor
from mcframe.data.scale_choice import choose_scale
from mcframe.data.table.numbered import columns_of_kind
from mcframe.errors import InputError, argument, unknown
from mcframe.estimator.inputs import encode_labels
from mcframe.messages import counted, listing
from mcframe.selection.partitions import partitions

DEFAULT_FOLDS = 5
_SINGLE_FROM_CELLS = 2**24


@dataclass(frozen=True)
class EvaluationSettings:
    """The rules that hold for every candidate."""

    #: None is a data set's customary split if it has one, and else 5.
    folds: int | None = None
    repeats: int = 1
    inner_folds: int = 3
    seed: int = 0
    scale: str = "standard"
    metric: str | Callable[..., float] = "accuracy"
    #: Compare on a stratified subset of this many rows.
    sample: int | None = None

    def __post_init__(self) -> None:
        for name, least in {"folds": 2, "repeats": 1, "inner_folds": 2, "seed": 0, "sample": 4}.items():
            value = getattr(self, name)
            if not (value is None and name in ("folds", "sample")) and not (
                isinstance(value, numbers.Integral) and least <= int(value) < 2**32
            ):
                raise InputError(f"{argument(name)} must be a whole number, at least {least}, not {value!r}.")
        if self.scale not in SCALES:
            raise unknown("scale", self.scale, SCALES)


@dataclass(frozen=True, eq=False)
class Split:
    """The positions of the training rows and of the test rows, each in rising order."""

    train: Array
    test: Array

    @classmethod
    def training_only(cls, rows: Array) -> "Split":
        """Make a split for a fit that is not scored. Its one test row only keeps the arrays from being empty."""
        return cls(rows, rows[:1])


class EncodedSplit(NamedTuple):
    """The rows of a split, as an estimator takes them."""

    train: Rows
    test: Rows
    #: None for a kernel that is precomputed or takes objects.
    preprocessor: Preprocessor | None


@dataclass(frozen=True, eq=False)
class SplitDataset:
    """One data set, with its splits."""

    data: Dataset
    #: The sorted labels, and each row's position among them.
    classes: Array
    labels: Array
    splits: tuple[Split, ...]
    #: Folds in each repeat; None for one fixed test set.
    folds: int | None
    notes: tuple[str, ...]
    #: The seed of the samples that scalings are learnt from.
    seed: int = 0
    _learnt: dict[tuple[bytes, str], Any] = field(default_factory=dict)

    @classmethod
    def unsplit(cls, data: Dataset, seed: int = 0) -> "SplitDataset":
        """Number the labels of a data set, and make no splits."""
        return cls(data, *encode_labels(data.y), (), None, (), seed)

    def encode(self, split: Split, scale: str, precomputed: bool, takes_objects: bool = False) -> EncodedSplit:
        """Preprocess the rows of a split, learning only from its training rows."""
        whole = split.train.size == self.labels.size  # Then no copy is needed.
        train, test = self.data.X if whole else self.data.X[split.train], self.data.X[split.test]
        if takes_objects:
            return EncodedSplit(train, test, None)
        if not precomputed:
            scale, counted = self.scale_for(split.train, scale), self._terms_of(split.train)
            learning = train, self.data.features, scale, self.labels[split.train], self.seed, counted
            fit = partial(Preprocessor.fit, *learning)
            preprocessor = self._once(split.train, scale, fit) if scale == "learned" else fit()
            # A scaled value loses nothing that matters in single precision, which halves a large set's copies.
            is_large = train.shape[0] * train.shape[1] > _SINGLE_FROM_CELLS and preprocessor.shift.any()
            train = preprocessor.transform(train, counted, np.float32 if is_large else float)
            return EncodedSplit(train, preprocessor.transform(test, self._terms_of(split.test)), preprocessor)
        # Each column holds the kernel values of one row, and a model may know only those of its training rows.
        if split.train.size < train.shape[1]:
            train, test = train[:, split.train], test[:, split.train]
        return EncodedSplit(train, test, None)

    def scale_for(self, rows: Array, scale: str) -> str:
        """Return the scaling for these training rows: the one that is given, or what "auto" chooses from them."""
        if scale != "auto":
            return scale
        data, labels, groups = self.data, self.labels[rows], self.groups_of(rows)
        return self._once(rows, scale, lambda: choose_scale(data.X[rows], data.features, labels, groups, self.seed))

    def _once(self, rows: Array, scale: str, learn: Callable[[], Any]) -> Any:
        """Learn something from some rows once for all candidates."""
        if (key := (hashlib.sha256(rows.tobytes()).digest(), scale)) not in self._learnt:
            self._learnt[key] = learn()
        return self._learnt[key]

    @cached_property
    def _terms(self) -> Counted:
        return {column: count_terms(self.data.X[:, column]) for column in columns_of_kind(self.data.features, "text")}

    def _terms_of(self, rows: Array) -> Counted:
        return {column: [own.take(rows) for own in counted] for column, counted in self._terms.items()}

    @property
    def repeats(self) -> int:
        """The number of different partitions that the splits make."""
        return len(self.splits) // (self.folds or 1)

    def groups_of(self, rows: Array) -> Array | None:
        """Return the group of each of these rows, if the data has groups."""
        return None if self.data.groups is None else self.data.groups[rows]

    def most_folds(self, rows: Array) -> int:
        """Return the most folds that these rows can fill."""
        most, groups = int(np.bincount(self.labels[rows]).max()), self.groups_of(rows)
        return most if groups is None else min(most, np.unique(groups).size)

    def folds_of(self, rows: Array, folds: int, repeats: int, seed: int) -> list[Split]:
        """Make stratified folds of these rows that keep groups whole: fewer than asked, or none, if they must be."""
        folds = min(folds, self.most_folds(rows))
        if folds < 2:
            return []
        return [
            Split(rows[fold_of != fold], rows[fold_of == fold])
            for fold_of in partitions(self.labels[rows], self.groups_of(rows), folds, repeats, seed)
            for fold in range(folds)
        ]


def split_dataset(data: Dataset, evaluation: EvaluationSettings) -> SplitDataset:
    """Split a data set as the settings ask."""
    classes, labels = encode_labels(data.y)
    if classes.size < 2:
        raise InputError(f"{data.name} has only one class ({classes.tolist()[0]!r}): a comparison needs at least two.")
    rows, notes = np.arange(labels.size), list(data.notes)
    fixed = data.train_rows is not None and evaluation.folds is None and evaluation.repeats == 1
    rows, test = (rows[: data.train_rows], rows[data.train_rows :]) if fixed else (rows, rows[:0])
    if evaluation.sample is not None and evaluation.sample < rows.size:
        rows = rows[stratified_sample(labels[rows], evaluation.sample, evaluation.seed)]
        notes.append(f"A stratified sample of {rows.size:,} {'training ' if fixed else ''}rows is used.")
    counts = np.bincount(labels[rows], minlength=classes.size)
    if fixed:
        if not counts.all():
            untrained = listing(classes[counts == 0].tolist(), 10)
            notes.append(f"No training row has the label {untrained}, so those test rows count as errors.")
        return SplitDataset(data, classes, labels, (Split(rows, test),), None, tuple(notes), evaluation.seed)
    asked = evaluation.folds or DEFAULT_FOLDS
    unsplit = SplitDataset(data, classes, labels, (), None, ())
    folds = min(asked, unsplit.most_folds(rows))
    if folds < 2:
        raise InputError(
            f"{data.name} has too few rows a class, or too few groups, for two folds: add rows or give a test set with "
            f"{argument('test', ...)}."
        )
    if folds < asked:
        notes.append(f"There are only enough rows or groups for {folds} folds, not {asked}.")
    splits = unsplit.folds_of(rows, folds, evaluation.repeats, evaluation.seed)
    if (repeats := len(splits) // folds) < evaluation.repeats:
        notes.append(
            f"The {evaluation.repeats} repeats gave only {counted(repeats, 'different partition')} of the "
            f"{'rows' if data.groups is None else 'groups'} into {folds} folds. A partition that comes up again is no "
            "new evidence, so it counts once."
        )
    if rare := listing(classes[counts < folds].tolist(), 10):
        notes.append(
            f"Classes with fewer rows than the {folds} folds: {rare}. They are kept, "
            "and each row is tested once; a class of one row is then never in training and counts as an error."
        )
    return SplitDataset(data, classes, labels, tuple(splits), folds, tuple(notes), evaluation.seed)


def stratified_sample(labels: Array, size: int, seed: int) -> Array:
    """Choose rows that keep the classes' proportions, with at least two of each class where there is room."""
    shuffled = np.random.default_rng(seed).permutation(labels.size)
    by_class, counts = shuffled[np.argsort(labels[shuffled], kind="stable")], np.bincount(labels)
    rank = np.arange(labels.size) - np.repeat(np.cumsum(counts) - counts, counts)
    priority = np.where(rank < 2, rank - 2, (rank + 0.5) / np.repeat(counts, counts))
    return np.sort(by_class[np.argsort(priority, kind="stable")[:size]])
