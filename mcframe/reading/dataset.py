"""Holding a data set: its rows as numbers, its labels as written, and what each column is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Number
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading import dataframes
from mcframe.reading.align import ColumnAligner, are_named, columns_by_name, decoded, respelt
from mcframe.reading.aligned_frames import aligned_rows, relearnt_features
from mcframe.reading.frame_columns import cells_of, column_names, holds_text, place
from mcframe.reading.inference.clues import NONE, Clues, stated_groups, stated_times
from mcframe.reading.inference.exclusions import GROUPS, TIME
from mcframe.reading.inference.features import missing_notes
from mcframe.reading.notes import Notes
from mcframe.reading.records import are_flat_texts, as_frame, one_column
from mcframe.reading.table import names
from mcframe.reading.table.cells import Notation, text_of
from mcframe.reading.table.columns import Column, Feature
from mcframe.reading.table.numbered import columns_of_kind
from mcframe.reading.table.options import texts
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, argument, counted

__all__ = ["Dataset", "Feature", "rows_with_features"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled rows, not yet imputed, one-hot encoded or scaled: that is learnt from training rows alone."""

    name: str
    #: One column per feature, dense or CSR. A category is its code, and a missing cell is NaN.
    #: With a feature of text or objects it has the dtype object: see `Feature.kind`.
    X: Rows
    y: Array
    features: tuple[Feature, ...]
    #: The name of the label's column.
    target: str = ""
    #: The group of each row, where the rows of a group must stay on one side of every split.
    groups: Array | None = None
    #: For a set with a customary split, how many of its first rows train.
    train_rows: int | None = None
    #: What a user should know about how it was read.
    notes: tuple[str, ...] = ()
    #: Plain JSON values that a later file needs to be read the same way, such as LIBSVM's index base.
    reading: Mapping[str, Any] = field(default_factory=dict)
    #: The source columns that are neither features nor the label, each with the reason.
    ignored: Mapping[str, str] = field(default_factory=dict)
    #: The cells of the columns that ``keep`` names, as they are written, one for each row.
    kept: Mapping[str, Array] = field(default_factory=dict)
    #: A number for each row in the order of time, where every split must test on later rows.
    times: Array | None = None
    #: The columns from which groups and times are guessed, where they are not given.
    clues: Clues = field(default_factory=Clues, repr=False)

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        groups: Any = None,
        name: str = "data",
        like: "Dataset | None" = None,
        text: Sequence[str] = (),
        use: Sequence[str] = (),
        ignore: Sequence[str] = (),
        time: Any = None,
    ) -> "Dataset":
        """Build a data set from an array, a data frame or a flat list of strings.

        A column of words becomes categories, unless ``text`` names it or it is free text and the only feature.
        ``use`` keeps columns that would be left out, such as dates and ids, and ``ignore`` leaves columns out.
        ``groups`` and ``time`` are each one value per row, the name of a column, or "none".
        ``like`` is the training set of these rows, if they are a test set: they get its features.
        """
        from sklearn.utils.validation import check_X_y

        from mcframe.model.inputs import as_input_errors

        if like is None and are_flat_texts(X) and len(X):
            text = [own if isinstance(own := getattr(X, "name", None), str) and own.strip() else "text"]
            X = one_column(text[0], X)
        X = as_frame(X) if like is None else X
        features, header, notes = None, column_names(X), Notes()
        ignored: dict[str, str] = {}
        y, groups, time = (by_index(X, *given) for given in (("y", y), ("groups", groups), ("time", time)))
        target, y = getattr(y, "name", None), _labels(y)
        named = [given if isinstance(given, str) and given != NONE else None for given in (groups, time)]
        options = dataframes.FrameOptions(texts(text or ()), texts(use or ()), texts(ignore or ()), *named)
        clues, stated = Clues(), dict[str, Column]()
        if like is not None:
            clues = Clues(dataframes.columns_named(X, list(like.clues.identifiers)))
            features, X = like.features, aligned_rows(X, like.features, like.reading, notes)
        elif header or holds_text(X) or (any(options) and not sparse.issparse(X)):
            X, features, ignored, clues, stated = dataframes.read_frame(X, np.ravel(y), options, notes)
        with as_input_errors():
            if features and columns_of_kind(features, "text", "object"):
                y = check_X_y(np.zeros((len(X), 1)), y)[1]
            else:
                kinds = [np.float64, np.float32]
                X, y = check_X_y(X, y, accept_sparse="csr", dtype=kinds, ensure_all_finite="allow-nan")
        X = sparse.csr_array(X) if sparse.issparse(X) else X
        if features is None:
            features = tuple(map(Feature, header or names.positions(X.shape[1])))
            notes.add(*missing_notes(X.data if sparse.issparse(X) else X))
        if GROUPS in stated:
            column = stated[GROUPS]
            clues, groups = replace(clues, identifiers={column.name: column}), stated_groups(column, place)
        time = stated_times(stated[TIME]) if TIME in stated else time
        target = target if isinstance(target, str) and target not in (header or ()) else ""
        data = cls(name, X, y, features, target, notes=tuple(notes), ignored=ignored, clues=clues)
        return data.linked(groups, time)

    def linked(self, groups: Any, time: Any) -> "Dataset":
        """Return the data set with these groups and times: each one value per row, "none", or None for no change."""
        data = self.without_guesses(groups, time)
        for option, given in (("groups", groups), ("time", time)):
            if isinstance(given, str) and given != NONE:
                raise InputError(
                    f"{argument(option, given)} names a column, and these rows have been read without it: give it to "
                    "mcframe.read, or give one value per row."
                )
            if given is None or isinstance(given, str):
                continue
            if np.shape(given) != self.y.shape:
                raise InputError(
                    f"{argument(option)} needs one value for each of the {self.y.size} rows, "
                    f"not shape {np.shape(given)}."
                )
            if option == "groups":
                data = replace(data, groups=np.asarray(given))
            else:
                data = replace(data, times=stated_times(Column.of(option, cells_of(given), Notation())))
        return data

    def without_guesses(self, groups: Any, time: Any) -> "Dataset":
        """Forget the groups, or the times, where that argument is "none"."""
        data = self
        if isinstance(groups, str) and groups == NONE:
            data = replace(data, groups=None, clues=replace(data.clues, identifiers={}))
        if isinstance(time, str) and time == NONE:
            data = replace(data, times=None, clues=replace(data.clues, times={}))
        return data

    @classmethod
    def of_objects(cls, items: Any, y: Any, groups: Any = None, name: str = "data") -> "Dataset":
        """Build a data set whose one feature holds any objects, such as graphs, for a kernel that takes them."""
        return cls.of(items, y, groups, name, cls("", np.empty((0, 1)), np.empty(0), (Feature("item", kind="object"),)))

    def rows_for(self, features: Sequence[Feature]) -> tuple[Rows, tuple[str, ...]]:
        """Return these rows as a data set with those features would hold them, and the notes on that."""
        if self.features == features or self.features == tuple(features):
            return self.X, ()
        if are_named(features) and are_named(self.features):
            order = columns_by_name(features, [feature.name for feature in self.features], self.name)
        elif len(features) == len(self.features):
            order = list(range(len(features)))
        else:
            raise InputError(
                f"{self.name} has {len(self.features)} features and the training set {len(features)}: they must match."
            )
        X, own = self.X[:, order], [self.features[index] for index in order]
        for theirs, ours in zip(own, features, strict=True):
            if theirs.kind != ours.kind and not (theirs.categories and ours.kind != "object"):
                raise InputError(
                    f"Feature {ours.name!r} is of another kind in {self.name} than in the training set: "
                    "read it with mcframe.read(path, like=training)."
                )
        if all(feature.categories is None for feature in (*own, *features)):
            return (X if columns_of_kind(features, "text", "object") or X.dtype != object else X.astype(float)), ()
        notes = Notes()
        aligner, X = ColumnAligner(features, Notation(), notes, in_file=False), X.toarray() if sparse.issparse(X) else X
        X = aligner.rows(list(map(decoded, own, X.T)), lambda row: f"{self.name}, row {row}")
        return X, tuple(notes)

    def take(self, rows: Array) -> "Dataset":
        """Return these rows only."""
        groups, times = (None if values is None else values[rows] for values in (self.groups, self.times))
        kept, clues = {name: cells[rows] for name, cells in self.kept.items()}, self.clues.take(rows)
        X, y = self.X[rows], self.y[rows]
        return replace(self, X=X, y=y, groups=groups, train_rows=None, kept=kept, times=times, clues=clues)

    def with_test(self, test: "Dataset") -> "Dataset":
        """Return these rows, which train, followed by the rows of a test set with the same features.

        Test rows are never split, so the groups, times and clues stay those of the training rows alone.
        """
        rows, notes = test.rows_for(self.features)
        labels = test.y
        if self.y.dtype.kind == "U":  # A file's labels are text, whatever they spell.
            labels = respelt(labels, self.y)
        if not np.isin(labels, self.y).any():
            raise InputError(
                "The test set shares no label with the training set: check that both write them the same way."
            )
        stack = (
            (lambda parts: sparse.vstack([sparse.csr_array(p) for p in parts], "csr"))
            if sparse.issparse(self.X) or sparse.issparse(rows)
            else np.vstack
        )
        blank = np.full(test.y.size, "", dtype=object)
        return replace(
            self,
            kept={name: np.concatenate([cells, test.kept.get(name, blank)]) for name, cells in self.kept.items()},
            X=stack([self.X, rows]),
            y=np.concatenate([self.y, labels]),
            train_rows=self.y.size,
            notes=tuple(dict.fromkeys(self.notes + test.notes + notes)),
        )


