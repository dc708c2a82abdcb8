"""A comparison as JSON, CSV, Markdown and LaTeX."""

import json
import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from mcframe.comparison.rendering import tables
from mcframe.comparison.result_data import ResultData, flat_rows
from mcframe.report.csv_text import columns_as_csv
from mcframe.report.escaping import for_markdown
from mcframe.report.latex_text import for_latex, in_any_font, requirements, stand_ins
from mcframe.report.table import Table

#: A list of numbers, laid out over several lines. No string can match, since JSON's strings hold no newline.
_NUMBERS = re.compile(r"\[\n[-+.,\deEnul\s]*\]")
#: Opens a box that is scaled down if it is wider than the text.
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def as_json(result: ResultData) -> str:
    """Write the whole result, with each list of numbers on one line."""
    text = json.dumps(result.to_dict(), indent=2, allow_nan=False)
    return _NUMBERS.sub(lambda match: f"[{' '.join(match[0][1:-1].split())}]", text) + "\n"


def as_csv(result: ResultData) -> str:
    """Write one line a candidate and data set, with every digit."""
    rows = [row | {"params": tables.params_text(row["params"])} for row in flat_rows(result)]
    return columns_as_csv({key: [row[key] for row in rows] for key in rows[0]})


def _headings(table: Table) -> list[str]:
    return [column.heading.replace("\n", " ") for column in table.columns]


def _aligned(table: Table, lines: Sequence[Sequence[str]]) -> list[list[str]]:
    """Pad the cells so that the source of Markdown or LaTeX reads as a table too."""
    widths = [max(3, *map(cell_len, cells)) for cells in zip(*lines, strict=True)]

    def padded(cell: str, number: int) -> str:
        blanks = " " * (widths[number] - cell_len(cell))
        return blanks + cell if table.columns[number].numeric else cell + blanks

    return [[padded(cell, number) for number, cell in enumerate(line)] for line in lines]


def as_markdown(result: ResultData) -> str:
    """Write the tables and the recommendation, in GitHub's Markdown."""
    paragraphs = []
    for section in tables.sections(result):
        paragraphs.append(f"### {for_markdown(section.title)}")
        paragraphs += ["\n".join(_markdown_table(table)) for table in section.tables]
        paragraphs += map(for_markdown, section.remarks)
        headline, reason = tables.headline(section.recommendation), tables.reason(section.recommendation)
        paragraphs.append(f"**{for_markdown(headline)}.** {for_markdown(reason)}")
    return "\n\n".join(paragraphs) + "\n"


def _markdown_table(table: Table) -> Iterator[str]:
    body = [
        [f"**{for_markdown(name)}**" if name == table.chosen else for_markdown(name), *map(for_markdown, cells)]
        for name, *cells in table.lines
    ]
    head, *lines = _aligned(table, [list(map(for_markdown, _headings(table))), *body])
    rule = ["-" * (len(h) - 1) + (":" if c.numeric else "-") for h, c in zip(head, table.columns, strict=True)]
    return (f"| {' | '.join(line)} |" for line in (head, rule, *lines))


def as_latex(result: ResultData) -> str:
    """Write one ``table`` a data set, below a comment that names the packages that they need."""
    lines = []
    for section in tables.sections(result):
        verdict = f"{tables.headline(section.recommendation)}. {tables.reason(section.recommendation)}"
        caption = for_latex(" ".join([f"{section.title}.", *section.remarks, verdict]))
        # A list of tables is set before the macros that such a caption needs are defined.
        short = "" if in_any_font(caption) else "[A comparison of multiclass methods]"
        body = [r"\centering\small", rf"\caption{short}{{{caption}}}"]
        for table in section.tables:
            body += [r"\par\medskip", _SHRINK_TO_FIT, *_latex_table(table), "}"]
        lines += [r"\begin{table}", *stand_ins("".join(body)), *body, r"\end{table}"]
    return "\n".join([*requirements("".join(lines)), *lines]) + "\n"


def _latex_table(table: Table) -> Iterator[str]:
    def cell(text: str, numeric: bool) -> str:
        return re.sub(r"(?<![-\w])-(?=\d)", "$-$", for_latex(text)) if numeric else for_latex(text)

    def heading(text: str, numeric: bool) -> str:
        stacked = r"\\".join(map(for_latex, text.split("\n")))
        return rf"\shortstack[{'r' if numeric else 'l'}]{{{stacked}}}" if "\n" in text else stacked

    body = [[cell(text, c.numeric) for text, c in zip(line, table.columns, strict=True)] for line in table.lines]
    for line, name in zip(body, table.columns[0].cells, strict=True):
        line[0] = rf"\textbf{{{line[0]}}}" if name == table.chosen else line[0]
    yield rf"\begin{{tabular}}{{{''.join('r' if column.numeric else 'l' for column in table.columns)}}}"
    yield from (r"\toprule", " & ".join(heading(c.heading, c.numeric) for c in table.columns) + r" \\", r"\midrule")
    yield from (" & ".join(line) + r" \\" for line in _aligned(table, body))
    yield from (r"\bottomrule", r"\end{tabular}%")
