"""The one recommendation: the best scorer, unless another is as good and clearly better to have, or the cheapest."""

import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from mcframe.report.records import Baseline, Comparison, Ranking, Recommendation, Row, Settings, versus
from mcframe.runtime.errors import first_few
from mcframe.search.metrics import amount

PREFERENCES = ("score", "cost")
#: Scores are practically tied within this fraction of the margin.
_TIED = 0.25
#: The fields of a row that say what predicting costs, the most reliable first.
_COSTS = ("kernel_values_per_row", "machines_per_row", "predict_seconds")


def recommend(
    rows: Sequence[Row], comparisons: Sequence[Comparison], baseline: Baseline | None, settings: Settings
) -> Recommendation | None:
    """Recommend one of the rows of a data set, or none if no status is "ok"."""
    best = best_of(rows, settings.prefer)
    if best is None:
        return None
    others = [row for row in rows if row.status == "ok" and row is not best]
    pairs = {row.name: versus(comparisons, row.dataset, row.name, best.name) for row in others}
    if not others:
        chosen, reason = best, "It is the only candidate" + " that finished without a fault" * (len(rows) > 1) + "."
    elif settings.prefer == "cost":
        chosen, reason = _by_cost(best, others, pairs, settings.metric, settings.margin)
    else:
        sound = [row for row in rows if row.status == "ok"]
        chosen, reason = _by_score(best, sound, pairs, settings.metric, settings.margin)
    if baseline and baseline.interval and chosen.name not in baseline.beaten_by:
        reason += " However, it is not shown to be better than always predicting one class."
    return Recommendation(chosen.name, chosen.strategy, chosen.kernel, reason)


def _by_score(
    best: Row, rows: Sequence[Row], pairs: Mapping[str, Comparison | None], metric: str, margin: float
) -> tuple[Row, str]:
    """Choose among the sound rows, of which all but the best have a verdict against it, and give the reason."""

    def gap(row: Row) -> float:
        return round((best.score or 0) - (row.score or 0), 12)

    tied = [row for row in rows if gap(row) <= _TIED * margin and not _is_worse(pairs.get(row.name))]
    chosen = max(tied, key=lambda row: (*_conveniences(row), -gap(row)))
    if len(tied) == 1:
        return chosen, "It has the best score" + ", and every other candidate is worse" * _all_worse(pairs) + "."
    standing = "has the best score"
    if gap(chosen):
        standing = f"is practically tied with the best scorer, {best.name}: {amount(metric, gap(chosen))} behind"
    elif sum(not gap(row) for row in tied) > 1:
        standing = "ties for the best score"
    reason = f"It {standing}."
    if chosen.offers_probabilities and not all(row.offers_probabilities for row in tied):
        return chosen, f"{reason} It can give probabilities."
    depends = [row.name for row in tied if row.needs_order and not chosen.needs_order and gap(row) < gap(chosen)]
    return chosen, reason + f" Unlike {first_few(depends)}, it answers the same if classes are renamed." * bool(depends)


def recommend_across(
    rows: Sequence[Row], comparisons: Sequence[Comparison], ranking: Ranking, prefer: str
) -> Recommendation | None:
    """Recommend one candidate for all data sets at once, or none if no status is "ok" on all of them."""
    sound = [name for name in ranking.mean_ranks if all(row.status == "ok" for row in rows if row.name == name)]
    if not sound:
        return None
    by_set: dict[str, list[Row]] = {}
    for row in rows:
        by_set.setdefault(row.dataset, []).append(row)
    # A few data sets can show no difference across them, though one of them alone shows a large one.
    losses = Counter(
        row.name
        for own in by_set.values()
        if (best := best_of(own, prefer))
        for row in own
        if _is_worse(versus(comparisons, row.dataset, row.name, best.name))
    )
    eligible = [name for name in sound if not _is_worse(versus(ranking.comparisons, None, name, sound[0]))]
    fewest = min(losses[name] for name in eligible)
    eligible = [name for name in eligible if losses[name] == fewest]
    means = [_mean_relative_costs(name, list(by_set.values())) for name in eligible]
    by_rank = min(means, key=lambda row: (ranking.mean_ranks[row.name], not row.offers_probabilities, row.needs_order))
    chosen = cheapest(means) if prefer == "cost" else by_rank
    standing = (
        f"It has the best mean rank, {ranking.mean_ranks[chosen.name]:.2f}"
        if ranking.mean_ranks[chosen.name] == ranking.mean_ranks[sound[0]]
        else f"Its mean rank, {ranking.mean_ranks[chosen.name]:.2f}, is not shown to be worse than "
        f"that of {sound[0]}, {ranking.mean_ranks[sound[0]]:.2f}"
    )
    reason = f"{standing}, and it is worse than the best on {fewest or 'none'} of the {len(by_set)} data sets."
    if len(eligible) > 1 and prefer == "cost":
        reason += f" Of the {len(eligible)} candidates that do as well, it is the cheapest to predict."
    return Recommendation(chosen.name, chosen.strategy, chosen.kernel, reason)


