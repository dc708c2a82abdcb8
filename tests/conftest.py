import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process, which spares the imports. Gives returncode, stdout and stderr."""
    from mcframe.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mcframe", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return subprocess.CompletedProcess(arguments, stopped.value.code or 0, *capsys.readouterr())

    return run
