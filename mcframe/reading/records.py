"""Rows that come as dicts, such as a parsed JSON request, or as one flat list, dressed as a data frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcframe.reading.table.cells import text_of
from mcframe.reading.table.columns import Feature
from mcframe.reading.table.vectors import is_list
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, quoted


def as_frame(X: Any, features: Sequence[Feature] = ()) -> Any:
    """Wrap a dict of cells, a dict of columns, a list of dicts or a series of vectors. Return all else as it is.

    The training set's ``features`` tell a cell that is a vector from a column.
    """
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return _Records(X)
    if getattr(X, "ndim", 0) == 1 and X.dtype == object and len(X) and is_list(np.asarray(X)[0]):
        name = getattr(X, "name", None)
        return one_column(name, X) if isinstance(name, str) else list(X)
    if not isinstance(X, Mapping) or hasattr(X, "shape"):
        return X
    vectors = {feature.name.removesuffix("[0]") for feature in features if feature.name.endswith("[0]")}
    lengths = {len(value) if is_list(value) else None for value in X.values()}
    if None in lengths or not X or any(len(X[key]) and not is_list(X[key][0]) for key in vectors & X.keys()):
        return _Records([X])
    if len(lengths) > 1:
        raise InputError("The lists in this dict differ in length: give every column one value for each row.")
    return _Records([dict(zip(X, row, strict=True)) for row in zip(*X.values(), strict=True)], list(X))


def are_flat_texts(X: Any) -> bool:
    """Tell whether this is a flat list, array or series of strings, of which some may be missing."""
    if isinstance(X, str | Mapping) or not (isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1):
        return False
    return all(isinstance(cell, str) or (not is_list(cell) and not text_of(cell)) for cell in X)


def one_column(name: str, cells: Any) -> Any:
    """Return a frame of one column."""
    return _Records([{name: cell} for cell in cells], [name])


def object_rows(items: Any) -> Array:
    """Return a matrix of one column that holds these items untouched. Such a matrix is returned as it is."""
    if isinstance(items, np.ndarray) and items.dtype == object and items.shape[1:] == (1,):
        return items
    if isinstance(items, str | bytes | Mapping) or hasattr(items, "columns") or not hasattr(items, "__iter__"):
        raise InputError(f"Give the objects as a list with one for each row, not as a {type(items).__name__}.")
    return np.fromiter(items, dtype=object).reshape(-1, 1)


class _Records:
    """It has what `FrameColumns` needs of a frame: ``columns``, and a column's cells by its name."""

    def __init__(self, rows: Sequence[Any], columns: list[Any] | None = None) -> None:
        if other := [number for number, row in enumerate(rows) if not isinstance(row, Mapping)]:
            raise InputError(f"Row {other[0]} is not a dict, as the first is: give every row in the same form.")
        self._rows, self.columns = rows, columns or list({name: None for row in rows for name in row})

    def present(self, name: Any) -> list[Any]:
        """Return a column's cells as they are, with None where a row lacks the key."""
        return [row.get(name) for row in self._rows]

    def __getitem__(self, name: Any) -> Array:
        for number, row in enumerate(self._rows):
            if name not in row:
                raise InputError(f"Row {number} has no key {quoted(name)}: give None for a cell that is missing.")
            if is_list(row[name]) or isinstance(row[name], Mapping):
                raise InputError(f"Row {number} has several values under {quoted(name)}: give a cell one.")
        cells = [row[name] for row in self._rows]
        are_numbers = all(isinstance(cell, float) or (type(cell) is int and abs(cell) < 2**53) for cell in cells)
        return np.array(cells, float if are_numbers else object)
