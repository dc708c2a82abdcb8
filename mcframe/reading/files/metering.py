"""Wrapping streams of bytes, so that a file is held to its limits as it is read, and a pipe can be read again."""

import io
from collections.abc import Callable
from typing import IO, Any

from mcframe.reading.files import limits


class Metered(io.RawIOBase):
    """A stream that shows its first bytes in ``head``, and calls ``check`` with the count of bytes read so far."""

    def __init__(self, file: Any, head: int, check: Callable[[int], None] = lambda count: None) -> None:
        self.file, self.check, self.count = file, check, 0
        self.head = self.unread = file.read(head)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self.unread = self.unread[: len(buffer)] or self.file.read(len(buffer)), self.unread[len(buffer) :]
        buffer[: len(data)] = data
        self.count += len(data)
        self.check(self.count)
        return len(data)


class BoundedLines(io.RawIOBase):
    """The bytes of a text, which is refused as soon as a line is too long. Closing it leaves the file open."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.file, self.name = file, name
        #: The bytes since the last line end.
        self.open_line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # No line that lies wholly within one reading can be too long.
        data = self.file.read(min(len(buffer), limits.LINE_BYTES))
        buffer[: len(data)] = data
        last = data.rfind(b"\n")
        last = max(last, data.rfind(b"\r", last + 1))
        if self.open_line + len(data) > limits.LINE_BYTES:
            first = min((end for end in (data.find(b"\n"), data.find(b"\r")) if end >= 0), default=len(data))
            limits.require_line(self.open_line + first, self.name)
        self.open_line = self.open_line + len(data) if last < 0 else len(data) - last - 1
        return len(data)


class Recording:
    """The bytes of a pipe, kept as they are read. So the pipe can be read again, yet refused before it has ended."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.file, self.name = file, name
        self.kept, self.ended = bytearray(), False

    def part(self, start: int, size: int) -> bytearray:
        """Return ``size`` bytes from position ``start``, or fewer at the end."""
        if not self.ended and (lacking := start + size - len(self.kept)) > 0:
            more = self.file.read(lacking)
            self.kept += more
            self.ended = not more
            limits.require_held(len(self.kept), self.name)
        return self.kept[start : start + size]


class Replay(io.RawIOBase):
    """A stream that reads a `Recording` from its start."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.position = recording, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.recording.part(self.position, len(buffer))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
