"""Running tasks on a Dask cluster. Dask places them, moves the data, and repeats what a lost worker held."""

import contextlib
import importlib.metadata
import itertools
import logging
import queue
import re
import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.availability import WorkerAvailability
from mcframe.comparison.running.bundle import PlanBundle, pack, unpack
from mcframe.comparison.running.estimates import Estimates
from mcframe.comparison.running.running_task import TICK
from mcframe.comparison.running.tasks import Failure, Task, TaskResult
from mcframe.runtime.errors import InputError, argument
from mcframe.runtime.memory import size_text
from mcframe.runtime.threads import thread_count

try:
    import distributed
except ImportError:
    raise InputError('A scheduler needs Dask: in the folder of mcframe, run pip install ".[cluster]".') from None

from mcframe.comparison.running import worker
from mcframe.comparison.running.worker import Ending

#: Seconds that a scheduler has to answer.
_ANSWER_SECONDS = 4
#: Seconds without news of a task, after which one that a paused worker holds is taken not to have started.
_SILENT_SECONDS = 3
_ADDRESS = re.compile(r"((tcp|tls|ucxx?|wss?)://)?[^\s/]+:\d{1,5}")
#: A task fails once so many workers have died while they ran it. One death may be bad luck.
_MAX_WORKER_DEATHS = 2
#: How often a task is sent anew when Dask gives it up for what other tasks did.
_MAX_RESENDS = 20
#: The position under which the `PlanBundle` is kept among the data sets.
_BUNDLE = -1
_WORKERS_DIED = "Each worker that ran its {} died, from a crash or for lack of memory: see the workers' logs."


