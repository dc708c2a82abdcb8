"""Running tasks on a Dask cluster. Dask places them, moves the data, and repeats what a lost worker held."""

import contextlib
import enum
import functools
import importlib.metadata
import itertools
import logging
import queue
import re
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from dataclasses import dataclass, replace
from typing import Any

from mcframe.comparison.memory import Estimates
from mcframe.comparison.packing import PlanBundle, pack, unpack
from mcframe.comparison.tasks import TICK, Failure, Plan, RunningTask, Task, TaskResult, end_all
from mcframe.runtime.caught_warnings import routed_warnings
from mcframe.runtime.errors import InputError, Spelling, argument, arguments_spelt_by, current_spelling
from mcframe.runtime.memory import machine_bytes, size_text
from mcframe.runtime.threads import budget_size, thread_budget, thread_count
from mcframe.search.request import ExecutionSettings

try:
    import distributed
except ImportError:
    raise InputError('A scheduler needs Dask: in the folder of mcframe, run pip install ".[cluster]".') from None


#: Seconds that a scheduler has to answer.
_ANSWER_SECONDS = 4
_ADDRESS = re.compile(r"((tcp|tls|ucxx?|wss?)://)?[^\s/]+:\d{1,5}")
#: A task fails once so many workers have died while they ran it. One death may be bad luck.
_MAX_WORKER_DEATHS = 2
#: How often a task is sent anew when Dask gives it up for what other tasks did.
_MAX_RESENDS = 20
#: The position under which the `PlanBundle` is kept among the data sets.
_BUNDLE = -1
_WORKERS_DIED = "Each worker that ran its {} died, from a crash or for lack of memory: see the workers' logs."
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


