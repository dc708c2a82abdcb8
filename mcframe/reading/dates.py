"""Parsing dates, with or without a time, into days since 1970."""

import math
import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

#: The orders in which a date of three numbers may give its day, month and year.
ORDERS = ("dmy", "mdy", "ymd")
#: A year of two digits is one of the hundred from this on, as in POSIX, unless its column shows otherwise.
FIRST_YEAR = 1969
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
_ANY_TIME = re.compile(r"(?<=\d)[T ]\d.*")
_CLOCK = re.compile(r"([01]?\d|2[0-3]):[0-5]\d(:\d\d(\.\d+)?)?( ?[ap]m)?", re.IGNORECASE)


def _parts(text: str) -> dict[str, str] | None:
    text = f"1970-01-01 {text}" if _CLOCK.fullmatch(text) else text  # So a time of day is a fraction of the first day.
    return next((match.groupdict("") for form in _FORMS if (match := form.fullmatch(text))), None)


def are_dates(texts: Sequence[str]) -> bool:
    """Tell whether nine in ten of some different texts are dates, or times of day, that `days` can read."""
    return _nearly_all(_parts, texts)


def are_dates_or_times(texts: Sequence[str]) -> bool:
    """As `are_dates`, but also count a date that is followed by a time in any notation."""
    return _nearly_all(lambda text: _parts(text) or _parts(_ANY_TIME.sub("", text)), texts)


def _nearly_all(matches: Callable[[str], object], texts: Sequence[str]) -> bool:
    sample = texts[:: max(1, len(texts) // 200)]
    return bool(sample) and sum(bool(matches(text)) for text in sample) >= 0.9 * len(sample)


def are_surely_dates(texts: Sequence[str]) -> bool:
    """Tell whether even a few texts must be dates: each is a day of the calendar, and none a version such as 1.2.10."""
    if not are_dates(texts) or any(re.fullmatch(r"\d+\.\d+\.\d\d?", text) or _CLOCK.fullmatch(text) for text in texts):
        return False
    order = possible_orders(texts)[0]
    return not any(math.isnan(days(text, order)) for text in texts)


def needs_order(text: str) -> bool:
    """Tell whether a date is three numbers that do not start with the whole year."""
    return bool(_FORMS[1].fullmatch(text))


def _ordered_parts(text: str, order: str) -> dict[str, str] | None:
    parts = _parts(text)
    if parts is None or "first" not in parts:
        return parts
    if not order or (order == "ymd" and len(parts["last"]) > 2):
        return None
    return parts | dict(zip(order, (parts["first"], parts["middle"], parts["last"]), strict=True))


def first_year(texts: Iterable[str], order: str) -> int:
    """Return the first of the hundred years in which the years of two digits lie closest together."""
    found = (_ordered_parts(text, order) for text in texts)
    if not (years := sorted({int(parts["y"]) for parts in found if parts and len(parts["y"]) == 2})):
        return FIRST_YEAR
    gaps = np.diff(years, prepend=years[-1] - 100)
    middle = years[gaps.argmax()] + (100 - int(gaps.max())) // 2
    return 1935 + (middle - 35) % 100 - 50  # Data is far more often of the past than of the future.


def days(text: str, order: str, first_year: int = FIRST_YEAR) -> float:
    """Return the days since 1970, or NaN if the text is no date in this order. A time with a zone counts in UTC."""
    if (parts := _ordered_parts(text, order)) is None:
        return math.nan
    year, month = int(parts["y"]), parts["m"]
    year = year if len(parts["y"]) > 2 else first_year + (year - first_year) % 100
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
