"""Parsing the text of a cell as a number, an amount with a unit, a missing value or a word."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from mcframe.reading.notes import Notes, either_reading_option, reading_option
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError

_SYMBOL = r"[A-Z]{0,3}[$¢£¤¥֏৳฿\u20a0-\u20c0]"
#: Only these words may stand before a number. Any other makes it a code, such as Q3 or A 12.
_CURRENCY = (
    "AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KRW|MXN|NOK|NZD|PLN|RON|RUB|SAR|SEK|"
    r"SGD|THB|TRY|TWD|UAH|USD|ZAR|S?Fr\.|[Kk]r\.?|Rs\.?|Rp|RM|S/\.?|R(?= )"
)
_AMOUNT = re.compile(
    rf"(?P<before>[-+(▲△ ]*)(?P<currency>{_SYMBOL}|{_CURRENCY})?(?P<between>[-+( ]*)"
    r"(?P<digits>\d(?:[\d.,'’]| (?=\d))*|[.,]\d+|-)(?P<after>[-) ]*)"
    rf"(?:(?P<unit>{_SYMBOL}|%|\+|(?:°|[^\W\d_])(?:[^\W_]|[/.])*))?(?P<end>[-) ]*)"
)
#: Indian grouping, as in 12,34,567.
_LAKHS = re.compile(r"\d\d?(,\d\d)+,\d{3}(\.\d*)?")
_LONGEST = 60
_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
#: These mean "missing" in any feature, whatever their case.
MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "<na>", "\\n", *_ERRORS})
#: These mean "missing" in a column of numbers. In a column of words they can be real categories.
MISSING_NUMBER = MISSING | {"none", "missing", "n.a.", "-", "--", "---", "–", "—", "."}
#: What R, pandas, databases and spreadsheets write for a row without a label.
NO_LABEL = frozenset({"?", "NA", "NaN", "nan", "<NA>", "\\N", "#N/A"})
_PADDED = re.compile(r"^0*(\d+)(?:\.0*)?$")


class Amount(NamedTuple):
    """The parts of an amount."""

    #: The number without its sign, in the file's own decimal notation.
    digits: str
    factor: float
    #: A currency, a per cent sign or a word; or empty.
    unit: str


def amount(text: str) -> Amount | None:
    """Take apart ``($4.50)``, ``4,50- €``, ``CHF 1'200`` or ``23.4 kmpl``. Return None for anything else."""
    if len(text) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-").replace("–", "-")
    if not (match := _AMOUNT.fullmatch(text)) or (match["currency"] and match["unit"]):
        return None
    signs = "".join(match.group("before", "between", "after", "end")).replace(" ", "")
    digits, unit = match["digits"], match["currency"] or match["unit"] or ""
    if signs not in ("", "+", "-", "()", "▲", "△") or (digits == "-" and (signs or text == "-")):
        return None
    if match["unit"] and not is_sign(unit) and match["after"].startswith("-") and not match["after"].endswith(" "):
        return None  # The hyphen of 4-door is no sign.
    digits = "0" if digits == "-" else digits.replace(",", "") if _LAKHS.fullmatch(digits) else digits
    factor = (1 if signs in ("", "+") else -1) * (0.01 if unit == "%" else 1)
    return Amount(digits, factor, unit)


def unit_key(unit: str) -> str:
    """Reduce the spellings of a unit to one, as of year and years. Case matters: mW is not MW."""
    return re.sub(r"(?<=...)s$", "", unit.removesuffix("."))


def is_sign(unit: str) -> bool:
    """Tell whether a unit is none, or only the sign that a spreadsheet's format adds to a number."""
    return unit in ("", "%") or bool(re.fullmatch(_SYMBOL, unit))


def _digits(text: str) -> str:
    """Return a cell without the signs of its format: a currency, per cent, or an accountant's minus."""
    return parts.digits if number(text, ".") is None and (parts := amount(text)) and is_sign(parts.unit) else text


def _grouped(decimal: str, other: str) -> re.Pattern[str]:
    """Build the pattern of a number with thousands separators."""
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"([-+]?)((?:{digits})(?:[eE][-+]?\d+)?)")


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
    if text.strip().lower() in MISSING_NUMBER:
        return math.nan
    match = _NUMBERS[decimal].fullmatch(unicodedata.normalize("NFKC", text).strip().replace("−", "-"))
    if not match:
        return None
    digits = re.sub("[ '’.]" if decimal == "," else "[ '’,]", "", match[2]).replace(",", ".")
    return float(match[1] + digits)


