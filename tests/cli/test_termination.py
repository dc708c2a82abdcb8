"""A signal leaves the old file as it was, and no traceback."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="sends signals")]
SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def started(script, folder, *arguments):
    return subprocess.Popen(
        [sys.executable, "-c", script, *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in SIGNALS],  # nohup ignores some.
    )


def ended(process):
    with process:
        try:
            return process.communicate(timeout=120)[1], process.returncode
        finally:
            process.kill()


@pytest.mark.parametrize("number", SIGNALS[1:])
def test_a_program_that_is_ended_while_writing_keeps_the_old_file_and_dies_of_that_signal(tmp_path, number):
    script = f"""
import os, time
from mcframe.runtime.atomic import write_whole
with write_whole("out") as file:
    file.write(b"half")
    os.kill(os.getpid(), {number:d})
    time.sleep(600)
"""
    (tmp_path / "out").write_text("old")
    assert ended(started(script, tmp_path)) == ("", -number)
    assert (tmp_path / "out").read_text() == "old"
    assert number != signal.SIGINT or [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("module", ["typer", "mcframe.cli.predict", "numpy"])
@pytest.mark.parametrize("press", ["press()", "weakref.finalize(Finder(), press)"])
def test_ctrl_c_during_an_import_or_its_finalisers_shows_no_traceback(tmp_path, module, press):
    script = f"""
import runpy, signal, sys, weakref

def press():
    signal.raise_signal(signal.SIGINT)

class Finder:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            {press}

sys.meta_path.insert(0, Finder())
runpy.run_module("mcframe", run_name="__main__")
"""
    assert ended(started(script, tmp_path, "inspect", "glass")) == ("", 130)
