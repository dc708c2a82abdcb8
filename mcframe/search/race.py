"""One candidate's race: which points of its grid are still worth trying, and which has won.

All points run on the same rows, so two of them are compared by a paired test on the rows where they disagree. A point
leaves the race when it is unlikely to beat the leader by enough to matter, and the race ends when one is left or the
folds run out. The grid then widens where the winner lies on an edge. Values that the user listed run on every fold.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, argument
from mcframe.search.grid import Axis, Point, first_points, inner_neighbours, moved, params_at, points_beyond

#: A gain in score is worth more fits from this size on, or from this fraction of the leader's errors if that is less.
_MIN_GAIN, _MIN_GAIN_OF_ERRORS = 0.01, 0.1
#: A point's true score is taken to be at most this many standard errors above what it has shown.
_OPTIMISM = 2.0
#: The grid is not followed beyond a kernel setting that is behind by this many standard errors.
_HOPELESS = 3.0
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


class Trial(NamedTuple):
    """How one point did on one fold."""

    #: Minus infinity if it failed.
    score: float
    #: What each held-out row, or each group of them, adds to the score. None for a scorer, or after a failure.
    credits: Array | None = None
    converged: bool = True
    error: InputError | None = None


class Race:
    """It sees only the points that it asked for, so other candidates never change its choice.

    ``fold_rows`` counts the held-out rows of each fold, and ``by_rows`` says whether trials will have credits.
    """

    def __init__(self, grid: tuple[Axis, ...], fold_rows: Sequence[int], by_rows: bool) -> None:
        self.fixed = {axis.path: axis[0] for axis in grid if len(axis.values) == 1}
        self.axes = tuple(axis for axis in grid if len(axis.values) > 1)
        #: The leading positions of a point, which fix its kernel values. The others make a path of warm starts.
        self.n_leading = sum(not axis.keeps_kernel for axis in self.axes)
        #: The positions that are not those of the strategy's own parameters.
        self.n_training = sum(not axis.is_of_the_rule for axis in self.axes)
        self._fold_rows, self._by_rows = fold_rows, by_rows
        self._drops = by_rows and not any(axis.listed for axis in self.axes)
        self._contenders = set(first_points(self.axes) if fold_rows else ())
        #: The trials of each point, fold by fold.
        self._trials: dict[Point, list[Trial]] = {}
        self._has_widened = False

    def params(self, point: Point) -> dict[str, Any]:
        """Return all the parameters at a point."""
        return self.fixed | params_at(self.axes, point)

    def waiting(self, fold: int) -> list[Point]:
        """List the points that are due on this fold."""
        is_decided = fold > 0 and self._drops and len(self._contenders) == 1
        return [] if is_decided else sorted(p for p in self._contenders if len(self._trials.get(p, ())) == fold)

    def trials_left(self, fold: int) -> int:
        """Estimate the trials that remain before any widening."""
        later = min(len(self._contenders), 2) if self._drops and fold == 0 else len(self._contenders)
        return len(self.waiting(fold)) + later * (len(self._fold_rows) - 1 - fold)

    def path(self, leading: Point, fold: int) -> list[Point]:
        """Return the points to try now with this kernel setting. It is skipped if the way to it has proved hopeless."""
        points = [point for point in self.waiting(fold) if point[: self.n_leading] == leading]
        is_exploring = self._drops and fold == 0 and not self._has_widened
        if is_exploring and any(self._is_hopeless(*inner) for inner in inner_neighbours(self.axes, leading)):
            self._contenders -= set(points)
            return []
        return points

    def record(self, point: Point, trial: Trial) -> None:
        """Add a point's trial on its next fold."""
        self._trials.setdefault(point, []).append(trial)

    def narrow(self, folds: int) -> None:
        """Keep the leader after so many folds, and the points that could still beat it by enough to matter."""
        if self._drops and len(self._contenders) > 1:
            leader = self._leader(sorted(self._contenders), folds)
            matters = min(_MIN_GAIN, _MIN_GAIN_OF_ERRORS * (1 - self._mean(leader, folds)))
            hopeful = (point for point in self._contenders if self._gain(point, leader, folds, _OPTIMISM) >= matters)
            self._contenders = {leader, *hopeful}

    def widen(self) -> bool:
        """Set the winner against the points beyond each edge where the score still rises. Say whether there are any."""
        if not self._contenders:
            return False
        best = self._best()
        beyond = {
            point
            for number, step in self._rising_edges(best)
            if self.axes[number].allows(best[number] + step)
            for point in points_beyond(self.axes, best, number, step)
        }
        self._contenders, self._has_widened = {best, *(beyond - set(self._trials))}, True
        return len(self._contenders) > 1

    def choice(self) -> Choice:
        """Return the best parameters, with the scores of all that were tried and with notes."""
        if not self._fold_rows:
            notes = ["There are too few rows to search, so the first value of each parameter is used."]
            return Choice(self.params((0,) * len(self.axes)), notes=notes if self.axes else [])
        best = self.params(self._best())
        notes = [
            f"The best {p.split('__', 1)[-1]}, {best[p]:g}, is on the edge of the values tried: "
            f"try more with {argument('params', ...)}."
            for p in sorted({self.axes[number].path for number, _ in self._rising_edges(self._best())})
        ]
        if errors := [error for point in sorted(self._trials) if (error := self._error(point))]:
            notes.append(f"{len(errors)} of the settings failed. {errors[0]}")
        surface = [
            {"params": params_at(self.axes, point), "score": self._mean(point), "folds": len(self._trials[point])}
            for point in sorted(self._trials)
            if math.isfinite(self._mean(point))
        ]
        return Choice(best, surface, notes)

    def _mean(self, point: Point, folds: int | None = None) -> float:
        scores = [trial.score for trial in self._trials[point][:folds]]
        return sum(scores) / len(scores)

    def _error(self, point: Point) -> InputError | None:
        return next((trial.error for trial in self._trials[point] if trial.error), None)

    def _leader(self, points: list[Point], folds: int | None) -> Point:
        """Return the best of these sorted points: a converged one if any is, and the first of equals."""

        def rank(point: Point) -> tuple[bool, bool, float]:
            score = self._mean(point, folds)
            return score > -math.inf, all(trial.converged for trial in self._trials[point]), round(score, 12)

        return max(points, key=rank)

    def _best(self) -> Point:
        best = self._leader(sorted(self._contenders), None)
        if self._mean(best) == -math.inf:
            raise self._error(best) or InputError("The metric is not a finite number for any setting.")
        return best

    def _gain(self, point: Point, rival: Point, folds: int, standard_errors: float) -> float:
        """Return the most that a point's true score may be above a rival's, by a paired test on so many folds."""
        variance = 0.0
        for own, other in zip(self._trials[point][:folds], self._trials[rival][:folds], strict=True):
            if own.credits is None or other.credits is None:
                return -math.inf if own.credits is None else math.inf
            variance += float(np.square(own.credits - other.credits).sum())
        # One more disagreement is counted, so that two points are not called equal on a few rows.
        error = math.sqrt(variance / folds**2 + 1 / sum(self._fold_rows[:folds]) ** 2)
        return self._mean(point, folds) - self._mean(rival, folds) + standard_errors * error

    def _is_hopeless(self, leading: Point, number: int) -> bool:
        """Say whether a kernel setting was skipped, or is clearly behind another that differs only on this axis."""
        others = [k for k in range(len(leading)) if k != number]
        in_line = [point for point in sorted(self._trials) if all(point[k] == leading[k] for k in others)]
        own = [point for point in in_line if point[number] == leading[number]]
        if not own:
            return True
        best = self._leader(own, 1)  # A setting that failed says nothing of those beyond it.
        return self._mean(best) > -math.inf and self._gain(best, self._leader(in_line, 1), 1, _HOPELESS) < 0

    def _rising_edges(self, best: Point) -> Iterator[tuple[int, int]]:
        """Yield the axes and directions in which the best point is the last one tried, and the score still rising."""
        folds = len(self._trials[best])
        needed = max(_MIN_GAIN, _EDGE_GAIN * self._standard_error(self._mean(best), folds))
        for number, axis in enumerate(self.axes):
            for step in (-1, 1) if axis.ordered else ():
                # The gain is over the best that the other axes can do one step back.
                gains = [
                    self._mean(best, len(own)) - self._mean(point, folds)
                    for point, own in self._trials.items()
                    if point[number] == best[number] - step
                ]
                if moved(best, number, step) not in self._trials and min(gains, default=0) > needed:
                    yield number, step

    def _standard_error(self, score: float, folds: int) -> float:
        """Estimate the standard error as for an accuracy, but never so small that a row or two look significant."""
        rows, fraction = sum(self._fold_rows[:folds]), min(max(score, 0.5), 1.0)
        return math.sqrt(fraction * (1 - fraction) / rows + 1 / rows**2) if self._by_rows else 0.0