class ClusterExecutor:
    """An `Executor` on a Dask client."""

    def __init__(
        self, client: Any, plan: Plan, bundle: bytes, estimates: Estimates, threads: int, timeout: float | None
    ) -> None:
        self.notes: list[str] = []
        self.waiting_for = ""
        self._workers = WorkerAvailability(client, timeout)
        self._client, self._plan, self._estimates, self._bundle = client, plan, estimates, bundle
        self._threads, self._timeout = threads, timeout
        self._run, self._numbers = uuid.uuid4().hex[:12], itertools.count()
        #: The future of each data set that was sent.
        self._data: dict[int, Any] = {}
        #: Each task under way and its future, by Dask's key.
        self._sent: dict[str, tuple[Task, Any]] = {}
        self._resent: dict[Task, int] = {}
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._fractions: dict[str, float] = {}
        #: When each task was sent, or last reported its progress.
        self._last_progress: dict[str, float] = {}
        #: Tasks that died beside others, and the one that now runs alone to show whether it was the cause.
        self._retry_alone: deque[Task] = deque()
        self._alone: Task | None = None
        #: Tasks that wait for that retry to end, or that came after the cluster had failed.
        self._held: list[Task] = []
        #: Why the cluster can run nothing more, once that is so.
        self._broken: str | None = None
        self._examined, self._multithreaded = False, False
        self._looked = 0.0
        self._look_at_workers()
        client.subscribe_topic(worker.TOPIC, self._on_progress)

    def _on_progress(self, event: tuple[float, tuple[str, float]]) -> None:
        key, fraction = event[1]
        if key in self._sent:
            self._fractions[key], self._last_progress[key] = fraction, time.monotonic()
            self._workers.note_activity()

    def _look_at_workers(self) -> None:
        """Count the workers, move work off paused ones, and check the first ones that arrive."""
        self._looked = time.monotonic()
        try:
            self._workers.count(_ANSWER_SECONDS)
            if self._workers.paused and self._workers.any_running:
                self._move_off_paused_workers()
        except TimeoutError:  # The scheduler is busy or gone, and the client's status will tell which.
            return
        threads, self.waiting_for = self._workers.threads, self._workers.waiting_for
        self._broken = self._broken or self._workers.cause_to_give_up()
        if not self._multithreaded and any(count > 1 for count in threads.values()):
            self._multithreaded = True
            self.notes.append(
                "Some workers run several tasks at once, which lengthens the times shown: for fair ones, "
                "start workers with `dask worker --nthreads 1`."
            )
        if threads and not self._examined:
            self._examine()

    def _move_off_paused_workers(self) -> None:
        """Send anew what paused workers hold and have not started. Dask moves tasks only off a worker that has many."""
        processing = self._client.sync(self._client.scheduler.processing, callback_timeout=_ANSWER_SECONDS)
        held = {key for address in self._workers.paused for key in processing.get(address, ())}
        stuck_data = [dataset for dataset, future in self._data.items() if future.key in held]
        for dataset in stuck_data:
            self._data.pop(dataset).release()
        for key, (task, future) in list(self._sent.items()):
            stuck = key in held and time.monotonic() - self._last_progress[key] > _SILENT_SECONDS
            if stuck or _BUNDLE in stuck_data or task.dataset in stuck_data:
                del self._sent[key]
                future.release()
                self.submit(task, first=True)

    def _examine(self) -> None:
        """Refuse workers that would fail, or worse, give other scores."""
        self._examined = True
        # The first question needs only the standard library.
        for address, answer in self._client.run(importlib.metadata.version, "mcframe", on_error="return").items():
            if isinstance(answer, importlib.metadata.PackageNotFoundError):
                raise InputError(f"The worker {address} lacks mcframe: install it on every worker, and restart them.")
        for address, answer in self._client.run(worker.examine, self._bundle, self._run, on_error="return").items():
            if isinstance(answer, OSError):  # It has gone since.
                continue
            if isinstance(answer, Exception):
                raise InputError(
                    f"The worker {address} cannot run this version of mcframe ({answer!r}): install the same "
                    "everywhere, and restart the workers."
                )
            incompatibility, threads, memory = answer
            if incompatibility:
                raise InputError(f"The worker {address} {incompatibility}.")
            self._estimates.require_memory(memory, f"the worker {address}")
            if (most := threads * self._estimates[self._estimates.largest()].most) > memory:
                self.notes.append(
                    f"The tasks of one worker may take up to {size_text(most)}, and some have {size_text(memory)}: "
                    f"if workers die, lower {argument('cache_mb')}."
                )

    def submit(self, task: Task, first: bool = False) -> None:
        if self._broken or self._client.status != "running" or self._alone not in (None, task):
            self._held.append(task)
            return
        key = f"mcframe_{task.stage}-{self._run}{next(self._numbers):06x}"
        max_deaths = 1 if task is self._alone else _MAX_WORKER_DEATHS
        local = pack(replace(task, dataset=0))
        message = worker.TaskMessage(local, self._run, key, self._threads, self._timeout, max_deaths)
        priority = 1 if first or task.stage == "refit" else 0
        future = self._client.submit(
            worker.perform, message, self._held_by_scheduler(_BUNDLE), self._held_by_scheduler(task.dataset),
            key=key, priority=priority, fifo_timeout=0,
        )  # fmt: skip
        self._sent[key], self._last_progress[key] = (task, future), time.monotonic()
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
        keys = [key for key, (task, _) in self._sent.items() if unwanted(task) and task is not self._alone]
        gone = [self._sent.pop(key) for key in keys]
        for _, future in gone:
            future.release()
        retries = [task for task in self._retry_alone if unwanted(task)]
        self._retry_alone = deque(task for task in self._retry_alone if not unwanted(task))
        return [*(task for task, _ in gone), *retries]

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
        if self._retry_alone and not self._sent:
            self._alone = self._retry_alone.popleft()
            self.submit(self._alone)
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
        if ending is Ending.WORKER_DIED and self._multithreaded and task is not self._alone:
            self._retry_alone.append(task)
            return []
        if task is self._alone:
            held, self._held, self._alone = self._held, [], None
            for other in held:
                self.submit(other)
        if ending is Ending.FINISHED:
            return [(task, unpack(answer))]
        return [(task, TaskResult((), Failure(_WORKERS_DIED.format(task.stage))))]

    def _give_up(self, cause: str) -> list[tuple[Task, TaskResult]]:
        """Fail all that is left, so that what has finished is still reported."""
        tasks = [*(task for task, _ in self._sent.values()), *self._retry_alone, *self._held]
        self.stop()
        self._broken = cause
        return [(task, TaskResult((), Failure(cause))) for task in tasks]

    def fractions(self) -> dict[Task, float]:
        self._fractions = {key: fraction for key, fraction in list(self._fractions.items()) if key in self._sent}
        return {self._sent[key][0]: fraction for key, fraction in list(self._fractions.items())}

    def stop(self) -> list[tuple[Task, TaskResult]]:
        futures = [*(future for _, future in self._sent.values()), *self._data.values()]
        self._sent, self._data, self._held, self._retry_alone = {}, {}, [], deque()
        for future in futures:
            future.release()
        return []

    def close(self) -> None:
        """Leave nothing behind in a client that the user goes on with."""
        self.stop()
        if self._client.status == "running":
            with contextlib.suppress(OSError):
                self._client.unsubscribe_topic(worker.TOPIC)
                self._client.set_metadata([worker.TOPIC, self._run], {})


@contextlib.contextmanager
def cluster_executor(
    plan: Plan, estimates: Estimates, scheduler: Any, n_jobs: int | None, timeout: float | None
) -> Iterator[ClusterExecutor]:
    """Yield an executor on the scheduler at an address, or on the user's client, which stays open."""
    bundle = pack(PlanBundle.of(plan))
    with _connected(scheduler) as client:
        executor = ClusterExecutor(
            client, plan, bundle, estimates, 1 if n_jobs is None else thread_count(n_jobs), timeout
        )
        with contextlib.closing(executor):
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
