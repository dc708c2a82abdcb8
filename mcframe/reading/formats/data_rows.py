"""Picking the rows of data below a table's header: comments, empty rows and a footer are skipped."""

import re
from collections.abc import Sequence

from mcframe.reading import hints, names
from mcframe.reading.cells import clean, is_number, is_word
from mcframe.reading.formats.layout import COMMENT, Layout, filled_cells
from mcframe.reading.formats.orange import MISSING
from mcframe.reading.notes import Notes, Placeholder, either_reading_option, read_argument
from mcframe.reading.table import Expected
from mcframe.runtime.errors import InputError, counted, quoted

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)


class RowFilter:
    """Judges a row of a text or a sheet that may be no plain row of data.

    Where the first column is text, or every row needs an answer, a whole row is data even if it reads like a comment
    or a footer. In a later file, so is a row of empty cells between others.
    ``padded`` says that empty cells in a row that is too long only line it up, as doubled tabs do.
    """

    def __init__(
        self, layout: Layout, sample: Sequence[Sequence[str]], expected: Expected, notes: Notes, padded: bool = False
    ) -> None:
        self.layout, self._sample, self._expected, self._notes, self._padded = layout, sample, expected, notes, padded
        name, cells = layout.names[0], [row[0] for row in sample if row]
        is_named = hints.says_text(name) or any(names.match([known], [name]) == [0] for known in expected.texts)
        self._is_text = is_named or (2 * len(set(cells)) > len(cells) and hints.are_phrases(cells, words=3))

    def mended(self, line: int, cells: list[str]) -> list[str] | None:
        """Return a row at the table's width, or None if it is no data. Refuse one that cannot be mended."""
        width, filled, header = self.layout.width, filled_cells(cells), self.layout.header
        if not filled:
            return [""] * width if len(cells) == width and self._expected.reading is not None else None
        if self._is_comment(cells):
            return None
        if len(cells) >= width and not filled_cells(cells[width:]):
            return cells[:width]
        if self._padded and len(filled) == width:
            return filled
        if 1 < len(cells) < width and header and not filled_cells(header[len(cells) :]):
            return cells + [""] * (width - len(cells))
        raise self._wrong_width(line, cells)

    def is_footer(self, cells: list[str]) -> bool:
        """Tell whether a row that ends the file is empty, a comment, a total or a footnote."""
        if not (filled := filled_cells(cells)) or self._is_comment(cells):
            return True
        column, width = list(map(clean, cells)).index(filled[0]), self.layout.width
        others = [row for row in self._sample if len(row) > column and row != cells]
        above = [row[column].strip() for row in others]
        if self._is_certain(cells) or filled[0] in above or not is_word(filled[0]):
            return False
        among_numbers = 2 * sum(map(is_number, above)) > len(above)
        if not _TOTAL.fullmatch(filled[0]):
            return len(filled) == 1 and width > 2 and column == 0 and (among_numbers or " " in filled[0])
        has_class = len(filled) == width and is_word(cells[-1]) and cells[-1] in (row[-1] for row in others)
        return (
            len(filled) > 1
            and not has_class
            and (among_numbers or len(filled) < width or len(set(above)) == len(above))
        )

    def skips_footer(self, line: int, cells: list[str]) -> bool:
        """As `is_footer`, with a note on a row that is skipped."""
        if not self.is_footer(cells):
            return False
        if (filled := filled_cells(cells)) and not COMMENT.match(cells[0]):
            self._notes.add(f"Line {line} ({quoted(filled[0])}) is skipped as a total or footnote.", "footer")
        return True

    def _is_certain(self, cells: list[str]) -> bool:
        """Tell whether a row is data by its width alone."""
        width = self.layout.width
        return (self._is_text or self._expected.every_row) and len(cells) >= width and not filled_cells(cells[width:])

    def _is_comment(self, cells: list[str]) -> bool:
        # A full row is data even so: it may start with a colour such as #fff, or with #N/A.
        if self.layout.width == 1 or not COMMENT.match(cells[0]) or cells[0].strip().lower() in MISSING:
            return False
        if self._is_certain(cells):
            return False
        if self._is_text:  # It may be a text that lacks its quotes.
            self._notes.add(
                f"Lines that start with {cells[0].lstrip()[0]!r} and lack cells are skipped as comments.", "comment"
            )
        return (
            len(cells) != self.layout.width or len(filled_cells(cells)) == 1 or (cells[0] == "#" and is_word(cells[1]))
        )

    def _wrong_width(self, line: int, cells: list[str]) -> InputError:
        layout, width = self.layout, len(cells)
        found = f"{layout.name}, line {line} has {counted(width, 'field')}"
        if layout.header and not layout.header[0] and width == layout.width - 1:
            return InputError(
                f"{found}, one for each name in the header, while most lines have {layout.width}: put quotes around "
                "text that holds the delimiter, or mend the lines that are wrong.",
                "wrong-width",
            )
        options = either_reading_option(("delimiter", Placeholder("X")), ("skip", Placeholder("N")))
        lines = f" If each line is one text, name a file of their labels with {read_argument('labels')}."
        return InputError(
            f"{found} where the table has {layout.width}: mend that line, put quotes around text that holds the "
            f"delimiter, or set {options}.{lines if width == 1 and hints.are_phrases(cells, words=3) else ''}",
            "wrong-width",
        )
