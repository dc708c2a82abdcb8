"""Summarising a data set in plain values, for ``mcframe inspect``."""

from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading.dataset import Dataset
from mcframe.reading.inference.leaks import leak_notes
from mcframe.reading.table.numbered import Numbered, categorical_columns, columns_of_kind, feature_names
from mcframe.runtime.arrays import Array, Rows

#: A class with fewer rows cannot be in each of the default folds.
RARE_ROWS = 5
_SHOWN = ("format", "sheet", "encoding", "delimiter", "decimal", "header", "index_base")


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
