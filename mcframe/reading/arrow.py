"""Between Arrow's arrays and NumPy's. pyarrow's own conversions would import pandas, which outlasts a small job."""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from mcframe.reading.cells import MISSING_NUMBER, Notation
from mcframe.runtime.arrays import Array

#: The types of numbers that NumPy names in another way.
_NUMPY_NAMES = {"halffloat": "float16", "float": "float32", "null": "float64"}


def is_arrow(cells: Any) -> bool:
    """Tell whether these cells are an Arrow array, in one chunk or several."""
    return hasattr(cells, "null_count") and hasattr(cells, "type")


def arrow_texts(texts: Iterable[str]) -> Any:
    """Return texts as an Arrow array."""
    import pyarrow

    encoded = [text.encode(errors="replace") for text in texts]
    offsets, data = np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded)
    return pyarrow.LargeStringArray.from_buffers(len(encoded), pyarrow.py_buffer(offsets), pyarrow.py_buffer(data))


def arrow_of(positions: Array) -> Any:
    """Return whole numbers as an Arrow array."""
    import pyarrow

    return pyarrow.Array.from_buffers(
        pyarrow.int64(), len(positions), [None, pyarrow.py_buffer(positions.astype("i8"))]
    )


def numbers_in(array: Any) -> Array:
    """Return an array of numbers or truth values as NumPy's, with NaN for null."""
    array = array.cast("uint8") if array.type == "bool" else array
    if array.null_count:
        values = np.full(len(array), np.nan, np.float32 if array.type == "float32" else float)
        values[numbers_in(array.is_valid()).view(bool)] = numbers_in(array.drop_null())
        return values
    kind, chunks = _NUMPY_NAMES.get(str(array.type), str(array.type)), getattr(array, "chunks", [array])
    parts = [np.frombuffer(one.buffers()[1], kind, one.offset + len(one))[one.offset :] for one in chunks if len(one)]
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, kind), *parts])


def parsed_numbers(texts: Any, notation: Notation) -> Array | None:
    """Parse texts that are all plain numbers or missing, or else return None. Arrow rounds as `float` does."""
    import pyarrow
    from pyarrow import compute

    if any(text and notation.number(text) is None for text in texts[:3].to_pylist()):
        return None
    if notation.decimal == ",":
        if compute.any(compute.match_substring(texts, ".")).as_py():  # It parts thousands.
            return None
        texts = compute.replace_substring(texts, ",", ".")
    with contextlib.suppress(pyarrow.ArrowInvalid):
        return _floats(texts)
    with contextlib.suppress(pyarrow.ArrowInvalid):
        texts, marks = compute.ascii_trim_whitespace(texts), [*MISSING_NUMBER, *map(str.lower, notation.missing)]
        is_present = compute.invert(compute.is_in(compute.ascii_lower(texts), arrow_texts(marks).cast(texts.type)))
        values = np.full(len(texts), np.nan)
        values[numbers_in(is_present).view(bool)] = _floats(texts.filter(is_present))
        return values
    return None


def _floats(texts: Any) -> Array:
    """Parse a chunk at a time, so that Arrow can use the same memory for each."""
    values, start = np.empty(len(texts)), 0
    for chunk in getattr(texts, "chunks", [texts]):
        values[start : (start := start + len(chunk))] = numbers_in(chunk.cast("float64"))
    return values


def coded_texts(texts: Any) -> tuple[list[str], Array]:
    """Return the different texts, and the position of each row's among them. Null is an empty text."""
    from pyarrow import compute

    different = texts.unique()
    return [text or "" for text in different.to_pylist()], numbers_in(compute.index_in(texts, different))


def untyped(array: Any) -> Any:
    """Return an array of a plain type as NumPy's numbers or times, as Arrow's texts, or else as a list."""
    from pyarrow import types

    kind = array.type
    if types.is_dictionary(kind):
        return untyped(array.cast(kind.value_type))
    if types.is_floating(kind) or (types.is_integer(kind) and not array.null_count):
        return numbers_in(array)
    if kind in ("string", "large_string"):
        return array
    if types.is_integer(kind) or types.is_time(kind) or types.is_null(kind) or kind == "string_view":
        return array.cast("large_string")
    if types.is_temporal(kind):  # Python's own times hold neither nanoseconds nor far years.
        return array.to_numpy(zero_copy_only=False)
    return array.to_pylist()
