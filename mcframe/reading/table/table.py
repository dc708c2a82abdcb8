"""The table that every format's reader returns: named columns, and their cells in blocks of rows."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from mcframe.reading.files.text import Text
from mcframe.reading.table.cells import Cells, Notation
from mcframe.reading.table.reading import Reading
from mcframe.runtime.arrays import Array, Rows

#: The number of a row's line, and the row's cells.
NumberedRow: TypeAlias = tuple[int, list[str]]
#: A reader that goes row by row puts about this many cells in a block.
BLOCK_CELLS = 2**17


@dataclass(frozen=True, eq=False)
class Block:
    """Some consecutive rows of a table."""

    #: Where each row is in its file, for messages.
    lines: Array
    #: The cells of each named column.
    columns: Sequence[Cells]
    #: LIBSVM's ``index:value`` pairs as a sparse matrix, in which a column's position is its index as written.
    entries: Rows = None

    @classmethod
    def of(cls, rows: Sequence[NumberedRow]) -> "Block":
        """Build a block from rows of equal length."""
        return cls(np.array([line for line, _ in rows]), list(zip(*(cells for _, cells in rows), strict=True)))


@dataclass(frozen=True)
class FormatSchema:
    """What the file itself declares about its columns, by position, as ARFF does."""

    target: int | None = None
    categorical: frozenset[int] = frozenset()
    numeric: frozenset[int] = frozenset()
    #: Columns that are no features, with the reason.
    ignored: Mapping[int, str] = field(default_factory=dict)
    #: Columns that are features whatever they look like, as those of a matrix or a vector are.
    features: frozenset[int] = frozenset()


@dataclass(frozen=True)
class TrainingSchema:
    """What training tells about a later file. It settles what a few rows cannot, such as whether one is a header."""

    #: The names that a header would hold.
    names: Collection[str] = ()
    #: How the training file was read. None while the training file itself is being read.
    reading: Reading | None = None
    #: The names of the columns that are known to hold text.
    texts: Collection[str] = ()
    #: Whether one column of texts would be enough: the labels are kept apart, or text is the only feature.
    may_be_lines: bool = False
    #: The texts of all categories, which a header would not hold.
    categories: Collection[str] = ()
    #: Whether each row needs an answer, so that none of the table's width may be taken for a comment or a footer.
    every_row: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """An open file, whose rows can be read once. A LIBSVM file has one named column, its label."""

    #: What messages call the file.
    name: str
    #: The name of each column.
    names: tuple[str, ...]
    #: Reads the rows. It takes the positions of the columns that must come as text; others may come as floats.
    blocks: Callable[[Collection[int]], Iterator[Block]]
    #: The format, and what was found out on opening the file.
    reading: Reading
    notation: Notation = field(default_factory=Notation)
    declared: FormatSchema = field(default_factory=FormatSchema)
    #: Some of the first rows, for delimited text and workbooks.
    sample: Sequence[Sequence[str]] = ()
    #: The text of a text format. Its encoding is certain only once all blocks are read.
    text: Text | None = None
    #: What `Block.lines` counts.
    unit: str = "line"
    #: For a NumPy file, the arrays beside its matrix, by name. None stands for one that needs pickle.
    arrays: Mapping[str, Array | None] | None = None

    @property
    def is_sparse(self) -> bool:
        """Whether the features come in `Block.entries`."""
        return self.reading.is_sparse

    def places(self, lines: Array) -> Callable[[int], str]:
        """Return a function that tells, for messages, where a row with one of these lines is: "iris.csv, line 7"."""
        return lambda row: f"{self.name}, {self.unit} {lines[row]}"


def in_blocks(rows: Iterable[NumberedRow]) -> Iterator[Block]:
    """Group rows of equal length into blocks."""
    held: list[NumberedRow] = []
    for row in rows:
        held.append(row)
        if len(held) >= max(BLOCK_CELLS // len(row[1]), 100):
            yield Block.of(held)
            held = []
    if held:
        yield Block.of(held)
