"""docs/commands.md against the commands that it is made from. `make docs` brings it up to date."""

import inspect
import os
from pathlib import Path

import typer

from mcframe.cli.main import app

REFERENCE = Path(__file__).parents[2] / "docs" / "commands.md"


def commands(group=None, prefix="mcframe"):
    group = group or typer.main.get_command(app)
    yield prefix, group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, f"{prefix} {name}")


def reference():
    lines = [
        "# Commands",
        "",
        "`make docs` writes this page from the commands themselves. Lists take commas.",
        "Results go to standard output, and notes and progress to standard error. The exit status is 0 on success,",
        "2 for wrong input or usage, 1 for any other failure, and 130 on Ctrl-C.",
    ]
    for name, command in commands():
        lines += ["", f"## {name}", "", inspect.cleandoc(command.help), "", "| | meaning | default |", "|---|---|---|"]
        for p in command.params:
            flags = sorted((flag for flag in p.opts if flag.startswith("-")), key=len)
            meaning, _, stated = p.help.partition("  [default: ")
            default = (
                "required"
                if p.required
                else stated.rstrip("]")
                if p.default is None or p.default is False
                else p.default
            )
            usage = " ".join(filter(None, [", ".join(flags), p.metavar]))
            lines.append(f"| `{usage}` | {meaning.replace('|', '/')} | {default} |")
    return "\n".join(lines) + "\n"


def test_the_command_reference_is_up_to_date():
    if os.environ.get("MCFRAME_UPDATE"):
        REFERENCE.write_text(reference(), encoding="utf-8")
    assert REFERENCE.read_text(encoding="utf-8") == reference(), "run `make docs`"
