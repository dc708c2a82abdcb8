"""Reading workbooks through calamine: xlsx, xls, xlsb and ods."""

import functools
import re
from typing import Any

from mcframe.reading import limits
from mcframe.reading.cells import check_points, decimal_mark, decimal_mark_of_amounts, text_of
from mcframe.reading.formats.data_rows import RowFilter
from mcframe.reading.formats.layout import filled_cells, find_layout
from mcframe.reading.notes import Notes, Placeholder, empty, reading_option
from mcframe.reading.options import ReadingOptions
from mcframe.reading.source import SAMPLE_ROWS, ZIP, Source
from mcframe.reading.table import Expected, NumberedRow, Table, in_blocks_of_text
from mcframe.runtime.errors import InputError, listing, unknown

MAGIC = (ZIP, b"\xd0\xcf\x11\xe0")


def open_sheet(source: Source, options: ReadingOptions, expected: Expected, notes: Notes) -> Table:
    """Load the sheet that holds the table."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(source.file) as book:
            sheet = _choose(book, options.sheet, source.name, notes)
            corner, values, merged = sheet.start or (0, 0), sheet.to_python(), sheet.merged_cell_ranges or []
    except CalamineError as error:
        # A sheet is loaded as one full rectangle, so a single value in a far corner makes it too large.
        if span := re.search(r"Cell limit exceeded \((\d+) cells", str(error)):
            advice = f"delete the stray cells far from the table, pick another with {_sheet_option()}, or save as CSV"
            limits.require_within(
                int(span[1]), limits.SHEET_CELLS, f"{source.name} has a sheet that spans {{}} cells", advice
            )
        raise InputError(
            f"{source.name} cannot be read as a workbook ({error}): save it again as xlsx, without a password.",
            "damaged",
        ) from None
    typed = [(line, row) for line, row in enumerate(values, corner[0] + 1) if line > options.skip]
    written = [cell for _, row in typed[:SAMPLE_ROWS] for cell in row if isinstance(cell, str)]
    decimal = options.decimal or decimal_mark(written) or decimal_mark_of_amounts(written)
    # True numbers are spelt as those that are stored as text, so that one rule reads both.
    cell_text = functools.partial(text_of, decimal=decimal)
    # A stray value far below the table brings up to a million empty rows, which share one list.
    blank = [""] * sheet.width
    rows: list[NumberedRow] = [(line, blank if row == blank else list(map(cell_text, row))) for line, row in typed]
    layout = find_layout(source.name, rows[:SAMPLE_ROWS], options.header, expected, notes)
    _fill_merged({line: cells for line, cells in rows if line >= layout.start and any(cells)}, merged, corner[1])
    sample = [cells for line, cells in rows[:SAMPLE_ROWS] if line >= layout.start]
    if decimal is None:
        columns = zip(*(row for line, row in typed[:SAMPLE_ROWS] if line >= layout.start), strict=True)
        check_points(
            (list(map(text_of, own)) for own in columns if any("." in c for c in own if isinstance(c, str))), notes
        )
    row_filter, rows = RowFilter(layout, sample, expected, notes), [row for row in rows if row[0] >= layout.start]
    while rows and row_filter.skips_footer(*rows[-1]):
        rows.pop()
    blocks = in_blocks_of_text((line, cells) for line, row in rows if (cells := row_filter.mended(line, row)))
    reading = {"format": "workbook", "sheet": sheet.name, "decimal": decimal, "header": layout.header is not None}
    return Table(source.name, layout.names, blocks, reading, sample=sample, unit="row")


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
        raise empty(name)
    chosen = next(sheet for sheet in sheets if 5 * sizes.get(sheet.name, 0) >= max(sizes.values()))
    if others := listing(other for other in sizes if other != chosen.name):
        notes.add(f"The sheet {chosen.name!r} is read, not {others} ({_sheet_option()}).", "sheet")
    return chosen


def _sheet_option() -> str:
    return reading_option("sheet", Placeholder("NAME"))
