"""``python -m benchmarks [--write] [NAME ...]``: run benchmarks, each of which prints Markdown tables.

With ``--write``, each one's tables also replace those in the manual.
"""

import importlib
import os
import platform
import sys
from importlib import metadata
from pathlib import Path

import joblib
import threadpoolctl

from benchmarks import manual

QUICK = ("peers", "everyday", "prediction", "startup")
#: Each takes minutes, and runs only by name or as "all".
LONG = (
    *("sweep", "grid", "wide", "probabilities", "strategies", "search", "reading", "cluster", "baseline"),
    *("linear", "text", "tables", "sizes", "many_rows", "calibration", "service"),
)


def describe_software() -> str:
    """The versions that the figures belong to."""
    installed = {distribution.name.replace("_", "-"): distribution.version for distribution in metadata.distributions()}
    packages = ("mcframe", "numpy", "numba", "scikit-learn", "scikit-learn-intelex")
    versions = ", ".join(f"{name} {installed[name]}" for name in packages if name in installed)
    return f"Python {platform.python_version()}, {versions}."


def describe_machine() -> str:
    """The hardware, which stands under each table because tables are written one at a time."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.machine()
    # Wide data runs at the speed of BLAS, which halves if OPENBLAS_CORETYPE picks code for an older processor.
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    code = " and ".join(sorted({str(pool.get("architecture", pool["internal_api"])) for pool in pools}))
    own = f" and compiled code for {name}" if (name := os.environ.get("NUMBA_CPU_NAME")) else ""
    return f"*Measured on {joblib.cpu_count()} cores of {processor}, with BLAS for {code}{own}.*"


def main(arguments: list[str]) -> None:
    """Run the named benchmarks, or the quick ones."""
    writes, names = "--write" in arguments, [argument for argument in arguments if argument != "--write"]
    chosen = [*QUICK, *LONG] if names == ["all"] else names or QUICK
    if unknown := set(chosen) - {*QUICK, *LONG}:
        sys.exit(f"Unknown benchmark {min(unknown)!r}: choose from {', '.join(QUICK + LONG)}, or all.")
    del sys.argv[1:]  # A benchmark reads its own arguments when it is run as a module.
    with manual.recorded("software", writes):
        print(describe_software())
    for name in chosen:
        print(f"\n## {name}\n", flush=True)
        with manual.recorded(name, writes, describe_machine):
            importlib.import_module(f"benchmarks.{name}").main()


if __name__ == "__main__":
    main(sys.argv[1:])
