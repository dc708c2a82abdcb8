"""Which workers of a Dask cluster take tasks, and what to say when none does.

Dask pauses a worker whose memory is nearly full. It stays connected and keeps the tasks that it was given, but starts
none; and where that memory is not Dask's to free, it never resumes.
"""

import logging
import math
import time
from typing import Any

from mcframe.runtime.errors import argument

#: Seconds without any worker, at the start of a run, before the run says so.
_FIRST_WORKER_SECONDS = 3
#: The same once there has been a worker, which may only be restarting.
_RESTART_SECONDS = 20
#: Seconds for which all workers must be paused before the run says so.
_PAUSED_WARNING_SECONDS = 2
#: The fewest seconds for which all workers must be paused before a run with a time limit gives up.
_PAUSED_GIVE_UP_SECONDS = 20


def _paused_advice() -> str:
    return (
        "Every worker is paused, as Dask does to one that has filled 80% of its memory: "
        f"restart the workers, with a higher `dask worker --memory-limit` or under a lower {argument('cache_mb')}."
    )


class WorkerAvailability:
    """The workers of a cluster, as last counted."""

    def __init__(self, client: Any, timeout: float | None) -> None:
        self._client, self._timeout = client, timeout
        #: The threads of each worker, and the addresses of those that start no task.
        self.threads: dict[str, int] = {}
        self.paused: list[str] = []
        #: What holds the work up, if anything does.
        self.waiting_for = ""
        self._active = time.monotonic()
        self._warn_at = self._active + _FIRST_WORKER_SECONDS

    @property
    def any_running(self) -> bool:
        """Whether some worker takes tasks."""
        return len(self.paused) < len(self.threads)

    def count(self, seconds: float) -> None:
        """Ask the scheduler, which has so long to answer, and log why the run waits if it has begun to."""
        client = self._client
        self.threads = client.nthreads(callback_timeout=seconds)
        running = client.sync(client.scheduler.ncores_running, callback_timeout=seconds)
        self.paused = [address for address in self.threads if address not in running]
        now = time.monotonic()
        if self.threads:
            self._warn_at = now + _RESTART_SECONDS
        if self.any_running or not self.threads:
            self.note_activity()
        if self.any_running:
            self.waiting_for = ""
        elif now - self._active > _PAUSED_WARNING_SECONDS:
            self._wait("waiting for a worker: all are paused", f"Waiting for a worker. {_paused_advice()}")
        elif now > self._warn_at:
            address = client.scheduler.address
            self._wait("waiting for a worker", f"Waiting for a worker: start one with `dask worker {address}`.")

    def note_activity(self) -> None:
        """Record that work is going on. A paused worker still finishes the tasks that it had begun."""
        self._active = time.monotonic()

    def _wait(self, what: str, why: str) -> None:
        if what != self.waiting_for:
            self.waiting_for = what
            logging.getLogger("mcframe").warning("%s", why)

    def cause_to_give_up(self) -> str | None:
        """Return why a run with a time limit should stop waiting for paused workers, or None while it should wait."""
        limit = max(self._timeout or math.inf, _PAUSED_GIVE_UP_SECONDS)
        if self.paused and not self.any_running and time.monotonic() - self._active > limit:
            return f"No task could start for {limit:g} s. {_paused_advice()}"
        return None
