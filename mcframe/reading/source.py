"""Opening a path, standard input or a bundled name as a plain file, and reading such a file as text."""

import bz2
import contextlib
import csv
import gzip
import io
import lzma
import os
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from mcframe.reading import limits
from mcframe.reading.cells import clean
from mcframe.reading.notes import Notes, Placeholder, damaged, reading_option
from mcframe.reading.options import ReadingOptions
from mcframe.runtime.errors import InputError

#: So much of a file decides its format, and so many bytes are copied at a time.
HEAD_BYTES = 2**18
#: So much of a file decides its encoding.
ENCODING_BYTES = 2**23
#: The usual size of a piece of text.
PIECE_CHARACTERS = 2**21
#: So many rows decide how a text or a sheet is laid out.
SAMPLE_ROWS = 400
_PACKINGS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
ZIP = b"PK\x03\x04"
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


@dataclass(frozen=True)
class Bundled:
    """How a bundled set is customarily used: its label, the columns to leave out, and its training rows."""

    target: str
    #: Columns that are no features, with the reason.
    ignored: tuple[tuple[str, str], ...] = ()
    train_rows: int | None = None


_FROM_SCIKIT_LEARN = ("iris", "wine", "digits")
BUNDLED = {
    **dict.fromkeys(_FROM_SCIKIT_LEARN, Bundled("target")),
    "letter": Bundled("lettr", train_rows=16000),
    "vowel": Bundled("Class", (("V1", "the speaker, which can group the rows"),), 528),
    "glass": Bundled("Type"),
    "vehicle": Bundled("Class"),
}


def is_bundled(path: str | os.PathLike[str]) -> bool:
    """Tell whether this is the name of a bundled set. A file of that name comes first."""
    return isinstance(path, str) and path in BUNDLED and not os.path.isfile(path)


def name_of_file(path: str | os.PathLike[str]) -> str:
    """Return what messages call a file."""
    return "standard input" if path == "-" else Path(path).name


