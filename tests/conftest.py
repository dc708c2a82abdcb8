import os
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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With MCFRAME_REQUIRE_ALL, which .ci/run sets, a skip whose reason begins with "needs" is a failure."""
    report = yield
    if os.environ.get("MCFRAME_REQUIRE_ALL") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason.startswith("needs"):
            report.outcome, report.longrepr = "failed", f"This test {reason}, and MCFRAME_REQUIRE_ALL forbids a skip."
    return report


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
