"""The functions that run on a Dask worker."""

import contextlib
import functools
import threading
import time
from concurrent.futures import wait
from dataclasses import dataclass, replace
from typing import Any

import distributed

from mcframe.comparison.running.job import TICK, Job, end_all
from mcframe.comparison.running.shipping import pack, unpack
from mcframe.comparison.running.tasks import Failure, Report
from mcframe.runtime.caught_warnings import routed_warnings
from mcframe.runtime.memory import machine_bytes
from mcframe.runtime.threads import budget_size, thread_budget

#: The topic of progress events, and the name under which the scheduler counts starts.
TOPIC = "mcframe"
#: Seconds between two progress events of a task.
_NEWS = 0.5


@dataclass(frozen=True)
class Order:
    """A packed step whose trial is number 0, and the terms on which it runs."""

    step: bytes
    #: The run, and the step within it.
    run: str
    key: str
    threads: int
    timeout: float | None
    #: How many workers may die under it before it is given up.
    lives: int


@functools.lru_cache(maxsize=8)
def _objection(shipment: bytes, run: str) -> str | None:
    """Once a run: a plugin may be edited between two."""
    return unpack(shipment).objection()


def examine(shipment: bytes, run: str, dask_worker: Any) -> tuple[str | None, int, int]:
    """This worker's objection to a plan, its threads, and its memory."""
    limit = min(dask_worker.memory_manager.memory_limit or machine_bytes(), machine_bytes())
    return _objection(shipment, run), dask_worker.state.nthreads, limit


def perform(order: Order, shipment: bytes, trial: bytes) -> tuple[str, Any]:
    """Run one step. Gives ("report", a packed `Report`), ("unfit", why) or ("deadly", None)."""
    worker = distributed.get_worker()
    if objection := _objection(shipment, order.run):  # It joined after the others were examined.
        return "unfit", f"The worker {worker.address} {objection}."
    # Dask blames every task that was queued on a worker that dies. Counting starts that never ended finds the cause.
    client, counter = distributed.get_client(), [TOPIC, order.run, order.key]
    deaths = client.get_metadata(counter, 0)
    if deaths >= order.lives:
        return "deadly", None
    client.set_metadata(counter, deaths + 1)
    try:
        report = _watch(worker, order, replace(unpack(unpack(shipment).plan), trials=(unpack(trial),)))
        return "report", pack(report)
    except Exception as error:
        return "report", pack(Report((), Failure.of(error)))
    finally:
        with contextlib.suppress(OSError):
            client.set_metadata(counter, deaths)


def _watch(worker: Any, order: Order, plan: Any) -> Report:
    with thread_budget(order.threads), routed_warnings():
        job, next_news = Job(plan, unpack(order.step), threading.Semaphore(budget_size()), order.timeout), 0.0
        while not (report := job.check()):
            # Dask cannot stop a thread. It only marks the task, when its client cancels it or is gone.
            if getattr(worker.state.tasks.get(order.key), "state", "cancelled") == "cancelled":
                end_all([job])
                return Report((), Failure("It was cancelled."))
            if time.monotonic() > next_news:
                worker.log_event(TOPIC, (order.key, job.share))
                next_news = time.monotonic() + _NEWS
            wait([job.future], TICK)
        return report
