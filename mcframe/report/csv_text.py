"""The one writer of CSV, which keeps every cell a cell and lets no spreadsheet run one as a formula."""

import csv
import re
from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from mcframe.reading.cells import is_number

#: Spreadsheets in East Asian locales take the full-width signs too.
_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]")


def csv_text(rows: Iterable[Iterable[Any]], raw: bool = False) -> str:
    """Write rows, each ended by a line feed. Unless ``raw``, text that would be a formula gets a leading apostrophe."""
    if not raw:
        rows = ([_guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    # The writer quotes a lone carriage return only if that is part of its line ending. It writes a row at a time.
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n").writerows(rows)
    return "".join([line[:-2] + "\n" for line in lines])


def columns_as_csv(columns: Mapping[str, Iterable[Any]]) -> str:
    """Return named columns as CSV that is safe to open in a spreadsheet."""
    return csv_text([list(columns), *zip(*columns.values(), strict=True)])


def _guarded(cell: str) -> str:
    """Return a number, or a sign by itself, is a common label and computes nothing."""
    return f"'{cell}" if _FORMULA_START.match(cell) and cell not in ("+", "-") and not is_number(cell) else cell
