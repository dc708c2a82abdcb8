"""The examples in the manual and in public docstrings run, and print what they show."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import mcframe
from manual import BLOCK, examples, runner

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "benchmarks" / "README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]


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
    run = runner(ROOT, page.name, cli, tmp_path, monkeypatch)
    for example in examples(page):
        printed = run(example)
        if example.language == "console":
            if example.shown.endswith("\n...\n"):  # The page shows only the first lines.
                printed = "".join(printed.splitlines(True)[: example.shown.count("\n") - 1])
            assert words(printed) == words(example.shown), example.code
            # A solver stops within its tolerance, so the last digits and a few support vectors vary by processor.
            assert figures(printed) == pytest.approx(figures(example.shown), rel=0.02, abs=0.011), example.code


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
