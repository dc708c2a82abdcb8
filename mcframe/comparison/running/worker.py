"""The functions that a Dask worker runs: checking that it can run a plan, and performing one task."""

import contextlib
import enum
import functools
import threading
import time
from concurrent.futures import wait
from dataclasses import dataclass, replace
from typing import Any

import distributed

from mcframe.comparison.running.bundle import pack, unpack
from mcframe.comparison.running.running_task import TICK, RunningTask, end_all
from mcframe.comparison.running.tasks import Failure, TaskResult
from mcframe.runtime.caught_warnings import routed_warnings
from mcframe.runtime.memory import machine_bytes
from mcframe.runtime.threads import budget_size, thread_budget

#: The topic of progress events, and the name under which the scheduler counts starts.
TOPIC = "mcframe"
#: Seconds between two progress events of a task.
_PROGRESS_SECONDS = 0.5


class Ending(enum.Enum):
    """How the attempt to run a task on a worker ended."""

    #: It gave a `TaskResult`, which may hold a failure.
    FINISHED = enum.auto()
    #: The worker has other plugins or versions, or the cluster itself failed.
    INCOMPATIBLE = enum.auto()
    #: Too many workers died while they ran this task.
    WORKER_DIED = enum.auto()
    #: Dask gave it up for a reason that may lie with other tasks, so it should be sent again.
    LOST = enum.auto()


@dataclass(frozen=True)
class TaskMessage:
    """A packed task, whose data set is numbered 0, and the limits under which a worker runs it."""

    task: bytes
    #: The identifier of the run, and Dask's key for the task.
    run: str
    key: str
    threads: int
    timeout: float | None
    #: How many workers may die while they run the task before it counts as failed.
    max_deaths: int


@functools.lru_cache(maxsize=8)
def _incompatibility(bundle: bytes, run: str) -> str | None:
    """Check the worker once for each run, since a plugin may be edited between two runs."""
    return unpack(bundle).incompatibility()


def examine(bundle: bytes, run: str, dask_worker: Any) -> tuple[str | None, int, int]:
    """Return why this worker cannot run the plan (or None), its threads, and its bytes of memory."""
    limit = min(dask_worker.memory_manager.memory_limit or machine_bytes(), machine_bytes())
    return _incompatibility(bundle, run), dask_worker.state.nthreads, limit


def perform(message: TaskMessage, bundle: bytes, data: bytes) -> tuple[Ending, Any]:
    """Run one task. Return how it ended, with the packed `TaskResult` or with why the worker is incompatible."""
    worker = distributed.get_worker()
    if incompatibility := _incompatibility(bundle, message.run):  # It joined after the others were examined.
        return Ending.INCOMPATIBLE, f"The worker {worker.address} {incompatibility}."
    # Dask blames every task that was queued on a worker that dies. Counting starts that never ended finds the cause.
    client, counter = distributed.get_client(), [TOPIC, message.run, message.key]
    deaths = client.get_metadata(counter, 0)
    if deaths >= message.max_deaths:
        return Ending.WORKER_DIED, None
    client.set_metadata(counter, deaths + 1)
    try:
        result = _watch(worker, message, replace(unpack(unpack(bundle).plan), datasets=(unpack(data),)))
        return Ending.FINISHED, pack(result)
    except Exception as error:
        return Ending.FINISHED, pack(TaskResult((), Failure.of(error)))
    finally:
        with contextlib.suppress(OSError):
            client.set_metadata(counter, deaths)


def _watch(worker: Any, message: TaskMessage, plan: Any) -> TaskResult:
    with thread_budget(message.threads), routed_warnings():
        running = RunningTask(plan, unpack(message.task), threading.Semaphore(budget_size()), message.timeout)
        next_report_at = 0.0
        while not (result := running.check()):
            # Dask cannot stop a thread. It only marks the task, when its client cancels it or is gone.
            if getattr(worker.state.tasks.get(message.key), "state", "cancelled") == "cancelled":
                end_all([running])
                return TaskResult((), Failure("It was cancelled."))
            if time.monotonic() > next_report_at:
                worker.log_event(TOPIC, (message.key, running.fraction))
                next_report_at = time.monotonic() + _PROGRESS_SECONDS
            wait([running.future], TICK)
        return result
