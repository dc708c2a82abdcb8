"""`compare`, which checks a user's arguments, plans the splits and candidates, runs them and judges the scores."""

import math
import numbers
import os
from collections.abc import Callable, Mapping
from typing import Any

from mcframe.comparison.judging.recommending import PREFERENCES
from mcframe.comparison.plan import Plan
from mcframe.comparison.records import Settings
from mcframe.comparison.result import Result, RunData, with_command
from mcframe.comparison.running.pilot import seconds_ahead
from mcframe.comparison.running.scheduler import ExecutionSettings, execute
from mcframe.comparison.summary import summarise
from mcframe.errors import InputError, argument, unknown
from mcframe.plain import to_plain
from mcframe.registry.components import name_of, resolve
from mcframe.runtime.progress import ProgressBar, reporting
from mcframe.selection.absent_classes import require_scorable
from mcframe.selection.candidates import DEFAULT_STRATEGIES, Candidate, as_understood
from mcframe.selection.duplicates import groups_duplicates
from mcframe.selection.methods import RBF, SMO, SVM, Methods
from mcframe.selection.metrics import metric_name, resolve_metric
from mcframe.selection.row_forms import as_objects, with_encoding_notes
from mcframe.selection.sources import as_dataset, as_datasets, check_precomputed, keeping_copies_together
from mcframe.selection.splits import EvaluationSettings, split_dataset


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
    kernels: Any = RBF,
    classifier: Any = SVM,
    solver: Any = SMO,
    params: Mapping[str, Any] | None = None,
    against: Any = (),
    test: Any = None,
    groups: Any = None,
    duplicates: str = "keep",
    folds: int | None = None,
    repeats: int = 1,
    inner_folds: int = 3,
    scale: str = "standard",
    metric: Any = "accuracy",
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
        One or a list, each a name, a class or an instance. A kernel may also be a function.
    classifier, solver
        The binary classifier and the solver of every candidate. If the data has text and neither these nor the
        kernels are given, the classifier is "linear-svm".
    params
        For each parameter, one value to fix it or a list to search. The others get their component's own
        search space. ``"poly.gamma"`` is that of one component only.
    against
        Other scikit-learn classifiers, as objects or import paths, in a list or in a dict by name.
        They get the same scaled rows, and no search.
    test
        A data set to score on, in place of folds.
    groups
        One value a row, or a file's column. The rows of a group stay on one side of every split.
    duplicates
        "keep" splits rows with equal features like any others, and notes how many test rows have a copy
        in training. "group" keeps the copies of a row in one fold.
    folds, repeats, inner_folds
        The stratified folds (5, unless the data has a customary split), how often they are drawn
        anew, and the folds of each search.
    scale
        "standard", "minmax" (to [−1, 1]), "none", "robust" (for wild cells and skew), "learned" (which also weighs
        the columns by the labels), or "auto", which chooses among standard, robust and learned.
    metric
        "accuracy", "balanced-accuracy", "macro-f1", "mcc", or a scikit-learn scorer or its name.
    margin
        Scores that are shown to differ by less than this are equivalent.
    prefer
        "score" recommends the best scorer, or one that is as good and clearly better to have. "cost" recommends the
        cheapest to predict that is not shown to be worse.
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
    if not (isinstance(margin, numbers.Real) and 0 <= margin < math.inf):
        raise InputError(f"{argument('margin')} must be a difference of scores, 0 or more, not {margin!r}.")
    evaluation = EvaluationSettings(folds, repeats, inner_folds, seed, scale, resolve_metric(metric), sample)
    if isinstance(evaluation.metric, str) and margin >= 1:
        raise InputError(
            f"{argument('margin')} is on the scale of scores from 0 to 1: for {margin:g}%, give {margin / 100:g}."
        )
    if prefer not in PREFERENCES:
        raise unknown(f"choice for {argument('prefer')}", prefer, PREFERENCES)
    group_copies = groups_duplicates(duplicates)
    methods = Methods(strategies, kernels, classifier, solver, params or {}, against, cache_mb)
    candidates = methods.before_reading()
    given, test = X if y is None else as_objects((X, y), candidates), as_objects(test, candidates)
    datasets, first_test_row = as_datasets(given, groups, pair=y is not None), 0
    suited, notes = methods.suited_to(datasets)
    candidates, strategies, classifier = suited.candidates(), suited.strategies, suited.classifier
    datasets = [with_encoding_notes(data, candidates, scale) for data in datasets]
    if test is not None and (len(datasets) > 1 or folds is not None or repeats != 1):
        raise InputError(
            f"A test set goes with one data set, and in place of {argument('folds')} and {argument('repeats')}."
        )
    check_precomputed(candidates, datasets, test)
    if group_copies:
        datasets = [keeping_copies_together(data, candidates, test) for data in datasets]
    if test is not None:
        first_test_row = datasets[0].y.size
        datasets = [datasets[0].with_test(as_dataset(test, like=datasets[0]))]
    plan = Plan(tuple(split_dataset(data, evaluation) for data in datasets), tuple(candidates), evaluation)
    for dataset in plan.datasets:
        require_scorable(dataset, evaluation.metric)
    settings = Settings(
        metric_name(evaluation.metric),
        float(margin),
        scale,
        int(repeats),
        int(inner_folds),
        to_plain(sample),
        int(seed),
        name_of(resolve("classifier", classifier)),
        name_of(resolve("solver", solver)),
        to_plain(as_understood(params or {}, candidates)),
        {c.strategy: " ".join(repr(c.estimator).split()) for c in candidates if c.is_external},
        duplicates,
        prefer,
    )
    execution = ExecutionSettings(n_jobs, checkpoint, timeout, scheduler)
    with reporting(progress) as report:
        if isinstance(report, ProgressBar) and (seconds := seconds_ahead(plan, execution, report)):
            report.announce(*seconds)
        outcomes = execute(plan, execution, report)
    absent = set(DEFAULT_STRATEGIES if strategies is None else ()) - {candidate.strategy for candidate in candidates}
    notes += [f"No loaded plugin provides {', '.join(sorted(absent))}: see `mcframe plugins list`."] if absent else []
    found = summarise(plan, outcomes, settings, notes)
    result = Result(**vars(found), _run=RunData(plan, outcomes, n_jobs, first_test_row))
    result = with_command(result, _saving_line)
    if outcomes.interrupted:
        raise Interrupted(result)
    return result


def _saving_line(candidate: Candidate) -> str:
    return f'mcframe.save(result.refit({"probability=True" if candidate.calibrated() else ""}), "model.mcframe")'
