"""A standard stream that is lost stops no other output, and users' text never steers a terminal."""

import errno
import io
import json
import os
import re
import subprocess
import sys
import warnings
from types import SimpleNamespace

import pytest
import typer

import mcframe
from mcframe.runtime import memory

FIXED = ("-p", "C=1", "-p", "gamma=1")
ESCAPE = "\x1b[2J\x9b\x7f\u202e"


class Device(io.RawIOBase):
    """A pipe or terminal that takes everything, or fails with this error number."""

    def __init__(self, failure=None, terminal=False):
        self.failure, self.terminal, self.taken = failure, terminal, b""

    def writable(self):
        return True

    def isatty(self):
        return self.terminal

    def write(self, data):
        if self.failure:
            raise OSError(self.failure, os.strerror(self.failure))
        self.taken += bytes(data)
        return len(data)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(cli, monkeypatch):
    """Run the command with other standard streams: devices, or None for one that is closed."""

    def run(*arguments, **streams):
        with monkeypatch.context() as patch:
            for name, device in streams.items():
                patch.setattr(sys, name, device and io.TextIOWrapper(device, "utf-8", write_through=True))
            return cli(*arguments)

    return run


@pytest.mark.parametrize("failure", [errno.EPIPE, errno.EINVAL, errno.ENOSPC, None])
@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        (("compare", "iris", "-s", "adag", *FIXED, "--folds", 2, "--predictions", "p", "--save", "m"), {"p", "m"}),
        (("fit", "iris", *FIXED, "-o", "m"), {"m"}),
        (("plugins", "new", "mine", "--kind", "kernel"), {"mine"}),
    ],
)
def test_every_file_is_written_though_both_streams_are_lost(run, folder, arguments, files, failure):
    done = run(*arguments, stdout=failure and Device(failure), stderr=failure and Device(failure))
    assert (done.returncode, set(os.listdir(folder))) == (1, files)


def test_figures_are_written_though_both_streams_are_lost(run, folder):
    lost = {"stdout": Device(errno.EPIPE), "stderr": Device(errno.EPIPE)}
    assert run("reproduce", "margin", "--out", ".", **lost).returncode == 1
    assert (folder / "margin.html").read_text(encoding="utf-8").rstrip().endswith("</html>")


@pytest.mark.parametrize("failure", [errno.EPIPE, None])
def test_predict_needs_only_the_stream_that_it_writes_to(run, folder, failure):
    run("fit", "iris", *FIXED, "-o", "m")
    whole = run("predict", "m", "iris")
    assert "Score" in whole.stderr
    done = run("predict", "m", "iris", stderr=failure and Device(failure))
    assert (done.returncode, done.stdout) == (0, whole.stdout)
    done = run("predict", "m", "iris", "-o", "p.csv", stdout=failure and Device(failure))
    assert (done.returncode, (folder / "p.csv").read_text()) == (0, whole.stdout)
    done = run("predict", "m", "iris", stdout=failure and Device(failure))
    assert (done.returncode, "Score" in done.stderr) == (1, False)


def test_an_error_keeps_its_status_and_stays_out_of_the_result_without_stderr(run):
    for stderr in (None, Device(errno.EPIPE)):
        done = run("inspect", "no such data", stderr=stderr)
        assert (done.returncode, done.stdout) == (2, "")


@pytest.mark.parametrize("arguments", [("inspect", "glass"), ("plugins",), ("--help",), ("--version",)])
def test_a_reader_that_has_left_is_no_error_to_report_but_a_full_disk_is(run, arguments):
    for failure, reported in (errno.EPIPE, False), (errno.EINVAL, False), (errno.ENOSPC, True):  # EINVAL is Windows'.
        done = run(*arguments, stdout=Device(failure))
        assert (done.returncode, "Error" in done.stderr) == (1, reported)


