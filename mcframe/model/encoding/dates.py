"""The cycles of a date: its time of day, day of the week and time of year, each as a point on a circle."""

import numpy as np

from mcframe.runtime.arrays import Array

#: In days.
_PERIODS = (1.0, 7.0, 365.2425)


def periods_of(days: Array) -> list[float]:
    """Return the cycles that these dates vary in, and go round at least once. Any other says nothing new."""
    days = days[~np.isnan(days)]
    return [
        period for period in _PERIODS if days.size and np.ptp(days) >= 0.9 * period and np.ptp(days % period) > 1e-6
    ]


def cycles(days: Array, periods: Array) -> Array:
    """Return the cosines and then the sines, for a column of days and a period each. A missing date is at 0."""
    angles = 2 * np.pi * (days % periods / periods)
    return np.nan_to_num(np.hstack([np.cos(angles), np.sin(angles)]))
