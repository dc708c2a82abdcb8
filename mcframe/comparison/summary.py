"""From what the tasks measured to a result: rows, baselines, verdicts and recommendations."""

import contextlib
import hashlib
import math
import platform
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import metadata

import numpy as np
from scipy import sparse
from sklearn.dummy import DummyClassifier

import mcframe
from mcframe.arrays import Array
from mcframe.comparison.judging.ranking import rank
from mcframe.comparison.judging.recommending import best_of, lags, recommend, recommend_across
from mcframe.comparison.judging.resampling import rescore
from mcframe.comparison.judging.verdicts import Entrant, Judge
from mcframe.comparison.plan import Plan
from mcframe.comparison.records import Baseline, Comparison, DataSummary, Ranking, Recommendation, Row, Settings, versus
from mcframe.comparison.result_data import ResultData
from mcframe.comparison.rows import gather
from mcframe.comparison.running.run import Outcomes
from mcframe.data.dataset import Dataset
from mcframe.registry.discovery import KINDS, registry
from mcframe.selection.candidates import takes_kernel_values
from mcframe.selection.duplicates import Overlap
from mcframe.selection.metrics import metric_name, score_labels, scores_clause, widest_gap
from mcframe.selection.splits import EvaluationSettings, SplitDataset


def summarise(plan: Plan, outcomes: Outcomes, settings: Settings, notes: Sequence[str] = ()) -> ResultData:
    """Turn the outcomes of a plan into rows, verdicts and recommendations. ``notes`` go before the others."""
    rows, comparisons, datasets, notes = [], [], [], list(notes)
    for t, trial in enumerate(plan.trials):
        own, pairs, summary = _judge_trial(plan, outcomes, t, settings.margin)
        rows += own
        comparisons += pairs
        datasets.append(summary)
        found = [*trial.notes, *_candidate_notes(outcomes, t, own, len(trial.splits))]
        found += _duplicate_notes(plan, outcomes, t, own)
        found += _test_notes(own, pairs, summary, settings.margin)
        notes += [f"{trial.data.name}: {note}" for note in found] if len(plan.trials) > 1 else found
    ranking, recommendation = None, datasets[0].recommendation
    if len(datasets) > 1:
        ranking = _ranking(rows, len(datasets), settings.margin, plan.protocol)
        recommendation = recommend_across(rows, comparisons, ranking) if ranking else _sole_survivor(rows, datasets)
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


def _judge_trial(
    plan: Plan, outcomes: Outcomes, t: int, margin: float
) -> tuple[list[Row], list[Comparison], DataSummary]:
    trial, splits = plan.trials[t], plan.trials[t].splits
    rows = [gather(plan, outcomes, t, c) for c in range(len(plan.candidates))]
    entrants = {
        c: Entrant(
            row.name, np.array(row.scores), [outcomes.measurements[t, s, c].predicted for s in range(len(splits))]
        )
        for c, row in enumerate(rows)
        if _is_compared(row)
    }
    majority = _majority(trial, plan.protocol)
    judge = Judge(trial, plan.protocol, margin, [*entrants.values(), *filter(None, [majority])])
    for c, entrant in entrants.items():
        rows[c] = replace(rows[c], interval=judge.interval(entrant))
    comparisons, baseline = judge.compare_all(list(entrants.values())), None
    if majority:
        against = judge.compare([(entrant, majority) for entrant in entrants.values()])
        beaten_by = [pair.a for pair in against if pair.verdict == "better"]
        baseline = Baseline(float(majority.scores.mean()), judge.interval(majority), beaten_by)
    used = np.unique(np.concatenate([splits[0].train, *(split.test for split in splits)]))
    counts = np.bincount(trial.labels[used], minlength=trial.classes.size)
    best = best_of(rows)
    summary = DataSummary(
        trial.data.name,
        int(used.size),
        len(trial.data.features),
        dict(zip(map(str, trial.classes.tolist()), counts.tolist(), strict=True)),
        trial.data.target,
        trial.folds,
        round(judge.test_rows / judge.test_ratio),
        round(judge.test_rows),
        trial.data.groups is not None,
        _fingerprint(trial.data),
        baseline,
        best.name if best else None,
        recommend(rows, comparisons, baseline, metric_name(plan.protocol.metric), margin),
        trial.repeats,
    )
    return rows, comparisons, summary


def _majority(trial: SplitDataset, protocol: EvaluationSettings) -> Entrant | None:
    """Always answering with the commonest training class. None if the scorer cannot score that."""
    scores, predicted = [], []
    for split in trial.splits:
        seen, truth = trial.labels[split.train], trial.labels[split.test]
        predicted.append(np.full(truth.size, np.bincount(seen).argmax()))
        if callable(protocol.metric):
            dummy = DummyClassifier(strategy="prior").fit(seen[:, None], trial.classes[seen])
            score = math.nan
            with contextlib.suppress(Exception):
                score = float(protocol.metric(dummy, truth[:, None], trial.classes[truth]))
        else:
            score = score_labels(protocol.metric, truth, predicted[-1], trial.classes.size)
        scores.append(score)
    return Entrant("baseline", np.array(scores), predicted) if np.isfinite(scores).all() else None


