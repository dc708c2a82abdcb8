"""Making a `Table` of whatever holds rows. A file's content chooses its reader."""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import Any

from mcframe.reading.formats import arff, arrays, libsvm, lines, sheets, typed
from mcframe.reading.formats.delimited import open_delimited
from mcframe.reading.formats.memory import open_memory
from mcframe.reading.notes import Notes
from mcframe.reading.options import DataOptions, ReadingOptions
from mcframe.reading.source import SAMPLE_ROWS, Source, Text, opened
from mcframe.reading.table import Expected, Table
from mcframe.runtime.errors import InputError

_OTHER_FORMATS = {
    rb"%PDF-": "a PDF document",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x89HDF": "an HDF5 file",
    rb"MATLAB \d": "a MATLAB file",
    rb"SQLite format": "an SQLite database",
    rb"\$FL[23]": "an SPSS file",
    rb"<stata_dta>": "a Stata file",
    rb"RD[AX]\d\n|X\n\0": "an R data file",
    rb"(?s).{257}ustar": "a tar archive",
    rb"version https://git-lfs": "a Git LFS pointer to data that was not fetched",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML",
    rb'\s*\[\s*\[|\s*\{\s*\n\s*"': "JSON, but neither an array of objects nor one object per line",
}


@contextlib.contextmanager
def open_table(given: Any, options: DataOptions, expected: Expected, notes: Notes) -> Iterator[Table]:
    """Open a path, a bundled name or rows in memory."""
    if not isinstance(given, str | os.PathLike):
        yield open_memory(given, expected)
        return
    with opened(given) as source:
        yield open_source(source, options, expected, notes)


def open_source(source: Source, options: DataOptions, expected: Expected, notes: Notes) -> Table:
    """Open a file with the reader for its format. In an archive of arrays, the user's ``target`` is not the matrix."""
    if arrays.is_arrays(source):
        return arrays.open_arrays(source, options.reading, expected, options.target, notes)
    if source.head.startswith(sheets.MAGIC):
        return sheets.open_sheet(source, options.reading, expected, notes)
    if typed.is_columnar(source.head):
        return typed.open_columnar(source)
    require_text(source)
    text = Text(source, options.reading, notes, expected.trained("encoding"))
    if arff.is_arff(text.head):
        return arff.open_arff(text, options.reading)
    table = None if options.reading.delimiter else _open_undelimited(text, options.reading, expected, notes)
    return table or open_delimited(text, options, expected, notes)


def _open_undelimited(text: Text, options: ReadingOptions, expected: Expected, notes: Notes) -> Table | None:
    """Open JSON, LIBSVM's format or lines of text. Return None for a text that is none of these."""
    trained, head = expected.trained("format"), text.head
    if typed.is_json(head):
        return typed.open_json(text)
    # Rows that are all 0 have only a label, so a few of them alone do not show the format.
    if (trained == "libsvm" and re.fullmatch(r"([-+\d.]*[ \t]*\n)+", head)) or libsvm.is_libsvm(head):
        return libsvm.open_libsvm(text)
    first, is_later = head.split("\n", SAMPLE_ROWS)[:-1], expected.reading is not None
    may_be_labelled = trained == "labelled lines" if is_later else not expected.may_be_lines
    if may_be_labelled and lines.are_labelled(first, is_later):
        return lines.open_labelled_lines(text)
    is_text = expected.may_be_lines and head.strip() and (expected.texts or lines.are_texts(first))
    if is_text and not lines.has_columns(first, expected.texts, expected.classes):
        return lines.open_text_lines(text, options, expected.texts, notes)
    return None


def require_text(source: Source) -> None:
    """Refuse a file in a format that is not read, and name that format."""
    what = next((name for magic, name in _OTHER_FORMATS.items() if re.match(magic, source.head)), None)
    start = source.head[:4096]
    controls = len(re.findall(rb"[\x01-\x08\x0e-\x19]", start))
    if what is None and controls > 2 + len(start) / 50 and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        what = "not text"
    if what:
        raise InputError(
            f"{source.name} is {what}: save or export it as CSV, xlsx, ARFF, LIBSVM, Parquet, JSON or NumPy arrays.",
            "format",
        )
