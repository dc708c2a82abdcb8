"""Choosing parameters by cross-validation on inner folds of the training rows.

After each fold, the points of the grid that can no longer win are dropped. After the last, the grid is extended where
the best point lies on its edge. Candidates that share their machines go through the grid together.
"""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mcframe.arrays import Array
from mcframe.errors import InputError, UnsupportedError, argument
from mcframe.interfaces.component import cache_key
from mcframe.runtime.memory import cache_bytes
from mcframe.selection.absent_classes import scorable_inner_folds
from mcframe.selection.candidates import Candidate, families
from mcframe.selection.fold import Fold
from mcframe.selection.grid import Axis, Point, axes_of, first_points, moved, params_at, points_beyond
from mcframe.selection.splits import EvaluationSettings, Split, SplitDataset

#: A gain in score smaller than this is not worth more fits.
_MIN_GAIN = 0.01
#: A setting's true score is taken to be at most this many standard errors above what it has shown.
_OPTIMISM = 3.0
#: The grid widens where the last step towards its edge gained this many standard errors, and matters.
_EDGE_GAIN = 0.5


@dataclass(frozen=True)
class Choice:
    """What a search found for one candidate."""

    #: By `set_params` name.
    params: dict[str, Any]
    #: Each setting tried, as {"params", "score", "folds"}: its mean score over so many inner folds.
    surface: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def search(
    candidates: Sequence[Candidate],
    dataset: SplitDataset,
    rows: Array,
    evaluation: EvaluationSettings,
    progress: Callable[[float], None] = lambda fraction: None,
) -> list[Choice]:
    """Find the best parameters for each candidate, from these training rows alone.

    ``progress`` is told the fraction of the search that is done, as far as it can be known.
    """
    if candidates[0].is_external:
        return [Choice({}) for _ in candidates]
    X = dataset.encode(Split.training_only(rows), evaluation.scale, candidates[0].precomputed).train
    # Candidates search together where they share their training, and only fixed parameters of their rules differ.
    together: dict[Hashable, list[int]] = {}
    grids = [axes_of(candidate, X) for candidate in candidates]
    for family, numbers in enumerate(families(candidates)):
        for number in numbers:
            common = [axis for axis in grids[number] if len(axis.values) > 1 or not axis.path.startswith("strategy")]
            together.setdefault((family, cache_key([vars(axis) for axis in common])), []).append(number)
    choices: dict[int, Choice] = {}
    for members in together.values():
        axes = [axis for axis in grids[members[0]] if len(axis.values) > 1]
        splits = dataset.folds_of(rows, evaluation.inner_folds, 1, evaluation.seed) if axes else []
        splits = [split for split in splits if np.unique(dataset.labels[split.train]).size > 1]
        splits, notes = scorable_inner_folds(dataset, splits, evaluation.metric)
        folds = [Fold(dataset, split, evaluation, candidates[0].precomputed, will_refit=True) for split in splits]
        searches = [_Search(candidates[m], grids[m], folds) for m in members]
        _run_together(searches, folds, progress)
        for member, one in zip(members, searches, strict=True):
            choice = one.choice()
            choices[member] = replace(choice, notes=choice.notes + notes)
    return [choices[number] for number in range(len(candidates))]


