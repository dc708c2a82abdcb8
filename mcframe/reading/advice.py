"""Writing the arguments of `mcframe.read` in messages: as flags on the command line, and else as a call.

`compare` and `Model.predict` take a path but not these arguments, so a Python caller is shown the whole call.
"""

from typing import Any

from mcframe.runtime.errors import argument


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
