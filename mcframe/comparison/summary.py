"""Turning what the tasks measured into a result: rows, baselines, verdicts, recommendations and notes."""

import contextlib
import importlib
import math
import platform
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier

import mcframe
from mcframe.comparison.recommending import best_of, recommend, recommend_across
from mcframe.comparison.scheduler import Outcomes, execute
from mcframe.comparison.significance import rescore
from mcframe.comparison.tasks import Plan
from mcframe.comparison.verdicts import PairedTests, ScoredCandidate, rank
from mcframe.model.linking.decide import NATURAL, copied_test_rows
from mcframe.plugin.component import cache_key
from mcframe.plugin.registry import KINDS, registry
from mcframe.reading.inspection import giveaways
from mcframe.report.records import (
    COSTS,
    Baseline,
    Comparison,
    DataSummary,
    Ranking,
    Recommendation,
    ResultData,
    Row,
    Setting,
    Settings,
)
from mcframe.runtime.arrays import Array, to_plain
from mcframe.search.candidates import names_of, short_names
from mcframe.search.metrics import CostScorer, confusion, metric_name, score_labels, score_text, widest_gap
from mcframe.search.race import Choice
from mcframe.search.request import ExecutionSettings
from mcframe.search.splits import EvaluationSettings, SplitDataset

#: The libraries whose versions a result records, with their modules.
_LIBRARIES = {"numpy": "numpy", "scipy": "scipy", "scikit-learn": "sklearn", "numba": "numba"}


def summarise(plan: Plan, outcomes: Outcomes, settings: Settings, notes: Sequence[str] = ()) -> ResultData:
    """Turn the outcomes of a plan into rows, verdicts and recommendations. ``notes`` go before the others."""
    rows, comparisons, datasets, notes = [], [], [], list(notes)
    for d, dataset in enumerate(plan.datasets):
        own, pairs, summary = _judge_dataset(plan, outcomes, d, settings)
        rows += own
        comparisons += pairs
        datasets.append(summary)
        found = [*dataset.notes, *_candidate_notes(outcomes, d, own, len(dataset.splits))]
        found += _copy_notes(plan, outcomes, d, own, summary.best)
        if any(pair.p_value is None for pair in pairs):
            found.append(
                "This scorer needs more than predicted labels, so one test set gives it no verdicts: use folds."
            )
        notes += [f"{dataset.data.name}: {note}" for note in found] if len(plan.datasets) > 1 else found
    ranking, recommendation = None, datasets[0].recommendation
    if len(datasets) > 1:
        ranking = _ranking(rows, len(datasets), settings.margin, plan.evaluation)
        recommendation = (
            recommend_across(rows, comparisons, ranking, settings.prefer)
            if ranking
            else _only_sound_candidate(rows, datasets)
        )
    return ResultData(
        rows,
        comparisons,
        recommendation,
        datasets,
        ranking,
        settings,
        _versions(plan),
        list(dict.fromkeys([*notes, *outcomes.notes])),
        outcomes.interrupted,
    )


def _is_compared(row: Row) -> bool:
    return row.status in ("ok", "not converged")


def _judge_dataset(
    plan: Plan, outcomes: Outcomes, d: int, settings: Settings
) -> tuple[list[Row], list[Comparison], DataSummary]:
    """Build the rows, the verdicts and the summary of the data set at position ``d``."""
    dataset, splits = plan.datasets[d], plan.datasets[d].splits
    rows = [aggregate(plan, outcomes, d, c) for c in range(len(plan.candidates))]
    scored = {
        c: ScoredCandidate(
            row.name, np.array(row.scores), [outcomes.measurements[d, s, c].predicted for s in range(len(splits))]
        )
        for c, row in enumerate(rows)
        if _is_compared(row)
    }
    majority = _majority(dataset, plan.evaluation)
    tests = PairedTests(dataset, plan.evaluation, settings.margin, [*scored.values(), *filter(None, [majority])])
    for c, candidate in scored.items():
        rows[c] = replace(rows[c], interval=tests.interval(candidate))
    best, baseline = best_of(rows, settings.prefer), None
    comparisons = tests.compare_all(list(scored.values()), best.name if best else None)
    if majority:  # Only the recommended candidate's verdict against it is shown, so each is tested by itself.
        beaten_by = [one.name for one in scored.values() if tests.compare_all([one, majority])[0].verdict == "better"]
        baseline = Baseline(float(majority.scores.mean()), tests.interval(majority), beaten_by)
    used = np.unique(np.concatenate([rows for split in splits for rows in (split.train, split.test)]))
    if "forward" in dataset.kind:  # Its folds leave out some rows at the cuts, which still decide where those are.
        used = dataset.sampled(plan.evaluation.sample)
    counts = np.bincount(dataset.labels[used], minlength=dataset.classes.size)
    summary = DataSummary(
        dataset.data.name,
        int(used.size),
        len(dataset.data.features),
        dict(zip(map(str, dataset.classes.tolist()), counts.tolist(), strict=True)),
        dataset.data.target,
        dataset.folds,
        round(tests.test_rows / tests.test_ratio),
        round(tests.test_rows),
        dataset.links.groups is not None,
        dataset.data.digest(),
        baseline,
        best.name if best else None,
        recommend(rows, comparisons, baseline, settings),
        dataset.repeats,
        dataset.kind,
        [] if dataset.kind == "given" else list(dataset.decision.reasons),
    )
    return rows, comparisons, summary


