"""A small table of text, which prints as plain columns and goes into a page as it is."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from mcframe.report.escaping import printable

WIDTH = 80


@dataclass(frozen=True)
class Sheet:
    """A titled table, with a remark below it."""

    title: str
    #: A heading may have two lines.
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    remark: str = ""
    #: So many columns on the left hold words. The others hold numbers.
    labels: int = 1

    def text(self) -> str:
        """The table for a terminal or a pipe. No cell is ever cut."""
        depth = max(heading.count("\n") for heading in self.headings) + 1
        head = list(zip(*(([""] * depth + h.split("\n"))[-depth:] for h in self.headings), strict=True))
        cells = [list(map(printable, line)) for line in (*head, *self.rows)]
        lines = aligned(cells, [k >= self.labels for k in range(len(self.headings))])
        lines.insert(depth, ["-" * cell_len(cell) for cell in lines[0]])
        return "\n\n".join(filter(None, [paragraph(self.title), joined(lines), paragraph(self.remark)]))


def aligned(lines: Sequence[Sequence[str]], numeric: Sequence[bool], least: int = 0) -> list[list[str]]:
    """The cells, padded to the width of their columns as a terminal shows them. Numbers stand to the right."""
    widths = [max(least, *map(cell_len, column)) for column in zip(*lines, strict=True)]
    return [
        [
            " " * (width - cell_len(cell)) + cell if right else cell + " " * (width - cell_len(cell))
            for cell, width, right in zip(line, widths, numeric, strict=True)
        ]
        for line in lines
    ]


def joined(lines: Sequence[Sequence[str]]) -> str:
    """`aligned` cells as plain columns."""
    return "\n".join("  ".join(line).rstrip() for line in lines)


def paragraph(text: str) -> str:
    """The text wrapped for a terminal."""
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False, break_long_words=False)


def percent(share: float, digits: int = 2, sign: str = "") -> str:
    """A share in percent, with no unit, and with no minus before a zero."""
    return f"{100 * share:{sign}z.{digits}f}"
