"""Results go to stdout; notes and progress go to stderr."""

import contextlib
import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from mcframe.runtime.errors import UNPRINTABLE, printable, printable_lines
from mcframe.runtime.progress import progress_bar as progress_bar

_STAND_INS = {"–": "-", "±": "+-", "×": "x"}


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
