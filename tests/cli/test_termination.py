"""A signal leaves no half-written file and no traceback."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from mcframe.runtime.atomic import write_whole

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
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


@pytest.mark.parametrize("number", SIGNALS)
def test_a_command_that_is_ended_in_native_code_leaves_no_file(tmp_path, number):
    script = """
import hashlib
from mcframe.runtime.atomic import write_whole
from mcframe.cli.main import app, main

@app.command()
def write():
    with write_whole("out"):
        print("writing", flush=True)
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

main()
"""
    process = started(script, tmp_path, "write")
    assert process.stdout.readline() == "writing\n"
    process.send_signal(number)
    assert ended(process) in [("", 128 + number), ("", -number)]
    assert not os.listdir(tmp_path)


def test_a_forked_worker_that_is_ended_leaves_the_file_to_its_parent(tmp_path):
    script = """
import os, signal
from mcframe.runtime.atomic import write_whole
with write_whole("out") as file:
    if not os.fork():
        signal.raise_signal(signal.SIGTERM)
    os.wait()
    file.write(b"whole")
"""
    assert ended(started(script, tmp_path)) == ("", 0)
    assert (tmp_path / "out").read_text() == "whole"


def test_writing_leaves_a_programs_own_handlers_and_works_on_any_thread(tmp_path):
    def write(name):
        with write_whole(tmp_path / name):
            seen.append(signal.getsignal(signal.SIGHUP))

    seen, usual, terminate = [], signal.signal(signal.SIGHUP, signal.SIG_IGN), signal.getsignal(signal.SIGTERM)
    try:
        write("main")
        (thread := threading.Thread(target=write, args=["other"])).start()
        thread.join()
    finally:
        signal.signal(signal.SIGHUP, usual)
    assert (seen, signal.getsignal(signal.SIGTERM)) == ([signal.SIG_IGN] * 2, terminate)
    assert sorted(os.listdir(tmp_path)) == ["main", "other"]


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
