"""Reading the formats whose columns have types, through pyarrow: Parquet, Arrow's own files and JSON."""

import bisect
import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mcframe.reading import limits
from mcframe.reading.names import unique_names
from mcframe.reading.notes import damaged, reading_option
from mcframe.reading.source import Source, Text
from mcframe.reading.table import BLOCK_CELLS, INDEX, Block, Declared, Table
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError

_ARRAY = re.compile(r'\s*\[\s*\{\s*"')
_OBJECTS = re.compile(r'((?:\s*(?:#|//|```).*\n){0,20})\s*(?:\[\s*)?\{\s*"')
_STRING = r'"(?:[^"\\]|\\.)*+"'
#: A key with a value that is a number or a truth value; or any other string.
_BARE_VALUE = re.compile(rf"({_STRING}\s*:\s*)(-?\d[\d.eE+-]*+|true|false|NaN|-?Infinity)|{_STRING}")
#: No table has records or lists within one another to this depth, and pyarrow's stack would not hold many more.
_TOO_DEEP = re.compile(rf"(?:\[\s*+|\{{\s*+{_STRING}\s*:\s*+){{200}}")


def is_columnar(head: bytes) -> bool:
    """Tell whether this is Parquet, or an Arrow file such as Feather."""
    return (head.startswith(b"PAR1") and b"\x15" in head[:8]) or head.startswith(b"ARROW1\0\0")


