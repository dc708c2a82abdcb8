"""Running a search: taking the races of candidates that share their machines through the inner folds together.

Candidates that share their machines go through the grid in lockstep, so each setting is trained once for them all.
"""

import contextlib
import itertools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mcframe.engine.training.fit import Fit, fit_path, predict_together
from mcframe.model.classifier import set_fit
from mcframe.plugin.component import cache_key
from mcframe.runtime.arrays import Array, as_given
from mcframe.runtime.errors import InputError, listing
from mcframe.runtime.memory import cache_bytes
from mcframe.search.absent_classes import scorable_inner_folds
from mcframe.search.candidates import Candidate, families
from mcframe.search.fold import Fold, KeptFits
from mcframe.search.grid import Axis, Point, axes_of, from_the_middle, with_class_weights, without_final_params
from mcframe.search.metrics import score_labels
from mcframe.search.race import Choice, Race, Trial
from mcframe.search.splits import EvaluationSettings, Split, SplitDataset, stratified_sample

#: The fraction of a search's progress that comes before any widening.
_FIRST_ROUND = 0.9
#: Beyond so many rows a search sees a quarter of them, which chooses as well; but at least half this, and at most that.
_SAMPLED_FROM_ROWS, _LARGEST_SAMPLE = 24_000, 30_000
#: The sample has so many rows of a rare class, if there are so many.
_FEWEST_OF_A_CLASS = 12
#: The metrics in which a rare class counts as much as a common one.
_BY_CLASS = ("balanced-accuracy", "macro-f1")


def try_path(fold: Fold, path: Sequence[tuple[Candidate, Mapping[str, Any]]], kept: KeptFits | None) -> list[Trial]:
    """Fit and score each candidate with its parameters. A setting that fails or is declined harms no other."""
    settings = [candidate.setting(params) for candidate, params in path]
    fits = fit_path(fold.training_set(settings[0]), [setting.components for setting in settings])
    predicted = _predicted(fold, [one for one in fits if isinstance(one, Fit)])
    trials = []
    for (candidate, params), one in zip(path, fits, strict=True):
        try:
            if isinstance(one, InputError):
                raise one
            if callable(fold.metric):  # Only a scorer needs an estimator.
                score, credits = fold.score(set_fit(candidate.build(params), one), np.empty(0)), None
            else:
                score, credits = _scored(fold, fold.metric, predicted[one] if predicted else one.predict(fold.X_test))
            trials.append(Trial(score if math.isfinite(score) else -math.inf, credits, one.status != "not converged"))
            if kept is not None:
                kept.offer(fold, params, trials[-1].score, one)
        except InputError as error:
            trials.append(Trial(-math.inf, error=error))
    return trials


def _predicted(fold: Fold, fits: list[Fit]) -> dict[Fit, Array]:
    """Predict with all the fits at once. If that fails, whose error it is shows when each predicts alone."""
    if len(fits) > 1 and not callable(fold.metric):
        with contextlib.suppress(InputError):
            return dict(zip(fits, predict_together(fits, fold.X_test).T, strict=True))
    return {}


def _scored(fold: Fold, metric: str, predicted: Array) -> tuple[float, Array]:
    """Return the score, and the credit of each row or group.

    The credits sum to the accuracy, or else to the balanced accuracy, whose noise stands in for the metric's own.
    """
    truth, groups = fold.truth, fold.test_groups
    weights = 1 / truth.size if metric == "accuracy" else fold.balanced_weights
    credits = (predicted == truth) * weights
    score = score_labels(metric, truth, predicted, fold.dataset.classes.size)
    return score, credits if groups is None else np.bincount(groups, credits)


