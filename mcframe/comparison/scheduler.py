"""Running all the tasks of a plan, on this machine's threads or on Dask.

Each search that ends starts its refit. A task that the checkpoint holds is not run. A task of several candidates that
fails is tried again one candidate at a time, and a candidate that has failed alone is not tried on the other splits.

Searches run side by side while their memory fits the budget, and threads without a search join those that have
one. A task's own budget is never cut, since that would change its rounding. A refit is timed, so it runs alone.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, field, replace
from typing import Protocol

from mcframe.comparison.checkpoint import Checkpoint
from mcframe.comparison.measuring import Measurement
from mcframe.comparison.memory import Estimates
from mcframe.comparison.tasks import TICK, Failure, Plan, ResultKey, RunningTask, Task, TaskResult, end_all, tasks_of
from mcframe.runtime.caught_warnings import routed_warnings
from mcframe.runtime.threads import budget_size, thread_budget
from mcframe.search.race import Choice
from mcframe.search.request import ExecutionSettings

#: About the share of a split's time that its search takes. The refit takes the rest.
_SEARCH_SHARE = 0.85
#: Seconds of searching between two rounds of refits. Each round idles threads, but finishes rows that Ctrl-C can print.
_REFIT_INTERVAL = 3.0


@dataclass
class Outcomes:
    """The results of a plan, by data set, split and candidate. What is neither measured nor failed did not finish."""

    choices: dict[ResultKey, Choice] = field(default_factory=dict)
    measurements: dict[ResultKey, Measurement] = field(default_factory=dict)
    #: A candidate that fails on one split is not tried on the rest, which get the same failure.
    failures: dict[ResultKey, Failure] = field(default_factory=dict)
    #: Ctrl-C ended the run.
    interrupted: bool = False
    notes: list[str] = field(default_factory=list)


class Executor(Protocol):
    """A place where tasks run. It returns a result for every task that it was given, unless that is withdrawn."""

    notes: list[str]
    #: What holds the work up, if anything does.
    waiting_for: str

    def submit(self, task: Task, first: bool = False) -> None:
        """Queue a task; with ``first``, ahead of the others."""

    def withdraw(self, unwanted: Callable[[Task], bool]) -> list[Task]:
        """Take back those unwanted tasks that can still be stopped, and return them."""

    def poll(self) -> list[tuple[Task, TaskResult]]:
        """Wait a moment, and return the tasks that have ended."""

    def fractions(self) -> dict[Task, float]:
        """Return the fraction of each running task that is done."""

    def stop(self) -> list[tuple[Task, TaskResult]]:
        """End all work within a fraction of a second, and return the tasks that finished after all."""


def execute(plan: Plan, execution: ExecutionSettings, progress: Callable[[float, str], None]) -> Outcomes:
    """Search and refit everything. ``progress`` gets the fraction of the work that is done, and what is under way."""
    estimates = Estimates(plan)
    checkpoint = None if execution.checkpoint is None else Checkpoint(execution.checkpoint, plan)
    if execution.scheduler is not None:
        from mcframe.comparison.cluster import cluster_executor

        with cluster_executor(plan, estimates, execution) as executor:
            return Scheduler(plan, executor, checkpoint).complete(progress)
    estimates.require_memory()
    with thread_budget(execution.n_jobs), routed_warnings():
        return Scheduler(plan, LocalExecutor(plan, estimates, execution.timeout), checkpoint).complete(progress)


class Scheduler:
    """Hands the tasks of a plan to an executor, and gathers their results."""

    def __init__(self, plan: Plan, executor: Executor, checkpoint: Checkpoint | None) -> None:
        self.plan, self.executor, self.checkpoint = plan, executor, checkpoint
        self.outcomes = Outcomes()
        self.pending: set[Task] = set()
        #: The first failure of each data set and candidate.
        self.failed: dict[tuple[int, int], Failure] = {}
        self.restored, self.computed = 0, 0
        #: The weights of the tasks that are to be done or have been, and of the latter.
        self.expected, self.done, self.fraction = 0.0, 0.0, 0.0
        #: The numbers of threads that times were measured with.
        self.timed_with: set[int] = set()

    def complete(self, progress: Callable[[float, str], None]) -> Outcomes:
        """Run until every task has ended or Ctrl-C is pressed."""
        try:
            for task in tasks_of(self.plan):
                self.begin(task)
            while self.pending:
                self.report_progress(progress)
                for task, result in self.executor.poll():
                    self.end(task, result)
            progress(1.0, "")
        except KeyboardInterrupt:
            self.outcomes.interrupted = True
        finally:
            finished = self.executor.stop()
        for task, result in finished:
            self.end(task, result)
        for (dataset, candidate), failure in self.failed.items():
            keys = [(dataset, split, candidate) for split in range(len(self.plan.datasets[dataset].splits))]
            self.outcomes.failures.update({key: failure for key in keys if key not in self.outcomes.measurements})
        self.outcomes.notes = list(dict.fromkeys(self.notes()))
        return self.outcomes

    def report_progress(self, progress: Callable[[float, str], None]) -> None:
        """Report the fraction that is done, which never falls."""
        running = self.executor.fractions()
        done = self.done + sum(fraction * self.weight(task) for task, fraction in running.items())
        self.fraction = max(self.fraction, min(1.0, done / self.expected))
        progress(self.fraction, self.executor.waiting_for or self.progress_label(running))

    def begin(self, task: Task, first: bool = False) -> None:
        """Answer a task from the checkpoint, or else queue it."""
        if self.all_failed(task):
            return
        if self.checkpoint and (result := self.checkpoint.load(task)):
            self.restored += 1
            self.accept(task, result)
        elif not self.outcomes.interrupted:
            self.pending.add(task)
            self.expected += self.weight(task) / (1 if task.choices else _SEARCH_SHARE)
            self.executor.submit(task, first)

    def end(self, task: Task, result: TaskResult) -> None:
        """Store and accept the result of a task, or deal with its failure."""
        self.drop(task, is_done=result.failure is None)
        self.outcomes.notes += result.notes
        if result.failure is None:
            if self.checkpoint:
                self.checkpoint.store(task, result)
            self.computed += 1
            self.accept(task, result)
            return
        if len(task.candidates) > 1:
            for alone in reversed(task.one_by_one()):
                self.begin(alone, first=True)
            return
        self.failed.setdefault((task.dataset, task.candidates[0]), result.failure)
        # A task that it shares with others is left as it is: how they search must not depend on who failed first.
        for useless in self.executor.withdraw(self.all_failed):
            self.drop(useless, is_done=False)

    def weight(self, task: Task) -> float:
        """Weigh a task by its stage and its rows. The time of a fit grows faster than those."""
        rows = self.plan.datasets[task.dataset].splits[task.split].train.size
        return rows**1.5 * (1 - _SEARCH_SHARE if task.choices else _SEARCH_SHARE)

    def drop(self, task: Task, is_done: bool) -> None:
        """Stop waiting for a task, and for the refit that a search would have had: `begin` expects that anew."""
        self.pending.discard(task)
        self.done += is_done * self.weight(task)
        self.expected += (is_done - (1 if task.choices else 1 / _SEARCH_SHARE)) * self.weight(task)

    def accept(self, task: Task, result: TaskResult) -> None:
        """Record a successful result, and begin the refit if it is that of a search."""
        results = zip(task.result_keys, result.results, strict=True)
        if task.stage == "search":
            self.outcomes.choices.update(results)
            self.begin(replace(task, choices=tuple(result.results)))
        else:
            self.outcomes.measurements.update(results)
            self.timed_with.add(result.threads)

    def all_failed(self, task: Task) -> bool:
        """Return whether each candidate of a task has already failed on its data set."""
        return all((task.dataset, candidate) in self.failed for candidate in task.candidates)

    def progress_label(self, running: dict[Task, float]) -> str:
        """Name one of the running tasks, for the progress bar."""
        if not running:
            return ""
        task = next(iter(running))
        dataset, candidates = self.plan.datasets[task.dataset], [self.plan.candidates[c] for c in task.candidates]
        words = [
            f"{dataset.data.name}: " if len(self.plan.datasets) > 1 else "",
            "timing " if task.stage == "refit" else "",
            ", ".join(candidate.strategy for candidate in candidates),
            f" ({candidates[0].kernel})" if candidates[0].kernel else "",
            f", fold {task.split + 1} of {len(dataset.splits)}" if len(dataset.splits) > 1 else "",
        ]
        return "".join(words)

    def notes(self) -> list[str]:
        """Gather the notes of the tasks, the executor and the checkpoint."""
        notes = [*self.outcomes.notes, *self.executor.notes]
        if self.checkpoint:
            folder = repr(str(self.checkpoint.folder))
            if self.restored:
                notes.append(f"Tasks taken from the checkpoint {folder}: {self.restored}; computed: {self.computed}.")
            notes += self.checkpoint.notes
            if self.outcomes.interrupted:
                notes.append(f"The finished tasks are kept in {folder}: the same command resumes.")
        if len(self.timed_with) > 1:
            counts = " and ".join(map(str, sorted(self.timed_with)))
            notes.append(f"The checkpoint mixes times measured on {counts} threads: compare scores, not times.")
        return notes


class LocalExecutor:
    """An `Executor` on threads."""

    def __init__(self, plan: Plan, estimates: Estimates, timeout: float | None) -> None:
        self.notes: list[str] = []
        self.waiting_for = ""
        self._plan, self._estimates, self._timeout = plan, estimates, timeout
        self._threads = budget_size()
        self._idle = threading.Semaphore(self._threads)
        self._searches: deque[Task] = deque()
        self._refits: deque[Task] = deque()
        #: For each row of the results, the searches that have not ended.
        self._open: Counter[tuple[int, int]] = Counter()
        self._running: list[RunningTask] = []
        self._refitting, self._row_is_ready, self._last_round = False, False, time.monotonic()

    def submit(self, task: Task, first: bool = False) -> None:
        queue = self._searches if task.stage == "search" else self._refits
        (queue.appendleft if first else queue.append)(task)
        self._count(task, 1)

    def _count(self, task: Task, change: int) -> None:
        """Update the number of open searches, and note when a row has none left."""
        for candidate in task.candidates if task.stage == "search" else ():
            self._open[task.dataset, candidate] += change
            self._row_is_ready |= not self._open[task.dataset, candidate]

    def withdraw(self, unwanted: Callable[[Task], bool]) -> list[Task]:
        gone = [task for task in (*self._searches, *self._refits) if unwanted(task)]
        for task in gone:
            (self._searches if task.stage == "search" else self._refits).remove(task)
            self._count(task, -1)
        return gone

    def poll(self) -> list[tuple[Task, TaskResult]]:
        while started := self._start_next():
            self._running.append(started)
        wait([running.future for running in self._running], TICK, FIRST_COMPLETED)
        errors = [running.future.exception() for running in self._running if running.future.done()]
        if any(isinstance(error, KeyboardInterrupt) for error in errors):
            raise KeyboardInterrupt
        ended = [(running, result) for running in self._running if (result := running.check())]
        for running, _ in ended:
            self._running.remove(running)
            self._count(running.task, -1)
            if running.forced:
                self._idle = threading.Semaphore(self._threads)
        return [(running.task, result) for running, result in ended]

    def _start_next(self) -> RunningTask | None:
        """Start the task that may start now, if any."""
        if self._refitting and not (self._running or self._refits):
            self._refitting, self._row_is_ready, self._last_round = False, False, time.monotonic()
        due = not self._searches or (self._row_is_ready and time.monotonic() - self._last_round > _REFIT_INTERVAL)
        if self._refitting or (due and self._refits):
            if self._running:
                return None
            self._refitting = True
            return RunningTask(self._plan, self._refits.popleft(), self._idle, self._timeout)
        if not self._searches or len(self._running) >= self._threads:
            return None
        if self._running and not self._estimates.fit_together(
            [self._searches[0], *(one.task for one in self._running)]
        ):
            return None
        return RunningTask(self._plan, self._searches.popleft(), self._idle, self._timeout)

    def fractions(self) -> dict[Task, float]:
        return {running.task: running.fraction for running in self._running}

    def stop(self) -> list[tuple[Task, TaskResult]]:
        started, self._running = self._running, []
        end_all(started)
        return [(running.task, result) for running in started if (result := running.check()) and not result.failure]
