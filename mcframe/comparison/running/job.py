"""One step on a thread of its own, watched from outside, so that Ctrl-C and a time limit reach any code.

A job is stopped in three ways, each firmer than the last: a flag that the engine and the solvers read; an exception
raised inside its threads, which ends any Python code; and, for a native call that never returns, leaving it behind.
"""

import ctypes
import threading
import time
from concurrent.futures import wait
from typing import Any

from numba.core import event

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.spelling import placeholder
from mcframe.comparison.running.tasks import Failure, Report, Step
from mcframe.runtime.background import in_background
from mcframe.runtime.cancellation import UNWIND_SECONDS, Cancelled, CancelScope
from mcframe.runtime.threads import acquire_slot, budget_size

#: Seconds between two looks at a job.
TICK = 0.05
#: Seconds after the flag at which a job is left behind.
_GIVE_UP = 2.0


class _Compiling(event.Listener):
    """Knows whether numba is at work on any thread. That happens once, and is not charged to a time limit."""

    def __init__(self) -> None:
        self.entered: list[None] = []

    def on_start(self, started: Any) -> None:
        self.entered.append(None)

    def on_end(self, ended: Any) -> None:
        del self.entered[-1:]


_compiling = _Compiling()
event.register("numba:compiler_lock", _compiling)


class Job:
    """A running step. Its owner calls `check` every `TICK`, inside a thread budget."""

    def __init__(self, plan: Plan, step: Step, idle: threading.Semaphore, timeout: float | None) -> None:
        self.step, self.share, self.seconds = step, 0.0, 0.0
        #: Whether it was stopped by force, so that it may never give back its places in the budget.
        self.forced = False
        self._timeout, self._threads, self._scope = timeout, budget_size(), CancelScope()
        self._checked, self._stopped = time.monotonic(), 0.0
        self.future = in_background(self._work, plan, idle)

    def _work(self, plan: Plan, idle: threading.Semaphore) -> list[Any]:
        with acquire_slot(idle, self._scope):
            return self.step.perform(plan, lambda share: setattr(self, "share", share))

    def check(self) -> Report | None:
        """Enforce the time limit. Gives the report once there is one."""
        now, done = time.monotonic(), self.future.done()
        if (done or self._scope.threads) and not _compiling.entered:
            self.seconds += now - self._checked
        self._checked = now
        if done:
            error = self.future.exception()
            if error is None:
                return Report(self.future.result(), None, self.seconds, self._threads)
            return Report((), self._late() if self._scope.errors else Failure.of(error), self.seconds)
        if self._timeout is not None and self.seconds > self._timeout:
            self.stop()
        if self._scope.errors and self.seconds - self._stopped > _GIVE_UP:
            note = (
                "Native code that passed the time limit could not be stopped and was left running, "
                "so times measured after it may be too long."
            )
            return Report((), self._late(), self.seconds, notes=(note,))
        if self._scope.errors and self.seconds - self._stopped > _GIVE_UP / 4:
            self.force()
        return None

    def _late(self) -> Failure:
        if self._timeout is None:
            return Failure("It was stopped.")
        return Failure(
            f"Its {self.step.stage} passed the time limit of {self._timeout:g} s: give a higher {placeholder('timeout')}."
        )

    def stop(self) -> None:
        """Ask its threads to unwind."""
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


def end_all(jobs: list[Job]) -> None:
    """Stop these jobs, and return within a fraction of a second whether or not they have ended."""
    for job in jobs:
        job.stop()
    wait([job.future for job in jobs], UNWIND_SECONDS)
    for job in jobs:
        job.force()
    wait([job.future for job in jobs], TICK)
