"""Finding the table among the rows of a text file or sheet: its header, and what stands around it."""

import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mcframe.reading import limits, names
from mcframe.reading.cells import clean, is_number, is_word
from mcframe.reading.formats.header import (
    are_column_numbers,
    has_known_cells,
    has_known_names,
    header_score,
    holds_labels,
    is_units,
    known_names,
)
from mcframe.reading.notes import Notes, Placeholder, empty, reading_option
from mcframe.reading.table import Expected, NumberedRow
from mcframe.runtime.errors import InputError, quoted

#: The table starts within so many rows.
_PREAMBLE = 100
#: The start of a comment.
COMMENT = re.compile(r"[ \t]*(?:#|%|//|;;;|```)")


@dataclass(frozen=True)
class Layout:
    """Where a table is among the rows of its file."""

    #: What messages call the file.
    name: str
    #: The cells of the header, one a column, or None.
    header: list[str] | None
    width: int
    #: The line of the first row of data, or one after the header.
    start: int

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each column."""
        return names.unique_names(self.header) if self.header else names.positions(self.width)


def find_layout(
    name: str,
    sample: Sequence[NumberedRow],
    header: bool | None,
    expected: Expected,
    notes: Notes,
    spaced: bool = False,
) -> Layout:
    """Find the table's width, header and first line from the first rows of its file.

    ``header`` is the user's word on whether there is one. ``spaced`` says that blanks cut the cells, and titles too.
    """
    rows = [(line, list(map(clean, cells))) for line, cells in sample if filled_cells(cells)]
    if not rows:
        raise empty(name)
    plain = [cells for _, cells in rows if not COMMENT.match(cells[0])] or [cells for _, cells in rows]
    width = usual_width(plain)
    limits.require_columns(width, name)
    rows = _padded_above(rows, width)
    _require_samples_in_rows(name, rows, width)
    usual_fill = statistics.median_high(len(filled_cells(cells)) for cells in plain if len(cells) == width)
    full = [index for index, (_, cells) in enumerate(rows[:_PREAMBLE]) if _is_full(cells, width, usual_fill)] or [0]
    at = None if header is False else _find_header(rows, full, width, expected)
    at = full[0] if at is None and header else at
    if at is None:
        first = next((index for index in full if not COMMENT.match(rows[index][1][0])), full[0])
        while first and len(rows[first - 1][1]) == width and _score(rows, first - 1, width) <= 0:
            first -= 1
        if expected.every_row:
            first = min(first, next(index for index, (_, cells) in enumerate(rows) if len(cells) == width))
        layout = Layout(name, None, width, rows[first][0])
        if first and header is None and not spaced:
            _require_no_header(name, rows[first - 1], width)
    else:
        first, layout = at, _below_header(name, rows[at:], width, [line for line, _ in sample], expected, notes)
    if titles := [cells for _, cells in rows[:first] if not COMMENT.match(cells[0])]:
        notes.add(
            f"The table starts at line {rows[first][0]}; {quoted(filled_cells(titles[0])[0])} and the rest above "
            f"it are skipped ({reading_option('skip', Placeholder('N'))} sets the start).",
            "title",
        )
    return layout


def _is_full(cells: list[str], width: int, usual_fill: int) -> bool:
    """Tell a row of the table from a title: it is at most one name short, and over half as filled as most rows."""
    return len(cells) >= width - 1 and not filled_cells(cells[width:]) and 2 * len(filled_cells(cells)) > usual_fill


def _padded_above(rows: list[NumberedRow], width: int) -> list[NumberedRow]:
    """Where the rows end in columns that are always empty, add those to a header that lacks them."""
    whole = [cells for _, cells in rows if len(cells) == width]
    used = next((end for end in range(width, 0, -1) if any(cells[end - 1] for cells in whole)), width)
    above = next(index for index, (_, cells) in enumerate(rows) if len(cells) == width)
    padded = [(line, cells + [""] * (width - len(cells)) * (len(cells) >= used)) for line, cells in rows[:above]]
    return padded + rows[above:]


def _require_samples_in_rows(name: str, rows: list[NumberedRow], width: int) -> None:
    """Refuse a table whose labels are a row, above or below rows of numbers."""
    if 2 * sum(is_word(cell) for _, cells in rows[5:10] for cell in cells[1:]) < len(rows[5:10]):
        for line, cells in (*rows[:5], rows[-1]):
            if len(cells) == width and holds_labels(cells) and sum(row[0] == cells[0] for _, row in rows) == 1:
                raise InputError(
                    f"{name}, line {line} holds the labels, so each column is a sample: transpose the table, so that "
                    f"each row is one. If that line is no data, skip it with {reading_option('skip', line)}.",
                    "transposed",
                )


def _require_no_header(name: str, above: NumberedRow, width: int) -> None:
    """Refuse a row of words right above the data: it is a header that does not fit, and skipping it would hide that."""
    line, cells = above
    words = filled_cells(cells)
    if 2 * len(words) > max(width, 2) and all(map(is_word, words)) and not COMMENT.match(cells[0]):
        raise InputError(
            f"{name}, line {line} looks like a header of {len(cells)} names, but the rows below it have {width} "
            f"fields: mend the header or the rows, or skip it with {reading_option('skip', line)}.",
            "header-width",
        )


def _below_header(
    name: str, rows: list[NumberedRow], width: int, lines: list[int], expected: Expected, notes: Notes
) -> Layout:
    """Build the layout of rows that start with the header. ``lines`` are those of all rows, empty ones too."""
    (last, cells), below = rows[0], [cells for _, cells in rows[1:]]
    header = [re.sub(r"^# +(?!of )", "", cells[0]), *cells[1:width]]
    if len(header) == width - 1 and any(row[-1] for row in below if len(row) == width):
        header.insert(0, "")  # R, among others, gives no name to a first column of row names.
        notes.add(
            "The header is one name short, so the first column is taken to have none, and is called '1'.",
            "short-header",
        )
    if below and is_units(below[0], below[1:], expected.every_row):
        last = rows[1][0]
        notes.add(f"Line {last}, below the header, is skipped as a row of units.", "units")
    start = next((line for line in lines if line > last), last + 1 + "".join(cells).count("\n"))
    return Layout(name, header + [""] * (width - len(header)), width, start)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """Return the commonest number of cells. Of several, take the one that comes last, since titles come first."""
    return statistics.mode(len(cells) for cells in reversed(rows))


def filled_cells(cells: Iterable[str]) -> list[str]:
    """Return the cells that are not blank, stripped."""
    return list(filter(None, map(clean, cells)))


def _find_header(rows: list[NumberedRow], full: list[int], width: int, expected: Expected) -> int | None:
    """Return the position in ``rows`` of the header, or None. ``full`` are the rows that are full enough to be one."""
    known = known_names(expected)
    scores: dict[int, int] = {}  # Of the rows above the first that is like data.
    for index in full:
        if has_known_names(rows[index][1], known, width):
            return index
        if are_column_numbers(rows[index][1]) and rows[index + 1 :] and _is_named_row(rows, index + 1, width):
            continue
        if has_known_cells(rows[index][1], expected):
            break
        if (score := _score(rows, index, width)) >= 0:
            scores[index] = score
        elif not COMMENT.match(rows[index][1][0]):
            break
    if not scores or (len(rows) == 1 and any(map(is_number, rows[0][1]))):
        return None
    best, top = max(scores, key=lambda index: _preference(rows[index][1])), min(scores)
    if scores[best] > 0:
        return best
    # Where nothing tells, a training file's first row of words is its header. A later file's has training's names.
    return None if expected.reading is not None or any(map(is_number, rows[top][1])) else top


def _preference(cells: list[str]) -> tuple[bool, int]:
    """Of a comment, a row of group names, the header and a row of units, the header has the most different cells."""
    return not cells[0].startswith(("# ", "%", "//")), len(set(filled_cells(cells)))


def _is_named_row(rows: list[NumberedRow], index: int, width: int) -> bool:
    return len(rows) > index + 1 and not any(map(is_number, rows[index][1])) and _score(rows, index, width) > 0


def _score(rows: list[NumberedRow], index: int, width: int) -> int:
    return header_score(rows[index][1], [cells for _, cells in rows[index + 1 :]], width)
