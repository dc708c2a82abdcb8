"""`compare`: from a user's arguments to a result."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from mcframe.comparison.candidates import plan_candidates
from mcframe.comparison.metrics import resolve_metric
from mcframe.comparison.plan import Plan, Protocol, plan_trial
from mcframe.comparison.result import Result, summarise
from mcframe.comparison.running import Execution, run
from mcframe.data.dataset import Dataset
from mcframe.data.read import read
from mcframe.errors import InputError


def compare(
    X: Any,
    y: Any = None,
    *,
    strategies: Any = None,
    kernels: Any = "rbf",
    classifier: Any = "svm",
    solver: Any = "smo",
    params: Mapping[str, Any] | None = None,
    against: Any = (),
    test: Any = None,
    groups: Any = None,
    folds: int | None = None,
    repeats: int = 1,
    inner_folds: int = 3,
    scale: str = "standard",
    metric: Any = "accuracy",
    sample: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    cache_mb: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    scheduler: Any = None,
    progress: Callable[[float, str], None] | None = None,
) -> Result:
    """Compare strategies × kernels on the same splits, with scaling and search inside the training part."""
    protocol = Protocol(folds, repeats, inner_folds, seed, scale, resolve_metric(metric), sample)
    candidates = plan_candidates(strategies, kernels, classifier, solver, params or {}, against, cache_mb)
    datasets = (
        [Dataset.of(X, y, groups)]
        if y is not None
        else [_dataset(one) for one in (X if isinstance(X, list | tuple) else [X])]
    )
    if test is not None:
        if len(datasets) > 1 or folds is not None or repeats != 1:
            raise InputError("A test set goes with one data set, and in place of folds and repeats.")
        datasets = [datasets[0].with_test(_dataset(test, like=datasets[0]))]
    plan = Plan(tuple(plan_trial(data, protocol) for data in datasets), tuple(candidates), protocol)
    execution = Execution(n_jobs, checkpoint, timeout, scheduler)
    return summarise(plan, run(plan, execution, progress or (lambda share, what: None)))


def _dataset(given: Any, like: Dataset | None = None) -> Dataset:
    if isinstance(given, Dataset):
        return given
    if isinstance(given, str | os.PathLike):
        return read(given, like=like)
    if isinstance(given, tuple) and len(given) == 2:
        return Dataset.of(*given)
    raise InputError("Give rows and labels as X and y, or a path, a bundled name, or what mcframe.read returns.")