@functools.lru_cache(2**12)  # The first rows are looked at many times.
def is_number(text: str) -> bool:
    """Tell whether a cell is a number, with either decimal mark and in any of a spreadsheet's formats."""
    value = number(text := _digits(text), ".")
    value = number(text, ",") if value is None else value
    return value is not None and not math.isnan(value)


def is_word(text: str) -> bool:
    """Tell whether a cell is neither a number nor missing."""
    return number(text := _digits(text), ".") is None and number(text, ",") is None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that more cells require, or None if no cell shows one."""
    points = commas = 0
    for text in cells:
        if "." in text or "," in text:
            text = _digits(text)
            as_point, as_comma = number(text, ".") is not None, number(text, ",") is not None
            points, commas = points + (as_point > as_comma), commas + (as_comma > as_point)
    return "," if commas > points else "." if points else None


def decimal_mark_of_amounts(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that cells such as ``4,5 kg`` require, for a file whose plain numbers show none."""
    return decimal_mark(parts.digits for parts in map(amount, set(cells)) if parts)


def check_points(columns: Iterable[Sequence[str]], notes: Notes) -> None:
    """Ask about 1.234 beside 987, in a file that may have a decimal comma and in which nothing shows the mark."""
    for cells in columns:
        numbers = list(filter(is_number, cells))
        if (unclear := next((text for text in numbers if "." in text), None)) is None:
            continue
        if any("." not in text and number(text, ".") for text in numbers):
            marks = either_reading_option(("decimal", "point"), ("decimal", "comma"))
            raise InputError(f"The point in {unclear} may be decimal, or may part thousands: say {marks}.", "decimal")
        option = reading_option("decimal", "comma")
        return notes.add(
            f"The point in {unclear} and the like is read as decimal; if it parts thousands, say {option}.", "decimal"
        )


def clean(text: str) -> str:
    """Strip the blanks around a word, and the NULs and Ctrl-Z of old programs, and compose its accents."""
    text = text.strip().strip("\0\x1a")
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def normalised(text: str) -> str | float:
    """Reduce a word to what is left without case, blanks and a final stop, and a number to its value."""
    value = number(text, ".")
    if value is not None and math.isfinite(value):
        return value
    return re.sub(r"[\s_]+|(?<=\w)-(?=\w)|\.$", "", unicodedata.normalize("NFKC", text).casefold())


def text_of(value: Any, decimal: str | None = ".") -> str:
    """Write a typed cell of a sheet or data frame as a person would, with that mark. A duration is its seconds."""
    if isinstance(value, str):
        return value
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(value).removesuffix(".0").replace(".", decimal or ".")
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    return "" if value is None or str(value) in ("<NA>", "NaT") else str(value)


def key_texts(keys: Sequence[str]) -> list[str]:
    """Spell identifiers alike, whether they were read as text or as numbers: 007 and 7.0 are both 7."""
    return [_PADDED.sub(r"\1", key.strip()) for key in keys]


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers and missing cells."""

    decimal: str | None = "."
    #: Words that mean "missing" here, beyond the usual ones. They also apply to labels.
    missing: tuple[str, ...] = ()
    #: For one column, `Feature.unit`.
    unit: str | None = None

    def number(self, text: str) -> float | None:
        """Return a cell's number, NaN if it is missing, or None for a word."""
        value = math.nan if self.missing and text.strip() in self.missing else number(text, self.decimal)
        if value is not None or self.unit is None:
            return value
        if (parts := amount(text)) and (
            unit_key(parts.unit) in ("", unit_key(self.unit)) if self.unit else is_sign(parts.unit)
        ):
            value = number(parts.digits, self.decimal)
            return value and value * parts.factor
        return math.nan if text.removesuffix(self.unit).strip().lower() in MISSING_NUMBER else None

    def without_missing(self, values: Array) -> Array:
        """Put NaN in place of the numbers that stand for "missing", such as −999."""
        return np.where(np.isin(values, marks), np.nan, values) if (marks := self.missing_numbers()) else values

    def missing_numbers(self) -> list[float]:
        """Return those numbers."""
        values = (number(word, self.decimal) for word in self.missing)
        return [value for value in values if value is not None and not math.isnan(value)]
