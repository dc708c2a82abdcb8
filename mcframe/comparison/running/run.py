"""Running the tasks of a plan: what follows from each step's end, wherever the steps run."""

import contextlib
import math
import numbers
import time
import typing
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.checkpoint import Checkpoint
from mcframe.comparison.running.estimates import Estimates
from mcframe.comparison.running.local import local_runner
from mcframe.comparison.running.pace import Pace
from mcframe.comparison.running.spelling import fill_placeholders
from mcframe.comparison.running.tasks import Cell, Failure, Measurement, Report, Step, tasks_of
from mcframe.errors import InputError, argument
from mcframe.runtime.threads import thread_count
from mcframe.selection.search import Choice


@dataclass(frozen=True)
class Execution:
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
    """What running a plan gave. A cell in neither `measurements` nor `failures` did not finish."""

    choices: dict[Cell, Choice] = field(default_factory=dict)
    measurements: dict[Cell, Measurement] = field(default_factory=dict)
    #: A candidate that fails on one split is not tried on the rest, which get the same failure.
    failures: dict[Cell, Failure] = field(default_factory=dict)
    #: Ctrl-C ended the run.
    interrupted: bool = False
    notes: list[str] = field(default_factory=list)


class Runner(typing.Protocol):
    """A place where steps run. It reports on every step that it was given, unless that is withdrawn."""

    notes: list[str]
    #: What holds the work up, if anything does.
    waiting_for: str

    def submit(self, step: Step, first: bool = False) -> None:
        """Queue a step; with ``first``, ahead of the others."""

    def withdraw(self, unwanted: Callable[[Step], bool]) -> list[Step]:
        """Take back such of the unwanted steps as can be, and give them."""

    def poll(self) -> list[tuple[Step, Report]]:
        """Wait a moment, and give the steps that have ended."""

    def shares(self) -> dict[Step, float]:
        """How far each running step is."""

    def stop(self) -> list[tuple[Step, Report]]:
        """End all work within a fraction of a second, and give the steps that finished after all."""


def run(plan: Plan, execution: Execution, progress: Callable[[float, str], None]) -> Outcomes:
    """Search and refit everything. ``progress`` gets the share of the time that is past, and what is under way."""
    estimates = Estimates(plan)
    checkpoint = None if execution.checkpoint is None else Checkpoint(execution.checkpoint, plan)
    place: contextlib.AbstractContextManager[Runner]
    if execution.scheduler is None:
        place = local_runner(plan, estimates, execution.n_jobs, execution.timeout)
    else:
        from mcframe.comparison.running.cluster import cluster_runner

        place = cluster_runner(plan, estimates, execution.scheduler, execution.n_jobs, execution.timeout)
    with place as runner:
        return _Run(plan, runner, checkpoint, Pace(estimates)).complete(progress)


class _Run:
    def __init__(self, plan: Plan, runner: Runner, checkpoint: Checkpoint | None, pace: Pace) -> None:
        self.plan, self.runner, self.checkpoint, self.pace = plan, runner, checkpoint, pace
        self.outcomes = Outcomes()
        self.pending: set[Step] = set()
        #: The first failure of each trial and candidate.
        self.failed: dict[tuple[int, int], Failure] = {}
        self.restored, self.computed, self.next_news = 0, 0, 0.0
        #: The numbers of threads that times were measured with.
        self.timed_with: set[int] = set()

    def complete(self, progress: Callable[[float, str], None]) -> Outcomes:
        try:
            for task in tasks_of(self.plan):
                self.begin(Step(task))
            while self.pending:
                self.tell(progress)
                for step, report in self.runner.poll():
                    self.end(step, report)
            progress(1.0, "")
        except KeyboardInterrupt:
            self.outcomes.interrupted = True
        finally:
            finished = self.runner.stop()
        for step, report in finished:
            self.end(step, report)
        for (trial, candidate), failure in self.failed.items():
            cells = [(trial, split, candidate) for split in range(len(self.plan.trials[trial].splits))]
            self.outcomes.failures.update({cell: failure for cell in cells if cell not in self.outcomes.measurements})
        self.outcomes.notes = list(dict.fromkeys(self.notes()))
        return self.outcomes

    def tell(self, progress: Callable[[float, str], None]) -> None:
        """Report progress, but spend at most a fiftieth of the time on weighing a large study."""
        if time.monotonic() >= self.next_news:
            began, running = time.thread_time(), self.runner.shares()
            share = self.pace.share(running)
            self.next_news = time.monotonic() + 50 * (time.thread_time() - began)
            progress(share, self.runner.waiting_for or self.describe(running))

    def begin(self, step: Step, first: bool = False) -> None:
        """Answer a step from the checkpoint, or else queue it."""
        if self.is_hopeless(step):
            return
        if self.checkpoint and (report := self.checkpoint.load(step)):
            self.restored += 1
            self.accept(step, report)
        elif not self.outcomes.interrupted:
            self.pending.add(step)
            self.pace.expect(step)
            self.runner.submit(step, first)

    def end(self, step: Step, report: Report) -> None:
        self.pending.discard(step)
        self.outcomes.notes += report.notes
        if report.failure is None:
            if self.checkpoint:
                self.checkpoint.store(step, report)
            self.computed += 1
            self.pace.finish(step, report.seconds)
            self.accept(step, report)
            return
        self.pace.expect(step, -1)
        if len(step.task.candidates) > 1:
            for alone in reversed(step.one_by_one()):
                self.begin(alone, first=True)
            return
        self.failed.setdefault(
            (step.task.trial, step.task.candidates[0]), Failure(fill_placeholders(report.failure.cause))
        )
        # A step that it shares with others is left as it is: how they search must not depend on who failed first.
        for hopeless in self.runner.withdraw(self.is_hopeless):
            self.pending.discard(hopeless)
            self.pace.expect(hopeless, -1)

    def accept(self, step: Step, report: Report) -> None:
        spelt = [replace(one, notes=list(map(fill_placeholders, one.notes))) for one in report.results]
        results = zip(step.task.cells, spelt, strict=True)
        if step.stage == "search":
            self.outcomes.choices.update(results)
            self.begin(Step(step.task, tuple(report.results)))
        else:
            self.outcomes.measurements.update(results)
            self.timed_with.add(report.threads)

    def is_hopeless(self, step: Step) -> bool:
        return all((step.task.trial, candidate) in self.failed for candidate in step.task.candidates)

    def describe(self, running: dict[Step, float]) -> str:
        if not running:
            return ""
        step = next(iter(running))
        trial, candidates = self.plan.trials[step.task.trial], [self.plan.candidates[c] for c in step.task.candidates]
        words = [
            f"{trial.data.name}: " if len(self.plan.trials) > 1 else "",
            "timing " if step.stage == "refit" else "",
            ", ".join(candidate.strategy for candidate in candidates),
            f" ({candidates[0].kernel})" if candidates[0].kernel else "",
            f", fold {step.task.split + 1} of {len(trial.splits)}" if len(trial.splits) > 1 else "",
        ]
        return "".join(words)

    def notes(self) -> list[str]:
        notes = [*self.outcomes.notes, *self.runner.notes]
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