class ClusterExecutor:
    """An `Executor` on a Dask client."""

    def __init__(
        self, client: Any, plan: Plan, bundle: bytes, estimates: Estimates, execution: ExecutionSettings
    ) -> None:
        self.notes: list[str] = []
        self.waiting_for = ""
        self._client, self._plan, self._estimates, self._bundle = client, plan, estimates, bundle
        self._threads = 1 if execution.n_jobs is None else thread_count(execution.n_jobs)
        self._timeout = execution.timeout
        self._run, self._numbers = uuid.uuid4().hex[:12], itertools.count()
        #: The future of each data set that was sent.
        self._data: dict[int, Any] = {}
        #: Each task under way and its future, by Dask's key.
        self._sent: dict[str, tuple[Task, Any]] = {}
        self._resent: dict[Task, int] = {}
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._fractions: dict[str, float] = {}
        #: Tasks that came after the cluster had failed.
        self._held: list[Task] = []
        #: Why the cluster can run nothing more, once that is so.
        self._broken: str | None = None
        self._examined, self._looked = False, 0.0
        self._look_at_workers()
        client.subscribe_topic(TOPIC, self._on_progress)

    def _on_progress(self, event: tuple[float, tuple[str, float]]) -> None:
        key, fraction = event[1]
        if key in self._sent:
            self._fractions[key] = fraction

    def _look_at_workers(self) -> None:
        """Say so if there is no worker, and check the first ones that arrive."""
        self._looked, client = time.monotonic(), self._client
        try:
            workers = client.sync(client.scheduler.identity, callback_timeout=_ANSWER_SECONDS)["workers"]
        except TimeoutError:  # The scheduler is busy or gone, and the client's status will tell which.
            return
        if not (workers or self.waiting_for or self._examined):
            logging.getLogger("mcframe").warning(
                "Waiting for a worker: start one with `dask worker %s`.", client.scheduler.address
            )
        self.waiting_for = "" if workers else "waiting for a worker"
        if workers and not self._examined:
            self._examine(workers)
            if any(worker["nthreads"] > 1 for worker in workers.values()):
                self.notes.append(
                    "Some workers run several tasks at once, which lengthens the times shown: for fair ones, "
                    "start workers with `dask worker --nthreads 1`."
                )

    def _examine(self, workers: dict[str, Any]) -> None:
        """Refuse workers that would fail, or worse, give other scores."""
        self._examined = True
        # The first question needs only the standard library.
        for address, answer in self._client.run(importlib.metadata.version, "mcframe", on_error="return").items():
            if isinstance(answer, importlib.metadata.PackageNotFoundError):
                raise InputError(f"The worker {address} lacks mcframe: install it on every worker, and restart them.")
        for address, answer in self._client.run(_examine, self._bundle, self._run, on_error="return").items():
            if isinstance(answer, OSError):  # It has gone since.
                continue
            if isinstance(answer, Exception):
                raise InputError(
                    f"The worker {address} cannot run this version of mcframe ({answer!r}): install the same "
                    "everywhere, and restart the workers."
                )
            (incompatibility, memory), known = answer, workers.get(address, {})
            threads, memory = known.get("nthreads", 1), min(known.get("memory_limit") or memory, memory)
            if incompatibility:
                raise InputError(f"The worker {address} {incompatibility}.")
            self._estimates.require_memory(memory, f"the worker {address}")
            if (most := threads * self._estimates[self._estimates.largest()].most) > memory:
                self.notes.append(
                    f"The tasks of one worker may take up to {size_text(most)}, and some have {size_text(memory)}: "
                    f"if workers die, lower {argument('cache_mb')}."
                )

    def submit(self, task: Task, first: bool = False) -> None:
        if self._broken or self._client.status != "running":
            self._held.append(task)
            return
        key = f"mcframe_{task.stage}-{self._run}{next(self._numbers):06x}"
        local = pack(replace(task, dataset=0))
        message = TaskMessage(local, self._run, key, self._threads, self._timeout, current_spelling())
        priority = 1 if first or task.stage == "refit" else 0
        future = self._client.submit(
            _perform, message, self._held_by_scheduler(_BUNDLE), self._held_by_scheduler(task.dataset),
            key=key, priority=priority, fifo_timeout=0,
        )  # fmt: skip
        self._sent[key] = task, future
        future.add_done_callback(self._ended.put)

    def _held_by_scheduler(self, dataset: int) -> Any:
        """Return the future of a data set or of the bundle. Scattered data would be lost with its workers."""
        if dataset not in self._data or self._data[dataset].status in ("error", "cancelled"):
            content = self._bundle if dataset == _BUNDLE else pack(self._plan.datasets[dataset])
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                key = f"mcframe_data-{self._run}{next(self._numbers):06x}"
                self._data[dataset] = self._client.submit(bytes, content, key=key, priority=2)
        return self._data[dataset]

    def withdraw(self, unwanted: Callable[[Task], bool]) -> list[Task]:
        keys = [key for key, (task, _) in self._sent.items() if unwanted(task)]
        gone = [self._sent.pop(key) for key in keys]
        for _, future in gone:
            future.release()
        return [task for task, _ in gone]

    def poll(self) -> list[tuple[Task, TaskResult]]:
        try:
            return self._poll()
        except (OSError, distributed.CancelledError) as error:
            return self._give_up(f"The connection to the scheduler was lost ({error}).")

    def _poll(self) -> list[tuple[Task, TaskResult]]:
        """Wait a moment for one task to end, and fetch its result."""
        if self._broken or self._client.status != "running":
            return self._give_up(self._broken or "The connection to the scheduler was lost.")
        if time.monotonic() - self._looked > 1:
            self._look_at_workers()
        try:
            future = self._ended.get(timeout=TICK)
        except queue.Empty:
            return []
        if future.key not in self._sent:
            return []
        task, _ = self._sent[future.key]
        try:
            ending, answer = future.result(timeout=_ANSWER_SECONDS)
        except TimeoutError:  # It was lost with its worker before it was fetched, and is being computed again.
            future.add_done_callback(self._ended.put)
            return []
        except (distributed.KilledWorker, distributed.CancelledError):
            ending, answer = Ending.LOST, None
        except Exception as error:  # `perform` catches the faults of a plugin, so this is one of the cluster.
            ending, answer = Ending.INCOMPATIBLE, f"The cluster could not run a task: {Failure.of(error).cause}"
        if ending is Ending.INCOMPATIBLE:
            return self._give_up(answer)
        del self._sent[future.key]
        future.release()
        return self._conclude(task, ending, answer)

    def _conclude(self, task: Task, ending: Ending, answer: Any) -> list[tuple[Task, TaskResult]]:
        """Return the result of a task that has ended, or nothing if it gets another attempt."""
        self._resent[task] = self._resent.get(task, 0) + 1
        if ending is Ending.LOST and self._resent[task] <= _MAX_RESENDS:
            self.submit(task, first=True)
            return []
        if ending is Ending.FINISHED:
            return [(task, unpack(answer))]
        return [(task, TaskResult((), Failure(_WORKERS_DIED.format(task.stage))))]

    def _give_up(self, cause: str) -> list[tuple[Task, TaskResult]]:
        """Fail all that is left, so that what has finished is still reported."""
        tasks = [*(task for task, _ in self._sent.values()), *self._held]
        self.stop()
        self._broken = cause
        return [(task, TaskResult((), Failure(cause))) for task in tasks]

    def fractions(self) -> dict[Task, float]:
        self._fractions = {key: fraction for key, fraction in list(self._fractions.items()) if key in self._sent}
        return {self._sent[key][0]: fraction for key, fraction in list(self._fractions.items())}

    def stop(self) -> list[tuple[Task, TaskResult]]:
        futures = [*(future for _, future in self._sent.values()), *self._data.values()]
        self._sent, self._data, self._held = {}, {}, []
        for future in futures:
            future.release()
        return []

    def close(self) -> None:
        """Leave nothing behind in a client that the user goes on with."""
        self.stop()
        if self._client.status == "running":
            with contextlib.suppress(OSError):
                self._client.unsubscribe_topic(TOPIC)
                self._client.set_metadata([TOPIC, self._run], {})


