"""Finding the examples on a page of the manual, and running them as a reader would."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
import types
from dataclasses import dataclass, field

BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Example:
    """A block of Python, or one command with the output that the page shows for it."""

    language: str
    code: str
    shown: str = field(default="", compare=False)


def examples(page):
    """What a page has to run, in its order."""
    for skipped, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if skipped:
            continue
        if language == "python":
            yield Example("python", code)
        elif language == "pycon":  # The API reference leaves out the imports of mcframe's names.
            statements = "".join(one.source for one in doctest.DocTestParser().get_examples(code))
            yield Example("python", f"from mcframe import *\n{statements}")
        elif language == "console":
            for session in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:]:
                command, _, shown = session.partition("\n")
                yield Example("console", command, shown)


def runner(root, page, cli, folder, monkeypatch):
    """Enter a folder with the data files of the manual under ``root``. Gives a function that runs an example there.

    That function raises if the example fails, and returns what a command printed. A page's blocks share their names.
    """
    shutil.copytree(root / "docs" / "examples", folder, dirs_exist_ok=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setitem(sys.modules, "page", module := types.ModuleType("page"))

    def run(example):
        if example.language == "python":
            exec(compile(example.code, f"<a block of {page}>", "exec"), vars(module))
            return None
        command = shlex.split(example.code)
        ran = cli(*command[1:]) if command[0] == "mcframe" else subprocess.run(command, capture_output=True, text=True)
        assert ran.returncode == 0, f"{example.code}\n{ran.stderr}"
        notes = "".join(line for line in ran.stderr.splitlines(True) if not re.search("compiling|% done", line))
        return notes + ran.stdout

    return run
