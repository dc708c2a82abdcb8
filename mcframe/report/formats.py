"""A comparison in a format given by name. JSON, CSV and Markdown are written here."""

import json
import re
from collections.abc import Iterator, Sequence

from mcframe.report import latex, paper, summary, terminal
from mcframe.report.csv_text import columns_as_csv
from mcframe.report.records import Explanation, ResultData, flat_rows
from mcframe.report.text_table import TextTable, aligned
from mcframe.runtime.errors import printable, unknown

#: A list of numbers, laid out over several lines. No string can match, since JSON's strings hold no newline.
_NUMBERS = re.compile(r"\[\n[-+.,\deEnul\s]*\]")


def as_json(result: ResultData) -> str:
    """Write the whole result, with each list of numbers on one line."""
    text = json.dumps(result.to_dict(), indent=2, allow_nan=False)
    return _NUMBERS.sub(lambda match: f"[{' '.join(match[0][1:-1].split())}]", text) + "\n"


def as_csv(result: ResultData) -> str:
    """Write one line per candidate and data set, with every digit."""
    rows = [row | {"params": summary.params_text(row["params"])} for row in flat_rows(result)]
    return columns_as_csv({key: [row[key] for row in rows] for key in rows[0]})


def as_markdown(result: ResultData) -> str:
    """Write the tables of one data set or the one table of several, and then the recommendation."""
    if len(result.datasets) > 1:
        whole = paper.paper_table(result)
        above, shown, below = _for_markdown(whole.caption), whole.tables, [" ".join(whole.notes), *paper.causes(result)]
    else:
        (section,) = summary.sections(result, is_brief=False)
        above, shown, below = f"### {_for_markdown(section.title)}", section.tables, section.remarks
    headline, reason = summary.headline(result.recommendation), summary.reason(result.recommendation)
    paragraphs = [above, *("\n".join(_markdown_table(table)) for table in shown), *map(_for_markdown, below)]
    return "\n\n".join([*paragraphs, f"**{_for_markdown(headline)}.** {_for_markdown(reason)}"]) + "\n"


def _markdown_table(table: TextTable) -> Iterator[str]:
    body = [
        [f"**{_for_markdown(cell)}**" if table.is_bold(row, k) else _for_markdown(cell) for k, cell in enumerate(line)]
        for row, line in enumerate(table.lines)
    ]
    headings = [_for_markdown(column.heading.replace("\n", " ")) for column in table.columns]
    head, *lines = aligned(table, [headings, *body])
    rule = ["-" * (len(h) - 1) + (":" if c.numeric else "-") for h, c in zip(head, table.columns, strict=True)]
    return (f"| {' | '.join(line)} |" for line in (head, rule, *lines))


def _for_markdown(text: str) -> str:
    """Return text that Markdown shows as written, in a table too."""
    return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", printable(text))


def as_page(result: ResultData, explanations: Sequence[Explanation | None] = ()) -> str:
    """Write the whole report as one HTML page, with the explanations of the data sets that have one."""
    from mcframe.report.page import comparison_page  # Only HTML needs jinja2, which is slow to load.

    return comparison_page(result, explanations)


def as_fragment(result: ResultData) -> str:
    """Write the verdict and the tables as HTML for a notebook."""
    from mcframe.report.page import render_page

    return render_page("notebook.html", result=result)


FORMATS = {
    "table": terminal.as_text,
    "json": as_json,
    "csv": as_csv,
    "markdown": as_markdown,
    "latex": latex.as_latex,
    "html": as_page,
}


def render(result: ResultData, name: str) -> str:
    """Write the result as text in that format."""
    if name not in FORMATS:
        raise unknown("format", name, FORMATS)
    return FORMATS[name](result)
