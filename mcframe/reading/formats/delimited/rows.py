"""Cutting lines of delimited text into rows of cells, with the csv module."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from mcframe.reading.advice import reading_option
from mcframe.reading.files import limits
from mcframe.reading.files.text import Text
from mcframe.reading.formats.layout import SAMPLE_ROWS
from mcframe.reading.table.options import ALIGNED, BARE_TAB, SPACE
from mcframe.reading.table.table import NumberedRow
from mcframe.runtime.errors import InputError

#: A cell between blanks: quoted, or bare.
_BETWEEN_BLANKS = re.compile(r'"((?:[^"]|"")*)"(?=[ \t]|$)|([^ \t]+)')


def require_possible_row(line: str, delimiters: Sequence[str], name: str) -> None:
    """Refuse a huge line that every delimiter cuts into too many cells or too long ones, without making the cells."""
    if len(line) <= 2 * limits.CELL_CHARACTERS:
        return
    parts = line.split('"', 4 * limits.COLUMNS)
    unquoted = "x".join(parts[::2])
    cuts = (None if delimiter in (SPACE, ALIGNED) else delimiter.replace(BARE_TAB, "\t") for delimiter in delimiters)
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
        "table with one row per line."
    )


def sample_rows(lines: list[str], first: int, delimiter: str) -> list[NumberedRow]:
    """Split the first rows, numbered from ``first``, for a first look. Faults are left for `parse_rows` to report."""
    if delimiter in (SPACE, ALIGNED, BARE_TAB):
        return [(number, _split_line(line, delimiter)) for number, line in enumerate(lines[:SAMPLE_ROWS], first)]
    rows: list[NumberedRow] = []
    start = first
    try:
        for cells, spanned in itertools.islice(_records((line + "\n" for line in lines), delimiter), SAMPLE_ROWS):
            rows.append((start, cells))
            start += len(spanned)
    except csv.Error:
        return rows or [(start, ["?"])]
    is_cut_short = len(rows) > 1 and rows[-1][1] and rows[-1][1][-1].endswith("\n")  # The lines end inside a cell.
    return rows[:-1] if is_cut_short else rows


def _records(lines: Iterable[str], delimiter: str) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the cells of each row, and the lines that it spans."""
    spanned: list[str] = []

    def fed() -> Iterator[str]:
        for line in lines:
            # A comment's lone quote would swallow the lines after it. Inside a quoted cell, nothing is a comment.
            is_comment = not spanned and line.startswith("# ") and line.count('"') % 2
            spanned.append(line.replace('"', "") if is_comment else line)
            yield spanned[-1]

    for cells in csv.reader(fed(), delimiter=delimiter, skipinitialspace=True):
        yield cells, spanned
        spanned.clear()


def has_stray_quotes(lines: list[str], width: int) -> bool:
    """Tell whether quotes in lines of ``width`` cells between tabs break CSV's rules, or would join cells or rows."""
    lines = [line + "\n" for line in lines if line]
    reader, done = csv.reader(lines, delimiter="\t", strict=True), 0
    try:
        for cells in reader:
            spanned, done = lines[done : reader.line_num], reader.line_num
            if len(cells) != width or (len(spanned) > 1 and _are_whole_rows(spanned, lines)):
                return True
    except csv.Error:
        return True
    return False


def _are_whole_rows(spanned: list[str], lines: list[str]) -> bool:
    """Tell rows that a stray quote has joined from the lines of one text that holds tabs.

    Each row has as many tabs, and a cell that other lines have in that column too, but for its digits.
    """
    if len({line.count("\t") for line in spanned}) > 1 or "\t" not in spanned[0]:
        return False

    def cells(line: str) -> set[tuple[int, str]]:
        return {(column, cell) for column, cell in enumerate(re.sub(r"\d+", "0", line[:-1]).split("\t")) if cell}

    own = set(spanned)
    usual = set[tuple[int, str]]().union(*(cells(line) for line in lines[:SAMPLE_ROWS] if line not in own))
    return 2 * sum(not usual.isdisjoint(cells(line)) for line in spanned) > len(spanned)


def _split_line(line: str, delimiter: str) -> list[str]:
    """Split a line at runs of blanks, or at tabs between cells whose quotes are plain text."""
    if delimiter == BARE_TAB:
        return line.split("\t")
    if delimiter == ALIGNED:
        return [cell.strip('"') for cell in re.split(r"[ \t]{2,}|\t", line.strip())]
    if '"' not in line and line.isascii():
        return line.split()
    return [bare or quoted.replace('""', '"') for quoted, bare in _BETWEEN_BLANKS.findall(line)]


def parse_rows(piece: str, first: int, delimiter: str, text: Text) -> list[NumberedRow]:
    """Split lines, numbered from ``first``. A quoted cell that is open at their end takes more from ``text``."""
    lines = [line + "\n" for line in piece.split("\n")[:-1]]
    require_possible_row(max(lines, key=len), [delimiter], text.name)
    if delimiter in (SPACE, ALIGNED, BARE_TAB):
        return [(number, _split_line(line[:-1], delimiter)) for number, line in enumerate(lines, first)]

    rows, done = [], 0
    try:
        for cells, spanned in _records(itertools.chain(lines, iter(lambda: text.take(0), "")), delimiter):
            if len(spanned) > 1 or (cells and cells[-1].endswith("\n")):
                # Only strict parsing tells a cell with line breaks from a quote that is never closed.
                list(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
                if delimiter == "\t" and _are_whole_rows(spanned, lines):
                    raise csv.Error
            rows.append((first + done, cells))
            done += len(spanned)
            if done >= len(lines):
                break
    except csv.Error as error:
        cause = "opens a quote that is never closed"
        if "limit" in str(error):
            cause = f"has a cell of over {limits.CELL_CHARACTERS:,} characters, which is the limit, or {cause}"
        bare = f", or say {reading_option('delimiter', BARE_TAB)} if quotes are plain text" * (delimiter == "\t")
        raise InputError(f"{text.name}, line {first + done} {cause}: mend that line{bare}.") from None
    return rows
