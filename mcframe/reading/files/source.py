"""Opening a path or standard input, and unpacking gzip, bzip2, xz or zip."""

import bz2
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

from mcframe.reading.files import limits
from mcframe.reading.files.metering import BoundedLines, Metered, Recording, Replay
from mcframe.runtime.errors import InputError

#: So much of a file decides its format, and so many bytes are decoded at a time.
HEAD_BYTES = 2**18
#: Tables seldom unpack to more than this many times their size.
_USUAL_RATIO = 50

_PACKINGS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}


@dataclass(frozen=True)
class Content:
    """The unpacked bytes of a source."""

    name: str
    head: bytes
    file: IO[bytes]

    def seekable(self) -> IO[bytes]:
        """Return the bytes as a seekable file, for a format that keeps its index at the end."""
        if self.file.seekable():
            return self.file
        held = io.BytesIO()
        while held.write(self.file.read(HEAD_BYTES)):
            limits.require_held(held.tell(), self.name)
        held.seek(0)
        return held

    def lines(self) -> IO[bytes]:
        """Return the bytes as a file that refuses an overlong line, for a format that is text."""
        return io.BufferedReader(BoundedLines(self.file, self.name), HEAD_BYTES)


@dataclass(frozen=True)
class Source:
    """A file, or standard input if the path is ``-``."""

    path: str
    #: The bytes of a bundled set, or those of a pipe once they are kept.
    kept: bytes | Recording | None = None

    @property
    def name(self) -> str:
        """What messages call the file."""
        return "standard input" if self.path == "-" else Path(self.path).name

    @property
    def _reopens(self) -> bool:
        return self.kept is not None or (self.path != "-" and os.path.isfile(self.path))

    @contextlib.contextmanager
    def repeatable(self) -> Iterator["Source"]:
        """Yield this source in a form that can be opened more than once: a pipe is recorded."""
        if self._reopens:
            yield self
        else:
            with self._open() as file:
                yield replace(self, kept=Recording(file, self.name))

    @contextlib.contextmanager
    def unpacked(self) -> Iterator[Content]:
        """Open the source, through gzip, bzip2, xz or a zip archive of one file."""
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
        """Unpack a stream. With ``look_ahead``, one that swells unusually is measured whole before more is parsed."""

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
    """Open the one file of a zip archive, or return the archive itself if it is a workbook or holds arrays."""
    file = content.seekable()
    archive = stack.enter_context(zipfile.ZipFile(file))
    members = [one for one in archive.infolist() if not one.is_dir() and not one.filename.startswith("__MACOSX")]
    limits.require_unpacked(sum(m.file_size for m in members), sum(m.compress_size for m in members), content.name)
    is_workbook = any(member.filename.startswith(("xl/", "content.xml")) for member in members)
    if is_workbook or all(member.filename.endswith(".npy") for member in members):
        file.seek(0)
        return replace(content, file=file)
    if len(members) != 1:
        raise InputError(f"{content.name} is a zip archive of {len(members)} files: unpack it, and give one of them.")
    try:
        inner = Metered(stack.enter_context(archive.open(members[0])), HEAD_BYTES)
    except RuntimeError as error:  # A password, or a rare method of packing.
        raise InputError(f"{content.name} cannot be unpacked here ({error}): unpack it first.") from None
    return Content(content.name, inner.head, io.BufferedReader(inner))
