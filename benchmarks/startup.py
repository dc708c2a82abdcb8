"""Starting the command, and compiling on the first run."""

import functools
import os
import subprocess
import sys
import tempfile

from benchmarks.measure import best_time, print_head, print_row


def _python(*arguments: str, **environment: str) -> None:
    usual = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run([sys.executable, *arguments], env=usual | environment, check=True, capture_output=True)


def main() -> None:
    """Print the table."""
    print_head("command", "seconds")
    print_row("`import typer`", f"{best_time(lambda: _python('-c', 'import typer')):.2f}")
    print_row("`mcframe --help`", f"{best_time(lambda: _python('-m', 'mcframe', '--help')):.2f}")
    with tempfile.TemporaryDirectory() as cache:
        arguments = "-m", "mcframe", "compare", "vehicle", "-p", "C=1", "-p", "gamma=0.1", "-p", "theta=2"
        compare = functools.partial(_python, *arguments, NUMBA_CACHE_DIR=cache)
        print_row("a small comparison, the first time", f"{best_time(compare, 0, 1):.1f}")
        print_row("the same, with its compiled code cached", f"{best_time(compare, 0):.1f}")


if __name__ == "__main__":
    main()
