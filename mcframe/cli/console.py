"""Results go to stdout, and notes and progress to stderr. The loss of one stream stops no other work or output."""

import contextlib
import errno
import io
import json
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, TextIO

from mcframe.runtime.errors import UNPRINTABLE, printable, printable_lines

_STAND_INS = {"–": "-", "±": "+-", "×": "x"}
#: What writing to a pipe without a reader gives: the second on Windows.
_NO_READER = (errno.EPIPE, errno.EINVAL)


def print_text(text: str) -> None:
    """Print a result as it is. A character that stdout cannot encode is spelt out, not an error."""
    encoding, text = sys.stdout.encoding or "utf-8", safe_for_stdout(text)
    for sign, stand_in in _STAND_INS.items():
        if not sign.encode(encoding, "ignore"):
            text = text.replace(sign, stand_in)
    sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()


def safe_for_stdout(text: str) -> str:
    """CSV keeps the control characters of its cells for a program to read, but a terminal gets them spelt out."""
    return printable_lines(text) if sys.stdout.isatty() else text


def print_lines(*lines: str) -> None:
    """Print a result that is for people to read."""
    print_text(printable_lines("\n".join(lines)) + "\n")


def print_json(data: Any) -> None:
    """Print a result as JSON."""
    unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    text = json.dumps(data, indent=2, ensure_ascii=not unicode, allow_nan=False)
    if not text.isascii() or "\x7f" in text:  # JSON itself escapes only the controls below the space.
        text = UNPRINTABLE.sub(lambda match: match[0] if match[0] == "\n" else f"\\u{ord(match[0]):04x}", text)
    print_text(text + "\n")


def print_notes(notes: Iterable[str]) -> None:
    """Print what the user should know beside the result."""
    for note in notes:
        print(f"Note: {printable(note)}", file=sys.stderr)


def print_error(message: str) -> None:
    """Print why a command, or a part of it, failed."""
    print(f"Error: {printable(message)}", file=sys.stderr)


@contextlib.contextmanager
def printable_warnings() -> Iterator[None]:
    """Spell out the control characters in warnings, since those of a library or a plugin may quote the user's text."""
    usual = warnings.formatwarning
    warnings.formatwarning = lambda *given, **named: printable_lines(usual(*given, **named))
    try:
        yield
    finally:
        warnings.formatwarning = usual


class _Outlet(io.RawIOBase):
    """Passes bytes on to a standard stream. After the first failure, which it keeps, it drops them."""

    def __init__(self, stream: BinaryIO | None) -> None:
        self.stream = stream
        self.failure: OSError | None = None

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self.stream is not None and self.stream.isatty()

    def fileno(self) -> int:
        return super().fileno() if self.stream is None else self.stream.fileno()

    def write(self, data: Any) -> int:
        if data and self.failure is None:
            try:
                self._pass_on(memoryview(data))
            except OSError as error:
                self.failure = error
                # Python flushes the stream again as it exits, and would report the same failure.
                with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
                    os.dup2(nowhere.fileno(), self.fileno())
        return len(data)

    def _pass_on(self, data: memoryview) -> None:
        if self.stream is None:
            raise OSError(errno.EBADF, "The stream is closed")
        while data:  # Under `python -u` the stream is raw, and may take only a part.
            data = data[self.stream.write(data) or 0 :]
        self.stream.flush()


@contextlib.contextmanager
def guarded_streams() -> Iterator[None]:
    """In this block, printing never raises. `stdout_failure` tells whether the result got out."""
    # A file that is opened later would get the number of a closed stream, and with it what native code prints.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(spare)
    with (
        contextlib.redirect_stdout(_guarded(sys.stdout, _result_encoding())),
        contextlib.redirect_stderr(_guarded(sys.stderr, getattr(sys.stderr, "encoding", "utf-8"))),
    ):
        yield


def _result_encoding() -> str:
    """Let any label be printed: as UTF-8 to a file or a pipe, and spelt out where a terminal cannot show it."""
    if sys.stdout and ("PYTHONIOENCODING" in os.environ or (sys.stdout.isatty() and sys.stdout.encoding != "ascii")):
        return sys.stdout.encoding
    return "utf-8"


def _guarded(stream: TextIO | None, encoding: str) -> TextIO:
    if stream is not None and not isinstance(stream, io.TextIOWrapper):  # The caller has put its own in place.
        return stream
    outlet: Any = _Outlet(None if stream is None else stream.buffer)
    return io.TextIOWrapper(outlet, encoding, "backslashreplace", write_through=True)


def stdout_failure() -> OSError | None:
    """Why something that was printed did not reach standard output, if that has happened."""
    outlet = getattr(sys.stdout, "buffer", None)
    return outlet.failure if isinstance(outlet, _Outlet) else None


def reader_has_left(failure: OSError) -> bool:
    """Whether a write failed only because the reader of a pipe has had enough, as `head` does."""
    return isinstance(failure, BrokenPipeError) or failure.errno in _NO_READER