def _is_worse(pair: Comparison | None) -> bool:
    return pair is not None and pair.verdict == "worse"


def _all_worse(pairs: Mapping[str, Comparison | None]) -> bool:
    return all(map(_is_worse, pairs.values()))


def best_of(rows: Sequence[Row], prefer: str = "score") -> Row | None:
    """Return the row of status "ok" with the highest score; of equals, the one that would be recommended."""
    scores = {row.name: round(row.score, 12) for row in rows if row.status == "ok" and row.score is not None}
    tied = [row for row in rows if scores and scores.get(row.name) == max(scores.values())]
    return None if not tied else cheapest(tied) if prefer == "cost" else max(tied, key=_conveniences)


def _conveniences(row: Row) -> tuple[bool, bool]:
    """Rank candidates that score alike: by having probabilities, and then by needing no order of the classes."""
    return row.offers_probabilities, not row.needs_order


def cheapest(rows: Sequence[Row]) -> Row:
    """Return the row that is cheapest to predict with: by kernel values per row, and then by machines.

    A row that lacks those counts compares by measured time: it wins if it is the fastest, and otherwise
    rules out the rows that are slower than it.
    """

    def kind(row: Row) -> object:
        return row.name if row.outsider else row.kernel_values_per_row is None

    fastest_first = sorted(rows, key=lambda row: row.predict_seconds or 0)
    leaders = {row.name for row in itertools.takewhile(lambda row: kind(row) == kind(fastest_first[0]), fastest_first)}
    return min(
        (row for row in rows if row.name in leaders),
        key=lambda row: (row.kernel_values_per_row or 0, row.machines_per_row or 0, -(row.score or 0)),
    )


def _by_cost(
    best: Row, others: Sequence[Row], pairs: Mapping[str, Comparison | None], metric: str, margin: float
) -> tuple[Row, str]:
    """Choose between the best scorer and some others, each with its verdict against the best, and give the reason."""
    # Where nothing could be tested, the lack of a verdict is no reason to give up any score. And Holm's correction
    # grows with the field, so it can leave without a verdict a gap whose whole interval is beyond the margin.
    tested = {name: (pair, pair.interval) for name, pair in pairs.items() if pair and pair.interval}
    alike = {name for name, (pair, (_, most)) in tested.items() if pair.verdict != "worse" and most >= -margin}
    if not (rivals := [row for row in others if row.name in alike]):
        return best, "It has the best score" + ", and every other candidate is worse" * _all_worse(pairs) + "."
    chosen, standing, advice = cheapest([best, *rivals]), "It has the best score.", ""
    if chosen is not best:
        pair, (least, _) = tested[chosen.name]
        gap, worst = amount(metric, abs(pair.difference)), amount(metric, abs(least))
        standing = f"It is {gap} behind the best scorer, {best.name}, and the true gap could be {worst}."
        if pair.verdict != "equivalent" and pair.difference < -margin:
            safe = cheapest([best, *(row for row in rivals if tested[row.name][0].verdict == "equivalent")])
            advice = f" If the score matters more than the cost, take {safe.name}."
    return (
        chosen,
        f"{standing} Of the {len(rivals) + 1} candidates that may be as good, it is cheapest to predict.{advice}",
    )


def _mean_relative_costs(name: str, sets: list[list[Row]]) -> Row:
    """Average a candidate's costs, each relative to the dearest on its data set, so that no large set decides."""
    own = [next(row for row in rows if row.name == name) for rows in sets]
    means = {
        cost: fmean(
            getattr(row, cost) / (max(getattr(other, cost) or 0 for other in rows) or 1)
            for row, rows in zip(own, sets, strict=True)
        )
        for cost in _COSTS
        if all(getattr(row, cost) is not None for row in own)
    }
    return replace(own[0], score=fmean(row.score or 0 for row in own), **means)  # type: ignore[arg-type]
