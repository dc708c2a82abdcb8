"""Reading NumPy's .npy and .npz files and SciPy's sparse .npz, never through pickle."""

import zipfile
from collections.abc import Collection, Iterator, Mapping
from tokenize import TokenError
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading.advice import Placeholder, reading_option
from mcframe.reading.files import limits
from mcframe.reading.files.source import Content
from mcframe.reading.notes import Notes
from mcframe.reading.table import name_hints, names
from mcframe.reading.table.cells import Cells, Notation, texts_of
from mcframe.reading.table.options import ReadingOptions
from mcframe.reading.table.reading import Reading
from mcframe.reading.table.table import BLOCK_CELLS, Block, FormatSchema, Table, TrainingSchema
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, listing, unknown

_MAGIC = b"\x93NUMPY"
_DAMAGE = (ValueError, EOFError, KeyError, TypeError, SyntaxError, TokenError, MemoryError)


def is_arrays(content: Content) -> bool:
    """Tell whether this is an .npy file, or an archive of them."""
    if not content.head.startswith(b"PK\x03\x04"):
        return content.head.startswith(_MAGIC)
    return content.head[30 : 30 + int.from_bytes(content.head[26:28], "little")].endswith(b".npy")


def load(content: Content) -> Any:
    """Return an array, a sparse matrix, or an archive's arrays by name, with None for each that needs pickle."""
    file = content.seekable()
    try:
        loaded = np.load(file, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return loaded
        if {"format", "shape", "data"} <= set(loaded):
            file.seek(0)
            matrix = sparse.load_npz(file)
            if hasattr(matrix, "check_format"):
                matrix.check_format()  # Compiled code trusts the indices.
            return sparse.csr_array(matrix)
        return {name: _member(loaded, name) for name in loaded}
    except (*_DAMAGE, zipfile.BadZipFile) as error:
        if "allow_pickle" in str(error):
            raise needs_pickle(content.name) from None
        raise InputError(f"{content.name} is damaged or cut short ({error}): fetch or save it again.") from None


def _member(archive: Any, name: str) -> Array | None:
    try:
        return np.asarray(archive[name])
    except ValueError as error:
        if "allow_pickle" in str(error):
            return None
        raise


def needs_pickle(what: str) -> InputError:
    """Build the error for an array of Python objects."""
    return InputError(
        f"{what} holds Python objects, which only pickle loads, and pickle can run any code: "
        "save it again after .astype(float) or .astype(str)."
    )


def open_arrays(
    content: Content, options: ReadingOptions, training: TrainingSchema, target: str | None, notes: Notes
) -> Table:
    """Return the matrix as a table whose columns are named by position. Other arrays may hold its labels."""
    matrix, form, name = load(content), "npy", content.name
    beside: dict[str, Array | None] = {}
    if isinstance(matrix, dict):
        arrays, form = matrix, "npz"
        chosen = _matrix_name(arrays, options.array, target, name, notes)
        if (matrix := arrays[chosen]) is None:
            raise needs_pickle(f"The array {chosen!r} of {name}")
        beside = {key: array for key, array in arrays.items() if key != chosen}
    if not matrix.ndim or 0 in matrix.shape:
        raise InputError(f"{name} has the shape {matrix.shape}, and so no rows of features: save it again.")
    if matrix.dtype.kind == "c":
        raise InputError(f"{name} holds complex numbers: save their real and imaginary parts as columns.")
    if sparse.issparse(matrix):
        return _sparse_table(matrix, name, options)
    fields, rows = matrix.dtype.names, len(matrix)
    if matrix.ndim > 2:
        notes.add(f"Each row of {name} has the shape {matrix.shape[1:]}, and is flattened.")
    limits.require_columns(matrix.size // rows, name)
    columns = [matrix[field] for field in fields] if fields else list(matrix.reshape(rows, -1).T)
    if any(column.ndim != 1 for column in columns):
        raise InputError(f"{name} has records that hold arrays: save a plain matrix, with one row for each example.")
    numeric = frozenset(index for index, column in enumerate(columns) if column.dtype.kind in "fiub")
    # Training holds all rows anyway, and one block spares it a copy.
    step = rows if training.reading is None else max(256, 4 * BLOCK_CELLS // len(columns))

    def blocks(as_text: Collection[int]) -> Iterator[Block]:
        for start in range(0, rows, step):
            cells = [_cells(column[start : start + step], j in as_text) for j, column in enumerate(columns)]
            yield Block(np.arange(start, min(start + step, rows)) + 1, cells)

    return Table(
        name,
        names.unique_names(fields) if fields else names.positions(len(columns)),
        blocks,
        Reading(form, header=bool(fields)),
        Notation(".", options.missing),
        FormatSchema(numeric=numeric, features=frozenset() if fields else numeric),
        unit="row",
        arrays=beside,
    )


def _cells(column: Array, as_text: bool) -> Cells:
    if column.dtype.kind in "fiub" and not as_text:
        return column.astype(_precision(column), copy=False)
    return texts_of(column.astype(str) if column.dtype.kind == "M" else column)


def _precision(array: Any) -> type:
    return np.float32 if array.dtype.kind == "f" and array.dtype.itemsize <= 4 else np.float64


def _sparse_table(matrix: Any, name: str, options: ReadingOptions) -> Table:
    """Return a sparse matrix as a LIBSVM file without labels would give it, with indices from 1."""
    (rows, width), advice = matrix.shape, "keep fewer features"
    limits.require_within(width, limits.SPARSE_COLUMNS, f"{name} has {{}} columns", advice)
    matrix.sum_duplicates()
    if (infinite := np.isinf(matrix.data)).any():
        raise InputError(f"{name}, row {matrix.tocoo().row[infinite.argmax()] + 1} has an infinite value: mend it.")
    parts = (matrix.data.astype(_precision(matrix), copy=False), matrix.indices + 1, matrix.indptr)
    block = Block(np.arange(rows) + 1, [[""] * rows], sparse.csr_array(parts, (rows, width + 1)))
    reading, notation = Reading("sparse", header=False, width=width), Notation(".", options.missing)
    return Table(name, ("label",), lambda as_text: iter([block]), reading, notation, unit="row", arrays={})


def _matrix_name(
    arrays: Mapping[str, Array | None], wanted: str | None, target: str | None, name: str, notes: Notes
) -> str:
    """Choose the array of features: by its shape, then by the number of labels, and then by its name."""
    if wanted is not None:
        if wanted not in arrays:
            raise unknown("array", wanted, arrays)
        return wanted
    others = {key: array for key, array in arrays.items() if key != target or len(arrays) == 1}
    found = [key for key, array in others.items() if array is not None and (array.ndim > 1 or array.dtype.names)]
    found = found or [key for key in others if name_hints.says_features(key) or len(others) == 1]
    if (labels := arrays.get(target or "")) is not None:
        found = [key for key in found if np.shape(others[key])[:1] == labels.shape[:1]] or found  # type: ignore[arg-type]
    option = reading_option("array", Placeholder("NAME"))
    named = [key for key in found if name_hints.says_features(key)] or found
    if len(named) != 1:
        raise InputError(f"Which array of {name} holds the features? Choose with {option}. It has {listing(arrays)}.")
    if len(found) > 1:
        notes.add(f"The features are the array {named[0]!r} of {name} ({option} chooses another).")
    return named[0]
