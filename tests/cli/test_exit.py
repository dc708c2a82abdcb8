"""What `main` makes of errors and of unusual output streams."""

import os
import subprocess
import sys

import pytest

import mcframe


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (mcframe.InputError("Wrong."), 2, "Error: Wrong.\n"),
        (OSError(28, "No space left on device", "out.csv"), 1, "Error: No space left on device: 'out.csv'\n"),
        (MemoryError(), 1, "Error: Out of memory: lower --cache-mb, or use fewer rows.\n"),
        (KeyError("x"), 1, "Error: KeyError: 'x' (--debug shows the traceback)\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_each_kind_of_error_has_its_status_and_one_line(cli, monkeypatch, error, status, message):
    def fail(*given, **options):
        raise error

    monkeypatch.setattr("mcframe.cli.main.app", fail)
    done = cli("anything")
    assert (done.returncode, done.stderr) == (status, message)


def test_debug_shows_the_traceback(cli):
    with pytest.raises(mcframe.InputError):
        cli("compare", "no such data", "--debug")


@pytest.mark.slow
def test_any_label_can_be_piped_under_an_ascii_locale():
    script = "from mcframe.cli.main import app, main; app.command('say')(lambda: print('\\u732b')); main()"
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONIOENCODING"} | locale
    done = subprocess.run([sys.executable, "-c", script, "say"], env=environment, capture_output=True, check=True)
    assert done.stdout.decode().strip() == "猫"
