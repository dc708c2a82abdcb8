"""How a comparison scales: two Dask workers against one, two threads against one, and the overhead of a task."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from distributed import Client, LocalCluster

import mcframe
from mcframe.comparison.scheduler import execute
from mcframe.comparison.tasks import Plan, tasks_of
from mcframe.search.request import ExecutionSettings, Methods
from mcframe.search.splits import EvaluationSettings, split_dataset

STUDY = ("letter", "vehicle", "glass")


@dataclass(frozen=True)
class Timing:
    """One run of a plan."""

    seconds: float
    #: Processor time of this process, which holds the client and the scheduler.
    own_seconds: float
    scores: dict[Any, float]


def _plan(names: Sequence[str], strategies: Any = None, params: Any = None, **rules: Any) -> Plan:
    evaluation = EvaluationSettings(**rules)
    candidates = Methods(strategies, params=params).candidates()
    return Plan(tuple(split_dataset(mcframe.read(name), evaluation) for name in names), tuple(candidates), evaluation)


def _timed(plan: Plan, **execution: Any) -> Timing:
    began, own = time.perf_counter(), time.process_time()
    outcomes = execute(plan, ExecutionSettings(**execution), lambda share, what: None)
    if outcomes.interrupted or outcomes.failures:
        raise SystemExit(f"The run did not finish: {set(outcomes.failures.values())}")
    scores = {cell: measured.score for cell, measured in outcomes.measurements.items()}
    return Timing(time.perf_counter() - began, time.process_time() - own, scores)


def _row(what: str, one: Timing, two: Timing) -> str:
    same = "yes" if one.scores == two.scores else "**no**"
    return f"| {what} | {one.seconds:.1f} | {two.seconds:.1f} | {one.seconds / two.seconds:.2f} | {same} |"


def main(least_seconds: float = 60, rows: int = 2000) -> None:
    """Print the tables. The study is repeated until it takes one worker at least ``least_seconds``."""
    warm_up = _plan(STUDY, folds=4, sample=min(rows, 400))
    # Tasks that do next to nothing, so that what is left is the overhead.
    empty = _plan(["iris"], ["parzen"], {"gamma": 1}, folds=5, repeats=max(2, int(least_seconds)))
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", protocol="tcp", dashboard_address=None
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        _timed(warm_up, scheduler=client)
        repeats = 1
        while True:
            study = _plan(STUDY, folds=5, repeats=repeats, sample=rows)
            if (one := _timed(study, scheduler=client)).seconds >= least_seconds:
                break
            repeats = math.ceil(1.1 * repeats * least_seconds / one.seconds)
        remote = _timed(empty, scheduler=client)
        cluster.scale(2)
        client.wait_for_workers(2)
        _timed(warm_up, scheduler=client)
        two = _timed(study, scheduler=client)
    _timed(warm_up)
    local, small = _timed(empty, n_jobs=1), _plan(["vehicle"], folds=5, sample=rows)
    tasks, empty_tasks = 2 * len(tasks_of(study)), 2 * len(tasks_of(empty))
    print("| work | one, s | two, s | speed-up | same scores |\n|---|---|---|---|---|")
    print(_row(f"one-thread workers, a study of {tasks} tasks", one, two))
    print(_row("local threads, vehicle", _timed(small, n_jobs=1), _timed(small, n_jobs=2)))
    overhead, serial = (remote.seconds - local.seconds) / empty_tasks, remote.own_seconds / empty_tasks
    print("\n| for each task | ms |\n|---|---|")
    print(f"| overhead on a worker | {1000 * overhead:.1f} |")
    print(f"| serial time, in the client and the scheduler | {1000 * serial:.1f} |")
    print(f"| mean length in the study | {1000 * one.seconds / tasks:.0f} |")
    print(f"\nFor tasks of that length, more workers stop helping at about {one.seconds / tasks / serial:.0f}.")


if __name__ == "__main__":
    main(*(kind(argument) for kind, argument in zip((float, int), sys.argv[1:], strict=False)))
