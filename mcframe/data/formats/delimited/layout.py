"""Finding the table among the rows of a text file or sheet: its header, and what stands around it."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from mcframe.data.files import limits
from mcframe.data.table import names
from mcframe.data.table.cells import MISSING, is_number, is_word, number
from mcframe.data.table.table import Expected, Row
from mcframe.errors import InputError

#: So many rows are looked at, and the table starts within the first `_PREAMBLE` of them.
SAMPLE_ROWS = 400
_PREAMBLE = 100
COMMENT = re.compile(r"\s*(#|%|//|;;;|```)")
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)


@dataclass(eq=False)
class Layout:
    """Where a table is, and what was skipped in it so far."""

    name: str
    #: The cells of the header, one a column, or None.
    header: list[str] | None
    width: int
    #: The line of the first row of data, or one after the header.
    start: int
    notes: list[str] = field(default_factory=list)
    #: Whether empty cells in a row that is too long are only there to line it up, as doubled tabs are.
    padded: bool = False
    #: Whether a row of empty cells between others is data. For prediction it is, so that the output lines up.
    keeps_empty: bool = False
    #: The lines of such rows since the last row of data.
    pending: list[int] = field(default_factory=list)
    _noted_empty: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each column."""
        return names.unique_names(self.header) if self.header else names.positions(self.width)

    def fitted(self, rows: Iterable[Row], last: bool) -> list[Row]:
        """The rows of data among these, each of the table's width. ``last`` says that they end the file."""
        kept: list[Row] = []
        for row in rows:
            if row[1] and (row[1][0].strip() or "".join(row[1]).strip()):
                if self.pending:
                    kept += self._empty_rows(between=True)
                kept.append(row)
            elif len(row[1]) == self.width:
                self.pending.append(row[0])
        if last and self.pending and self.keeps_empty:
            self._empty_rows(between=False)
        while last and len(kept) > 1 and self._is_footer(kept[-1][1], kept):
            line, cells = kept.pop()
            if not COMMENT.match(cells[0]):
                self.notes.append(f"Line {line} ({names.quoted(_filled(cells)[0])}) is skipped as a total or footnote.")
        return [
            row if len(row[1]) == self.width else self._resized(*row) for row in kept if not self._is_comment(row[1])
        ]

    def _empty_rows(self, between: bool) -> list[Row]:
        lines, self.pending = self.pending, []
        if between and self.keeps_empty:
            return [(line, [""] * self.width) for line in lines]
        if not self._noted_empty:
            self.notes.append(f"Rows of {self.name} whose cells are all empty are skipped, from line {lines[0]}.")
        self._noted_empty = True
        return []

    def _is_comment(self, cells: list[str]) -> bool:
        # A full row is data even so: it may start with a colour such as #fff, or with #N/A.
        if self.width == 1 or not COMMENT.match(cells[0]) or cells[0].strip().lower() in MISSING:
            return False
        return len(cells) != self.width or len(_filled(cells)) == 1 or (cells[0] == "#" and is_word(cells[1]))

    def _is_footer(self, cells: list[str], rows: list[Row]) -> bool:
        if not (filled := _filled(cells)):
            return False
        column = next(index for index, cell in enumerate(cells) if cell.strip())
        above = [row[column].strip() for _, row in rows[-SAMPLE_ROWS:-1] if len(row) > column]
        if filled[0] in above or not is_word(filled[0]):
            return False
        among_numbers = 2 * sum(map(is_number, above)) > len(above)
        if _TOTAL.fullmatch(filled[0]):
            return len(filled) > 1 and (among_numbers or len(filled) < self.width or len(set(above)) == len(above))
        return len(filled) == 1 and self.width > 2 and column == 0 and (among_numbers or " " in filled[0])

    def _resized(self, line: int, cells: list[str]) -> Row:
        if len(cells) > self.width and not _filled(cells[self.width :]):
            return line, cells[: self.width]
        if self.padded and len(_filled(cells)) == self.width:
            return line, _filled(cells)
        if len(cells) < self.width and self.header and not _filled(self.header[len(cells) :]) and len(cells) > 1:
            return line, cells + [""] * (self.width - len(cells))
        raise InputError(
            f"{self.name}, line {line} has {names.counted(len(cells), 'field')} where the table has {self.width}: "
            "mend that line, put quotes around text that holds the delimiter, or set --reading delimiter=X or skip=N."
        )


