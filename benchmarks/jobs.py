"""The jobs that `baseline` times, through the public names alone, so that they run on any released version.

As a program it reads the name of a job from each line of its input, and answers with its best time in seconds.
"""

import functools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import mcframe
from benchmarks import datasets, peers, reading
from benchmarks.measure import best_time

#: Prepares a job, and gives the call to time.
Job = Callable[[], Callable[[], Any]]
Load = Callable[[], datasets.Data]


def _fitting(load: Load, options: dict[str, Any]) -> Callable[[], Any]:
    data = load()
    return functools.partial(mcframe.make(cache_mb=2000, **options).fit, data.X, data.y)


def _predicting(load: Load, options: dict[str, Any], rows: int | None = None) -> Callable[[], Any]:
    X = load().X_test
    return functools.partial(_fitting(load, options)().predict, X if rows is None else np.resize(X, (rows, X.shape[1])))


@functools.cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def _reading() -> Callable[[], Any]:
    return functools.partial(mcframe.read, reading.write(Path(_folder().name) / "rows.csv", 200_000, "%.6g"))


def _command(line: str) -> Callable[[], Any]:
    arguments = [sys.executable, "-P", "-m", "mcframe", *line.split()]
    return functools.partial(subprocess.run, arguments, check=True, capture_output=True)


def _comparing(name: str, **options: Any) -> Callable[[], Any]:
    return functools.partial(mcframe.compare, name, **options)


def _jobs() -> Iterator[tuple[str, Job]]:
    job, letter = functools.partial, dict[str, Any](peers.LETTER)
    for case in peers.CASES:
        yield f"fit {case.name}", job(_fitting, case.data, case.options | case.ours)
        yield f"predict {case.name}", job(_predicting, case.data, case.options | case.ours)
    for name, load, options in ("letter", datasets.letter, letter), ("200 classes", datasets.many_classes, {}):
        for strategy in "max-wins", "lazy-wins", "ddag", "adag":
            yield f"predict {name}, {strategy}", job(_predicting, load, options | {"strategy": strategy})
            yield f"predict one row of {name}, {strategy}", job(_predicting, load, options | {"strategy": strategy}, 1)
    yield "predict 100,000 rows of letter", job(_predicting, datasets.letter, letter, 100_000)
    for rows, classes in (150, 3), (600, 60), (5000, 100):
        yield (
            f"fit {rows:,} rows of {classes} classes",
            job(_fitting, job(datasets.gaussians, rows, 8, classes), {"C": 10}),
        )
    for rows in 10, 150:
        yield f"predict {rows} rows of 3 classes", job(_predicting, job(datasets.gaussians, 150, 8, 3), {"C": 10}, rows)
    for strategy in "max-wins", "one-vs-rest":
        calibrated = letter | {"strategy": strategy, "probability": True}
        yield f"fit letter with probabilities, {strategy}", job(_fitting, datasets.letter, calibrated)
    for name, sized, rows, svm, density in (
        ("jittered letter", datasets.jittered_letter, 40_000, letter, {"theta": 3, "gamma": 16.0}),
        ("Fashion-MNIST", datasets.fashion, 15_000, {"C": 10, "gamma": 0.01}, {"theta": 3, "gamma": 0.2}),
    ):
        for strategy, options in ("max-wins", svm), ("one-vs-rest", svm), ("kernel-density", density):
            yield (
                f"fit {rows:,} rows of {name}, {strategy}",
                job(_fitting, job(sized, rows), options | {"strategy": strategy}),
            )
    for name in "iris", "vehicle", "digits", "letter":
        yield f"compare {name}", job(_comparing, name)
    yield (
        "compare letter on a grid",
        job(
            _comparing,
            "letter",
            strategies=["max-wins", "ddag", "adag", "one-vs-rest"],
            params={"C": [1, 4, 16, 64], "gamma": [0.5, 1, 2, 4]},
            scale="minmax",
        ),
    )
    yield "read CSV", _reading
    yield "run --help", job(_command, "--help")
    yield "run a small comparison", job(_command, "compare vehicle -p C=1 -p gamma=0.1 -p theta=2")


JOBS = dict(_jobs())


@functools.lru_cache(maxsize=1)
def _prepared(name: str) -> Callable[[], Any]:
    return JOBS[name]()


if __name__ == "__main__":
    for line in sys.stdin:
        try:
            print(best_time(_prepared(line.strip()), 0.4, 1), flush=True)
        except FileNotFoundError:  # Its data set has not been downloaded.
            print("nan", flush=True)
