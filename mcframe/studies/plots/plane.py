"""The plane that is drawn, and the parameters with which a model is trained on it.

This is the one-standard-error rule, with the number of support vectors as the measure of a model's size. The best score
alone often goes to a kernel so narrow that every row is a support vector, which shows nothing of the method.
"""

import contextlib
import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

from mcframe.model.encoding.screening import Labelled
from mcframe.model.inputs import require_finite
from mcframe.model.options import components_of
from mcframe.model.preprocessing import Preprocessor
from mcframe.model.scale_choice import default_scale
from mcframe.plugin.component import Ladder, SearchContext
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Feature
from mcframe.runtime.arrays import Array, Rows, dense
from mcframe.runtime.errors import InputError, unknown
from mcframe.search.candidates import Candidate
from mcframe.search.fold import Fold
from mcframe.search.race import Choice
from mcframe.search.run import search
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
        X = dense(X)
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
    scale = default_scale(X, features) if evaluation.scale == "auto" else evaluation.scale
    return Preprocessor.fit(X, features, scale, Labelled.of(labels, seed=evaluation.seed))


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


def sparsest_params(
    candidates: Sequence[Candidate], fold: Fold, evaluation: EvaluationSettings
) -> list[dict[str, Any]]:
    """Search the parameters of a family of candidates on a fold's training rows, and return the setting of each."""
    rows = fold.split.train
    choices = search(candidates, fold.dataset, rows, evaluation)
    # A search drops a setting as soon as it cannot win, though it may be as good. Listed values run on every fold.
    listed = [_with_values_listed(*pair, fold.X_train) for pair in zip(candidates, choices, strict=True)]
    if any(own.listed.keys() != given.listed.keys() for own, given in zip(listed, candidates, strict=True)):
        choices = search(listed, fold.dataset, rows, evaluation)
    return [_sparsest(*pair, fold) for pair in zip(candidates, choices, strict=True)]


def _with_values_listed(candidate: Candidate, choice: Choice, X: Rows) -> Candidate:
    """List the values that the search tried, and wider kernels for a strategy that is searched on narrow ones."""
    if not choice.surface:
        return candidate
    tried: dict[str, list[Any]] = {path: [] for path in choice.surface[0]["params"] if path not in candidate.listed}
    for setting in choice.surface:
        for path, values in tried.items():
            if setting["params"][path] not in values:
                values.append(setting["params"][path])
    components = components_of(candidate.build(choice.params))
    if components.strategy.narrow_kernel:
        for name, space in components.kernel.search_space(SearchContext(X, narrow=False)).items():
            if (path := f"kernel__{name}") in tried and isinstance(space, Ladder):
                tried[path] = sorted({*tried[path], *_extended(space, tried[path])})
    return replace(candidate, listed={**candidate.listed, **tried})


def _extended(ladder: Ladder, others: Sequence[float]) -> list[float]:
    """Continue a ladder in its own steps until it meets the other values."""
    values = sorted(set(ladder.values))
    if len(values) > 1 and min(values[0], *others) > 0:
        step = values[1] / values[0]
        while values[-1] * step < min(others):
            values.append(values[-1] * step)
        while values[0] / step > max(others):
            values.insert(0, values[0] / step)
    return values


def _sparsest(candidate: Candidate, choice: Choice, fold: Fold) -> dict[str, Any]:
    """Fit each setting that is within a standard error of the best accuracy. Of equally sparse ones, the best wins."""
    if len(choice.surface) < 2:
        return choice.params
    ranked = sorted(choice.surface, key=lambda setting: -round(setting["score"], 12))
    best, rows = ranked[0]["score"], fold.split.train.size
    # One more error is counted, so that a perfect score is not taken as certain.
    lowest = best - math.sqrt(best * (1 - best) / rows + 1 / rows**2)
    sparsest, fewest = choice.params, math.inf
    for params in (choice.params | setting["params"] for setting in ranked if setting["score"] >= lowest):
        with contextlib.suppress(InputError):  # A setting may suit the inner folds and not all the rows.
            fitted = fold.with_empty_cache().fit(candidate.build(params))
            if fitted.n_vectors is None:
                return choice.params
            if fitted.status != "not converged" and fitted.n_vectors < fewest:
                sparsest, fewest = params, fitted.n_vectors
    return sparsest
