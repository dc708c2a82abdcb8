"""Checking the ``reading`` option, in which a user states facts about a file in place of guesses."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from mcframe.reading.table.dates import ORDERS
from mcframe.runtime.errors import InputError, unknown

#: The delimiter that is any run of blanks.
SPACE = "space"
#: The delimiter that is a run of two or more blanks, which lets a cell hold single spaces.
ALIGNED = "aligned"
#: Tabs, in a file whose quotes are plain characters.
BARE_TAB = "bare-tab"
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", " ": SPACE}
_CHOICES: dict[str, dict[str, Any]] = {
    "header": {"yes": True, "no": False, "true": True, "false": False},
    "decimal": {".": ".", ",": ",", "point": ".", "comma": ","},
    "dates": {order: order for order in ORDERS},
    "index_base": {"0": 0, "1": 1},
}


@dataclass(frozen=True)
class ReadingOptions:
    """The ``reading`` option, checked. None leaves the matter to the content."""

    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    skip: int = 0
    sheet: str | None = None
    array: str | None = None
    index_base: int | None = None
    missing: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: Mapping[str, Any] | None) -> "ReadingOptions":
        """Check options that are given as Python values, or as text from the command line."""
        known = [field.name for field in fields(cls)]
        for name in given or {}:
            if name not in known:
                raise unknown("reading option", name, known)
        return cls(**{name: _checked(name, value) for name, value in (given or {}).items() if value is not None})


def texts(given: Any) -> tuple[str, ...]:
    """Return one name, or several, as a tuple."""
    return tuple(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else (str(given),)


def _checked(name: str, value: Any) -> Any:
    if name in ("missing", "categorical", "numeric"):
        return texts(value)
    text = str(value)
    if name in _CHOICES:
        if text.lower() not in _CHOICES[name]:
            raise InputError(f"{name} must be one of {', '.join(map(repr, _CHOICES[name]))}, not {value!r}.")
        return _CHOICES[name][text.lower()]
    if name == "delimiter":
        text = _DELIMITERS.get(text.lower(), text)
        if text not in (SPACE, ALIGNED, BARE_TAB) and (len(text) != 1 or text in '"\r\n'):
            raise InputError(
                f"delimiter must be one character, or comma, semicolon, tab, pipe, space, aligned or bare-tab, "
                f"not {value!r}."
            )
    if name == "encoding":
        try:
            io.TextIOWrapper(io.BytesIO(), text)
        except LookupError:
            raise InputError(f"Unknown encoding {value!r}: give one such as utf-8, cp1252 or shift_jis.") from None
    if name == "skip":
        if not text.isdecimal():
            raise InputError(f"skip must be a number of lines, not {value!r}.")
        return int(text)
    return text