class Source:
    """A plain file that can be read any number of times."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self.name, self.file, self.head = name, file, file.read(HEAD_BYTES)
        file.seek(0)


@contextlib.contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Source]:
    """Open a file. A pipe, and what gzip, bzip2, xz or a zip archive of one file holds, go to a temporary file."""
    name = name_of_file(path)
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(_open(path))
        source = Source(name, file if path != "-" and os.path.isfile(path) else _copied(file, name, stack))
        try:
            if packed := _unpacking(source, stack):
                source = Source(name, _copied(packed, name, stack, source.file))
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError) as error:
            raise damaged(name, error) from None
        yield source


def _open(path: str | os.PathLike[str]) -> contextlib.AbstractContextManager[IO[bytes]]:
    if is_bundled(path):
        return io.BytesIO(_bundled_csv(str(path)))
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input: pipe the data in, or give a path.", "no-file")
        return contextlib.nullcontext(sys.stdin.buffer)
    if not os.path.exists(path := os.fspath(path)):
        raise InputError(f"There is no file {path!r}: give a path, or one of {', '.join(BUNDLED)}.", "no-file")
    try:
        return open(path, "rb")
    except OSError as error:
        raise InputError(f"Cannot read {path!r}: {error.strerror}. Give the path of a data file.", "no-file") from None


def _bundled_csv(name: str) -> bytes:
    """Return a set as a CSV file, so that every option works on it as on any other."""
    if name not in _FROM_SCIKIT_LEARN:
        return (Path(__file__).parent / "bundled" / f"{name}.csv.gz").read_bytes()
    from sklearn import datasets

    bunch, text = getattr(datasets, f"load_{name}")(), io.StringIO()
    rows = ([*row, label] for row, label in zip(bunch.data.tolist(), bunch.target_names[bunch.target], strict=True))
    csv.writer(text).writerows([[*bunch.feature_names, "target"], *rows])
    return text.getvalue().encode()


def _copied(stream: IO[bytes], name: str, stack: contextlib.ExitStack, packed: IO[bytes] | None = None) -> IO[bytes]:
    """Copy a stream to a temporary file. The limits hold as the bytes arrive, so an endless one is refused too."""
    file = stack.enter_context(tempfile.SpooledTemporaryFile(ENCODING_BYTES))  # noqa: SIM115
    has_lines = False
    while block := stream.read(HEAD_BYTES):
        file.write(block)
        limits.require_room(file.tell(), name)
        if packed is not None:
            limits.require_unpacked(file.tell(), packed.tell(), name)
        if not (has_lines := has_lines or b"\n" in block or b"\r" in block):
            limits.require_line(file.tell(), name)
    file.seek(0)
    return file


def _unpacking(source: Source, stack: contextlib.ExitStack) -> IO[bytes] | None:
    """Return the stream that a packed file holds. A workbook and an archive of arrays stay as they are."""
    for magic, unpack in _PACKINGS.items():
        if re.match(magic, source.head):
            return stack.enter_context(unpack(source.file))
    if not source.head.startswith(ZIP):
        return None
    archive, name = stack.enter_context(zipfile.ZipFile(source.file)), source.name
    members = [one for one in archive.infolist() if not one.is_dir() and not one.filename.startswith("__MACOSX")]
    size = sum(member.file_size for member in members)
    limits.require_unpacked(size, sum(member.compress_size for member in members), name)
    source.file.seek(0)
    if any(member.filename.startswith(("xl/", "content.xml")) for member in members):
        limits.require_within(size, limits.WORKBOOK_BYTES, f"{name} unpacks to {{}} bytes", "save it as CSV")
        return None
    if all(member.filename.endswith(".npy") for member in members):
        return None
    if len(members) != 1:
        raise InputError(f"{name} is a zip archive of {len(members)} files: unpack it, and give one of them.", "format")
    try:
        return stack.enter_context(archive.open(members[0]))
    except RuntimeError as error:  # A password, or a rare method of packing.
        raise InputError(f"{name} cannot be unpacked here ({error}): unpack it first.", "format") from None


class Text:
    """The text of a file, from the line after those that the user skips. Every line ends in a line feed."""

    def __init__(self, source: Source, options: ReadingOptions, notes: Notes, trained: str | None = None) -> None:
        """``trained`` is the encoding of the training file. A few later rows show too little to choose another."""
        self.name, self.first_line = source.name, options.skip + 1
        self.encoding = options.encoding or _encoding(source, trained)
        self._stream = io.TextIOWrapper(source.file, self.encoding)
        #: The first lines, by which the format and the layout are found.
        self.head = ""
        for _, piece in self.pieces(size=HEAD_BYTES):
            self.head += piece
            if self.head.count("\n") > SAMPLE_ROWS or len(self.head) > 16 * HEAD_BYTES:
                break
        if re.search(r"\w\0\w\0\w", self.head[:1000]):  # UTF-16, which padding has hidden.
            raise self._undecodable()
        if self.encoding not in (options.encoding, *_UNICODE):
            notes.add(
                f"{self.name} is not UTF-8, and is read as {self.encoding} ({_naming()} sets another).", "encoding"
            )

    def pieces(self, start: int = 0, size: int = 0) -> Iterator[tuple[int, str]]:
        """Yield whole lines from that one on, about ``size`` characters at a time, after the number of the first."""
        self._stream.seek(0)
        line = max(start, self.first_line)
        try:
            if not all(self._rest_of_line() for _ in range(line - 1)):
                return
            while piece := self._stream.read(size or PIECE_CHARACTERS) + self._rest_of_line():
                piece = piece.removeprefix("\ufeff")
                yield line, piece if piece.endswith("\n") else piece + "\n"
                line += piece.count("\n")
        except UnicodeError:
            raise self._undecodable() from None

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line that is not blank, stripped, with its number."""
        for first, piece in self.pieces():
            yield from ((number, line) for number, line in enumerate(map(clean, piece.split("\n")), first) if line)

    def _undecodable(self) -> InputError:
        way_out = f"save it as UTF-8, or name its encoding with {_naming()}"
        return InputError(f"{self.name} is not all {self.encoding} text: {way_out}.", "encoding")

    def _rest_of_line(self) -> str:
        rest = self._stream.readline(limits.LINE_CHARACTERS + 1)
        limits.require_line(len(rest), self.name)
        return rest


def _encoding(source: Source, trained: str | None) -> str:
    import chardet

    found = chardet.detect(
        source.file.read(ENCODING_BYTES),
        max_bytes=ENCODING_BYTES,
        compat_names=False,
        include_encodings=None if trained in (None, *_UNICODE) else (*_UNICODE, str(trained)),
        exclude_encodings=("utf-7", "hz"),  # Plain ASCII can look like these.
    )["encoding"]
    return found if found and found != "ascii" else "utf-8"


def _naming() -> str:
    return reading_option("encoding", Placeholder("NAME"))