@contextlib.contextmanager
def cluster_executor(plan: Plan, estimates: Estimates, execution: ExecutionSettings) -> Iterator[ClusterExecutor]:
    """Yield an executor on the scheduler at an address, or on the user's client, which stays open."""
    bundle = pack(PlanBundle.of(plan))
    with (
        _connected(execution.scheduler) as client,
        contextlib.closing(ClusterExecutor(client, plan, bundle, estimates, execution)) as executor,
    ):
        yield executor


@contextlib.contextmanager
def _connected(scheduler: Any) -> Iterator[Any]:
    """Yield the user's client, or a new one for an address, which is closed afterwards."""
    if isinstance(scheduler, distributed.Client):
        if scheduler.asynchronous or scheduler.status != "running":
            raise InputError("The Dask client must be open, and not asynchronous.")
        yield scheduler
        return
    address = getattr(scheduler, "scheduler_address", scheduler)
    # Given no address, Dask would start a cluster of its own that listens on every interface.
    if not (isinstance(address, str) and _ADDRESS.fullmatch(address)):
        raise InputError(f"The scheduler must be an address, as tcp://HOST:PORT, or a Dask Client, not {scheduler!r}.")
    try:
        client = distributed.Client(address, timeout=_ANSWER_SECONDS, set_as_default=False)
    except (ValueError, RuntimeError, TypeError) as error:  # TLS without certificates, say.
        raise InputError(f"The scheduler at {address} cannot be used: {error}") from None
    except OSError:
        raise InputError(
            f"No Dask scheduler answered at {address} within {_ANSWER_SECONDS} s: check the address, "
            "or start one there with `dask scheduler`."
        ) from None
    try:
        yield client
    finally:
        # A client that is closed while it tries to reconnect logs a traceback.
        (log := logging.getLogger("distributed.client")).addFilter(silence := lambda record: False)
        with contextlib.suppress(OSError):
            client.close(timeout=0.5)
        log.removeFilter(silence)


@dataclass(frozen=True)
class TaskMessage:
    """A packed task, whose data set is numbered 0, and the limits under which a worker runs it."""

    task: bytes
    #: The identifier of the run, and Dask's key for the task.
    run: str
    key: str
    threads: int
    timeout: float | None
    spelling: Spelling


@functools.lru_cache(maxsize=8)
def _incompatibility(bundle: bytes, run: str) -> str | None:
    """Check the worker once for each run, since a plugin may be edited between two runs."""
    return unpack(bundle).incompatibility()


def _examine(bundle: bytes, run: str) -> tuple[str | None, int]:
    """Return why this worker cannot run the plan, or None; and the bytes of memory of its machine."""
    return _incompatibility(bundle, run), machine_bytes()


def _perform(message: TaskMessage, bundle: bytes, data: bytes) -> tuple[Ending, Any]:
    """Run one task. Return how it ended, with the packed `TaskResult` or with why the worker is incompatible."""
    worker = distributed.get_worker()
    if incompatibility := _incompatibility(bundle, message.run):  # It joined after the others were examined.
        return Ending.INCOMPATIBLE, f"The worker {worker.address} {incompatibility}."
    # Dask blames every task that was queued on a worker that dies. Counting starts that never ended finds the cause.
    client, counter = distributed.get_client(), [TOPIC, message.run, message.key]
    deaths = client.get_metadata(counter, 0)
    if deaths >= _MAX_WORKER_DEATHS:
        return Ending.WORKER_DIED, None
    client.set_metadata(counter, deaths + 1)
    try:
        result = _watch(client, message, replace(unpack(unpack(bundle).plan), datasets=(unpack(data),)))
        return Ending.FINISHED, pack(result)
    except Exception as error:
        return Ending.FINISHED, pack(TaskResult((), Failure.of(error)))
    finally:
        with contextlib.suppress(OSError):
            client.set_metadata(counter, deaths)


def _watch(client: Any, message: TaskMessage, plan: Any) -> TaskResult:
    with thread_budget(message.threads), routed_warnings(), arguments_spelt_by(message.spelling):
        running = RunningTask(plan, unpack(message.task), threading.Semaphore(budget_size()), message.timeout)
        next_report_at = time.monotonic() + _PROGRESS_SECONDS
        while not (result := running.check()):
            if time.monotonic() > next_report_at:
                # Dask cannot stop a thread, so the task looks whether its run has ended, which clears the counts.
                if not client.get_metadata([TOPIC, message.run, message.key], 0):
                    end_all([running])
                    return TaskResult((), Failure("It was cancelled."))
                distributed.get_worker().log_event(TOPIC, (message.key, running.fraction))
                next_report_at = time.monotonic() + _PROGRESS_SECONDS
            wait([running.future], TICK)
        return result
