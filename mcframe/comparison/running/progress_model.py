"""Estimating the fraction of a run that is done, in terms of time, so that the time left follows from it."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from mcframe.comparison.running.estimates import Estimates
from mcframe.comparison.running.tasks import Task

#: A data set, the first candidate of a task, and a stage. Tasks of one kind differ only in their split.
_Kind = tuple[int, int, str]


class ProgressModel:
    """Weighs each task by its estimate, corrected by how long tasks like it have really taken."""

    def __init__(self, estimates: Estimates) -> None:
        self._estimates, self._fraction = estimates, 0.0
        #: For each kind: the estimate of one task, the tasks left, the tasks timed, and their seconds.
        self._weights: dict[_Kind, float] = {}
        self._left: Counter[_Kind] = Counter()
        self._timed: Counter[_Kind] = Counter()
        self._seconds: defaultdict[_Kind, float] = defaultdict(float)
        #: The tasks, and fractions of tasks, that the fraction already covers.
        self._counted: defaultdict[_Kind, float] = defaultdict(float)

    def expect(self, task: Task, count: int = 1) -> None:
        """Add a task, and the refit that follows a search; with a count of −1, take them away."""
        for stage in {task.stage, "refit"}:
            kind = task.dataset, task.candidates[0], stage
            self._weights[kind] = getattr(self._estimates[task], stage)
            self._left[kind] += count

    def finish(self, task: Task, seconds: float) -> None:
        """Record a task that has run. A search's refit is then expected anew, unless a checkpoint has it."""
        self.expect(task, -1)
        self._timed[_kind(task)] += 1
        self._seconds[_kind(task)] += seconds

    def fraction(self, running: Mapping[Task, float]) -> float:
        """Return the fraction that is done, given that of each running task. It never falls."""
        partly: defaultdict[_Kind, float] = defaultdict(float)
        for task, fraction in running.items():
            partly[_kind(task)] += min(max(fraction, 0.0), 1.0)
        gained, ahead = 0.0, 0.0
        for kind, seconds in self._expected_seconds().items():
            new = max(0.0, self._timed[kind] + partly[kind] - self._counted[kind])
            self._counted[kind] += new
            gained += seconds * new
            ahead += seconds * max(0.0, self._left[kind] - partly[kind])
        if gained:
            self._fraction += (1 - self._fraction) * gained / (gained + ahead)
        return self._fraction

    def _expected_seconds(self) -> dict[_Kind, float]:
        """Predict the seconds of one task of each kind, at the measured speed of the most similar tasks so far."""
        seconds: defaultdict[object, float] = defaultdict(float)
        weights: defaultdict[object, float] = defaultdict(float)
        for kind, count in self._timed.items():
            for key in _fallback_keys(kind):
                seconds[key] += self._seconds[kind]
                weights[key] += count * self._weights[kind]
        return {
            kind: weight * next((seconds[key] / weights[key] for key in _fallback_keys(kind) if seconds[key]), 1.0)
            for kind, weight in self._weights.items()
        }


def _kind(task: Task) -> _Kind:
    return task.dataset, task.candidates[0], task.stage


def _fallback_keys(kind: _Kind) -> tuple[object, ...]:
    """List ever wider groups of tasks whose measured speed can stand in for that of this kind."""
    dataset, candidate, _ = kind
    return kind, (dataset, candidate), ("dataset", dataset), ("candidate", candidate), None
