"""Packing a plan for Dask workers, and checking on a worker that it has the same plugins and versions.

Dask would unpickle a task where an error takes the whole worker down. So everything goes as bytes that the task
opens itself, with each registered component as its name.
"""

import io
import pickle
import types
from dataclasses import dataclass, replace
from typing import Any

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.fingerprint import LIBRARIES, Fingerprints, is_importable
from mcframe.plugin.registry.discovery import registry
from mcframe.runtime.errors import InputError
from mcframe.runtime.memory import cache_bytes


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
        if not is_importable(value):
            what = "class" if isinstance(value, type) else "function"
            raise InputError(
                f"The {what} {value.__qualname__} exists only in this notebook, script or function. Code travels to "
                "workers by name, so they could not find it: put it in a module or a plugin that is installed on "
                "every worker, or run without a scheduler."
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
            "they have, or run without a scheduler."
        ) from error
    return file.getvalue(), packer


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
        prints, names = Fingerprints(), {module.partition(".")[0] for module in (*packer.modules, *LIBRARIES)}
        return cls(content, packer.components, {name: prints.package(name) for name in sorted(names)})

    def incompatibility(self) -> str | None:
        """Return what keeps this worker from running the plan, as the end of a sentence about the worker."""
        for (kind, name), distribution in self.components.items():
            if name not in registry().entries[kind]:
                return f"lacks the {kind} {name!r}: install {distribution} on every worker, and restart them"
        try:
            unpack(self.plan)
        except Exception as error:
            return f"cannot load a candidate or the metric ({error}): install its module on every worker"
        prints = Fingerprints()
        for name, wanted in self.packages.items():
            if (found := prints.package(name)) != wanted:
                return f"has {found}, and this machine {wanted}: install the same everywhere, and restart the workers"
        return None


def _megabytes(cache_mb: float | None) -> float:
    return cache_bytes(cache_mb) / 2**20
