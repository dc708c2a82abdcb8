"""From a path or standard input to unpacked bytes, and from those to text."""

import bz2
import codecs
import contextlib
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from mcframe.data.files import limits
from mcframe.data.files.metering import BoundedLines, Metered, Recording, Replay
from mcframe.errors import InputError

#: So much of a file decides its format, encoding and layout.
HEAD_BYTES = 2**18
#: Text is handed on in pieces of about this many characters.
PIECE_CHARACTERS = 2**20
#: Tables seldom unpack to more than this many times their size.
_USUAL_RATIO = 50

_PACKINGS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def _as_cp1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# A file whose head is plain ASCII may turn out to be either encoding, and a stream cannot be read again.
codecs.register_error("mcframe-cp1252", _as_cp1252)


@dataclass(frozen=True)
class Content:
    """The unpacked bytes of a source."""

    name: str
    head: bytes
    file: IO[bytes]

    def seekable(self) -> IO[bytes]:
        """The bytes, for a format that keeps its index at the end."""
        if self.file.seekable():
            return self.file
        held = io.BytesIO()
        while held.write(self.file.read(HEAD_BYTES)):
            limits.require_held(held.tell(), self.name)
        held.seek(0)
        return held

    def lines(self) -> IO[bytes]:
        """The bytes, for a format that is text."""
        return io.BufferedReader(BoundedLines(self.file, self.name), HEAD_BYTES)


@dataclass(frozen=True)
class Source:
    """A file, or standard input if the path is ``-``."""

    path: str
    #: The bytes of a bundled set, or those of a pipe once they are kept.
    kept: bytes | Recording | None = None

    @property
    def name(self) -> str:
        """What messages call it."""
        return "standard input" if self.path == "-" else Path(self.path).name

    @property
    def _reopens(self) -> bool:
        return self.kept is not None or (self.path != "-" and os.path.isfile(self.path))

    @contextlib.contextmanager
    def repeatable(self) -> Iterator["Source"]:
        """The same source, made fit to be opened more than once."""
        if self._reopens:
            yield self
        else:
            with self._open() as file:
                yield replace(self, kept=Recording(file, self.name))

    @contextlib.contextmanager
    def unpacked(self) -> Iterator[Content]:
        """Open it, through gzip, bzip2, xz or a zip archive of one file."""
        with self._open() as file, contextlib.ExitStack() as stack:
            try:
                yield self._unpack(file, stack)
            except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError) as error:
                raise InputError(f"{self.name} is damaged or cut short ({error}): fetch or save it again.") from None

    def _open(self) -> contextlib.AbstractContextManager[IO[bytes]]:
        if isinstance(self.kept, Recording):
            return io.BufferedReader(Replay(self.kept))
        if self.kept is not None:
            return io.BytesIO(self.kept)
        if self.path == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input: pipe the data in, or give a path.")
            return contextlib.nullcontext(sys.stdin.buffer)
        try:
            return open(self.path, "rb")
        except OSError as error:
            raise InputError(f"Cannot read {self.path!r}: {error.strerror}. Give the path of a data file.") from None

    def _unpack(self, file: IO[bytes], stack: contextlib.ExitStack) -> Content:
        rewinds = file.seekable() and file.tell() == 0
        packed = Metered(file, HEAD_BYTES)
        for magic, unpack in _PACKINGS.items():
            if re.match(magic, packed.head):
                inner = self._unpacking(packed, unpack, stack, look_ahead=self._reopens)
                return Content(self.name, inner.head, io.BufferedReader(inner))
        if rewinds:
            file.seek(0)
        content = Content(self.name, packed.head, file if rewinds else io.BufferedReader(packed))
        return _unzip(content, stack) if content.head.startswith(b"PK\x03\x04") else content

    def _unpacking(
        self, packed: Metered, unpack: Callable[..., Any], stack: contextlib.ExitStack, look_ahead: bool
    ) -> Metered:
        """The unpacked bytes. If they swell unusually, the whole file is measured before more of it is parsed."""

        def check(count: int) -> None:
            nonlocal look_ahead
            limits.require_unpacked(count, packed.count, self.name)
            if look_ahead and count > _USUAL_RATIO * packed.count:
                look_ahead = False
                with self._open() as file, contextlib.ExitStack() as own:
                    again = self._unpacking(Metered(file, HEAD_BYTES), unpack, own, look_ahead=False)
                    while again.read(HEAD_BYTES):
                        pass

        return Metered(stack.enter_context(unpack(io.BufferedReader(packed))), HEAD_BYTES, check)


