"""Notes on how a data set will be scaled and encoded, where that is not what was asked for or is likely to do harm."""

import warnings

import numpy as np
from scipy import sparse

from mcframe.arrays import Array
from mcframe.data.dataset import Dataset
from mcframe.data.encoding.categories import MOST_CATEGORIES
from mcframe.data.encoding.scaling import NARROW
from mcframe.data.preprocessing import numbers_of, numeric_columns, scale_that_applies
from mcframe.data.table.numbered import categorical_columns, columns_of_kind
from mcframe.errors import argument
from mcframe.messages import counted, listing, quoted

#: A cell is wild at this many times the range of the bulk of its column from the median, if it also makes the standard
#: deviation larger than that whole range.
_WILD = 20
#: A column is skewed beyond this skewness, and a table if this share of its numeric columns is.
_SKEWED, _SKEWED_SHARE = 3, 0.25
_SAMPLE_ROWS, _FEWEST_ROWS, _NOTED_COLUMNS = 5000, 30, 3


def scale_notes(data: Dataset, scale: str) -> list[str]:
    """Return the notes for a data set that is about to be encoded."""
    notes = [
        f"Column {quoted(feature.name)} has {len(feature.categories or ()):,} categories: at most the "
        f"{MOST_CATEGORIES:,} commonest are told apart, and the rest are pooled."
        for feature in map(data.features.__getitem__, categorical_columns(data.features))
        if len(feature.categories or ()) > MOST_CATEGORIES
    ]
    applied, is_wide_sparse = scale_that_applies(data.X, data.features, scale), _is_wide_sparse(data)
    if scale == "auto" and (is_wide_sparse or columns_of_kind(data.features, "text")):
        return [*notes, f"With sparse rows or text, {argument('scale', 'auto')} is the same as standard."]
    if scale == "auto" and scale_that_applies(data.X, data.features, "learned") != "learned":
        return [*notes, "There are too many columns to learn a metric, so auto chooses between standard and robust."]
    if applied == "none" != scale:
        return [*notes, "The rows have length 1, as embeddings do, so they are not scaled: that would blur them."]
    if applied != scale:
        cause = "would make sparse rows dense" if is_wide_sparse else "needs a table of a few hundred columns at most"
        return [*notes, f"{argument('scale', scale)} {cause}, so the scaling is {applied}."]
    if scale in ("standard", "minmax") and not is_wide_sparse and data.y.size >= _FEWEST_ROWS:
        with warnings.catch_warnings(action="ignore"):
            return notes + _tail_notes(data)
    return notes


def _is_wide_sparse(data: Dataset) -> bool:
    return bool(sparse.issparse(data.X) and data.X.shape[1] > NARROW)


def _tail_notes(data: Dataset) -> list[str]:
    """Name the wild cells; or else the skewed columns, if there are many."""
    X = numbers_of(data.X, data.features)
    X = X.toarray() if sparse.issparse(X) else X
    if not X.size:
        return []
    names = [data.features[column].name for column in numeric_columns(data.features)]
    sample = X[:: 1 + len(X) // _SAMPLE_ROWS].astype(float)
    quantile = np.nanquantile if np.isnan(sample).any() else np.quantile
    least, low, median, high, most = quantile(sample, [0.01, 0.05, 0.5, 0.95, 0.99], axis=0)
    bulk = np.where(high > low, high - low, most - least)
    farthest = np.maximum(np.fmax.reduce(X, axis=0) - median, median - np.fmin.reduce(X, axis=0))
    suspects = np.flatnonzero((bulk > 0) & (farthest > _WILD * bulk))
    wild = [column for column in suspects if np.nanstd(X[:, column], dtype=float) > bulk[column]]
    advice = f"{argument('scale', 'robust')} limits the harm, and {argument('scale', 'auto')} chooses a scaling."
    if wild:
        cells = [_wild_cells(names[j], X[:, j], np.abs(X[:, j] - median[j]), _WILD * bulk[j]) for j in wild]
        more = f"; and others in {counted(len(wild) - _NOTED_COLUMNS, 'more column')}" * (len(wild) > _NOTED_COLUMNS)
        return [f"Wild cells squash the rest of their column: {'; '.join(cells[:_NOTED_COLUMNS])}{more}. {advice}"]
    skewness = np.nanmean(((sample - np.nanmean(sample, axis=0)) / np.nanstd(sample, axis=0)) ** 3, axis=0)
    # A rare flag is skewed too, but no scaling mends that.
    skewed = [
        names[column] for column in np.flatnonzero((np.abs(skewness) > _SKEWED) & (low < median) & (median < high))
    ]
    if len(skewed) >= _SKEWED_SHARE * len(names):
        return [f"Columns with a long tail: {listing(skewed)}. {argument('scale', 'auto')} may score better."]
    return []


def _wild_cells(name: str, values: Array, distances: Array, limit: float) -> str:
    rows = np.flatnonzero(distances > limit)
    shown = ", ".join(f"{values[row]:g} in row {row + 1:,}" for row in np.sort(rows[np.argsort(-distances[rows])[:3]]))
    return f"{quoted(name)} has {shown}" + (f" and {rows.size - 3:,} more" if rows.size > 3 else "")
