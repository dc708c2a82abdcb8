"""The pages on plugins quote their sources as they are, and the reference names all that an author can use."""

import dataclasses
import inspect
import re

import pytest

import mcframe
import mcframe.calibration
import mcframe.testing
from installing import EXAMPLE, ROOT
from mcframe.plugin.listing import write_plugin
from mcframe.testing.kit import RULES

TUTORIAL, REFERENCE = ((ROOT / "docs" / name).read_text("utf-8") for name in ("plugins.md", "plugin-reference.md"))
#: A link to a file of the example, and the block that follows it.
QUOTES = re.findall(
    r"\(\.\./plugins/example/(\S+)\):\n\n(?:<!--.*?-->\n)?```\w+\n(.*?)```", TUTORIAL + REFERENCE, re.DOTALL
)
API = (ROOT / "docs" / "api.md").read_text("utf-8").partition("# For plugins")[2]
IN_CODE = set(re.findall(r"\w+", " ".join(re.findall(r"```.*?```|`.*?`|### \w+", REFERENCE + API, re.DOTALL))))
CLASSES = """Kernel DistanceKernel DotKernel Solver BinaryClassifier MulticlassStrategy PairwiseStrategy
Workspace Batch Matches Gram DualProblem BinaryTask Solution Expansion Ladder SearchContext
TaskSet ProblemSet SolutionSet Problem KernelMachines LinearMachines GammaKernel NuProblem
Exporter ModelDescription"""


def test_the_guide_quotes_each_file_as_it_is():
    assert QUOTES
    assert [(path, (EXAMPLE / path).read_text("utf-8")) for path, _ in QUOTES] == QUOTES


def test_the_tutorial_quotes_the_strategy_that_the_command_writes(tmp_path):
    source = write_plugin("chain", "multiclass-strategy", tmp_path)[3].read_text("utf-8")
    assert f"```python\n{source[source.index('from mcframe.calibration') :]}```" in TUTORIAL


@pytest.mark.parametrize("name", CLASSES.split())
def test_the_reference_names_every_public_member(name):
    cls = getattr(mcframe, name)
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    members = {name, *dir(cls), *fields, *re.findall(r"self\.(\w+)(?::.*)? = ", inspect.getsource(cls))}
    assert {member for member in members if not (member.startswith("_") or member.endswith("_"))} - IN_CODE == set()


def test_the_reference_names_every_check():
    names = [rule.name for rules in RULES.values() for rule in rules]
    assert [name for name in names if f"`{name}`" not in REFERENCE] == []


def test_the_reference_names_all_of_calibration_and_testing():
    assert set(mcframe.calibration.__all__) | set(mcframe.testing.__all__) <= IN_CODE
