"""The examples in the manual and in public docstrings run, and print what they show."""

import doctest
import inspect
import re
import shlex
import shutil
import subprocess
import sys
import types
from pathlib import Path

import pytest

import mcframe

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def words(text):
    return re.findall(r"[A-Za-z_]{2,}", text)


def figures(text):
    """The numbers, but for a table's times, which differ from run to run."""
    costs = r"(?m)^candidate +s +s\b.*\n(?:.+\n)+"
    text = re.sub(costs, lambda table: re.sub(r"(?m)^(\S+(?: \*)?) +\d\S* +\d\S*", r"\1", table[0]), text)
    return [float(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setitem(sys.modules, "page", module := types.ModuleType("page"))
    for skipped, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python" and not skipped:
            exec(compile(code, str(page), "exec"), vars(module))
        for example in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:] if language == "console" and not skipped else ():
            command, _, shown = example.partition("\n")
            program, *arguments = shlex.split(command)
            ran = cli(*arguments) if program == "mcframe" else subprocess.run(shlex.split(command), **CAPTURED)
            assert ran.returncode == 0, ran.stderr
            notes = "".join(line for line in ran.stderr.splitlines(True) if not re.search("compiling|% done", line))
            assert words(notes + ran.stdout) == words(shown), command
            # A solver stops within its tolerance, so the last digits and a few support vectors vary by processor.
            assert figures(notes + ran.stdout) == pytest.approx(figures(shown), rel=0.02, abs=0.011), command


CAPTURED = {"capture_output": True, "text": True}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"(?:\]\(|src=\")(?!https?:)([^)\"#]*)#?([^)\"]*)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", ["__init__", *mcframe.__all__])
def test_a_public_name_is_documented_and_its_examples_hold(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    thing = mcframe if name == "__init__" else getattr(mcframe, name)
    members = [m for n, m in vars(thing).items() if not n.startswith("_")] if inspect.isclass(thing) else []
    # `inspect.getdoc` would find a base class's docstring, or the signature that a dataclass is given for one.
    assert not (thing.__doc__ or f"{name}(").startswith(f"{name}(") or name == "hookimpl"
    assert all(map(inspect.getdoc, filter(inspect.isfunction, members)))
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(thing), {name: thing}, name, None, None)
    assert not doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples).failed
