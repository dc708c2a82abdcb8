"""The last release's documented examples and its example plugin, taken from git, run on today's code.

Only an error counts. The figures that an example prints may differ, since defaults improve.
"""

import os
import subprocess
import sys
import tomllib
import traceback
from xml.etree import ElementTree

import pytest

from installing import ROOT, installed
from manual import examples, runner

#: What was broken on purpose, as (where, which, step). A new release empties it.
#: where: a page of the release, such as "docs/models.md", or "plugins/example".
#: which: a piece of the example's code, or of the name of the plugin's test. All that hold it must fail.
#: step:  words of the upgrade step, which CHANGELOG.md has gained since the release.
#: An example that fails for want of a broken one's result is listed too.
BROKEN: list[tuple[str, str, str]] = []

COMMIT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["mcframe"]["last-release"]
PLUGIN = "plugins/example"


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=True).stdout


def documents():
    """The release's pages under docs/, or None where there is no history."""
    try:
        return [path for path in git("ls-tree", "--name-only", COMMIT, "docs/").decode().split() if path[-3:] == ".md"]
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None


DOCUMENTS = documents()
PAGES = ["README.md", *(DOCUMENTS or ())]
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(DOCUMENTS is None, reason=f"needs git, and a clone with the last release's commit {COMMIT}"),
]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = git("archive", COMMIT, "README.md", "CHANGELOG.md", "docs", PLUGIN)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def listed(where):
    return [which for place, which, _ in BROKEN if place == where]


def assert_only_the_listed_fail(where, outcomes):
    """Each outcome is an example's code or a test's name, with its error or None."""
    for which in listed(where):
        errors = [error for text, error in outcomes if which in text]
        assert errors, f"BROKEN lists {which!r}, which is not in {where}"
        assert all(errors), f"BROKEN lists {which!r}, which works"
    unlisted = [f"{text}\n{error}" for text, error in outcomes if error and not any(w in text for w in listed(where))]
    if unlisted:
        pytest.fail("\n".join([f"{where} of the last release no longer works:", *unlisted]), pytrace=False)


def inputs(root, page):
    """A page's examples, and the data files that they name."""
    found = list(examples(root / page)) if (root / page).exists() else []
    named = (path for path in (root / "docs" / "examples").iterdir() if any(path.name in one.code for one in found))
    return found, {path.name: path.read_bytes() for path in named}


@pytest.mark.parametrize("page", PAGES)
def test_a_page_of_the_release_runs(page, release, cli, tmp_path, monkeypatch):
    if inputs(release, page) == inputs(ROOT, page) and not listed(page):
        pytest.skip("today's page has the same examples, and test_examples.py runs them")
    run, outcomes = runner(release, page, cli, tmp_path, monkeypatch), []
    for example in examples(release / page):
        try:
            run(example)
            outcomes.append((example.code, None))
        except Exception:
            outcomes.append((example.code, traceback.format_exc()))
    assert_only_the_listed_fail(page, outcomes)


def test_the_plugin_of_the_release_loads_and_passes_its_own_tests(release, tmp_path):
    plugin, report = release / PLUGIN, tmp_path / "report.xml"
    points = tomllib.loads((plugin / "pyproject.toml").read_text("utf-8"))["project"]["entry-points"]["mcframe"]
    # A process of its own, since today's example has the same name.
    path = os.pathsep.join(filter(None, [str(plugin), str(tmp_path), os.environ.get("PYTHONPATH")]))
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    with installed(tmp_path, entry_points=points):
        command = [sys.executable, "-m", "pytest", "-q", f"--junitxml={report}"]
        done = subprocess.run(command, cwd=plugin, env=variables | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert done.returncode in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED), done.stdout + done.stderr
    # A test that passed has no element inside it, so a skip counts as a failure.
    cases = ElementTree.parse(report).iter("testcase")
    outcomes = [(case.get("name"), "".join(f"{one.tag}: {one.text}" for one in case) or None) for case in cases]
    assert_only_the_listed_fail(PLUGIN, outcomes)


def test_the_changelog_has_the_upgrade_step_of_each_break(release):
    then, now = (" ".join((root / "CHANGELOG.md").read_text("utf-8").split()) for root in (release, ROOT))
    for where, which, step in BROKEN:
        assert where in [*PAGES, PLUGIN], f"the release has no {where}"
        words = " ".join(step.split())
        assert words, f"{which!r} has no upgrade step"
        assert now.count(words) > then.count(words), f"CHANGELOG.md has not gained {step!r}"
