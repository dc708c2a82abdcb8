"""Reading NumPy's .npy and .npz files and SciPy's sparse .npz, never through pickle."""

import zipfile
from collections.abc import Mapping
from tokenize import TokenError
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading import hints, limits, names
from mcframe.reading.notes import Notes, Placeholder, damaged, reading_option
from mcframe.reading.options import ReadingOptions
from mcframe.reading.source import ZIP, Source
from mcframe.reading.table import BLOCK_CELLS, Block, Declared, Expected, Table
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, listing, unknown

_MAGIC = b"\x93NUMPY"
#: A header lists every field of an array of records.
_HEADER_BYTES = 2**22
_DAMAGE = (ValueError, EOFError, KeyError, TypeError, SyntaxError, TokenError, MemoryError)


def is_arrays(source: Source) -> bool:
    """Tell whether this is an .npy file, or an archive of them."""
    if not source.head.startswith(ZIP):
        return source.head.startswith(_MAGIC)
    return source.head[30 : 30 + int.from_bytes(source.head[26:28], "little")].endswith(b".npy")


def load(source: Source) -> Any:
    """Return an array, a sparse matrix, or an archive's arrays by name, with None for each that needs pickle."""
    file = source.file
    try:
        loaded = np.load(file, allow_pickle=False, max_header_size=_HEADER_BYTES)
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
            raise needs_pickle(source.name) from None
        raise damaged(source.name, error) from None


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
        "save it again after .astype(float) or .astype(str).",
        "pickle",
    )


def open_arrays(source: Source, options: ReadingOptions, expected: Expected, target: str | None, notes: Notes) -> Table:
    """Return the matrix as a table whose columns are named by position. Other arrays may hold its labels."""
    matrix, form, name = load(source), "npy", source.name
    beside: dict[str, Array | None] = {}
    if isinstance(matrix, dict):
        arrays, form = matrix, "npz"
        chosen = _matrix_name(arrays, options.array, target, name, notes)
        if (matrix := arrays[chosen]) is None:
            raise needs_pickle(f"The array {chosen!r} of {name}")
        beside = {key: array for key, array in arrays.items() if key != chosen}
    if not matrix.ndim or 0 in matrix.shape:
        raise InputError(f"{name} has the shape {matrix.shape}, and so no rows of features: save it again.", "no-rows")
    if matrix.dtype.kind == "c":
        raise InputError(
            f"{name} holds complex numbers: save their real and imaginary parts as columns.", "number-type"
        )
    if matrix.dtype.kind == "V" and not matrix.dtype.names:
        raise InputError(
            f"{name} holds numbers of a type that NumPy does not know, such as bfloat16: convert them first, with "
            ".astype('float32') or PyTorch's .float().",
            "number-type",
        )
    if sparse.issparse(matrix):
        return _sparse_table(matrix, name)
    fields, rows = matrix.dtype.names, len(matrix)
    limits.require_columns(matrix.size // rows, name)
    columns = [matrix[field] for field in fields] if fields else list(matrix.reshape(rows, -1).T)
    columns = [column.astype("u1") if column.dtype == bool else column for column in columns]
    columns = [list(column.reshape(rows, -1)) if column.ndim > 1 else column for column in columns]
    numeric = frozenset() if fields or matrix.dtype.kind not in "fiub" else frozenset(range(len(columns)))
    # Training holds all rows anyway, and one block spares it a copy.
    step = rows if expected.reading is None else max(256, BLOCK_CELLS // len(columns))
    parts = (slice(start, start + step) for start in range(0, rows, step))
    blocks = (Block(np.arange(*part.indices(rows)) + 1, [column[part] for column in columns]) for part in parts)
    header, reading = names.unique_names(fields or [""] * len(columns)), {"format": form, "header": bool(fields)}
    return Table(name, header, blocks, reading, Declared(features=numeric), unit="row", arrays=beside)


def _sparse_table(matrix: Any, name: str) -> Table:
    """Return a sparse matrix as a LIBSVM file without labels would give it, with indices from 1."""
    (rows, width), advice = matrix.shape, "keep fewer features"
    limits.require_within(width, limits.SPARSE_COLUMNS, f"{name} has {{}} columns", advice)
    matrix.sum_duplicates()
    if (infinite := np.isinf(matrix.data)).any():
        raise InputError(
            f"{name}, row {matrix.tocoo().row[infinite.argmax()] + 1} has an infinite value: mend it.", "not-a-number"
        )
    parts = (
        matrix.data.astype("f4" if matrix.dtype in ("f4", "f2") else float, copy=False),
        matrix.indices + 1,
        matrix.indptr,
    )
    block = Block(np.arange(rows) + 1, [[""] * rows], sparse.csr_array(parts, (rows, width + 1)))
    reading = {"format": "sparse", "header": False, "width": width}
    return Table(name, ("label",), iter([block]), reading, unit="row", arrays={})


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
    found = found or [key for key in others if hints.says_features(key) or len(others) == 1]
    if (labels := arrays.get(target or "")) is not None:
        found = [key for key in found if np.shape(others[key])[:1] == labels.shape[:1]] or found  # type: ignore[arg-type]
    option = reading_option("array", Placeholder("NAME"))
    named = [key for key in found if hints.says_features(key)] or found
    if len(named) != 1:
        raise InputError(
            f"Which array of {name} holds the features? Choose with {option}. It has {listing(arrays)}.", "which-array"
        )
    if len(found) > 1:
        notes.add(f"The features are the array {named[0]!r} of {name} ({option} chooses another).", "array")
    return named[0]
