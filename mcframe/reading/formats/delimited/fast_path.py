"""Reading a long run of plain rows with pyarrow's CSV reader, which is several times faster than the csv module.

The csv module and `float` define what a file means. So this reader declines any piece of text in which pyarrow
could differ from them, and any piece with a comment or an empty row, which need the rules of the table's layout.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mcframe.reading.formats.layout import COMMENT
from mcframe.reading.table.cells import MISSING, Cells
from mcframe.reading.table.options import SPACE
from mcframe.runtime.arrays import Array

_DELIMITERS = (",", ";", "|", ":", "\t")
#: pyarrow matches these exactly. A piece with any other spelling of "missing" is declined.
_NULLS = sorted({"NaN", "None", *MISSING, *map(str.upper, MISSING)})


def plain_columns(piece: str, delimiter: str, decimal: str | None, numeric: Sequence[bool]) -> list[Cells] | None:
    """Parse whole lines into columns: floats where ``numeric`` says so, and else text. Return None to decline."""
    if delimiter == SPACE and '"' not in piece and piece.isascii():
        piece, delimiter = "\n".join(["\t".join(line.split()) for line in piece.split("\n")]), "\t"
    if delimiter not in _DELIMITERS or piece.startswith("\ufeff"):  # pyarrow would drop that mark.
        return None
    arrays = _parse(piece.encode(), delimiter, decimal or ".", numeric)
    if arrays is None:
        return None
    columns: list[Cells] = []
    empty_rows = np.ones(len(arrays[0]), bool)
    for array, is_numeric in zip(arrays, numeric, strict=True):
        if is_numeric:
            columns.append(_floats(array))
            missing = np.isnan(columns[-1])
            if np.count_nonzero(missing) > array.null_count:  # pyarrow takes "nan(1)" for a number.
                return None
            empty_rows &= missing
            continue
        texts, codes = array.dictionary.to_pylist(), _buffer(array.indices, np.int32)
        if _needs_csv_module(texts, piece) or (not columns and any(map(COMMENT.match, texts))):
            return None
        columns.append(np.array([text.lstrip(" ") for text in texts], object)[codes].tolist())
        empty_rows &= np.array([not text.strip() for text in texts])[codes]
    return None if empty_rows.any() else columns


def _parse(data: bytes, delimiter: str, decimal: str, numeric: Sequence[bool]) -> list[Any] | None:
    """Return one Arrow array a column, or None if a row has the wrong length or a word in place of a number."""
    import pyarrow  # Here, since a small file is read before pyarrow would have loaded.
    from pyarrow import csv

    text_type = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    types = {str(column): pyarrow.float64() if is_numeric else text_type for column, is_numeric in enumerate(numeric)}
    try:
        table = csv.read_csv(
            pyarrow.BufferReader(data),
            csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(data) + 1),
            # A blank line then comes as an empty row, and is not lost from the count of lines.
            csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=types, null_values=_NULLS, decimal_point=decimal, check_utf8=False),
        )
    except pyarrow.ArrowInvalid:
        return None
    return list(table.combine_chunks().to_batches()[0].columns)


def _needs_csv_module(texts: list[str], piece: str) -> bool:
    """Tell whether a text cell spans lines, or has a quote or a leading blank that pyarrow may have read otherwise."""
    return any('"' in text or "\n" in text for text in texts) or (
        any(text.startswith(" ") for text in texts) and '"' in piece
    )


def _buffer(array: Any, dtype: Any) -> Array:
    """View an Arrow array's values. Its own `to_numpy` would import pandas."""
    return np.frombuffer(array.buffers()[1], dtype, len(array))


def _floats(array: Any) -> Array:
    """Copy an Arrow array of floats, with NaN for null."""
    if not array.null_count:
        return _buffer(array, np.float64).copy()
    valid = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), count=len(array), bitorder="little")
    return np.where(valid, _buffer(array, np.float64), np.nan)
