"""``mcframe plugins``. tests/example/test_wheel.py installs what ``new`` writes."""

import json
import tomllib
from pathlib import Path

import pytest

import mcframe
from installing import installed
from mcframe.plugin.registry import BLOCK_VARIABLE

LOPSIDED = '''
import mcframe

class Lopsided(mcframe.Kernel):
    """Leans [bold]left[/bold].

    Details.
    """
    def __init__(self, lean=(1, float("inf")), function=abs):
        self.lean, self.function = lean, function
    def __call__(self, X, Y):
        print("called")
        return X @ Y.T + X[:, :1]

@mcframe.hookimpl
def mcframe_kernels():
    return {"a-kernel-with-a-very-long-name": Lopsided}
'''


@pytest.fixture
def strangers(tmp_path):
    with installed(tmp_path, {"leaning": LOPSIDED, "missing": "import no_such_module"}):
        yield


def test_list_describes_each_component_once(cli, strangers):
    listed = {one["name"]: one for one in json.loads(cli("plugins", "list", "--format", "json").stdout)["components"]}
    assert listed["a-kernel-with-a-very-long-name"] == {
        "kind": "kernel",
        "name": "a-kernel-with-a-very-long-name",
        "aliases": [],
        "summary": "Leans [bold]left[/bold].",
        "params": {"lean": [1, "inf"], "function": "abs"},
        "plugin": "leaning",
        "distribution": "leaning-dist",
        "version": "1.2",
    }
    assert listed["one-vs-rest"]["aliases"] == ["1-v-r", "ovr"]
    assert "ovr" not in listed
    assert all(one["summary"] for one in listed.values())


def test_the_table_fits_80_columns_and_is_the_default(cli, strangers):
    table = cli("plugins", "list").stdout
    assert max(map(len, table.splitlines())) <= 80
    for text in (f"from mcframe {mcframe.__version__}", "degree=3", "[bold]left", "leaning-dist 1.2", "no_such_module"):
        assert text in table
    assert cli("plugins").stdout == table
    assert cli("plugins", "--format", "json", "list").stdout == cli("plugins", "list", "--format", "json").stdout


@pytest.mark.parametrize(("name", "count"), [("ovr", 1), ("mcframe_smo", 1), ("Leaning_Dist", 1), ("missing", 0)])
def test_a_name_is_that_of_a_component_a_plugin_or_a_distribution(cli, strangers, name, count):
    listed = json.loads(cli("plugins", "list", name, "--format", "json").stdout)
    assert (len(listed["components"]), len(listed["faults"])) == (count, 1 - count)


def test_check_passes_a_sound_component_whatever_else_is_installed(cli, strangers):
    done = cli("plugins", "check", "rbf")
    assert (done.returncode, done.stdout) == (0, "kernel rbf: 14 passed\n")


def test_check_fails_a_broken_component(cli, strangers):
    table, report = cli("plugins", "check", "leaning"), cli("plugins", "check", "leaning", "--format", "json")
    assert table.returncode == report.returncode == 1
    assert "symmetry: failed" in table.stdout
    assert max(map(len, table.stdout.splitlines())) <= 80
    failed = [one for one in json.loads(report.stdout)["results"] if one["status"] == "failed"]
    assert failed[0]["check"] == "symmetry"
    assert set(failed[0]) == {"kind", "name", "check", "status", "expected", "came", "mend"}


def test_check_fails_a_plugin_that_did_not_load(cli, strangers):
    done = cli("plugins", "check", "missing")
    assert done.returncode == 1
    assert "no_such_module" in done.stdout


def test_a_blocked_plugin_fails_the_check_only_when_named(cli, tmp_path, monkeypatch):
    monkeypatch.setenv(BLOCK_VARIABLE, "mcframe")
    with installed(tmp_path):
        assert cli("plugins", "check").returncode == 0
        assert cli("plugins", "check", "mcframe_smo").returncode == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["check", "rfb"], "did you mean 'rbf'"),
        (["list", "--format", "xml"], "Unknown format"),
        (["new", "mine", "--kind", "kernal"], "did you mean 'kernel'"),
        (["new", "mine", "--kind", "kernel", "--format", "xml"], "Unknown format"),
        (["new", "../mine", "--kind", "kernel"], "cannot name a package"),
        (["new", "2nd", "--kind", "kernel"], "cannot name a package"),
        (["new", "rbf", "--kind", "kernel"], "is a kernel of mcframe already"),
        (["new", "kernels", "--kind", "kernel"], "mcframe_kernels, which is installed already"),
        (["new", "mine"], "--kind"),
    ],
)
def test_wrong_input_is_refused_and_writes_nothing(cli, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    done = cli("plugins", *arguments)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert words in done.stderr


def test_new_writes_a_package_and_overwrites_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = json.loads(cli("plugins", "new", "My-rule", "--kind", "strategy", "--format", "json").stdout)["files"]
    assert sorted(files) == sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())
    project = tomllib.loads(Path("My-rule/pyproject.toml").read_text())["project"]
    assert project["entry-points"] == {"mcframe": {"My-rule": "mcframe_my_rule"}}
    Path("My-rule/README.md").write_text("mine")
    again = cli("plugins", "new", "My-rule", "--kind", "kernel")
    assert again.returncode == 2
    assert Path("My-rule/README.md").read_text() == "mine"
