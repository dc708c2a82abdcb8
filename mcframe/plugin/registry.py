"""The hooks by which plugins announce their components, and the registry that loads them."""

import contextlib
import functools
import inspect
import os
import re
import sys
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

import pluggy

from mcframe.plugin.classifier import BinaryClassifier
from mcframe.plugin.component import parameter_defaults
from mcframe.plugin.exporter import Exporter
from mcframe.plugin.kernel import Kernel
from mcframe.plugin.solver import Solver
from mcframe.plugin.strategy import MulticlassStrategy
from mcframe.runtime.errors import InputError, unknown

#: The entry-point group, and pluggy's project name.
GROUP = "mcframe"

hookspec = pluggy.HookspecMarker(GROUP)
#: Marks a plugin's function, such as ``mcframe_kernels``, as one of the hooks below.
hookimpl = pluggy.HookimplMarker(GROUP)
#: Each kind of component of an estimator, with its abstract class and its hook.
KINDS: dict[str, tuple[type, str]] = {
    "strategy": (MulticlassStrategy, "mcframe_strategies"),
    "kernel": (Kernel, "mcframe_kernels"),
    "classifier": (BinaryClassifier, "mcframe_classifiers"),
    "solver": (Solver, "mcframe_solvers"),
}
#: All that a plugin can announce.
ALL_KINDS = KINDS | {"exporter": (Exporter, "mcframe_exporters")}
#: Other libraries' names, whose nearest spelling here would be another method: "ovo" is not "ovr".
_CALLED_ELSEWHERE = dict.fromkeys(("ovo", "one-vs-one", "1-v-1"), "max-wins") | {"sigmoid": "tanh"}
#: The environment variable that lists, with commas, the entry points or distributions not to load.
BLOCK_VARIABLE = "MCFRAME_BLOCK_PLUGINS"


@hookspec
def mcframe_kernels() -> dict[str, type] | None:
    """Subclasses of `Kernel` by name. A class under several names is listed by the first."""


@hookspec
def mcframe_solvers() -> dict[str, type] | None:
    """Subclasses of `Solver` by name."""


@hookspec
def mcframe_classifiers() -> dict[str, type] | None:
    """Subclasses of `BinaryClassifier` by name."""


@hookspec
def mcframe_strategies() -> dict[str, type] | None:
    """Subclasses of `MulticlassStrategy` by name."""


@hookspec
def mcframe_exporters() -> dict[str, type] | None:
    """Subclasses of `Exporter` by name."""


@dataclass(frozen=True)
class Entry:
    """A registered component."""

    kind: str
    name: str
    cls: type
    distribution: str
    version: str
    #: The name of the entry point that announced it.
    plugin: str = ""


@dataclass(frozen=True)
class Fault:
    """A plugin, or one of its components, that was left out."""

    plugin: str
    distribution: str
    cause: str
    #: Left out on the user's own wish.
    blocked: bool = False


