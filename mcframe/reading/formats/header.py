"""Telling a header, and a row of units, from rows of data: each cell is compared with the column below it."""

import enum
import itertools
from collections import Counter
from collections.abc import Sequence

from mcframe.reading import hints, names
from mcframe.reading.cells import MISSING, is_number, is_word, number
from mcframe.reading.table import Expected

Row = list[str]
#: Of a wide table, so many columns at each end are compared.
_COLUMNS = 30
#: So many cells tell whether a column holds numbers.
_CELLS = 40
#: So many rows right below a row tell whether numbers follow it.
_NEXT_ROWS = 5
#: With fewer rows below them, rising numbers could be data by chance.
_FEWEST_ROWS = 10


class _Cell(enum.Enum):
    """What a cell is to the column below it."""

    NAME = enum.auto()
    NUMBER = enum.auto()
    REPEATED_WORD = enum.auto()
    UNTELLING = enum.auto()


def _judge(cell: str, values: list[str]) -> _Cell:
    """A name is a word above numbers, a word above others that recur while it does not, or a label's name."""
    if cell.lower() in MISSING or not values:
        return _Cell.UNTELLING
    if cell in values:
        return _Cell.NUMBER if is_number(cell) else _Cell.REPEATED_WORD
    if 2 * sum(map(is_number, values[:_CELLS])) > len(values[:_CELLS]):
        return _Cell.NUMBER if is_number(cell) else _Cell.NAME if is_word(cell) else _Cell.UNTELLING
    return _Cell.NAME if 2 * len(set(values)) <= len(values) or hints.says_label(cell) else _Cell.UNTELLING


def header_score(cells: Row, following: Sequence[Row], width: int) -> int:
    """Score a row: above 0 if it differs from the rows that follow as a header does, and below 0 if it is like them."""
    below = [row for row in following if len(row) == width]
    if not any(map(is_number, cells)) and any(is_number(cell) for row in below[:_NEXT_ROWS] for cell in row):
        below = [row for row in below if row != cells]  # Files that were joined repeat their header.
    if len(cells) < width:
        return 1 if _are_new_words(cells, below) else -1
    if not below:
        return -1 if any(map(is_number, cells)) else 0
    compared = {*range(min(width, _COLUMNS)), *range(max(0, width - _COLUMNS), width)}
    found = Counter(_judge(cells[j], [row[j] for row in below if row[j].lower() not in MISSING]) for j in compared)
    has_names = found[_Cell.NAME] > 0
    are_numbered = _counts_from_zero(cells, has_names) or (has_names and (_has_a_role(cells) or _is_axis(cells, below)))
    if are_numbered and not found[_Cell.REPEATED_WORD]:
        return 1
    return found[_Cell.NAME] - found[_Cell.NUMBER] - found[_Cell.REPEATED_WORD]


def _are_new_words(cells: Row, below: list[Row]) -> bool:
    """A row that is too short to be compared by column is a header if it is mostly words that never come again."""
    words = set(filter(is_word, cells))
    return 2 * len(words) > len(cells) and all(map(words.isdisjoint, below))


def _has_a_role(cells: Row) -> bool:
    """A name such as "class" or "id" makes a header of the numbers beside it."""
    return any(hints.says_label(cell) or hints.says_id(cell) for cell in cells)


def _numbers(cells: Sequence[str]) -> list[float]:
    return [number(cell, ".") or 0 for cell in cells if is_number(cell)]


def _counts_from_zero(cells: Row, has_names: bool) -> bool:
    """pandas names columns 0, 1, 2, … Data can start so too, so it takes four of them, or two beside a name."""
    values = _numbers(cells)
    return values == list(range(len(values))) and len(values) >= (2 if has_names else 4)


def _is_axis(cells: Row, below: list[Row]) -> bool:
    """Years or wavelengths rise or fall throughout: in even steps, or mostly outside the range of their columns."""
    steps = [round(second - first, 6) for first, second in itertools.pairwise(_numbers(cells))]
    if len(steps) < 2 or min(steps) * max(steps) <= 0 or len(below) < _FEWEST_ROWS:
        return False

    def is_outlying(column: int) -> bool:
        others = _numbers([row[column] for row in below])
        return bool(others) and not min(others) <= _numbers([cells[column]])[0] <= max(others)

    columns = [column for column, cell in enumerate(cells) if is_number(cell)][:_COLUMNS]
    return len(set(steps)) == 1 or 3 * sum(map(is_outlying, columns)) > 2 * len(columns)


def known_names(expected: Expected) -> set[str]:
    """Return the names by which a later file's header is recognised. Positions are no names."""
    return {names.loose(name) for name in expected.names if is_word(name) or expected.trained("header")}


def has_known_names(cells: Row, known: set[str], width: int) -> bool:
    """A row with most of training's names is the header. If those are numbers, it takes all of them."""
    hits = known.intersection(map(names.loose, cells)) if known else set()
    return 2 * len(hits) > min(len(known), width) and (len(hits) == len(known) or any(map(is_word, hits)))


def has_known_cells(cells: Row, expected: Expected) -> bool:
    """A row with one of training's categories is data, if at most half of its cells are other words."""
    words = list(filter(is_word, cells)) if expected.categories else []
    others = sum(word not in expected.categories for word in words)
    return others < len(words) and 2 * others <= len(cells)


def is_units(cells: Row, following: Sequence[Row], every_row: bool) -> bool:
    """Tell whether a row holds units: words that never recur, above columns of numbers."""
    below = [row for row in following if len(row) == len(cells)]
    if not below or any(map(is_number, cells)):
        return False
    stated = [column for column, cell in enumerate(cells) if cell.lower() not in MISSING]
    if any(row[column] == cells[column] for row in below for column in stated):
        return False
    stated = [column for column in stated if is_word(cells[column]) or not every_row]  # "-" may be a missing number.
    return any(is_number(row[column]) for row in below[:_NEXT_ROWS] for column in stated)


def are_column_numbers(cells: Row) -> bool:
    """Tell whether a row only counts the columns, from 0 or from 1."""
    counts = [cell for cell in cells if cell]
    return len(counts) > 1 and counts in ([str(n + start) for n in range(len(counts))] for start in (0, 1))


def holds_labels(cells: Row) -> bool:
    """Tell whether a row is a label's name and then a few values that recur, as where each column is a sample."""
    is_named = hints.says_label(cells[0]) or hints.hints_label(cells[0]) or cells[0].lower() in ("group", "groups")
    return is_named and 1 < len(set(cells[1:]) - {""}) <= (len(cells) - 1) / 3
