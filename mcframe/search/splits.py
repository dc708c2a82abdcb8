"""Splitting a data set into training and test rows, by the settings of an evaluation."""

import hashlib
import numbers
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mcframe.engine.training.links import Links
from mcframe.model.encoding.screening import Labelled
from mcframe.model.encoding.text import count_terms
from mcframe.model.inputs import as_input_errors, encode_labels
from mcframe.model.linking.decide import Decision, decide_links, require_new_groups
from mcframe.model.preprocessing import SCALES, Counted, Preprocessor
from mcframe.model.scale_choice import default_scale
from mcframe.model.spare import with_spare
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import columns_of_kind
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, argument, counted, listing, unknown
from mcframe.search.metrics import CostScorer

DEFAULT_FOLDS = 5
_DUPLICATES = ("auto", "group", "keep")
_SINGLE_FROM_CELLS, _KEPT_WEIGHTS = 2**24, 2**19


@dataclass(frozen=True)
class EvaluationSettings:
    """The rules that hold for every candidate."""

    #: None is a data set's customary split if it has one, and else 5. It may also be a scikit-learn splitter.
    folds: Any = None
    repeats: int = 1
    inner_folds: int = 3
    seed: int = 0
    scale: str = "auto"
    metric: str | Callable[..., float] = "accuracy"
    #: Compare on a stratified subset of this many rows.
    sample: int | None = None
    duplicates: str = "auto"

    def __post_init__(self) -> None:
        for name, least in {"folds": 2, "repeats": 1, "inner_folds": 2, "seed": 0, "sample": 4}.items():
            value = getattr(self, name)
            if name == "folds" and self.has_splitter and self.repeats == 1:
                continue
            if not (value is None and name in ("folds", "sample")) and not (
                isinstance(value, numbers.Integral) and least <= int(value) < 2**32
            ):
                other = ", or without repeats a scikit-learn splitter" * (
                    name == "folds" and not isinstance(value, int)
                )
                raise InputError(f"{argument(name)} must be a whole number, at least {least}{other}, not {value!r}.")
        if self.scale not in SCALES:
            raise unknown("scale", self.scale, SCALES)
        if not isinstance(self.duplicates, str) or self.duplicates not in _DUPLICATES:
            raise unknown(f"choice for {argument('duplicates')}", self.duplicates, _DUPLICATES)

    @property
    def has_splitter(self) -> bool:
        """Whether `folds` is a splitter, or a list of the training and test rows of each split."""
        return hasattr(self.folds, "get_n_splits") or isinstance(self.folds, list)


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
    #: The seed of all that an encoding learns from the labels.
    seed: int = 0
    #: The links among the rows that may train, which every inner split respects too.
    decision: Decision = field(default_factory=Decision)
    #: `Links.kind`, or "given" for a test set or a splitter's folds.
    kind: str = "given"
    #: The data set before any spare column was added to it, or None if it is `data`.
    source: Dataset | None = None
    _learnt: dict[tuple[bytes, str], Preprocessor] = field(default_factory=dict)

    @classmethod
    def unsplit(cls, data: Dataset, evaluation: EvaluationSettings) -> "SplitDataset":
        """Number the labels of a data set and find the links among its training rows, but make no splits."""
        classes, labels = encode_labels(data.y)
        if classes.size < 2:
            raise InputError(
                f"{data.name} has only one class ({classes.tolist()[0]!r}): a classifier needs at least two."
            )
        if isinstance(evaluation.metric, CostScorer):
            evaluation.metric.costs.matrix(classes)
        rows = np.arange(data.train_rows or labels.size)
        decision = decide_links(data.take(rows) if data.train_rows else data, labels[rows], evaluation.duplicates)
        return cls(data, classes, labels, (), None, data.notes, evaluation.seed, decision)

    @property
    def links(self) -> Links:
        """The groups and times of the rows that may train."""
        return self.decision.links

    def encode(self, split: Split, scale: str, precomputed: bool, takes_objects: bool = False) -> EncodedSplit:
        """Preprocess the rows of a split, learning only from its training rows."""
        whole = split.train.size == self.labels.size  # Then no copy is needed.
        train, test = self.data.X if whole else self.data.X[split.train], self.data.X[split.test]
        if takes_objects:
            return EncodedSplit(train, test, None)
        if not precomputed:
            preprocessor, counted = self._preprocessor(split.train, train, scale), self.terms_of(split.train)
            # A scaled value loses nothing that matters in single precision, which halves a large set's copies.
            is_large = train.shape[0] * train.shape[1] > _SINGLE_FROM_CELLS and preprocessor.shift.any()
            train = preprocessor.transform(train, counted, np.float32 if is_large else float, is_training=True)
            return EncodedSplit(train, preprocessor.transform(test, self.terms_of(split.test)), preprocessor)
        # Each column holds the kernel values of one row, and a model may know only those of its training rows.
        if split.train.size < train.shape[1]:
            train, test = train[:, split.train], test[:, split.train]
        return EncodedSplit(train, test, None)

    def scale_for(self, scale: str) -> str:
        """Return the scaling that is given, or the one that "auto" stands for."""
        return self.default_scale if scale == "auto" else scale

    @cached_property
    def default_scale(self) -> str:
        """The scaling for "auto". It reads no label, and is the same for every fold and the final model."""
        return default_scale(self.data.X[: self.data.train_rows], self.data.features)

    def _preprocessor(self, rows: Array, X: Rows, scale: str) -> Preprocessor:
        """Learn from some rows. What takes long to learn is kept for all candidates, unless it is large."""
        if known := self._learnt.get(key := _key(rows, scale)):
            return known
        labelled = Labelled(self.labels[rows], self.links.take(rows), self.seed)
        own = Preprocessor.fit(X, self.data.features, self.scale_for(scale), labelled, self.terms_of(rows))
        if (scale == "learned" or any(text.scores is not None for text in own.texts)) and own.n_weights < _KEPT_WEIGHTS:
            self._learnt[key] = own
        return own

    @cached_property
    def _memos(self) -> dict[tuple[bytes, str], dict[Any, Any]]:
        return {}

    def memo_of(self, rows: Array, scale: str) -> dict[Any, Any]:
        """Return the place for what kernels learn from these rows, which all candidates share."""
        return self._memos.setdefault(_key(rows, scale), {})

    def idle_columns(self) -> Array:
        """Tell which columns a model of all rows would leave unused."""
        return self._preprocessor(np.arange(self.labels.size), self.data.X, "none").idle_columns

    def with_spare(self, only_helpful: bool = False) -> "SplitDataset":
        """Add the spare columns as features, each of which a fold uses only if it helps on its own training rows.

        With ``only_helpful``, those that do not help on all rows stay out, so that later rows need not have them.
        """
        if (data := with_spare(self.data)) is self.data:
            return self
        wider = replace(
            self, data=data, source=self.data, notes=(*self.notes, *data.notes[len(self.data.notes) :]), _learnt={}
        )
        if len(wider.data.features) > (width := len(self.data.features)) and only_helpful:
            idle = wider.idle_columns()
            if idle[width:].any():
                useful = [
                    one for one, is_idle in zip(wider.data.features[width:], idle[width:], strict=True) if not is_idle
                ]
                wider = replace(wider, data=with_spare(self.data, useful), _learnt={})
        return wider

    @cached_property
    def _terms(self) -> Counted:
        return {column: count_terms(self.data.X[:, column]) for column in columns_of_kind(self.data.features, "text")}

    def terms_of(self, rows: Array) -> Counted:
        """Return the counts of the terms in these rows' texts, which are counted once for all folds."""
        return {column: [own.take(rows) for own in counted] for column, counted in self._terms.items()}

    @property
    def repeats(self) -> int:
        """The number of different partitions that the splits make."""
        return len(self.splits) // (self.folds or 1)

    def folds_of(self, rows: Array, folds: int, repeats: int, seed: int) -> list[list[Split]]:
        """Make the folds of these rows for each repeat: fewer than asked, or none, if they must be."""
        found = self.links.take(rows).folds(self.labels[rows], folds, repeats, seed)
        return [[Split(rows[train], rows[test]) for train, test in repeat] for repeat in found]

    def sampled(self, size: int | None) -> Array:
        """Return the rows that may train, or a stratified sample of so many."""
        labels = self.labels[: self.data.train_rows]
        return np.arange(labels.size) if size is None else stratified_sample(labels, size, self.seed)


