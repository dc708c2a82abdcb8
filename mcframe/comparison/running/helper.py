"""A helper process, for searches so small that Python takes half their time and threads would queue for the GIL.

A helper is a fork, so it starts in milliseconds with the plan in place. It is never relied on: a search gives the same
result wherever it runs, so one that the helper does not deliver runs in this process after all.
"""

import contextlib
import contextvars
import functools
import gc
import logging
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.running_task import TICK, Perform
from mcframe.comparison.running.tasks import Task
from mcframe.model.components import components_of
from mcframe.plugin.registry.discovery import registry
from mcframe.runtime.cancellation import raise_if_cancelled
from mcframe.runtime.threads import thread_budget

#: Seconds without a word after which a helper is given up. A fork can inherit a lock that another thread held.
_PATIENCE = 60.0


def is_safe_in_a_fork(plan: Plan, task: Task) -> bool:
    """Say whether a search runs only mcframe's own code, on Linux. Other libraries and systems may crash in a fork."""
    candidates = [plan.candidates[number] for number in task.candidates]
    if sys.platform != "linux" or callable(plan.evaluation.metric) or any(one.is_external for one in candidates):
        return False
    components = (part for one in candidates for part in vars(components_of(one.estimator)).values())
    entries = (registry().entry_of(type(component)) for component in components)
    return all(entry is not None and entry.distribution == "mcframe" for entry in entries)


class Helper:
    """One process, to be started while no other thread is in mcframe. If the system refuses, that raises `OSError`."""

    def __init__(self, plan: Plan) -> None:
        self._connection, theirs = Pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # Of a fork beside idle threads.
            self._pid = os.fork()
        if self._pid == 0:
            try:
                self._connection.close()
                contextvars.Context().run(_serve, plan, theirs)
            finally:  # Whatever went wrong will go wrong again in the parent, which reports it.
                os._exit(0)
        theirs.close()
        self.is_ready, self.is_new = True, True

    def take(self, task: Task) -> Perform:
        """Return what stands in for the task's `perform`. The helper is not ready again unless it has answered."""
        self.is_ready = False
        return functools.partial(self._perform, task)

    def _perform(self, task: Task, plan: Plan, progress: Callable[[float], None]) -> list[Any]:
        try:
            results = self._ask(task, progress)
        except (EOFError, OSError):
            self.close()
            return task.perform(plan, progress)
        except BaseException:  # The task has been cancelled.
            self.close()
            raise
        self.is_ready, self.is_new = True, False
        return results

    def _ask(self, task: Task, progress: Callable[[float], None]) -> list[Any]:
        self._connection.send(task)
        heard = time.monotonic()
        while time.monotonic() - heard < _PATIENCE:
            raise_if_cancelled()
            if self._connection.poll(TICK):
                message, heard = self._connection.recv(), time.monotonic()
                if isinstance(message, list):
                    return message
                progress(message)
        raise TimeoutError

    def close(self) -> None:
        """End the process, whatever it is doing."""
        if self._connection.closed:
            return
        with contextlib.suppress(ProcessLookupError, ChildProcessError):
            if os.waitpid(self._pid, os.WNOHANG)[0] == 0:
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)
        self._connection.close()


def _serve(plan: Plan, connection: Connection) -> None:
    """Perform tasks until the parent goes. What else the fork has inherited is the parent's to deal with."""
    gc.freeze()
    logging.disable()
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    with thread_budget(1):
        while True:
            connection.send(connection.recv().perform(plan, connection.send))
