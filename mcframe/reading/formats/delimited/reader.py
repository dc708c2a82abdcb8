"""Opening delimited text: finding its delimiter, header and decimal mark, and then reading its rows in blocks."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from mcframe.reading.files import limits
from mcframe.reading.files.text import PIECE_CHARACTERS, Text
from mcframe.reading.formats import orange
from mcframe.reading.formats.delimited.dialect import DELIMITERS, find_delimiter, has_bare_tabs
from mcframe.reading.formats.delimited.fast_path import plain_columns
from mcframe.reading.formats.delimited.rows import parse_rows, require_possible_row, sample_rows
from mcframe.reading.formats.layout import SAMPLE_ROWS, Layout, find_layout
from mcframe.reading.formats.row_filter import RowFilter
from mcframe.reading.notes import Notes
from mcframe.reading.table.cells import (
    Cells,
    Notation,
    decimal_mark,
    decimal_mark_of_amounts,
    is_word,
    note_unclear_points,
)
from mcframe.reading.table.options import ALIGNED, BARE_TAB, SPACE, ReadingOptions
from mcframe.reading.table.reading import Reading
from mcframe.reading.table.table import Block, FormatSchema, Table, TrainingSchema

#: At most so many cells decide the decimal mark.
_SAMPLE_CELLS = 20_000
#: With less text than this after it, a piece is the last.
_TAIL_CHARACTERS = 1_000
#: The threads that parse pieces by the fast path.
_PARSERS = 2


def open_delimited(text: Text, options: ReadingOptions, training: TrainingSchema, notes: Notes) -> Table:
    """Find from its first lines how the text is laid out, and return its table."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    delimiter = options.delimiter
    if told := re.match(r'"?sep=(.)"?\1*\n', text.peek()):  # A line that Excel obeys.
        delimiter = delimiter or told[1]
        text.take(0)
    head = text.peek(SAMPLE_ROWS)
    lines = head.split("\n", -1 if '"' in head else SAMPLE_ROWS)[:-1]  # A row with quotes may span many lines.
    for line in lines:
        require_possible_row(line, [delimiter] if delimiter else DELIMITERS, text.name)
    trained = training.reading
    if not delimiter and (not trained or training.texts or trained.delimiter == BARE_TAB) and has_bare_tabs(lines):
        delimiter = BARE_TAB
        notes.add(f"The quotes in {text.name} do not pair up as CSV's do, so they are read as plain text.")
    delimiter = delimiter or find_delimiter(lines[:SAMPLE_ROWS], training)
    sample = sample_rows(lines, text.line, delimiter)
    declared, missing, form = FormatSchema(), options.missing, "text"
    if options.header is not False and (found := orange.header(sample, training.names)):
        header, declared, start = found
        layout, missing, form = Layout(text.name, header, len(header), start), (*missing, *orange.MISSING), "orange"
    else:
        layout = find_layout(text.name, sample, options.header, training, notes, delimiter in (SPACE, ALIGNED))
    rows = [cells for line, cells in sample if line >= layout.start and len(cells) == layout.width]
    row_filter = RowFilter(layout, rows, training, notes, padded=delimiter == "\t")
    rows = rows[: max(10, _SAMPLE_CELLS // layout.width)]
    decimal = options.decimal or decimal_mark(itertools.chain.from_iterable(rows))
    if decimal is None and training.reading and training.reading.delimiter == delimiter:
        decimal = training.reading.decimal
    decimal = decimal or decimal_mark_of_amounts(itertools.chain.from_iterable(rows))
    if decimal is None and delimiter == ";":
        note_unclear_points(itertools.chain.from_iterable(rows), notes)

    def blocks(as_text: Collection[int]) -> Iterator[Block]:
        while text.line < layout.start and text.take(0):
            pass
        numeric = [j not in as_text and not any(is_word(row[j]) for row in rows[:50]) for j in range(layout.width)]
        return _blocks(text, delimiter, decimal, row_filter, numeric)

    reading = Reading(form, layout.header is not None, delimiter=delimiter, decimal=decimal)
    return Table(text.name, layout.names, blocks, reading, Notation(decimal, missing), declared, rows, text)


class _Piece(NamedTuple):
    """Some whole lines of the text."""

    lines: range
    text: str
    #: Its columns by the fast path, or None if that refuses it. The last piece is not offered to it.
    parsing: Future[list[Cells] | None] | None


def _blocks(
    text: Text, delimiter: str, decimal: str | None, row_filter: RowFilter, numeric: list[bool]
) -> Iterator[Block]:
    """Read the rows piece by piece: by the fast path where it accepts the piece, and else with the csv module."""
    layout = row_filter.layout
    size = PIECE_CHARACTERS * (1 + layout.width // 1000)  # Each column of each block has a fixed cost.
    ahead: deque[_Piece] = deque()

    def read_ahead() -> bool:
        """Start to parse the next pieces, since pyarrow releases the GIL. Say whether any piece is left."""
        while len(ahead) <= _PARSERS:
            first = text.line
            piece, is_last = _take_piece(text, size, is_first=first <= layout.start)
            if not piece:
                break
            parsing = None if is_last else parsers.submit(plain_columns, piece, delimiter, decimal, numeric)
            ahead.append(_Piece(range(first, text.line), piece, parsing))
        return bool(ahead)

    with ThreadPoolExecutor(_PARSERS) as parsers:
        while read_ahead():
            lines, piece, parsing = ahead.popleft()
            if parsing and not row_filter.has_pending_rows and (columns := parsing.result()):
                yield Block(np.arange(lines.start, lines.stop), columns)
                continue
            while ahead:  # A quoted cell may go on beyond this piece.
                text.put_back(ahead.pop().text)
            rows = parse_rows(piece, lines.start, delimiter, text)
            if rows := row_filter.data_rows(rows, last=not text.peek()):
                yield Block.of(rows)


def _take_piece(text: Text, size: int, is_first: bool) -> tuple[str, bool]:
    """Take the next piece, and tell whether it is the last.

    A footer is told from the rows above it, so the last piece holds both, and is read by the full rules.
    """
    piece = text.take(size)
    following = text.take(_TAIL_CHARACTERS)
    if len(following) < _TAIL_CHARACTERS:
        piece += following
        end = 0 if is_first else piece.rfind("\n", 0, -16 * _TAIL_CHARACTERS) + 1
        piece, following = (piece[:end], piece[end:]) if end else (piece, "")
    text.put_back(following)
    return piece, not following
