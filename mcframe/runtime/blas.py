"""Holding BLAS to one thread while mcframe runs threads of its own.

Some libraries have one limit for the whole process, and others (MKL, and builds on OpenMP) one for each thread.
"""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

import threadpoolctl


class _ProcessLimit:
    """The limit of the libraries that have one for the whole process. It holds while any thread needs it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.restore = contextlib.ExitStack()


_process_limit = functools.cache(_ProcessLimit)
if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's other threads.
    os.register_at_fork(after_in_child=_process_limit.cache_clear)


@contextlib.contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold every BLAS to one thread."""
    limit = _process_limit()
    with limit.lock:
        if limit.users == 0:
            limit.restore.enter_context(_limited(_libraries(per_thread=False), 1))
        limit.users += 1
    try:
        with limit_in_this_thread():
            yield
    finally:
        with limit.lock:
            limit.users -= 1
            if limit.users == 0:
                limit.restore.close()


def limit_in_this_thread() -> contextlib.AbstractContextManager[None]:
    """Hold the libraries that have a limit for each thread to one, in the calling thread."""
    libraries = _libraries(per_thread=True)
    return _limited(libraries, 1) if libraries else contextlib.nullcontext()


def native_thread_pools(threads: int) -> contextlib.AbstractContextManager[None]:
    """Let every BLAS and OpenMP library use so many threads."""
    return _limited(threadpoolctl.ThreadpoolController().lib_controllers, threads)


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


def _libraries(per_thread: bool) -> list[Any]:
    import scipy.linalg  # noqa: F401  Compiled code calls SciPy's BLAS, which must be loaded to be found.

    return _loaded_libraries(per_thread, len(sys.modules))


@functools.lru_cache(maxsize=2)
def _loaded_libraries(per_thread: bool, n_modules: int) -> list[Any]:
    """Find the libraries. That takes milliseconds, so it is repeated only after an import, which may bring another."""
    libraries = threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in libraries if _has_limit_per_thread(library) == per_thread]


def _has_limit_per_thread(library: Any) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", None) == "openmp"
