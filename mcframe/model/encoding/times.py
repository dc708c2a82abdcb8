"""Encoding dates and times: the cycles that they go round, and whether the time that has elapsed is a feature too."""

import numpy as np

from mcframe.model.encoding.screening import Labelled, cycle_helps, trend_helps
from mcframe.reading import hints
from mcframe.reading.features import Feature
from mcframe.runtime.arrays import Array

#: In days.
_PERIODS = (1.0, 7.0, 365.2425)
#: Stands for the length of a day in numbers such as 20231104.
DIGITS = 0.0
#: The length of a day, and the least and greatest value from 2000 to 2040: of Unix times in seconds and in
#: milliseconds, and of a spreadsheet's serial numbers.
_COUNTS = ((86_400.0, 9.4e8, 2.21e9), (86_400_000.0, 9.4e11, 2.21e12), (1.0, 36_526, 51_136))


def day_length(feature: Feature, values: Array) -> float | None:
    """Return the length of a day in a column of dates, or of numbers that its name and its range show to be dates."""
    if feature.kind == "date":
        return 1.0
    if not (values := values[~np.isnan(values)]).size or feature.unit is not None:
        return None
    if 19000101 <= values.min() < values.max() <= 21001231 and not np.isnan(as_days(values, DIGITS)).any():
        return DIGITS if hints.hints_time(feature.name) or np.unique(values).size > 20 else None
    lengths = (length for length, low, high in _COUNTS if low <= values.min() and values.max() <= high)
    # A time of 40,000 may well be a duration.
    length = next(lengths, None) if hints.hints_time(feature.name) or hints.says_recording_time(feature.name) else None
    return None if length == 1 and "date" not in feature.name.lower() else length


def as_days(values: Array, length: float) -> Array:
    """Return a count of days, which is NaN for digits that are no date."""
    if length != DIGITS:
        return values / length
    year, month, day = values // 10_000, values // 100 % 100, values % 100
    is_date = (abs(month - 6.5) < 6) & (abs(day - 16) <= 15) & (abs(year - 2000) < 1000) & (values % 1 == 0)
    months = np.where(is_date, 12 * (year - 1970) + month - 1, 0).astype(np.int64).astype("M8[M]")
    return np.where(is_date, months.astype("M8[D]").astype(np.int64) + day - 1, np.nan)


def useful_parts(feature: Feature, days: Array, labelled: Labelled | None) -> tuple[list[float], bool]:
    """Return the periods of a column's cycles, and whether the time that has elapsed is used.

    A cycle says nothing new unless the dates vary in it and go round it. An optional column keeps the parts that help.
    Its elapsed time must be known to be an age or a time of day: later rows lie beyond all the times of recording.
    """
    known = days[~np.isnan(days)]
    periods = [one for one in _PERIODS if known.size and np.ptp(known) >= 0.9 * one and np.ptp(known % one) > 1e-6]
    if not feature.is_optional or labelled is None:
        return periods, True
    is_lasting = (known.size and known.min() >= 0 and known.max() < 1) or hints.says_birth(feature.name)
    is_lasting = is_lasting or (labelled.links.times is None and hints.says_origin(feature.name))
    return [one for one in periods if cycle_helps(days, one, labelled)], is_lasting and trend_helps(days, labelled)


def cycles(values: Array, lengths: Array, periods: Array) -> Array:
    """Return the cosines and then the sines, for a column, a day's length and a period each. A missing date is at 0."""
    days = np.column_stack([as_days(column, length) for column, length in zip(values.T, lengths, strict=True)])
    angles = 2 * np.pi * (days % periods / periods)
    return np.nan_to_num(np.hstack([np.cos(angles), np.sin(angles)]))
