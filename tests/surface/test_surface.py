"""The public surface and the command reference, against their files. `make docs` brings both up to date."""

import dataclasses
import importlib
import inspect
import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import mcframe
from mcframe.cli.main import app
from mcframe.plugin.registry.discovery import registry
from mcframe.report import records
from mcframe.testing import checks_for
from mcframe.testing.kit import RULES
from mcframe_svm import SVM
from oracles import STRATEGIES, blobs

UPDATING = bool(os.environ.get("MCFRAME_UPDATE"))
SURFACE, REFERENCE = Path(__file__).with_name("surface.txt"), Path(__file__).parents[2] / "docs" / "commands.md"
FIXED = "-p C=1 -p gamma=0.25"
#: Commands whose JSON is pinned, by the name that their keys are listed under.
RUNS = {
    "compare": "compare iris wine -s adag,ddag,parzen -p C=1,10 -p gamma=0.25 --folds 2",
    "inspect": "inspect iris",
    "fit": f"fit iris -o model {FIXED}",
    "orders": f"orders iris {FIXED}",
    "plugins list": "plugins list rbf",
    "plugins check": "plugins check linear",
    "plugins new": "plugins new mine --kind kernel",
    "reproduce iris": "reproduce iris --splits 2",
    "reproduce letter": "reproduce letter -p c=3 --orders 10",
    "reproduce vowel": "reproduce vowel -p d=2 --orders 10",
    "reproduce theory": "reproduce theory",
    "reproduce margin": "reproduce margin",
}
#: Objects whose keys are the user's own names.
OPEN = {"classes", "params", "ranges", "categories", "missing", "ignored", "mean_ranks", "against", "versions"}


def commands(group=None, prefix="mcframe"):
    group = group or typer.main.get_command(app)
    yield prefix, group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, f"{prefix} {name}")


def parameters(name, function):
    """A line for each, so that a new optional one only adds a line."""
    for position, p in enumerate(p for p in inspect.signature(function).parameters.values() if p.name != "self"):
        default = "" if p.default is p.empty else f"={getattr(p.default, '__name__', repr(p.default))}"
        stars = {p.VAR_KEYWORD: "**", p.VAR_POSITIONAL: "*"}.get(p.kind, "")
        if not p.name.startswith("_"):
            yield f"{name}({stars}{p.name}{default}){f' at {position}' if p.kind == p.POSITIONAL_OR_KEYWORD else ''}"


def python_names():
    built_in = {
        entry.cls.__module__.partition(".")[0] for kind in registry().entries.values() for entry in kind.values()
    }
    packages = {name for name in built_in if (Path(mcframe.__file__).parents[1] / "plugins" / name).is_dir()}
    for package in *CORE, *packages:
        module = importlib.import_module(package)
        for short in module.__all__:
            name, thing = f"{package}.{short}", getattr(module, short)
            yield name
            made_by_users = inspect.isclass(thing) and not issubclass(thing, Exception) and short not in ENGINE_MADE
            if inspect.isfunction(thing) or made_by_users:
                yield from parameters(name, thing)
            if inspect.isclass(thing) and package in CORE:
                yield from members(name, thing)


CORE = ("mcframe", "mcframe.calibration", "mcframe.testing")
ENGINE_MADE = {"Batch", "BinaryTask", "Check", "Gram", "Matches", "Model", "Result", "Workspace"}
ENGINE_MADE |= {"ProblemSet", "SolutionSet", "TaskSet", "ModelDescription"}


def members(name, cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("mcframe")]
    for member in {member for base in own for member in (*vars(base), *inspect.get_annotations(base))}:
        if not member.startswith("_") and not re.fullmatch(r"set_\w+_request", member):
            yield f"{name}.{member}"
            if inspect.isroutine(method := getattr(cls, member, None)) and not inspect.isdatadescriptor(method):
                yield from parameters(f"{name}.{member}", method) if callable(method) else ()


