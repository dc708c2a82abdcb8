"""Summarising a data set and its flaws, such as a feature that leaks the label, for ``mcframe inspect``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Feature, Numbered, categorical_columns, columns_of_kind, feature_names
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import Note, quoted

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
#: A class with fewer rows cannot be in each of the default folds.
RARE_ROWS = 5
_SHOWN = ("format", "sheet", "encoding", "delimiter", "decimal", "header", "index_base")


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
    return [Note(f"Column {found}. If that is known only once the label is, leave it out.", "leak")] if found else []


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


def inspection_facts(data: Dataset) -> dict[str, Any]:
    """Return what ``mcframe inspect --format json`` prints."""
    classes, labels, counts = np.unique(data.y, return_inverse=True, return_counts=True)
    X, texts = data.X, {}
    if worded := columns_of_kind(data.features, "text"):
        X = X.copy()
        for column in worded:
            lengths, codes = np.fromiter(map(len, X[:, column]), int), dict[str, int]()
            texts[data.features[column].name] = [int(lengths.min()), int(lengths.max())]
            X[:, column] = [codes.setdefault(text, len(codes)) if text else np.nan for text in X[:, column]]
        X = X.astype(float)
    alike = _first_alike(X)
    pairs = np.unique(alike * classes.size + labels)
    labels_among_alike = np.bincount(pairs // classes.size, minlength=alike.size)[alike]
    names = feature_names(data.features)
    categories = {names[j]: list(data.features[j].categories or ()) for j in categorical_columns(data.features)}
    # Of a very wide sparse file, only the columns that have an entry are described. The others are always 0.
    columns = np.unique(data.X.indices) if isinstance(names, Numbered) else np.arange(len(names))
    missing, low, high = _ranges(X[:, columns] if isinstance(names, Numbered) else X)
    described = [names[j] for j in columns.tolist()]
    return {
        "schema": 1,
        "dataset": data.name,
        "reading": {name: data.reading[name] for name in _SHOWN if data.reading.get(name) is not None},
        "rows": int(data.y.size),
        "train_rows": data.train_rows,
        "groups": None if data.groups is None else int(np.unique(data.groups).size),
        "target": data.target,
        "classes": dict(zip(map(str, classes), counts.tolist(), strict=True)),
        "rare_classes": [str(label) for label in classes[counts < RARE_ROWS]],
        "features": names,
        "categories": categories,
        "texts": texts,
        "dates": [names[j] for j in columns_of_kind(data.features, "date")],
        "ranges": {
            name: [least, most]
            for name, least, most in zip(described, low.tolist(), high.tolist(), strict=True)
            if name not in categories and name not in texts and least <= most
        },
        "missing": {described[index]: int(missing[index]) for index in np.flatnonzero(missing)},
        "ignored": dict(data.ignored),
        "duplicate_rows": int(alike.size - pairs.size),
        "conflicting_rows": int(np.count_nonzero(labels_among_alike > 1)),
        "notes": [*data.notes, *leak_notes(data.X, data.features, data.y)],
    }


def _first_alike(X: Rows) -> Array:
    """Return, for each row, the first row with the same features."""
    if sparse.issparse(X):
        X = X.copy()
        X.eliminate_zeros()
        X.sort_indices()
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        keys = (X.indices[span].tobytes() + X.data[span].tobytes() for span in spans)
    else:
        keys = (row.tobytes() for row in np.where(np.isnan(X), np.inf, X + 0.0))  # Adding 0 makes −0 equal to 0.
    first: dict[bytes, int] = {}
    return np.array([first.setdefault(key, row) for row, key in enumerate(keys)])


def _ranges(X: Rows) -> tuple[Array, Array, Array]:
    """Return each column's count of missing cells, least value and greatest value."""
    if not sparse.issparse(X):
        return np.isnan(X).sum(axis=0), np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)
    missing = np.bincount(X.indices[np.isnan(X.data)], minlength=X.shape[1])
    return missing, X.nanmin(axis=0).toarray().ravel(), X.nanmax(axis=0).toarray().ravel()
