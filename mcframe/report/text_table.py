"""`TextTable`: the one form of a table, which each output format escapes and lays out in its own way."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len

#: The columns of text that is not fitted to a terminal.
WIDTH = 80


class Shade(NamedTuple):
    """The background of a cell on an HTML page."""

    #: From 0 to 1.
    strength: float = 0.0
    #: A CSS class: "wrong" for mistakes, "picked" for a setting that was chosen.
    kind: str = ""


@dataclass(frozen=True)
class TextColumn:
    """A heading, which may have several lines, and the text of its cells."""

    heading: str
    cells: Sequence[str]
    #: Numbers are aligned to the right.
    numeric: bool = True
    #: One for each cell, in a shaded table.
    shades: Sequence[Shade] = ()
    #: One for each cell, in a table of scores whose best are bold.
    bold: Sequence[bool] = ()


@dataclass(frozen=True)
class TextTable:
    """Columns of plain text, the first of which names the rows."""

    columns: Sequence[TextColumn]
    #: The name of the row that is marked as recommended.
    chosen: str | None = None
    #: The text above and below the table.
    title: str = ""
    remark: str = ""
    #: Whether the last row sums up the others, and so is set apart.
    has_summary: bool = False

    @classmethod
    def of_rows(
        cls, title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], remark: str = "", labels: int = 1
    ) -> "TextTable":
        """Build a table whose first ``labels`` columns hold words, and the others numbers."""
        columns = [TextColumn(heading, [row[k] for row in rows], k >= labels) for k, heading in enumerate(headings)]
        return cls(columns, title=title, remark=remark)

    @property
    def lines(self) -> list[tuple[str, ...]]:
        """The cells, row by row."""
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def is_bold(self, row: int, column: int) -> bool:
        """Return whether a cell is the name of the chosen row, or is marked in its column."""
        own = self.columns[column]
        return own.cells[row] == self.chosen if column == 0 else bool(own.bold and own.bold[row])

    def transposed(self, corner: str) -> "TextTable":
        """Swap the rows and columns of a table of numbers. ``corner`` is the heading of the new first column."""
        names, *rest = self.columns
        columns = [
            TextColumn(name, [old.cells[row] for old in rest], bold=[old.bold[row] for old in rest if old.bold])
            for row, name in enumerate(names.cells)
        ]
        return TextTable([TextColumn(corner, [old.heading for old in rest], numeric=False), *columns])


def aligned(table: TextTable, lines: Sequence[Sequence[str]]) -> list[list[str]]:
    """Pad the escaped cells of a table, so that the source of Markdown or LaTeX reads as a table too."""
    widths = [max(3, *map(cell_len, cells)) for cells in zip(*lines, strict=True)]

    def padded(cell: str, number: int) -> str:
        blanks = " " * (widths[number] - cell_len(cell))
        return blanks + cell if table.columns[number].numeric else cell + blanks

    return [[padded(cell, number) for number, cell in enumerate(line)] for line in lines]


def percent(fraction: float, digits: int = 2, sign: str = "") -> str:
    """Write a fraction in percent, with no unit, and with no minus before a zero."""
    return f"{100 * fraction:{sign}z.{digits}f}"


def name_lines(name: str, width: int, break_words: bool = True) -> list[str]:
    """Break a name that is longer than ``width`` into lines: before its arguments, and then between its words."""
    if cell_len(name) <= width:
        return [name]
    letters = max(1, width * len(name) // cell_len(name))  # An East Asian letter takes two columns.
    parts = re.split(r"(?=\()", name, maxsplit=1)
    return [line for part in parts for line in textwrap.wrap(part, letters, break_long_words=break_words)] or [name]
