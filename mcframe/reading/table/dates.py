"""Parsing dates, with or without a time, into days since 1970."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

#: The orders in which a date of three numbers may give its day, month and year.
ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAME = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:Z|UTC|GMT|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_YEAR = r"(?P<y>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _TIME, re.IGNORECASE)
    for form in (
        r"(?P<y>\d{4,6})(?P<cut>[-/.])(?P<m>\d\d?)(?P=cut)(?P<d>\d\d?)",
        r"(?P<first>\d\d?)(?P<cut>[-/.])(?P<middle>\d\d?)(?P=cut)(?P<last>\d{4}|\d\d)",
        rf"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[- ]?(?P<m>{_NAME}),?[- ]?{_YEAR}",
        rf"(?P<m>{_NAME})[- ](?P<d>\d\d?)(?:st|nd|rd|th)?,?[- ]{_YEAR}",
    )
]
_ANY_TIME, _CLOCK = re.compile(r"(?<=\d)[T ]\d.*"), re.compile(r"\d\d?:\d\d:\d\d(\.\d+)?")


def _parts(text: str) -> dict[str, str] | None:
    return next((match.groupdict("") for form in _FORMS if (match := form.fullmatch(text))), None)


def are_dates(texts: Sequence[str]) -> bool:
    """Tell whether nine in ten of some different texts are dates that `days` can read."""
    return _nearly_all(_parts, texts)


def are_dates_or_times(texts: Sequence[str]) -> bool:
    """As `are_dates`, but also count a time of day, and a date that is followed by a time in any notation."""
    return _nearly_all(lambda text: _parts(text) or _parts(_ANY_TIME.sub("", text)) or _CLOCK.fullmatch(text), texts)


def _nearly_all(matches: Callable[[str], object], texts: Sequence[str]) -> bool:
    sample = texts[:: max(1, len(texts) // 200)]
    return bool(sample) and sum(bool(matches(text)) for text in sample) >= 0.9 * len(sample)


def needs_order(text: str) -> bool:
    """Tell whether a date is three numbers that do not start with the whole year."""
    return bool(_FORMS[1].fullmatch(text))


def days(text: str, order: str) -> float:
    """Return the days since 1970, or NaN if the text is no date in this order. A time with a zone counts in UTC."""
    if (parts := _parts(text)) is None:
        return math.nan
    if "first" in parts:
        if not order or (order == "ymd" and len(parts["last"]) > 2):
            return math.nan
        parts |= zip(order, (parts["first"], parts["middle"], parts["last"]), strict=True)
    year, month = int(parts["y"]), parts["m"]
    year += 0 if len(parts["y"]) > 2 else 2000 if year < 69 else 1900  # As POSIX reads a year of two digits.
    number = int(month) if month.isdecimal() else _MONTHS.index(month[:3].casefold()) + 1
    hour, minute, second = (float(parts[name] or 0) for name in ("hour", "minute", "second"))
    if hour > (12 if parts["half"] else 24) or minute > 59 or second >= 61:
        return math.nan
    hour = hour % 12 + 12 * (parts["half"].lower() == "pm") if parts["half"] else hour
    offset = (60 * int(parts["hours"] or 0) + int(parts["minutes"] or 0)) * (-1 if parts["sign"] == "-" else 1)
    try:
        day = np.datetime64(f"{year:04}-{number:02}-{int(parts['d']):02}").astype(np.int64)
    except ValueError:
        return math.nan
    return float(day) + (3600 * hour + 60 * (minute - offset) + second) / 86400


def possible_orders(texts: Sequence[str]) -> list[str]:
    """Return the orders that make dates of the most texts, or only "" if no text needs an order."""
    if not (open_to_doubt := list({text.partition(" ")[0] for text in texts if needs_order(text)})):
        return [""]
    valid = {order: sum(not math.isnan(days(text.rstrip(","), order)) for text in open_to_doubt) for order in ORDERS}
    return [order for order in ORDERS if valid[order] == max(valid.values())]
