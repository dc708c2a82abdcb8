"""Finding a single feature that nearly gives the label away, as one does that is recorded after the outcome."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from mcframe.reading.table.columns import Feature
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import quoted

#: So many rows are looked at.
_ROWS = 2_000
#: A column gives the label away if rows with like values differ in class under this fraction as often as by chance.
_FRACTION_OF_CHANCE = 0.05
#: With fewer disagreements than this by chance, their absence shows nothing.
_FEWEST_BY_CHANCE = 20
#: The chance below which filled cells do not all fall in one class by accident.
_ACCIDENT = 1e-6
#: Where more columns than this tell the class, the classes are simply far apart.
_MOST_COLUMNS = 3


def giveaways(X: Rows, features: Sequence[Feature], y: Array) -> dict[int, str]:
    """Return the columns whose values, or whose empty cells, tell the class, each with a clause that says how."""
    if sparse.issparse(X):
        return {}
    rows = np.random.default_rng(0).permutation(y.size)[:_ROWS]  # Shuffled, so that the file's order breaks no ties.
    classes, labels = np.unique(y[rows].astype(str), return_inverse=True)
    shares, found = np.bincount(labels) / labels.size, {}
    for column, feature in enumerate(features):
        if feature.kind in ("text", "object") or feature.name.endswith("]"):  # The latter is a part of a vector.
            continue
        values, name = X[rows, column].astype(float), quoted(feature.name)
        empty, is_ordered = np.isnan(values), feature.categories is None
        filled_for, empty_for = (_lone_class(labels[part], shares) for part in (~empty, empty))
        if filled_for is not None or empty_for is not None:
            state, only = ("empty", empty_for) if filled_for is None else ("filled", filled_for)
            found[column] = f"{name} is {state} only for {quoted(str(classes[only]))}"
        elif _sorts_the_classes(values[~empty], labels[~empty], is_ordered) and 2 * empty.sum() < empty.size:
            found[column] = f"{name} all but gives the label away"
    return found if len(found) <= min(_MOST_COLUMNS, len(features) - 1) else {}


def leak_notes(X: Rows, features: Sequence[Feature], y: Array) -> list[str]:
    """Return a note on those columns, for a command that scores nothing."""
    found = ", and column ".join(giveaways(X, features, y).values())
    return [f"Column {found}. If that is known only once the label is, leave it out."] if found else []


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