def live_objects():
    """One of each thing that the API hands out, by the name that its members are listed under."""
    X, y = blobs(3, rows=8)
    seen = {}

    class Machine(SVM):
        def fit(self, task):
            seen.update({"mcframe.BinaryTask": task, "mcframe.Gram": task.gram})
            return super().fit(task)

        def fit_all(self, tasks):
            seen["mcframe.TaskSet"] = tasks
            seen["mcframe.ProblemSet"] = tasks.dual_problems(tasks.weights)
            return tasks.fit_each(self)

    class Rule(mcframe.PairwiseStrategy):
        def fit(self, workspace):
            super().fit(workspace)
            seen.update({"mcframe.Workspace": workspace, "machines": self.machines_})

        def scores(self, batch):
            seen["mcframe.Batch"] = batch
            return super().scores(batch)

        def decide(self, matches):
            seen["mcframe.Matches"] = matches
            return np.zeros((matches.n_rows, matches.n_classes))

    mcframe.make(Rule, classifier=Machine).fit(X, y).predict(X)
    model = mcframe.make().fit(pd.DataFrame(X, columns=["a", "b", "c"]), y)
    dataset, study = mcframe.read("iris"), mcframe.orders(X, y, params={"C": 1, "gamma": 1})
    row = pd.DataFrame(X[:1], columns=["a", "b", "c"])
    for name in STRATEGIES:
        calibrated = name in ("max-wins", "one-vs-rest", "ecoc", "crammer-singer")
        fitted = mcframe.make(name, **({"probability": True} if calibrated else {})).fit(X, y).strategy_
        seen[f"fitted {name}"] = fitted
    return seen | {
        "mcframe.MulticlassClassifier": model,
        "mcframe.MulticlassClassifier.cost()": model.cost(row),
        "mcframe.MulticlassClassifier.matches()[]": model.matches(row)[0],
        "mcframe.read()": dataset,
        "mcframe.read().features[]": dataset.features[0],
        "mcframe.orders()": study,
        "mcframe.orders().results[]": study.results[0],
        "mcframe.orders().comparisons[]": study.comparisons[0],
        "mcframe.testing.Check": checks_for("linear")[0],
    }


def instance_members():
    """What only an instance shows: attributes set at run time, and the members of classes that are not exported."""
    for name, thing in live_objects().items():
        if hasattr(thing, "__len__"):
            yield f"len({name})"
        if name != "machines":  # Only their number is promised.
            yield from (f"{name}.{attribute}" for attribute in vars(thing) if not attribute.startswith("_"))
        if "()" in name and not name.endswith("[]"):
            yield from members(name, type(thing))


def json_keys(name, value):
    for item in value if isinstance(value, list) else ():
        yield from json_keys(f"{name}[]", item)
    for key, item in value.items() if isinstance(value, dict) else ():
        yield f"{name}.{key}"
        yield from () if key in OPEN else json_keys(f"{name}.{key}", item)


@pytest.mark.slow
def test_the_public_surface_is_the_recorded_one(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = {*python_names(), *instance_members()}
    found |= {
        f"{kind} {name}"
        for kind, entries in registry().entries.items()
        for name, entry in entries.items()
        if entry.distribution == "mcframe"
    }
    found |= {f"check {kind} {rule.name}" for kind, rules in RULES.items() for rule in rules}
    for record in filter(dataclasses.is_dataclass, vars(records).values()):
        found |= {f"record {record.__name__}.{field.name}" for field in dataclasses.fields(record)}
    for name, command in commands():
        found |= {name, *(f"{name} {flag}" for p in command.params for flag in p.opts if flag.startswith("-"))}
    for name, run in RUNS.items():
        found |= set(json_keys(f"json {name}: ", json.loads(cli(*run.split(), "--format", "json").stdout)))
    recorded = set(SURFACE.read_text().splitlines())
    assert sorted(recorded - found) == [], "a released name is gone or has changed"
    if UPDATING:
        SURFACE.write_text("".join(f"{line}\n" for line in sorted(found)))
    else:
        assert not found - recorded, "new public names: if they are meant for good, run `make docs`"


def test_every_member_that_the_plugin_guide_lists_is_recorded():
    recorded = {
        re.sub(r"\(\w.*", "", line) if line[:4] != "len(" else line for line in SURFACE.read_text().splitlines()
    }
    guide = "".join((REFERENCE.parent / page).read_text("utf-8") for page in ("plugins.md", "plugin-reference.md"))
    tables = re.findall(r"^\| `(\w+)[^|]*\| \|\n\|---\|---\|\n((?:\|.*\n)+)", guide, re.MULTILINE)
    listed = {
        f"len(mcframe.{owner})" if member == "len" else f"mcframe.{owner}.{member}"
        for owner, rows in tables
        for row in rows.splitlines()
        for member in re.findall(rf"`(?:{owner}\.)?(\w+)", row.split("|")[1])
    }
    assert {"mcframe.Workspace.labels", "len(mcframe.Gram)", "mcframe.Solution.alpha"} <= listed
    assert sorted(listed - recorded) == []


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
    if UPDATING:
        REFERENCE.write_text(reference(), encoding="utf-8")
    assert REFERENCE.read_text(encoding="utf-8") == reference(), "run `make docs`"
