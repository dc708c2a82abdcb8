"""Running steps on a Dask cluster. Dask places them, moves the data, and repeats what a lost worker held."""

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
from mcframe.comparison.running.census import Census
from mcframe.comparison.running.estimates import Estimates
from mcframe.comparison.running.job import TICK
from mcframe.comparison.running.shipping import Shipment, pack, unpack
from mcframe.comparison.running.tasks import Failure, Report, Step
from mcframe.errors import InputError, argument
from mcframe.runtime.memory import size_text
from mcframe.runtime.threads import thread_count

try:
    import distributed
except ImportError:
    raise InputError('A scheduler needs Dask: in the folder of mcframe, run pip install ".[cluster]".') from None

from mcframe.comparison.running import worker

#: Seconds that a scheduler has to answer.
_CONNECT = 4
#: Seconds without news of a step, after which one that a paused worker holds is taken not to have started.
_SILENCE = 3
_ADDRESS = re.compile(r"((tcp|tls|ucxx?|wss?)://)?[^\s/]+:\d{1,5}")
#: One worker may die under a step by bad luck.
_LIVES = 2
#: How often a step is sent anew when Dask gives it up for what other steps did.
_RESENDS = 20
_DEADLY = "Each worker that ran its {} died, from a crash or for lack of memory: see the workers' logs."


