"""Packing a plan for Dask workers, and telling which code it runs: the version and source of each package.

Dask would unpickle a task where an error takes the whole worker down. So everything goes as bytes that the task
opens itself, with each registered component as its name.
"""

import hashlib
import io
import pickle
import sys
import types
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mcframe.comparison.tasks import Plan
from mcframe.plugin.registry import registry
from mcframe.runtime.errors import InputError
from mcframe.runtime.memory import cache_bytes

#: The folders of the core that cannot change a score.
PRESENTATION_FOLDERS = ("cli", "report", "storage", "studies", "testing")
#: The libraries that draw the folds and do the arithmetic.
LIBRARIES = ("numpy", "scipy", "sklearn")
#: Each package's source as this process first saw it, which is what it still runs after an edit.
_first_seen: dict[str, str] = {}


def _is_importable(thing: Any) -> bool:
    """Return whether another process could find this class or function by its name."""
    module = sys.modules.get(thing.__module__)
    found = module is not None and (getattr(module, "__spec__", None) is not None or hasattr(module, "__file__"))
    return found and thing.__module__ != "__main__" and "<" not in thing.__qualname__


class _Packer(pickle.Pickler):
    """Pickles registered components by name, and refuses code that a worker could not import."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        #: The modules of all the classes and functions met, and the components by kind and name.
        self.modules: set[str] = set()
        self.components: dict[tuple[str, str], str] = {}

    def persistent_id(self, value: Any) -> tuple[str, str] | None:
        if not isinstance(value, type | types.FunctionType) or value.__module__ == "builtins":
            return None
        if not _is_importable(value):
            what = "class" if isinstance(value, type) else "function"
            raise InputError(
                f"The {what} {value.__qualname__} exists only in this notebook, script or function. Code travels to "
                "workers by name, so they could not find it: put it in a module or a plugin that is installed on "
                "every worker, or run without a scheduler.",
                "not-importable",
            )
        self.modules |= {origin.__module__ for origin in getattr(value, "__mro__", [value])}
        entry = registry().entry_of(value) if isinstance(value, type) else None
        if entry is None:
            return None
        self.components[entry.kind, entry.name] = entry.distribution
        return entry.kind, entry.name


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, name: tuple[str, str]) -> type:
        return registry().find(*name).cls


def pack(value: Any) -> bytes:
    """Pickle a value, with components by name."""
    return _packed(value)[0]


def _packed(value: Any) -> tuple[bytes, _Packer]:
    packer = _Packer(file := io.BytesIO())
    try:
        packer.dump(value)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise InputError(
            f"A candidate or the metric cannot be sent to workers ({error}): define it at the top of a module that "
            "they have, or run without a scheduler.",
            "not-importable",
        ) from error
    return file.getvalue(), packer


def packages_of(value: Any) -> list[str]:
    """List the top-level packages of all the code in a value, and refuse code that has none."""
    return sorted({module.partition(".")[0] for module in _packed(value)[1].modules})


def unpack(content: bytes) -> Any:
    """Rebuild the value that `pack` was given."""
    return _Unpacker(io.BytesIO(content)).load()


@dataclass(frozen=True)
class PlanBundle:
    """A plan without its data, and what a worker needs in order to get the same scores from it."""

    plan: bytes
    #: The distribution of each component, by kind and name.
    components: dict[tuple[str, str], str]
    #: The version and source of each package, by a module of it.
    packages: dict[str, str]

    @classmethod
    def of(cls, plan: Plan) -> "PlanBundle":
        """Pack a plan, and record the components and packages that it uses."""
        # The default budget depends on a machine's memory, and rounding depends on the budget.
        candidates = [
            candidate
            if candidate.is_external
            else replace(
                candidate, estimator=candidate.build({}).set_params(cache_mb=_megabytes(candidate.estimator.cache_mb))
            )
            for candidate in plan.candidates
        ]
        content, packer = _packed(replace(plan, datasets=(), candidates=tuple(candidates)))
        names = {module.partition(".")[0] for module in (*packer.modules, *LIBRARIES)}
        return cls(content, packer.components, {name: describe_package(name) for name in sorted(names)})

    def incompatibility(self) -> str | None:
        """Return what keeps this worker from running the plan, as the end of a sentence about the worker."""
        for (kind, name), distribution in self.components.items():
            if name not in registry().entries[kind]:
                return f"lacks the {kind} {name!r}: install {distribution} on every worker, and restart them"
        try:
            unpack(self.plan)
        except Exception as error:
            return f"cannot load a candidate or the metric ({error}): install its module on every worker"
        for name, wanted in self.packages.items():
            if (found := describe_package(name)) != wanted:
                return f"has {found}, and this machine {wanted}: install the same everywhere, and restart the workers"
        return None


def _megabytes(cache_mb: float | None) -> float:
    return cache_bytes(cache_mb) / 2**20


def describe_package(name: str) -> str:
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
