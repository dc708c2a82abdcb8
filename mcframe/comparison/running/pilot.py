"""A first estimate of a large comparison's time, from a few seconds of the same comparison on samples.

The pace of the run itself is known only when its first fits have ended, and on 100,000 rows that takes a minute.
"""

import time
from collections.abc import Callable
from dataclasses import replace

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.checkpoint import Checkpoint
from mcframe.comparison.running.estimates import Estimates
from mcframe.comparison.running.scheduler import ExecutionSettings, execute
from mcframe.comparison.running.tasks import tasks_of
from mcframe.runtime.arrays import Array
from mcframe.runtime.jit import compiler_activity, has_compiled
from mcframe.search.splits import Split, SplitDataset, stratified_sample

#: With fewer training rows, the run's own pace is known about as soon.
_FROM_ROWS = 30_000
#: The rows of the first sample. Each later one has twice as many.
_FIRST_ROWS = 400
#: No sample is begun that is expected to end later than this many seconds after the first.
_SECONDS = 4.0
#: Time grows as a power of the rows: about the first where classes are well apart, and the second where they overlap.
_POWERS = (1.5, 2.0)


class _OutOfTime(Exception):
    """A sample is taking far longer than was expected."""


def seconds_ahead(
    plan: Plan, execution: ExecutionSettings, progress: Callable[[float, str], None]
) -> tuple[float, float] | None:
    """Return the least and the most seconds that a plan is likely to take.

    It is None for a plan that is small, runs on a cluster or is being resumed, and where the samples tell nothing.
    """
    largest = max(plan.datasets, key=lambda dataset: dataset.splits[0].train.size)
    if largest.splits[0].train.size < _FROM_ROWS or execution.scheduler is not None:
        return None
    Estimates(plan).require_memory()
    if execution.checkpoint and Checkpoint(execution.checkpoint, plan).path(tasks_of(plan)[0]).exists():
        return None
    timed = _time_samples(plan, largest, ExecutionSettings(execution.n_jobs, timeout=execution.timeout), progress)
    if timed is None:
        return None
    rows, seconds = timed
    ratios = [split.train.size / rows for dataset in plan.datasets for split in dataset.splits]
    least, most = (seconds * sum(ratio**power for ratio in ratios) for power in _POWERS)
    return least, most


def _time_samples(
    plan: Plan, dataset: SplitDataset, execution: ExecutionSettings, progress: Callable[[float, str], None]
) -> tuple[int, float] | None:
    """Run the plan on ever larger samples of one split, and return the rows and seconds of the last that ended."""
    rows, spent, timed = max(_FIRST_ROWS, 4 * dataset.classes.size), 0.0, None
    while rows < dataset.splits[0].train.size:
        sample, activity = replace(plan, datasets=(_sampled(dataset, rows),)), compiler_activity()
        try:
            seconds = _run(sample, execution, progress)
            # Compiling happens once, and so does the loading of code that the first sample brings about.
            if compiler_activity() != activity and (timed is None or has_compiled()):
                seconds = _run(sample, execution, progress)
        except _OutOfTime:
            break
        if seconds is None:
            return None
        spent, timed = spent + seconds, (rows, seconds)
        if spent + 2 ** _POWERS[0] * seconds > _SECONDS:
            break
        rows *= 2
    return timed


def _run(plan: Plan, execution: ExecutionSettings, progress: Callable[[float, str], None]) -> float | None:
    """Return the seconds that a plan takes, or None if every candidate fails."""
    began = since = time.monotonic()
    activity = compiler_activity()

    def watch(fraction: float, what: str) -> None:
        nonlocal since, activity
        if activity != compiler_activity():
            since, activity = time.monotonic(), compiler_activity()
        if fraction < 1 and time.monotonic() - since > _SECONDS:
            raise _OutOfTime
        progress(0.0, "timing a sample")

    outcomes = execute(plan, execution, watch)
    if outcomes.interrupted:
        raise KeyboardInterrupt
    return time.monotonic() - began if outcomes.measurements else None


def _sampled(dataset: SplitDataset, rows: int) -> SplitDataset:
    """Return the data set with one split: so many of its first split's training rows, and test rows in proportion."""

    def some(positions: Array, size: int) -> Array:
        return positions[stratified_sample(dataset.labels[positions], size, 0)]

    split = dataset.splits[0]
    test_rows = max(1, rows * split.test.size // split.train.size)
    return replace(dataset, splits=(Split(some(split.train, rows), some(split.test, test_rows)),), folds=None)
