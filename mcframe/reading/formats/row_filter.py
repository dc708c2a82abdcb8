"""Picking the rows of data from a text file or sheet: comments, empty rows and a footer are skipped."""

import re
from collections.abc import Iterable, Sequence

from mcframe.reading.advice import Placeholder, either_reading_option, read_argument
from mcframe.reading.formats.layout import COMMENT, SAMPLE_ROWS, Layout, filled_cells
from mcframe.reading.notes import Notes
from mcframe.reading.table import name_hints, names, prose
from mcframe.reading.table.cells import MISSING, is_number, is_word
from mcframe.reading.table.table import NumberedRow, TrainingSchema
from mcframe.runtime.errors import InputError, counted, quoted

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)


def _starts_with_text(layout: Layout, sample: Sequence[Sequence[str]], training: TrainingSchema) -> bool:
    """Tell whether the first column is text: by the word of the user or of training, by its name, or by its cells."""
    name, cells = layout.names[0], [row[0] for row in sample if row]
    if name_hints.says_text(name) or any(names.match([known], [name]) == [0] for known in training.texts):
        return True
    return 2 * len(set(cells)) > len(cells) and prose.are_phrases(cells, words=3)


class RowFilter:
    """Takes the rows below a table's header in order, some at a time, and returns those that are data.

    Where the first column is text, or every row needs an answer, a whole row is data even if it reads like a comment
    or a footer. In a later file, so is a row of empty cells between others.
    ``padded`` says that empty cells in a row that is too long only line it up, as doubled tabs do.
    """

    def __init__(
        self,
        layout: Layout,
        sample: Sequence[Sequence[str]],
        training: TrainingSchema,
        notes: Notes,
        padded: bool = False,
    ) -> None:
        self.layout, self._is_text = layout, _starts_with_text(layout, sample, training)
        self._notes, self._padded, self._keeps_empty = notes, padded, training.reading is not None
        self._every_row = training.every_row
        #: The lines of the rows of empty cells since the last row of data.
        self._pending: list[int] = []
        self._noted_empty = False

    @property
    def has_pending_rows(self) -> bool:
        """Whether empty rows are waiting for the next row of data."""
        return bool(self._pending)

    def data_rows(self, rows: Iterable[NumberedRow], last: bool) -> list[NumberedRow]:
        """Return the rows of data among these, each of the table's width. ``last`` says that they end the file."""
        kept: list[NumberedRow] = []
        for row in rows:
            if row[1] and (row[1][0].strip() or "".join(row[1]).strip()):
                if self._pending:
                    kept += self._empty_rows(between=True)
                kept.append(row)
            elif len(row[1]) == self.layout.width:
                self._pending.append(row[0])
        if last and self._pending and self._keeps_empty:
            self._empty_rows(between=False)
        while last and len(kept) > 1 and self._is_footer(kept[-1][1], kept):
            line, cells = kept.pop()
            if not COMMENT.match(cells[0]):
                start = quoted(filled_cells(cells)[0])
                self._notes.add(f"Line {line} ({start}) is skipped as a total or footnote.")
        return [
            row if len(row[1]) == self.layout.width else self._resized(*row)
            for row in kept
            if not self._is_comment(row[1])
        ]

    def _empty_rows(self, between: bool) -> list[NumberedRow]:
        """Return the waiting empty rows if they are data, and else note that they are skipped."""
        lines, self._pending = self._pending, []
        if between and self._keeps_empty:
            return [(line, [""] * self.layout.width) for line in lines]
        if not self._noted_empty:
            self._notes.add(f"Rows of {self.layout.name} whose cells are all empty are skipped, from line {lines[0]}.")
        self._noted_empty = True
        return []

    def _is_certain(self, cells: list[str]) -> bool:
        """Tell whether a row is data by its width alone."""
        width = self.layout.width
        return (self._is_text or self._every_row) and len(cells) >= width and not filled_cells(cells[width:])

    def _is_comment(self, cells: list[str]) -> bool:
        # A full row is data even so: it may start with a colour such as #fff, or with #N/A.
        if self.layout.width == 1 or not COMMENT.match(cells[0]) or cells[0].strip().lower() in MISSING:
            return False
        if self._is_certain(cells):
            return False
        if self._is_text:  # It may be a text that lacks its quotes.
            self._notes.add(f"A line that starts with {quoted(cells[0])} is skipped as a comment.")
        return (
            len(cells) != self.layout.width or len(filled_cells(cells)) == 1 or (cells[0] == "#" and is_word(cells[1]))
        )

    def _is_footer(self, cells: list[str], rows: list[NumberedRow]) -> bool:
        """Tell whether the last of the rows is a total or a footnote."""
        if not (filled := filled_cells(cells)) or self._is_certain(cells):
            return False
        column = next(index for index, cell in enumerate(cells) if cell.strip())
        above = [row[column].strip() for _, row in rows[-SAMPLE_ROWS:-1] if len(row) > column]
        if filled[0] in above or not is_word(filled[0]):
            return False
        among_numbers = 2 * sum(map(is_number, above)) > len(above)
        if _TOTAL.fullmatch(filled[0]):
            if len(filled) == self.layout.width and is_word(cells[-1]) and cells[-1] in (r[-1] for _, r in rows[:-1]):
                return False  # A total has no class.
            return len(filled) > 1 and (
                among_numbers or len(filled) < self.layout.width or len(set(above)) == len(above)
            )
        return len(filled) == 1 and self.layout.width > 2 and column == 0 and (among_numbers or " " in filled[0])

    def _resized(self, line: int, cells: list[str]) -> NumberedRow:
        """Pad or trim a row whose length is off only by empty cells, and refuse any other."""
        if len(cells) > self.layout.width and not filled_cells(cells[self.layout.width :]):
            return line, cells[: self.layout.width]
        if self._padded and len(filled_cells(cells)) == self.layout.width:
            return line, filled_cells(cells)
        if (
            len(cells) < self.layout.width
            and self.layout.header
            and not filled_cells(self.layout.header[len(cells) :])
            and len(cells) > 1
        ):
            return line, cells + [""] * (self.layout.width - len(cells))
        raise self._wrong_width(line, cells)

    def _wrong_width(self, line: int, cells: list[str]) -> InputError:
        layout, width = self.layout, len(cells)
        found = f"{layout.name}, line {line} has {counted(width, 'field')}"
        if layout.header and not layout.header[0] and width == layout.width - 1:
            return InputError(
                f"{found}, one for each name in the header, while most lines have {layout.width}: put quotes around "
                "text that holds the delimiter, or mend the lines that are wrong."
            )
        options = either_reading_option(("delimiter", Placeholder("X")), ("skip", Placeholder("N")))
        lines = f" If each line is one text, name a file of their labels with {read_argument('labels')}."
        return InputError(
            f"{found} where the table has {layout.width}: mend that line, put quotes around text that holds the "
            f"delimiter, or set {options}.{lines if width == 1 and prose.are_phrases(cells, words=3) else ''}"
        )
