"""Reading data frames, and arrays that hold text: for training, and as later rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Rows
from mcframe.data.align import ColumnAligner, are_named, columns_by_name, decoded, spellings_of
from mcframe.data.frame_columns import FrameColumns, cells_of, column_keys, matrix, place, two_dimensional
from mcframe.data.inference.exclusions import (
    COPY,
    DATES,
    FREE_TEXT,
    IDENTIFIERS,
    ONLY_COPIES,
    ROW_NUMBERS,
    left_out_notes,
    lone_texts,
    reason_to_leave_out,
)
from mcframe.data.inference.features import feature_matrix
from mcframe.data.inference.kinds import as_dates, holds_dates, note_amounts, with_amounts
from mcframe.data.inference.leaks import leak_notes
from mcframe.data.notes import Notes
from mcframe.data.records import are_flat_texts, as_frame, object_rows, one_column
from mcframe.data.table import names, vectors
from mcframe.data.table.cells import Notation, is_number, texts_of
from mcframe.data.table.columns import Column, Feature, are_copies
from mcframe.data.table.numbered import categorical_columns, columns_of_kind
from mcframe.errors import InputError, argument
from mcframe.messages import counted, listing, quoted


def holds_text(X: Any) -> bool:
    """Tell whether rows need more than a conversion to floats."""
    if hasattr(X, "columns"):
        return not all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in getattr(X, "dtypes", [None]))
    return not sparse.issparse(X) and matrix(X).dtype.kind in "OUS"


def read_frame(
    X: Any, y: Array, text: Sequence[str], use: Sequence[str], notes: Notes
) -> tuple[Array, tuple[Feature, ...], dict[str, str]]:
    """Return the rows as numbers, the features and the columns left out.

    Every column of numbers is used, but for a copy of the label.
    """
    frame = FrameColumns(X)
    as_text, used = ({names.find(name, frame.names) for name in given} for given in (text, use))
    columns, ignored = [], {}
    for index, (name, series) in enumerate(zip(frame.names, frame.series(), strict=True)):
        declared = str(getattr(series, "dtype", "")).lower().startswith(("categor", "enum")) or None
        column = Column.of(name, cells_of(series), Notation(), declared)
        if index in as_text:
            column = replace(column, kind="text")
        elif index in used and holds_dates(column):
            column = as_dates(column, None, place, in_file=False)
        columns.append(column := with_amounts(column))
        note_amounts(column, notes, in_file=False)
        if index not in as_text | used | frame.spread and (reason := _reason(column, np.asarray(series))):
            ignored[name] = reason
    own = [column for index, column in enumerate(columns) if index not in frame.spread]
    if frame.are_named:
        copies = copies_among([c for j, c in enumerate(columns) if j not in as_text | used | frame.spread], y)
        others = (column for column in columns if column.name not in ignored and column.name not in copies)
        if copies and (FREE_TEXT in ignored.values() or any(column.varies for column in others)):
            ignored |= dict.fromkeys(copies, COPY)
        elif copies:
            notes.add(ONLY_COPIES)
    if len(ignored) == len(columns):
        columns = lone_texts(columns, ignored, notes)
        ignored = {column.name: ignored[column.name] for column in columns if not column.kind}
    if not (kept := [column for column in columns if column.name not in ignored]):
        raise InputError(f"X has no column that could be a feature. {' '.join(left_out_notes(ignored, ''))}".strip())
    as_words = f" {argument('text', ...)} makes a column a text feature."
    notes.add(*left_out_notes(ignored, f" {argument('use', ...)} keeps a column.", as_words))
    note_leaks([column for column in own if column in kept], y, notes)
    return *feature_matrix(kept, place, notes, in_file=False), ignored


def copies_among(columns: Sequence[Column], y: Array) -> list[str]:
    """Return the names of the columns that only respell the label."""
    label = Column.of("", np.unique(y.astype(str), return_inverse=True)[1].astype(float), Notation())
    return [column.name for column in columns if column.cells.size == y.size and are_copies(label, column)]


def has_copy_of(X: Any, y: Array) -> bool:
    """Tell whether a frame of numbers has a column that only respells the label."""
    frame = FrameColumns(X)
    return bool(copies_among([Column.of("", cells_of(series), Notation()) for series in frame.series()], y))


def note_leaks(columns: Sequence[Column], y: Array, notes: Notes) -> None:
    """Note the columns that the caller chose as features, but that look like identifiers or give the label away."""
    others = []
    for column in columns:
        reason = reason_to_leave_out(column) if column.is_numeric and not column.kind else None
        if reason in (ROW_NUMBERS, IDENTIFIERS):
            name = quoted(column.name)
            notes.add(f"Column {name} looks like {reason}, which can leak the label: if so, drop it from X.")
        elif column.cells.size == y.size:
            others.append(column)
    notes.add(*leak_notes(others, y, "drop it from X"))


def _reason(column: Column, values: Array) -> str | None:
    """Return why a column is no feature. Numbers and declared categories are the caller's choice, and stay."""
    if values.dtype.kind == "O" and any(vectors.is_list(cell) or isinstance(cell, dict) for cell in values[:1000]):
        return vectors.NESTED
    reason = DATES if values.dtype.kind == "M" else reason_to_leave_out(column)
    given_as_text = (
        column.texts is not None and column.notation.unit is None and all(isinstance(cell, str) for cell in values[:20])
    )
    is_chosen = (column.is_numeric and not given_as_text) or (column.categorical and reason != DATES)
    return None if is_chosen else reason


