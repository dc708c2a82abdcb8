"""Choosing parameters by inner folds of the training rows, for candidates that share their training."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcframe.arrays import Array
from mcframe.comparison.candidates import Candidate
from mcframe.comparison.fold import Fold
from mcframe.comparison.grid import Axis, Point, axes_of, first_points, moved, params_at, points_beyond
from mcframe.comparison.plan import Protocol, Split, Trial
from mcframe.engine.memory import cache_bytes
from mcframe.errors import InputError, UnsupportedError

#: A gain in score smaller than this is not worth more fits.
_MATTERS = 0.01
#: A setting's true score is taken to be at most this many standard errors above what it has shown.
_REACH = 3.0
#: The grid widens where the last step towards its edge gained this many standard errors, and matters.
_CLIMBING = 0.5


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
    trial: Trial,
    rows: Array,
    protocol: Protocol,
    progress: Callable[[float], None] = lambda share: None,
) -> list[Choice]:
    """The best parameters for each candidate, from these training rows alone.

    ``progress`` is told the share of the search that is done, as far as it can be known.
    """
    if candidates[0].outsider:
        return [Choice({}) for _ in candidates]
    X, _ = trial.encode(Split(rows, rows[:1]), protocol.scale, candidates[0].precomputed)
    # Candidates search together where all that differs between their grids is fixed.
    together: dict[str, list[int]] = {}
    grids = [axes_of(candidate, X) for candidate in candidates]
    for number, axes in enumerate(grids):
        together.setdefault(repr([axis for axis in axes if len(axis.values) > 1]), []).append(number)
    choices: dict[int, Choice] = {}
    for members in together.values():
        fixed = [{axis.path: axis[0] for axis in grids[m] if len(axis.values) == 1} for m in members]
        axes = tuple(axis for axis in grids[members[0]] if len(axis.values) > 1)
        splits = trial.folds_of(rows, protocol.inner_folds, 1, protocol.seed) if axes else []
        folds = [
            Fold(trial, s, protocol, candidates[0].precomputed)
            for s in splits
            if np.unique(trial.labels[s.train]).size > 1
        ]
        found = _Search([candidates[m] for m in members], fixed, axes, folds, progress).run()
        choices.update(zip(members, found, strict=True))
    return [choices[number] for number in range(len(candidates))]


class _Search:
    def __init__(
        self,
        candidates: list[Candidate],
        fixed: list[dict[str, Any]],
        axes: tuple[Axis, ...],
        folds: list[Fold],
        progress: Callable[[float], None],
    ) -> None:
        self.candidates, self.fixed, self.axes, self.folds, self.progress = (
            candidates,
            fixed,
            axes,
            folds,
            progress,
        )
        #: For each point, one list of the candidates' scores for each fold so far.
        self.scores: dict[Point, list[list[float]]] = {}
        self.problems: dict[Point, InputError | None] = {}

    def run(self) -> list[Choice]:
        if not self.folds:
            notes = (
                ["There are too few rows to search, so the first value of each parameter is used."] if self.axes else []
            )
            return [Choice(fixed | params_at(self.axes, (0,) * len(self.axes)), notes=notes) for fixed in self.fixed]
        points = first_points(self.axes)
        while points:
            self._try(points)
            wider = {
                point
                for c in range(len(self.candidates))
                for number, step in self._climbs(c)
                if self.axes[number].allows(self._best(c)[number] + step)
                for point in points_beyond(self.axes, self._best(c), number, step)
            }
            points = sorted(wider - set(self.scores))
        return [self._choice(c) for c in range(len(self.candidates))]

    def _try(self, points: list[Point]) -> None:
        first_round = not self.scores
        for done, fold in enumerate(self.folds):
            for k, point in enumerate(points):
                self.scores.setdefault(point, []).append(self._score(fold, point))
                if first_round:
                    self.progress(0.9 * (done + (k + 1) / len(points)) / len(self.folds))
            if 8 * fold.split.train.size**2 * len(self.folds) > cache_bytes(self.candidates[0].estimator.cache_mb):
                fold.forget()
            if not (callable(fold.metric) or any(axis.listed for axis in self.axes)):
                points = self._promising(points, done + 1)

    def _promising(self, points: list[Point], folds: int) -> list[Point]:
        """After so many folds: the two leaders, and the points that could still beat them by enough to matter."""
        means = {point: self._mean(point, folds) for point, own in self.scores.items() if len(own) >= folds}
        kept: set[Point] = set()
        for c in range(len(self.candidates)):
            ranked = sorted(means, key=lambda point: (point in self.problems, -means[point][c]))
            best = means[ranked[0]][c]
            floor = best + _MATTERS - _REACH * self._standard_error(best, folds)
            kept |= {*ranked[:2], *(point for point in ranked if means[point][c] >= floor)}
        return [point for point in points if point in kept]

    def _score(self, fold: Fold, point: Point) -> list[float]:
        params = params_at(self.axes, point)
        models = [candidate.build(fixed | params) for candidate, fixed in zip(self.candidates, self.fixed, strict=True)]
        try:
            for model in models:
                fold.fit(model)
            if any(model.status_ == "not converged" for model in models):
                self.problems[point] = None
            return [score if math.isfinite(score) else -math.inf for score in fold.scores(models)]
        except UnsupportedError:
            raise
        except InputError as error:  # This setting overflows, say. Another may not.
            self.problems[point] = error
            return [-math.inf] * len(models)

    def _mean(self, point: Point, folds: int | None = None) -> Array:
        return np.mean(self.scores[point][:folds], axis=0)

    def _standard_error(self, score: float, folds: int) -> float:
        """That of an accuracy, and never so small that one or two rows look significant."""
        if callable(self.folds[0].metric):
            return 0.0
        rows, share = sum(fold.split.test.size for fold in self.folds[:folds]), min(max(score, 0.5), 1.0)
        return math.sqrt(share * (1 - share) / rows + 1 / rows**2)

    def _best(self, c: int) -> Point:
        """The best of the points tried on every fold: a converged one if any is, and the first of equals."""
        complete = sorted(point for point, scores in self.scores.items() if len(scores) == len(self.folds))
        best = max(complete, key=lambda point: (point not in self.problems, round(self._mean(point)[c], 12)))
        if self._mean(best)[c] == -math.inf:
            raise self.problems.get(best) or InputError("The metric is not a finite number for any setting.")
        return best

    def _climbs(self, c: int) -> Iterator[tuple[int, int]]:
        """The axes and directions in which the best point is the last one tried, and the score still rising."""
        best = self._best(c)
        for number, axis in enumerate(self.axes):
            for step in (-1, 1) if axis.ordered else ():
                # The gain is over the best that the other axes can do one step back.
                gains = [
                    self._mean(best, len(own))[c] - self._mean(point)[c]
                    for point, own in self.scores.items()
                    if point[number] == best[number] - step
                ]
                needed = max(_MATTERS, _CLIMBING * self._standard_error(self._mean(best)[c], len(self.folds)))
                if moved(best, number, step) not in self.scores and min(gains, default=0) > needed:
                    yield number, step

    def _choice(self, c: int) -> Choice:
        best = params_at(self.axes, self._best(c))
        names = sorted({self.axes[number].path for number, _ in self._climbs(c)})
        notes = [
            f"The best {p.partition('__')[2]}, {best[p]:g}, is on the edge of the values tried: try more with -p."
            for p in names
        ]
        errors = [error for error in self.problems.values() if error]
        if errors:
            notes.append(f"{len(errors)} of the settings failed. {errors[0]}")
        surface = [
            {
                "params": params_at(self.axes, point),
                "score": float(self._mean(point)[c]),
                "folds": len(self.scores[point]),
            }
            for point in sorted(self.scores)
            if np.isfinite(self._mean(point)[c])
        ]
        return Choice(self.fixed[c] | best, surface, notes)
