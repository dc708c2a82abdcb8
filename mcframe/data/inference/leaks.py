"""Noting a single feature that nearly gives the label away, as one does that is recorded after the outcome."""

from collections.abc import Sequence

import numpy as np

from mcframe.arrays import Array
from mcframe.data.table.columns import Column
from mcframe.messages import listing, quoted

#: So many rows are looked at.
_ROWS = 2_000
#: A column gives the label away if rows with like values differ in class under this fraction as often as by chance.
_FRACTION_OF_CHANCE = 0.05
#: With fewer disagreements than this by chance, their absence shows nothing.
_FEWEST_BY_CHANCE = 20
#: The chance below which filled cells do not all fall in one class by accident.
_ACCIDENT = 1e-6


def leak_notes(columns: Sequence[Column], y: Array, way_out: str) -> list[str]:
    """Return notes on the columns whose values, or whose empty cells, tell the class."""
    rows = np.random.default_rng(0).permutation(y.size)[:_ROWS]  # Shuffled, so that the file's order breaks no ties.
    classes, labels = np.unique(y[rows].astype(str), return_inverse=True)
    shares, notes, telling = np.bincount(labels) / labels.size, [], []
    for column in columns:
        if column.kind == "text":
            continue
        values = column.values[rows]
        empty = np.isnan(values)
        filled_for, empty_for = (_lone_class(labels[part], shares) for part in (~empty, empty))
        if filled_for is not None or empty_for is not None:
            state, only = ("empty", empty_for) if filled_for is None else ("filled", filled_for)
            notes.append((column.name, f"{state} only for {quoted(str(classes[only]))}"))
        elif _sorts_the_classes(values[~empty], labels[~empty], column.is_numeric) and 2 * empty.sum() < empty.size:
            telling.append(column.name)
    advice = f"If that is known only once the label is, the scores are too good: {way_out}."
    found = [f"Column {quoted(name)} is {how}, which gives the label away. {advice}" for name, how in notes[:3]]
    if telling := telling + [name for name, _ in notes[3:]]:
        found.append(f"A single column nearly gives the label away: {listing(telling)}. {advice}")
    return found


def _lone_class(labels: Array, shares: Array) -> int | None:
    """Return the class of these rows, if they all have the same and are too many for that to be an accident."""
    if not labels.size or (labels != labels[0]).any():
        return None
    return int(labels[0]) if shares[labels[0]] ** (labels.size - 1) < _ACCIDENT else None


def _sorts_the_classes(values: Array, labels: Array, is_ordered: bool) -> bool:
    """Tell whether rows with neighbouring numbers, or with the same category, nearly always share their class."""
    if not values.size:
        return False
    order = np.argsort(values, kind="stable")
    differs, shares = np.diff(labels[order]) != 0, np.bincount(labels) / labels.size
    if not is_ordered:
        differs = differs[np.diff(values[order]) == 0]
    borders = np.count_nonzero(shares) - 1 if is_ordered else 0
    by_chance = differs.size * (1 - shares @ shares) - borders
    return bool(by_chance >= _FEWEST_BY_CHANCE and differs.sum() - borders < _FRACTION_OF_CHANCE * by_chance)