def split_dataset(data: Dataset, evaluation: EvaluationSettings, test: Dataset | None = None) -> SplitDataset:
    """Split a data set as the settings ask and as its rows are linked. With a ``test`` set, all of it trains."""
    if test is not None:
        dataset = SplitDataset.unsplit(data.with_test(test), evaluation)
        require_new_groups(data, test, dataset.decision)
    elif evaluation.folds is None and evaluation.repeats == 1:
        dataset = SplitDataset.unsplit(with_sound_split(data, evaluation), evaluation)
    else:
        dataset = SplitDataset.unsplit(replace(data, train_rows=None), evaluation)
    rows, train_rows = dataset.sampled(evaluation.sample), dataset.data.train_rows
    notes = list(dataset.notes)
    if train_rows:
        repeats, kind = [[Split(rows, np.arange(train_rows, dataset.labels.size))]], "given"
    elif evaluation.has_splitter:
        repeats, kind = _from_splitter(dataset, rows, evaluation.folds), "given"
        if dataset.links.times is None and all(one.train[-1] < one.test[0] for own in repeats for one in own):
            links = replace(dataset.links, times=np.arange(dataset.labels.size))  # The inner folds go forward too.
            dataset = replace(dataset, decision=replace(dataset.decision, links=links))
    else:
        repeats, kind = _folds(dataset, rows, evaluation, notes), dataset.links.kind
    splits = tuple(split for repeat in repeats for split in repeat)
    labels = dataset.labels
    untrained = np.unique(np.concatenate([np.setdiff1d(labels[one.test], labels[one.train]) for one in splits]))
    if untrained.size:
        where, named = " in some folds" * (len(splits) > 1), listing(dataset.classes[untrained].tolist(), 10)
        notes.append(f"No training row{where} has the label {named}, so those test rows count as errors.")
    folds = len(repeats[0]) if len(splits) > 1 else None
    return replace(dataset, splits=splits, folds=folds, notes=tuple(notes), kind=kind)


