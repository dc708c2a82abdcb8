"""Running all the tasks of a plan, on threads or on Dask.

Each search that ends starts its refit. A task that the checkpoint holds is not run. A task of several candidates that
fails is tried again one candidate at a time, and a candidate that has failed alone is not tried on the other splits.
"""

import contextlib
import math
import numbers
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.checkpoint import Checkpoint
from mcframe.comparison.running.estimates import Estimates
from mcframe.comparison.running.local import local_executor
from mcframe.comparison.running.measuring import Measurement
from mcframe.comparison.running.progress_model import ProgressModel
from mcframe.comparison.running.spelling import fill_placeholders
from mcframe.comparison.running.tasks import Failure, ResultKey, Task, TaskResult, tasks_of
from mcframe.runtime.errors import InputError, argument
from mcframe.runtime.threads import thread_count
from mcframe.search.race import Choice


@dataclass(frozen=True)
class ExecutionSettings:
    """How a plan is run. None of it changes a score."""

    #: Threads in all; on a cluster, threads for each task, and then None is one.
    n_jobs: int | None = None
    #: A folder that keeps finished tasks.
    checkpoint: Any = None
    #: Seconds that one task may take.
    timeout: float | None = None
    #: A Dask scheduler's address, or a client.
    scheduler: Any = None

    def __post_init__(self) -> None:
        thread_count(self.n_jobs)
        if self.timeout is not None and not (isinstance(self.timeout, numbers.Real) and 0 < self.timeout <= math.inf):
            raise InputError(f"{argument('timeout')} must be a number of seconds above 0, not {self.timeout!r}.")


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
    """Search and refit everything. ``progress`` gets the fraction of the time that is past, and what is under way."""
    estimates = Estimates(plan)
    checkpoint = None if execution.checkpoint is None else Checkpoint(execution.checkpoint, plan)
    context: contextlib.AbstractContextManager[Executor]
    if execution.scheduler is None:
        context = local_executor(plan, estimates, execution.n_jobs, execution.timeout)
    else:
        from mcframe.comparison.running.cluster import cluster_executor

        context = cluster_executor(plan, estimates, execution.scheduler, execution.n_jobs, execution.timeout)
    with context as executor:
        return Scheduler(plan, executor, checkpoint, ProgressModel(estimates)).complete(progress)


class Scheduler:
    """Hands the tasks of a plan to an executor, and gathers their results."""

    def __init__(
        self, plan: Plan, executor: Executor, checkpoint: Checkpoint | None, progress_model: ProgressModel
    ) -> None:
        self.plan, self.executor, self.checkpoint, self.progress_model = plan, executor, checkpoint, progress_model
        self.outcomes = Outcomes()
        self.pending: set[Task] = set()
        #: The first failure of each data set and candidate.
        self.failed: dict[tuple[int, int], Failure] = {}
        self.restored, self.computed, self.next_report_at = 0, 0, 0.0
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
        """Report progress, but spend at most a fiftieth of the time on weighing a large study."""
        if time.monotonic() >= self.next_report_at:
            began, running = time.thread_time(), self.executor.fractions()
            fraction = self.progress_model.fraction(running)
            self.next_report_at = time.monotonic() + 50 * (time.thread_time() - began)
            progress(fraction, self.executor.waiting_for or self.progress_label(running))

    def begin(self, task: Task, first: bool = False) -> None:
        """Answer a task from the checkpoint, or else queue it."""
        if self.all_failed(task):
            return
        if self.checkpoint and (result := self.checkpoint.load(task)):
            self.restored += 1
            self.accept(task, result)
        elif not self.outcomes.interrupted:
            self.pending.add(task)
            self.progress_model.expect(task)
            self.executor.submit(task, first)

    def end(self, task: Task, result: TaskResult) -> None:
        """Store and accept the result of a task, or deal with its failure."""
        self.pending.discard(task)
        self.outcomes.notes += result.notes
        if result.failure is None:
            if self.checkpoint:
                self.checkpoint.store(task, result)
            self.computed += 1
            self.progress_model.finish(task, result.seconds)
            self.accept(task, result)
            return
        self.progress_model.expect(task, -1)
        if len(task.candidates) > 1:
            for alone in reversed(task.one_by_one()):
                self.begin(alone, first=True)
            return
        self.failed.setdefault((task.dataset, task.candidates[0]), Failure(fill_placeholders(result.failure.cause)))
        # A task that it shares with others is left as it is: how they search must not depend on who failed first.
        for useless in self.executor.withdraw(self.all_failed):
            self.pending.discard(useless)
            self.progress_model.expect(useless, -1)

    def accept(self, task: Task, result: TaskResult) -> None:
        """Record a successful result, and begin the refit if it is that of a search."""
        spelt = [replace(one, notes=list(map(fill_placeholders, one.notes))) for one in result.results]
        results = zip(task.result_keys, spelt, strict=True)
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
            notes += self.checkpoint.summary()
            if self.computed:
                notes += self.checkpoint.other_version_notes()
            if self.outcomes.interrupted:
                notes.append(f"The finished tasks are kept in {folder}: the same command resumes.")
        if len(self.timed_with) > 1:
            counts = " and ".join(map(str, sorted(self.timed_with)))
            notes.append(f"The checkpoint mixes times measured on {counts} threads: compare scores, not times.")
        return notes
