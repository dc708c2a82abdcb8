"""A comparison as a paper shows it: one float with a caption and notes, which LaTeX and Markdown then lay out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mcframe.report import summary
from mcframe.report.records import DataSummary, ResultData, Row
from mcframe.report.text_table import TextColumn, TextTable
from mcframe.runtime.errors import counted
from mcframe.search.metrics import in_percent

#: More candidates than this do not fit across a page, so they become the rows if there are fewer data sets.
_MOST_COLUMNS = 10
_METRICS = {
    "accuracy": "Accuracy",
    "balanced-accuracy": "Balanced accuracy",
    "macro-f1": "Macro-averaged F1 score",
    "mcc": "Matthews correlation coefficient",
}
NOT_CONVERGED = "†"
_MISSING = "–"


@dataclass(frozen=True)
class PaperTable:
    """One float. Its caption and notes say only what is needed to read it."""

    #: A few words, for a list of tables.
    title: str
    caption: str
    tables: list[TextTable]
    notes: list[str]


def paper_table(result: ResultData) -> PaperTable:
    """Build the table of data sets and candidates; or, for one data set, its scores and costs."""
    paper = _across_datasets(result) if len(result.datasets) > 1 else _of_one_dataset(result, result.datasets[0])
    return replace(paper, notes=[*paper.notes, summary.INTERRUPTED]) if result.interrupted else paper


def causes(result: ResultData) -> list[str]:
    """Say why some rows do not have the status "ok", and on which data sets if it is not on all."""
    where: dict[str, list[str]] = {}
    for data in result.datasets:
        for cause in summary.causes(summary.dataset_rows(result, data)):
            where.setdefault(cause, []).append(data.name)
    return [
        cause if len(own) == len(result.datasets) else f"On {_listed(own)}: {cause}" for cause, own in where.items()
    ]


def _of_one_dataset(result: ResultData, data: DataSummary) -> PaperTable:
    title = f"{_metric(result)} and cost of each classifier on {data.name}"
    caption = f"{title} ({summary.data_size(data)}), measured {_protocol(result, [data])}."
    if any(pair.interval for pair in result.comparisons):
        caption += " Each difference from the best is given ± the longer side of its 95% confidence interval."
        caption += " The p-values have Holm's correction."
    if data.recommendation:
        caption += " The recommended classifier is in bold."
    return PaperTable(title, caption, summary.dataset_tables(result, data), [])


def _across_datasets(result: ResultData) -> PaperTable:
    names, sets = list(dict.fromkeys(row.name for row in result.results)), len(result.datasets)
    title = f"{_metric(result)} of {counted(len(names), 'classifier')} on {sets} data sets"
    caption = f"{title}, measured {_protocol(result, result.datasets)}."
    if any(row.interval for row in result.results):
        caption += " Each score is given ± the longer side of its 95% confidence interval."
    caption += " The best on each data set is in bold" + (", and rank 1 is best." if result.ranking else ".")
    notes = []
    if any(row.status == "not converged" for row in result.results):
        notes.append(f"{NOT_CONVERGED} A fit did not converge, so this score is not counted as the best.")
    if result.ranking and len(result.ranking.mean_ranks) < len(names):
        notes.append("Only classifiers with a score on every data set are ranked.")
    table = _score_matrix(result, names)
    if len(names) > max(_MOST_COLUMNS, sets):
        table = table.transposed("Classifier")
    return PaperTable(title, caption, [table], [*notes, summary.rank_sentence(result)])


def _score_matrix(result: ResultData, names: Sequence[str]) -> TextTable:
    """Tabulate one row per data set and one column per candidate, above a row of mean ranks."""
    units, rows = summary.Units(result.settings.metric), {(row.dataset, row.name): row for row in result.results}
    ranks = {name: f"{rank:.2f}" for name, rank in result.ranking.mean_ranks.items()} if result.ranking else {}
    # Scores that are printed alike are both bold, since a reader could not see why one is not.
    best = {data.name: units.number(rows[data.name, data.best].score) for data in result.datasets if data.best}
    columns = [TextColumn("Data set", [data.name for data in result.datasets] + ["Mean rank"] * bool(ranks), False)]
    for name in names:
        own = [rows.get((data.name, name)) for data in result.datasets]
        cells = [_score_cell(row, units) for row in own]
        bold = [bool(row and row.status == "ok" and units.number(row.score) == best.get(row.dataset)) for row in own]
        if ranks:
            cells.append(ranks.get(name, _MISSING))
            bold.append(cells[-1] == next(iter(ranks.values())))
        columns.append(TextColumn(name, cells, bold=bold))
    return TextTable(columns, has_summary=bool(ranks))


def _score_cell(row: Row | None, units: summary.Units) -> str:
    if row is None or row.score is None:
        return row.status if row else _MISSING
    spread = f" ± {units.half_width(row.score, row.interval)}" if row.interval else ""
    return units.number(row.score) + spread + NOT_CONVERGED * (row.status == "not converged")


def _metric(result: ResultData) -> str:
    metric = result.settings.metric
    return _METRICS.get(metric, f"Score by {metric}") + " (%)" * in_percent(metric)


def _protocol(result: ResultData, datasets: Sequence[DataSummary]) -> str:
    """Say how the scores were measured: the commonest way first, and then the others with their data sets."""
    ways: dict[str, list[str]] = {}
    for data in datasets:
        repeats = data.repeats or result.settings.repeats
        folds = f"{data.kind_of_folds} {data.folds}-fold cross-validation"
        way = f"by {f'{repeats} repeats of ' * (repeats > 1)}{folds}" if data.folds else "on a fixed test set"
        ways.setdefault(way, []).append(data.name)
    usual, *others = sorted(ways, key=lambda way: -len(ways[way]))
    exceptions = "; ".join(f"{_listed(ways[way])}: {way}" for way in others)
    sample = f", with samples of at most {result.settings.sample:,} rows" if result.settings.sample else ""
    return usual + (f" ({exceptions})" if exceptions else "") + sample


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
