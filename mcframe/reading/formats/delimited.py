"""Reading delimited text: its delimiter, header and decimal mark from the first lines, and its rows through pyarrow."""

import itertools
import re
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
from mcframe.reading.options import ALIGNED, BARE_TAB, SPACE, DataOptions
from mcframe.reading.source import SAMPLE_ROWS, Text
from mcframe.reading.table import Block, Cells, Declared, Expected, Table

#: At most so many cells decide the decimal mark.
_SAMPLE_CELLS = 20_000
#: Less text than this at the end of a file may be all footer.
_TAIL_CHARACTERS = 4_000
#: The threads that parse pieces.
_PARSERS = 2
#: More different fractions than this, among the first rows, are no classes.
_MOST_GRADES = 40


def open_delimited(text: Text, given: DataOptions, expected: Expected, notes: Notes) -> Table:
    """Find from its first lines how the text is laid out, and return its table."""
    options = given.reading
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
    needs_spelling = given.keep or given.text or given.column_of("groups") or options.categorical or declared
    is_plain = decimal == "." and not needs_spelling and expected.reading is None
    floats = [is_plain and _are_measurements(column) for column in zip(*rows, strict=True)] or [False] * layout.width
    blocks, missing = _blocks(text, dialect, row_filter, floats), orange.MISSING if declared else ()
    return Table(text.name, layout.names, blocks, reading, declared or Declared(), rows, missing=missing)


def _are_measurements(cells: Sequence[str]) -> bool:
    """Tell whether cells are fractions, too many for labels. Not keeping their text saves much time."""
    return len({cell for cell in cells[:100] if re.fullmatch(r" ?-?\d*\.\d+(e[-+]\d+)?", cell)}) > _MOST_GRADES


def _blocks(text: Text, dialect: Dialect, row_filter: RowFilter, floats: list[bool]) -> Iterator[Block]:
    """Read the rows piece by piece. A piece in which some line is no plain row is mended first."""
    width, rest = row_filter.layout.width, ""
    irregular = re.compile(rf'^(?:[{re.escape(dialect.separator)} \t"\0\x1a]*+$|"?{COMMENT.pattern})', re.MULTILINE)

    def plain_columns(piece: str, is_last: bool) -> list[Cells]:
        """Return the columns of a piece whose every line is a row of data, and none for any other piece."""
        from pyarrow import compute

        plain = dialect.plain(piece)
        last_line = plain[plain.rfind("\n", 0, -1) + 1 : -1]
        if last_line.count('"') % 2 or (is_last and row_filter.is_footer(dialect.cells(last_line))):
            return []
        columns = _parsed(plain, dialect, floats)
        if not columns or ('"' in plain and len(columns[0]) != plain.count("\n")):
            return []
        # Searching the first cells is far quicker than searching the text.
        pattern, first = rf"^(?:{COMMENT.pattern}|[\s\0\x1a]*$)", columns[0]
        is_doubtful = (
            first.null_count if floats[0] else compute.any(compute.match_substring_regex(first, pattern)).as_py()
        )
        return [] if is_doubtful and irregular.search(plain[:-1]) else columns

    with ThreadPoolExecutor(_PARSERS) as pool:  # pyarrow releases the GIL.
        parsing = (
            (*piece, pool.submit(plain_columns, *piece[1:])) for piece in _pieces(text, row_filter.layout, dialect)
        )
        ahead = deque(itertools.islice(parsing, _PARSERS))
        while ahead:
            ahead.extend(itertools.islice(parsing, 1))
            first, piece, is_last, parsed = ahead.popleft()
            if not rest and (columns := parsed.result()):
                yield Block(np.arange(len(columns[0])) + first, columns)
                continue
            first, piece = first - rest.count("\n"), rest + piece
            rows, rest = dialect.rows(piece, first)
            if rest and (is_last or len(rest) > limits.LINE_CHARACTERS):
                raise never_closed(text.name, first + piece[: -len(rest)].count("\n"), dialect.delimiter)
            while is_last and rows and row_filter.skips_footer(rows[-1][0], dialect.cells(dialect.plain(rows[-1][1]))):
                rows.pop()
            if mended := dict(_mended(rows, dialect, row_filter, irregular)):
                yield Block(
                    np.array(list(mended)), _parsed("\n".join([*mended.values(), ""]), dialect, [False] * width)
                )


def _pieces(text: Text, layout: Layout, dialect: Dialect) -> Iterator[tuple[int, str, bool]]:
    """Yield each piece after the number of its first line, and whether it is the last, which holds all of a footer."""
    size = source.PIECE_CHARACTERS * (1 + layout.width // 1000)  # A column has a fixed cost.
    pieces = text.pieces(layout.start, size)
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
        if '"' not in row and row.count(dialect.separator) == width - 1 and not irregular.match(row):
            yield line, row
        elif cells := row_filter.mended(line, dialect.cells(row)):
            yield line, dialect.joined(cells)


def _parsed(rows: str, dialect: Dialect, floats: list[bool]) -> list[Cells]:
    """Return the columns of whole rows, as floats or text; or none, if a row has another width or a float is none."""
    import pyarrow
    from pyarrow import csv

    data = rows.encode(errors="replace")
    kinds = {str(index): pyarrow.float64() if is_float else pyarrow.string() for index, is_float in enumerate(floats)}
    try:
        return csv.read_csv(
            pyarrow.BufferReader(data),
            csv.ReadOptions(column_names=list(kinds), block_size=len(data) + 1, use_threads=False),
            csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.has_quotes and '"',
                newlines_in_values='"' in rows,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(column_types=kinds, null_values=["", "NA", "?"], check_utf8=False),
        ).columns
    except pyarrow.ArrowInvalid:
        return []
