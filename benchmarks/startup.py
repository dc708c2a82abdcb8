"""Starting the command, and compiling on the first run, in seconds and beside the import of scikit-learn and numba."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.measure import best_time, best_times, print_head, print_row

_IMPORT = "import sklearn.svm, numba"


def _environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def _python(*arguments: str, **environment: str) -> None:
    subprocess.run([sys.executable, *arguments], env=_environment() | environment, check=True, capture_output=True)


def _mcframe(*arguments: str, **environment: str) -> None:
    _python("-m", "mcframe", *arguments, **environment)


def _uncompiled(*arguments: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        _mcframe(*arguments, NUMBA_CACHE_DIR=cache)


def _until_the_estimate(path: Path) -> None:
    command = [sys.executable, "-m", "mcframe", "compare", str(path)]
    with subprocess.Popen(command, env=_environment(), stderr=subprocess.PIPE, text=True) as process:
        advice = next((line for line in process.stderr or () if "--sample" in line), None)
        process.kill()
    if advice is None:
        raise RuntimeError("The comparison ended without an estimate.")


def main() -> None:
    """Print the table."""
    print_head("command", "seconds", "imports")
    with tempfile.TemporaryDirectory() as folder:
        model, rows = str(Path(folder) / "iris.mcf"), Path(folder) / "rows.csv"
        names = [f"{part} {side} (cm)" for part in ("sepal", "petal") for side in ("length", "width")]
        rows.write_text(",".join(names) + "\n5.1,3.5,1.4,0.2\n6.3,3.3,6.0,2.5\n")
        _mcframe("fit", "iris", "-o", model)
        job = functools.partial
        commands = {
            f'`python -c "{_IMPORT}"`': job(_python, "-c", _IMPORT),
            "`mcframe --help`": job(_mcframe, "--help"),
            "`mcframe inspect` of a file": job(_mcframe, "inspect", "vehicle"),
            "`mcframe predict` of two rows": job(_mcframe, "predict", model, str(rows)),
            "`mcframe compare iris`": job(_mcframe, "compare", "iris"),
        }
        times = dict(zip(commands, best_times(list(commands.values()), 20), strict=True))
        times["the same, with nothing compiled"] = best_time(job(_uncompiled, "compare", "iris"), 0, 2)
        times["`mcframe compile`"] = best_time(job(_uncompiled, "compile"), 0, 1)
        data = datasets.jittered_letter(100_000)
        np.savetxt(rows, np.column_stack([data.X.round(4).astype(str), data.y]), "%s", ",")
        times["`mcframe compare` of 100,000 rows, until its estimate"] = best_time(job(_until_the_estimate, rows), 0, 2)
    unit = next(iter(times.values()))
    for name, seconds in times.items():
        print_row(name, f"{seconds:.2f}", f"{seconds / unit:.2f}")


if __name__ == "__main__":
    main()
