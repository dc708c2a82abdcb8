"""The optional features of the default model: spare columns of dates and text, and numbers that are dates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from mcframe.model.encoding.screening import Labelled
from mcframe.model.encoding.times import DIGITS, as_days, day_length, useful_parts
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Feature, are_named
from mcframe.reading.roles.kinds import as_dates
from mcframe.runtime.errors import InputError, Note, quoted

#: No smaller number is taken for a date, so the first row spares most columns a closer look.
_LEAST_DATE = 30_000


def with_spare(data: Dataset, only: Sequence[Feature] | None = None) -> Dataset:
    """Return the data set with its spare columns, or those of ``only``, as features, and the optional ones marked."""
    if sparse.issparse(data.X) or not (data.spare or are_named(data.features)):
        return data
    features, cells, notes = list(data.features), [data.X], list(data.notes)
    for position, feature in enumerate(features):
        if feature.kind == "text":
            features[position] = replace(feature, is_optional=len(features) + len(data.spare) > 1)
        elif feature.categories is None and not feature.kind and not abs(data.X[0, position]) < _LEAST_DATE:
            is_date = day_length(feature, data.X[:, position].astype(float)) is not None
            features[position] = replace(feature, is_optional=is_date)
    for name, column in data.spare.items():
        if only is not None and all(one.name != name for one in only):
            continue
        if column.kind == "text":
            features.append(Feature(name, kind="text", is_optional=True))
            cells.append(column.strings()[:, None])
        elif not column.is_numeric:
            try:
                days = as_dates(column, column.dates[0], str, "format" in data.reading, is_lenient=True)
            except InputError as error:
                notes.append(Note(f"Column {quoted(name)} is not tried as a feature. {error}", error.code))
                continue
            features.append(Feature(name, None, "date", None, *days.dates, is_optional=True))
            cells.append(days.cells[:, None])
        elif day_length(feature := Feature(name, is_optional=True), column.numbers) is not None:
            features.append(feature)
            cells.append(column.numbers[:, None])
    if notes == list(data.notes) and not any(one.is_optional for one in features):
        return data
    added = {one.name for one in features[len(data.features) :]}
    ignored = {name: why for name, why in data.ignored.items() if name not in added}
    X = np.hstack(cells) if added else data.X
    return replace(data, X=X, features=tuple(features), ignored=ignored, spare={}, notes=tuple(notes))


def may_add_to_text(data: Dataset) -> bool:
    """Say whether a table of one text has another text beside it, or a date that may help. Each fold tests it again."""
    wider, labelled = with_spare(data), Labelled.of(data.y)
    for position, feature in enumerate(wider.features[1:], 1):
        if feature.kind == "text":
            return True
        values = wider.X[:, position].astype(float)
        if any(useful_parts(feature, as_days(values, day_length(feature, values) or DIGITS), labelled)):
            return True
    return False
