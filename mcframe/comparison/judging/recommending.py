"""The one recommendation. By default it is the best scorer, unless another is as good and clearly better to have."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median

from mcframe.comparison.judging.by_cost import best_of, by_cost, cheapest, mean_relative_costs
from mcframe.comparison.records import (
    NOISE_SECONDS,
    Baseline,
    Comparison,
    Ranking,
    Recommendation,
    Row,
    Settings,
    versus,
)
from mcframe.selection.metrics import amount

PREFERENCES = ("score", "cost")
#: Scores are practically tied within this fraction of the margin.
_TIED = 0.25
#: A cheaper candidate must be 1.5 times as fast. Timings on a busy machine err by a third, so they must show more.
_SHOWN_FASTER = 2.0
#: With one split, each candidate is timed at one moment only, and a slow spell of the machine can double its time.
_SHOWN_FASTER_ON_ONE_SPLIT = 3.0


def recommend(
    rows: Sequence[Row], comparisons: Sequence[Comparison], baseline: Baseline | None, settings: Settings
) -> Recommendation | None:
    """Recommend one of the rows of a data set, or none if no status is "ok"."""
    best = best_of(rows)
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
    chosen = max(tied, key=lambda row: (*_conveniences(row), -gap(row)))
    equivalent = [row for row in rows if row is best or ((pair := pairs[row.name]) and pair.verdict == "equivalent")]
    if faster := [row for row in equivalent if _is_faster(row, chosen)]:
        quick = max(faster, key=lambda row: (-gap(row), *_conveniences(row)))
        standing = "has the best score" if not gap(quick) else f"is within {amount(metric, margin)} of the best score"
        ratio = _speed_ratio(quick, chosen)
        return quick, f"It {standing}, and predicts {ratio:.1f} times faster than {chosen.name}."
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


def _conveniences(row: Row) -> tuple[bool, bool]:
    return row.offers_probabilities, not row.needs_order


def _is_faster(row: Row, other: Row) -> bool:
    """Say whether repeated timings agree that one candidate predicts much faster than another."""
    own, theirs = row.predict_timings, other.predict_timings
    if min(len(own), len(theirs)) < 2 or min(theirs) < NOISE_SECONDS:
        return False
    return _speed_ratio(row, other) >= (_SHOWN_FASTER if len(row.scores) > 1 else _SHOWN_FASTER_ON_ONE_SPLIT)


def _speed_ratio(row: Row, other: Row) -> float:
    """Compare a candidate's typical time with the other's best, so that noise tends to lower the ratio."""
    return min(other.predict_timings) / median(row.predict_timings)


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
        if (best := best_of(own))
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
