"""The optional features of the default model: spare columns of dates and text, and numbers that are dates."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from mcframe.model.encoding.times import day_length
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Feature, are_named, columns_of_kind
from mcframe.reading.roles.kinds import as_dates
from mcframe.runtime.errors import InputError

#: No smaller number is taken for a date, so the first row spares most columns a closer look.
_LEAST_DATE = 30_000


def with_spare(data: Dataset, only: Sequence[Feature] | None = None) -> Dataset:
    """Return the data set with its spare columns, or those of ``only``, as features, and the optional ones marked."""
    if sparse.issparse(data.X) or not (data.spare or are_named(data.features)):
        return data
    features, cells = list(data.features), [data.X]
    for position, feature in enumerate(features):
        if feature.kind == "text":
            features[position] = replace(feature, is_optional=len(columns_of_kind(features, "text")) < len(features))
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
            with contextlib.suppress(InputError):  # With --use, the user is asked how to read them.
                days = as_dates(column, column.dates[0], str, True)
                features.append(Feature(name, None, "date", None, *days.dates, is_optional=True))
                cells.append(days.cells[:, None])
        elif day_length(feature := Feature(name, is_optional=True), column.numbers) is not None:
            features.append(feature)
            cells.append(column.numbers[:, None])
    added = {one.name for one in features[len(data.features) :]}
    ignored = {name: why for name, why in data.ignored.items() if name not in added}
    X = np.hstack(cells) if added else data.X
    return replace(data, X=X, features=tuple(features), ignored=ignored, spare={})
