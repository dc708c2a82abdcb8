"""The share of a run that is done, in terms of time, so that elapsed time ÷ share estimates the whole."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from mcframe.comparison.running.estimates import Estimates
from mcframe.comparison.running.tasks import Step

#: A trial, the first candidate of a task, and a stage. Steps of one kind differ only in their split.
_Kind = tuple[int, int, str]


class Pace:
    """Weighs each step by its estimate, corrected by how long steps like it have really taken."""

    def __init__(self, estimates: Estimates) -> None:
        self._estimates, self._share = estimates, 0.0
        #: For each kind: the estimate of one step, the steps left, the steps timed, and their seconds.
        self._weights: dict[_Kind, float] = {}
        self._left: Counter[_Kind] = Counter()
        self._timed: Counter[_Kind] = Counter()
        self._seconds: defaultdict[_Kind, float] = defaultdict(float)
        #: The steps, and parts of steps, that the share already covers.
        self._counted: defaultdict[_Kind, float] = defaultdict(float)

    def expect(self, step: Step, count: int = 1) -> None:
        """Add a step, and the refit that follows a search; with a count of −1, take them away."""
        for stage in {step.stage, "refit"}:
            kind = step.task.trial, step.task.candidates[0], stage
            self._weights[kind] = getattr(self._estimates[step.task], stage)
            self._left[kind] += count

    def finish(self, step: Step, seconds: float) -> None:
        """Record a step that has run. A search's refit is then expected anew, unless a checkpoint has it."""
        self.expect(step, -1)
        self._timed[_kind(step)] += 1
        self._seconds[_kind(step)] += seconds

    def share(self, running: Mapping[Step, float]) -> float:
        """The share that is done, given that of each running step. It never falls."""
        partly: defaultdict[_Kind, float] = defaultdict(float)
        for step, share in running.items():
            partly[_kind(step)] += min(max(share, 0.0), 1.0)
        gained, ahead = 0.0, 0.0
        for kind, seconds in self._expected_seconds().items():
            new = max(0.0, self._timed[kind] + partly[kind] - self._counted[kind])
            self._counted[kind] += new
            gained += seconds * new
            ahead += seconds * max(0.0, self._left[kind] - partly[kind])
        if gained:
            self._share += (1 - self._share) * gained / (gained + ahead)
        return self._share

    def _expected_seconds(self) -> dict[_Kind, float]:
        """For one step of each kind: its own record, or else the estimate at the pace of the nearest like it."""
        seconds: defaultdict[object, float] = defaultdict(float)
        weights: defaultdict[object, float] = defaultdict(float)
        for kind, count in self._timed.items():
            for likeness in _likenesses(kind):
                seconds[likeness] += self._seconds[kind]
                weights[likeness] += count * self._weights[kind]
        return {
            kind: weight * next((seconds[like] / weights[like] for like in _likenesses(kind) if seconds[like]), 1.0)
            for kind, weight in self._weights.items()
        }


def _kind(step: Step) -> _Kind:
    return step.task.trial, step.task.candidates[0], step.stage


def _likenesses(kind: _Kind) -> tuple[object, ...]:
    trial, candidate, _ = kind
    return kind, (trial, candidate), ("trial", trial), ("candidate", candidate), None
