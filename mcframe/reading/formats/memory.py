"""Making a table of rows in memory: a data frame, dicts, an array or a list. No library of frames is imported."""

import itertools
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading.cells import text_of
from mcframe.reading.names import unique_names
from mcframe.reading.nested import is_list
from mcframe.reading.table import INDEX, Block, Cells, Declared, Expected, Table
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, quoted


def open_memory(X: Any, expected: Expected) -> Table:
    """Return the rows as one block. A matrix of numbers stays whole, in the block's ``entries``."""
    keys, columns, index = list[Any](), list[Cells](), list[tuple[str, Cells]]()
    if are_flat_texts(X) and len(X) and (expected.reading is None or expected.may_be_lines):
        own = getattr(X, "name", None)
        keys, columns = list(expected.texts)[:1] or [own if isinstance(own, str) and own.strip() else "text"], [list(X)]
    elif isinstance(X, Mapping) and not sparse.issparse(X):
        keys, columns = list(X), _columns_of_dict(X, expected)
    elif isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        keys, columns = _columns_of_records(X, expected)
    elif getattr(X, "ndim", 0) == 1 and X.dtype == object and len(X) and is_list(np.asarray(X)[0]):
        if not isinstance(name := getattr(X, "name", None), str):
            return open_memory(list(X), expected)
        keys, columns = [name], [X]
    elif hasattr(X, "iloc") and hasattr(X, "columns"):
        keys, columns, index = list(X.columns), [_cells_of(series) for _, series in X.items()], _index_levels(X)
    elif hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
        import pyarrow

        keys, columns = (table := pyarrow.table(X)).column_names, table.columns
    elif (rows := _matrix(X)).dtype.kind in "OUS":
        columns = list(rows.T)
    else:
        return Table("X", (), iter([Block(np.arange(rows.shape[0]), (), rows)]), {"header": False}, unit="row")
    if not columns:
        raise InputError("The rows have no column: give one for each feature.", "shape")
    numbers = list(range(len(columns)))
    # pandas numbers the columns of an array from 0. Those are names only if training's header had them.
    if keys and set(keys) == set(numbers) and not (expected.names and set(expected.names) <= set(map(str, keys))):
        keys, columns = [], columns if expected.names else [columns[keys.index(number)] for number in numbers]
    header = unique_names([*(map(str, keys) if keys else [""] * len(columns)), *(name for name, _ in index)])
    are_numbers = frozenset(j for j in numbers if not keys and _are_numbers(columns[j]))
    declared = Declared(ignored=dict.fromkeys(range(len(columns), len(header)), INDEX), features=are_numbers)
    block = Block(np.arange(len(columns[0])), [*columns, *(level for _, level in index)])
    return Table("X", header, iter([block]), {"header": bool(keys)}, declared, unit="row")


def open_objects(items: Any) -> Array:
    """Return a matrix of one column that holds these items untouched. Such a matrix is returned as it is."""
    if isinstance(items, np.ndarray) and items.dtype == object and items.shape[1:] == (1,):
        return items
    is_table = hasattr(items, "columns") or sparse.issparse(items)
    if is_table or isinstance(items, str | bytes | Mapping) or not hasattr(items, "__iter__"):
        raise InputError(f"Give the objects as a list with one for each row, not as a {type(items).__name__}.", "shape")
    return np.fromiter(items, dtype=object).reshape(-1, 1)


def are_flat_texts(X: Any) -> bool:
    """Tell whether this is a flat list, array or series of strings, of which some may be missing."""
    if isinstance(X, str | Mapping) or not (isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1):
        return False
    return all(isinstance(cell, str) or (not is_list(cell) and not text_of(cell)) for cell in X)


def _are_numbers(cells: Cells) -> bool:
    """Tell whether a column came as numbers. Every number of an array is a feature, whatever it looks like."""
    return all(cell is None or isinstance(cell, Real) for cell in itertools.islice(cells, 20))


def _columns_of_dict(X: Mapping[Any, Any], expected: Expected) -> list[Cells]:
    """Return the columns of a dict of cells, or of a dict of columns. Training's names tell a vector from a column."""
    lengths = {len(value) if is_list(value) else None for value in X.values()}
    if None in lengths or any(
        f"{key}[0]" in expected.names and len(own) and not is_list(own[0]) for key, own in X.items()
    ):
        return [[value] for value in X.values()]
    if len(lengths) > 1:
        raise InputError("The lists in this dict differ in length: give every column one value for each row.", "shape")
    return list(map(list, X.values()))


def _columns_of_records(rows: Sequence[Any], expected: Expected) -> tuple[list[Any], list[Cells]]:
    """Return the keys of some dicts, and their cells. In training, a key that a row lacks is a missing cell."""
    if other := [number for number, row in enumerate(rows) if not isinstance(row, Mapping)]:
        raise InputError(f"Row {other[0]} is not a dict, as the first is: give every row in the same form.", "shape")
    keys = list({key: None for row in rows for key in row})
    for key in (key for key in keys if key in expected.names and not all(key in row for row in rows)):
        number = next(number for number, row in enumerate(rows) if key not in row)
        raise InputError(f"Row {number} has no key {quoted(key)}: give None for a cell that is missing.", "no-key")
    return keys, [[row.get(key) for row in rows] for key in keys]


def _cells_of(series: Any) -> Cells:
    """Return a column of pandas: as Arrow's texts, if it holds them so. Taking them one by one is far slower."""
    is_arrows = getattr(series.dtype, "storage", "") == "pyarrow" and series.dtype.type is str
    return series.array.__arrow_array__() if is_arrows else series


def _index_levels(X: Any) -> list[tuple[str, Cells]]:
    """Return the levels of a pandas index that have a name or hold dates."""
    levels = map(X.index.get_level_values, range(X.index.nlevels))
    kept = [(str(one.name or "index"), one) for one in levels if one.name is not None or one.dtype.kind == "M"]
    return [(name, level) for name, level in kept if name not in X.columns]


def _matrix(X: Any) -> Rows:
    """Convert rows to an array that keeps the type of each cell, and refuse those that are no table."""
    has_words = isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple) and str in map(type, X[0])
    try:
        # An array of strings would give each cell the room of the longest, and make text of the numbers and None.
        rows = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X, dtype=object if has_words else None)
        rows = np.asarray(X, dtype=object) if rows.dtype.kind in "US" else rows
    except ValueError:
        rows = None
    if rows is None or (has_words and rows.ndim == 1):
        raise InputError("The rows differ in length: give every row one value for each feature.", "shape")
    if rows.ndim != 2:
        raise InputError(
            f"Rows must come as a table of two dimensions, not of shape {rows.shape}: one row is [[...]].", "shape"
        )
    return rows
