"""A stranger's whole road, with built wheels and real entry points, outside the checkout and with no network."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from installing import EXAMPLE, ROOT

pytestmark = pytest.mark.slow
KINDS = ("kernel", "solver", "classifier", "strategy")


class Environment:
    """A virtual environment that borrows the dependencies of this one, but not mcframe."""

    def __init__(self, folder):
        self.folder, prefix = folder, folder / "venv"
        venv.create(prefix, symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", vars={"base": prefix, "platbase": prefix})
        self.scripts, self.packages = Path(paths["scripts"]), Path(paths["purelib"])
        borrowed = folder / "borrowed"
        borrowed.mkdir()
        for item in (item for packages in site.getsitepackages() for item in Path(packages).glob("*")):
            if "mcframe" not in item.name and not (borrowed / item.name).exists():
                (borrowed / item.name).symlink_to(item)
        (self.packages / "borrowed.pth").write_text(f"{borrowed}\n")

    def run(self, program, *arguments):
        variables = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "MCFRAME"))}
        command = [self.scripts / program, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def json(self, *arguments):
        return json.loads(self.run("mcframe", *arguments, "--format", "json"))

    def install(self, *projects):
        wheels = self.folder / f"wheels-{projects[0].name}"
        for project in projects:
            build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", wheels]
            subprocess.run(build, cwd=project, check=True, capture_output=True)
        options = ["--no-deps", "--no-index", "--no-compile", "--disable-pip-version-check"]
        self.run("python", "-m", "pip", "install", *options, *wheels.glob("*.whl"))

    def borrow_compiled_code(self):
        """Copy numba's cache from the checkout. It is used only where the source is the same."""
        for top in (ROOT / "mcframe", *ROOT.glob("plugins/mcframe_*")):
            for cached in top.rglob("__pycache__/*.nb[ic]"):
                source = cached.parent.with_name(cached.name.partition(".")[0] + ".py")
                twin = self.packages / source.relative_to(top.parent)
                if source.exists() and twin.exists():
                    (twin.parent / "__pycache__").mkdir(exist_ok=True)
                    shutil.copy(cached, twin.parent / "__pycache__")
                    shutil.copystat(source, twin)


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("stranger"))
    environment.install(ROOT)
    environment.borrow_compiled_code()
    for kind in KINDS:
        environment.run("mcframe", "plugins", "new", f"my-{kind}", "--kind", kind)
    environment.install(EXAMPLE, *(environment.folder / f"my-{kind}" for kind in KINDS))
    return environment


def test_the_wheel_stands_alone_and_finds_its_plugins(stranger):
    where = stranger.run("python", "-c", "import mcframe, mcframe_smo as smo; print(mcframe.__file__, smo.__file__)")
    assert where.count(str(stranger.packages)) == 2
    listed = stranger.json("plugins", "list")
    origins = {one["name"]: one["distribution"] for one in listed["components"]}
    assert listed["faults"] == []
    assert (origins["rbf"], origins["swiss"], origins["my-solver"]) == (
        "mcframe",
        "mcframe-example",
        "mcframe-my-solver",
    )
    assert "example" not in next(stranger.packages.glob("mcframe-*.dist-info/RECORD")).read_text()


@pytest.mark.parametrize("kind", KINDS)
def test_a_scaffold_is_checked_compared_fitted_and_used(stranger, kind):
    name = f"my-{kind}"
    assert {one["status"] for one in stranger.json("plugins", "check", name)["results"]} == {"passed"}

    chosen = {"strategy": "max-wins", "kernel": "rbf", "classifier": "svm", "solver": "smo", kind: name}
    parts = ["-s", chosen["strategy"], "-k", chosen["kernel"], "--classifier", chosen["classifier"]]
    parts += ["--solver", chosen["solver"]]
    (row,) = stranger.json("compare", "iris", *parts, "--folds", 2)["results"]
    assert row["status"] == "ok"
    assert row["score"] > 0.8

    rows = [(c + i / 50, c - i / 70, "abc"[c]) for c in range(3) for i in range(12)]
    (stranger.folder / "rows.csv").write_text("u,v,label\n" + "".join(f"{u},{v},{label}\n" for u, v, label in rows))
    stranger.run("mcframe", "fit", "rows.csv", *parts, "-o", f"{name}.model")
    lines = stranger.run("mcframe", "predict", f"{name}.model", "rows.csv").splitlines()
    assert lines[-len(rows) :] == [label for *_, label in rows]


def test_the_tests_that_a_scaffold_comes_with_pass(stranger):
    summary = stranger.run("python", "-m", "pytest", "-q", "-k", "not scikit", *(f"my-{kind}" for kind in KINDS))
    assert "passed" in summary
    assert "skipped" not in summary
