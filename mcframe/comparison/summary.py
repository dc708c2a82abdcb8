"""Turning what the tasks measured into a result: rows, baselines, verdicts, recommendations and notes."""

import contextlib
import hashlib
import importlib
import math
import platform
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.dummy import DummyClassifier

import mcframe
from mcframe.comparison.aggregation import aggregate
from mcframe.comparison.judging.by_cost import best_of, lags
from mcframe.comparison.judging.ranking import rank
from mcframe.comparison.judging.recommending import recommend, recommend_across
from mcframe.comparison.judging.resampling import rescore
from mcframe.comparison.judging.verdicts import PairedTests, ScoredCandidate
from mcframe.comparison.plan import Plan
from mcframe.comparison.running.scheduler import Outcomes
from mcframe.model.linking.decide import NATURAL
from mcframe.model.linking.overlap import copied_test_rows
from mcframe.plugin.registry.discovery import KINDS, registry
from mcframe.reading.dataset import Dataset
from mcframe.report.records import (
    Baseline,
    Comparison,
    DataSummary,
    Ranking,
    Recommendation,
    ResultData,
    Row,
    Settings,
    versus,
)
from mcframe.runtime.arrays import Array, holds_objects
from mcframe.search.metrics import metric_name, score_labels, score_text, widest_gap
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
        found += _test_notes(own, pairs, summary, settings.margin)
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
        _fingerprint(dataset.data),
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


def _test_notes(rows: Sequence[Row], pairs: Sequence[Comparison], data: DataSummary, margin: float) -> list[str]:
    """Say why a verdict is missing where a reader would expect one."""
    if any(pair.p_value is None for pair in pairs):
        return ["This scorer needs more than predicted labels, so one test set gives it no verdicts: use folds."]
    against_best = (versus(pairs, data.name, row.name, data.best) for row in rows)
    unsettled = [pair.a for pair in against_best if pair and pair.verdict == "cannot tell" and lags(pair, margin)]
    if not unsettled:
        return []
    return [
        f"{', '.join(unsettled)}: behind the best, but among {len(rows)} candidates a gap of that size could "
        f"be chance. {'More repeats or fewer' if data.folds else 'Fewer'} candidates give a sharper test."
    ]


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


def _fingerprint(data: Dataset) -> str:
    """Hash the values and labels. Stored results hold this digest, so it must not change."""
    digest = hashlib.sha256(repr((data.X.shape, data.y.tolist())).encode())
    if holds_objects(data.X):
        digest.update(repr(data.X.tolist()).encode(errors="backslashreplace"))
        return digest.hexdigest()[:16]
    for array in (data.X.data, data.X.indices, data.X.indptr) if sparse.issparse(data.X) else (data.X,):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:16]


def _versions(plan: Plan) -> dict[str, str]:
    """Look up the versions of Python, the libraries, and the distribution of each component in use."""
    versions = {"mcframe": mcframe.__version__, "python": platform.python_version()}
    versions |= {name: importlib.import_module(module).__version__ for name, module in _LIBRARIES.items()}
    for candidate in plan.candidates:
        for kind in () if candidate.is_external else KINDS:
            if (entry := registry().entry_of(type(getattr(candidate.estimator, kind)))) and entry.distribution:
                versions.setdefault(entry.distribution, entry.version)
    return versions
