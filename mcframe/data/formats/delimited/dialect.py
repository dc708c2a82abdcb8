"""Delimited text: its delimiter, and its rows."""

import csv
import itertools
import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from mcframe.data.files import limits
from mcframe.data.files.text import PIECE_CHARACTERS, Text
from mcframe.data.formats import orange
from mcframe.data.formats.delimited.fast_path import plain_columns
from mcframe.data.formats.delimited.layout import COMMENT, SAMPLE_ROWS, Layout, find_layout, usual_width
from mcframe.data.table.cells import Notation, decimal_mark, is_number, is_word, unclear_points
from mcframe.data.table.options import ALIGNED, SPACE, Settings
from mcframe.data.table.table import Block, Declared, Expected, Row, Table
from mcframe.errors import InputError

#: In order of preference.
_DELIMITERS = ("\t", ";", "|", ",", SPACE, ALIGNED)
_BETWEEN_BLANKS = re.compile(r'"((?:[^"]|"")*)"(?=[ \t]|$)|([^ \t]+)')
_SAMPLE_CELLS = 20_000
_TAIL_CHARACTERS = 1_000


def open_delimited(text: Text, settings: Settings, expected: Expected) -> Table:
    """Find how the text is laid out, from its first lines."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))
    delimiter = settings.delimiter
    if told := re.match(r'"?sep=(.)"?\1*\n', text.peek()):  # A line that Excel obeys.
        delimiter = delimiter or told[1]
        text.take(0)
    lines = text.peek(SAMPLE_ROWS).split("\n", SAMPLE_ROWS)[:-1]
    for line in lines:
        _require_possible_row(line, [delimiter] if delimiter else _DELIMITERS, text.name)
    delimiter = delimiter or _find_delimiter(lines, expected)
    sample = _sample(lines, text.line, delimiter)
    declared, missing, form = Declared(), settings.missing, "text"
    if settings.header is not False and (found := orange.header(sample)):
        header, declared, start = found
        layout, missing, form = Layout(text.name, header, len(header), start), (*missing, *orange.MISSING), "orange"
    else:
        layout = find_layout(text.name, sample, settings.header, expected, delimiter in (SPACE, ALIGNED))
    layout.padded, layout.keeps_empty = delimiter == "\t", bool(expected.reading)
    rows = [cells for line, cells in sample if line >= layout.start and len(cells) == layout.width]
    rows = rows[: max(10, _SAMPLE_CELLS // layout.width)]
    decimal = settings.decimal or decimal_mark(itertools.chain.from_iterable(rows))
    if decimal is None and expected.reading.get("delimiter") == delimiter:
        decimal = expected.reading.get("decimal")
    if decimal is None and delimiter == ";":
        layout.notes += unclear_points(itertools.chain.from_iterable(rows))
    if text.encoding == "cp1252" and not settings.encoding:
        layout.notes.append(f"{text.name} is not UTF-8, and is read as cp1252 (--reading encoding=NAME sets another).")

    def blocks(as_text: Collection[int]) -> Iterator[Block]:
        while text.line < layout.start and text.take(0):
            pass
        numeric = [j not in as_text and not any(is_word(row[j]) for row in rows[:50]) for j in range(layout.width)]
        return _blocks(text, delimiter, decimal, layout, numeric)

    reading = {
        "format": form,
        "encoding": text.encoding,
        "delimiter": delimiter,
        "decimal": decimal,
        "header": layout.header is not None,
    }
    return Table(text.name, layout.names, blocks, reading, Notation(decimal, missing), declared, rows, layout.notes)


def _require_possible_row(line: str, delimiters: Sequence[str], name: str) -> None:
    """Refuse a huge line that every delimiter cuts into too many cells or too long ones, without making the cells."""
    if len(line) <= 2 * limits.CELL_CHARACTERS:
        return
    parts = line.split('"', 4 * limits.COLUMNS)
    unquoted = "x".join(parts[::2])
    cuts = (None if delimiter in (SPACE, ALIGNED) else delimiter for delimiter in delimiters)
    widths = [len(unquoted.split(cut, limits.COLUMNS)) for cut in cuts]
    if any(len(line) / (2 * limits.CELL_CHARACTERS) <= width <= limits.COLUMNS for width in widths):
        return
    if max(widths) > limits.COLUMNS:
        raise InputError(
            f"{name} has a line of over {limits.COLUMNS:,} columns, which is the limit: check its line ends, or use "
            "the LIBSVM format."
        )
    raise InputError(
        f"{name} has a cell of over {limits.CELL_CHARACTERS:,} characters, which is the limit: check that it is a "
        "table with one row a line."
    )


def _find_delimiter(lines: list[str], expected: Expected) -> str:
    """The delimiter that cuts the lines into rows of one length, and into the cleanest cells."""
    lines = [line for line in lines if line.strip()]
    if lines and lines[0].strip().strip('"') in expected.names and len(expected.names) <= 2:
        return "\t"  # One column: its commas are decimal ones, and its blanks belong to its words.
    lines = [line for line in lines if not COMMENT.match(line)] or lines
    lines = lines[: max(5, 200_000 // max(map(len, lines), default=1))]

    def merit(delimiter: str) -> float:
        rows = [cells for _, cells in _sample(lines, 1, delimiter)]
        if not rows or (width := usual_width(rows)) < 2:
            return 0
        fitting = [cells for cells in rows if len(cells) == width]
        cells = [cell for row in fitting[-20:] for cell in row[:50] if cell.strip()] or [""]
        purity = sum(1 if is_number(cell) else -bool(re.search("[\t;|,]", cell)) for cell in cells) / len(cells)
        # Blanks are in all kinds of text, so they must do clearly better than a real delimiter.
        return 2 * len(fitting) / len(rows) + purity / 2 - (0.4 if delimiter in (SPACE, ALIGNED) else 0)

    merits = {delimiter: merit(delimiter) for delimiter in _DELIMITERS}
    if merits["\t"] > 1.5:  # Cutting at blanks too would close up its empty cells.
        del merits[SPACE], merits[ALIGNED]
    best = max(merits, key=merits.__getitem__)
    return best if merits[best] > 0 else ","


def _sample(lines: list[str], first: int, delimiter: str) -> list[Row]:
    """Rows for a first look, which forgives what reading them in earnest will report."""
    if delimiter in (SPACE, ALIGNED):
        return [(number, _split_at_blanks(line, delimiter)) for number, line in enumerate(lines, first)]
    rows: list[Row] = []
    reader = csv.reader((_disarmed(line) + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    start = first
    try:
        for cells in reader:
            rows.append((start, cells))
            start = first + reader.line_num
    except csv.Error:
        rows.append((start, ["?"]))
    return rows


def _disarmed(line: str) -> str:
    """A comment may hold a lone quote, which must not swallow the lines after it."""
    return line.replace('"', "") if line.startswith("# ") and line.count('"') % 2 else line


def _split_at_blanks(line: str, delimiter: str) -> list[str]:
    if delimiter == ALIGNED:
        return [cell.strip('"') for cell in re.split(r"[ \t]{2,}|\t", line.strip())]
    if '"' not in line and line.isascii():
        return line.split()
    return [bare or quoted.replace('""', '"') for quoted, bare in _BETWEEN_BLANKS.findall(line)]


def _blocks(text: Text, delimiter: str, decimal: str | None, layout: Layout, numeric: list[bool]) -> Iterator[Block]:
    size = PIECE_CHARACTERS * (1 + layout.width // 1000)  # Each column of each block has a fixed cost.
    while True:
        first, piece = text.line, text.take(size)
        if not piece:
            return
        following = text.take(_TAIL_CHARACTERS)
        if len(following) < _TAIL_CHARACTERS:
            # A footer is told from the rows above it, so the last piece holds both, and is read by the full rules.
            piece += following
            end = piece.rfind("\n", 0, -16 * _TAIL_CHARACTERS) + 1 if first > layout.start else 0
            piece, following = (piece[:end], piece[end:]) if end else (piece, "")
        text.put_back(following)
        if following and not layout.pending and (columns := plain_columns(piece, delimiter, decimal, numeric)):
            yield Block(np.arange(first, text.line), columns)
            continue
        rows = _rows(piece, first, delimiter, text)
        if rows := layout.fitted(rows, last=not text.peek()):
            yield Block.of(rows)


def _rows(piece: str, first: int, delimiter: str, text: Text) -> list[Row]:
    """The rows of a piece. A quoted cell that is open at its end draws more lines from the text."""
    lines = [_disarmed(line) + "\n" for line in piece.split("\n")[:-1]]
    _require_possible_row(max(lines, key=len), [delimiter], text.name)
    if delimiter in (SPACE, ALIGNED):
        return [(number, _split_at_blanks(line[:-1], delimiter)) for number, line in enumerate(lines, first)]

    def more() -> Iterator[str]:
        while line := text.take(0):
            lines.append(line)
            yield line

    reader = csv.reader(itertools.chain(lines[:], more()), delimiter=delimiter, skipinitialspace=True)
    rows, done = [], 0
    try:
        for cells in reader:
            if reader.line_num > done + 1 or (cells and cells[-1].endswith("\n")):
                # Only strict parsing tells a cell with line breaks from a quote that is never closed.
                list(csv.reader(lines[done : reader.line_num], delimiter=delimiter, skipinitialspace=True, strict=True))
            rows.append((first + done, cells))
            done = reader.line_num
            if done >= len(lines):
                break
    except csv.Error as error:
        cause = "opens a quote that is never closed"
        if "limit" in str(error):
            cause = f"has a cell of over {limits.CELL_CHARACTERS:,} characters, which is the limit, or {cause}"
        raise InputError(f"{text.name}, line {first + done} {cause}: mend that line.") from None
    return rows
