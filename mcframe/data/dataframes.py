"""Reading data frames, and arrays that hold text, without importing any library of frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Rows
from mcframe.data.align import ColumnAligner, are_named, columns_by_name, spellings_of
from mcframe.data.inference.exclusions import IDENTIFIERS, ROW_NUMBERS, left_out_notes, reason_to_leave_out
from mcframe.data.inference.features import feature_matrix
from mcframe.data.notes import Notes
from mcframe.data.table import names
from mcframe.data.table.cells import Cells, Notation, is_number, text_of
from mcframe.data.table.columns import Column, Feature
from mcframe.data.table.numbered import categorical_columns
from mcframe.errors import InputError
from mcframe.messages import counted, listing, quoted


def column_names(X: Any) -> tuple[str, ...] | None:
    """Return the names of a frame's columns, or None for an array or a frame whose columns are only numbered."""
    given = list(getattr(X, "column_names", getattr(X, "columns", ())))
    return None if given == list(range(len(given))) else names.unique_names(list(map(str, given)))


def holds_text(X: Any) -> bool:
    """Tell whether rows need more than a conversion to floats."""
    if hasattr(X, "columns"):
        return not all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in getattr(X, "dtypes", [None]))
    return not sparse.issparse(X) and _matrix(X).dtype.kind in "OUS"


def _matrix(X: Any) -> Array:
    """Convert rows to an array that keeps the type of each cell."""
    try:
        array = np.asarray(X)
    except ValueError:
        raise InputError("The rows differ in length: give every row one value for each feature.") from None
    # NumPy would turn the numbers and None in a list into text, along with its words.
    return np.asarray(X, dtype=object) if array.dtype.kind in "US" else array


def _series(X: Any, positions: Sequence[int] | None = None) -> list[Any]:
    """Return the columns of a frame or an array: all, or those at some positions."""
    if hasattr(X, "iloc") and X.ndim == 2:
        return [X.iloc[:, index] for index in positions or range(X.shape[1])]
    if hasattr(X, "columns"):
        keys = list(getattr(X, "column_names", X.columns))
        return [X[keys[index]] for index in positions or range(len(keys))]
    return list(_two_dimensional(_matrix(X)).T)


def _two_dimensional(X: Rows) -> Rows:
    if X.ndim != 2:
        raise InputError(f"Rows must come as a table of two dimensions, not of shape {X.shape}: one row is [[...]].")
    return X


def _cells(series: Any) -> Cells:
    values = np.asarray(series)
    return values.astype(float) if values.dtype.kind in "fiu" else list(map(text_of, values))


def _place(row: int) -> str:
    return f"X, row {row}"


def read_frame(X: Any, notes: Notes) -> tuple[Array, tuple[Feature, ...], dict[str, str]]:
    """Return the rows as numbers, the features and the columns left out. Every column of numbers is used."""
    every = _series(X)
    kept, ignored = [], {}
    for name, series in zip(column_names(X) or names.positions(len(every)), every, strict=True):
        declared = str(getattr(series, "dtype", "")).lower().startswith(("categor", "enum")) or None
        column = Column.of(name, _cells(series), Notation(), declared)
        reason = "dates" if np.asarray(series).dtype.kind in "mM" else reason_to_leave_out(column)
        given_as_text = column.texts is not None and all(isinstance(cell, str) for cell in np.asarray(series)[:20])
        if reason and (given_as_text or not column.is_numeric) and (not declared or reason == "dates"):
            ignored[name] = reason
        else:
            kept.append(column)
    if not kept:
        raise InputError(f"X has no column that could be a feature. {' '.join(left_out_notes(ignored, ''))}".strip())
    notes.add(*left_out_notes(ignored, " A column of dtype category is kept."))
    for column in kept:
        notes.add(*leak_warning(column))
    return *feature_matrix(kept, _place, notes, in_file=False), ignored


def leak_warning(column: Column) -> list[str]:
    """Return a note if a column that the caller chose as a feature looks like row numbers or identifiers."""
    reason = reason_to_leave_out(column) if column.is_numeric else None
    if reason not in (ROW_NUMBERS, IDENTIFIERS):
        return []
    return [f"Column {quoted(column.name)} looks like {reason}, which can leak the label: if so, drop it from X."]


def aligned_rows(X: Any, features: Sequence[Feature], notes: Notes) -> Rows:
    """Convert a frame by its column names, or an array by position, to rows with the training set's features."""
    if not hasattr(X, "columns") and not holds_text(X):
        rows = sparse.csr_array(_two_dimensional(X)) if sparse.issparse(X) else _two_dimensional(np.asarray(X))
        _require_width(rows.shape[1], features)
        _require_codes(rows, features)
        return rows if rows.dtype.kind == "f" else rows.astype(float)
    series = _series_of(X, features)
    _require_width(len(series), features)
    aligner = ColumnAligner(features, Notation(), notes, in_file=False)
    return aligner.rows(list(map(_cells, series)), _place)


def _series_of(X: Any, features: Sequence[Feature]) -> list[Any]:
    """Return the columns of the features if they can be found by name, and else all."""
    present = column_names(X)
    if present and (are_named(features) or {feature.name for feature in features} <= set(present)):
        return _series(X, columns_by_name(features, present, "The data frame" if hasattr(X, "shape") else "The dict"))
    return _series(X)


def relearnt_features(X: Any, features: Sequence[Feature]) -> tuple[Feature, ...] | None:
    """Return the features with the categories that these rows have, or None if the rows lack some of the columns."""
    if present := column_names(X):
        has_all = None not in names.match([feature.name for feature in features], present)
    else:
        has_all = (X if hasattr(X, "shape") else _matrix(X)).shape[1:] == (len(features),)
    if not has_all or not (categorical_columns(features) and (hasattr(X, "columns") or holds_text(X))):
        return tuple(features) if has_all else None

    def relearnt(feature: Feature, series: Any) -> Feature:
        # A category keeps its old spelling, and one that was declared stays one even if it reads "NA".
        column = Column.of(feature.name, _cells(series), Notation()).as_text()
        known, texts = spellings_of(feature, ()), column.texts or ()
        kept = {(feature.categories or ())[known[text]] for text in texts if known.get(text, -1) >= 0}
        return Feature(feature.name, tuple(sorted(kept | set(column.categories[0]) - known.keys())))

    pairs = zip(features, _series_of(X, features), strict=True)
    return tuple(feature if feature.categories is None else relearnt(feature, series) for feature, series in pairs)


def _require_width(width: int, features: Sequence[Feature]) -> None:
    if width != len(features):
        raise InputError(
            f"The rows have {counted(width, 'column')}, and training used {len(features):,}: give "
            f"{listing(feature.name for feature in features)}, in that order."
        )


def _require_codes(rows: Rows, features: Sequence[Feature]) -> None:
    """Refuse an array of numbers in which a category's code could be mistaken for a category that is a number."""
    coded = {index: feature.categories for index, feature in enumerate(features) if feature.categories is not None}
    could_be_values = all(is_number(text) for categories in coded.values() for text in categories)
    for index, categories in coded.items():
        values = rows[:, [index]].toarray() if sparse.issparse(rows) else rows[:, index]
        unclear = could_be_values and categories != tuple(map(str, range(len(categories))))
        if unclear or not np.isin(values[~np.isnan(values)], range(len(categories) + 1)).all():
            raise InputError(
                f"Feature {quoted(features[index].name)} holds the categories {listing(categories)}, "
                "which an array of numbers does not name clearly: pass a data frame, an array of dtype object, "
                "a path, or what mcframe.read returns."
            )