def _unzip(content: Content, stack: contextlib.ExitStack) -> Content:
    """The one file of an archive; or the archive itself, if it is a workbook."""
    file = content.seekable()
    archive = stack.enter_context(zipfile.ZipFile(file))
    members = [one for one in archive.infolist() if not one.is_dir() and not one.filename.startswith("__MACOSX")]
    limits.require_unpacked(sum(m.file_size for m in members), sum(m.compress_size for m in members), content.name)
    if any(member.filename.startswith(("xl/", "content.xml")) for member in members):
        file.seek(0)
        return replace(content, file=file)
    if len(members) != 1:
        raise InputError(f"{content.name} is a zip archive of {len(members)} files: unpack it, and give one of them.")
    try:
        inner = Metered(stack.enter_context(archive.open(members[0])), HEAD_BYTES)
    except RuntimeError as error:  # A password, or a rare method of packing.
        raise InputError(f"{content.name} cannot be unpacked here ({error}): unpack it first.") from None
    return Content(content.name, inner.head, io.BufferedReader(inner))


class Text:
    """The text of a file in pieces of whole lines, each line ended by a line feed."""

    def __init__(self, content: Content, encoding: str | None, skip: int) -> None:
        self.name, self.encoding = content.name, encoding or _encoding_of(content.head)
        errors = "mcframe-cp1252" if encoding is None and content.head.isascii() else "strict"
        self._file = io.TextIOWrapper(content.lines(), self.encoding, errors)
        self._unread = ""
        #: The number of the next line.
        self.line = 1
        self.put_back(self.take(HEAD_BYTES).removeprefix("\ufeff"))
        while self.line <= skip and self.take(0):
            pass

    def take(self, size: int | None = None) -> str:
        """About so many characters, and on to the end of a line. Empty at the end of the file."""
        size = PIECE_CHARACTERS if size is None else size
        end = self._unread.find("\n", size) + 1
        if end:
            piece, self._unread = self._unread[:end], self._unread[end:]
        else:
            piece, self._unread = self._unread + self._read(max(size - len(self._unread), 0)), ""
        self.line += count_lines(piece)
        return piece

    def put_back(self, piece: str) -> None:
        """Undo the taking of a piece."""
        self._unread = piece + self._unread
        self.line -= count_lines(piece)

    def peek(self, lines: int = 1) -> str:
        """The next piece; or more, to hold this many lines if they are not huge."""
        piece = self.take()
        while count_lines(piece) < lines and len(piece) < 16 * HEAD_BYTES and (more := self.take()):
            piece += more
        self.put_back(piece)
        return piece

    def _read(self, size: int) -> str:
        try:
            piece, rest = self._file.read(size), self._file.readline()
        except UnicodeError:
            raise InputError(
                f"{self.name} is not all {self.encoding} text: save it as UTF-8, or name its encoding "
                "with --reading encoding=NAME."
            ) from None
        piece += rest
        # Fixed-width exports pad with NUL, and old DOS programs end a file with Ctrl-Z.
        piece = piece if not piece or piece.endswith("\n") else piece.removesuffix("\x1a") + "\n"
        return piece.replace("\0", "") if "\0" in piece else piece  # Looking is far quicker than replacing.


def count_lines(piece: str) -> int:
    """The line feeds in a text. On a long one, NumPy finds them several times faster than `str.count`."""
    if len(piece) < 2**14 or not piece.isascii():
        return piece.count("\n")
    return int(np.count_nonzero(np.frombuffer(piece.encode(), np.uint8) == ord("\n")))


def _encoding_of(head: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head, final=len(head) < HEAD_BYTES)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"
