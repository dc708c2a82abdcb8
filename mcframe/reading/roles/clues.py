"""The columns that may show how rows are linked: identifiers, which may repeat, and times, which may order the rows."""

import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np

from mcframe.reading import dates, hints
from mcframe.reading.columns import Column
from mcframe.reading.roles.exclusions import DATES, IDENTIFIERS, reason_to_leave_out
from mcframe.reading.roles.kinds import FEW_VALUES, holds_dates
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, quoted

_CLOCK, _MONTH_AND_YEAR = re.compile(r"\d:\d\d"), re.compile(r"^([^\W\d]{3,9})[- ']+(\d\d)$")
_CALENDAR_WORD = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|[ap]m\b", re.IGNORECASE)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+Z?)?")


@dataclass(frozen=True, eq=False)
class Clues:
    """Such columns by their names, whether they are features or not. They are looked into only when rows are split."""

    identifiers: Mapping[str, Column] = field(default_factory=dict)
    times: Mapping[str, Column] = field(default_factory=dict)

    @classmethod
    def among(cls, columns: Iterable[Column], reasons: Mapping[str, str], used: Collection[str]) -> "Clues":
        """Pick them out. ``reasons`` are those for leaving columns out, and ``used`` are the user's own features."""
        identifiers, times = {}, {}
        for column in columns:
            name, reason = column.name, reasons.get(column.name)
            if reason not in (None, IDENTIFIERS, DATES):  # An identifier links rows even if the user leaves it out.
                reason = reason_to_leave_out(column)
            if column.kind == "text":
                continue
            has_clock = reason and not column.is_numeric and any(map(_CLOCK.search, column.categories[0][:1]))
            if reason == DATES or column.kind or has_clock or hints.hints_time(name) or holds_dates(column):
                times[name] = column
            may_be_one = not reason and hints.hints_subject(name) and (column.is_whole or not column.is_numeric)
            if name not in used and (reason == IDENTIFIERS or (may_be_one and not column.has_at_most(FEW_VALUES))):
                identifiers[name] = column
        return cls(identifiers, times)

    def take(self, rows: Array) -> "Clues":
        """Return the clues of these rows."""
        both = self.identifiers, self.times
        return Clues(*({name: column.take(rows) for name, column in columns.items()} for columns in both))


def stated_groups(column: Column, place: Callable[[int], str]) -> Array:
    """Return the cells of the column that the user names as the groups."""
    column = column.as_text()
    groups = np.array(column.texts)[column.cells]
    if (empty := groups == "").any():
        raise InputError(
            f"{place(int(empty.argmax()))} has no group in {column.name!r}: give every row one.", "no-group"
        )
    return groups


def stated_times(column: Column) -> Array:
    """Return the order of the column that the user names as the time."""
    if (times := times_of(column)) is None:
        raise InputError(
            f"Column {quoted(column.name)} does not put the rows in an order of time: "
            "name one of several numbers, or of dates such as 2024-01-31.",
            "not-times",
        )
    return times


def times_of(column: Column) -> Array | None:
    """Return numbers in the order of a column's times, or None. A row without one has that of the row before it."""
    values = column.numbers if column.is_numeric else _order_of_texts(*column.categories)
    known = np.flatnonzero(~np.isnan(values))
    if 2 * known.size < values.size or not np.ptp(values[known]):
        return None
    return values[known[np.maximum(known.searchsorted(np.arange(values.size), "right") - 1, 0)]].astype(float)


def _order_of_texts(texts: tuple[str, ...], codes: Array) -> Array:
    """Order dates by the calendar, and other texts, such as Q3 2024 or B7, by their year and their parts."""
    if all(map(_ISO.fullmatch, texts)):  # The codes follow the alphabet, and so the calendar.
        return codes
    positions = np.nan_to_num(codes, nan=-1).astype(np.intp)
    if dates.are_dates(texts):
        # Where day and month could be swapped, the reading that keeps neighbouring rows closest in time is meant.
        ways = [(order, dates.first_year(texts, order)) for order in dates.possible_orders(texts)]
        readings = [[dates.days(text, *way) for text in texts] for way in ways]
        options = [np.append(days, np.nan)[positions] for days in readings]
        return min(options, key=lambda days: np.nansum(np.abs(np.diff(days))))
    parts = [re.split(r"(\d{1,18})", text) for text in texts]
    keys: list[Any]
    if max(map(len, texts)) == 1:
        return codes
    if len({tuple(own[::2]) for own in parts}) == 1 and not _CALENDAR_WORD.search(texts[0]):
        keys = [[int(digits) for digits in sorted(own[1::2], key=lambda digits: len(digits) != 4)] for own in parts]
    elif any(map(_moment, texts[:20])):
        keys = list(map(_moment, texts))
    else:
        return codes * np.nan
    order = sorted((number for number, key in enumerate(keys) if key is not None), key=keys.__getitem__)
    ranks = np.full(len(texts) + 1, np.nan)
    ranks[order] = np.arange(len(order))
    return ranks[positions]


def _moment(text: str) -> float | None:
    """Return the seconds of a date or time in a notation that is not read as a feature, such as a log's."""
    from dateutil import parser

    text = re.sub(r"(?<=/\d{4}):", " ", _MONTH_AND_YEAR.sub(r"\1 20\2", text))
    try:
        with warnings.catch_warnings(action="ignore"):
            return parser.parse(text, default=datetime(2000, 1, 1)).timestamp()
    except (ValueError, OverflowError):
        return None
