"""A comparison in GitHub's Markdown."""

from collections.abc import Iterator

from mcframe.report.comparison import paper, tables
from mcframe.report.escaping import for_markdown
from mcframe.report.records import ResultData
from mcframe.report.table import Table, aligned


def as_markdown(result: ResultData) -> str:
    """Write the tables of one data set or the one table of several, and then the recommendation."""
    if len(result.datasets) > 1:
        whole = paper.paper_table(result)
        above, shown, below = for_markdown(whole.caption), whole.tables, [" ".join(whole.notes), *paper.causes(result)]
    else:
        (section,) = tables.sections(result)
        above, shown, below = f"### {for_markdown(section.title)}", section.tables, section.remarks
    headline, reason = tables.headline(result.recommendation), tables.reason(result.recommendation)
    paragraphs = [above, *("\n".join(_table(table)) for table in shown), *map(for_markdown, below)]
    return "\n\n".join([*paragraphs, f"**{for_markdown(headline)}.** {for_markdown(reason)}"]) + "\n"


def _table(table: Table) -> Iterator[str]:
    body = [
        [f"**{for_markdown(cell)}**" if table.is_bold(row, k) else for_markdown(cell) for k, cell in enumerate(line)]
        for row, line in enumerate(table.lines)
    ]
    headings = [for_markdown(column.heading.replace("\n", " ")) for column in table.columns]
    head, *lines = aligned(table, [headings, *body])
    rule = ["-" * (len(h) - 1) + (":" if c.numeric else "-") for h, c in zip(head, table.columns, strict=True)]
    return (f"| {' | '.join(line)} |" for line in (head, rule, *lines))
