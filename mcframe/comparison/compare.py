"""`compare`, which checks a user's arguments, plans the splits and candidates, runs them and judges the scores."""

import math
import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mcframe.comparison.recommending import PREFERENCES
from mcframe.comparison.result import Result, RunData, with_command
from mcframe.comparison.scheduler import execute
from mcframe.comparison.summary import summarise, with_giveaways
from mcframe.comparison.tasks import Plan
from mcframe.plugin.resolving import name_of, resolve
from mcframe.reading.dataset import Dataset
from mcframe.report.records import Settings
from mcframe.runtime.arrays import to_plain
from mcframe.runtime.errors import InputError, argument, unknown
from mcframe.runtime.progress import reporting
from mcframe.search.absent_classes import require_scorable
from mcframe.search.candidates import as_understood
from mcframe.search.metrics import metric_name, needs_probabilities
from mcframe.search.request import Request
from mcframe.search.splits import DEFAULT_FOLDS, with_sound_split


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a comparison. ``result`` holds what had finished."""

    def __init__(self, result: Result) -> None:
        super().__init__("The comparison was interrupted. This exception's .result holds what had finished.")
        self.result = result


def compare(
    X: Any,
    y: Any = None,
    *,
    strategies: Any = None,
    kernels: Any = None,
    classifier: Any = None,
    solver: Any = None,
    params: Mapping[str, Any] | None = None,
    against: Any = (),
    test: Any = None,
    text: Sequence[str] = (),
    use: Sequence[str] = (),
    ignore: Sequence[str] = (),
    groups: Any = None,
    time: Any = None,
    duplicates: str = "auto",
    folds: Any = None,
    repeats: int = 1,
    inner_folds: int = 3,
    scale: str | None = "auto",
    metric: Any = "accuracy",
    costs: Any = None,
    margin: float = 0.01,
    prefer: str = "score",
    sample: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    cache_mb: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
    scheduler: Any = None,
    progress: bool | Callable[[float, str], None] | None = None,
) -> Result:
    """Compare strategies × kernels on the same splits, with scaling and search inside the training rows.

    Parameters
    ----------
    X, y
        Rows and labels. Without y, X is a data set: a path, a bundled name, what `mcframe.read` returns
        or a pair ``(X, y)``. Several go in a list, or in a dict by name.
    strategies, kernels
        One or a list, each a name, a class or an instance. A kernel may also be a function, and is "auto" by default.
    classifier, solver
        The binary classifier and the solver of every candidate: by default "svm" and "smo". If the data has text and
        neither these nor the kernels are given, the classifier is "linear-svm".
    params
        For each parameter, one value to fix it or a list to search. The others get their component's own
        search space. ``"poly.gamma"`` is that of one component only.
    against
        Other scikit-learn classifiers, as objects or import paths, in a list or in a dict by name.
        They get the same scaled rows, and no search.
    test
        A data set to score on, in place of folds.
    text
        The columns to use as free text. A table whose only feature is text needs none.
    use, ignore
        Columns to keep though they look like ids or hold dates, and columns to leave out.
    groups
        One value per row, or a column's name. The rows of a group stay on one side of every split. By default an
        identifier that repeats, such as ``patient_id``, groups the rows; "none" turns that off.
    time
        One date or number per row, or a column's name. Every split then tests on later rows than it trains on. By
        default a time that orders the rows does that, if they drift along it; "none" turns that off.
    duplicates
        "auto" keeps copies and near copies in one fold, unless they are the natural repeats of a table of a few
        values. "group" keeps those together too, and "keep" splits all rows alike.
    folds, repeats, inner_folds
        The folds (5, unless the data has a customary split), how often they are drawn anew, and the folds of each
        search. ``folds`` may also be any scikit-learn splitter.
    scale
        "standard", "minmax" (to [−1, 1]), "none", "robust" (for outliers and skew), "learned" (which also weighs
        the columns by the labels), or "auto", which chooses among standard, robust and learned. By default it is
        standard, or robust where the data has wild cells or long tails.
    metric
        "accuracy", "balanced-accuracy", "macro-f1", "mcc", or a scikit-learn scorer or its name.
    costs
        In place of a metric, the cost of each mistake, as for `Model.decide`. Each candidate then gives the class of
        least expected cost, and its score is minus the mean cost.
    margin
        Scores that are shown to differ by less than this are equivalent.
    prefer
        "score" recommends the best scorer. "cost" recommends the cheapest to predict that is not shown to be worse.
    sample
        Compare on a stratified subset of this many rows.
    seed
        The seed of every random choice.
    n_jobs, cache_mb
        Threads (None is every core), and the memory for kernel values.
    checkpoint, timeout, scheduler
        A folder that keeps finished tasks, the seconds that one task may take, and a Dask scheduler's
        address or client.
    progress
        True for a bar and an estimate of the time on stderr, or a function that is called with the
        share that is done and what is under way.

    Raises
    ------
    InputError
        For wrong data or options. A candidate that fails is no error, but a row with its cause.
    KeyboardInterrupt
        On Ctrl-C, with what had finished as its attribute ``result``.

    Examples
    --------
    >>> result = compare("iris", strategies=["adag", "ddag"], params={"C": [1, 10]})
    >>> [row.status for row in result.results]
    ['ok', 'ok']
    """
    request = Request.of(locals())
    require_verdict_options(request, margin, prefer)
    request.methods.before_reading()
    with reporting(progress) as report:
        return run_comparison(request, request.datasets(X, y), test, margin, prefer, report)


def require_verdict_options(request: Request, margin: float, prefer: str) -> None:
    """Refuse a margin or a preference that no verdict can have."""
    if not (isinstance(margin, numbers.Real) and 0 <= margin < math.inf):
        raise InputError(f"{argument('margin')} must be a difference of scores, 0 or more, not {margin!r}.", "option")
    if isinstance(request.evaluation.metric, str) and margin >= 1:
        raise InputError(
            f"{argument('margin')} is on the scale of scores from 0 to 1: for {margin:g}%, give {margin / 100:g}.",
            "option",
        )
    if prefer not in PREFERENCES:
        raise unknown(f"choice for {argument('prefer')}", prefer, PREFERENCES)


def run_comparison(
    request: Request,
    datasets: list[Dataset],
    test: Any,
    margin: float,
    prefer: str,
    report: Callable[[float, str], None],
) -> Result:
    """Compare on data sets that have been read."""
    given, is_split = request.evaluation, test is not None or all(data.train_rows for data in datasets)
    folds = given.folds if isinstance(given.folds, int) else 1 if is_split else DEFAULT_FOLDS
    request, notes = request.suited_to(datasets, folds)
    methods, evaluation = request.methods, request.evaluation
    candidates = methods.candidates()
    if needs_probabilities(evaluation.metric):
        candidates = [candidate.calibrated() or candidate for candidate in candidates]
    if test is not None and len(datasets) > 1:
        raise InputError("A test set goes with one data set.", "option")
    split = tuple(request.split(data, candidates, test) for data in datasets)
    # The splits are drawn, and a splitter need not travel to a worker.
    plan = Plan(split, tuple(candidates), replace(evaluation, folds=None))
    if test is None:  # A bundled set's model trains on its customary rows, as with `mcframe.fit`.
        sources, first_test_row = [with_sound_split(data, evaluation) for data in datasets], 0
    else:
        sources, first_test_row = [split[0].source or split[0].data], datasets[0].y.size
    for dataset in plan.datasets:
        require_scorable(dataset, evaluation.metric)
    settings = Settings(
        metric_name(evaluation.metric),
        float(margin),
        " or ".join(sorted({dataset.scale_for(evaluation.scale) for dataset in split}, reverse=True)),
        int(evaluation.repeats),
        int(evaluation.inner_folds),
        to_plain(evaluation.sample),
        int(evaluation.seed),
        name_of(resolve("classifier", methods.trained_by[0])),
        name_of(resolve("solver", methods.trained_by[1])),
        to_plain(as_understood(methods.params or {}, candidates)),
        {c.strategy: " ".join(repr(c.estimator).split()) for c in candidates if c.is_external},
        evaluation.duplicates,
        prefer,
    )
    outcomes = execute(plan, request.execution, report)
    absent = set(methods.usual if methods.strategies is None else ()) - {candidate.strategy for candidate in candidates}
    notes += [f"No loaded plugin provides {', '.join(sorted(absent))}: see `mcframe plugins list`."] if absent else []
    found = summarise(plan, outcomes, settings, notes)
    found = found if outcomes.interrupted else with_giveaways(found, plan, request.execution)
    result = Result(**vars(found), _run=RunData(plan, outcomes, sources, request.execution.n_jobs, first_test_row))
    result = with_command(result, lambda candidate: 'mcframe.save(result.refit(), "model.mcframe")')
    if result.interrupted:
        raise Interrupted(result)
    return result
