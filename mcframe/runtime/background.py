"""A pool of daemon threads.

Python joins a `ThreadPoolExecutor`'s threads at exit, so one stuck plugin would hold the process for ever.
"""

import contextvars
import functools
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Outcome = TypeVar("Outcome")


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
    from mcframe.runtime.blas import limit_in_this_thread  # Every command loads this module, and few need BLAS.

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
