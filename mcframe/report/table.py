"""`Table`: the one form of a table, which each output format escapes and lays out in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Shade(NamedTuple):
    """The background of a cell on an HTML page."""

    #: From 0 to 1.
    strength: float = 0.0
    #: A CSS class: "wrong" for mistakes, "picked" for a setting that was chosen.
    kind: str = ""


@dataclass(frozen=True)
class Column:
    """A heading, which may have several lines, and the text of its cells."""

    heading: str
    cells: Sequence[str]
    #: Numbers are aligned to the right.
    numeric: bool = True
    #: One for each cell, in a shaded table.
    shades: Sequence[Shade] = ()


@dataclass(frozen=True)
class Table:
    """Columns of plain text, the first of which names the rows."""

    columns: Sequence[Column]
    #: The name of the row that is marked as recommended.
    chosen: str | None = None
    #: The text above and below the table.
    title: str = ""
    remark: str = ""

    @classmethod
    def of_rows(
        cls, title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], remark: str = "", labels: int = 1
    ) -> "Table":
        """Build a table whose first ``labels`` columns hold words, and the others numbers."""
        columns = [Column(heading, [row[k] for row in rows], k >= labels) for k, heading in enumerate(headings)]
        return cls(columns, title=title, remark=remark)

    @property
    def lines(self) -> list[tuple[str, ...]]:
        """The cells, row by row."""
        return list(zip(*(column.cells for column in self.columns), strict=True))


def percent(fraction: float, digits: int = 2, sign: str = "") -> str:
    """Write a fraction in percent, with no unit, and with no minus before a zero."""
    return f"{100 * fraction:{sign}z.{digits}f}"
