"""What a comparison found, as the plain records that its JSON holds and that every renderer takes.

Each field is a key of the JSON, so none may change its meaning.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from mcframe.runtime.arrays import to_plain

#: The fields of a row that say what it took.
COSTS = ("fit_seconds", "predict_seconds", "machines_per_row", "kernel_values_per_row", "support_vectors")
#: Predictions that take less time than this are too short to compare.
NOISE_SECONDS = 0.002
_OPPOSITE = {"better": "worse", "worse": "better"}
#: The version of the JSON.
SCHEMA = 1


@dataclass(frozen=True)
class Setting:
    """Parameters that a search tried."""

    params: dict[str, Any]
    #: The score on inner folds, as a mean over the splits that tried it.
    score: float
    #: The splits that chose it.
    chosen: int


@dataclass(frozen=True)
class Row:
    """One candidate on one data set. Figures are means over the splits, and None where there is no such thing."""

    dataset: str
    #: The strategy, with "/kernel" where several kernels are compared. Comparisons refer to this.
    name: str
    strategy: str
    kernel: str | None
    #: "ok", "not converged", "skipped" or "failed".
    status: str
    #: Why the status is not "ok".
    cause: str | None = None
    outsider: bool = False
    score: float | None = None
    interval: list[float] | None = None
    #: For each parameter, the value that most splits chose.
    params: dict[str, Any] = field(default_factory=dict)
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    machines_per_row: float | None = None
    kernel_values_per_row: float | None = None
    support_vectors: float | None = None
    #: The score on each split, repeat after repeat.
    scores: list[float] = field(default_factory=list)
    #: Held-out predictions by true class (rows) and predicted class, in the order of the data set's classes.
    confusion: list[list[int]] = field(default_factory=list)
    recall: list[float | None] = field(default_factory=list)
    search: list[Setting] = field(default_factory=list)
    #: Whether it gives probabilities, or would with ``probability=True``; and whether the order of the classes matters.
    offers_probabilities: bool = False
    needs_order: bool = False
    #: Every timing of predicting the test rows, of all splits.
    predict_timings: list[float] = field(default_factory=list)
    #: About the size of its model file. It is measured where several sizes are compared.
    file_bytes: float | None = None


@dataclass(frozen=True)
class Comparison:
    """The verdict on candidate ``a`` against candidate ``b``."""

    #: None for a comparison across data sets.
    dataset: str | None
    a: str
    b: str
    #: The score of ``a`` less that of ``b``.
    difference: float
    interval: list[float] | None
    #: After Holm's correction.
    p_value: float | None
    raw_p_value: float | None
    #: "better", "worse", "equivalent" or "cannot tell".
    verdict: str
    test: str
    #: From folds: of "worse", "equivalent" and "better", given the margin.
    probabilities: dict[str, float] | None = None
    #: From McNemar's test: the rows that only one of the two got right.
    only_a_right: int | None = None
    only_b_right: int | None = None


@dataclass(frozen=True)
class Recommendation:
    """The candidate to use."""

    name: str
    strategy: str
    kernel: str | None
    reason: str
    #: The command, or the line of Python, that saves its model; None if there is none.
    command: str | None = None


@dataclass(frozen=True)
class Baseline:
    """Always answering with the commonest class of the training rows."""

    score: float
    interval: list[float] | None
    #: The candidates that are shown to be better than it.
    beaten_by: list[str]


@dataclass(frozen=True)
class DataSummary:
    """One data set, how it was split, and what came of it."""

    name: str
    #: The rows that took part.
    rows: int
    features: int
    classes: dict[str, int]
    target: str
    #: Folds in each repeat; None for one fixed test set.
    folds: int | None
    #: Rows in each split, as means.
    train_rows: int
    test_rows: int
    grouped: bool
    #: A digest of the values and labels as read, to tell whether a later run has the same data.
    fingerprint: str
    baseline: Baseline | None
    #: The name of the highest score whose status is "ok".
    best: str | None
    recommendation: Recommendation | None
    #: The repeats that count: fewer than were asked for if a partition came up again. None if it was not recorded.
    repeats: int | None = None
    #: "stratified", "grouped", "forward", "grouped forward", or "given" for a test set or a splitter's folds.
    splits: str | None = None
    #: Why the rows were split that way.
    why: list[str] = field(default_factory=list)
    #: The columns that all but give the label away, and the recommended candidate's score without them.
    giveaways: list[str] = field(default_factory=list)
    score_without_giveaways: float | None = None

    @property
    def kind_of_folds(self) -> str:
        """The word for its folds, also in a result that does not record it."""
        return self.splits or ("grouped" if self.grouped else "stratified")


@dataclass(frozen=True)
class Ranking:
    """The candidates that have a score on every data set, across those data sets."""

    #: Best first. Rank 1 is the highest score.
    mean_ranks: dict[str, float]
    #: None for fewer than three candidates.
    friedman_p_value: float | None
    #: Nemenyi's gap between mean ranks, as a scale. Verdicts come from Wilcoxon's test.
    critical_difference: float
    #: The fewest data sets with which Wilcoxon's test could tell any pair apart.
    datasets_needed: int
    comparisons: list[Comparison]
    #: Runs of neighbours in rank among which none is better than another.
    cliques: list[list[str]]


@dataclass(frozen=True)
class Settings:
    """The arguments that held for all data sets, named as `mcframe.compare` names them."""

    metric: str
    margin: float
    scale: str
    repeats: int
    inner_folds: int
    sample: int | None
    seed: int
    classifier: str
    solver: str
    params: dict[str, Any]
    #: Each external estimator's name, and how it was built.
    against: dict[str, str]
    duplicates: str = "keep"
    #: A result that does not say was judged by cost.
    prefer: str = "cost"


@dataclass(frozen=True)
class Importance:
    """What the recommended candidate's held-out score loses when one source column is shuffled, or a band of them."""

    dataset: str
    #: A band is named by its first and last column, with " to " between them.
    column: str
    loss: float
    #: The standard error over the folds and shuffles.
    error: float
    #: For a band, the position of its first column among the features, from 0, and the number of its columns.
    band: list[int] | None = None


