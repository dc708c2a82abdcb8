"""Holding a data set: its rows as numbers, its labels as written, and what each column is."""

import contextlib
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading.cells import Notation
from mcframe.reading.coding import respelt
from mcframe.reading.columns import Column
from mcframe.reading.features import Feature
from mcframe.reading.options import NONE
from mcframe.reading.roles.clues import Clues, stated_times
from mcframe.runtime.arrays import Array, Rows, holds_objects
from mcframe.runtime.errors import InputError, argument, listing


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
    #: The columns of dates and of free text that are left out, and that the default model uses if they help.
    spare: Mapping[str, Column] = field(default_factory=dict, repr=False)

    def linked(self, groups: Any, time: Any) -> "Dataset":
        """Return the data set with these groups and times: one value per row, or "none". A name changes nothing."""
        data = self
        for option, given in (("groups", groups), ("time", time)):
            if not isinstance(given, str | None) and np.shape(given) != self.y.shape:
                raise InputError(
                    f"{argument(option)} needs one value for each of the {self.y.size} rows, not shape "
                    f"{np.shape(given)}.",
                    "shape",
                )
        if not isinstance(groups, str | None):
            data = replace(data, groups=_checked_groups(np.asarray(groups)))
        elif groups == NONE:
            data = replace(data, groups=None, clues=replace(data.clues, identifiers={}))
        if not isinstance(time, str | None):
            data = replace(data, times=stated_times(Column.of("time", np.asarray(time), Notation())))
        elif time == NONE:
            data = replace(data, times=None, clues=replace(data.clues, times={}))
        return data

    def digest(self) -> str:
        """Hash the values and labels."""
        digest, X = hashlib.sha256(repr((self.X.shape, self.y.tolist())).encode()), self.X
        if holds_objects(X):
            digest.update(repr(X.tolist()).encode(errors="backslashreplace"))
        for array in (X.data, X.indices, X.indptr) if sparse.issparse(X) else () if holds_objects(X) else (X,):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:16]

    def take(self, rows: Array) -> "Dataset":
        """Return these rows only."""
        groups, times = (None if values is None else values[rows] for values in (self.groups, self.times))
        kept, clues = {name: cells[rows] for name, cells in self.kept.items()}, self.clues.take(rows)
        X, y, spare = self.X[rows], self.y[rows], {name: column.take(rows) for name, column in self.spare.items()}
        return replace(self, X=X, y=y, groups=groups, train_rows=None, kept=kept, times=times, clues=clues, spare=spare)

    def with_test(self, test: "Dataset") -> "Dataset":
        """Return these rows, which train, followed by the rows of a test set with the same features.

        Test rows are never split, so the groups, times and clues stay those of the training rows alone.
        """
        rows, labels = test.X, test.y
        if self.y.dtype.kind == "U":  # A file's labels are text, whatever they spell.
            labels = respelt(labels, self.y)
        if not np.isin(labels, self.y).any():
            raise InputError(
                "The test set shares no label with the training set: check that both write them the same way.",
                "no-shared-label",
            )
        is_sparse = sparse.issparse(self.X) or sparse.issparse(rows)
        blank = np.full(test.y.size, "", dtype=object)
        spare = {
            name: replace(
                Column.of(name, [*own.strings(), *test.spare[name].strings()], own.notation),
                kind=own.kind,
                dates=own.dates,
            ).as_text()
            for name, own in self.spare.items()
            if name in test.spare
        }
        absent = listing(name for name in self.spare if name not in spare)
        untried = (
            [f"The test set lacks {absent}, which a fit without it might use."] if len(spare) < len(self.spare) else []
        )
        return replace(
            self,
            spare=spare,
            kept={name: np.concatenate([cells, test.kept.get(name, blank)]) for name, cells in self.kept.items()},
            X=sparse.vstack(list(map(sparse.csr_array, (self.X, rows))), "csr")
            if is_sparse
            else np.vstack([self.X, rows]),
            y=np.concatenate([self.y, labels]),
            train_rows=self.y.size,
            notes=tuple(dict.fromkeys([*self.notes, *test.notes, *untried])),
        )


def _checked_groups(groups: Array) -> Array:
    with contextlib.suppress(TypeError):
        if np.unique(groups).size and not (groups != groups).any():
            return groups
    raise InputError(
        f"{argument('groups')} has missing values, or mixes text with numbers: give every row a group.", "no-group"
    )
