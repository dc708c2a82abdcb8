"""Reading Parquet files, through pyarrow."""

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from mcframe.data.files import limits
from mcframe.data.files.source import Content
from mcframe.data.table import names
from mcframe.data.table.cells import Cells, Notation, text_of
from mcframe.data.table.options import ReadingOptions
from mcframe.data.table.reading import Reading
from mcframe.data.table.table import BLOCK_CELLS, Block, FormatSchema, Table
from mcframe.errors import InputError

MAGIC = b"PAR1"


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
        schema, types = file.schema_arrow, pyarrow.types
    limits.require_columns(len(schema), content.name)
    numeric = {j for j, kind in enumerate(schema.types) if types.is_integer(kind) or types.is_floating(kind)}
    ignored = {j: "dates" for j, kind in enumerate(schema.types) if types.is_temporal(kind)}
    ignored |= {j: "lists or records" for j, kind in enumerate(schema.types) if types.is_nested(kind)}
    ignored |= {j: "row numbers" for j, name in enumerate(schema.names) if name.startswith("__index_level_")}
    categorical = frozenset(j for j, kind in enumerate(schema.types) if types.is_dictionary(kind))

    def cells(column: Any, as_numbers: bool) -> Cells:
        if as_numbers:
            return np.asarray(column.to_numpy(zero_copy_only=False), dtype=float)
        return list(map(text_of, column.to_pylist()))

    def blocks(as_text: Collection[int]) -> Iterator[Block]:
        done = 0
        with reporting():
            for batch in file.iter_batches(max(256, 4 * BLOCK_CELLS // max(1, len(schema))), use_threads=False):
                columns = [cells(column, j in numeric and j not in as_text) for j, column in enumerate(batch.columns)]
                yield Block(np.arange(batch.num_rows) + done + 1, columns)
                done += batch.num_rows

    return Table(
        content.name,
        names.unique_names(schema.names),
        blocks,
        Reading("parquet", header=True),
        Notation(options.decimal or ".", options.missing),
        FormatSchema(None, categorical, frozenset(numeric), ignored),
        unit="row",
    )
