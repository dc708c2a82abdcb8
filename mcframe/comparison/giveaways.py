"""Scoring the recommended candidate again without a column that all but gives the label away."""

from dataclasses import replace

import numpy as np

from mcframe.comparison.aggregation import aggregate
from mcframe.comparison.plan import Plan
from mcframe.comparison.running.scheduler import ExecutionSettings, execute
from mcframe.reading.inspection import giveaways
from mcframe.report.records import ResultData
from mcframe.search.metrics import score_text
from mcframe.search.naming import names_of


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