@dataclass
class Registry:
    """Every component by kind and name. An alias leads to the entry of its class's first name."""

    entries: dict[str, dict[str, Entry]] = field(default_factory=lambda: {kind: {} for kind in ALL_KINDS})
    faults: list[Fault] = field(default_factory=list)

    def find(self, kind: str, name: str) -> Entry:
        """Return the component of that name."""
        if name in self.entries[kind]:
            return self.entries[kind][name]
        if (ours := _CALLED_ELSEWHERE.get(name.lower().replace("_", "-"))) in self.entries[kind]:
            raise InputError(f"Unknown {kind} {name!r}: here it is called {ours!r}.")
        raise InputError(f"{unknown(kind, name, self.entries[kind])}{self.fault_hint()}")

    def fault_hint(self) -> str:
        """Return what to add to the error for an unknown name, which a plugin that was left out may have provided."""
        plugins = ", ".join(sorted({fault.plugin for fault in self.faults}))
        return f" Some plugins did not load ({plugins}); `mcframe plugins list` says why." if plugins else ""

    def entry_of(self, cls: type) -> Entry | None:
        """Return the entry of a class, or None if no plugin registers it."""
        return next((e for named in self.entries.values() for e in named.values() if e.cls is cls), None)

    def load(self, point: metadata.EntryPoint, blocked: set[str]) -> None:
        """Register one entry point, recording whatever goes wrong."""
        distribution, version = _origin(point)
        if {normal_name(point.name), normal_name(distribution)} & blocked:
            self.faults.append(Fault(point.name, distribution, f"blocked by {BLOCK_VARIABLE}", blocked=True))
            return
        try:
            with contextlib.redirect_stdout(sys.stderr):  # What a plugin prints must not land in a result.
                announced = _announcements(point.load())
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            self.faults.append(Fault(point.name, distribution, cause))
            return
        for kind, name, cls in announced:
            if objection := self._objection(kind, name, cls):
                self.faults.append(Fault(point.name, distribution, f"the {kind} {name!r} {objection}"))
            else:
                entry = self.entry_of(cls) or Entry(kind, name, cls, distribution, version, point.name)
                self.entries[kind][name] = entry

    def _objection(self, kind: str, name: Any, cls: Any) -> str | None:
        base = ALL_KINDS[kind][0]
        if not isinstance(name, str) or not re.fullmatch(r"[^\s,=.]+", name):
            return "needs a name without spaces, commas, dots or equals signs"
        if not (isinstance(cls, type) and issubclass(cls, base)):
            return f"is {cls!r}, not a subclass of mcframe.{base.__name__}"
        if inspect.isabstract(cls):
            return f"does not implement {', '.join(sorted(getattr(cls, '__abstractmethods__', ())))}"
        try:
            defaults = parameter_defaults(cls)
        except (TypeError, ValueError) as error:
            return f"has a constructor whose parameters cannot be read ({error})"
        if required := [p for p, default in defaults.items() if default is inspect.Parameter.empty]:
            return f"needs a default for {', '.join(required)}"
        if name in self.entries[kind]:
            return f"is already provided by {self.entries[kind][name].distribution}: give it another name"
        return None


def normal_name(name: str) -> str:
    """Return the name of a plugin or a distribution, in the form in which pip compares them."""
    return re.sub(r"[-_.]+", "-", name.strip().lower())


def _origin(point: metadata.EntryPoint) -> tuple[str, str]:
    """Return the distribution and its version; empty where its metadata is damaged."""
    try:
        fields: Any = point.dist.metadata if point.dist else {}
        return fields.get("Name", ""), fields.get("Version", "")
    except Exception:
        return "", ""


def _announcements(plugin: object) -> list[tuple[str, Any, Any]]:
    """Return what one plugin announces. It has a manager to itself, so a failure leaves nothing half registered."""
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(sys.modules[__name__])
    manager.register(plugin)
    names = [hook for _, hook in ALL_KINDS.values()]
    implemented = [caller.name for caller in manager.get_hookcallers(plugin) or []]
    for name in implemented:
        if name not in names:
            raise unknown("hook", name, names)
    if unmarked := [name for name in names if hasattr(plugin, name) and name not in implemented]:
        raise InputError(f"{unmarked[0]} is not marked as a hook: put @mcframe.hookimpl above it.")
    if not implemented:
        raise InputError(f"It has no hook: mark one of {', '.join(names)} with @mcframe.hookimpl.")
    announced = []
    for kind, (_, hook) in ALL_KINDS.items():
        for table in getattr(manager.hook, hook)():
            if not isinstance(table, dict):
                raise InputError(f"{hook} must return a dict of names and classes, not {table!r}.")
            announced += [(kind, name, cls) for name, cls in table.items()]
    return announced


@functools.cache
def registry() -> Registry:
    """Return the installed components. Built-in plugins load first, so that no other plugin can take their names."""
    blocked = {normal_name(name) for name in os.environ.get(BLOCK_VARIABLE, "").split(",") if name.strip()}
    found = Registry()

    def rank(point: metadata.EntryPoint) -> tuple[bool, str, str]:
        distribution = _origin(point)[0]
        return distribution != "mcframe", distribution, point.name

    for point in sorted(metadata.entry_points(group=GROUP), key=rank):
        found.load(point, blocked)
    return found
