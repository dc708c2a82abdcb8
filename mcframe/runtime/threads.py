"""One budget of threads for everything, however deeply the work is nested, and the cancelling of that work.

Python joins a `ThreadPoolExecutor`'s threads at exit, so one stuck plugin would hold the process for ever.

The budget is a number of slots. A caller of `parallel_map` works through its own items, and starts a helper thread
for each slot that is free. Many machines therefore run one to a thread, and a lone machine spreads its kernel values.
"""

import contextlib
import contextvars
import functools
import numbers
import os
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

from mcframe.runtime.blas import limit_in_this_thread, native_thread_pools, single_threaded_blas
from mcframe.runtime.errors import InputError, argument

#: The seconds that Ctrl-C waits for other threads to unwind.
UNWIND_SECONDS = 0.3
Outcome = TypeVar("Outcome")
Item = TypeVar("Item")


class Cancelled(BaseException):
    """Unwinds a thread whose work is no longer wanted."""


@dataclass(frozen=True)
class CancelScope:
    """One piece of work. Adding an error to `errors` cancels it."""

    #: The threads that are working on it now.
    threads: set[int] = field(default_factory=set)
    errors: list[BaseException] = field(default_factory=list)
    #: Guards `threads`.
    lock: threading.Lock = field(default_factory=threading.Lock)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Run the calling thread inside this scope, and inside all the scopes that it is in already."""
        scopes, thread = (*_scopes.get(), self), threading.get_ident()
        token, joined = _scopes.set(scopes), [scope for scope in scopes if thread not in scope.threads]
        try:
            for scope in joined:
                with scope.lock:
                    scope.threads.add(thread)
            yield
        finally:
            for scope in joined:
                with scope.lock:
                    scope.threads.discard(thread)
            _scopes.reset(token)


_scopes: contextvars.ContextVar[tuple[CancelScope, ...]] = contextvars.ContextVar("mcframe_scopes", default=())


def raise_if_cancelled() -> None:
    """Unwind the calling thread if its work has been cancelled, by Ctrl-C, a time limit or another thread's error.

    Call it every fraction of a second in a long loop, and do not catch what it raises.
    """
    for scope in _scopes.get():
        if scope.errors:
            raise Cancelled


class _Pool:
    def __init__(self) -> None:
        #: The queue of each thread that waits for work.
        self.idle: list[queue.SimpleQueue[Any]] = []
        self.unfinished: set[Future[Any]] = set()


_pool = functools.cache(_Pool)
if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's other threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_background(function: Callable[..., Outcome], *arguments: Any) -> Future[Outcome]:
    """Call a function on another thread, in a copy of this thread's context."""
    pool = _pool()
    future: Future[Outcome] = Future()
    pool.unfinished.add(future)
    try:
        calls = pool.idle.pop()
    except IndexError:
        calls = queue.SimpleQueue()
        threading.Thread(target=_serve, args=(pool, calls), name="mcframe", daemon=True).start()
    calls.put((future, functools.partial(contextvars.copy_context().run, function, *arguments)))
    return future


def background_is_busy() -> bool:
    """Say whether any call of `in_background` has yet to end."""
    return bool(_pool().unfinished)


def _serve(pool: _Pool, calls: queue.SimpleQueue[Any]) -> None:
    while True:
        future, call = calls.get()
        try:
            with limit_in_this_thread():
                settle = functools.partial(future.set_result, call())
        except BaseException as error:
            settle = functools.partial(future.set_exception, error)
        pool.unfinished.discard(future)
        pool.idle.append(calls)
        settle()
        del future, call, settle  # They would keep a training set alive while the thread is idle.


@dataclass(frozen=True)
class _Budget:
    size: int
    free_slots: threading.Semaphore


_budget: contextvars.ContextVar[_Budget | None] = contextvars.ContextVar("mcframe_threads", default=None)


@functools.cache
def _cores() -> int:
    import joblib  # Every command loads this module.

    return joblib.cpu_count()  # It respects a container's quota and the affinity mask.


def thread_count(n_jobs: int | None) -> int:
    """Return the threads that ``n_jobs`` means: None and -1 are every core, and -2 is all but one."""
    if n_jobs is None:
        return _cores()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise InputError(f"{argument('n_jobs')} must be a number of threads, or -1 for every core, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, _cores() + 1 + int(n_jobs))


@contextlib.contextmanager
def thread_budget(n_jobs: int | None) -> Iterator[None]:
    """Work on at most ``n_jobs`` threads, with BLAS held to one. Inside another budget, the outer one applies."""
    threads = thread_count(n_jobs)
    if _budget.get() is not None:
        yield
        return
    token = _budget.set(_Budget(threads, threading.Semaphore(threads - 1)))
    try:
        with single_threaded_blas():
            yield
    finally:
        _budget.reset(token)


def budget_size() -> int:
    """Return the threads of the budget in force, or 1 outside any budget."""
    budget = _budget.get()
    return 1 if budget is None else budget.size


def native_threads() -> contextlib.AbstractContextManager[None]:
    """Hand the whole budget to BLAS and OpenMP, for another library's code that has the machine to itself."""
    return native_thread_pools(budget_size())


@contextlib.contextmanager
def acquire_slot(free_slots: threading.Semaphore, scope: CancelScope) -> Iterator[None]:
    """Wait for a slot, and run a job's work in it. The job's calls of `parallel_map` may use the other slots."""
    token = _budget.set(_Budget(budget_size(), free_slots))
    try:
        with free_slots, scope.entered():
            raise_if_cancelled()
            yield
    finally:
        _budget.reset(token)


def parallel_map(function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """Return ``[function(item) for item in items]``, computed on whichever threads of ``n_jobs`` are idle.

    An error in one call cancels the others and is raised here. Outside a fit or a prediction it uses one thread.
    """
    budget = _budget.get()
    if budget is None or len(items) < 2:
        raise_if_cancelled()
        return [function(item) for item in items]
    return _Map(function, items, budget.free_slots).run()


class _Map:
    """One call of `parallel_map`."""

    def __init__(self, function: Callable[[Any], Any], items: Sequence[Any], free_slots: threading.Semaphore) -> None:
        self.function, self.items, self.free_slots = function, items, free_slots
        self.scope, self.pending = CancelScope(), iter(range(len(items)))
        self.outcomes: list[Any] = [None] * len(items)
        self.helpers: list[Future[None]] = []

    def run(self) -> list[Any]:
        errors = self.scope.errors
        self._work(is_caller=True)
        if self.helpers:  # The caller has lent its slot to the last items, and takes one back afterwards.
            try:
                wait(self.helpers, UNWIND_SECONDS if self._interrupt() else None)
            except BaseException as error:
                errors.append(error)
                wait(self.helpers, UNWIND_SECONDS)
            self.free_slots.acquire(blocking=not self._interrupt())
        if errors:
            raise self._interrupt() or errors[0]
        return self.outcomes

    def _interrupt(self) -> BaseException | None:
        return next((error for error in self.scope.errors if isinstance(error, KeyboardInterrupt)), None)

    def _work(self, is_caller: bool) -> None:
        try:
            with self.scope.entered():
                for index in self.pending:
                    raise_if_cancelled()
                    if is_caller:
                        self._start_helpers(len(self.items) - index - 1)
                    self.outcomes[index] = self.function(self.items[index])
        except BaseException as error:
            self.scope.errors.append(error)
        finally:
            if self.helpers or not is_caller:
                self.free_slots.release()

    def _start_helpers(self, most: int) -> None:
        while most and self.free_slots.acquire(blocking=False):
            self.helpers.append(in_background(self._work, False))
            most -= 1
