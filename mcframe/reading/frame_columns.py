"""Taking the columns out of a data frame or an array, without importing any library of frames."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading.table import names, vectors
from mcframe.reading.table.cells import Cells, text_of
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError


def column_keys(X: Any) -> list[Any]:
    """Return the keys of a frame's columns, and none for an array."""
    return list(getattr(X, "column_names", getattr(X, "columns", ())))


def column_names(X: Any) -> tuple[str, ...] | None:
    """Return the names of a frame's columns, or None for an array or a frame whose columns are only numbered."""
    given = column_keys(X)
    return None if given == list(range(len(given))) else names.unique_names(list(map(str, given)))


def matrix(X: Any) -> Array:
    """Convert rows to an array that keeps the type of each cell."""
    if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple) and str in map(type, X[0]):
        array = np.asarray(X, dtype=object)  # An array of strings would give each cell the room of the longest.
        if array.ndim == 2:
            return array
    try:
        array = np.asarray(X)
    except ValueError:
        raise InputError("The rows differ in length: give every row one value for each feature.") from None
    # NumPy would turn the numbers and None in a list into text, along with its words.
    return np.asarray(X, dtype=object) if array.dtype.kind in "US" else array


def two_dimensional(X: Rows) -> Rows:
    """Refuse rows that are no table."""
    if X.ndim != 2:
        raise InputError(f"Rows must come as a table of two dimensions, not of shape {X.shape}: one row is [[...]].")
    return X


def place(row: int) -> str:
    """Tell where a row is, for messages."""
    return f"X, row {row}"


def cells_of(series: Any) -> Cells:
    """Return a column as floats or as text. A duration is its seconds."""
    values = np.asarray(series)
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    if values.dtype.kind == "M":
        return ["" if text == "NaT" else text for text in values.astype(str).tolist()]
    if values.dtype.kind in "fiu":
        return values if values.dtype == np.float32 else values.astype(float)
    return [text_of(cell.total_seconds() if isinstance(cell, timedelta) else cell) for cell in values]


def holds_text(X: Any) -> bool:
    """Tell whether rows need more than a conversion to floats."""
    if hasattr(X, "columns"):
        return not all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in getattr(X, "dtypes", [None]))
    return not sparse.issparse(X) and matrix(X).dtype.kind in "OUS"


class FrameColumns:
    """The columns of a frame or an array. One that holds vectors counts as a column for each position."""

    def __init__(self, X: Any) -> None:
        keys, own = column_keys(X), column_names(X)
        if not hasattr(X, "columns"):
            getters = [partial(np.asarray, column) for column in two_dimensional(matrix(X)).T]
        elif hasattr(X, "iloc"):
            getters = [partial(X.iloc.__getitem__, (slice(None), index)) for index in range(len(keys))]
        else:
            getters = [partial(X.__getitem__, key) for key in keys]
        #: Whether the columns have names of their own.
        self.are_named = own is not None
        #: The positions of the columns that come from vectors.
        self.spread: set[int] = set()
        self._getters: list[Callable[[], Any]] = []
        header: list[str] = []
        for index, (name, get) in enumerate(zip(own or names.positions(len(getters)), getters, strict=True)):
            cells = X.present(keys[index]) if hasattr(X, "present") else np.asarray(get()) if own else ()
            could_hold_lists = isinstance(cells, list) or np.asarray(cells).dtype.kind == "O" or np.ndim(cells) > 1
            if could_hold_lists and (width := vectors.vector_width(cells[:1000])):
                self.spread.update(range(len(header), len(header) + width))
                header += vectors.vector_names(name, width)
                self._getters += [partial(np.asarray, part) for part in vectors.stacked(cells, name, width, place).T]
            else:
                header.append(name)
                self._getters.append(get)
        self.names = names.unique_names(header)

    def series(self, positions: Sequence[int] | None = None) -> list[Any]:
        """Return the columns: all, or those at some positions."""
        return [self._getters[index]() for index in (range(len(self.names)) if positions is None else positions)]
