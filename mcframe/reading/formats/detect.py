"""Choosing a reader by a file's content."""

import contextlib
import os
import re
from collections.abc import Iterator

from mcframe.reading.files.bundled_sets import BUNDLED, bundled_source
from mcframe.reading.files.source import Content, Source
from mcframe.reading.files.text import Text
from mcframe.reading.formats import arff, arrays, json_lines, libsvm, parquet, sheets
from mcframe.reading.formats.delimited import text_lines
from mcframe.reading.formats.delimited.reader import open_delimited
from mcframe.reading.formats.layout import SAMPLE_ROWS
from mcframe.reading.notes import Notes
from mcframe.reading.table.options import ReadingOptions
from mcframe.reading.table.table import Table, TrainingSchema
from mcframe.runtime.errors import InputError

_OTHER_FORMATS = {
    rb"%PDF-": "a PDF document",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x89HDF": "an HDF5 file",
    rb"MATLAB \d": "a MATLAB file",
    rb"SQLite format": "an SQLite database",
    rb"ARROW1": "an Arrow file",
    rb"RD[AX]\d\n|X\n\0": "an R data file",
    rb"(?s).{257}ustar": "a tar archive",
    rb"version https://git-lfs": "a Git LFS pointer to data that was not fetched",
    rb"(?i)\s*<(!doctype|html|\?xml)": "a web page or XML",
    rb'\s*\[\s*\[|\s*\{\s*\n\s*"': "JSON, but neither an array of objects nor one object per line",
}


def is_bundled(source: str | os.PathLike[str]) -> bool:
    """Tell whether this is the name of a bundled set. A file of that name comes first."""
    return isinstance(source, str) and source in BUNDLED and not os.path.isfile(source)


def locate(source: str | os.PathLike[str]) -> Source:
    """Return the source that a path, ``-`` or a bundled name stands for."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Give a path or the name of a bundled set, not a {type(source).__name__}.")
    path = os.fspath(source)
    if is_bundled(source):
        return bundled_source(path)
    if path != "-" and not os.path.exists(path):
        raise InputError(f"There is no file {path!r}: give a path, or one of {', '.join(BUNDLED)}.")
    return Source(path)


@contextlib.contextmanager
def open_table(
    source: Source, options: ReadingOptions, training: TrainingSchema, notes: Notes, target: str | None = None
) -> Iterator[Table]:
    """Open a source with the reader for its format. In an archive of arrays, ``target`` is not the matrix."""
    with source.unpacked() as content:
        if arrays.is_arrays(content):
            yield arrays.open_arrays(content, options, training, target, notes)
        elif content.head.startswith(sheets.MAGIC):
            yield sheets.open_sheet(content, options, training, notes)
        elif content.head.startswith(parquet.MAGIC) and b"\x15" in content.head[:8]:
            yield parquet.open_parquet(content, options)
        else:
            require_text(content)
            yield _open_text(Text(content, options.encoding, options.skip, notes), options, training, notes)


def _open_text(text: Text, options: ReadingOptions, training: TrainingSchema, notes: Notes) -> Table:
    head = text.peek()
    if arff.is_arff(head):
        return arff.open_arff(text, options)
    if options.delimiter is None and json_lines.is_json_lines(head):
        return json_lines.open_json_lines(text, options, notes)
    # Rows that are all 0 have only a label, so a few of them alone do not show the format.
    bare = training.reading and training.reading.format == "libsvm" and re.fullmatch(r"([-+\d.]*[ \t]*\n)+", head)
    if options.delimiter is None and (bare or libsvm.is_libsvm(head)):
        return libsvm.open_libsvm(text, options)
    lines = head.split("\n", SAMPLE_ROWS)[:-1]
    may_be_labelled = training.reading.format == "labelled lines" if training.reading else not training.may_be_lines
    if may_be_labelled and options.delimiter is None and text_lines.are_labelled(lines, bool(training.reading)):
        return text_lines.open_labelled_lines(text, options)
    if training.may_be_lines and options.delimiter is None and head.strip():
        is_text = bool(training.texts) or text_lines.are_texts(lines)
        if is_text and not text_lines.has_columns(lines, training.texts):
            return text_lines.open_text_lines(text, options, training.texts, notes)
    return open_delimited(text, options, training, notes)


def require_text(content: Content) -> None:
    """Refuse a file in a format that is not read, and name that format."""
    what = next((name for magic, name in _OTHER_FORMATS.items() if re.match(magic, content.head)), None)
    start = content.head[:4096]
    controls = len(re.findall(rb"[\x01-\x08\x0e-\x19]", start))
    if what is None and controls > 2 + len(start) / 50 and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        what = "not text"
    if what:
        raise InputError(
            f"{content.name} is {what}: give delimited text, xlsx, ARFF, LIBSVM, Parquet, JSON Lines or NumPy arrays."
        )
