"""One task on a thread of its own, watched from outside, so that Ctrl-C and a time limit reach any code.

A task is stopped in three ways, each firmer than the last: cancellation, which the engine and the solvers
check for; an exception raised inside its threads, which ends any Python code; and, for a native call that never
returns, leaving it behind.
"""

import ctypes
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any

from numba.core import event

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.spelling import placeholder
from mcframe.comparison.running.tasks import Failure, Task, TaskResult
from mcframe.runtime.background import in_background
from mcframe.runtime.cancellation import UNWIND_SECONDS, Cancelled, CancelScope
from mcframe.runtime.threads import acquire_slot, budget_size

#: Seconds between two looks at a task.
TICK = 0.05
#: Seconds after cancellation at which a task that has not ended is left behind.
_GIVE_UP = 2.0

Perform = Callable[[Plan, Callable[[float], None]], list[Any]]


class _Compiling(event.Listener):
    """Tracks whether numba is compiling on any thread. That happens once, and is not charged to a time limit."""

    def __init__(self) -> None:
        self.entered: list[None] = []

    def on_start(self, started: Any) -> None:
        self.entered.append(None)

    def on_end(self, ended: Any) -> None:
        del self.entered[-1:]


_compiling = _Compiling()
event.register("numba:compiler_lock", _compiling)


class RunningTask:
    """A running task. Its owner calls `check` every `TICK`, inside a thread budget.

    ``elsewhere`` stands in for the task's own `perform`, and has the work done by another process.
    """

    def __init__(
        self, plan: Plan, task: Task, idle: threading.Semaphore, timeout: float | None, elsewhere: Perform | None = None
    ) -> None:
        self.is_elsewhere = elsewhere is not None
        self.task, self.fraction, self.seconds = task, 0.0, 0.0
        #: Whether it was stopped by force, so that it may never give back its slots in the thread budget.
        self.forced = False
        self._timeout, self._threads, self._scope = timeout, budget_size(), CancelScope()
        self._checked, self._stopped = time.monotonic(), 0.0
        self.future = in_background(self._work, elsewhere or task.perform, plan, idle)

    def _work(self, perform: Perform, plan: Plan, idle: threading.Semaphore) -> list[Any]:
        with acquire_slot(idle, self._scope):
            return perform(plan, lambda fraction: setattr(self, "fraction", fraction))

    def check(self) -> TaskResult | None:
        """Enforce the time limit, and return the result once there is one."""
        now, done = time.monotonic(), self.future.done()
        if (done or self._scope.threads) and not _compiling.entered:
            self.seconds += now - self._checked
        self._checked = now
        if done:
            error = self.future.exception()
            if error is None:
                return TaskResult(self.future.result(), None, self.seconds, self._threads)
            return TaskResult((), self._stopped_failure() if self._scope.errors else Failure.of(error), self.seconds)
        if self._timeout is not None and self.seconds > self._timeout:
            self.stop()
        if self._scope.errors and self.seconds - self._stopped > _GIVE_UP:
            note = (
                "Native code that passed the time limit could not be stopped and was left running, "
                "so times measured after it may be too long."
            )
            return TaskResult((), self._stopped_failure(), self.seconds, notes=(note,))
        if self._scope.errors and self.seconds - self._stopped > _GIVE_UP / 4:
            self.force()
        return None

    def _stopped_failure(self) -> Failure:
        if self._timeout is None:
            return Failure("It was stopped.")
        return Failure(
            f"Its {self.task.stage} passed the time limit of {self._timeout:g} s: "
            f"give a higher {placeholder('timeout')}."
        )

    def stop(self) -> None:
        """Cancel the task's threads."""
        if not self._scope.errors:
            self._stopped = self.seconds
            self._scope.errors.append(Cancelled())

    def force(self) -> None:
        """Raise `Cancelled` in each of its threads, as Ctrl-C would in the main one."""
        if self.forced or _compiling.entered:  # The compiler's state is shared, and would be left half made.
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
