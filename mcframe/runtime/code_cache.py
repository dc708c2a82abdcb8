"""The disk cache of compiled code.

numba's own cache watches only the file that defines a function, although the machine code holds every function
that it calls. After an upgrade it would run old code. Here a file is named by a digest of all that is compiled in.
Each signature has a file of its own and there is no index, so a failed or concurrent write cannot mix them up.
"""

import contextlib
import functools
import glob
import hashlib
import logging
import os
import pickle
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, dispatcher, serialize
from numba.core.runtime import rtsys

from mcframe.runtime.atomic import write_whole
from mcframe.runtime.errors import InputError

#: Code from these packages is covered by the versions of numba and Python.
_LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}


def _read_only_folders(function: Any) -> list[Path]:
    """Return those of numba's places for a function's code that hold some and cannot be written, as in an image."""
    kinds = [caching.UserProvidedCacheLocator] if numba.config.CACHE_DIR else []
    kinds += [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
    folders = (Path(kind(function, function.__code__.co_filename).get_cache_path()) for kind in kinds)
    return [
        one for one in folders if os.access(one, os.R_OK) and not os.access(one, os.W_OK) and any(one.glob("*.nbc"))
    ]


class ReadOnly(caching.InTreeCacheLocator):
    """Lets a function have a cache where no folder is writable, but one can be read."""

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> Any:
        return cls(py_func, py_file) if os.path.exists(py_file) and _read_only_folders(py_func) else None


class CodeCache(caching.FunctionCache):
    """The cache of one function. ``compiler`` holds the options and classes that it is compiled with."""

    def __init__(self, function: Any, compiler: Any) -> None:
        try:
            super().__init__(function)
        except RuntimeError:  # numba takes only a folder that it can write to.
            setting, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, f"{__name__}.ReadOnly"
            try:
                super().__init__(function)
            finally:
                numba.config.CACHE_LOCATOR_CLASSES = setting
        self._cache_file = _Files(Path(self.cache_path), function, compiler)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that it can compile, which takes longer than a small prediction's whole run.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except (OSError, InputError):
            _warn_of_lost_code(self.cache_path)


@functools.cache
def _warn_of_lost_code(folder: str) -> None:
    logging.getLogger("mcframe").warning(
        "Compiled code could not be kept in %s, so the next run compiles it again: "
        "make room there, or set NUMBA_CACHE_DIR to another folder.",
        folder,
    )


class _Files:
    """Stands in for numba's index and data files. A key begins with the signature and the processor."""

    def __init__(self, folder: Path, function: Any, compiler: Any) -> None:
        self._folder, self._function, self._compiler = folder, function, compiler
        name = f"{Path(function.__code__.co_filename).stem}.{function.__qualname__}".replace("<locals>", "")
        self._prefix = f"{name.replace('<', '').replace('>', '')}.{sys.implementation.cache_tag}."

    @functools.cached_property
    def _code_digest(self) -> str:
        """Taken on first use, when the functions that are defined further down a module exist too."""
        seen: set[int] = set()
        return _digest([*_describe(self._function, seen), *_describe(self._compiler, seen)])

    def _path(self, key: Any) -> Path:
        signature, processor = key[:2]
        variant = _digest([_describe_type(signature), repr(processor), numba.__version__])
        return self._folder / f"{self._prefix}{self._code_digest}.{variant}.nbc"

    def load(self, key: Any) -> Any:
        for folder in self._folder, *_read_only_folders(self._function):
            with contextlib.suppress(Exception):  # A missing or damaged file, or one that names a class that has moved.
                return pickle.loads((folder / self._path(key).name).read_bytes())
        return None

    def save(self, key: Any, data: Any) -> None:
        if "<" not in self._function.__qualname__:  # Several closures may be in use under one name.
            self._remove(keeping=self._code_digest)
        with write_whole(self._path(key)) as file:
            file.write(serialize.dumps(data))

    def flush(self) -> None:
        self._remove(keeping=None)

    def _remove(self, keeping: str | None) -> None:
        for path in self._folder.glob(f"{glob.escape(self._prefix)}*.nbc"):
            if path.name.split(".")[-3] != keeping:
                path.unlink(missing_ok=True)


def _digest(texts: list[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()[:16]


def _describe_type(kind: Any) -> str:
    """Describe a numba type or a tuple of them. The name of a named tuple's type leaves out its module and fields."""
    if not isinstance(kind, tuple | numba.types.BaseTuple):
        return str(kind)
    origin = getattr(kind, "instance_class", tuple)
    return f"{origin.__module__}.{origin.__name__}{getattr(kind, 'fields', '')}{list(map(_describe_type, kind))}"


def _describe(value: Any, seen: set[int]) -> Iterator[str]:
    """Describe a value as it is loaded, with all the code and constants that it reaches by name."""
    # A compiled function or an intrinsic wraps a plain function.
    if isinstance(value, dispatcher.Dispatcher) or type(value).__module__.startswith("numba"):
        value = getattr(value, "py_func", None) or getattr(value, "_defn", None)
    if isinstance(value, str | bytes | int | float | complex | np.generic | None):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple | list):
        yield f"{len(value)} items"
        for item in value:
            yield from _describe(item, seen)
    elif isinstance(value, set | frozenset):
        yield from sorted(text for item in value for text in _describe(item, seen))
    elif isinstance(value, types.CodeType):
        yield from _describe((value.co_code, value.co_names, value.co_consts), seen)
    elif isinstance(value, types.FunctionType | type):
        yield f"{value.__module__}.{value.__qualname__}"
        if id(value) not in seen and not _is_library(value.__module__):
            seen.add(id(value))
            yield from _describe(_contents(value), seen)


def _contents(value: Any) -> list[Any]:
    """List what a class or a function is made of."""
    if isinstance(value, type):
        return [member for name, member in vars(value).items() if name == "__init__" or not name.startswith("__")]
    names = sorted(_names(value.__code__))
    reached = [value.__globals__[name] for name in names if name in value.__globals__]
    reached += [cell.cell_contents for cell in value.__closure__ or ()]
    for module in reached:  # The list grows, so that a module inside a package is searched too.
        if isinstance(module, types.ModuleType) and not _is_library(module.__name__):
            members = [getattr(module, name, None) for name in names]
            reached += [member for member in members if not any(member is known for known in reached)]
    return [value.__code__, value.__defaults__, *reached]


def _names(code: types.CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, types.CodeType)))


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES
