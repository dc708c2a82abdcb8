"""A comparison as tables and sentences of plain text, which every format then escapes and lays out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mcframe.report.records import Comparison, DataSummary, Ranking, Recommendation, ResultData, Row, versus
from mcframe.report.text_table import TextColumn, TextTable
from mcframe.runtime.errors import counted, first_few, quoted
from mcframe.search.metrics import CostScorer, amount, in_percent

BASELINE, BASELINE_BY_COSTS = "(majority class)", "(cheapest class)"
INTERRUPTED = "The run was interrupted, so this is only what had finished."
#: A class with this recall or less is almost never found.
_SELDOM = 0.15
#: The letters that a line of 80 has left for the weakest classes.
_WEAKEST_WIDTH = 26


def _table(columns: Sequence[TextColumn], recommendation: Recommendation | None) -> TextTable:
    """Build a table of the first column and of those others that hold something."""
    kept = [columns[0], *(column for column in columns[1:] if any(column.cells))]
    return TextTable(kept, recommendation.name if recommendation else None)


@dataclass(frozen=True)
class Units:
    """How the values of a metric are written."""

    metric: str

    @property
    def factor(self) -> int:
        return 100 if in_percent(self.metric) else 1

    @property
    def label(self) -> str:
        return f"{self.metric} %" if in_percent(self.metric) else self.metric

    @property
    def heading(self) -> str:
        return self.label.replace("-", "\n") if self.metric == "balanced-accuracy" else self.label.replace(" ", "\n")

    def number(self, value: float | None, coarse: bool = False, sign: str = "") -> str:
        digits = (2 if in_percent(self.metric) else 4) - coarse
        return "" if value is None else f"{self.factor * value:{sign}z.{digits}f}"

    def in_words(self, difference: float) -> str:
        return amount(self.metric, difference)

    def interval(self, ends: Sequence[float] | None) -> str:
        return (" to " if ends[0] < 0 else "–").join(self.number(end, coarse=True) for end in ends) if ends else ""

    def half_width(self, centre: float, ends: Sequence[float]) -> str:
        """Write the longer side of an interval, which need not be symmetric."""
        return self.number(max(abs(end - centre) for end in ends))

    def difference(self, pair: Comparison | None) -> str:
        if pair is None:
            return ""
        text = self.number(pair.difference, sign="+" if self.number(pair.difference) != self.number(0) else "")
        return f"{text} ±{self.half_width(pair.difference, pair.interval)}" if pair.interval else text


def p_text(p_value: float | None) -> str:
    """Write a p-value with three decimals."""
    return "" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def params_text(params: dict[str, Any]) -> str:
    """Write parameters as ``-p`` takes them, with every digit."""
    return " ".join(f"{name}={value_text(value)}" for name, value in params.items())


def value_text(value: Any) -> str:
    """Write a parameter's value as ``-p`` takes it."""
    if isinstance(value, dict):
        return ",".join(f"{label}:{value_text(weight)}" for label, weight in value.items())
    if isinstance(value, list):
        return ",".join(map(value_text, value))
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _seconds(value: float | None) -> str:
    """Write seconds with two significant digits, and never an exponent."""
    if value is None:
        return ""
    return f"{value:,.{min(5, max(0, 1 - math.floor(math.log10(max(value, 1e-9)))))}f}"


def _count(value: float | None) -> str:
    return "" if value is None else f"{value:,.1f}".removesuffix(".0") if value < 100 else f"{value:,.0f}"


def dataset_rows(result: ResultData, data: DataSummary) -> list[Row]:
    """Return the rows of one data set, in the order in which the user named the candidates."""
    return [row for row in result.results if row.dataset == data.name]


def scored_rows(result: ResultData, data: DataSummary) -> list[Row]:
    """Return those rows of one data set that have a score."""
    return [row for row in dataset_rows(result, data) if row.score is not None]


def is_recommended(row: Row, data: DataSummary) -> bool:
    """Return whether this is the recommended candidate on its data set."""
    return data.recommendation is not None and data.recommendation.name == row.name


def data_size(data: DataSummary) -> str:
    """Count the rows, features and classes."""
    return f"{data.rows:,} rows, {counted(data.features, 'feature')}, {len(data.classes)} classes"


def data_line(result: ResultData, data: DataSummary) -> str:
    """Describe the data and how it was split and why, in a line."""
    times = data.repeats or result.settings.repeats
    repeats = f"{times} × " if times > 1 else ""
    split = (
        f"{repeats}{data.folds} {data.kind_of_folds} folds"
        if data.folds
        else f"{data.train_rows:,} train, {data.test_rows:,} test"
    )
    size = data_size(data) + f" in {quoted(data.target)}" * bool(data.target)
    size += f"; {result.settings.classifier}" * (result.settings.classifier != "svm")
    if data.why:  # It goes first, so that a narrow terminal still has it on the first line.
        return f"{data.name}: {split} ({', '.join(data.why)}); {size}"
    return f"{data.name}: {size}; {split}"


def headline(recommendation: Recommendation | None) -> str:
    """Return the verdict, in a few words."""
    return f"Recommended: {recommendation.name}" if recommendation else "No recommendation"


def reason(recommendation: Recommendation | None) -> str:
    """Give the reason for the recommendation, or for there being none."""
    return recommendation.reason if recommendation else "No candidate finished without a fault."


def causes(rows: Sequence[Row]) -> list[str]:
    """Say why some rows do not have the status "ok", with each cause once."""
    concerned: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        if row.cause:
            concerned.setdefault((row.status, row.cause), []).append(row.name)
    return [f"{', '.join(names)} ({status}): {cause}" for (status, cause), names in concerned.items()]


def remarks(result: ResultData, data: DataSummary) -> list[str]:
    """Give the causes, and name the classes that the recommended candidate almost never finds."""
    rows = dataset_rows(result, data)
    chosen = next((row for row in rows if is_recommended(row, data)), None)
    if chosen is None:
        return causes(rows)
    tested = (min(size, sum(given)) for size, given in zip(data.classes.values(), chosen.confusion, strict=True))
    recalls = zip(chosen.recall, data.classes, tested, strict=True)
    missed = [(-size, name, recall) for recall, name, size in recalls if recall is not None and recall <= _SELDOM]
    named = first_few(
        (f"{quoted(name)} ({recall:.0%} of {counted(-size, 'row')})" for size, name, recall in sorted(missed)), 5
    )
    return causes(rows) + [f"{chosen.name} almost never finds {named}."] * bool(missed)


def _pair_columns(pairs: Sequence[Comparison | None], units: Units, heading: str) -> list[TextColumn]:
    counts = [f"{p.only_a_right}:{p.only_b_right}" if p and p.only_a_right is not None else "" for p in pairs]
    return [
        TextColumn(heading, [units.difference(pair) for pair in pairs]),
        TextColumn("rows\nwon:lost", counts),
        TextColumn("Holm\np", [p_text(pair.p_value) if pair else "" for pair in pairs]),
    ]


def score_table(result: ResultData, data: DataSummary, is_brief: bool = False) -> TextTable:
    """Tabulate each candidate's score, and the verdict on it against the best. The baseline is the last row.

    A brief table has the weakest classes in place of the figures that the verdict rests on.
    """
    rows, units = dataset_rows(result, data), Units(result.settings.metric)
    pairs = [versus(result.comparisons, data.name, row.name, data.best) for row in rows]
    verdicts = [
        row.status if row.status != "ok" else pair.verdict if pair else "best"
        for row, pair in zip(rows, pairs, strict=True)
    ]
    base = [BASELINE_BY_COSTS if result.settings.metric == CostScorer.name else BASELINE] * bool(data.baseline)
    scored: list[Any] = [*rows, *filter(None, [data.baseline])]
    columns = [
        TextColumn("candidate", [row.name for row in rows] + base, numeric=False),
        TextColumn(units.heading, [units.number(one.score) for one in scored]),
        TextColumn("95%\ninterval", [units.interval(one.interval) for one in scored]),
        TextColumn("verdict", verdicts + [""] * len(base), numeric=False),
    ]
    if is_brief:
        weakest = [_weakest_classes(row, data) for row in rows] + [""] * len(base)
        columns.append(TextColumn("weakest classes,\nand the share found", weakest, numeric=False))
    else:
        columns += _pair_columns(pairs + [None] * len(base), units, "against\nthe best")
    return _table(columns, data.recommendation)


def _weakest_classes(row: Row, data: DataSummary) -> str:
    """Name the classes of which a candidate finds the least, as many as have room."""
    recalls = [(own, name) for own, name in zip(row.recall, data.classes, strict=False) if own is not None]
    found = sorted(recalls, key=lambda pair: (pair[0], -data.classes[pair[1]]))  # Of equals, the largest class first.
    longest = _WEAKEST_WIDTH - 4
    cells = [
        f"{name if len(name) <= longest else name[: longest - 1] + '…'} {own:.0%}" for own, name in found if own < 1
    ]
    fitting = (", ".join(cells[:count]) for count in (3, 2, 1))
    return next(text for text in (*fitting, "".join(cells[:1])) if len(text) <= _WEAKEST_WIDTH + 1)


