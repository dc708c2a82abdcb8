"""Reading workbooks through calamine: xlsx, xls, xlsb and ods."""

import itertools
import re
import zipfile
from collections.abc import Collection, Iterator
from typing import IO, Any

from mcframe.reading.advice import Placeholder, reading_option
from mcframe.reading.files import limits
from mcframe.reading.files.source import Content
from mcframe.reading.formats.layout import SAMPLE_ROWS, filled_cells, find_layout
from mcframe.reading.formats.row_filter import RowFilter
from mcframe.reading.notes import Notes
from mcframe.reading.table.cells import Notation, decimal_mark, decimal_mark_of_amounts, note_unclear_points, text_of
from mcframe.reading.table.options import ReadingOptions
from mcframe.reading.table.reading import Reading
from mcframe.reading.table.table import Block, NumberedRow, Table, TrainingSchema, in_blocks
from mcframe.runtime.errors import InputError, listing, unknown

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_sheet(content: Content, options: ReadingOptions, training: TrainingSchema, notes: Notes) -> Table:
    """Load the sheet that holds the table."""
    from python_calamine import CalamineError, CalamineWorkbook

    file = content.seekable()
    try:
        if content.head.startswith(MAGIC[0]):
            _require_size(file, content.name)
        with CalamineWorkbook.from_filelike(file) as book:
            sheet = _choose(book, options.sheet, content.name, notes)
            corner, values, merged = sheet.start or (0, 0), sheet.to_python(), sheet.merged_cell_ranges or []
    except (CalamineError, RuntimeError) as error:  # zipfile raises the latter for a part that it cannot unpack.
        # A sheet is loaded as one full rectangle, so a single value in a far corner makes it too large.
        if cells := re.search(r"Cell limit exceeded \((\d+) cells", str(error)):
            advice = f"delete the stray cells far from the table, pick another with {_sheet_option()}, or save as CSV"
            limits.require_within(
                int(cells[1]), limits.SHEET_CELLS, f"{content.name} has a sheet that spans {{}} cells", advice
            )
        raise InputError(
            f"{content.name} cannot be read as a workbook ({error}): save it again as xlsx, without a password."
        ) from None
    typed = [(line, row) for line, row in enumerate(values, corner[0] + 1) if line > options.skip]
    written = [cell for _, row in typed[:SAMPLE_ROWS] for cell in row if isinstance(cell, str)]
    decimal = options.decimal or decimal_mark(written) or decimal_mark_of_amounts(written)
    if decimal is None:
        note_unclear_points(written, notes)

    def cell_text(cell: Any) -> str:
        # True numbers are spelt as those that are stored as text, so that one rule reads both.
        return text_of(cell).replace(".", ",") if decimal == "," and isinstance(cell, float) else text_of(cell)

    # A stray value far below the table brings up to a million empty rows, which share one list.
    blank = [""] * sheet.width
    rows: list[NumberedRow] = [(line, blank if row == blank else list(map(cell_text, row))) for line, row in typed]
    layout = find_layout(content.name, rows[:SAMPLE_ROWS], options.header, training, notes)
    _fill_merged({line: cells for line, cells in rows if line >= layout.start and any(cells)}, merged, corner[1])
    sample = [cells for line, cells in rows[:SAMPLE_ROWS] if line >= layout.start]
    row_filter = RowFilter(layout, sample, training, notes)

    def blocks(as_text: Collection[int]) -> Iterator[Block]:
        return in_blocks(row_filter.data_rows(itertools.dropwhile(lambda row: row[0] < layout.start, rows), last=True))

    reading = Reading("workbook", layout.header is not None, sheet=sheet.name, decimal=decimal)
    notation = Notation(decimal, options.missing)
    return Table(content.name, layout.names, blocks, reading, notation, sample=sample, unit="row")


def _fill_merged(rows: dict[int, list[str]], merged: list[Any], margin: int) -> None:
    """Give every cell of a merged range its value, which a sheet keeps in the first. ``rows`` are the data, by line."""
    last_line = max(rows, default=0)
    for (top, left), (bottom, right) in merged:
        first, start = rows.get(top + 1, []), left - margin
        is_banner = right > left and len(filled_cells(first)) == 1  # Such as a footnote across the table.
        if 0 <= start < len(first) and not is_banner:
            end = min(right - margin + 1, len(first))
            for line in rows.keys() & range(top + 1, min(bottom + 1, last_line) + 1):
                rows[line][start:end] = [first[start]] * (end - start)


def _choose(book: Any, wanted: str | None, name: str, notes: Notes) -> Any:
    """Return the sheet asked for, or the first that is not tiny beside the largest, as a cover or a legend is."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if wanted is not None:
        if wanted in book.sheet_names:
            return book.get_sheet_by_name(wanted)
        if wanted.isdecimal() and 1 <= int(wanted) <= len(book.sheet_names):
            return book.get_sheet_by_index(int(wanted) - 1)
        raise unknown("sheet", wanted, book.sheet_names)
    sheets = [
        book.get_sheet_by_name(sheet.name)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    sizes = {sheet.name: sheet.height * sheet.width for sheet in sheets if sheet.height}
    if not sizes:
        raise InputError(f"{name} is empty: save or export it again.")
    chosen = next(sheet for sheet in sheets if 5 * sizes.get(sheet.name, 0) >= max(sizes.values()))
    if others := listing(other for other in sizes if other != chosen.name):
        notes.add(f"The sheet {chosen.name!r} is read, not {others} ({_sheet_option()}).")
    return chosen


def _sheet_option() -> str:
    return reading_option("sheet", Placeholder("NAME"))


def _require_size(file: IO[bytes], name: str) -> None:
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.require_within(size, limits.WORKBOOK_BYTES, f"{name} unpacks to {{}} bytes", "save it as CSV")
    file.seek(0)