def _candidate_notes(outcomes: Outcomes, t: int, rows: Sequence[Row], splits: int) -> list[str]:
    """Each note of a search or a fit once, after the names of all the candidates that it concerns."""
    concerned: dict[str, dict[str, None]] = {}
    where: dict[str, set[int]] = {}
    for cell in sorted(cell for cell in outcomes.measurements if cell[0] == t):
        measurement, row = outcomes.measurements[cell], rows[cell[2]]
        # The first note of a fit that did not converge is its row's cause.
        for note in outcomes.choices[cell].notes + measurement.notes[0 if measurement.converged else 1 :]:
            concerned.setdefault(note, {})[row.name] = None
            where.setdefault(note, set()).add(cell[1])
    folds = {note: f" (in {len(own)} of {splits} folds)" if len(own) < splits else "" for note, own in where.items()}
    return [f"{', '.join(names)}{folds[note]}: {note}" for note, names in concerned.items()]


def _duplicate_notes(plan: Plan, outcomes: Outcomes, t: int, rows: Sequence[Row]) -> list[str]:
    """How many test rows have a copy in training, and each candidate's score on the others."""
    trial, metric = plan.trials[t], plan.protocol.metric
    overlap = Overlap.of(trial.data, trial.splits, takes_kernel_values(plan.candidates))
    if overlap is None:
        return []
    truth = overlap.among_unseen([trial.labels[split.test] for split in trial.splits])
    predictions = {
        row.name: overlap.among_unseen([outcomes.measurements[t, s, c].predicted for s in range(len(trial.splits))])
        for c, row in enumerate(rows)
        if _is_compared(row) and truth.size
    }
    scores = {name: _score(metric, trial, truth, predicted) for name, predicted in predictions.items()}
    if not np.isfinite(list(scores.values())).all():  # The scorer needs more than the labels, which alone are kept.
        metric = "accuracy"
        scores = {name: _score(metric, trial, truth, predicted) for name, predicted in predictions.items()}
    return [overlap.note(scores_clause(metric_name(metric), scores), trial.repeats, trial.folds is not None)]


def _score(metric: str | Callable[..., float], trial: SplitDataset, truth: Array, predicted: Array) -> float:
    if callable(metric):
        return rescore(metric, trial.classes, truth, predicted, slice(None))
    return score_labels(metric, truth, predicted, trial.classes.size)


def _test_notes(rows: Sequence[Row], pairs: Sequence[Comparison], data: DataSummary, margin: float) -> list[str]:
    """Why a verdict is missing where a reader would expect one."""
    if any(pair.p_value is None for pair in pairs):
        return ["This scorer needs more than predicted labels, so one test set gives it no verdicts: use folds."]
    against_best = (versus(pairs, data.name, row.name, data.best) for row in rows)
    unsettled = [pair.a for pair in against_best if pair and pair.verdict == "cannot tell" and lags(pair, margin)]
    if not unsettled:
        return []
    return [
        f"{', '.join(unsettled)}: behind the best by the interval, but not after Holm's correction for {len(pairs)} "
        f"pairs. {'More repeats or fewer' if data.folds else 'Fewer'} candidates give a sharper test."
    ]


def _ranking(rows: Sequence[Row], sets: int, margin: float, protocol: EvaluationSettings) -> Ranking | None:
    count = len(rows) // sets
    columns = [column for c in range(count) if all(map(_is_compared, column := rows[c::count]))]
    if len(columns) < 2:
        return None
    scores = np.array([[row.score for row in column] for column in columns]).T
    return rank([column[0].name for column in columns], scores, margin, widest_gap(protocol.metric))


def _sole_survivor(rows: Sequence[Row], datasets: Sequence[DataSummary]) -> Recommendation | None:
    for first in rows[: len(rows) // len(datasets)]:
        if all(row.status == "ok" for row in rows if row.name == first.name):
            reason = "It is the only candidate that ran soundly on every data set."
            return Recommendation(first.name, first.strategy, first.kernel, reason)
    return None


def _fingerprint(data: Dataset) -> str:
    digest = hashlib.sha256(repr((data.X.shape, data.y.tolist())).encode())
    for part in (data.X.data, data.X.indices, data.X.indptr) if sparse.issparse(data.X) else (data.X,):
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()[:16]


def _versions(plan: Plan) -> dict[str, str]:
    versions = {"mcframe": mcframe.__version__, "python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in ("numpy", "scipy", "scikit-learn", "numba")}
    for candidate in plan.candidates:
        for kind in () if candidate.outsider else KINDS:
            if (entry := registry().entry_of(type(getattr(candidate.estimator, kind)))) and entry.distribution:
                versions.setdefault(entry.distribution, entry.version)
    return versions
