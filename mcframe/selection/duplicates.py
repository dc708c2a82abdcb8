"""Finding duplicate rows, and keeping them in one fold. A model can answer a copy of a training row from memory."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mcframe.arrays import Array, Rows, holds_objects
from mcframe.data.dataset import Dataset
from mcframe.errors import InputError, argument, unknown
from mcframe.selection.splits import Split

_CHOICES = ("keep", "group")
#: Under this fraction of test rows with a copy, no score is flattered by enough to deserve a note.
_WORTH_A_NOTE = 0.02
_BLOCK_CELLS = 2**20


def groups_duplicates(choice: str) -> bool:
    """Return whether the argument ``duplicates`` asks to keep copies in one fold."""
    if not isinstance(choice, str) or choice not in _CHOICES:
        raise unknown(f"choice for {argument('duplicates')}", choice, _CHOICES)
    return choice == "group"


def distinct_rows(X: Rows, precomputed: bool = False) -> Array:
    """Number the rows from 0, with the same number for equal rows. Missing cells equal each other."""
    numbers: dict[bytes, int] = {}
    # The kernel values of two copies may differ in their last digits.
    digests = (hashlib.sha256(row).digest() for row in _as_bytes(X, np.float32 if precomputed else np.float64))
    return np.array([numbers.setdefault(digest, len(numbers)) for digest in digests], np.intp)


def _as_bytes(X: Rows, precision: type) -> Iterator[bytes]:
    """Yield each row as bytes that are equal just where the values are."""

    def canonical(values: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.where(np.isnan(values), np.nan, values + 0.0).astype(precision)  # Adding 0 turns −0 into 0.

    if holds_objects(X):
        yield from (repr([cell if _is_plain(cell) else id(cell) for cell in row]).encode() for row in X.tolist())
    elif sparse.issparse(X):
        X = sparse.csr_array(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        values = canonical(X.data)
        for start, end in zip(X.indptr[:-1], X.indptr[1:], strict=True):
            yield X.indices[start:end].tobytes() + values[start:end].tobytes()
    else:
        step = max(1, _BLOCK_CELLS // max(1, X.shape[1]))
        for start in range(0, len(X), step):
            yield from (row.tobytes() for row in canonical(X[start : start + step]))


def _is_plain(cell: object) -> bool:
    """Say whether a cell's ``repr`` shows all of it. Any other object is a copy only of itself."""
    return all(map(_is_plain, cell)) if isinstance(cell, list | tuple) else isinstance(cell, str | bytes | int | float)


def with_copies_grouped(data: Dataset, precomputed: bool) -> Dataset:
    """Return the data set with each row in one group with its copies. Groups with a common row are joined."""
    groups = distinct_rows(data.X, precomputed)
    count = int(groups.max()) + 1
    if count == groups.size:
        return data
    note = f"The {groups.size:,} rows hold {count:,} different ones, and the copies of each stay in one fold."
    if data.groups is not None:
        given = np.unique(data.groups, return_inverse=True)[1]
        size = count + given.max() + 1
        links = sparse.coo_array((np.ones(groups.size), (groups, count + given)), shape=(size, size))
        count, component = connected_components(links.tocsr(), directed=False)
        if count == given.max() + 1:
            return data
        groups = component[groups]
        note = f"Groups that hold copies of one row stay in one fold, which joins {given.max() + 1:,} into {count:,}."
    if count < 2:
        raise InputError(
            f"Copies link all the rows of {data.name}, so no folds can separate them: "
            f"use {argument('duplicates', 'keep')}."
        )
    return replace(data, groups=groups, notes=(*data.notes, note))


@dataclass(frozen=True, eq=False)
class Overlap:
    """The test rows that have a copy among their split's training rows."""

    #: For each split, whether each test row has none.
    unseen: list[Array]

    @classmethod
    def of(cls, data: Dataset, splits: Sequence[Split], precomputed: bool) -> "Overlap | None":
        """Return the overlap of these splits, or None if it is too small to matter."""
        numbers = distinct_rows(data.X, precomputed)
        overlap = cls([~np.isin(numbers[split.test], numbers[split.train]) for split in splits])
        return overlap if splits and overlap.fraction >= _WORTH_A_NOTE else None

    @property
    def fraction(self) -> float:
        """The fraction of the test rows that have a copy."""
        return float(np.mean(~np.concatenate(self.unseen)))

    def among_unseen(self, values: Sequence[Array]) -> Array:
        """Keep, of one value for each test row of each split, those of the rows with no copy."""
        return np.concatenate([own[unseen] for own, unseen in zip(values, self.unseen, strict=True)])

    def note(self, scores: str, repeats: int, folded: bool) -> str:
        """Write the note on this overlap. ``scores`` is a clause with the scores on the other rows, or empty."""
        others = sum(int(unseen.sum()) for unseen in self.unseen) / repeats
        advice = (
            f"{argument('duplicates', 'group')} keeps copies in one fold."
            if folded
            else "If new data will hold no such copies, take them out of the test set."
        )
        on_others = "" if others else "No other row is left to show the score on new ones. "
        if scores:
            on_others = f"On the other {math.ceil(others):,}{' per repeat' if repeats > 1 else ''}, {scores}. "
        return (
            f"{self.fraction:.1%} of the test rows have a copy among the training rows, so memory alone can "
            f"answer them. {on_others}{advice}"
        )
