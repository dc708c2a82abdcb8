"""The one recommendation. By default it is the best scorer, unless another is as good and clearly better to have."""

from collections import Counter
from collections.abc import Mapping, Sequence

from mcframe.comparison.judging.by_cost import best_of, by_cost, cheapest, conveniences, mean_relative_costs
from mcframe.report.records import Baseline, Comparison, Ranking, Recommendation, Row, Settings, versus
from mcframe.search.metrics import amount

PREFERENCES = ("score", "cost")
#: Scores are practically tied within this fraction of the margin.
_TIED = 0.25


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
        chosen, reason = (
            best,
            "It is the only candidate" + (" that finished without a fault." if len(rows) > 1 else "."),
        )
    elif settings.prefer == "cost":
        chosen, reason = by_cost(best, others, pairs, settings.metric, settings.margin)
    else:
        sound = [row for row in rows if row.status == "ok"]
        chosen, reason = _by_score(best, sound, pairs, settings.metric, settings.margin)
    if baseline and baseline.interval and chosen.name not in baseline.beaten_by:
        reason += " However, it is not shown to be better than always predicting the commonest class."
    return Recommendation(chosen.name, chosen.strategy, chosen.kernel, reason)


def _by_score(
    best: Row, rows: Sequence[Row], pairs: Mapping[str, Comparison | None], metric: str, margin: float
) -> tuple[Row, str]:
    """Choose among the sound rows, of which all but the best have a verdict against it, and give the reason."""

    def gap(row: Row) -> float:
        return round((best.score or 0) - (row.score or 0), 12)

    tied = [row for row in rows if gap(row) <= _TIED * margin and not _is_worse(pairs.get(row.name))]
    chosen = max(tied, key=lambda row: (*conveniences(row), -gap(row)))
    if len(tied) == 1:
        all_worse = all(map(_is_worse, pairs.values()))
        return chosen, "It has the best score" + (", and every other candidate is worse." if all_worse else ".")
    standing = "has the best score"
    if gap(chosen):
        standing = f"is practically tied with the best scorer, {best.name}: {amount(metric, gap(chosen))} behind"
    elif sum(not gap(row) for row in tied) > 1:
        standing = "ties for the best score"
    merits = ["can give probabilities"] * (
        chosen.offers_probabilities and not all(r.offers_probabilities for r in tied)
    )
    merits += ["needs no order of the classes"] * (not chosen.needs_order and any(row.needs_order for row in tied))
    return chosen, f"It {standing}." + (f" It {' and '.join(merits)}." if merits else "")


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
    means = [mean_relative_costs(name, list(by_set.values())) for name in eligible]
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
