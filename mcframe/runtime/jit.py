"""Compiling with numba: one decorator for the engine and for plugins, its cache, and calls by address."""

import contextlib
import functools
import hashlib
import itertools
import logging
import os
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import event
from numba.core.types.function_type import CompileResultWAP
from numba.extending import intrinsic, is_jitted

from mcframe.runtime.arrays import Precision
from mcframe.runtime.compiler import EntryPoint
from mcframe.runtime.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

#: Seconds of compiling after which the user is told.
_LONG_WAIT = 3.0
_ONCE = "mcframe is compiling code for this machine. Each part is compiled once; `mcframe compile` does them all."
_IN_EVERY_RUN = "mcframe is compiling code for this machine, as in every run unless NUMBA_CACHE_DIR is writable."


def compiled(function: Function) -> Function:
    """Compile a function with numba: cached on disk, free of the GIL, and with sums vectorised."""
    dispatcher: Any = EntryPoint(function)
    usual, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, f"{__name__}.CacheLocator"
    with contextlib.suppress(RuntimeError):  # No cache folder can be used, or the function has no file.
        dispatcher.enable_caching()
    numba.config.CACHE_LOCATOR_CLASSES = usual
    _notice.ours.add(dispatcher)
    return dispatcher


class CacheLocator:
    """Tells numba where a function's code is kept: in a folder that is named by a digest of the sources.

    numba watches only the file that defines a function, although the machine code holds every function that it calls.
    """

    def __init__(self, folder: Path, line: int) -> None:
        self._folder, self._line = folder, line

    @classmethod
    def from_function(cls, function: Any, path: str) -> "CacheLocator | None":
        """Return the locator of a function, or None if it has no file or no folder can be used."""
        folder = _cache_folder(Path(path).parent, function.__module__.count(".")) if os.path.isfile(path) else None
        return cls(folder, function.__code__.co_firstlineno) if folder else None

    def ensure_cache_path(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return str(self._line)


@functools.cache
def _cache_folder(beside: Path, depth: int) -> Path | None:
    """Return the folder for the code of a module so deep in its package: the first that is there, or can be made."""
    core = Path(__file__).parents[1]
    package = beside if beside.is_relative_to(core) or depth < 2 else beside.parents[depth - 2]
    sources = (core / "runtime", True), (core / "engine", True), (package, depth > 0)
    name = f"numba-{beside.name}-{hashlib.sha256(b''.join(itertools.starmap(_digest, sources))).hexdigest()[:16]}"
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "mcframe")
    bases = [Path(numba.config.CACHE_DIR)] if numba.config.CACHE_DIR else []
    folders = [base / name for base in (*bases, beside / "__pycache__", home)]
    usable = (one for one in folders if one.is_dir() or os.access(next(filter(Path.exists, one.parents)), os.W_OK))
    return next(usable, None)


@functools.cache
def _digest(folder: Path, is_package: bool) -> bytes:
    paths = sorted(folder.rglob("*.py") if is_package else folder.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).digest()


class _Notice(event.Listener):
    """Says, once a process, why the wait is long. numba compiles one function at a time, and its callees within it."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.ours: weakref.WeakSet[Any] = weakref.WeakSet()
        self.has_compiled, self.given, self._is_kept = False, False, True
        self._clock, self._depth, self._seconds, self._last = clock, 0, 0.0, 0.0

    def on_start(self, started: Any) -> None:
        dispatcher = started.data["dispatcher"]
        if self._depth or dispatcher in self.ours:
            if numba.config.DISABLE_JIT:
                raise InputError("mcframe's solvers run only as compiled code: unset NUMBA_DISABLE_JIT.")
            if not self._depth:
                self.has_compiled, self._last = True, self._clock()
                self._is_kept = dispatcher.stats.cache_path is not None
            self._depth += 1
            self._count_time()
            if self._seconds > _LONG_WAIT and not self.given:
                self.given = True
                logging.getLogger("mcframe").warning(_ONCE if self._is_kept else _IN_EVERY_RUN)

    def on_end(self, ended: Any) -> None:
        if self._depth:
            self._depth -= 1
            self._count_time()

    def _count_time(self) -> None:
        now = self._clock()
        self._seconds, self._last = self._seconds + now - self._last, now


class _Activity(event.Listener):
    """Counts the times that numba compiles a function or loads one from its cache."""

    def __init__(self) -> None:
        self.count, self.entered = 0, list[None]()

    def on_start(self, started: Any) -> None:
        self.count += 1
        self.entered.append(None)

    def on_end(self, ended: Any) -> None:
        del self.entered[-1:]


_notice, _activity = _Notice(), _Activity()
event.register("numba:compile", _notice)
event.register("numba:compiler_lock", _activity)


def has_compiled() -> bool:
    """Say whether this process has had to compile any function, as in the first run after an install."""
    return _notice.has_compiled


def keeps_code() -> bool:
    """Say whether there is a folder in which compiled code is kept for later runs."""
    return any(dispatcher.stats.cache_path is not None for dispatcher in _notice.ours)


def omit_notice() -> None:
    """Do not tell the user that code is being compiled, since that is what was asked for."""
    _notice.given = True


def compiler_activity() -> int:
    """Return a number that grows whenever code is compiled or loaded, which would spoil a timing."""
    return _activity.count


@functools.cache
def address_of(profile: Any, dtype: Precision) -> int:
    """Return where the machine code of a compiled profile lies, for `call_profile`.

    Passing the function itself would compile the whole solver anew for each kernel, in each process.
    """
    if not is_jitted(profile):
        raise InputError(f"The profile {profile!r} is not compiled: mark it with @mcframe.compiled.")
    arguments = (numba.from_dtype(np.dtype(dtype))[::1], types.float64[::1])
    profile.compile(arguments)
    if profile.overloads[arguments].signature.return_type != types.none:  # `call_profile` leaves no room for a result.
        raise InputError(
            f"The compiled profile {profile.__name__} returns a value: overwrite values, and return nothing."
        )
    return CompileResultWAP(profile.overloads[arguments]).__wrapper_address__()


@intrinsic
def call_profile(_context: Any, address: Any, values: Any, parameters: Any) -> Any:
    """Call the profile at an address from `address_of`."""

    def build(target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(target.get_value_type(types.none), [a.type for a in arguments[1:]])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])

    return types.none(address, values, parameters), build


def is_compiling() -> bool:
    """Say whether numba is compiling on any thread."""
    return bool(_activity.entered)
