"""The setting to draw: the one with the fewest support vectors, among those that the search cannot tell apart.

This is the one-standard-error rule, with the number of support vectors as the measure of a model's size. The best score
alone often goes to a kernel so narrow that every row is a support vector, which shows nothing of the method.
"""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mcframe.model.components import components_of
from mcframe.plugin.component import Ladder, SearchContext
from mcframe.runtime.arrays import Rows
from mcframe.runtime.errors import InputError
from mcframe.search.candidates import Candidate
from mcframe.search.fold import Fold
from mcframe.search.race import Choice
from mcframe.search.run import search
from mcframe.search.splits import EvaluationSettings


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
