"""Compiled code is right on a processor without FMA, and its cache never holds a run back or gives it old code."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
CALLER = """
import mcframe, constants
from callee import inner

@mcframe.compiled
def outer(x):
    return inner(x) + constants.OFFSET

print(outer(1), len(outer.stats.cache_hits))
"""
CALLEE = """
import mcframe

@mcframe.compiled
def inner(x):
    return {} * x
"""


@pytest.fixture
def run(tmp_path):
    """Run `CALLER` with a factor in its callee's file and an offset in a third. Gives its value and cache hits."""

    def run(factor, offset, before=""):
        (tmp_path / "callee.py").write_text(CALLEE.format(factor))
        (tmp_path / "constants.py").write_text(f"OFFSET = {offset}")
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-B", "-c", f"{before}\nimport caller"]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return *map(int, done.stdout.split()), done.stderr

    (tmp_path / "caller.py").write_text(CALLER)
    return run


def test_a_change_in_another_file_is_compiled_anew(run, tmp_path):
    assert run(2, 10)[:2] == (12, 0)
    assert run(2, 10)[:2] == (12, 1)
    assert run(3, 10)[:2] == (13, 0)
    assert run(3, 20)[:2] == (23, 0)
    # A callee is compiled only into its caller.
    assert {path.name.split(".")[1].split("-")[0] for path in tmp_path.glob("__pycache__/*/*.nbc")} == {"outer"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size.")
def test_a_full_cache_is_passed_over_with_one_note(run, tmp_path):
    value, _, notes = run(2, 10, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))")
    assert (value, notes.count("could not be kept")) == (12, 1)
    assert run(2, 10)[:2] == (12, 0)


@pytest.mark.parametrize("read_only", ["", "__pycache__"], ids=["every folder", "the package's"])
def test_a_cache_that_cannot_be_written_is_read(run, tmp_path, monkeypatch, read_only):
    # Permissions do not bind root, so the two ways of asking for them are answered here.
    mount = f"""
import os, tempfile
access, temporary = os.access, tempfile.TemporaryFile
os.access = lambda path, mode: access(path, mode) and not (mode & os.W_OK and {read_only!r} in str(path))
tempfile.TemporaryFile = lambda dir: open(dir, "w") if {read_only!r} in dir else temporary(dir=dir)
"""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    assert run(2, 10)[:2] == (12, 0)
    assert run(2, 10, mount) == (12, 1, "")
    assert run(3, 10, mount)[:2] == (13, 0)


def test_with_compiling_switched_off_a_first_fit_says_why_it_cannot_run(tmp_path):
    command = [sys.executable, "-m", "mcframe", "fit", "iris", "-o", tmp_path / "model"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 2
    assert "unset NUMBA_DISABLE_JIT" in done.stderr


def test_exponentials_are_exact_on_a_processor_without_fma():
    tests = Path(__file__).with_name("test_routes.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", tests, "-k", "is_exact_to"]
    done = subprocess.run(command, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, capture_output=True, text=True)
    assert "7 passed" in done.stdout, done.stdout
