"""docs/plugins.md quotes the example as it is, and names all that an author can use."""

import dataclasses
import inspect
import re

import pytest

import mcframe
import mcframe.testing
from installing import EXAMPLE, ROOT
from mcframe.testing.kit import RULES

GUIDE = (ROOT / "docs" / "plugins.md").read_text("utf-8")
#: A link to a file of the example, and the block that follows it.
QUOTES = dict(re.findall(r"\(\.\./plugins/example/(\S+)\):\n\n(?:<!--.*?-->\n)?```\w+\n(.*?)```", GUIDE, re.DOTALL))
IN_CODE = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`.*?`", GUIDE, re.DOTALL))))
CLASSES = """Kernel DistanceKernel DotKernel Solver BinaryClassifier MulticlassStrategy PairwiseStrategy
Workspace Batch Matches Gram DualProblem BinaryTask Solution Expansion Ladder SearchContext
TaskSet ProblemSet SolutionSet Problem KernelMachines LinearMachines GammaKernel NuProblem Exporter ModelDescription"""
SOURCES = ["pyproject.toml", *sorted(f"mcframe_example/{path.name}" for path in EXAMPLE.glob("mcframe_example/*.py"))]


@pytest.mark.parametrize("path", SOURCES)
def test_the_guide_quotes_each_file_as_it_is(path):
    source = (EXAMPLE / path).read_text("utf-8")
    if path.endswith("projected_gradient.py"):  # The class alone.
        source = source[source.index("class ") : source.index("\n\ndef project")]
    assert QUOTES[path] == source


@pytest.mark.parametrize("name", CLASSES.split())
def test_the_guide_names_every_public_member(name):
    cls = getattr(mcframe, name)
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    members = {name, *dir(cls), *fields, *re.findall(r"self\.(\w+)(?::.*)? = ", inspect.getsource(cls))}
    assert {member for member in members if not (member.startswith("_") or member.endswith("_"))} - IN_CODE == set()


def test_the_guide_names_every_check():
    names = [rule.name for rules in RULES.values() for rule in rules] + mcframe.testing.__all__
    assert [name for name in names if f"`{name}`" not in GUIDE] == []
