"""`orders`: the experiment of Kijsirikul's slides on any data. How much does the order of the classes matter?"""

import itertools
import math
import numbers
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mcframe.plugin.component import cache_key
from mcframe.plugin.registry import registry
from mcframe.plugin.resolving import instantiate, name_of
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, argument, unknown
from mcframe.runtime.memory import require_memory
from mcframe.runtime.progress import reporting
from mcframe.runtime.threads import thread_budget
from mcframe.search.candidates import Candidate, as_list, short_names
from mcframe.search.fold import Fold, fit_chosen, training_params
from mcframe.search.metrics import METRICS, metric_name
from mcframe.search.request import Methods, Request
from mcframe.search.run import search
from mcframe.search.splits import EvaluationSettings, Split, SplitDataset
from mcframe.studies.orders.replay import FoldStudy, Tally, class_orders
from mcframe.studies.orders.result import HeadToHead, OrderStudy, Spread

DEFAULT_STRATEGIES = ("max-wins", "adag", "ddag")


def orders(
    X: Any,
    y: Any = None,
    *,
    strategies: Any = None,
    kernels: Any = None,
    classifier: Any = None,
    solver: Any = None,
    params: Mapping[str, Any] | None = None,
    orders: int = 50_000,
    test: Any = None,
    groups: Any = None,
    time: Any = None,
    duplicates: str = "auto",
    folds: Any = None,
    scale: str | None = "auto",
    metric: str = "accuracy",
    seed: int = 0,
    n_jobs: int | None = None,
    cache_mb: float | None = None,
    progress: bool | Callable[[float, str], None] | None = None,
) -> OrderStudy:
    """Train the pair machines once, and score each pairwise strategy under many random class orders.

    The spread is that over orders on these test rows. For what to expect on new data, use `compare`.

    Parameters
    ----------
    X, y
        Rows and labels; or, with no ``y``, a path, a bundled name or what `read` returns.
    strategies
        Pairwise strategies, as names, classes or instances. By default max-wins, adag and ddag.
    kernels, classifier, solver, params
        As in `compare`. A parameter that is not fixed is searched on the training rows, and all
        strategies get the machines that the first one chose.
    orders
        How many random orders. Where the classes have no more orders than this, each is used once.
    test, folds
        A test set, as a path or ``(X, y)``; else the data's customary split; else 5 folds, drawn as in `compare`.
        The predictions of all folds under one order make one score.
    groups, time, duplicates, scale, metric, seed, n_jobs, cache_mb
        As in `compare`; the metric is accuracy, balanced-accuracy, macro-f1 or mcc.
    progress
        True for a bar on stderr, or a function of the fraction of the work that is done and what is under way.

    Returns
    -------
    ``results``, with each strategy's ``mean``, ``sd``, ``min``, ``max`` and ``scores``; ``comparisons``,
    with each pair's ``difference``, ``sd``, ``wins``, ``ties`` and ``losses``; ``notes``; and ``to_dict()``.

    >>> study = orders("iris", params={"C": 1, "gamma": 0.25})
    >>> study.orders, [row.strategy for row in study.results]
    (6, ['max-wins', 'adag', 'ddag'])
    """
    request = Request.of(locals())
    with reporting(progress) as report:
        return study_orders(request, X, y, test, orders, report)


def study_orders(
    request: Request, X: Any, y: Any, test: Any, orders: int, report: Callable[[float, str], None]
) -> OrderStudy:
    """Do the study of `orders`."""
    evaluation, seed = request.evaluation, request.evaluation.seed
    if not isinstance(orders, numbers.Integral) or orders < 1:
        raise InputError(f"{argument('orders')} must be a whole number, at least 1, not {orders!r}.")
    if not isinstance(named := evaluation.metric, str):
        raise unknown("metric for a study of class orders", metric_name(named), METRICS)
    candidates = _pairwise_candidates(request.methods)
    dataset = request.split(request.dataset(X, y), candidates, test)
    _require_memory(int(orders), dataset.classes.size, len(candidates))
    permutations = class_orders(int(orders), dataset.classes.size, seed)
    why = [f"The folds are {dataset.kind}: {', '.join(dataset.decision.reasons)}."]
    notes = [*dataset.notes, *why * (dataset.kind not in ("given", "stratified"))]
    notes += [f"{c.strategy} is skipped. {c.skipped}" for c in candidates if c.skipped]
    families = _by_kernel([candidate for candidate in candidates if not candidate.skipped])
    results: list[Spread] = []
    comparisons: list[HeadToHead] = []
    with thread_budget(request.execution.n_jobs):
        for done, family in enumerate(families):
            advance = _stage_of(report, done, len(families))
            spreads = _study(family, dataset, evaluation, permutations, notes, advance)
            results += spreads
            comparisons += itertools.starmap(HeadToHead.of, itertools.combinations(spreads, 2))
    return OrderStudy(
        dataset=dataset.data.name,
        metric=named,
        orders=len(permutations),
        exhaustive=math.factorial(min(dataset.classes.size, 20)) <= orders,
        seed=int(seed),
        test_rows=sum(split.test.size for split in dataset.splits),
        folds=dataset.folds,
        results=results,
        comparisons=comparisons,
        notes=list(dict.fromkeys(notes)),
    )


