"""Running tasks on this machine, within one budget of threads and one of memory.

Searches run side by side while their memory fits the budget, and threads without a search join those that have
one. Small searches go to helper processes too, each in place of a thread. A task's own budget is never cut, since that
would change its rounding. A refit is timed, so it runs alone.
"""

import contextlib
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.estimates import Estimates
from mcframe.comparison.running.helper import Helper, is_safe_in_a_fork
from mcframe.comparison.running.running_task import TICK, RunningTask, end_all
from mcframe.comparison.running.tasks import Task, TaskResult
from mcframe.runtime.background import background_is_busy
from mcframe.runtime.caught_warnings import routed_warnings
from mcframe.runtime.jit import has_compiled
from mcframe.runtime.threads import budget_size, thread_budget

#: Seconds of searching between two rounds of refits. Each round idles threads, but finishes rows that Ctrl-C can print.
_REFIT_INTERVAL = 3.0
#: The estimated seconds of searching that each process must have to do.
_SECONDS_PER_PROCESS = 0.25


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
        #: They are started once, before the first task.
        self._helpers: list[Helper] = []
        self._may_fork = True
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
        if self._may_fork:
            self._start_helpers()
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
            return self._start(self._refits, 0)
        if not self._searches or len(self._running) >= self._threads:
            return None
        here = [running.task for running in self._running if not running.is_elsewhere]
        helper = next((helper for helper in self._helpers if helper.is_ready), None) if here else None
        if helper is not None:
            # Searches from the far end need other code, so in a first run the two processes share the compiling.
            end = -1 if helper.is_new or has_compiled() else 0
            if self._suits_a_helper(self._searches[end]) and self._fits(self._searches[end]):
                return self._start(self._searches, end, helper)
        competes = sum(self._estimates[task].in_python for task in (self._searches[0], *here)) > 1
        return self._start(self._searches, 0) if not competes and self._fits(self._searches[0]) else None

    def _start(self, queue: deque[Task], end: int, helper: Helper | None = None) -> RunningTask:
        task = queue.pop() if end else queue.popleft()
        return RunningTask(self._plan, task, self._idle, self._timeout, helper.take(task) if helper else None)

    def _fits(self, task: Task) -> bool:
        return not self._running or self._estimates.fit_together([task, *(one.task for one in self._running)])

    def _suits_a_helper(self, task: Task) -> bool:
        return self._estimates[task].is_small and is_safe_in_a_fork(self._plan, task)

    def _start_helpers(self) -> None:
        """Start as many helpers as the small searches repay, within the budget of threads."""
        self._may_fork = False
        if self._threads == 1 or background_is_busy():
            return
        seconds = [self._estimates[task].search for task in self._searches if self._suits_a_helper(task)]
        with contextlib.suppress(OSError):
            for _ in range(min(self._threads, len(seconds), int(sum(seconds) / _SECONDS_PER_PROCESS)) - 1):
                self._helpers.append(Helper(self._plan))

    def fractions(self) -> dict[Task, float]:
        return {running.task: running.fraction for running in self._running}

    def stop(self) -> list[tuple[Task, TaskResult]]:
        started, self._running = self._running, []
        end_all(started)
        for helper in self._helpers:
            helper.close()
        return [(running.task, result) for running in started if (result := running.check()) and not result.failure]


@contextlib.contextmanager
def local_executor(
    plan: Plan, estimates: Estimates, n_jobs: int | None, timeout: float | None
) -> Iterator[LocalExecutor]:
    """Yield an executor on threads, provided that this machine has the memory for the plan."""
    estimates.require_memory()
    with thread_budget(n_jobs), routed_warnings():
        yield LocalExecutor(plan, estimates, timeout)
