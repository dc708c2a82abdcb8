"""What every format's reader gives: named columns, and their cells in blocks of rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from mcframe.arrays import Array
from mcframe.data.table.cells import Cells, Notation

#: A line's number, and its cells.
Row: TypeAlias = tuple[int, list[str]]
#: A reader that goes row by row puts about this many cells in a block.
BLOCK_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class Block:
    """Some consecutive rows."""

    #: Where each row is in its file, for messages.
    lines: Array
    columns: Sequence[Cells]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Block":
        """From rows of equal length."""
        return cls(np.array([line for line, _ in rows]), list(zip(*(cells for _, cells in rows), strict=True)))


@dataclass(frozen=True)
class Declared:
    """What a format says about its columns, by position."""

    target: int | None = None
    categorical: frozenset[int] = frozenset()
    numeric: frozenset[int] = frozenset()
    #: Columns that are no features, with the reason.
    ignored: Mapping[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Expected:
    """What is known of a table before it is opened. It settles what a few rows cannot."""

    #: Names that its header would hold.
    names: Collection[str] = ()
    #: The `Dataset.reading` of the training file, if this is a later one.
    reading: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Table:
    """An open table, which can be gone through once."""

    name: str
    names: tuple[str, ...]
    #: Takes the columns that must come as text. Others may come as floats.
    blocks: Callable[[Collection[int]], Iterator[Block]]
    #: How it is read, as plain values: the format, whether it has a header, and so on.
    reading: Mapping[str, Any]
    notation: Notation = field(default_factory=Notation)
    declared: Declared = field(default_factory=Declared)
    #: Some of the first rows, where the format is text.
    sample: Sequence[Sequence[str]] = ()
    #: Grows as the blocks are read.
    notes: list[str] = field(default_factory=list)
    #: What `Block.lines` counts.
    unit: str = "line"

    def places(self, lines: Array) -> Callable[[int], str]:
        """For messages, where each of some rows is: "iris.csv, line 7"."""
        return lambda row: f"{self.name}, {self.unit} {lines[row]}"


def in_blocks(rows: Iterable[Row]) -> Iterator[Block]:
    """Rows of equal length, gathered into blocks."""
    held: list[Row] = []
    for row in rows:
        held.append(row)
        if len(held) >= max(BLOCK_CELLS // len(row[1]), 100):
            yield Block.of(held)
            held = []
    if held:
        yield Block.of(held)