class _Search:
    """One candidate's search. It sees only the points that it asked for, so other searches never change its choice."""

    def __init__(self, candidate: Candidate, grid: tuple[Axis, ...], folds: list[Fold]) -> None:
        self.candidate, self.folds = candidate, folds
        self.fixed = {axis.path: axis[0] for axis in grid if len(axis.values) == 1}
        self.axes = tuple(axis for axis in grid if len(axis.values) > 1)
        #: The points to try on the next fold.
        self.wanted = set(first_points(self.axes) if folds else ())
        #: For each point, its score on each fold so far.
        self.scores: dict[Point, list[float]] = {}
        #: The points that failed, or with None, did not converge.
        self.problems: dict[Point, InputError | None] = {}

    def narrow(self, folds: int) -> None:
        """Keep the two leaders after so many folds, and the points that could still beat them by enough to matter."""
        if not self.wanted or callable(self.folds[0].metric) or any(axis.listed for axis in self.axes):
            return
        means = {point: self._mean(point, folds) for point in sorted(self.scores) if len(self.scores[point]) >= folds}
        ranked = sorted(means, key=lambda point: (point in self.problems, -means[point]))
        floor = means[ranked[0]] + _MIN_GAIN - _OPTIMISM * self._standard_error(means[ranked[0]], folds)
        self.wanted &= {*ranked[:2], *(point for point in ranked if means[point] >= floor)}

    def widen(self) -> None:
        """Ask for the points beyond each edge towards which the score over all folds still rises."""
        best = self._best()
        beyond = {
            point
            for number, step in self._rising_edges()
            if self.axes[number].allows(best[number] + step)
            for point in points_beyond(self.axes, best, number, step)
        }
        self.wanted = beyond - set(self.scores)

    def _mean(self, point: Point, folds: int | None = None) -> float:
        return float(np.mean(self.scores[point][:folds]))

    def _standard_error(self, score: float, folds: int) -> float:
        """Estimate the standard error as for an accuracy, but never so small that a row or two look significant."""
        if callable(self.folds[0].metric):
            return 0.0
        rows, fraction = sum(fold.split.test.size for fold in self.folds[:folds]), min(max(score, 0.5), 1.0)
        return math.sqrt(fraction * (1 - fraction) / rows + 1 / rows**2)

    def _best(self) -> Point:
        """Return the best of the points tried on every fold: a converged one if any is, and the first of equals."""
        complete = sorted(point for point, scores in self.scores.items() if len(scores) == len(self.folds))
        usable = [point for point in complete if self._mean(point) > -math.inf]
        if not usable:
            raise self.problems.get(complete[0]) or InputError("The metric is not a finite number for any setting.")
        return max(usable, key=lambda point: (point not in self.problems, round(self._mean(point), 12)))

    def _rising_edges(self) -> Iterator[tuple[int, int]]:
        """Yield the axes and directions in which the best point is the last one tried, and the score still rising."""
        best = self._best()
        needed = max(_MIN_GAIN, _EDGE_GAIN * self._standard_error(self._mean(best), len(self.folds)))
        for number, axis in enumerate(self.axes):
            for step in (-1, 1) if axis.ordered else ():
                # The gain is over the best that the other axes can do one step back.
                gains = [
                    self._mean(best, len(own)) - self._mean(point)
                    for point, own in self.scores.items()
                    if point[number] == best[number] - step
                ]
                if moved(best, number, step) not in self.scores and min(gains, default=0) > needed:
                    yield number, step

    def choice(self) -> Choice:
        """Return the best parameters, with the scores of all that were tried and with notes."""
        if not self.folds:
            notes = ["There are too few rows to search, so the first value of each parameter is used."]
            return Choice(self.fixed | params_at(self.axes, (0,) * len(self.axes)), notes=notes if self.axes else [])
        best = params_at(self.axes, self._best())
        notes = [
            f"The best {p.split('__', 1)[-1]}, {best[p]:g}, is on the edge of the values tried: "
            f"try more with {argument('params', ...)}."
            for p in sorted({self.axes[number].path for number, _ in self._rising_edges()})
        ]
        if errors := [error for error in self.problems.values() if error]:
            notes.append(f"{len(errors)} of the settings failed. {errors[0]}")
        surface = [
            {"params": params_at(self.axes, point), "score": self._mean(point), "folds": len(self.scores[point])}
            for point in sorted(self.scores)
            if math.isfinite(self._mean(point))
        ]
        return Choice(self.fixed | best, surface, notes)


def _run_together(searches: Sequence[_Search], folds: Sequence[Fold], progress: Callable[[float], None]) -> None:
    """Run searches over the same grid in step, so that they share the training that is the same for each."""
    first_round = True
    while any(one.wanted for one in searches):
        for done, fold in enumerate(folds):
            paths = _warm_start_paths(searches)
            total, tried = sum(map(len, paths)), 0
            for path in paths:
                fold.clear_warm_starts()
                for point, members in path.items():
                    _try(fold, point, members)
                    tried += 1
                    if first_round:
                        progress(0.9 * (done + tried / total) / len(folds))
            if 8 * fold.split.train.size**2 * len(folds) > cache_bytes(searches[0].candidate.estimator.cache_mb):
                fold.clear_cache()
            for one in searches:
                one.narrow(done + 1)
        for one in searches:
            one.widen()
        first_round = False


def _warm_start_paths(searches: Sequence[_Search]) -> list[dict[Point, list[_Search]]]:
    """Arrange the wanted points, each with its searches, in paths along which each fit is warm-started by the last.

    A solution depends on where the solver started: within its tolerance, or wholly if the kernel is not convex.
    So searches share a path only if it takes each of them through the very points that it would try alone.
    """
    leading = sum(not axis.keeps_kernel for axis in searches[0].axes)
    runs = [
        (list(points), one)
        for one in searches
        for _, points in itertools.groupby(sorted(one.wanted), lambda point: point[:leading])
    ]
    paths: list[dict[Point, list[_Search]]] = []
    for points, one in sorted(runs, key=lambda run: (run[0][0][:leading], -len(run[0]))):
        path = next((path for path in paths if list(path)[: len(points)] == points), None)
        if path is None:
            path = {point: [] for point in points}
            paths.append(path)
        for point in points:
            path[point].append(one)
    return paths


def _try(fold: Fold, point: Point, searches: Sequence[_Search]) -> None:
    """Fit and score one point on one fold, for each of these searches."""
    outcomes: dict[_Search, float | InputError] = {}
    models = {}
    for one in searches:
        model = one.candidate.build(one.fixed | params_at(one.axes, point))
        try:
            fold.fit(model)
        except InputError as error:  # This setting overflows, say. Another may not.
            outcomes[one] = error
        else:
            models[one] = model
            if model.status_ == "not converged":
                one.problems.setdefault(point, None)
    outcomes.update(zip(models, fold.scores(list(models.values())), strict=True))
    for one, outcome in outcomes.items():
        if isinstance(outcome, UnsupportedError):
            raise outcome
        if isinstance(outcome, InputError):
            one.problems[point], outcome = outcome, -math.inf
        one.scores.setdefault(point, []).append(outcome if math.isfinite(outcome) else -math.inf)