def with_sound_split(data: Dataset, evaluation: EvaluationSettings) -> Dataset:
    """Drop a customary split, with a note, where it goes against the groups, times or copies that the user names."""
    cut, stated = data.train_rows, "group" if evaluation.duplicates == "group" else "keep"
    if cut is None or (data.groups is None and data.times is None and stated == "keep"):
        return data
    links = decide_links(data, encode_labels(data.y)[1], stated).links
    divides = links.groups is not None and np.isin(links.groups[cut:], links.groups[:cut]).any()
    if not divides and (data.times is None or data.times[:cut].max() < data.times[cut:].min()):
        return data
    note = f"The customary split would {'divide groups' if divides else 'not test on later rows'}, so it is not used."
    return replace(data, train_rows=None, notes=(*data.notes, note))


def _folds(dataset: SplitDataset, rows: Array, evaluation: EvaluationSettings, notes: list[str]) -> list[list[Split]]:
    """Make the folds of each repeat, and note where there are fewer than were asked for."""
    asked = evaluation.folds or DEFAULT_FOLDS
    if not (repeats := dataset.folds_of(rows, asked, evaluation.repeats, evaluation.seed)):
        raise InputError(
            f"{dataset.data.name} has too few rows per class, or too few groups or times, for two folds: add rows, or "
            f"a test set with {argument('test', ...)}."
        )
    if (folds := len(repeats[0])) < asked:
        notes.append(f"There are only enough rows, groups or times for {counted(folds, 'fold')}, not {asked}.")
    if len(repeats) < evaluation.repeats:
        notes.append(
            f"The {evaluation.repeats} repeats gave only {counted(len(repeats), 'different partition')} into "
            f"{counted(folds, 'fold')}. A partition that comes up again is no new evidence, so it counts once."
        )
    return repeats


def _from_splitter(dataset: SplitDataset, rows: Array, splitter: Any) -> list[list[Split]]:
    """Take the splits of a scikit-learn splitter, in repeats if each of them tests every row once."""
    data, groups = dataset.data, dataset.links.groups if dataset.data.groups is None else dataset.data.groups
    with as_input_errors(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        pairs = (
            splitter
            if isinstance(splitter, list)
            else list(splitter.split(data.X[rows], data.y[rows], None if groups is None else groups[rows]))
        )
        splits = [Split(np.sort(rows[train]), np.sort(rows[test])) for train, test in pairs]
    if not splits or any(
        not one.train.size or not one.test.size or np.isin(one.test, one.train).any() for one in splits
    ):
        raise InputError(f"Each split of {argument('folds')} needs training rows and test rows, and no row among both.")
    if data.groups is not None and any(np.isin(data.groups[one.test], data.groups[one.train]).any() for one in splits):
        raise InputError(
            f"The splits of {argument('folds')} divide the {argument('groups')}: give a number of folds, or a "
            "splitter that keeps them whole, such as GroupKFold."
        )
    tested = np.bincount(np.concatenate([one.test for one in splits]))[-1]
    size = len(splits) // tested
    repeats = [splits[start : start + size] for start in range(0, len(splits), size)]
    is_whole = all(np.array_equal(np.sort(np.concatenate([one.test for one in own])), rows) for own in repeats)
    return repeats if is_whole and len(repeats) == tested else [splits]


def stratified_sample(labels: Array, size: int, seed: int, least: int = 2) -> Array:
    """Choose rows that keep the classes' proportions, with at least so many of each class where there is room."""
    shuffled = np.random.default_rng(seed).permutation(labels.size)
    by_class, counts = shuffled[np.argsort(labels[shuffled], kind="stable")], np.bincount(labels)
    rank = np.arange(labels.size) - np.repeat(np.cumsum(counts) - counts, counts)
    priority = np.where(rank < least, rank - least, (rank + 0.5) / np.repeat(counts, counts))
    return np.sort(by_class[np.argsort(priority, kind="stable")[:size]])


def _key(rows: Array, scale: str) -> tuple[bytes, str]:
    """Return the key for what is learnt from these rows under this scaling."""
    return hashlib.sha256(rows.tobytes()).digest(), scale
