"""Spreading a column whose cells are lists of numbers, such as embeddings, over one column for each position."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, counted, quoted

#: Why a column of lists or records is left out.
NESTED = "records, or lists that are not numbers of one length"


def vector_names(name: str, width: int) -> list[str]:
    """Name the columns that a column of vectors becomes: ``name[0]``, ``name[1]``, …"""
    return [f"{name}[{position}]" for position in range(width)]


def is_list(cell: Any) -> bool:
    """Tell whether a cell holds several values."""
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0


def vector_width(cells: Iterable[Any]) -> int | None:
    """Return the length of the lists among these cells, or None unless they are vectors."""
    lists = [cell for cell in cells if is_list(cell)]
    first = next((cell for cell in lists if len(cell)), ())
    if not all(item is None or (isinstance(item, int | float | np.number)) for item in first):
        return None
    return common_length(np.array([len(cell) for cell in lists], dtype=int))


def common_length(lengths: Array) -> int | None:
    """Return the length of nine lists in ten. Such lists are vectors, and one of another length is then a fault."""
    if not lengths.size:
        return None
    counts = np.bincount(lengths)
    return int(counts.argmax()) or None if counts.max() >= 0.9 * lengths.size else None


def wrong_length(place: str, name: str, width: int) -> InputError:
    """Build the error for a cell that is not a vector like the others of its column."""
    return InputError(
        f"{place}: the cell in {quoted(name)} is not a list of {counted(width, 'number')}, as the others are: "
        "mend it, or make it null."
    )


def stacked(cells: Sequence[Any] | Array, name: str, width: int, place: Callable[[int], str]) -> Array:
    """Return vectors as the rows of a matrix, with NaN for one that is missing. Single precision is kept."""
    first = next(filter(is_list, cells), None)
    matrix = np.full((len(cells), width), np.nan, np.float32 if getattr(first, "dtype", "") == "float32" else float)
    for row, cell in enumerate(cells):
        if cell is None or (not is_list(cell) and str(cell) in ("nan", "<NA>")):
            continue
        if not is_list(cell) or len(cell) != width:
            raise wrong_length(place(row), name, width)
        try:
            matrix[row] = cell
        except (TypeError, ValueError, OverflowError):
            raise wrong_length(place(row), name, width) from None
    return matrix
