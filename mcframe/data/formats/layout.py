"""Finding the table among the rows of a text file or sheet: its header, and what stands around it."""

import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mcframe.data.advice import Placeholder, reading_option
from mcframe.data.files import limits
from mcframe.data.notes import Notes
from mcframe.data.table import name_hints, names
from mcframe.data.table.cells import MISSING, is_number, is_word, number
from mcframe.data.table.table import NumberedRow, TrainingSchema
from mcframe.errors import InputError
from mcframe.messages import listing, quoted

#: So many rows decide the layout.
SAMPLE_ROWS = 400
#: The table starts within so many rows.
_PREAMBLE = 100
#: The start of a comment.
COMMENT = re.compile(r"\s*(#|%|//|;;;|```)")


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
    training: TrainingSchema,
    notes: Notes,
    spaced: bool = False,
) -> Layout:
    """Find the table's width, header and first line from the first rows of its file.

    ``header`` is the user's word on whether there is one. ``spaced`` says that blanks cut the cells, and titles too.
    """
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in sample if filled_cells(cells)]
    if not rows:
        raise InputError(f"{name} is empty: save or export it again.")
    plain = [cells for _, cells in rows if not COMMENT.match(cells[0])] or [cells for _, cells in rows]
    width = usual_width(plain)
    limits.require_columns(width, name)
    usual_fill = statistics.median_high(len(filled_cells(cells)) for cells in plain if len(cells) == width)
    full = [
        index
        for index, (_, cells) in enumerate(rows[:_PREAMBLE])
        if width - 1 <= len(cells) and not filled_cells(cells[width:]) and 2 * len(filled_cells(cells)) > usual_fill
    ] or [0]
    at = None if header is False else _find_header(rows, full, width, training)
    at = full[0] if at is None and header else at
    if at is None:
        first = next((index for index in full if not COMMENT.match(rows[index][1][0])), full[0])
        while first and len(rows[first - 1][1]) == width and _header_score(rows, first - 1, width) <= 0:
            first -= 1
        layout = Layout(name, None, width, rows[first][0])
        if first and header is None and not spaced:
            _require_no_header(name, rows[first - 1], width)
    else:
        first, layout = at, _below_header(name, rows[at:], width, [line for line, _ in sample], notes)
    if titles := [cells for _, cells in rows[:first] if not COMMENT.match(cells[0])]:
        notes.add(
            f"The table starts at line {rows[first][0]}; {quoted(filled_cells(titles[0])[0])} and the rest above "
            f"it are skipped ({reading_option('skip', Placeholder('N'))} sets the start)."
        )
    return layout


def _require_no_header(name: str, above: NumberedRow, width: int) -> None:
    """Refuse a row of words right above the data: it is a header that does not fit, and skipping it would hide that."""
    line, cells = above
    words = filled_cells(cells)
    if 2 * len(words) > max(width, 2) and all(map(is_word, words)) and not COMMENT.match(cells[0]):
        raise InputError(
            f"{name}, line {line} looks like a header of {len(cells)} names, but the rows below it have {width} "
            f"fields: mend the header or the rows, or skip it with {reading_option('skip', line)}."
        )


def _below_header(name: str, rows: list[NumberedRow], width: int, lines: list[int], notes: Notes) -> Layout:
    """Build the layout of rows that start with the header. ``lines`` are those of all rows, empty ones too."""
    (last, cells), below = rows[0], [cells for _, cells in rows[1:]]
    header = [re.sub(r"^# +(?!of )", "", cells[0]), *cells[1:width]]
    if len(header) == width - 1 and any(row[-1] for row in below if len(row) == width):
        header.insert(0, "")  # R, among others, gives no name to a first column of row names.
        notes.add("The header is one name short, so the first column is taken to have none, and is called '1'.")
    if repeated := [cell for cell, count in Counter(filled_cells(header)).items() if count > 1]:
        notes.add(f"The header repeats {listing(repeated)}: later ones get .1, .2 and so on.")
    if below and _is_units(below[0], below[1:]):
        last = rows[1][0]
        notes.add(f"Line {last}, below the header, is skipped as a row of units.")
    start = next((line for line in lines if line > last), last + 1 + "".join(cells).count("\n"))
    return Layout(name, header + [""] * (width - len(header)), width, start)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """Return the commonest number of cells. Of several, take the one that comes last, since titles come first."""
    return statistics.mode(len(cells) for cells in reversed(rows))


def filled_cells(cells: Iterable[str]) -> list[str]:
    """Return the cells that are not blank, stripped."""
    return [cell.strip() for cell in cells if cell.strip()]


def _find_header(rows: list[NumberedRow], full: list[int], width: int, training: TrainingSchema) -> int | None:
    """Return the position in ``rows`` of the header, or None. ``full`` are the rows that are full enough to be one."""
    had_header = training.reading is not None and training.reading.header
    known = {names.loose(name) for name in training.names if is_word(name) or had_header}
    above: list[int] = []
    for index in full:
        cells = rows[index][1]
        hits = known.intersection(map(names.loose, cells)) if known else ()
        if 2 * len(hits) > min(len(known), width) and (len(hits) == len(known) or any(map(is_word, hits))):
            return index
        score = _header_score(rows, index, width)
        if score < 0 and not COMMENT.match(cells[0]):
            break
        if score >= 0:
            above.append(index)
    if not above or (len(rows) == 1 and any(map(is_number, rows[0][1]))):
        return None
    # Of a row of group names, the header and a row of units, the header has the most different cells.
    best = max(
        above, key=lambda i: (not rows[i][1][0].startswith(("# ", "%", "//")), len(set(filled_cells(rows[i][1]))))
    )
    if _header_score(rows, best, width) > 0:
        return best
    return None if training.reading or any(map(is_number, rows[above[0]][1])) else above[0]


def _header_score(rows: list[NumberedRow], index: int, width: int) -> int:
    """Score a row: above 0 if it differs from the rows below it as a header does, and below 0 if it is like them."""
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
            unlike += 2 * len(set(values)) <= len(values) or name_hints.says_label(cell)
    if not repeats and _are_numbered_names(cells, below, unlike):
        return 1
    return unlike - numbers - repeats


def _are_numbered_names(cells: list[str], below: list[list[str]], unlike: int) -> bool:
    """Tell whether a row of mostly numbers names columns: 0, 1, 2 as pandas does, or years or wavelengths."""
    values = [number(cell, ".") or 0 for cell in cells if is_number(cell)]
    if unlike and any(name_hints.says_label(cell) or name_hints.says_id(cell) for cell in cells):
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
    """Tell whether a row holds units: words that never recur, above columns of numbers."""
    below = [row for row in below if len(row) == len(cells)]
    if not below or any(map(is_number, cells)):
        return False
    stated = [column for column, cell in enumerate(cells) if cell.lower() not in MISSING]
    if any(row[column] == cells[column] for row in below for column in stated):
        return False
    return any(is_number(row[column]) for row in below[:5] for column in stated)