def _as_table(X: Any, features: Sequence[Feature]) -> Any:
    """Dress dicts, and the flat list that stands for a lone text feature, as a frame."""
    if len(features) == 1 and features[0].kind == "text" and are_flat_texts(X):
        return one_column(features[0].name, X)
    return as_frame(X, features)


def aligned_rows(X: Any, features: Sequence[Feature], notes: Notes) -> Rows:
    """Convert a frame by its column names, or an array by position, to rows with the training set's features."""
    if columns_of_kind(features, "object"):
        return object_rows(X)
    X, texts = _as_table(X, features), columns_of_kind(features, "text")
    if not hasattr(X, "columns") and not holds_text(X):
        rows = sparse.csr_array(two_dimensional(X)) if sparse.issparse(X) else two_dimensional(np.asarray(X))
        _require_width(rows.shape[1], features)
        if texts:
            raise InputError(f"Feature {quoted(features[texts[0]].name)} is text, and these rows hold only numbers.")
        _require_codes(rows, features)
        return rows if rows.dtype.kind == "f" else rows.astype(float)
    series = _series_of(X, features)
    _require_width(len(series), features)
    columns = list(map(cells_of, series))
    for index in columns_of_kind(features, "date") if hasattr(X, "columns") else ():
        columns[index] = texts_of(columns[index])  # Only in an array is a number the days since 1970.
    for index, feature in enumerate(features if texts and isinstance(X, np.ndarray) else ()):
        if feature.kind != "text" and all(isinstance(cell, float) for cell in series[index]):  # As in `Dataset.X`.
            _require_codes(values := series[index].astype(float)[:, None], [feature])
            columns[index] = decoded(feature, values[:, 0])
    return ColumnAligner(features, Notation(), notes, in_file=False).rows(columns, place)


def _series_of(X: Any, features: Sequence[Feature]) -> list[Any]:
    """Return the columns of the features if they can be found by name, and else all."""
    frame, keys, wanted = FrameColumns(X), column_keys(X), [feature.name for feature in features]
    if keys and set(keys) == set(range(len(frame.names))):  # pandas numbers the columns of an array from 0.
        if not are_named(features):
            return frame.series(np.argsort(keys).tolist())
        if set(wanted) <= set(map(str, keys)):
            return frame.series([keys.index(int(name)) for name in wanted])
    if frame.are_named and (are_named(features) or set(wanted) <= set(frame.names)):
        source = "The data frame" if hasattr(X, "shape") else "The dict"
        return frame.series(columns_by_name(features, frame.names, source))
    return frame.series()


def relearnt_features(X: Any, features: Sequence[Feature]) -> tuple[Feature, ...] | None:
    """Return the features with the categories that these rows have, or None if the rows lack some of the columns."""
    if columns_of_kind(features, "object"):
        return tuple(features)
    X = _as_table(X, features)
    if hasattr(X, "columns") and (frame := FrameColumns(X)).are_named:
        has_all = None not in names.match([feature.name for feature in features], frame.names)
    else:
        has_all = (X if hasattr(X, "shape") else matrix(X)).shape[1:] == (len(features),)
    if not has_all or not (categorical_columns(features) and (hasattr(X, "columns") or holds_text(X))):
        return tuple(features) if has_all else None

    def relearnt(feature: Feature, series: Any) -> Feature:
        if isinstance(X, np.ndarray) and columns_of_kind(features, "text") and set(map(type, series)) == {float}:
            return feature  # These are codes, as in `Dataset.X`.
        # A category keeps its old spelling, and one that was declared stays one even if it reads "NA".
        column = Column.of(feature.name, cells_of(series), Notation()).as_text()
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
