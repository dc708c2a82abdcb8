"""What a comparison found, as the plain data that its JSON holds and that every renderer takes."""

from dataclasses import dataclass
from typing import Any

from mcframe.comparison.records import COSTS, Comparison, DataSummary, Ranking, Recommendation, Row, Settings, versus
from mcframe.plain import to_plain

#: The version of the JSON.
SCHEMA = 1


@dataclass(frozen=True, repr=False)
class ResultData:
    """The fields of `mcframe.Result`, which documents them."""

    results: list[Row]
    comparisons: list[Comparison]
    recommendation: Recommendation | None
    datasets: list[DataSummary]
    ranking: Ranking | None
    settings: Settings
    versions: dict[str, str]
    notes: list[str]
    interrupted: bool = False
    command: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return what ``--format json`` prints."""
        return {"schema": SCHEMA, **to_plain(self)}


def flat_rows(result: ResultData) -> list[dict[str, Any]]:
    """Return the rows with one value per key, each with its verdict against the best of its data set."""
    flat, datasets = [], {data.name: data for data in result.datasets}
    for row in result.results:
        data = datasets[row.dataset]
        pair = versus(result.comparisons, row.dataset, row.name, data.best)
        low, high = row.interval or (None, None)
        least, most = pair.interval if pair and pair.interval else (None, None)
        flat.append(
            {key: getattr(row, key) for key in ("dataset", "name", "strategy", "kernel", "status", "score")}
            | {"interval_low": low, "interval_high": high, "difference": pair and pair.difference}
            | {"difference_low": least, "difference_high": most, "p_value": pair and pair.p_value}
            | {"verdict": pair.verdict if pair else "best" if row.name == data.best else None}
            | {"recommended": data.recommendation is not None and data.recommendation.name == row.name}
            | {"baseline": data.baseline and data.baseline.score}
            | {key: getattr(row, key) for key in (*COSTS, "params", "cause")}
        )
    return flat