class ClusterRunner:
    """A `Runner` on a Dask client."""

    def __init__(
        self, client: Any, plan: Plan, shipment: bytes, estimates: Estimates, threads: int, timeout: float | None
    ) -> None:
        self.notes: list[str] = []
        self.waiting_for = ""
        self._census = Census(client, timeout)
        self._client, self._plan, self._estimates, self._shipment = client, plan, estimates, shipment
        self._threads, self._timeout = threads, timeout
        self._run, self._numbers = uuid.uuid4().hex[:12], itertools.count()
        self._data: dict[int, Any] = {}
        self._sent: dict[str, tuple[Step, Any]] = {}
        self._resent: dict[Step, int] = {}
        self._ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._shares: dict[str, float] = {}
        #: When each step was sent, or last reported its progress.
        self._heard: dict[str, float] = {}
        #: Steps that died beside others, and the one that now runs alone to show whether it was the cause.
        self._suspects: deque[Step] = deque()
        self._alone: Step | None = None
        #: Steps that wait for that, or that came after the cluster failed for this cause.
        self._held: list[Step] = []
        self._broken: str | None = None
        self._examined, self._crowded = False, False
        self._looked = 0.0
        self._look_at_workers()
        client.subscribe_topic(worker.TOPIC, self._hear)

    def _hear(self, event: tuple[float, tuple[str, float]]) -> None:
        key, share = event[1]
        if key in self._sent:
            self._shares[key], self._heard[key] = share, time.monotonic()
            self._census.note_activity()

    def _look_at_workers(self) -> None:
        self._looked = time.monotonic()
        try:
            self._census.count(_CONNECT)
            if self._census.paused and self._census.any_running:
                self._rescue()
        except TimeoutError:  # The scheduler is busy or gone, and the client's status will tell which.
            return
        threads, self.waiting_for = self._census.threads, self._census.waiting_for
        self._broken = self._broken or self._census.cause_to_give_up()
        if not self._crowded and any(count > 1 for count in threads.values()):
            self._crowded = True
            self.notes.append(
                "Some workers run several tasks at once, which lengthens the times shown: for fair ones, "
                "start workers with --nthreads 1."
            )
        if threads and not self._examined:
            self._examine()

    def _rescue(self) -> None:
        """Send anew what paused workers hold and have not started. Dask moves tasks only off a worker that has many."""
        processing = self._client.sync(self._client.scheduler.processing, callback_timeout=_CONNECT)
        held = {key for address in self._census.paused for key in processing.get(address, ())}
        stuck_data = [trial for trial, future in self._data.items() if future.key in held]
        for trial in stuck_data:
            self._data.pop(trial).release()
        for key, (step, future) in list(self._sent.items()):
            stuck = key in held and time.monotonic() - self._heard[key] > _SILENCE
            if stuck or -1 in stuck_data or step.task.trial in stuck_data:
                del self._sent[key]
                future.release()
                self.submit(step, first=True)

    def _examine(self) -> None:
        """Refuse workers that would fail, or worse, give other scores."""
        self._examined = True
        # The first question needs only the standard library.
        for address, answer in self._client.run(importlib.metadata.version, "mcframe", on_error="return").items():
            if isinstance(answer, importlib.metadata.PackageNotFoundError):
                raise InputError(f"The worker {address} lacks mcframe: install it on every worker, and restart them.")
        for address, answer in self._client.run(worker.examine, self._shipment, self._run, on_error="return").items():
            if isinstance(answer, OSError):  # It has gone since.
                continue
            if isinstance(answer, Exception):
                raise InputError(
                    f"The worker {address} cannot run this version of mcframe ({answer!r}): install the same "
                    "everywhere, and restart the workers."
                )
            objection, threads, memory = answer
            if objection:
                raise InputError(f"The worker {address} {objection}.")
            self._estimates.require_memory(memory, f"the worker {address}")
            if (most := threads * self._estimates[self._estimates.largest()].most) > memory:
                self.notes.append(
                    f"The tasks of one worker may take up to {size_text(most)}, and some have {size_text(memory)}: "
                    f"if workers die, lower {argument('cache_mb')}."
                )

    def submit(self, step: Step, first: bool = False) -> None:
        if self._broken or self._client.status != "running" or self._alone not in (None, step):
            self._held.append(step)
            return
        key, task = f"mcframe_{step.stage}-{self._run}{next(self._numbers):06x}", step.task
        lives = 1 if step is self._alone else _LIVES
        local = pack(replace(step, task=replace(task, trial=0)))
        order = worker.Order(local, self._run, key, self._threads, self._timeout, lives)
        priority = 1 if first or step.stage == "refit" else 0
        future = self._client.submit(
            worker.perform, order, self._held_by_scheduler(-1), self._held_by_scheduler(task.trial),
            key=key, priority=priority, fifo_timeout=0,
        )  # fmt: skip
        self._sent[key], self._heard[key] = (step, future), time.monotonic()
        future.add_done_callback(self._ended.put)

    def _held_by_scheduler(self, trial: int) -> Any:
        """A trial's data, or for −1 the shipment. Scattered data would be lost with the workers that held it."""
        if trial not in self._data or self._data[trial].status in ("error", "cancelled"):
            content = self._shipment if trial < 0 else pack(self._plan.trials[trial])
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                key = f"mcframe_data-{self._run}{next(self._numbers):06x}"
                self._data[trial] = self._client.submit(bytes, content, key=key, priority=2)
        return self._data[trial]

    def withdraw(self, unwanted: Callable[[Step], bool]) -> list[Step]:
        keys = [key for key, (step, _) in self._sent.items() if unwanted(step) and step is not self._alone]
        gone = [self._sent.pop(key) for key in keys]
        for _, future in gone:
            future.release()
        suspects = [step for step in self._suspects if unwanted(step)]
        self._suspects = deque(step for step in self._suspects if not unwanted(step))
        return [*(step for step, _ in gone), *suspects]

    def poll(self) -> list[tuple[Step, Report]]:
        try:
            return self._poll()
        except (OSError, distributed.CancelledError) as error:
            return self._give_up(f"The connection to the scheduler was lost ({error}).")

    def _poll(self) -> list[tuple[Step, Report]]:
        if self._broken or self._client.status != "running":
            return self._give_up(self._broken or "The connection to the scheduler was lost.")
        if time.monotonic() - self._looked > 1:
            self._look_at_workers()
        if self._suspects and not self._sent:
            self._alone = self._suspects.popleft()
            self.submit(self._alone)
        try:
            future = self._ended.get(timeout=TICK)
        except queue.Empty:
            return []
        if future.key not in self._sent:
            return []
        step, _ = self._sent[future.key]
        try:
            kind, answer = future.result(timeout=_CONNECT)
        except TimeoutError:  # It was lost with its worker before it was fetched, and is being computed again.
            future.add_done_callback(self._ended.put)
            return []
        except (distributed.KilledWorker, distributed.CancelledError):
            kind, answer = "resend", None
        except Exception as error:  # `perform` catches the faults of a plugin, so this is one of the cluster.
            kind, answer = "unfit", f"The cluster could not run a task: {Failure.of(error).cause}"
        if kind == "unfit":
            return self._give_up(answer)
        del self._sent[future.key]
        future.release()
        return self._conclude(step, kind, answer)

    def _conclude(self, step: Step, kind: str, answer: Any) -> list[tuple[Step, Report]]:
        self._resent[step] = self._resent.get(step, 0) + 1
        if kind == "resend" and self._resent[step] <= _RESENDS:
            self.submit(step, first=True)
            return []
        if kind == "deadly" and self._crowded and step is not self._alone:
            self._suspects.append(step)
            return []
        if step is self._alone:
            held, self._held, self._alone = self._held, [], None
            for other in held:
                self.submit(other)
        return [(step, unpack(answer) if kind == "report" else Report((), Failure(_DEADLY.format(step.stage))))]

    def _give_up(self, cause: str) -> list[tuple[Step, Report]]:
        """Fail all that is left, so that what has finished is still reported."""
        steps = [*(step for step, _ in self._sent.values()), *self._suspects, *self._held]
        self.stop()
        self._broken = cause
        return [(step, Report((), Failure(cause))) for step in steps]

    def shares(self) -> dict[Step, float]:
        self._shares = {key: share for key, share in list(self._shares.items()) if key in self._sent}
        return {self._sent[key][0]: share for key, share in list(self._shares.items())}

    def stop(self) -> list[tuple[Step, Report]]:
        futures = [*(future for _, future in self._sent.values()), *self._data.values()]
        self._sent, self._data, self._held, self._suspects = {}, {}, [], deque()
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
def cluster_runner(
    plan: Plan, estimates: Estimates, scheduler: Any, n_jobs: int | None, timeout: float | None
) -> Iterator[ClusterRunner]:
    """A runner on the scheduler at an address, or on the user's client, which stays open."""
    shipment = pack(Shipment.of(plan))
    with _connected(scheduler) as client:
        runner = ClusterRunner(
            client, plan, shipment, estimates, 1 if n_jobs is None else thread_count(n_jobs), timeout
        )
        with contextlib.closing(runner):
            yield runner


@contextlib.contextmanager
def _connected(scheduler: Any) -> Iterator[Any]:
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
        client = distributed.Client(address, timeout=_CONNECT, set_as_default=False)
    except (ValueError, RuntimeError, TypeError) as error:  # TLS without certificates, say.
        raise InputError(f"The scheduler at {address} cannot be used: {error}") from None
    except OSError:
        raise InputError(
            f"No Dask scheduler answered at {address} within {_CONNECT} s: check the address, "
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