def find_layout(
    name: str, sample: Sequence[Row], header: bool | None, expected: Expected, spaced: bool = False
) -> Layout:
    """The layout that the first rows show.

    ``header`` is the user's word on whether there is one. ``spaced`` says that blanks cut the cells, and titles too.
    """
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in sample if _filled(cells)]
    if not rows:
        raise InputError(f"{name} is empty: save or export it again.")
    plain = [cells for _, cells in rows if not COMMENT.match(cells[0])] or [cells for _, cells in rows]
    width = usual_width(plain)
    limits.require_columns(width, name)
    usual_fill = statistics.median_high(len(_filled(cells)) for cells in plain if len(cells) == width)
    full = [
        index
        for index, (_, cells) in enumerate(rows[:_PREAMBLE])
        if width - 1 <= len(cells) and not _filled(cells[width:]) and 2 * len(_filled(cells)) > usual_fill
    ] or [0]
    at = None if header is False else _find_header(rows, full, width, expected)
    at = full[0] if at is None and header else at
    if at is None:
        first = next((index for index in full if not COMMENT.match(rows[index][1][0])), full[0])
        while first and len(rows[first - 1][1]) == width and _vote(rows, first - 1, width) <= 0:
            first -= 1
        layout = Layout(name, None, width, rows[first][0])
        if first and header is None and not spaced:
            _require_no_header(name, rows[first - 1], width)
    else:
        first, layout = at, _below_header(name, rows[at:], width, [line for line, _ in sample])
    if titles := [cells for _, cells in rows[:first] if not COMMENT.match(cells[0])]:
        layout.notes.append(
            f"The table starts at line {rows[first][0]}; {names.quoted(_filled(titles[0])[0])} and the rest above "
            "it are skipped (--reading skip=N sets the start)."
        )
    return layout


def _require_no_header(name: str, above: Row, width: int) -> None:
    """A row of words right above the data is its header, even if it does not fit: dropping it would hide a fault."""
    line, cells = above
    words = _filled(cells)
    if 2 * len(words) > max(width, 2) and all(map(is_word, words)) and not COMMENT.match(cells[0]):
        raise InputError(
            f"{name}, line {line} looks like a header of {len(cells)} names, but the rows below it have {width} "
            f"fields: mend the header or the rows, or skip it with --reading skip={line}."
        )


