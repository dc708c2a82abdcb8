"""``mcframe plugins``: list, start and check plugins."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from mcframe.cli import options
from mcframe.cli.console import print_json, print_lines, stdout_failure

app = typer.Typer(help="List the installed plugins, start a new one, or check one.", rich_markup_mode=None)

_NAME_COLUMN = 18
_Name = Annotated[
    str | None, typer.Argument(metavar="NAME", help="A component, a plugin or a distribution.  [default: all]")
]


@app.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, output: options.Format = "table") -> None:
    if context.invoked_subcommand is None:
        list_plugins(None, output)
    context.default_map = {command: {"output": output} for command in ("list", "new", "check")}


@app.command("list")
def list_plugins(name: _Name = None, output: options.Format = "table") -> None:
    """Show each component, and why any plugin did not load."""
    from mcframe.plugin import listing

    as_json = options.wants_json(output)
    entries, faults = listing.select(name)
    components = [listing.describe(entry) for entry in entries]
    if as_json:
        print_json({"schema": 1, "components": components, "faults": listing.describe_faults(faults)})
        return
    sections: dict[str, list[str]] = {}
    for component in components:
        heading = f"{component['kind'].upper()}, from {component['distribution']} {component['version']}"
        sections.setdefault(heading, []).append(_component_lines(component))
    blocks = ["\n".join([heading, *lines]) for heading, lines in sections.items()]
    print_lines("\n\n".join(blocks + _fault_blocks(faults)))


@app.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The name of the component, and of its new folder.")],
    kind: Annotated[
        str,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="kernel, solver, classifier, strategy (pairwise), multiclass-strategy or exporter.",
        ),
    ],
    output: options.Format = "table",
) -> None:
    """Write an installable package with a small working component."""
    from mcframe.plugin.listing import write_plugin

    as_json = options.wants_json(output)
    files = [path.as_posix() for path in write_plugin(name, kind, Path())]
    if as_json:
        print_json({"schema": 1, "kind": kind, "name": name, "files": files})
        return
    print("Wrote", *files, sep="\n  ")
    print(
        f"Edit {Path(files[3]).name}, and then:",
        f"pip install -e ./{name}",
        f"mcframe plugins check {name}",
        sep="\n  ",
    )


@app.command()
def check(name: _Name = None, output: options.Format = "table") -> None:
    """Test components against their interface. Exits with 1 if any fails."""
    import contextlib
    import sys

    from mcframe.plugin import listing
    from mcframe.testing import kit

    as_json = options.wants_json(output)
    entries, faults = listing.select(name)
    # A plugin that the user blocked is no failure, unless it is the very one that was to be checked.
    results, passed = [], all(fault.blocked and name is None for fault in faults)
    for entry in entries:
        with contextlib.redirect_stdout(sys.stderr):  # An author's own prints stay out of the result.
            outcomes = kit.outcomes(entry.cls)
        statuses = [outcome.status for outcome in outcomes]
        passed &= "failed" not in statuses
        results += [{"kind": entry.kind, "name": entry.name, **asdict(outcome)} for outcome in outcomes]
        if not as_json:
            counts = (f"{statuses.count(s)} {s}" for s in ("passed", "failed", "skipped") if s in statuses)
            print_lines(f"{entry.kind} {entry.name}: {', '.join(counts)}", *kit.explain(outcomes))
        if stdout_failure():  # Nobody would read of the other checks.
            raise typer.Exit(1)
    if as_json:
        print_json({"schema": 1, "passed": passed, "results": results, "faults": listing.describe_faults(faults)})
    elif faults:
        print_lines(*_fault_blocks(faults))
    if not passed:
        raise typer.Exit(1)


def _component_lines(component: dict[str, Any]) -> str:
    params = ", ".join(f"{name}={default}" for name, default in component["params"].items())
    aliases = ", ".join(component["aliases"])
    return _beside(component["name"], component["summary"], params, aliases and f"also called {aliases}")


def _fault_blocks(faults: list[Any]) -> list[str]:
    lines = [_beside(fault.plugin, f"{fault.cause}", f"from {fault.distribution}") for fault in faults]
    return ["\n".join(["NOT LOADED", *lines])] if lines else []


def _beside(name: str, *paragraphs: str) -> str:
    from mcframe.report.terminal import definition_text

    return definition_text(name, paragraphs, _NAME_COLUMN)
