"""Reading a large CSV file, beside pandas; and the memory of ``mcframe predict`` as the file grows."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mcframe
from benchmarks.measure import best_time

COLUMNS = 20
KINDS = {"6 digits": "%.6g", "17 digits": "%.17g", "small whole numbers": "%d"}
# A child's peak starts from the size of its parent, so a small process stands in between.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def write(path: Path, rows: int, spelling: str) -> Path:
    """Numeric columns, and a text label last."""
    random, line = np.random.default_rng(0), ",".join([spelling] * COLUMNS) + ",%s\n"
    with path.open("w") as file:
        file.write(",".join(f"x{column}" for column in range(COLUMNS)) + ",kind\n")
        for start in range(0, rows, 10_000):
            labels = random.integers(3, size=min(10_000, rows - start))
            values = 3 * random.normal(size=(labels.size, COLUMNS)) + 3 * labels[:, None]
            kinds = np.array(["ash", "elm", "oak"])[labels]
            file.writelines(line % (*row, kind) for row, kind in zip(values.tolist(), kinds, strict=True))
    return path


def peak_mb(*arguments: object) -> float:
    """The most memory that an mcframe command held."""
    command = [sys.executable, "-c", _PEAK, sys.executable, "-m", "mcframe", *map(str, arguments)]
    peak = int(subprocess.run(command, check=True, capture_output=True).stdout)
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def main(rows: int = 1_000_000) -> None:
    """Print both tables."""
    with tempfile.TemporaryDirectory() as name:
        data, model, output = (Path(name) / file for file in ("rows.csv", "model.mcframe", "predicted.csv"))
        print(f"| {rows:,} rows of {COLUMNS} numbers | MB | `mcframe.read` s | `pandas.read_csv` s | ratio |")
        print("|---|--:|--:|--:|--:|")
        for kind, spelling in KINDS.items():
            size = write(data, rows, spelling).stat().st_size / 1e6
            ours, theirs = (best_time(partial(read, data), 0) for read in (mcframe.read, pd.read_csv))
            print(f"| {kind} | {size:,.0f} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |", flush=True)
        peak_mb("fit", write(data, 600, "%.6g"), "-o", model, "-p", "C=1", "-p", "gamma=0.05")
        peak_mb("predict", model, data, "-o", output)  # Compiling would count towards the first peak.
        counts = (rows // 10, rows // 3, rows)
        peaks = [peak_mb("predict", model, write(data, count, "%.6g"), "-o", output) for count in counts]
        print("\n| rows given to `mcframe predict` | peak memory, MB | ratio |\n|--:|--:|--:|")
        for count, peak in zip(counts, peaks, strict=True):
            print(f"| {count:,} | {peak:,.0f} | {peak / peaks[0]:.2f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
