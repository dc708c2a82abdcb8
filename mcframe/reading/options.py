"""What a user says about the data, and the record of how the training rows were read."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypedDict

from mcframe.reading.dates import ORDERS
from mcframe.runtime.errors import InputError, unknown

#: The value of ``groups`` or ``time`` that turns the guess off.
NONE = "none"
#: The delimiter that is any run of blanks.
SPACE = "space"
#: The delimiter that is a run of two or more blanks, which lets a cell hold single spaces.
ALIGNED = "aligned"
#: Tabs, in a file whose quotes are plain characters.
BARE_TAB = "bare-tab"
#: The formats, as `Reading` names them.
_TEXTS = ("text", "orange", "arff", "keel", "jsonl", "lines", "labelled lines", "libsvm")
FORMAT_NAMES = (*_TEXTS, "workbook", "parquet", "arrow", "npy", "npz", "sparse")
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


@dataclass(frozen=True, eq=False)
class DataOptions:
    """The arguments of `mcframe.read`, which documents them. They give columns by name, or by position from 1."""

    target: str | None = None
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()
    text: Sequence[str] = ()
    keep: Sequence[str] = ()
    #: Each of these two is the name of a column, "none", or one value for each row.
    groups: Any = None
    time: Any = None
    labels: str | os.PathLike[str] | None = None
    reading: ReadingOptions = field(default_factory=ReadingOptions)

    @classmethod
    def of(cls, target: Any = None, reading: Mapping[str, Any] | None = None, **given: Any) -> "DataOptions":
        """Take the arguments in any form that the functions allow, such as one name in place of a list."""
        lists = {name: as_tuple(given.get(name) or ()) for name in ("ignore", "use", "text", "keep")}
        links = {name: str(given[name]) for name in ("groups", "time") if isinstance(given.get(name), int)}
        target = None if target is None else ",".join(as_tuple(target)) or None
        given = {**given, **lists, **links}
        return cls(target, reading=ReadingOptions.of(reading), **given)

    def column_of(self, link: str) -> str | None:
        """Return the column that ``groups`` or ``time`` names, if it names one."""
        return given if isinstance(given := getattr(self, link), str) and given not in ("", NONE) else None


class Reading(TypedDict, total=False):
    """How the training rows were read, so that later ones are read alike. Rows from memory have few of the keys."""

    format: str
    #: Whether the columns had names.
    header: bool | None
    sheet: str | None
    encoding: str | None
    delimiter: str | None
    #: None if no number showed the decimal mark.
    decimal: Literal[".", ","] | None
    #: The names of all columns, whether they were used or not.
    columns: list[str]
    #: The name of the label's column.
    target: str
    #: The user's own words for "missing".
    missing: list[str]
    #: The columns in which any word counts as a missing number.
    numeric: list[str]
    #: LIBSVM: the index of the first feature, the number of indices, and the spelling of each class.
    index_base: Literal[0, 1]
    width: int | None
    labels: list[str]
    #: A model from LIBSVM knows only the indices that its support vectors have. Others still count in a distance, so
    #: its estimator takes one more column, which holds their norm.
    is_open_ended: bool


def has_entries(reading: Mapping[str, Any]) -> bool:
    """Tell whether the features are numbered entries: those of a LIBSVM file or of a sparse matrix."""
    return reading.get("format") in ("libsvm", "sparse")


def as_tuple(given: Any) -> tuple[str, ...]:
    """Return one name, or several, as a tuple."""
    return tuple(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else (str(given),)


def _checked(name: str, value: Any) -> Any:
    if name in ("missing", "categorical", "numeric"):
        return as_tuple(value)
    text = str(value)
    if name in _CHOICES:
        if text.lower() not in _CHOICES[name]:
            raise InputError(f"{name} must be one of {', '.join(map(repr, _CHOICES[name]))}, not {value!r}.", "option")
        return _CHOICES[name][text.lower()]
    if name == "delimiter":
        text = _DELIMITERS.get(text.lower(), text)
        if text not in (SPACE, ALIGNED, BARE_TAB) and (len(text) != 1 or text in '"\r\n'):
            raise InputError(
                f"delimiter must be one character, or comma, semicolon, tab, pipe, space, aligned or bare-tab, "
                f"not {value!r}.",
                "option",
            )
    if name == "encoding":
        try:
            io.TextIOWrapper(io.BytesIO(), text)
        except LookupError:
            raise InputError(
                f"Unknown encoding {value!r}: give one such as utf-8, cp1252 or shift_jis.", "option"
            ) from None
    if name == "skip":
        if not text.isdecimal():
            raise InputError(f"skip must be a number of lines, not {value!r}.", "option")
        return int(text)
    return text
