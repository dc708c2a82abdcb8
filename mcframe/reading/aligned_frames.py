"""Reading a data frame, a dict or an array as rows with the features of training."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.reading.align import ColumnAligner, are_named, columns_by_name, decoded, spellings_of
from mcframe.reading.formats.layout import SAMPLE_ROWS
from mcframe.reading.frame_columns import (
    FrameColumns,
    cells_of,
    column_keys,
    holds_text,
    matrix,
    place,
    two_dimensional,
)
from mcframe.reading.notes import Notes
from mcframe.reading.records import are_flat_texts, as_frame, object_rows, one_column
from mcframe.reading.table import names
from mcframe.reading.table.cells import Cells, Notation, decimal_mark, decimal_mark_of_amounts, is_number, texts_of
from mcframe.reading.table.columns import Column, Feature
from mcframe.reading.table.numbered import categorical_columns, columns_of_kind
from mcframe.runtime.arrays import Rows
from mcframe.runtime.errors import InputError, counted, listing, quoted


def _as_table(X: Any, features: Sequence[Feature]) -> Any:
    """Dress dicts, and the flat list that stands for a lone text feature, as a frame."""
    if len(features) == 1 and features[0].kind == "text" and are_flat_texts(X):
        return one_column(features[0].name, X)
    return as_frame(X, features)


def aligned_rows(X: Any, features: Sequence[Feature], reading: Mapping[str, Any], notes: Notes) -> Rows:
    """Convert a frame by its column names, or an array by position, to rows with the training set's features.

    ``reading`` is the training set's, whose decimal mark and words for "missing" apply here too.
    """
    if columns_of_kind(features, "object"):
        return object_rows(X)
    X, texts = _as_table(X, features), columns_of_kind(features, "text")
    trained, missing = reading.get("decimal"), tuple(reading.get("missing", ()))
    if not hasattr(X, "columns") and not holds_text(X):
        rows = sparse.csr_array(two_dimensional(X)) if sparse.issparse(X) else two_dimensional(np.asarray(X))
        _require_width(rows.shape[1], features)
        if texts:
            raise InputError(f"Feature {quoted(features[texts[0]].name)} is text, and these rows hold only numbers.")
        _require_codes(rows, features)
        rows = rows if rows.dtype.kind == "f" else rows.astype(float)
        if missing and not sparse.issparse(rows):
            is_number_column = [feature.categories is None and not feature.kind for feature in features]
            return np.where(is_number_column, Notation(trained, missing).without_missing(rows), rows)
        return rows
    series = _series_of(X, features)
    _require_width(len(series), features)
    columns = list(map(cells_of, series))
    for index in columns_of_kind(features, "date") if hasattr(X, "columns") else ():
        columns[index] = texts_of(columns[index])  # Only in an array is a number the days since 1970.
    for index, feature in enumerate(features if texts and isinstance(X, np.ndarray) else ()):
        if feature.kind != "text" and all(isinstance(cell, float) for cell in series[index]):  # As in `Dataset.X`.
            _require_codes(values := series[index].astype(float)[:, None], [feature])
            columns[index] = decoded(feature, values[:, 0])
    numeric = [index for index, feature in enumerate(features) if feature.categories is None and not feature.kind]
    written = [index for index in numeric if not isinstance(columns[index], np.ndarray)]
    strings = [cell for index in written for cell in np.asarray(series[index])[:SAMPLE_ROWS] if isinstance(cell, str)]
    decimal = _decimal_mark(strings, trained, notes)
    for index in written if decimal == "," else ():
        columns[index] = _with_decimal_commas(series[index])
    aligner = ColumnAligner(features, Notation(decimal, missing), notes, reading.get("numeric", ()), in_file=False)
    return aligner.rows(columns, place)


def _decimal_mark(strings: Sequence[str], trained: str | None, notes: Notes) -> str:
    """Return the mark that numbers written as text show, or else that of training."""
    shown = decimal_mark(strings) or decimal_mark_of_amounts(strings)
    if not shown and trained == "," and (unclear := [text for text in strings if re.search(r"\d\.\d{3}", text)]):
        notes.add(
            f"The point in {quoted(unclear[0])} is read as a thousands separator, since the training file had decimal "
            "commas. If it is a decimal point, give a number in place of the text."
        )
    return shown or trained or "."


def _with_decimal_commas(series: Any) -> Cells:
    """Write the numbers that stand among texts as those are written, so that their points separate no thousands."""
    pairs = zip(np.asarray(series), cells_of(series), strict=True)
    return [text if isinstance(cell, str) else text.replace(".", ",") for cell, text in pairs]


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
