"""The plan of a comparison, its tasks, and one task running on a thread that is watched from outside.

A *search* chooses parameters on the training rows of one split. A *refit* trains with them, and measures the score and
the costs on the test rows. A family of candidates, which can share their trained machines, is one task.

A task is stopped in three ways, each firmer than the last: cancellation, which the engine and the solvers
check for; an exception raised inside its threads, which ends any Python code; and, for a native call that never
returns, leaving it behind.
"""

import ctypes
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any

from mcframe.comparison.measuring import measure
from mcframe.runtime.caught_warnings import caught_warnings
from mcframe.runtime.errors import InputError, argument, place_in_plugin
from mcframe.runtime.jit import is_compiling
from mcframe.runtime.threads import UNWIND_SECONDS, Cancelled, CancelScope, acquire_slot, budget_size, in_background
from mcframe.search.candidates import Candidate, families
from mcframe.search.fold import Fold
from mcframe.search.race import Choice
from mcframe.search.run import search
from mcframe.search.splits import EvaluationSettings, SplitDataset

#: The key of one result: a data set, a split and a candidate, by their positions in the plan.
ResultKey = tuple[int, int, int]
#: Seconds between two looks at a task.
TICK = 0.05
#: Seconds after cancellation at which a task that has not ended is left behind.
_GIVE_UP = 2.0


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything that decides the scores."""

    datasets: tuple[SplitDataset, ...]
    candidates: tuple[Candidate, ...]
    evaluation: EvaluationSettings


@dataclass(frozen=True)
class Failure:
    """Why a candidate gave no result on a split."""

    cause: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """Describe an exception, with the line of the plugin's code that raised it."""
        if isinstance(error, InputError):
            return cls(str(error))
        place = place_in_plugin(error)
        return cls(": ".join(filter(None, [type(error).__name__, str(error)])) + (f" ({place})" if place else ""))


@dataclass(frozen=True, eq=False)
class Task:
    """The search, or the refit, of one family of candidates on one split. The numbers are positions in the `Plan`."""

    dataset: int
    split: int
    candidates: tuple[int, ...]
    #: For a refit, what the search chose for each candidate.
    choices: tuple[Choice, ...] | None = None

    @property
    def result_keys(self) -> list[ResultKey]:
        """The key of each candidate's result."""
        return [(self.dataset, self.split, candidate) for candidate in self.candidates]

    @property
    def stage(self) -> str:
        """Either "search" or "refit"."""
        return "search" if self.choices is None else "refit"

    def one_by_one(self) -> list["Task"]:
        """Divide the work into one task for each candidate."""
        return [
            Task(dataset, split, (candidate,), self.choices and (self.choices[number],))
            for number, (dataset, split, candidate) in enumerate(self.result_keys)
        ]

    def perform(self, plan: Plan, progress: Callable[[float], None]) -> list[Any]:
        """Return a `Choice` or a `Measurement` for each candidate."""
        # The warnings are dropped here: a search would repeat, for every setting, those that the refit reports.
        with caught_warnings():
            dataset, candidates = plan.datasets[self.dataset], [plan.candidates[c] for c in self.candidates]
            split = dataset.splits[self.split]
            if self.choices is None:
                return search(candidates, dataset, split.train, plan.evaluation, progress)
            fold = Fold.of(dataset, split, plan.evaluation, candidates[0])
            return measure(fold, candidates, self.choices, any(candidate.size for candidate in plan.candidates))


@dataclass(frozen=True)
class TaskResult:
    """How a task ended: with one result for each candidate, or with a failure."""

    results: Sequence[Any] = ()
    failure: Failure | None = None
    #: The threads that it could use.
    threads: int = 1
    notes: tuple[str, ...] = ()


def tasks_of(plan: Plan) -> list[Task]:
    """List the searches, in an order that finishes one row of the results after another."""
    groups = families(plan.candidates)
    return [
        Task(d, s, family)
        for d, dataset in enumerate(plan.datasets)
        for family in groups
        for s in range(len(dataset.splits))
    ]


class RunningTask:
    """A running task. Its owner calls `check` every `TICK`, inside a thread budget."""

    def __init__(self, plan: Plan, task: Task, idle: threading.Semaphore, timeout: float | None) -> None:
        self.task, self.fraction, self.seconds = task, 0.0, 0.0
        #: Whether it was stopped by force, so that it may never give back its slots in the thread budget.
        self.forced = False
        self._timeout, self._threads, self._scope = timeout, budget_size(), CancelScope()
        self._checked, self._stopped = time.monotonic(), 0.0
        self.future = in_background(self._work, plan, idle)

    def _work(self, plan: Plan, idle: threading.Semaphore) -> list[Any]:
        with acquire_slot(idle, self._scope):
            return self.task.perform(plan, lambda fraction: setattr(self, "fraction", fraction))

    def check(self) -> TaskResult | None:
        """Enforce the time limit, and return the result once there is one."""
        now, done = time.monotonic(), self.future.done()
        if (done or self._scope.threads) and not is_compiling():
            self.seconds += now - self._checked
        self._checked = now
        if done:
            error = self.future.exception()
            if error is None:
                return TaskResult(self.future.result(), None, self._threads)
            return TaskResult((), self._stopped_failure() if self._scope.errors else Failure.of(error))
        if self._timeout is not None and self.seconds > self._timeout:
            self.stop()
        if self._scope.errors and self.seconds - self._stopped > _GIVE_UP:
            note = (
                "Native code that passed the time limit could not be stopped and was left running, "
                "so times measured after it may be too long."
            )
            return TaskResult((), self._stopped_failure(), notes=(note,))
        if self._scope.errors and self.seconds - self._stopped > _GIVE_UP / 4:
            self.force()
        return None

    def _stopped_failure(self) -> Failure:
        if self._timeout is None:
            return Failure("It was stopped.")
        return Failure(
            f"Its {self.task.stage} passed the time limit of {self._timeout:g} s: give a higher {argument('timeout')}."
        )

    def stop(self) -> None:
        """Cancel the task's threads."""
        if not self._scope.errors:
            self._stopped = self.seconds
            self._scope.errors.append(Cancelled())

    def force(self) -> None:
        """Raise `Cancelled` in each of its threads, as Ctrl-C would in the main one."""
        if self.forced or is_compiling():  # The compiler's state is shared, and would be left half made.
            return
        self.forced = True
        with self._scope.lock:
            for thread in self._scope.threads:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Cancelled))


def end_all(started: list[RunningTask]) -> None:
    """Stop these tasks, and return within a fraction of a second whether or not they have ended."""
    for running in started:
        running.stop()
    wait([running.future for running in started], UNWIND_SECONDS)
    for running in started:
        running.force()
    wait([running.future for running in started], TICK)
