"""What is installed, as plain data."""

import inspect
from dataclasses import asdict
from typing import Any

from mcframe.plugin.component import parameter_defaults
from mcframe.plugin.registry.discovery import Entry, Fault, normal_name, registry
from mcframe.runtime.arrays import to_plain
from mcframe.runtime.errors import InputError, unknown


def select(name: str | None) -> tuple[list[Entry], list[Fault]]:
    """Return the components and faults under the name of a component, a plugin or a distribution; all for None."""
    tables, faults = registry().entries.values(), registry().faults
    entries = list(dict.fromkeys(entry for table in tables for entry in table.values()))
    if name is None:
        return entries, list(faults)

    def comes_from_it(item: Entry | Fault) -> bool:
        return normal_name(name) in (normal_name(item.plugin), normal_name(item.distribution))

    named = [table[name] for table in tables if name in table]
    chosen = (
        [entry for entry in entries if entry in named or (not named and comes_from_it(entry))],
        list(filter(comes_from_it, faults)),
    )
    if not any(chosen):
        known = {known for table in tables for known in table} | {entry.distribution for entry in entries}
        raise InputError(
            f"{unknown('component or plugin', name, known)} A plugin is found once its folder is installed, "
            f"as by `pip install -e FOLDER`.{registry().fault_hint()}"
        )
    return chosen


def describe(entry: Entry) -> dict[str, Any]:
    """Return a component as JSON. No instance is made, so a faulty constructor cannot spoil a listing."""
    first_paragraph = inspect.cleandoc(entry.cls.__doc__ or "").partition("\n\n")[0]
    names = [name for name, other in registry().entries[entry.kind].items() if other is entry]
    return {
        "kind": entry.kind,
        "name": entry.name,
        "aliases": [name for name in names if name != entry.name],
        "summary": " ".join(first_paragraph.split()),
        "params": {name: to_plain(default) for name, default in parameter_defaults(entry.cls).items()},
        "plugin": entry.plugin,
        "distribution": entry.distribution,
        "version": entry.version,
    }


def describe_faults(faults: list[Fault]) -> list[dict[str, Any]]:
    """Faults as JSON."""
    return [asdict(fault) for fault in faults]
