"""One candidate's measurements on the splits of one data set, gathered into a row."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from mcframe.comparison.plan import Plan
from mcframe.comparison.running.scheduler import Outcomes
from mcframe.plugin.component import cache_key
from mcframe.plugin.plain import to_plain
from mcframe.report.records import COSTS, Row, Setting
from mcframe.search.metrics import confusion
from mcframe.search.naming import names_of, short_names
from mcframe.search.race import Choice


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
