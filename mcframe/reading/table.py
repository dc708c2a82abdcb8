"""The table that every file, frame, dict and array becomes: named columns, and their cells in blocks of rows."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from mcframe.reading import limits
from mcframe.reading.arrow import arrow_texts
from mcframe.reading.options import has_entries
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError

#: Some rows of one column, as the format has them: an array of NumPy or Arrow, a series, or a list.
Cells: TypeAlias = Any
#: The number of a row's line, and the row's cells.
NumberedRow: TypeAlias = tuple[int, list[str]]
#: Why a column that was a frame's index is no feature. It may still show how the rows are linked.
INDEX = "the index of the data frame"
#: A block has about so many cells, where a format leaves the choice.
BLOCK_CELLS = 2**19


@dataclass(frozen=True, eq=False)
class Block:
    """Some consecutive rows of a table."""

    #: Where each row is in its file, for messages.
    lines: Array
    #: The cells of each named column.
    columns: Sequence[Cells]
    #: The features that are a matrix already. In LIBSVM's, a column's position is its index as written.
    entries: Rows = None


@dataclass(frozen=True)
class Declared:
    """What the format itself says about its columns, by position, as ARFF does."""

    target: int | None = None
    categorical: frozenset[int] = frozenset()
    numeric: frozenset[int] = frozenset()
    #: Columns that are no features, with the reason.
    ignored: Mapping[int, str] = field(default_factory=dict)
    #: Columns that are features whatever they look like, as those of a matrix or a vector are.
    features: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Expected:
    """What is known before a file is opened. It settles what a few rows cannot, such as whether one is a header."""

    #: How the training rows were read. None while they themselves are being read.
    reading: Mapping[str, Any] | None = None
    #: The names that a header would hold.
    names: Collection[str] = ()
    #: The names of the columns that are known to hold text.
    texts: Collection[str] = ()
    #: Whether one column of texts would be enough: the labels are kept apart, or text is the only feature.
    may_be_lines: bool = False
    #: The texts of all categories and of the classes, which a header would not hold.
    categories: Collection[str] = ()
    classes: Collection[str] = ()
    #: Whether each row needs an answer, so that none of the table's width may be taken for a comment or a footer.
    every_row: bool = False

    def trained(self, key: str) -> Any:
        """Return a fact about the training file, or None."""
        return (self.reading or {}).get(key)


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that can be read once. A LIBSVM file has one named column, its label, and a matrix in memory has none."""

    #: What messages call it.
    name: str
    #: The name of each column.
    names: tuple[str, ...]
    blocks: Iterator[Block]
    #: The format, and what was found out on opening the file.
    reading: dict[str, Any]
    declared: Declared = field(default_factory=Declared)
    #: Some of the first rows, for delimited text and workbooks.
    sample: Sequence[Sequence[str]] = ()
    #: What `Block.lines` counts.
    unit: str = "line"
    #: The format's own words for "missing".
    missing: tuple[str, ...] = ()
    #: For a NumPy file, the arrays beside its matrix, by name. None stands for one that needs pickle.
    arrays: Mapping[str, Array | None] | None = None

    @property
    def in_file(self) -> bool:
        """Whether the rows come from a file, so that a message can offer the options for reading one."""
        return "format" in self.reading

    def places(self, lines: Array) -> Callable[[int], str]:
        """Return a function that tells, for messages, where a row with one of these lines is: "iris.csv, line 7"."""
        return lambda row: f"{self.name}, {self.unit} {lines[row]}"

    def whole(self) -> "Table":
        """Return the table with all its rows in one block."""
        blocks, cells = [], 0
        for block in self.blocks:
            blocks.append(block)
            cells += block.lines.size * len(self.names)
            limits.require_within(cells, limits.CELLS, f"{self.name} has over {{}} cells", "train on a sample of it")
        if not any(block.lines.size for block in blocks):
            cause = "a header but no rows of data: save or export it again" if self.in_file else "no rows: give some"
            raise InputError(f"{self.name} has {cause}.", "no-rows")
        if len(blocks) > 1:
            columns = list(map(_joined, zip(*(block.columns for block in blocks), strict=True)))
            entries = None
            if has_entries(self.reading):
                width = max(block.entries.shape[1] for block in blocks)
                entries = sparse.vstack([widened(block.entries, width) for block in blocks], "csr")
            blocks = [Block(np.concatenate([block.lines for block in blocks]), columns, entries)]
        return replace(self, blocks=iter(blocks))


def _joined(parts: Sequence[Cells]) -> Cells:
    if isinstance(parts[0], list):
        return list(itertools.chain.from_iterable(parts))
    import pyarrow

    if len({part.type for part in parts}) > 1:  # Some blocks of a text's column came as floats.
        parts = [part.cast("string") for part in parts]
    return pyarrow.chunked_array([chunk for part in parts for chunk in getattr(part, "chunks", [part])])


def widened(X: Rows, width: int) -> Rows:
    """Return the same sparse rows with at least ``width`` columns."""
    return sparse.csr_array((X.data, X.indices, X.indptr), (X.shape[0], max(width, X.shape[1])))


def in_blocks_of_text(rows: Iterable[NumberedRow]) -> Iterator[Block]:
    """Group rows of equal length into blocks."""
    rows = iter(rows)
    for first in rows:
        lines, cells = zip(first, *itertools.islice(rows, max(BLOCK_CELLS // len(first[1]), 100)), strict=True)
        yield Block(np.array(lines), list(map(arrow_texts, zip(*cells, strict=True))))
