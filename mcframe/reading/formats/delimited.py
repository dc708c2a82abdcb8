"""Reading delimited text: its delimiter, header and decimal mark from the first lines, and its rows through pyarrow."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from mcframe.reading import limits, source
from mcframe.reading.cells import check_points, decimal_mark, decimal_mark_of_amounts
from mcframe.reading.formats import orange
from mcframe.reading.formats.data_rows import RowFilter
from mcframe.reading.formats.dialect import (
    DELIMITERS,
    Dialect,
    are_joined_rows,
    find_delimiter,
    has_bare_tabs,
    never_closed,
    require_possible_row,
)
from mcframe.reading.formats.layout import COMMENT, Layout, find_layout
from mcframe.reading.notes import Notes
from mcframe.reading.options import ALIGNED, BARE_TAB, SPACE, ReadingOptions
from mcframe.reading.source import SAMPLE_ROWS, Text
from mcframe.reading.table import Block, Cells, Declared, Expected, Table

#: At most so many cells decide the decimal mark.
_SAMPLE_CELLS = 20_000
#: Less text than this at the end of a file may be all footer.
_TAIL_CHARACTERS = 4_000


def open_delimited(text: Text, options: ReadingOptions, expected: Expected, notes: Notes) -> Table:
    """Find from its first lines how the text is laid out, and return its table."""
    delimiter, first = options.delimiter, text.first_line
    lines = text.head.split("\n", -1 if '"' in text.head else SAMPLE_ROWS)[:-1]  # A row with quotes may span many.
    if told := re.match(r'"?sep=(.)"?\1*\n', text.head):  # A line that Excel obeys.
        delimiter, lines, first = delimiter or told[1], lines[1:], first + 1
    for line in lines:
        require_possible_row(line, [delimiter] if delimiter else DELIMITERS, text.name)
    may_be_bare = expected.reading is None or expected.texts or expected.trained("delimiter") == BARE_TAB
    if not delimiter and may_be_bare and has_bare_tabs(lines):
        delimiter = BARE_TAB
        notes.add(f"The quotes in {text.name} do not pair up as CSV's do, so they are read as plain text.", "bare-tab")
    dialect = Dialect(delimiter := delimiter or find_delimiter(lines[:SAMPLE_ROWS], expected))
    sample, declared = dialect.sample(lines, first), None
    if options.header is not False and (found := orange.header(sample, expected.names)):
        header, declared, start = found
        layout = Layout(text.name, header, len(header), start)
    else:
        layout = find_layout(text.name, sample, options.header, expected, notes, delimiter in (SPACE, ALIGNED))
    rows = [cells for line, cells in sample if line >= layout.start and len(cells) == layout.width]
    row_filter = RowFilter(layout, rows, expected, notes, padded=delimiter == "\t")
    rows = rows[: max(10, _SAMPLE_CELLS // layout.width)]
    cells = list(itertools.chain.from_iterable(rows))
    trained = expected.trained("decimal") if expected.trained("delimiter") == delimiter else None
    decimal = options.decimal or decimal_mark(cells) or trained or decimal_mark_of_amounts(cells)
    if decimal is None and delimiter == ";":
        check_points(zip(*rows, strict=True), notes)
    reading: dict[str, Any] = {
        "format": "orange" if declared else "text",
        "encoding": text.encoding,
        "delimiter": delimiter,
    }
    reading |= {"decimal": decimal, "header": layout.header is not None}
    blocks, missing = _blocks(text, dialect, row_filter), orange.MISSING if declared else ()
    return Table(text.name, layout.names, blocks, reading, declared or Declared(), rows, missing=missing)


def _blocks(text: Text, dialect: Dialect, row_filter: RowFilter) -> Iterator[Block]:
    """Read the rows piece by piece. A piece in which some line is no plain row is mended first."""
    width, cut = row_filter.layout.width, re.escape(dialect.separator)
    irregular = re.compile(rf'\n(?:[{cut} \t"\0\x1a]*+\n|"?{COMMENT.pattern})')
    rest = ""
    for first, piece, is_last in _pieces(text, row_filter.layout, dialect):
        first, piece = first - rest.count("\n"), rest + piece
        plain = "\n" + dialect.plain(piece)
        last_line = plain[plain.rfind("\n", 0, -1) + 1 : -1]
        is_doubtful = last_line.count('"') % 2 or (is_last and row_filter.is_footer(dialect.cells(last_line)))
        if not is_doubtful and not irregular.search(plain):
            columns, count = _parsed(plain, dialect, width), piece.count("\n")
            if columns and len(columns[0]) == count:
                rest = ""
                yield Block(np.arange(count) + first, columns)
                continue
        rows, rest = dialect.rows(piece, first)
        if rest and (is_last or len(rest) > limits.LINE_CHARACTERS):
            raise never_closed(text.name, first + piece[: -len(rest)].count("\n"), dialect.delimiter)
        while is_last and rows and row_filter.skips_footer(rows[-1][0], dialect.cells(dialect.plain(rows[-1][1]))):
            rows.pop()
        if mended := dict(_mended(rows, dialect, row_filter, irregular)):
            plain = "\n".join(["", *mended.values(), ""])
            yield Block(np.array(list(mended)), _parsed(plain, dialect, width, is_mended=True))


def _pieces(text: Text, layout: Layout, dialect: Dialect) -> Iterator[tuple[int, str, bool]]:
    """Yield each piece after the number of its first line, and whether it is the last, which holds all of a footer."""
    pieces = text.pieces(
        layout.start, source.PIECE_CHARACTERS * (1 + layout.width // 4000)
    )  # A column has a fixed cost.
    first, piece = next(pieces, (0, ""))
    for following in pieces:
        if len(following[1]) < _TAIL_CHARACTERS or not following[1].strip(f' \t\n"{dialect.separator}'):
            piece += following[1]
        else:
            yield first, piece, False
            first, piece = following
    if piece:
        yield first, piece, True


def _mended(
    rows: list[tuple[int, str]], dialect: Dialect, row_filter: RowFilter, irregular: re.Pattern[str]
) -> Iterator[tuple[int, str]]:
    """Yield the rows of data, each with the table's number of cells."""
    name, width = row_filter.layout.name, row_filter.layout.width
    single_lines = [row for _, row in rows[:SAMPLE_ROWS] if "\n" not in row]
    for line, row in rows:
        require_possible_row(row, [dialect.delimiter], name)
        if dialect.delimiter == "\t" and "\n" in row and are_joined_rows(row.split("\n"), single_lines):
            raise never_closed(name, line, "\t")
        row = dialect.plain(row)
        if '"' not in row and row.count(dialect.separator) == width - 1 and not irregular.match(f"\n{row}\n"):
            yield line, row
        elif cells := row_filter.mended(line, dialect.cells(row)):
            yield line, dialect.joined(cells)


def _parsed(rows: str, dialect: Dialect, width: int, is_mended: bool = False) -> list[Cells]:
    """Return the columns, as text, of the rows that follow a line feed; or none if one is of another width."""
    import pyarrow
    from pyarrow import csv

    data, keys = rows.encode(errors="replace"), list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pyarrow.BufferReader(data),
            # A row may not be longer than a block. With several, pyarrow's threads share them.
            csv.ReadOptions(column_names=keys, skip_rows=1, block_size=len(data) // (1 if is_mended else 4) + 2**16),
            csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.has_quotes and '"',
                newlines_in_values='"' in rows,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(keys, pyarrow.string()), check_utf8=False),
        )
    except pyarrow.ArrowInvalid:
        if is_mended:
            raise
        return []
    return table.columns
