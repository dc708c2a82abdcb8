"""Holding a data set: its rows as numbers, its labels as written, and what each column is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Rows
from mcframe.data import dataframes
from mcframe.data.align import ColumnAligner, are_named, columns_by_name, decoded
from mcframe.data.inference.features import missing_notes
from mcframe.data.notes import Notes
from mcframe.data.records import as_frame
from mcframe.data.table import names
from mcframe.data.table.cells import Notation, text_of
from mcframe.data.table.columns import Column, Feature
from mcframe.errors import InputError
from mcframe.messages import counted

__all__ = ["Dataset", "Feature", "rows_with_features"]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled rows, not yet imputed, one-hot encoded or scaled: that is learnt from training rows alone."""

    name: str
    #: One column a feature, dense or CSR. A category is its code, and a missing cell is NaN.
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

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None, name: str = "data", like: "Dataset | None" = None) -> "Dataset":
        """Build a data set from an array or a data frame, whose text columns become categories.

        ``like`` is the training set of these rows, if they are a test set: they get its features.
        """
        from sklearn.utils.validation import check_X_y

        from mcframe.estimator.inputs import as_input_errors

        X = as_frame(X)
        features, header, notes = None, dataframes.column_names(X), Notes()
        ignored: dict[str, str] = {}
        if like is not None:
            features, X = like.features, dataframes.aligned_rows(X, like.features, notes)
        elif dataframes.holds_text(X):
            X, features, ignored = dataframes.read_frame(X, notes)
        target, y = getattr(y, "name", None), _labels(y)
        with as_input_errors():
            X, y = check_X_y(X, y, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite="allow-nan")
        if groups is not None and np.shape(groups) != y.shape:
            raise InputError(f"groups needs one value for each of the {y.size} rows, not shape {np.shape(groups)}.")
        X = sparse.csr_array(X) if sparse.issparse(X) else X
        if features is None:
            features = tuple(map(Feature, header or names.positions(X.shape[1])))
            notes.add(*missing_notes(X.data if sparse.issparse(X) else X))
            for index, column in enumerate(header or ()):
                notes.add(*dataframes.leak_warning(Column.of(column, X[:, index], Notation())))
        groups = None if groups is None else np.asarray(groups)
        target = target if isinstance(target, str) and target not in (header or ()) else ""
        return cls(name, X, y, features, target, groups, notes=tuple(notes), ignored=ignored)

    @classmethod
    def with_columns(cls, X: Any, y: Any, features: Sequence[Feature]) -> "Dataset":
        """Build a data set of just these source columns, with its own categories; or as `of` does, if X lacks one."""
        if isinstance(X, Dataset):
            return replace(X, y=np.asarray(y), notes=())
        if (own := dataframes.relearnt_features(as_frame(X), features)) is None:
            return cls.of(X, y)
        return replace(cls.of(X, y, like=cls("", np.empty((0, len(own))), np.empty(0), own)), notes=())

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
        if all(feature.categories is None for feature in (*own, *features)):
            return X, ()
        notes = Notes()
        aligner, X = ColumnAligner(features, Notation(), notes, in_file=False), X.toarray() if sparse.issparse(X) else X
        X = aligner.rows(list(map(decoded, own, X.T)), lambda row: f"{self.name}, row {row}")
        return X, tuple(notes)

    def take(self, rows: Array) -> "Dataset":
        """Return these rows only."""
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], groups=groups, train_rows=None)

    def with_test(self, test: "Dataset") -> "Dataset":
        """Return these rows, which train, followed by the rows of a test set with the same features."""
        rows, notes = test.rows_for(self.features)
        labels = test.y
        if self.y.dtype.kind == "U" and labels.dtype.kind in "iuf":  # A file's labels are text, whatever they spell.
            labels = np.array(list(map(text_of, labels)))
        if not np.isin(labels, self.y).any():
            raise InputError(
                "The test set shares no label with the training set: check that both write them the same way."
            )
        stack = (
            (lambda parts: sparse.vstack([sparse.csr_array(p) for p in parts], "csr"))
            if sparse.issparse(self.X) or sparse.issparse(rows)
            else np.vstack
        )
        # Test rows are never split, so their groups are never read.
        groups = None if self.groups is None else np.resize(self.groups, self.y.size + test.y.size)
        return replace(
            self,
            X=stack([self.X, rows]),
            y=np.concatenate([self.y, labels]),
            groups=groups,
            train_rows=self.y.size,
            notes=tuple(dict.fromkeys(self.notes + test.notes + notes)),
        )


def rows_with_features(X: Any, features: Sequence[Feature]) -> tuple[Rows, tuple[str, ...]]:
    """Convert a data frame, array or `Dataset` to rows with the training set's features. Return the notes too."""
    if isinstance(X, Dataset):
        return X.rows_for(features)
    notes = Notes()
    return dataframes.aligned_rows(as_frame(X), features, notes), tuple(notes)


def _labels(y: Any) -> Any:
    """Return labels in a form that scikit-learn takes, and refuse a row without one."""
    values = np.asarray(y)
    if values.ndim != 1 or values.dtype.kind != "O":
        return y
    if absent := [row for row, label in enumerate(values) if not text_of(label)]:
        raise InputError(f"y has no label for {counted(len(absent), 'row')}, first row {absent[0]}: drop them.")
    return np.array(values.tolist()) if len(set(map(type, values))) == 1 else y
