"""A comparison in a format given by name."""

from collections.abc import Sequence

from mcframe.report.comparison import latex, markdown, tables, terminal, text
from mcframe.report.records import Explanation, ResultData
from mcframe.runtime.errors import unknown


def as_page(result: ResultData, explanations: Sequence[Explanation | None] = ()) -> str:
    """Write the whole report as one HTML page, with the explanations of the data sets that have one."""
    from mcframe.report.comparison import page

    return page.as_page(result, explanations)


def as_fragment(result: ResultData) -> str:
    """Write the verdict and the tables as HTML for a notebook."""
    from mcframe.report.page import render_page

    return render_page("notebook.html", result=result, tables=tables)


FORMATS = {
    "table": terminal.as_text,
    "json": text.as_json,
    "csv": text.as_csv,
    "markdown": markdown.as_markdown,
    "latex": latex.as_latex,
    "html": as_page,
}


def render(result: ResultData, name: str) -> str:
    """Write the result as text in that format."""
    if name not in FORMATS:
        raise unknown("format", name, FORMATS)
    return FORMATS[name](result)
