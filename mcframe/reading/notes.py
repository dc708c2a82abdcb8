"""Collecting the notes on how rows were read, and writing the arguments of `mcframe.read` that they advise.

`compare` and `Model.predict` take a path but not these arguments, so a Python caller is shown the whole call.
"""

from collections.abc import Iterator
from typing import Any

from mcframe.runtime.errors import InputError, Note, argument


class Notes:
    """Notes in the order in which they were added, each kept once."""

    def __init__(self) -> None:
        self._notes: dict[Note, None] = {}
        self._taken = 0

    def add(self, text: str, code: str) -> None:
        """Add a note, unless it is here already."""
        self._notes[Note(text, code)] = None

    def take_new(self) -> tuple[Note, ...]:
        """Return the notes that were added since the last call."""
        new, self._taken = tuple(self._notes)[self._taken :], len(self._notes)
        return new

    def __iter__(self) -> Iterator[Note]:
        return iter(self._notes)


class Placeholder(str):
    """Stands for a value that the user has to choose, such as the N of ``skip=N``. It is written without quotes."""

    def __repr__(self) -> str:
        return str(self)


def on_command_line() -> bool:
    """Tell whether arguments are being written as flags."""
    return argument("target") != "target"


def read_argument(name: str, value: Any = ...) -> str:
    """Write one argument: ``--target``, or ``mcframe.read(path, target=...)``."""
    if on_command_line():
        return argument(name, value)
    return f"mcframe.read(path, {argument(name, Placeholder('...') if value is ... else value)})"


def reading_option(name: str, value: Any) -> str:
    """Write an entry of ``reading``: ``--reading skip=2``, or ``mcframe.read(path, reading={'skip': 2})``."""
    return read_argument("reading", {name: value})


def either_reading_option(first: tuple[str, Any], second: tuple[str, Any]) -> str:
    """Write a choice between two entries of ``reading``. The flag is not repeated."""
    return f"{reading_option(*first)} or {reading_option(*second).removeprefix(argument('reading') + ' ')}"


def damaged(name: str, error: Exception) -> InputError:
    """Build the error for a file that its format's library cannot read."""
    return InputError(f"{name} is damaged or cut short ({error}): fetch or save it again.", "damaged")


def empty(name: str) -> InputError:
    """Build the error for a file without a cell."""
    return InputError(f"{name} is empty: save or export it again.", "empty")