@dataclass(frozen=True)
class Reliability:
    """Held-out rows whose likeliest class had about the same probability."""

    probability: float
    #: The share of them whose class it was.
    accuracy: float
    rows: int


@dataclass(frozen=True)
class Miss:
    """A held-out row that was given another class than its label."""

    #: From 1.
    row: int
    label: str
    predicted: str
    confidence: float
    #: Some of its cells, to know it by.
    cells: str


@dataclass(frozen=True)
class Explanation:
    """Which columns one candidate relies on, how true its probabilities are, and which rows it misses."""

    name: str
    #: The largest first; none where columns cannot be shuffled.
    importances: list[Importance]
    #: By rising probability; none if it has no probabilities.
    reliability: list[Reliability]
    misses: list[Miss]


def versus(comparisons: Sequence[Comparison], dataset: str | None, a: str, b: str | None) -> Comparison | None:
    """Return the comparison of ``a`` against ``b``, whichever way round it is stored."""
    for found in comparisons:
        if (found.dataset, found.a, found.b) == (dataset, a, b):
            return found
        if (found.dataset, found.b, found.a) == (dataset, a, b):
            return _reversed(found)
    return None


def _reversed(pair: Comparison) -> Comparison:
    return Comparison(
        pair.dataset,
        pair.b,
        pair.a,
        0.0 - pair.difference,
        pair.interval and [0.0 - end for end in reversed(pair.interval)],
        pair.p_value,
        pair.raw_p_value,
        _OPPOSITE.get(pair.verdict, pair.verdict),
        pair.test,
        pair.probabilities and {_OPPOSITE.get(side, side): fraction for side, fraction in pair.probabilities.items()},
        pair.only_b_right,
        pair.only_a_right,
    )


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