def search(
    candidates: Sequence[Candidate],
    dataset: SplitDataset,
    rows: Array,
    evaluation: EvaluationSettings,
    progress: Callable[[float], None] = lambda fraction: None,
    kept: KeptFits | None = None,
) -> list[Choice]:
    """Find the best parameters for each candidate, from these training rows alone.

    ``progress`` is told the fraction of the search that is done, as far as it can be known.
    ``kept`` is offered the fits, for a search of one candidate.
    """
    if candidates[0].is_external:
        return [Choice({}) for _ in candidates]
    # Candidates search together where they share their training, and only the parameters of their rules differ.
    together: dict[Hashable, list[int]] = {}
    # Values that the user listed are tried on all the rows that were given.
    is_open = not any(len(values) > 1 for candidate in candidates for values in candidate.listed.values())
    if is_open and rows.size > _SAMPLED_FROM_ROWS and rows.size != evaluation.sample:
        size = int(np.clip(rows.size // 4, _SAMPLED_FROM_ROWS // 2, _LARGEST_SAMPLE))
        rows = rows[stratified_sample(dataset.labels[rows], size, evaluation.seed, _FEWEST_OF_A_CLASS)]
    grids, used = _grids(candidates, dataset, rows, evaluation.scale)
    postponed = [dict[str, Any]() for _ in candidates]
    for number, candidate in enumerate(candidates):
        if not callable(evaluation.metric):
            grids[number], postponed[number] = without_final_params(grids[number], candidate)
        if evaluation.metric in _BY_CLASS:
            grids[number] = with_class_weights(grids[number], candidate, dataset.labels[rows])
    for family, numbers in enumerate(families(candidates)):
        for number in numbers:
            common = [axis for axis in grids[number] if not axis.is_of_the_rule]
            together.setdefault((family, cache_key([vars(axis) for axis in common])), []).append(number)
    choices: dict[int, Choice] = {}
    for members in together.values():
        axes = [axis for member in members for axis in grids[member] if len(axis.values) > 1]
        splits = [*itertools.chain(*dataset.folds_of(rows, evaluation.inner_folds, 1, evaluation.seed))] if axes else []
        if dataset.links.times is not None:  # A race may be decided on its first fold, so that has the most rows.
            splits.reverse()
        splits = [split for split in splits if np.unique(dataset.labels[split.train]).size > 1]
        splits, notes = scorable_inner_folds(dataset, splits, evaluation.metric)
        folds = [Fold.of(dataset, split, evaluation, candidates[0], will_refit=True) for split in splits]
        fold_rows = [split.test.size for split in splits]
        races = {
            Race(grids[m], fold_rows if _has_choice(grids[m]) else [], not callable(evaluation.metric)): candidates[m]
            for m in members
        }
        _run_in_lockstep(races, folds, progress, kept)
        for member, race in zip(members, races, strict=True):
            choice = race.choice()
            noted = used + choice.notes + notes * _has_choice(grids[member])
            choices[member] = replace(choice, params=choice.params | postponed[member], notes=noted)
    return [choices[number] for number in range(len(candidates))]


def _has_choice(grid: tuple[Axis, ...]) -> bool:
    return any(len(axis.values) > 1 for axis in grid)


def _grids(
    candidates: Sequence[Candidate], dataset: SplitDataset, rows: Array, scale: str
) -> tuple[list[tuple[Axis, ...]], list[str]]:
    """Return the grid of each of some candidates that take rows of one form, and a note on the optional columns."""
    form, data = (candidates[0].precomputed, candidates[0].takes_objects), dataset.data
    X, _, encoding = dataset.encode(Split.training_only(rows), scale, *form)
    size = data.train_rows or data.y.size
    active = encoding and dataset.source and np.flatnonzero(~encoding.idle_columns).tolist()
    used = [data.features[j].name for j in active or () if data.features[j].is_optional]
    notes = [f"Used, since {'it helps' if len(used) == 1 else 'they help'}: {listing(used)}."] if used else []
    return [axes_of(candidate, as_given(X), dataset.labels[rows], size) for candidate in candidates], notes


def _run_in_lockstep(
    races: Mapping[Race, Candidate], folds: Sequence[Fold], progress: Callable[[float], None], kept: KeptFits | None
) -> None:
    """Run races over the same grid, fold after fold and kernel after kernel, until none has more to try."""
    first, running, tried, reported = next(iter(races)), list(races), 0, 0.0
    budget, is_first_round = cache_bytes(races[first].estimator.cache_mb), True
    while running:
        for number, fold in enumerate(folds):
            kernels = {point[: first.n_leading] for race in running for point in race.waiting(number)}
            for leading in sorted(kernels, key=lambda leading: from_the_middle(first.axes, leading)):
                for entries in _shared_paths({race: race.path(leading, number) for race in running}):
                    trials = try_path(fold, [(races[race], race.params(point)) for race, point in entries], kept)
                    for (race, point), trial in zip(entries, trials, strict=True):
                        race.record(point, trial)
                    tried += len({point for _, point in entries})
                if is_first_round and tried:
                    left = max(race.trials_left(number) for race in running)
                    progress(reported := max(reported, _FIRST_ROUND * tried / (tried + left)))
            if 8 * fold.split.train.size**2 * len(folds) > budget:
                fold.clear_cache()
            for race in running:
                race.narrow(number + 1)
        running, is_first_round = [race for race in running if race.widen()], False


def _shared_paths(wanted: Mapping[Race, list[Point]]) -> list[list[tuple[Race, Point]]]:
    """Arrange the points that each race wants in as few paths as can be. Each fit is warm-started by the last.

    A solution depends on where the solver started: within its tolerance, or wholly if the kernel is not convex.
    So races share a path only if it takes each of them through the very points that it would try alone.
    """
    # Points that differ only in a parameter of the rule are one step of a path.
    steps = {race: list(dict.fromkeys(point[: race.n_training] for point in wanted[race])) for race in wanted}
    paths: list[dict[Point, list[tuple[Race, Point]]]] = []
    for race, own in sorted(steps.items(), key=lambda item: -len(item[1])):
        path = next((path for path in paths if list(path)[: len(own)] == own), None)
        if path is None:
            path = {step: [] for step in own}
            paths.append(path)
        for point in wanted[race]:
            path[point[: race.n_training]].append((race, point))
    return [[entry for entries in path.values() for entry in entries] for path in paths if path]
