"""Reading Parquet files, through pyarrow."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np

from mcframe.reading.files import limits
from mcframe.reading.files.source import Content
from mcframe.reading.table import names, vectors
from mcframe.reading.table.cells import Cells, Notation, text_of
from mcframe.reading.table.options import ReadingOptions
from mcframe.reading.table.reading import Reading
from mcframe.reading.table.table import BLOCK_CELLS, Block, FormatSchema, Table
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError

MAGIC = b"PAR1"
#: So many rows tell whether a column of lists holds vectors.
_SAMPLE_ROWS = 1_000
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def open_parquet(content: Content, options: ReadingOptions) -> Table:
    """Read the schema, and return the table."""
    import pyarrow.parquet

    @contextlib.contextmanager
    def reporting() -> Iterator[None]:
        try:
            yield
        except pyarrow.ArrowException as error:
            raise InputError(f"{content.name} is damaged or cut short ({error}): fetch or save it again.") from None

    with reporting():
        file = pyarrow.parquet.ParquetFile(content.seekable())
        schema = file.schema_arrow
        limits.require_columns(len(schema), content.name)
        widths = [_vector_width(file, field) for field in schema]
    limits.require_columns(sum(width or 1 for width in widths), content.name)
    header, declared = _columns(schema, widths)

    def blocks(as_text: Collection[int]) -> Iterator[Block]:
        done = 0
        with reporting():
            for batch in file.iter_batches(max(256, 4 * BLOCK_CELLS // max(1, len(header))), use_threads=False):
                lines = np.arange(batch.num_rows) + done + 1
                columns: list[Cells] = []
                for name, column, width in zip(schema.names, batch.columns, widths, strict=True):
                    if width:
                        columns += list(_vectors(column, name, width, table.places(lines)).T)
                    else:
                        columns.append(_cells(column, len(columns) in as_text))
                yield Block(lines, columns)
                done += batch.num_rows

    reading, notation = Reading("parquet", header=True), Notation(options.decimal or ".", options.missing)
    table = Table(content.name, names.unique_names(header), blocks, reading, notation, declared, unit="row")
    return table


def _is_number(kind: Any) -> bool:
    from pyarrow import types

    return bool(types.is_integer(kind) or types.is_floating(kind))


def _vector_width(file: Any, field: Any) -> int | None:
    """Return the length of a column's lists, or None unless they are vectors."""
    from pyarrow import types

    is_list = types.is_list(field.type) or types.is_large_list(field.type) or types.is_fixed_size_list(field.type)
    if not is_list or not _is_number(field.type.value_type):
        return None
    for batch in file.iter_batches(_SAMPLE_ROWS, columns=[field.name], use_threads=False):
        if len(present := batch.column(0).drop_null()):
            return vectors.common_length(np.array(present.value_lengths().to_pylist()))
    return None


def _columns(schema: Any, widths: list[int | None]) -> tuple[list[str], FormatSchema]:
    """Return the name of each column, and what Arrow's types and the metadata of pandas declare about it."""
    from pyarrow import types

    try:
        pandas = schema.pandas_metadata or {}
        index = {name for name in pandas.get("index_columns", ()) if isinstance(name, str)}
        coded = {one["field_name"] for one in pandas.get("columns", ()) if one["pandas_type"] == "categorical"}
    except (ValueError, KeyError, TypeError, AttributeError):  # Arrow's own types are enough to read the file.
        index, coded = set(), set()
    header: list[str] = []
    categorical, numeric, ignored = set(), set(), {}
    spread: set[int] = set()
    for field, width in zip(schema, widths, strict=True):
        at = len(header)
        header += vectors.vector_names(field.name, width) if width else [field.name]
        if width:
            spread.update(range(at, len(header)))
        elif types.is_dictionary(field.type) or field.name in coded:
            categorical.add(at)
        elif _is_number(field.type) or types.is_duration(field.type):
            numeric.add(at)
        elif types.is_temporal(field.type):
            ignored[at] = "dates"
        elif types.is_nested(field.type):
            ignored[at] = vectors.NESTED
        if field.name.startswith("__index_level_"):
            ignored[at] = "row numbers"
        elif field.name in index:
            ignored[at] = "the index of the data frame"
    return header, FormatSchema(None, frozenset(categorical), frozenset(numeric), ignored, frozenset(spread))


def _vectors(column: Any, name: str, width: int, place: Callable[[int], str]) -> Array:
    """Return a column of lists as a matrix, with NaN for a list that is missing."""
    lengths = column.value_lengths().to_numpy(zero_copy_only=False)
    present = ~np.isnan(lengths)
    if (wrong := present & (lengths != width)).any():
        raise vectors.wrong_length(place(int(wrong.argmax())), name, width)
    values = column.flatten().to_numpy(zero_copy_only=False)
    matrix = np.full((len(column), width), np.nan, np.float32 if values.dtype in ("float32", "float16") else float)
    matrix[present] = values.reshape(-1, width)
    return matrix


def _cells(column: Any, as_text: bool) -> Cells:
    """Convert a column. Times go through NumPy, since Python's own hold neither nanoseconds nor far years."""
    from pyarrow import types

    kind = column.type
    if _is_number(kind) and not as_text:
        return np.asarray(column.to_numpy(zero_copy_only=False), dtype=float)
    if types.is_duration(kind):
        return column.cast("int64").to_numpy(zero_copy_only=False) / _PER_SECOND[kind.unit]
    if types.is_timestamp(kind) or types.is_date(kind):
        texts = np.datetime_as_string(column.to_numpy(zero_copy_only=False), "s" if types.is_timestamp(kind) else "D")
        return ["" if text == "NaT" else text.replace("T", " ") for text in texts.tolist()]
    if types.is_nested(kind) and not as_text:
        return [""] * len(column)
    return list(map(text_of, (column.cast("string") if types.is_time(kind) else column).to_pylist()))
