"""The two dimensions in which a data set is drawn."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

from mcframe.engine.training.links import Links
from mcframe.model.inputs import require_finite
from mcframe.model.preprocessing import Preprocessor
from mcframe.model.scale_choice import choose_scale, default_scale
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Feature
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, unknown
from mcframe.search.splits import EvaluationSettings


@dataclass(frozen=True, eq=False)
class Plane:
    """Labelled points, in the units of the axes."""

    points: Array
    labels: Array
    #: From the units of the axes to those that a model is trained in.
    encode: Callable[[Array], Array]
    names: tuple[str, str]
    #: Which dimensions and rows these are, to follow "drawn on".
    description: str


def plane_of(data: Dataset, rows: Array, features: Sequence[str | int] | None, evaluation: EvaluationSettings) -> Plane:
    """Two named features; else the only two; else the first two principal components of the encoded rows."""
    which = f" ({rows.size:,} of {data.y.size:,} rows)" if rows.size < data.y.size else ""
    X, labels = data.X[rows], data.y[rows]
    if features is None and len(data.features) == 2 and all(map(_is_axis, data.features)):
        features = (0, 1)
    if features is not None:
        columns = _columns(data, features)
        X, (first, second) = X[:, columns], (data.features[column] for column in columns)
        X = X.toarray() if sparse.issparse(X) else X
        points = require_finite(Preprocessor.fit(X, (first, second), "none").transform(X))
        encode = _encoding(points, (first, second), labels, evaluation).transform
        count = "its two features" if len(data.features) == 2 else f"two of its {len(data.features):,} features"
        return Plane(points, labels, encode, (first.name, second.name), count + which)
    X = require_finite(_encoding(X, data.features, labels, evaluation).transform(X))
    if min(X.shape) < 2 or not abs(X[1:] - X[:-1]).max():
        raise InputError(f"{data.name} does not span a plane: a picture needs two features, and rows that differ.")
    X = X.toarray() if sparse.issparse(X) and min(X.shape) == 2 else X
    components = PCA(2, random_state=evaluation.seed).fit(X)
    shares = components.explained_variance_ratio_
    names = [f"principal component {k + 1} ({shares[k]:.0%} of variance)" for k in (0, 1)]
    description = f"two principal components of its {len(data.features):,} features{which}"
    return Plane(components.transform(X), labels, np.asarray, (names[0], names[1]), description)


def _encoding(X: Rows, features: Sequence[Feature], labels: Array, evaluation: EvaluationSettings) -> Preprocessor:
    scale, classes = evaluation.scale, np.unique(labels, return_inverse=True)[1]
    scale = (
        choose_scale(X, features, classes, Links(), evaluation.seed)
        if scale == "auto"
        else scale or default_scale(X, features)
    )
    return Preprocessor.fit(X, features, scale, classes, evaluation.seed)


def _is_axis(feature: Feature) -> bool:
    return feature.categories is None and feature.kind not in ("text", "object", "date")


def _columns(data: Dataset, features: Sequence[str | int]) -> list[int]:
    names = [feature.name for feature in data.features]
    columns = []
    for given in [features] if isinstance(features, str | numbers.Integral) else features:
        if isinstance(given, numbers.Integral) and 0 <= int(given) < len(names):
            columns.append(int(given))
        elif given in names:
            columns.append(names.index(str(given)))
        else:
            raise unknown("feature", given, names[:50])
        if not _is_axis(feature := data.features[columns[-1]]):
            held = {"text": "text", "object": "objects", "date": "dates"}.get(feature.kind, "categories")
            raise InputError(f"The feature {given!r} holds {held}, and an axis needs numbers: choose a numeric one.")
    if len(columns) != 2 or columns[0] == columns[1]:
        raise InputError(f"A picture needs two different features, not {features!r}.")
    return columns