def _below_header(name: str, rows: list[Row], width: int, lines: list[int]) -> Layout:
    """The layout of rows of which the first is the header. ``lines`` are those of all rows, empty ones too."""
    (last, cells), below, notes = rows[0], [cells for _, cells in rows[1:]], []
    header = [re.sub(r"^# +(?!of )", "", cells[0]), *cells[1:width]]
    if len(header) == width - 1 and any(row[-1] for row in below if len(row) == width):
        header.insert(0, "")  # R, among others, gives no name to a first column of row names.
        notes.append("The header is one name short, so the first column is taken to have none, and is called '1'.")
    if repeated := [cell for cell, count in Counter(_filled(header)).items() if count > 1]:
        notes.append(f"The header repeats {names.listing(repeated)}: later ones get .1, .2 and so on.")
    if below and _is_units(below[0], below[1:]):
        last = rows[1][0]
        notes.append(f"Line {last}, below the header, is skipped as a row of units.")
    start = next((line for line in lines if line > last), last + 1 + "".join(cells).count("\n"))
    return Layout(name, header + [""] * (width - len(header)), width, start, notes)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The commonest number of cells; of several, the one that comes last, since titles come first."""
    return statistics.mode(len(cells) for cells in reversed(rows))


def _filled(cells: Iterable[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def _find_header(rows: list[Row], full: list[int], width: int, expected: Expected) -> int | None:
    known = {names.loose(name) for name in expected.names if is_word(name) or expected.reading.get("header")}
    above: list[int] = []
    for index in full:
        cells = rows[index][1]
        hits = known.intersection(map(names.loose, cells)) if known else ()
        if 2 * len(hits) > min(len(known), width) and (len(hits) == len(known) or any(map(is_word, hits))):
            return index
        vote = _vote(rows, index, width)
        if vote < 0 and not COMMENT.match(cells[0]):
            break
        if vote >= 0:
            above.append(index)
    if not above or (len(rows) == 1 and any(map(is_number, rows[0][1]))):
        return None
    # Of a row of group names, the header and a row of units, the header has the most different cells.
    best = max(above, key=lambda i: (not rows[i][1][0].startswith(("# ", "%", "//")), len(set(_filled(rows[i][1])))))
    if _vote(rows, best, width) > 0:
        return best
    return None if expected.reading or any(map(is_number, rows[above[0]][1])) else above[0]


def _vote(rows: list[Row], index: int, width: int) -> int:
    """Above 0 if a row differs from those below it as a header does, and below 0 if it is like them."""
    cells = rows[index][1]
    below = [row for _, row in rows[index + 1 :] if len(row) == width]
    if not any(map(is_number, cells)) and any(is_number(cell) for row in below[:5] for cell in row):
        below = [row for row in below if row != cells]  # Files that were joined repeat their header.
    if len(cells) < width:
        words = set(filter(is_word, cells))
        return 1 if 2 * len(words) > len(cells) and all(map(words.isdisjoint, below)) else -1
    if not below:
        return -1 if any(map(is_number, cells)) else 0
    unlike = numbers = repeats = 0
    for column in range(width) if width <= 60 else [*range(30), *range(width - 30, width)]:
        cell, values = cells[column], [row[column] for row in below if row[column].lower() not in MISSING]
        if cell.lower() in MISSING or not values:
            continue
        if 2 * sum(map(is_number, values[:40])) > len(values[:40]) and cell not in values:
            unlike, numbers = unlike + is_word(cell), numbers + is_number(cell)
        elif cell in values:
            repeats, numbers = repeats + (not is_number(cell)), numbers + is_number(cell)
        else:
            unlike += 2 * len(set(values)) <= len(values) or names.says_label(cell)
    if not repeats and _are_numbered_names(cells, below, unlike):
        return 1
    return unlike - numbers - repeats


def _are_numbered_names(cells: list[str], below: list[list[str]], unlike: int) -> bool:
    """Whether a row of mostly numbers names columns: 0, 1, 2 as pandas does, or years or wavelengths."""
    values = [number(cell, ".") or 0 for cell in cells if is_number(cell)]
    if unlike and any(names.says_label(cell) or names.says_id(cell) for cell in cells):
        return True
    if values == list(range(len(values))) and len(values) >= (2 if unlike else 4):
        return True
    steps = {round(second - first, 6) for first, second in itertools.pairwise(values)}
    if not unlike or len(values) < 3 or min(steps) * max(steps) <= 0:
        return False

    def is_outlying(column: int) -> bool:
        others = [number(row[column], ".") or 0 for row in below if is_number(row[column])]
        return bool(others) and not min(others) <= (number(cells[column], ".") or 0) <= max(others)

    columns = [column for column, cell in enumerate(cells) if is_number(cell)][:30]
    return len(below) >= 10 and (len(steps) == 1 or 3 * sum(map(is_outlying, columns)) > 2 * len(columns))


def _is_units(cells: list[str], below: list[list[str]]) -> bool:
    below = [row for row in below if len(row) == len(cells)]
    if not below or any(map(is_number, cells)):
        return False
    stated = [column for column, cell in enumerate(cells) if cell.lower() not in MISSING]
    if any(row[column] == cells[column] for row in below for column in stated):
        return False
    return any(is_number(row[column]) for row in below[:5] for column in stated)
