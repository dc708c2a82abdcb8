"""Rows that come as dicts, such as a parsed JSON request, dressed as a data frame."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcframe.arrays import Array
from mcframe.errors import InputError
from mcframe.messages import quoted


def as_frame(X: Any) -> Any:
    """Wrap a dict of cells, a dict of columns or a list of dicts. Anything else is returned as it is."""
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return _Records(X)
    if not isinstance(X, Mapping) or hasattr(X, "shape"):
        return X
    lengths = {len(value) if _is_several(value) else None for value in X.values()}
    if None in lengths or not X:
        return _Records([X])
    if len(lengths) > 1:
        raise InputError("The lists in this dict differ in length: give every column one value for each row.")
    return _Records([dict(zip(X, row, strict=True)) for row in zip(*X.values(), strict=True)], list(X))


def _is_several(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


class _Records:
    """It has what `dataframes` needs of a frame: ``columns``, and a column's cells by its name."""

    def __init__(self, rows: Sequence[Any], columns: list[Any] | None = None) -> None:
        if other := [number for number, row in enumerate(rows) if not isinstance(row, Mapping)]:
            raise InputError(f"Row {other[0]} is not a dict, as the first is: give every row in the same form.")
        self._rows, self.columns = rows, columns or list({name: None for row in rows for name in row})

    def __getitem__(self, name: Any) -> Array:
        for number, row in enumerate(self._rows):
            if name not in row:
                raise InputError(f"Row {number} has no key {quoted(name)}: give None for a cell that is missing.")
            if _is_several(row[name]) or isinstance(row[name], Mapping):
                raise InputError(f"Row {number} has several values under {quoted(name)}: give a cell one.")
        cells = [row[name] for row in self._rows]
        are_numbers = all(isinstance(cell, float) or (type(cell) is int and abs(cell) < 2**53) for cell in cells)
        return np.array(cells, float if are_numbers else object)
