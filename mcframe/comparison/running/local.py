"""Running steps on this machine, within one budget of threads and one of memory.

Searches run side by side while their memory fits the budget, and threads without a search join those that have
one. A task's own budget is never cut, since that would change its rounding. A refit is timed, so it runs alone.
"""

import contextlib
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.estimates import Estimates
from mcframe.comparison.running.job import TICK, Job, end_all
from mcframe.comparison.running.tasks import Report, Step
from mcframe.runtime.caught_warnings import routed_warnings
from mcframe.runtime.threads import budget_size, thread_budget

#: Seconds of searching between two rounds of refits. Each round idles threads, but gives Ctrl-C rows to print.
_ROUND = 3.0


class LocalRunner:
    """A `Runner` on threads."""

    def __init__(self, plan: Plan, estimates: Estimates, timeout: float | None) -> None:
        self.notes: list[str] = []
        self.waiting_for = ""
        self._plan, self._estimates, self._timeout = plan, estimates, timeout
        self._threads = budget_size()
        self._idle = threading.Semaphore(self._threads)
        self._searches: deque[Step] = deque()
        self._refits: deque[Step] = deque()
        #: For each row of the results, the searches that have not ended.
        self._open: Counter[tuple[int, int]] = Counter()
        self._jobs: list[Job] = []
        self._refitting, self._row_is_ready, self._last_round = False, False, time.monotonic()

    def submit(self, step: Step, first: bool = False) -> None:
        queue = self._searches if step.stage == "search" else self._refits
        (queue.appendleft if first else queue.append)(step)
        self._count(step, 1)

    def _count(self, step: Step, change: int) -> None:
        for candidate in step.task.candidates if step.stage == "search" else ():
            self._open[step.task.trial, candidate] += change
            self._row_is_ready |= not self._open[step.task.trial, candidate]

    def withdraw(self, unwanted: Callable[[Step], bool]) -> list[Step]:
        gone = [step for step in (*self._searches, *self._refits) if unwanted(step)]
        for step in gone:
            (self._searches if step.stage == "search" else self._refits).remove(step)
            self._count(step, -1)
        return gone

    def poll(self) -> list[tuple[Step, Report]]:
        while step := self._next():
            self._jobs.append(Job(self._plan, step, self._idle, self._timeout))
        wait([job.future for job in self._jobs], TICK, FIRST_COMPLETED)
        if any(job.future.done() and isinstance(job.future.exception(), KeyboardInterrupt) for job in self._jobs):
            raise KeyboardInterrupt
        ended = [(job, report) for job in self._jobs if (report := job.check())]
        for job, _ in ended:
            self._jobs.remove(job)
            self._count(job.step, -1)
            if job.forced:
                self._idle = threading.Semaphore(self._threads)
        return [(job.step, report) for job, report in ended]

    def _next(self) -> Step | None:
        """The step that may start now, if any."""
        if self._refitting and not (self._jobs or self._refits):
            self._refitting, self._row_is_ready, self._last_round = False, False, time.monotonic()
        due = not self._searches or (self._row_is_ready and time.monotonic() - self._last_round > _ROUND)
        if self._refitting or (due and self._refits):
            if self._jobs:
                return None
            self._refitting = True
            return self._refits.popleft()
        if not self._searches or len(self._jobs) >= self._threads:
            return None
        tasks = [self._searches[0].task, *(job.step.task for job in self._jobs)]
        return self._searches.popleft() if not self._jobs or self._estimates.fit_together(tasks) else None

    def shares(self) -> dict[Step, float]:
        return {job.step: job.share for job in self._jobs}

    def stop(self) -> list[tuple[Step, Report]]:
        jobs, self._jobs = self._jobs, []
        end_all(jobs)
        return [(job.step, report) for job in jobs if (report := job.check()) and not report.failure]


@contextlib.contextmanager
def local_runner(plan: Plan, estimates: Estimates, n_jobs: int | None, timeout: float | None) -> Iterator[LocalRunner]:
    """A runner for work that this machine has the memory for."""
    estimates.require_memory()
    with thread_budget(n_jobs), routed_warnings():
        yield LocalRunner(plan, estimates, timeout)
