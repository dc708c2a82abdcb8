"""The errors that mcframe raises on purpose."""

import difflib
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path

from mcframe.printable import printable_lines


class InputError(ValueError):
    """The data or an option is wrong. The message names the cause and the way out."""

    def __str__(self) -> str:
        return printable_lines(super().__str__())  # It names the user's files and columns.


class UnsupportedError(InputError):
    """Two parts do not fit together, such as a density strategy and a polynomial kernel."""


def place_of(error: BaseException, wanted: Callable[[str], bool]) -> str | None:
    """The last line on the way to an error that lies in a wanted top-level package."""
    places = [
        f"at line {line} of {Path(frame.f_code.co_filename).name}, in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if wanted(frame.f_globals.get("__name__", "").partition(".")[0])
    ]
    return places[-1] if places else None


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one and the known ones."""
    names = sorted(set(known))
    by_lower = {candidate.lower(): candidate for candidate in names}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower, n=1)
    hint = f" (did you mean {by_lower[nearest[0]]!r}?)" if nearest else ""
    choice = f"choose from {', '.join(names)}" if names else "there is none to choose"
    return InputError(f"Unknown {what} {name!r}{hint}: {choice}.")