def cost_table(result: ResultData, data: DataSummary, with_params: bool = True) -> TextTable:
    """Tabulate the costs of each candidate that ran, and perhaps the parameters that it chose."""
    rows = scored_rows(result, data)
    columns = [
        TextColumn("candidate", [row.name for row in rows], numeric=False),
        TextColumn("fit\ns", [_seconds(row.fit_seconds) for row in rows]),
        TextColumn("predict\ns", [_seconds(row.predict_seconds) for row in rows]),
        TextColumn("machines\nper row", [_count(row.machines_per_row) for row in rows]),
        TextColumn("kernel\nvalues\nper row", [_count(row.kernel_values_per_row) for row in rows]),
        TextColumn("support\nvectors", [_count(row.support_vectors and round(row.support_vectors)) for row in rows]),
        TextColumn("file\nkB", [_count(row.file_bytes and row.file_bytes / 1000) for row in rows]),
        TextColumn("parameters", [params_text(row.params) * with_params for row in rows], numeric=False),
    ]
    return _table(columns, data.recommendation)


def dataset_tables(result: ResultData, data: DataSummary, is_brief: bool = False) -> list[TextTable]:
    """Tabulate the scores on one data set and the costs. After brief scores, a table has the tests and parameters."""
    tables, rows = [score_table(result, data, is_brief)], scored_rows(result, data)
    if is_brief:
        pairs = [versus(result.comparisons, data.name, row.name, data.best) for row in rows]
        columns = [
            TextColumn("candidate", [row.name for row in rows], numeric=False),
            *_pair_columns(pairs, Units(result.settings.metric), "against\nthe best"),
            TextColumn("parameters", [params_text(row.params) for row in rows], numeric=False),
        ]
        tables.append(_table(columns, data.recommendation))
    return [table for table in (*tables, cost_table(result, data, not is_brief)) if table.columns[1:]]


def pair_table(result: ResultData, comparisons: Sequence[Comparison]) -> TextTable:
    """Tabulate the verdict on every pair."""
    columns = [
        TextColumn("this", [pair.a for pair in comparisons], numeric=False),
        TextColumn("against", [pair.b for pair in comparisons], numeric=False),
        TextColumn("verdict", [pair.verdict for pair in comparisons], numeric=False),
        *_pair_columns(comparisons, Units(result.settings.metric), "difference"),
    ]
    return _table(columns, None)


def rank_table(result: ResultData, ranking: Ranking) -> TextTable:
    """Tabulate each candidate's mean rank, and the verdict on it against the first."""
    names = list(ranking.mean_ranks)
    pairs = [versus(ranking.comparisons, None, name, names[0]) for name in names]
    columns = [
        TextColumn("candidate", names, numeric=False),
        TextColumn("mean\nrank", [f"{rank:.2f}" for rank in ranking.mean_ranks.values()]),
        TextColumn("verdict", [pair.verdict if pair else "first" for pair in pairs], numeric=False),
        *_pair_columns(pairs, Units(result.settings.metric), "against\nthe first"),
    ]
    return _table(columns, result.recommendation)


def overview_table(result: ResultData) -> TextTable:
    """Tabulate the scores alone, with one row per data set."""
    units, names = Units(result.settings.metric), dict.fromkeys(row.name for row in result.results)
    scores = {(row.dataset, row.name): units.number(row.score) for row in result.results}
    columns = [TextColumn(name, [scores.get((data.name, name), "") for data in result.datasets]) for name in names]
    return _table([TextColumn(units.label, [data.name for data in result.datasets], numeric=False), *columns], None)


def rank_sentence(result: ResultData) -> str:
    """Say what the tests across data sets show."""
    ranking, sets = result.ranking, len(result.datasets)
    if ranking is None:
        return "Fewer than two candidates have a score on every data set, so there is nothing to rank."
    friedman = p_text(ranking.friedman_p_value)
    sentence = f"Friedman's test gives p {'< 0.001' if '<' in friedman else '= ' + friedman}. " if friedman else ""
    if sets < ranking.datasets_needed:
        return sentence + (
            f"The {sets} data sets are too few to tell: Wilcoxon's test needs at least {ranking.datasets_needed} "
            f"to separate any of {len(ranking.mean_ranks)} candidates."
        )
    return sentence + "Pairs are judged by Wilcoxon's test, with Holm's correction."


@dataclass(frozen=True)
class Section:
    """What a text format shows of one data set, or of all of them together."""

    title: str
    tables: list[TextTable]
    remarks: list[str]
    recommendation: Recommendation | None


def sections(result: ResultData, is_brief: bool = True) -> list[Section]:
    """Build a section for each data set, and one for the ranks if there are several."""
    found = [
        Section(
            data_line(result, data), dataset_tables(result, data, is_brief), remarks(result, data), data.recommendation
        )
        for data in result.datasets
    ]
    if len(found) > 1:
        tables = [overview_table(result), *([rank_table(result, result.ranking)] if result.ranking else [])]
        found.append(Section(f"Across {len(found)} data sets", tables, [rank_sentence(result)], result.recommendation))
    return found
