"""A data set: rows as numbers, labels as written, and what each column is."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Rows
from mcframe.errors import InputError
from mcframe.estimator.inputs import as_input_errors


@dataclass(frozen=True)
class Feature:
    """A source column that is used as a feature."""

    name: str
    #: For a column of categories, the text that each code 0, 1, … stands for.
    categories: tuple[str, ...] | None = None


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

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None, name: str = "data") -> "Dataset":
        """A data set from arrays."""
        from sklearn.utils.validation import check_X_y

        names = [str(column) for column in getattr(X, "columns", ())]
        with as_input_errors():
            X, y = check_X_y(X, y, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite="allow-nan")
        if groups is not None and np.shape(groups) != y.shape:
            raise InputError(f"groups needs one value for each of the {y.size} rows, not shape {np.shape(groups)}.")
        features = tuple(Feature(name) for name in names or map(str, range(1, X.shape[1] + 1)))
        missing = int(np.isnan(X.data if sparse.issparse(X) else X).sum())
        notes = (f"{missing:,} cells are NaN, and are imputed from the training rows.",) if missing else ()
        X = sparse.csr_array(X) if sparse.issparse(X) else X
        return cls(name, X, y, features, groups=None if groups is None else np.asarray(groups), notes=notes)

    def take(self, rows: Array) -> "Dataset":
        """These rows only."""
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], groups=groups, train_rows=None)

    def with_test(self, test: "Dataset") -> "Dataset":
        """These rows, which train, followed by the rows of a test set with the same features."""
        if test.X.shape[1] != self.X.shape[1]:
            raise InputError(
                f"The test set has {test.X.shape[1]} features and the training set {self.X.shape[1]}: they must match."
            )
        if not np.isin(test.y, self.y).any():
            raise InputError(
                "The test set shares no label with the training set: check that both write them the same way."
            )
        stack = (
            (lambda parts: sparse.vstack([sparse.csr_array(p) for p in parts], "csr"))
            if sparse.issparse(self.X) or sparse.issparse(test.X)
            else np.vstack
        )
        # Test rows are never split, so their groups are never read.
        groups = None if self.groups is None else np.resize(self.groups, self.y.size + test.y.size)
        return replace(
            self,
            X=stack([self.X, test.X]),
            y=np.concatenate([self.y, test.y]),
            groups=groups,
            train_rows=self.y.size,
            notes=self.notes + test.notes,
        )
