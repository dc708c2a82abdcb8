"""Dates from their text, as days since 1970, and the cycles that they go round."""

import math
from collections.abc import Sequence

import numpy as np

from mcframe_onnx.graph import DOUBLE, Graph

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = r"\d\d?:\d\d"


def _numbers(graph: Graph, texts: str, pattern: str, count: int) -> list[str]:
    """Return the first so many matches as columns of numbers, with 0 for one that is lacking."""
    values = graph("Cast", graph.tokens(texts, pattern, "0", count), to=DOUBLE)
    return [graph.columns(values, k, k + 1) for k in range(count)]


def _has(graph: Graph, texts: str, pattern: str) -> str:
    return graph("Less", graph.look_up(graph.tokens(texts, pattern, "", 1), {"": 0}), 0)


def _whole(graph: Graph, values: str, divisor: float) -> str:
    return graph("Floor", graph("Div", values, float(divisor)))


def _sum(graph: Graph, *terms: tuple[str, float]) -> str:
    return graph("Sum", *(graph("Mul", values, float(factor)) for values, factor in terms))


def _within(graph: Graph, values: str, low: float, high: float) -> str:
    return graph("And", graph("GreaterOrEqual", values, float(low)), graph("LessOrEqual", values, float(high)))


def _days(graph: Graph, year: str, month: str, day: str) -> str:
    """Count in years that begin in March, so that a leap day is the last. What is no date gives NaN."""
    is_early = graph("Cast", graph("Less", month, 3.0), to=DOUBLE)
    year, months = graph("Sub", year, is_early), graph("Sub", _sum(graph, (month, 1), (is_early, 12)), 3.0)
    leap_days = [(_whole(graph, year, period), sign) for period, sign in ((4, 1), (100, -1), (400, 1))]
    before = _whole(graph, graph("Add", graph("Mul", months, 153.0), 2.0), 5)
    days = graph("Sub", _sum(graph, (year, 365), *leap_days, (before, 1), (day, 1)), 719_469.0)
    return graph("Where", graph("And", _within(graph, month, 1, 12), _within(graph, day, 1, 31)), days, np.nan)


def _time_of_day(graph: Graph, texts: str) -> str:
    """Return the fraction of a day, in UTC where a zone is given."""
    time = graph.tokens(texts, f"{_CLOCK}.*", "", 1)
    hour, minute, second = _numbers(graph, graph.tokens(time, rf"{_CLOCK}(:[\d.]+)?", "", 1), r"\d+(\.\d+)?", 3)
    afternoon = graph("Where", _has(graph, time, "(?i)pm"), 12.0, 0.0)
    hour = graph(
        "Where", _has(graph, time, "(?i)[ap]m"), graph("Add", graph("Mod", hour, 12.0, fmod=1), afternoon), hour
    )
    hours, minutes = _numbers(graph, graph.tokens(time, r"[-+]\d.*", "", 1), r"\d\d", 2)
    offset = graph("Mul", _sum(graph, (hours, 3600), (minutes, 60)), graph("Where", _has(graph, time, "-"), 1.0, -1.0))
    return graph("Div", _sum(graph, (hour, 3600), (minute, 60), (second, 1), (offset, 1)), 86_400.0)


def parsed(graph: Graph, texts: str, order: str, first_year: int) -> str:
    """Read a column of dates, each with or without a time, or of times of day. Any other text gives NaN."""
    numbers, spellings = _numbers(graph, texts, r"\d{1,9}", 3), (str.lower, str.title, str.upper)
    names = {spell(name): number for number, name in enumerate(_MONTHS, 1) for spell in spellings}
    named = graph("Cast", graph.look_up(graph.tokens(texts, f"(?i){'|'.join(_MONTHS)}", "", 1), names, 0), to=DOUBLE)
    is_named, year_leads = graph("Greater", named, 0.0), graph("Greater", numbers[0], 99.0)
    ordered = [numbers[order.index(part)] if order else np.nan for part in "ymd"]
    year, month, day = (
        graph("Where", is_named, by_name, graph("Where", year_leads, leading, own))
        for by_name, leading, own in zip((numbers[1], named, numbers[0]), numbers, ordered, strict=True)
    )
    whole_year = graph(
        "Add", graph("Mod", graph("Add", year, 100.0 - first_year % 100), 100.0, fmod=1), float(first_year)
    )
    days = _days(graph, graph("Where", graph("Less", year, 100.0), whole_year, year), month, day)
    return graph("Add", graph("Where", _has(graph, texts, rf"^\s*{_CLOCK}"), 0.0, days), _time_of_day(graph, texts))


def cycles(graph: Graph, found: Sequence[tuple[str, float, float]]) -> str:
    """Return the cosines and then the sines, for a column, a period and a day's length each. A missing date is at 0."""
    turns = []
    for values, period, length in found:
        if length:
            days = graph("Div", values, float(length))
        else:
            year, months = _whole(graph, values, 10_000), _whole(graph, values, 100)
            days = _days(graph, year, _sum(graph, (months, 1), (year, -100)), _sum(graph, (values, 1), (months, -100)))
        turns.append(graph("Div", graph("Mod", days, float(period), fmod=1), float(period)))
    angles = graph("Mul", graph("Concat", *turns, axis=1), 2 * math.pi)
    # Runtimes have no Cos of doubles.
    both = graph("Sin", graph("Concat", graph("Add", angles, math.pi / 2), angles, axis=1))
    return graph("Where", graph("Equal", both, both), both, 0.0)