def _pairwise_candidates(methods: Methods) -> list[Candidate]:
    given = DEFAULT_STRATEGIES if methods.strategies is None else methods.strategies
    rules = [instantiate("strategy", one) for one in as_list(given)]
    for rule in rules:
        if not isinstance(rule, PairwiseStrategy):
            entries = registry().entries["strategy"].items()
            known = sorted(name for name, entry in entries if issubclass(entry.cls, PairwiseStrategy))
            raise InputError(
                f"{name_of(rule)} plays no matches, which are what this study replays: use {', '.join(known)}."
            )
    candidates = replace(methods, strategies=rules).candidates()
    if any(c.estimator.strategy.order is not None or "strategy__order" in c.listed for c in candidates):
        raise InputError("This study chooses the class orders itself: leave the parameter order out.")
    return candidates


def _by_kernel(candidates: list[Candidate]) -> list[list[Candidate]]:
    """Return the candidates that meet on the same machines."""
    families: dict[Hashable, list[Candidate]] = {}
    for candidate in candidates:
        families.setdefault(candidate.kernel and cache_key(candidate.estimator.kernel), []).append(candidate)
    return list(families.values())


def _require_memory(n_orders: int, n_classes: int, n_tallies: int) -> None:
    needed = min(n_orders, math.factorial(min(n_classes, 20))) * n_classes * (8 * n_tallies + 32)
    require_memory(needed, f"Replaying {n_orders:,} orders of {n_classes:,} classes", "ask for fewer orders")


def _stage_of(progress: Callable[[float, str], None], done: int, stages: int) -> Callable[[float, str], None]:
    return lambda fraction, what: progress((done + fraction) / stages, what)


def _study(
    family: list[Candidate],
    dataset: SplitDataset,
    evaluation: EvaluationSettings,
    permutations: Array,
    notes: list[str],
    progress: Callable[[float, str], None],
) -> list[Spread]:
    """Return the spread of each candidate of one kernel.

    What a user should know is added to ``notes``.
    """
    tallies = [Tally(*permutations.shape) for _ in family]

    def on(done: int, split: Split) -> tuple[list[dict[str, Any]], int]:
        advance = _stage_of(progress, done, len(dataset.splits))
        choices = search(family, dataset, split.train, evaluation, lambda fraction: advance(fraction / 2, "searching"))
        chosen = [choice.params | training_params(choices[0].params) for choice in choices]
        advance(0.5, "training")
        fold = Fold.of(dataset, split, evaluation, family[0])
        fitted = fit_chosen(family, chosen, fold)
        contested = FoldStudy(fold, permutations).run(
            fitted, tallies, lambda fraction: advance(0.6 + 0.4 * fraction, "replaying")
        )
        models = [one.model for one in fitted]
        notes.extend([*choices[0].notes, *(message for model in models for _, message in model.fit_.warnings)])
        return list(map(short_names, chosen)), contested

    params, contested = zip(*itertools.starmap(on, enumerate(dataset.splits)), strict=True)
    tested = np.concatenate([dataset.labels[split.test] for split in dataset.splits])
    true = np.bincount(tested, minlength=dataset.classes.size)
    score = METRICS[str(evaluation.metric)]
    return [
        Spread.of(
            candidate.strategy,
            candidate.kernel,
            score(tally.correct.astype(np.int64), true, tally.predicted.astype(np.int64)),
            [own[number] for own in params],
            sum(contested),
        )
        for number, (candidate, tally) in enumerate(zip(family, tallies, strict=True))
    ]
