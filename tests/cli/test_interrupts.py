"""Real signals to real processes. Each stuck call would run for minutes, so that ending at all is the test."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import running_parts
from running_parts import eventually

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")]

SCRIPT = """
import sys, running_parts
from mcframe.cli.main import app, main
from mcframe.comparison import scheduler as local
from mcframe.plugin.registry import Entry, registry

registry().entries["strategy"]["native"] = Entry("strategy", "native", running_parts.Native, "tests", "0")
local._REFIT_INTERVAL = 0
app.command("stuck")(lambda marker: running_parts.fit_natively(marker))
main()
"""


def interrupted(marker, *arguments):
    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(running_parts.__file__).parent), *sys.path])},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    ) as process:
        try:
            eventually(lambda: marker.exists() or process.poll() is not None, 600)
            process.send_signal(signal.SIGINT)
            stdout, stderr = process.communicate(timeout=30)
        finally:
            process.kill()
    assert process.returncode == 130, stderr
    assert "Traceback" not in stderr
    return stdout, stderr


def test_compare_prints_what_had_finished_while_a_thread_is_in_native_code(tmp_path):
    marker = tmp_path / "busy"
    stdout, stderr = interrupted(
        marker, "compare", "iris", "-s", "adag,native", "-p", f"marker={marker}", "-p", "gamma=1", "--folds", 2,
        "--jobs", 1, "--format", "json", "--checkpoint", tmp_path / "kept",
    )  # fmt: skip
    assert [row["strategy"] for row in json.loads(stdout)["results"] if row["status"] == "ok"] == ["adag"]
    assert "the same command resumes" in stderr