def with_columns(X: Any, y: Any, features: Sequence[Feature], reading: Mapping[str, Any]) -> Dataset:
    """Build a data set of just these source columns, with its own categories; or of all columns, if X lacks one."""
    if isinstance(X, Dataset):
        return replace(X, y=np.asarray(y), notes=())
    if (own := relearnt_features(X, features)) is None:
        return Dataset.of(X, y)
    like = Dataset("", np.empty((0, len(own))), np.empty(0), own, reading=reading)
    return replace(Dataset.of(X, y, like=like), notes=())


def rows_with_features(
    X: Any, features: Sequence[Feature], reading: Mapping[str, Any] | None = None
) -> tuple[Rows, tuple[str, ...]]:
    """Convert a data frame, array or `Dataset` to rows with the training set's features. Return the notes too."""
    if isinstance(X, Dataset):
        return X.rows_for(features)
    notes = Notes()
    return aligned_rows(X, features, reading or {}, notes), tuple(notes)


def by_index(X: Any, name: str, values: Any) -> Any:
    """Put a pandas series in the order of a frame that has the same index in another order."""
    if not (hasattr(X, "iloc") and hasattr(values, "iloc")) or X.index.equals(values.index):
        return values
    if len(X) != len(values) or not X.index.isin(values.index).all():
        return values
    # An index of 0, 1, 2, … may be the keys, or may have been reset after both were shuffled alike.
    if not X.index.is_unique or any(index.tolist() == list(range(len(X))) for index in (X.index, values.index)):
        raise InputError(
            f"X and {name} have the same index in different orders: give {name}.loc[X.index] to pair them by the "
            f"index, or {name}.to_numpy() to pair them by position."
        )
    return values.loc[X.index]


def _labels(y: Any) -> Any:
    """Return labels in a form that scikit-learn takes, and refuse a row without one."""
    if isinstance(y, str):
        raise InputError(f"y is the text {y!r}: give the labels themselves, and X without their column.")
    values = np.asarray(y)
    if values.dtype.kind == "U" and isinstance(y, list | tuple):
        values = np.asarray(y, dtype=object)  # NumPy has made a NaN among the words into one more word.
        y = values.astype(str)
    if values.ndim != 1:
        return y
    if values.dtype.kind != "O":
        return values  # scikit-learn would make floats of pandas' own integers and truth values.
    if absent := [row for row, label in enumerate(values) if not text_of(label)]:
        raise InputError(f"y has no label for {counted(len(absent), 'row')}, first row {absent[0]}: drop them.")
    if not all(isinstance(label, str | Number | np.generic) for label in values):
        return np.array(list(map(text_of, values)))  # Such as the intervals of pandas.cut.
    return np.array(values.tolist()) if len(set(map(type, values))) == 1 else y
