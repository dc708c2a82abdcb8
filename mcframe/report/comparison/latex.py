"""A comparison as one LaTeX float."""

import re
import textwrap
from collections.abc import Iterator

from mcframe.report.comparison import paper, tables
from mcframe.report.latex_text import for_latex, in_any_font, requirements, stand_ins
from mcframe.report.records import ResultData
from mcframe.report.table import Column, Table, aligned
from mcframe.report.wrapping import wrapped

#: Opens a box that is scaled down if it is wider than the text.
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
#: A table with more columns than this spans both columns of a page that has two.
_NARROW = 4
#: The letters in a line of a heading, and of a row's name.
_HEADING_WIDTH, _NAME_WIDTH = 12, 28
#: With more columns, each ± goes below its score, so that the type need not shrink. With more rows, that would
#: overfill a page.
_MOST_SIDE_BY_SIDE, _MOST_DOUBLE_ROWS = 7, 18


def as_latex(result: ResultData) -> str:
    """Write one ``table``, below a comment that names the packages that it needs.

    The recommendation and the causes of failures are for the author, and follow as comments.
    """
    whole = paper.paper_table(result)
    # A list of tables is set before the macros that some letters need are defined.
    title = for_latex(whole.title) if in_any_font(for_latex(whole.title)) else "A comparison of multiclass methods"
    label = "-".join(re.findall(r"[A-Za-z0-9]+", " ".join(data.name for data in result.datasets[:3]))) or "comparison"
    body = [
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption[{title}]{{{for_latex(whole.caption)}}}",
        rf"\label{{tab:{label}}}",
    ]
    for table in whole.tables:
        body += [r"\par\medskip", _SHRINK_TO_FIT, *_tabular(table), "}"]
    if whole.notes:
        body += [r"\par\smallskip", rf"{{\footnotesize\raggedright {for_latex(' '.join(whole.notes))}\par}}"]
    kind = "table*" if max(len(table.columns) for table in whole.tables) > _NARROW else "table"
    lines = [rf"\begin{{{kind}}}", *stand_ins("".join(body)), *body, rf"\end{{{kind}}}"]
    verdict = f"{tables.headline(result.recommendation)}. {tables.reason(result.recommendation)}"
    comments = [
        f"% {line}"
        for remark in (*paper.causes(result), verdict)
        for line in textwrap.wrap(for_latex(remark), 116, break_long_words=False, break_on_hyphens=False)
    ]
    return "\n".join([*requirements("".join(lines)), *lines, *comments]) + "\n"


def _tabular(table: Table) -> Iterator[str]:
    is_double = len(table.columns) > _MOST_SIDE_BY_SIDE and len(table.lines) <= _MOST_DOUBLE_ROWS
    body, endings = [], []
    for row in range(len(table.lines)):
        values = [_value(table, row, k) for k in range(len(table.columns))]
        spreads = [_spread(column, row, padded=not is_double) for column in table.columns]
        if is_double and any(spreads):
            body += [values, spreads]
            endings += [r" \\[-2pt]", r" \\[1pt]"]
        else:
            body.append([value + (spread and r"\," + spread) for value, spread in zip(values, spreads, strict=True)])
            endings.append(r" \\")
    lines = [" & ".join(line) + ending for line, ending in zip(aligned(table, body), endings, strict=True)]
    if table.has_summary:
        lines.insert(-1, r"\midrule")
    yield rf"\begin{{tabular}}{{{''.join(map(_alignment, table.columns))}}}"
    yield from (r"\toprule", " & ".join(map(_heading, table.columns)) + r" \\", r"\midrule", *lines)
    yield from (r"\bottomrule", r"\end{tabular}%")


def _alignment(column: Column) -> str:
    return "c" if column.bold else "r" if column.numeric else "l"


def _heading(column: Column) -> str:
    lines = [part for line in column.heading.split("\n") for part in wrapped(line, _HEADING_WIDTH)]
    return _stacked(lines, _alignment(column))


def _stacked(lines: list[str], alignment: str) -> str:
    if len(lines) == 1:
        return for_latex(lines[0])
    # Without struts, the lines would be spaced by the heights of their letters.
    return rf"\shortstack[{alignment}]{{" + r"\\[-3pt]".join(rf"\strut {for_latex(line)}" for line in lines) + "}"


def _parts(column: Column, row: int) -> tuple[str, str]:
    """Split a cell of scores into the score and what follows its ±. Any other cell stays whole."""
    value, _, spread = column.cells[row].partition(" ± ") if column.bold else (column.cells[row], "", "")
    return value, spread


def _value(table: Table, row: int, k: int) -> str:
    text, _ = _parts(table.columns[k], row)
    source = for_latex(text) if k else _stacked(wrapped(text, _NAME_WIDTH), "l")
    if table.columns[k].numeric:
        source = re.sub(r"(?<![-\w])-(?=\d)", "$-$", source)
    return rf"\textbf{{{source}}}" if table.is_bold(row, k) else source


def _spread(column: Column, row: int, padded: bool) -> str:
    """Set the ± of a score in small type. Neither its mark nor, if padded, its digits move the score out of line."""
    spreads = [_parts(column, other)[1].removesuffix(paper.NOT_CONVERGED) for other in range(len(column.cells))]
    if not spreads[row]:
        return ""
    mark = rf"\rlap{{{for_latex(paper.NOT_CONVERGED)}}}" * column.cells[row].endswith(paper.NOT_CONVERGED)
    padding = r"\phantom{0}" * (max(map(len, spreads)) - len(spreads[row])) * padded
    return rf"{{\scriptsize$\pm${spreads[row]}{mark}{padding}}}"