def open_columnar(source: Source) -> Table:
    """Read the schema, and return the table."""
    import pyarrow.parquet

    try:
        if source.head.startswith(b"PAR1"):
            file = pyarrow.parquet.ParquetFile(source.file)
            schema, form = file.schema_arrow, "parquet"
            width = len(schema) + 400 * sum(pyarrow.types.is_nested(kind) for kind in schema.types)
            batches = file.iter_batches(max(256, BLOCK_CELLS // max(1, width)), use_threads=False)
        else:
            file = pyarrow.ipc.open_file(source.file)
            schema, form, batches = file.schema, "arrow", map(file.get_batch, range(file.num_record_batches))
    except (pyarrow.ArrowException, OSError) as error:
        raise damaged(source.name, error) from None
    limits.require_columns(len(schema), source.name)

    def blocks(done: int = 0) -> Iterator[Block]:
        try:
            for batch in batches:
                yield Block(np.arange(done, done := done + batch.num_rows) + 1, batch.columns)
        except (pyarrow.ArrowException, OSError) as error:
            raise damaged(source.name, error) from None

    reading = {"format": form, "header": True}
    return Table(source.name, unique_names(schema.names), blocks(), reading, _by_pandas(schema), unit="row")


def _by_pandas(schema: Any) -> Declared:
    """Return what the metadata of pandas says: the columns that were its index, and those that were categories."""
    try:
        pandas = schema.pandas_metadata or {}
        index = {name for name in pandas.get("index_columns", ()) if isinstance(name, str)}
        coded = {one["field_name"] for one in pandas.get("columns", ()) if one["pandas_type"] == "categorical"}
    except (ValueError, KeyError, TypeError, AttributeError):  # Arrow's own types are enough to read the file.
        index, coded = set(), set()
    ignored = {at: INDEX for at, name in enumerate(schema.names) if name in index}
    ignored |= {at: "row numbers" for at, name in enumerate(schema.names) if name.startswith("__index_level_")}
    return Declared(None, frozenset(at for at, name in enumerate(schema.names) if name in coded), ignored=ignored)


def is_json(head: str) -> bool:
    """Tell whether the text starts with JSON objects, perhaps after a comment or a code fence."""
    return bool(_OBJECTS.match(head))


def open_json(text: Text) -> Table:
    """Return the table of JSON objects, one per line or in one array. A first pass finds the keys and their types."""
    import pyarrow

    if lines := _OBJECTS.match(text.head)[1].count("\n"):  # type: ignore[index]
        raise InputError(
            f"{text.name}, line {text.first_line} is not JSON: delete what stands around the objects, or skip it with "
            f"{reading_option('skip', text.first_line + lines - 1)}.",
            "json",
        )
    is_array, is_mixed = bool(_ARRAY.match(text.head)), False
    try:
        schema = _schema(text, is_array, is_mixed)
    except (InputError, pyarrow.ArrowException):  # A key may have both numbers and words, which Arrow holds as text.
        schema = _schema(text, is_array, is_mixed := True)
    limits.require_columns(len(schema), text.name)
    blocks = (Block(lines, table.columns) for lines, table in _tables(text, is_array, is_mixed, schema))
    reading = {"format": "jsonl", "encoding": text.encoding, "header": True}
    return Table(text.name, unique_names(schema.names), blocks, reading, unit="object" if is_array else "line")


def _schema(text: Text, is_array: bool, is_mixed: bool) -> Any:
    """Return the keys of all objects, with types that hold all their values. A time stays as written."""
    import pyarrow

    def as_written(kind: Any) -> Any:
        if pyarrow.types.is_struct(kind):
            return pyarrow.struct([key.with_type(as_written(key.type)) for key in kind])
        if pyarrow.types.is_list(kind):
            return pyarrow.list_(as_written(kind.value_type))
        return pyarrow.string() if pyarrow.types.is_timestamp(kind) else kind

    found = [pyarrow.schema(as_written(pyarrow.struct(table.schema))) for _, table in _tables(text, is_array, is_mixed)]
    try:
        return pyarrow.unify_schemas(found, promote_options="permissive")
    except pyarrow.ArrowException as error:
        raise InputError(
            f"A key of {text.name} changes its kind ({error}): give it one kind of value.", "json"
        ) from None


def _tables(text: Text, is_array: bool, is_mixed: bool, schema: Any = None) -> Iterator[tuple[Array, Any]]:
    """Yield the objects as Arrow tables, each after the lines of its rows, or their places in the array."""
    import pyarrow
    from pyarrow import json

    pieces: Iterable[tuple[int, str]] = text.pieces()
    if is_array:  # pyarrow reads objects alone, so the array becomes the value of one.
        pieces = [(1, '{"rows":' + "".join(piece for _, piece in pieces) + "}")]
        schema = schema and pyarrow.schema([("rows", pyarrow.list_(pyarrow.struct(schema)))])

    def parsed(piece: str) -> Any:
        if _TOO_DEEP.search(piece):
            raise pyarrow.ArrowInvalid("it is nested too deeply")
        if is_mixed:
            piece = _BARE_VALUE.sub(lambda found: f'{found[1]}"{found[2]}"' if found[1] else found[0], piece)
        data = piece.encode(errors="replace")
        options = json.ReadOptions(use_threads=False, block_size=len(data) + 1), json.ParseOptions(schema)
        table = json.read_json(pyarrow.BufferReader(data), *options)
        return pyarrow.Table.from_struct_array(table["rows"].chunk(0).flatten()) if is_array else table

    def fails(texts: list[str], last: int) -> bool:
        try:
            return parsed("\n".join(texts[: last + 1])) is None
        except pyarrow.ArrowException:
            return True

    for first, piece in pieces:
        lines = {number: line for number, line in enumerate(piece.split("\n"), first) if line.strip()}
        try:
            table = parsed(piece) if lines else None
        except pyarrow.ArrowException as error:
            texts = list(lines.values())
            fault = 0 if is_array else bisect.bisect(range(len(texts)), False, key=functools.partial(fails, texts))
            line = "" if is_array else f", line {list(lines)[min(fault, len(texts) - 1)]}"
            cause = str(error).removeprefix("JSON parse error: ").partition(" in row ")[0]
            raise InputError(
                f"{text.name}{line} is not valid JSON ({cause.rstrip('.')}): give one whole object on each "
                "line, or one array of objects.",
                "json",
            ) from None
        if table:
            is_lined = len(table) == len(lines) and not is_array
            yield np.array(list(lines)) if is_lined else np.arange(len(table)) + first, table
