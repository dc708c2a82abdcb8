"""The errors that mcframe raises on purpose, and how they and the notes write names, counts and users' text."""

import contextlib
import contextvars
import difflib
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Self

#: Beside the controls, there are the line separators, the marks that reorder the text after them, and the
#: surrogates that stand for the undecodable bytes of a file's name.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
#: The most characters of a name or a cell that a message shows.
_LONGEST = 60
#: Packages in which the line of an error tells a plugin's author nothing.
_LIBRARY_PACKAGES = {"mcframe", "numpy", "scipy", "sklearn", "numba", "joblib", *sys.stdlib_module_names}
#: Takes the name of a Python argument and none or one value, and writes them as the user would.
Spelling = Callable[..., str]


def printable(text: object) -> str:
    r"""The text on one line, with an escape character as ``\x1b`` and a line break as ``\n``."""
    return UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], str(text))


def printable_lines(text: object) -> str:
    """As `printable`, for a text whose line breaks are meant."""
    return "\n".join(map(printable, str(text).split("\n")))


def quoted(item: object) -> str:
    """Write a name, a cell or a label as Python would, with the end of a long text left out."""
    return repr(shortened(item) if isinstance(item, str) else item)


def shortened(text: str) -> str:
    """Leave out the end of a long text."""
    return text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."


def first_few(texts: Iterable[str], most: int = 8) -> str:
    """Join some texts with commas, and count those beyond the first ``most``."""
    every = list(texts)
    return ", ".join(every[:most]) + (f" and {len(every) - most:,} more" if len(every) > most else "")


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few of some names or labels.

    >>> listing(["a", 2, "c"], most=2)
    "'a', 2 and 1 more"
    """
    return first_few(map(quoted, items), most)


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, such as "1 row" and "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share_of_rows(count: int, total: int) -> str:
    """Say how many rows something affects.

    >>> share_of_rows(3, 1200)
    '3 of 1,200 rows (0.25%)'
    """
    return f"{count:,} of {counted(total, 'row')} ({100 * count / total:.{3 if 2 * count > total else 2}g}%)"


class InputError(ValueError):
    """The data or an option is wrong. The message names the cause and the way out.

    ``code`` names the kind of fault for programs, since the wording may change.
    """

    def __init__(self, message: object = "", code: str = "input") -> None:
        super().__init__(message)
        self.code = code

    def __str__(self) -> str:
        return printable_lines(super().__str__())  # It names the user's files and columns.


class UnsupportedError(InputError):
    """A method does not suit the data or another component, or an export format cannot express a model.

    An example is a density strategy with a polynomial kernel.
    """


class Note(str):
    """What a user should know, as a sentence. ``code`` names its kind for programs, since the wording may change."""

    code: str

    def __new__(cls, text: str, code: str = "") -> Self:
        note = super().__new__(cls, text)
        note.code = code
        return note


def _in_python(name: str, *value: Any) -> str:
    return name if not value else f"{name}={'' if value[0] is ... else repr(value[0])}"


_spelling: contextvars.ContextVar[Spelling] = contextvars.ContextVar("mcframe_spelling", default=_in_python)


def argument(name: str, *value: Any) -> str:
    """Write an argument for a message: as in Python, or as its flag when the command line is running.

    >>> argument("n_jobs"), argument("sample", ...), argument("duplicates", "group")
    ('n_jobs', 'sample=', "duplicates='group'")
    """
    return _spelling.get()(name, *value)


@contextlib.contextmanager
def arguments_spelt_by(spelling: Spelling) -> Iterator[None]:
    """Let `argument` write arguments in another way, in this thread and in those that it starts work on."""
    token = _spelling.set(spelling)
    try:
        yield
    finally:
        _spelling.reset(token)


def place_of(error: BaseException, wanted: Callable[[str], bool]) -> str | None:
    """Return the last line on the way to an error that lies in a wanted top-level package."""
    places = [
        f"at line {line} of {Path(frame.f_code.co_filename).name}, in {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if wanted(frame.f_globals.get("__name__", "").partition(".")[0])
    ]
    return places[-1] if places else None


def place_in_plugin(error: BaseException) -> str | None:
    """Return the last line on the way to an error that lies outside mcframe and the libraries that it uses."""
    return place_of(error, lambda package: package not in _LIBRARY_PACKAGES)


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """Return the error for a name that does not exist, with the nearest one and the known ones."""
    names = sorted(set(known))
    by_lower = {candidate.lower(): candidate for candidate in names}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower, n=1)
    hint = f" (did you mean {by_lower[nearest[0]]!r}?)" if nearest else ""
    choice = f"choose from {', '.join(names)}" if names else "there is none to choose"
    return InputError(f"Unknown {what} {name!r}{hint}: {choice}.", f"unknown-{what.replace(' ', '-')}")


def current_spelling() -> Spelling:
    """Return how `argument` writes arguments here, for work that another process does."""
    return _spelling.get()
