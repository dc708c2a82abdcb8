"""A small table of text, which prints as plain columns and goes into a page as it is."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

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
        widths = [max(map(len, column)) for column in zip(*head, *self.rows, strict=True)]
        lines = [
            "  ".join(
                cell.ljust(width) if k < self.labels else cell.rjust(width)
                for k, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in (*head, ["-" * width for width in widths], *self.rows)
        ]
        return "\n\n".join(filter(None, [paragraph(self.title), "\n".join(lines), paragraph(self.remark)]))


def paragraph(text: str) -> str:
    """The text wrapped for a terminal."""
    return textwrap.fill(printable(text), WIDTH, break_on_hyphens=False, break_long_words=False)


def percent(share: float, digits: int = 2, sign: str = "") -> str:
    """A share in percent, with no unit, and with no minus before a zero."""
    return f"{100 * share:{sign}z.{digits}f}"
