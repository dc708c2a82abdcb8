"""docs/commands.md against the commands that it is made from. `make docs` brings it up to date."""

import inspect
import os
from collections import Counter
from pathlib import Path

import typer

from mcframe.cli.main import app

REFERENCE = Path(__file__).parents[2] / "docs" / "commands.md"


def commands(group=None, prefix="mcframe"):
    group = group or typer.main.get_command(app)
    yield prefix, group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, f"{prefix} {name}")


def rows(command):
    for p in command.params:
        flags = sorted((flag for flag in p.opts if flag.startswith("-")), key=len)
        meaning, _, stated = p.help.partition("  [default: ")
        default = (
            "required" if p.required else stated.rstrip("]") if p.default is None or p.default is False else p.default
        )
        usage = " ".join(filter(None, [", ".join(flags), p.metavar]))
        yield f"| `{usage}` | {meaning.replace('|', '/')} | {default} |", flags[-1] if flags else None


def reference():
    lines = [
        "# Commands",
        "",
        "`make docs` writes this page from the commands themselves. Lists take commas.",
        "Results go to standard output, and notes and progress to standard error. The exit status is 0 on success,",
        "2 for wrong input or usage, 1 for any other failure, and 130 on Ctrl-C.",
    ]
    counts = Counter(row for _, command in commands() for row, flag in rows(command) if flag)
    shared = [row for row, count in counts.items() if count > 1]
    header = ["| | meaning | default |", "|---|---|---|"]
    for name, command in commands():
        lines += ["", f"## {name}", "", inspect.cleandoc(command.help)]
        if own := [row for row, _ in rows(command) if row not in shared]:
            lines += ["", *header, *own]
        if flags := [f"`{flag}`" for row, flag in rows(command) if row in shared]:
            lines += ["", f"[Shared options](#shared-options): {', '.join(flags)}."]
    return "\n".join([*lines, "", "## Shared options", "", *header, *shared]) + "\n"


def test_the_command_reference_is_up_to_date():
    if os.environ.get("MCFRAME_UPDATE"):
        REFERENCE.write_text(reference(), encoding="utf-8")
    assert REFERENCE.read_text(encoding="utf-8") == reference(), "run `make docs`"
