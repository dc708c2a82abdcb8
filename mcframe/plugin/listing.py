"""What the ``plugins`` command does: describing the installed components, and writing a new plugin's files."""

import importlib.util
import inspect
import re
import shutil
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from string import Template
from typing import Any

import mcframe
from mcframe.plugin.component import parameter_defaults
from mcframe.plugin.registry import ALL_KINDS, Entry, Fault, normal_name, registry
from mcframe.runtime.arrays import to_plain
from mcframe.runtime.errors import InputError, unknown

#: A strategy that trains any machines, where "strategy" is a rule on the machines of pairs.
_NOT_PAIRWISE = "multiclass-strategy"
#: The commands that try a component of each kind.
_TRIALS = {
    "strategy": "mcframe compare iris -s max-wins,{}",
    "kernel": "mcframe compare iris -s max-wins -k rbf,{}",
    "classifier": "mcframe compare iris -s max-wins --classifier {}",
    "solver": "mcframe compare iris -s max-wins --solver {}",
    "exporter": "mcframe fit iris -s one-vs-rest -k linear -o iris.mcframe\n"
    "    mcframe export iris.mcframe -o iris.weights --to {}",
}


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


def write_plugin(name: str, kind: str, parent: Path) -> list[Path]:
    """Write the package into the new folder ``parent / name``, whole or not at all. Gives its files."""
    package, folder = "mcframe_" + name.lower().replace("-", "_"), parent / name
    if kind not in (*ALL_KINDS, _NOT_PAIRWISE):
        raise unknown("kind", kind, (*ALL_KINDS, _NOT_PAIRWISE))
    body, kind = kind, "strategy" if kind == _NOT_PAIRWISE else kind
    _require_free(name, package, folder)
    words = [word.capitalize() for word in re.split("[-_]", name)]
    fields = {
        "name": name,
        "kind": kind,
        "package": package,
        "distribution": package.replace("_", "-"),
        "cls": "".join(words if words[-1].lower() == kind else [*words, kind.capitalize()]),
        "hook": ALL_KINDS[kind][1],
        "trial": _TRIALS[kind].format(name),
        "version": mcframe.__version__,
    }
    templates = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"{package}/__init__.py": "init",
        f"{package}/{kind}.py": body,
        f"tests/test_{package}.py": "exporter_test" if kind == "exporter" else "test",
    }
    try:
        folder.mkdir()
    except OSError as error:
        raise InputError(
            f"The folder {str(folder)!r} cannot be made ({error.strerror}): run this in a writable folder."
        ) from None
    try:
        for path, template in templates.items():
            text = (resources.files("mcframe.plugin") / "templates" / f"{template}.template").read_text("utf-8")
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(Template(text).substitute(fields), "utf-8")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return [folder / path for path in templates]


def _require_free(name: str, package: str, folder: Path) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise InputError(
            f"{name!r} cannot name a package: start with a letter and use letters, digits and single hyphens, "
            "as in my-plugin. The folder is made in the current one."
        )
    if folder.exists() or folder.is_symlink():
        raise InputError(f"{str(folder)!r} exists already, and nothing is overwritten: choose another name.")
    for table in registry().entries.values():
        if taken := table.get(name):
            raise InputError(f"{name!r} is a {taken.kind} of {taken.distribution} already: choose another name.")
    if importlib.util.find_spec(package):
        raise InputError(f"The package would be {package}, which is installed already: choose another name.")
