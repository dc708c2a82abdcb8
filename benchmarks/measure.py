"""Timing, peak memory, and printing a table."""

import contextlib
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import psutil

Value = TypeVar("Value")


def best_time(call: Callable[[], Any], seconds: float = 3.0, least: int = 3) -> float:
    """The best of at least ``least`` runs, and of as many more as fit in so many seconds; but none begins after 15."""
    times: list[float] = []
    while (len(times) < least or sum(times) < seconds) and sum(times) < 15:
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times)


def best_times(calls: Sequence[Callable[[], Any]], seconds: float = 3.0) -> list[float]:
    """The best time of each call. They take turns, so that a slow spell of the machine falls on all."""
    turns = [[best_time(call, seconds / (4 * len(calls)), 1) for call in calls] for _ in range(4)]
    return [min(times) for times in zip(*turns, strict=True)]


def in_new_process(function: Callable[..., Value], *arguments: Any) -> Value:
    """Call a function where no other contender's memory or idle threads are."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes() -> float:
    """The peak resident memory of this process and its children, as Linux records it; NaN elsewhere."""
    own = psutil.Process()
    try:
        return sum(_high_water_kilobytes(process.pid) for process in (own, *own.children(recursive=True))) / 1024
    except FileNotFoundError:
        return float("nan")


def _high_water_kilobytes(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))


def print_head(*headings: str) -> None:
    """Start a Markdown table."""
    print_row(*headings)
    print("|" + "---|" * len(headings))


def print_row(*cells: object) -> None:
    """Print one row of it, at once."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def joined(values: Iterable[float], form: str) -> str:
    """Several figures in one cell."""
    return " / ".join(format(value, form) for value in values)


def run_command(*arguments: object) -> tuple[str, float, float]:
    """Run ``mcframe`` with these arguments. Return its output, its seconds and its peak resident megabytes."""
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as output:
        command = [sys.executable, "-P", "-m", "mcframe", *map(str, arguments)]
        process = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, OSError):
                peak = max(peak, _high_water_kilobytes(process.pid))
            time.sleep(0.02)
        output.seek(0)
        if process.returncode:
            raise RuntimeError(output.read())
        return output.read(), time.perf_counter() - began, peak / 1024


@contextlib.contextmanager
def skipped_if_missing(name: str) -> Iterator[None]:
    """Leave out a case whose data has not been downloaded, and say so."""
    try:
        yield
    except FileNotFoundError as error:
        print(f"Skipped: {name} {error}.", file=sys.stderr)
