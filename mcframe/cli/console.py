"""Results go to stdout; notes and progress go to stderr."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from mcframe.comparison.progress import progress_bar as progress_bar
from mcframe.report.escaping import printable

_STAND_INS = {"–": "-", "±": "+-", "×": "x"}


def print_text(text: str) -> None:
    """Print a result as it is. A character that stdout cannot encode is spelt out, not an error."""
    encoding = sys.stdout.encoding or "utf-8"
    for sign, stand_in in _STAND_INS.items():
        if not sign.encode(encoding, "ignore"):
            text = text.replace(sign, stand_in)
    sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()


def print_json(data: Any) -> None:
    """Print a result as JSON."""
    unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    print_text(json.dumps(data, indent=2, ensure_ascii=not unicode, allow_nan=False) + "\n")


def print_notes(notes: Iterable[str]) -> None:
    """Print what the user should know beside the result."""
    for note in notes:
        print(f"Note: {printable(note)}", file=sys.stderr)