def _majority(dataset: SplitDataset, evaluation: EvaluationSettings) -> ScoredCandidate | None:
    """Score the baseline, which always answers with the commonest training class. None if the scorer cannot."""
    scores, predicted = [], []
    for split in dataset.splits:
        seen, truth = dataset.labels[split.train], dataset.labels[split.test]
        predicted.append(np.full(truth.size, np.bincount(seen).argmax()))
        if callable(evaluation.metric):
            dummy = DummyClassifier(strategy="prior").fit(seen[:, None], dataset.classes[seen])
            score = math.nan
            if isinstance(evaluation.metric, CostScorer):
                predicted[-1] = dataset.classes.searchsorted(evaluation.metric.predict(dummy, truth[:, None]))
            with contextlib.suppress(Exception):
                score = float(evaluation.metric(dummy, truth[:, None], dataset.classes[truth]))
        else:
            score = score_labels(evaluation.metric, truth, predicted[-1], dataset.classes.size)
        scores.append(score)
    return ScoredCandidate("baseline", np.array(scores), predicted) if np.isfinite(scores).all() else None


def _candidate_notes(outcomes: Outcomes, d: int, rows: Sequence[Row], splits: int) -> list[str]:
    """List each note of a search or a fit once, after the names of all the candidates that it concerns."""
    concerned: dict[str, dict[str, None]] = {}
    where: dict[str, set[int]] = {}
    for key in sorted(key for key in outcomes.measurements if key[0] == d):
        measurement, row = outcomes.measurements[key], rows[key[2]]
        # The first note of a fit that did not converge is its row's cause.
        for note in outcomes.choices[key].notes + measurement.notes[0 if measurement.converged else 1 :]:
            concerned.setdefault(note, {})[row.name] = None
            where.setdefault(note, set()).add(key[1])
    folds = {note: f" (in {len(own)} of {splits} folds)" if len(own) < splits else "" for note, own in where.items()}
    return [f"{', '.join(names)}{folds[note]}: {note}" for note, names in concerned.items()]


def _copy_notes(plan: Plan, outcomes: Outcomes, d: int, rows: Sequence[Row], best: str | None) -> list[str]:
    """Say how many rows of a fixed test set have a copy in training, and give the best score on the others."""
    dataset, metric = plan.datasets[d], plan.evaluation.metric
    split = dataset.splits[0]
    if not dataset.data.train_rows or plan.evaluation.duplicates == "keep" or NATURAL in dataset.decision.reasons:
        return []
    if (copied := copied_test_rows(dataset.data, split.train, split.test)) is None:
        return []
    note = f"{copied.mean():.1%} of the test rows have a copy among the training rows."
    if best is None or copied.all():
        return [note]
    predicted = outcomes.measurements[d, 0, [row.name for row in rows].index(best)].predicted
    others = dataset, dataset.labels[split.test][~copied], predicted[~copied]
    if not math.isfinite(_score(metric, *others)):  # The scorer needs more than the labels, which alone are kept.
        metric = "accuracy"
    return [f"{note} On the others, {best} has {score_text(metric_name(metric), _score(metric, *others))}."]


def _score(metric: str | Callable[..., float], dataset: SplitDataset, truth: Array, predicted: Array) -> float:
    if callable(metric):
        return rescore(metric, dataset.classes, truth, predicted, slice(None))
    return score_labels(metric, truth, predicted, dataset.classes.size)


def _ranking(rows: Sequence[Row], sets: int, margin: float, evaluation: EvaluationSettings) -> Ranking | None:
    count = len(rows) // sets
    columns = [column for c in range(count) if all(map(_is_compared, column := rows[c::count]))]
    if len(columns) < 2:
        return None
    scores = np.array([[row.score for row in column] for column in columns]).T
    return rank([column[0].name for column in columns], scores, margin, widest_gap(evaluation.metric))


