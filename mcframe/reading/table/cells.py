"""Parsing the text of a cell as a number, a missing value or a word."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mcframe.reading.advice import reading_option
from mcframe.reading.notes import Notes
from mcframe.reading.table.amounts import amount, unit_key
from mcframe.runtime.arrays import Array

#: Some rows of one column: an array of floats, or text.
Cells: TypeAlias = Any

_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
#: These mean "missing" in any feature, whatever their case.
MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "<na>", "\\n", *_ERRORS})
#: These mean "missing" in a column of numbers. In a column of words they can be real categories.
_MISSING_NUMBER = MISSING | {"none", "missing", "n.a.", "-", "--", "---", "–", "—", "."}


def _grouped(decimal: str, other: str) -> re.Pattern[str]:
    """Build the pattern of a number with thousands separators, a currency sign or a per cent sign."""
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"([-+]?)(?:[$€£¥] ?)?((?:{digits})(?:[eE][-+]?\d+)?) ?([%$€£¥]?)")


_NUMBERS = {".": _grouped(".", ","), ",": _grouped(",", "."), None: _grouped(".", "")}


def number(text: str, decimal: str | None) -> float | None:
    """Return the number that a cell holds, NaN if it is missing, or None for a word.

    While the decimal mark is not known, 1,234 is not a number.
    """
    if "_" not in text and not (decimal == "," and "." in text):
        try:
            return float(text.replace(",", ".") if decimal == "," else text)
        except ValueError:
            pass
    if text.strip().lower() in _MISSING_NUMBER:
        return math.nan
    match = _NUMBERS[decimal].fullmatch(unicodedata.normalize("NFKC", text).strip().replace("−", "-"))
    if not match:
        return None
    digits = re.sub("[ '’.]" if decimal == "," else "[ '’,]", "", match[2]).replace(",", ".")
    return float(match[1] + digits) / (100 if match[3] == "%" else 1)


def is_number(text: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark."""
    value = number(text, ".")
    value = number(text, ",") if value is None else value
    return value is not None and not math.isnan(value)


def is_word(text: str) -> bool:
    """Tell whether a cell is neither a number nor missing."""
    return number(text, ".") is None and number(text, ",") is None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that more cells require, or None if no cell shows one."""
    points = commas = 0
    for text in cells:
        if "." in text or "," in text:
            as_point, as_comma = number(text, ".") is not None, number(text, ",") is not None
            points, commas = points + (as_point > as_comma), commas + (as_comma > as_point)
    return "," if commas > points else "." if points else None


def decimal_mark_of_amounts(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that cells such as ``(4,50 €)`` require, for a file whose plain numbers show none."""
    return decimal_mark(parts.digits for parts in map(amount, cells) if parts)


def note_unclear_points(cells: Iterable[str], notes: Notes) -> None:
    """Note a number such as 1.234, for a file in which nothing shows the decimal mark."""
    if unclear := next((text for text in cells if "." in text and is_number(text)), None):
        option = reading_option("decimal", "comma")
        notes.add(f"The point in {unclear} and the like is read as decimal; if it parts thousands, say {option}.")


def clean(text: str) -> str:
    """Strip the blanks around a word, and compose its accents (NFC)."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", text.strip())


_PADDED = re.compile(r"^0*(\d+)(?:\.0*)?$")


def normalised(text: str) -> str | float:
    """Reduce a word to what is left without case, blanks and a final stop, and a number to its value."""
    value = number(text, ".")
    if value is not None and math.isfinite(value):
        return value
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)|\.$", "", unicodedata.normalize("NFKC", text).casefold())


def text_of(value: Any) -> str:
    """Write a typed cell of a sheet or data frame as a person would."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    return "" if value is None or str(value) in ("<NA>", "NaT") else str(value)


def texts_of(cells: Cells) -> Sequence[str]:
    """Return cells as text."""
    return list(map(text_of, cells.tolist())) if isinstance(cells, np.ndarray) else cells


def key_texts(keys: Sequence[str]) -> list[str]:
    """Spell identifiers alike, whether they were read as text or as numbers: 007 and 7.0 are both 7."""
    return [_PADDED.sub(r"\1", key.strip()) for key in keys]


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers and missing cells."""

    decimal: str | None = "."
    #: Words that mean "missing" here, beyond the usual ones. They also apply to labels.
    missing: tuple[str, ...] = ()
    #: For one column, `Feature.unit` and `Feature.date_order`.
    unit: str | None = None
    date_order: str = ""

    def number(self, text: str) -> float | None:
        """Return a cell's number, NaN if it is missing, or None for a word."""
        value = math.nan if self.missing and text.strip() in self.missing else number(text, self.decimal)
        if value is not None or self.unit is None:
            return value
        if (parts := amount(text)) and unit_key(parts.unit) in ("", unit_key(self.unit)):
            value = number(parts.digits, self.decimal)
            return value and value * parts.factor
        return math.nan if text.removesuffix(self.unit).strip().lower() in _MISSING_NUMBER else None

    def numbers(self, cells: Cells) -> Array | None:
        """Return cells as floats, or None if there is a word among them."""
        values = cells if isinstance(cells, np.ndarray) else self._parse(cells)
        return None if values is None else self.without_missing(values)

    def without_missing(self, values: Array) -> Array:
        """Put NaN in place of the numbers that stand for "missing", such as −999."""
        return np.where(np.isin(values, marks), np.nan, values) if (marks := self.missing_numbers()) else values

    def missing_numbers(self) -> list[float]:
        """Return those numbers."""
        values = (number(word, self.decimal) for word in self.missing)
        return [value for value in values if value is not None and not math.isnan(value)]

    def _parse(self, cells: Sequence[str]) -> Array | None:
        joined = "\n".join(cells)
        if "_" not in joined and not (self.decimal == "," and "." in joined):
            plain = joined.replace(",", ".").split("\n") if self.decimal == "," else cells
            if len(plain) == len(cells):
                with contextlib.suppress(ValueError):
                    return np.fromiter(map(float, [text or "nan" for text in plain] if "" in plain else plain), float)
        values = []
        for text in cells:
            if (value := self.number(text)) is None:
                return None
            values.append(value)
        return np.array(values, dtype=float)
