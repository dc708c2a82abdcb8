"""One budget of threads for everything, however deeply the work is nested.

A caller of `parallel_map` works through its own items, and idle threads of the budget join it.
Many machines therefore run one to a thread, and a lone machine spreads its kernel values.
"""

import contextlib
import contextvars
import functools
import numbers
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import joblib
import threadpoolctl

from mcframe.errors import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Abandoned(BaseException):
    """Unwinds a thread whose work is no longer wanted, after Ctrl-C or another thread's error."""


@dataclass(frozen=True)
class _Scope:
    idle: threading.Semaphore
    #: One flag for each enclosing `parallel_map`, set when it has failed.
    failures: tuple[list[BaseException], ...] = ()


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
        self.pool = ThreadPoolExecutor(1024, thread_name_prefix="mcframe")
        self.lock = threading.Lock()
        self.users = 0
        self.limits: list[tuple[Any, int]] = []

    @contextlib.contextmanager
    def one_blas_thread(self) -> Iterator[None]:
        with self.lock:
            if self.users == 0:
                self.limits = [(library, library.get_num_threads()) for library in _blas_libraries()]
                for library, _ in self.limits:
                    library.set_num_threads(1)
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if self.users == 0:
                    for library, threads in self.limits:
                        library.set_num_threads(threads)


@functools.cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  Compiled code calls SciPy's BLAS, which must be loaded to be found.

    return threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers


_process = functools.cache(_Process)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process.cache_clear)


@contextlib.contextmanager
def thread_budget(n_jobs: int | None) -> Iterator[None]:
    """Work on at most ``n_jobs`` threads, with BLAS held to one. Inside another budget, that one rules."""
    threads = thread_count(n_jobs)
    if _scope.get() is not None:
        yield
        return
    token = _scope.set(_Scope(threading.Semaphore(threads - 1)))
    try:
        with _process().one_blas_thread():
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

    def work(recruit: bool) -> None:
        _scope.set(scope)
        try:
            for index in pending:
                checkpoint()
                for _ in range(len(items) - index - 1 if recruit else 0):
                    if not scope.idle.acquire(blocking=False):
                        break
                    helpers.append(_process().pool.submit(contextvars.copy_context().run, work, False))
                outcomes[index] = function(items[index])
        except BaseException as error:
            failures.append(error)
        finally:
            if helpers or not recruit:
                scope.idle.release()

    contextvars.copy_context().run(work, True)
    if helpers:  # The caller has lent its own place to the last items, and takes one back afterwards.
        try:
            wait(helpers)
        except BaseException as error:
            failures.append(error)
            wait(helpers)
        scope.idle.acquire()
    if failures:
        raise next((error for error in failures if isinstance(error, KeyboardInterrupt)), failures[0])
    return outcomes
