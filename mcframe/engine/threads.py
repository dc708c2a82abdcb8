"""One budget of threads for everything, however deeply the work is nested.

A caller of `parallel_map` works through its own items, and idle threads of the budget join it.
Many machines therefore run one to a thread, and a lone machine spreads its kernel values.
"""

import contextlib
import contextvars
import functools
import numbers
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import joblib
import threadpoolctl

from mcframe.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

#: Seconds that Ctrl-C waits for other threads to unwind.
PATIENCE = 0.3


class Abandoned(BaseException):
    """Unwinds a thread whose work is no longer wanted, after Ctrl-C or another thread's error."""


@dataclass(frozen=True)
class Crew:
    """The threads that are now at one piece of work, and the flag that tells them to give it up."""

    threads: set[int] = field(default_factory=set)
    reasons: list[BaseException] = field(default_factory=list)
    #: Whoever holds it sees no thread leave.
    lock: threading.Lock = field(default_factory=threading.Lock)

    @contextlib.contextmanager
    def joined(self) -> Iterator[None]:
        """Count the calling thread in."""
        with self.lock:
            self.threads.add(threading.get_ident())
        try:
            yield
        finally:
            with self.lock:
                self.threads.discard(threading.get_ident())


@dataclass(frozen=True)
class _Scope:
    size: int
    idle: threading.Semaphore
    #: One flag for each enclosing `parallel_map`, set when it has failed.
    failures: tuple[list[BaseException], ...] = ()
    crew: Crew | None = None


_scope: contextvars.ContextVar[_Scope | None] = contextvars.ContextVar("mcframe_threads", default=None)
_deadline: contextvars.ContextVar[float | None] = contextvars.ContextVar("mcframe_deadline", default=None)


@functools.cache
def _cores() -> int:
    return joblib.cpu_count()  # It respects a container's quota and the affinity mask.


def thread_count(n_jobs: int | None) -> int:
    """The threads that ``n_jobs`` means: None and -1 are every core, -2 all but one."""
    if n_jobs is None:
        return _cores()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise InputError(f"n_jobs must be a number of threads, or -1 for every core, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs))


class _Process:
    """The state that all budgets of a process share. A forked child has no threads, so it starts anew."""

    def __init__(self) -> None:
        #: The mailbox of each thread that waits for work, and the work that has not ended.
        self.resting: list[queue.SimpleQueue[Any]] = []
        self.unfinished: set[Future[Any]] = set()
        self.lock = threading.Lock()
        self.users = 0
        self.restore = contextlib.ExitStack()

    @contextlib.contextmanager
    def one_blas_thread(self) -> Iterator[None]:
        """Hold the limits that all threads share, from the first budget that opens to the last that closes."""
        with self.lock:
            if self.users == 0:
                self.restore.enter_context(_limited(_blas_libraries(per_thread=False), 1))
            self.users += 1
        try:
            with _limited(_blas_libraries(per_thread=True), 1):
                yield
        finally:
            with self.lock:
                self.users -= 1
                if self.users == 0:
                    self.restore.close()


def _set_threads(library: Any, threads: int) -> None:
    # threadpoolctl lets only the first thread that asked set OpenBLAS's limit, and silently ignores the others.
    release = getattr(library, "clear_controlling_thread", lambda force: None)
    release(force=True)
    library.set_num_threads(threads)
    release(force=True)


@contextlib.contextmanager
def _limited(libraries: list[Any], threads: int) -> Iterator[None]:
    before = [(library, library.get_num_threads()) for library in libraries]
    try:
        for library in libraries:
            _set_threads(library, threads)
        yield
    finally:
        for library, own in before:
            _set_threads(library, own)


def _blas_libraries(per_thread: bool) -> list[Any]:
    import scipy.linalg  # noqa: F401  Compiled code calls SciPy's BLAS, which must be loaded to be found.

    return _loaded_libraries(per_thread, len(sys.modules))


@functools.lru_cache(maxsize=2)
def _loaded_libraries(per_thread: bool, n_modules: int) -> list[Any]:
    """Looking takes milliseconds, so it is repeated only after an import, which may have brought another BLAS."""
    libraries = threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in libraries if _has_limit_per_thread(library) == per_thread]


def _has_limit_per_thread(library: Any) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", None) == "openmp"


_process = functools.cache(_Process)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process.cache_clear)


def in_background(function: Callable[..., Outcome], *arguments: Any) -> Future[Outcome]:
    """Call a function on another thread, in a copy of this one's context.

    Python would join a `ThreadPoolExecutor`'s threads at exit, so one stuck plugin would hold the process for ever.
    """
    process = _process()
    future: Future[Outcome] = Future()
    process.unfinished.add(future)
    try:
        mailbox = process.resting.pop()
    except IndexError:
        mailbox = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(process, mailbox), name="mcframe", daemon=True).start()
    mailbox.put((future, functools.partial(contextvars.copy_context().run, function, *arguments)))
    return future


def _serve(process: _Process, mailbox: queue.SimpleQueue[Any]) -> None:
    while True:
        future, call = mailbox.get()
        try:
            with _limited(_blas_libraries(per_thread=True), 1):
                settle = functools.partial(future.set_result, call())
        except BaseException as error:
            settle = functools.partial(future.set_exception, error)
        process.unfinished.discard(future)
        process.resting.append(mailbox)
        settle()
        del future, call, settle  # They would keep a training set alive while the thread rests.


def background_is_busy() -> bool:
    """Whether any call of `in_background` has yet to end."""
    return bool(_process().unfinished)


@contextlib.contextmanager
def thread_budget(n_jobs: int | None) -> Iterator[None]:
    """Work on at most ``n_jobs`` threads, with BLAS held to one. Inside another budget, that one rules."""
    threads = thread_count(n_jobs)
    if _scope.get() is not None:
        yield
        return
    token = _scope.set(_Scope(threads, threading.Semaphore(threads - 1)))
    try:
        with _process().one_blas_thread():
            yield
    finally:
        _scope.reset(token)


def budget_size() -> int:
    """The threads of the budget in force; 1 outside any."""
    scope = _scope.get()
    return 1 if scope is None else scope.size


@contextlib.contextmanager
def native_threads() -> Iterator[None]:
    """Hand the whole budget to BLAS and OpenMP, for foreign code that has the machine to itself."""
    with _limited(threadpoolctl.ThreadpoolController().lib_controllers, budget_size()):
        yield


@contextlib.contextmanager
def place_in(idle: threading.Semaphore, crew: Crew) -> Iterator[None]:
    """Wait for one of the ``idle`` places, and work there as the first of a crew, which the other places may join."""
    token = _scope.set(_Scope(budget_size(), idle, (crew.reasons,), crew))
    try:
        with idle, crew.joined():
            checkpoint()
            yield
    finally:
        _scope.reset(token)


@contextlib.contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Make `checkpoint` raise `TimeoutError`, in this thread and its helpers, after so many seconds."""
    token = _deadline.set(None if seconds is None else time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def checkpoint() -> None:
    """Unwind the calling thread if its work has been abandoned or is past its `time_limit`."""
    scope, deadline = _scope.get(), _deadline.get()
    if scope is not None and any(scope.failures):
        raise Abandoned
    if deadline is not None and time.monotonic() > deadline:
        raise TimeoutError("The time limit has passed.")


def parallel_map(function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """``[function(item) for item in items]``, shared with whichever threads of the budget are idle."""
    outer = _scope.get()
    if outer is None or len(items) < 2:
        checkpoint()
        return [function(item) for item in items]
    failures: list[BaseException] = []
    scope = replace(outer, failures=(*outer.failures, failures))
    outcomes: list[Any] = [None] * len(items)
    pending = iter(range(len(items)))
    helpers: list[Future[None]] = []

    # The caller is handed the function to recruit with. One that named itself would be a cycle, and would keep
    # a whole training set alive until the garbage collector came.
    def work(recruit: Callable[[None], None] | None) -> None:
        _scope.set(scope)
        try:
            with contextlib.nullcontext() if recruit or scope.crew is None else scope.crew.joined():
                for index in pending:
                    checkpoint()
                    for _ in range(len(items) - index - 1):
                        if not recruit or not scope.idle.acquire(blocking=False):
                            break
                        helpers.append(in_background(recruit, None))
                    outcomes[index] = function(items[index])
        except BaseException as error:
            failures.append(error)
        finally:
            if helpers or not recruit:
                scope.idle.release()

    def interrupted() -> bool:
        return any(isinstance(error, KeyboardInterrupt) for error in failures)

    contextvars.copy_context().run(work, work)
    if helpers:  # The caller has lent its own place to the last items, and takes one back afterwards.
        try:
            wait(helpers, PATIENCE if interrupted() else None)
        except BaseException as error:
            failures.append(error)
            wait(helpers, PATIENCE)
        scope.idle.acquire(blocking=not interrupted())
    if failures:
        raise next((error for error in failures if isinstance(error, KeyboardInterrupt)), failures[0])
    return outcomes