def _only_sound_candidate(rows: Sequence[Row], datasets: Sequence[DataSummary]) -> Recommendation | None:
    for first in rows[: len(rows) // len(datasets)]:
        if all(row.status == "ok" for row in rows if row.name == first.name):
            reason = "It is the only candidate that finished without a fault on every data set."
            return Recommendation(first.name, first.strategy, first.kernel, reason)
    return None


def _versions(plan: Plan) -> dict[str, str]:
    """Look up the versions of Python, the libraries, and the distribution of each component in use."""
    versions = {"mcframe": mcframe.__version__, "python": platform.python_version()}
    versions |= {name: importlib.import_module(module).__version__ for name, module in _LIBRARIES.items()}
    for candidate in plan.candidates:
        for kind in () if candidate.is_external else KINDS:
            if (entry := registry().entry_of(type(getattr(candidate.estimator, kind)))) and entry.distribution:
                versions.setdefault(entry.distribution, entry.version)
    return versions


def aggregate(plan: Plan, outcomes: Outcomes, d: int, c: int) -> Row:
    """Build the row of candidate ``c`` on data set ``d``, all but its interval."""
    dataset, candidate = plan.datasets[d], plan.candidates[c]
    name, keys = names_of(plan.candidates)[c], [(d, s, c) for s in range(len(dataset.splits))]
    row = Row(dataset.data.name, name, candidate.strategy, candidate.kernel, "ok", outsider=candidate.is_external)
    if candidate.skipped:
        return replace(row, status="skipped", cause=candidate.skipped)
    if causes := [outcomes.failures[key].cause for key in keys if key in outcomes.failures]:
        return replace(row, status="failed", cause=causes[0])
    finished = [key for key in keys if key in outcomes.measurements]
    if not finished:
        return replace(row, status="skipped", cause="Interrupted before it had finished.")
    measured = [outcomes.measurements[key] for key in finished]
    if not all(math.isfinite(measurement.score) for measurement in measured):
        return replace(row, status="failed", cause="The metric is not a finite number on every split.")
    if len(finished) < len(keys):
        cause = f"Interrupted: its figures are from {len(finished)} of the {len(keys)} folds."
        row = replace(row, status="skipped", cause=cause)
    elif stuck := [measurement for measurement in measured if not measurement.converged]:
        where = f"In {len(stuck)} of {len(keys)} folds: " if len(keys) > 1 else ""
        row = replace(
            row,
            status="not converged",
            cause=where + (stuck[0].notes or ["The solver stopped at its limit of iterations."])[0],
        )
    counts = np.sum(
        [
            confusion(dataset.labels[dataset.splits[s].test], measurement.predicted, dataset.classes.size)
            for (_, s, _), measurement in zip(finished, measured, strict=True)
        ],
        axis=0,
    )
    choices = [outcomes.choices[key] for key in finished]
    chosen = [short_names(choice.params) for choice in choices]
    means: dict[str, Any] = {
        figure: _mean(getattr(m, figure) for m in measured) for figure in ("score", *COSTS, "file_bytes")
    }
    return replace(
        row,
        params={name: _commonest([own.get(name) for own in chosen]) for name in chosen[0]},
        scores=[float(measurement.score) for measurement in measured],
        confusion=counts.tolist(),
        recall=[float(own[k] / own.sum()) if own.any() else None for k, own in enumerate(counts)],
        search=_surface(choices),
        offers_probabilities=candidate.offers_probabilities,
        needs_order=candidate.needs_order,
        predict_timings=[seconds for measurement in measured for seconds in measurement.timings],
        **means,
    )


def _commonest(values: list[Any]) -> Any:
    return max(values, key=values.count)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _surface(choices: Sequence[Choice]) -> list[Setting]:
    """Average the inner score of each setting over the splits that tried it."""
    tried: dict[Hashable, list[tuple[dict[str, Any], float, bool]]] = {}
    for choice in choices:
        for point in choice.surface:
            params = short_names(point["params"])
            won = all(to_plain(choice.params[path]) == to_plain(value) for path, value in point["params"].items())
            tried.setdefault(cache_key(params), []).append((params, point["score"], won))
    return [
        Setting(own[0][0], fmean(score for _, score, _ in own), sum(won for _, _, won in own)) for own in tried.values()
    ]


def with_giveaways(result: ResultData, plan: Plan, execution: ExecutionSettings) -> ResultData:
    """Add to each data set's verdict the score without such columns, on the same splits."""
    summaries = list(result.datasets)
    for d, (dataset, summary) in enumerate(zip(plan.datasets, result.datasets, strict=True)):
        data, chosen = dataset.data, summary.recommendation
        candidate = chosen and plan.candidates[names_of(plan.candidates).index(chosen.name)]
        if not (
            chosen and candidate and candidate.takes_numbers and (found := giveaways(data.X, data.features, data.y))
        ):
            continue
        others = np.setdiff1d(np.arange(len(data.features)), list(found))
        fewer = replace(data, X=data.X[:, others], features=tuple(data.features[column] for column in others))
        again = Plan((replace(dataset, data=fewer, _learnt={}),), (candidate,), plan.evaluation)
        outcomes = execute(again, execution, lambda fraction, what: None)
        if outcomes.interrupted:
            return replace(result, interrupted=True)
        score = aggregate(again, outcomes, 0, 0).score
        without = "" if score is None else f": without that, {score_text(result.settings.metric, score)}"
        reason = f"{chosen.reason} Column {', and column '.join(found.values())}{without}."
        names = [data.features[column].name for column in found]
        summaries[d] = replace(
            summary, recommendation=replace(chosen, reason=reason), giveaways=names, score_without_giveaways=score
        )
    recommendation = summaries[0].recommendation if len(summaries) == 1 else result.recommendation
    return replace(result, datasets=summaries, recommendation=recommendation)
