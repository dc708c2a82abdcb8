"""A digest of a value that is the same in every process, and changes with the value or with the code behind it."""

import dis
import functools
import hashlib
import sys
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numba.extending import is_jitted
from scipy import sparse

from mcframe.plugin.component import Component
from mcframe.plugin.registry.discovery import registry
from mcframe.runtime.errors import InputError

#: The folders of the core that cannot change a score.
PRESENTATION_FOLDERS = ("cli", "comparison/rendering", "exporting", "plotting", "report", "storage", "testing")
#: The libraries that draw the folds and do the arithmetic.
LIBRARIES = ("numpy", "scipy", "sklearn")
#: The type of what `functools.cache` returns, which has no public name.
_CACHED_FUNCTION: Any = type(functools.cache(abs))
#: Each package's source as this process first saw it, which is what it still runs after an edit.
_first_seen: dict[str, str] = {}


def is_importable(thing: Any) -> bool:
    """Return whether another process could find this class or function by its name."""
    module = sys.modules.get(thing.__module__)
    found = module is not None and (getattr(module, "__spec__", None) is not None or hasattr(module, "__file__"))
    return found and thing.__module__ != "__main__" and "<" not in thing.__qualname__


class Fingerprints:
    """Digests for one run. It reads each package's source once."""

    def __init__(self) -> None:
        self._packages: dict[str, str] = {}

    def of(self, value: Any) -> str:
        """Return the digest of a value, in hexadecimal."""
        return self._digest(value, ())

    def package(self, module: str) -> str:
        """Return the version of a module's top package; for mcframe, a plugin or uninstalled code, its source too."""
        name = module.partition(".")[0]
        if name not in self._packages:
            self._packages[name] = _describe_package(name)
        return self._packages[name]

    def _digest(self, value: Any, within: tuple[int, ...]) -> str:
        """Hash a value. ``within`` has the ids of the containers on the way to it, which show a cycle."""
        if id(value) in within:
            return f"cycle {within.index(id(value))}"
        digest = hashlib.sha256(type(value).__name__.encode())
        if value is None or type(value) in (bool, int, float, complex, str, bytes, range, type(...)):
            digest.update(repr(value).encode())
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            digest.update(f"{value.dtype.str}{value.shape}".encode())
            digest.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        else:
            inner = [self._digest(item, (*within, id(value))) for item in self._contents(value)]
            digest.update(" ".join(sorted(inner) if isinstance(value, set | frozenset) else inner).encode())
        return digest.hexdigest()

    def _contents(self, value: Any) -> Any:
        """Return the values that together identify a compound value."""
        if isinstance(value, list | tuple | set | frozenset):
            return value
        if isinstance(value, Mapping):
            return list(value.items())
        if isinstance(value, np.ndarray):
            return value.shape, list(value.flat)
        if sparse.issparse(value):
            matrix = sparse.csr_array(value)
            return matrix.shape, matrix.data, matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
        if isinstance(value, Component):
            return type(value), value.get_params(deep=False)
        if isinstance(value, types.ModuleType):
            return value.__name__, self.package(value.__name__)
        if isinstance(value, types.CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, type):
            return [self._class(cls) for cls in value.__mro__]
        if isinstance(function := _unwrapped(value), types.FunctionType):
            return self._function(function)
        try:
            reduced = value.__reduce_ex__(4)
        except Exception:
            reduced = None
        if isinstance(reduced, tuple):
            return [list(item) if hasattr(item, "__next__") else item for item in reduced]
        if hasattr(value, "__name__"):  # A built-in function, such as a NumPy ufunc.
            return getattr(value, "__module__", None), value.__name__
        raise InputError(
            f"A candidate or the metric depends on {value!r}, whose state cannot be read, so a change in it would go "
            "unnoticed: move the code that uses it into a module."
        )

    def _class(self, cls: type) -> Any:
        """Identify a class by its package and code, or by its whole body if it cannot be imported."""
        if not is_importable(cls):
            own = {name: value for name, value in vars(cls).items() if name not in _BOOKKEEPING}
            return cls.__qualname__, own
        package = self.package(cls.__module__)
        # The loaded code too, for a process that has imported a file which was then edited.
        methods = map(_unwrapped, vars(cls).values()) if "source" in package else ()
        code = [f.__code__ for f in methods if isinstance(f, types.FunctionType) and f.__module__ == cls.__module__]
        return cls.__module__, cls.__qualname__, package, code

    def _function(self, function: types.FunctionType) -> Any:
        """Identify a function by its package and code, or by all that it reads if it cannot be imported."""
        if is_importable(function):
            package = self.package(function.__module__)
            return function.__module__, function.__qualname__, package, "source" in package and function.__code__
        # Written in a notebook or a script: it is its code, and every value that it reaches by name.
        reached = {name: function.__globals__[name] for name in _names(function.__code__) & set(function.__globals__)}
        closure = [key.cell_contents for key in function.__closure__ or ()]
        return function.__code__, function.__defaults__, function.__kwdefaults__, closure, sorted(reached.items())


#: What Python itself keeps in a class, some of it only after the first use.
_BOOKKEEPING = {
    "__annotations__",
    "__dict__",
    "__firstlineno__",
    "__module__",
    "__slotnames__",
    "__weakref__",
    "__dataclass_fields__",
    "__dataclass_params__",
    "_abc_impl",
}


def _unwrapped(value: Any) -> Any:
    """Return the plain function inside a method, a property, or a cached or compiled function."""
    if isinstance(value, staticmethod | classmethod | _CACHED_FUNCTION):
        return _unwrapped(value.__wrapped__)
    if isinstance(value, property):
        return value.fget
    if isinstance(value, functools.cached_property):
        return value.func
    return value.py_func if is_jitted(value) else value


def _names(code: types.CodeType) -> set[str]:
    """Return the global names that code reads."""
    own = {step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    return own.union(*(_names(inner) for inner in code.co_consts if isinstance(inner, types.CodeType)))


def _describe_package(name: str) -> str:
    """Name a package and its version, with a digest of its source unless it is an installed library."""
    module = sys.modules.get(name)
    if name in sys.stdlib_module_names or module is None:
        return name
    entries = [entry for named in registry().entries.values() for entry in named.values()]
    versions = [entry.version for entry in entries if entry.cls.__module__.partition(".")[0] == name]
    version = versions[0] if versions else getattr(module, "__version__", None)
    places = [Path(place) for place in getattr(module, "__path__", None) or [getattr(module, "__file__", None) or ""]]
    installed = all({"site-packages", "dist-packages"} & set(place.parts) for place in places)
    if version and installed and not versions and name != "mcframe":
        return f"{name} {version}"
    digest = hashlib.sha256()
    for place in places:
        for path in sorted(place.rglob("*.py")) if hasattr(module, "__path__") else [place]:
            inside = path.relative_to(place)
            if path.is_file() and not (name == "mcframe" and any(map(inside.is_relative_to, PRESENTATION_FOLDERS))):
                digest.update(repr(inside.parts).encode() + path.read_bytes().replace(b"\r\n", b"\n"))
    source = digest.hexdigest()[:16]
    edited = "" if _first_seen.setdefault(name, source) == source else f", loaded as {_first_seen[name]}"
    return f"{name} {version or 'without a version'} (source {source}{edited})"