@pytest.mark.skipif(os.name != "posix", reason="closes descriptors")
@pytest.mark.slow
def test_no_file_takes_the_place_of_a_closed_stream_and_nothing_is_said_at_exit(folder):
    script = """
import os
from mcframe.cli.main import app, main

@app.command()
def write():
    with open("out", "w") as file:
        os.write(2, b"from native code")
        print("result")
        file.write("whole")

main()
"""
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        done = subprocess.run([sys.executable, "-c", script, "write"], stdout=pipe, preexec_fn=lambda: os.close(2))
    assert (done.returncode, (folder / "out").read_text()) == (1, "whole")


@pytest.fixture
def hostile(folder):
    """A file with an escape sequence in its name, its header, its labels and a category."""
    rows = (f"{i % 2 + i / 99},{i * 7 % 11},{'pqr'[i % 3]}{ESCAPE},{'uv'[i % 2]}{ESCAPE}\n" for i in range(30))
    (folder / f"d{ESCAPE}.csv").write_text(f"a{ESCAPE},b,c{ESCAPE},label{ESCAPE}\n" + "".join(rows), encoding="utf-8")
    return f"d{ESCAPE}.csv"


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such file names")
@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    "arguments",
    [
        ("inspect",),
        ("inspect", "--format", "json"),
        ("inspect", "--target", "nothing"),
        ("inspect", "--reading", "skip=99"),
        ("fit", *FIXED, "-o", f"m{ESCAPE}"),
        ("compare", "-s", "adag", *FIXED, "--folds", 2, "--predictions", f"p{ESCAPE}"),
        ("orders", *FIXED, "--folds", 2),
        ("plot", "-s", "adag", *FIXED, "-o", f"f{ESCAPE}.svg"),
    ],
)
def test_an_escape_sequence_is_spelt_out_by_every_command(run, hostile, arguments):
    done = run(arguments[0], hostile, *arguments[1:])
    assert done.returncode == (2 if {"nothing", "skip=99"} & set(arguments) else 0)
    assert re.search(r"\\(x|u00)1b\[2J", done.stdout + done.stderr)
    assert not re.search("[\x1b\x9b\x7f\u202e]", done.stdout + done.stderr)
    if "json" in arguments:
        assert json.loads(done.stdout)["target"] == f"label{ESCAPE}"


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such file names")
def test_csv_keeps_a_label_as_written_for_a_pipe_and_spells_it_out_for_a_terminal(run, hostile):
    run("fit", hostile, *FIXED, "-o", "m")
    assert run("predict", "m", hostile).stdout.split("\n")[1] == f"u{ESCAPE}"
    for arguments in ("predict", "m", hostile), ("compare", hostile, "-s", "adag", *FIXED, "--format", "csv"):
        run(*arguments, stdout=(terminal := Device(terminal=True)))
        assert rb"\x1b[2J\x9b\x7f\u202e" in terminal.taken
        assert b"\x1b" not in terminal.taken


def test_the_errors_and_warnings_of_other_code_are_spelt_out(run, monkeypatch):
    def fail(**options):
        print(warnings.formatwarning(ESCAPE, UserWarning, "plugin.py", 1), file=sys.stderr)
        raise RuntimeError(ESCAPE)

    monkeypatch.setattr("mcframe.cli.main.app", fail)
    assert run("anything").stderr.count(r"\x1b[2J\x9b\x7f\u202e") == 2
    assert str(mcframe.InputError(ESCAPE)) == r"\x1b[2J\x9b\x7f\u202e"


def test_on_windows_a_pattern_is_expanded_and_debug_may_stand_anywhere(run, folder, monkeypatch):
    (folder / "only.csv").write_text("x,class\n" + "0.5,a\n1.5,b\n" * 3)
    monkeypatch.setattr(typer.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    assert run("inspect", "--debug", "*.csv").stdout.startswith("data          only.csv")


def test_on_windows_the_memory_is_asked_of_the_system(monkeypatch, folder):
    monkeypatch.delattr(os, "sysconf", raising=False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=2**37))
    monkeypatch.setattr(memory, "_CONTROL_GROUPS", folder)
    assert memory.machine_bytes.__wrapped__() == 2**37
