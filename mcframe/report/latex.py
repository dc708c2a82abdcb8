"""A comparison as one LaTeX float, which compiles under pdfLaTeX, XeLaTeX and LuaLaTeX whatever its names are."""

import itertools
import re
import textwrap
import unicodedata
from collections.abc import Iterator

from pylatexenc.latexencode import RULE_REGEX, UnicodeToLatexConversionRule, UnicodeToLatexEncoder

from mcframe.report import paper, summary
from mcframe.report.records import ResultData
from mcframe.report.text_table import TextColumn, TextTable, aligned, name_lines
from mcframe.runtime.errors import printable

#: The characters for which pylatexenc's macros compile, by the font encoding that they need. Its other macros need
#: packages or do not exist. Every document has T1, and T2A is there only if the document loads it.
_ENCODINGS = {
    "T1": re.compile("[«»ÐðÞþĄąĐđĘęĮįŊŋŲų‚„]"),
    "T2A": re.compile("[Ѐ-џҐґ]"),
    "any": re.compile("[ -~\xa0-ňŊ-žȘ-țΆΈ-ΊΌΎΏΑ-ΡΣ-ώ–—‘’“”†•…€→−∞≈≠≤≥]"),
}
#: What pylatexenc leaves live, gets wrong, or writes too long for a table that authors edit.
#: The replacements are those of `re.sub`.
_CORRECTIONS = {
    r"[\[\]*]": r"{\g<0>}",  # At the start of a row, these would be read as arguments of the \\ before them.
    r"-(?=-)|[!?`](?=`)|'(?=')|,(?=,)": r"\g<0>{}",  # TeX would join the pair, as it would the hyphens of a flag.
    r"\|": r"\\textbar",
    "Ű": r"\\H{U}",
    "ű": r"\\H{u}",
    "±": r"$\\pm$",
    "–": "--",
}
_ENCODER = UnicodeToLatexEncoder(
    conversion_rules=[
        UnicodeToLatexConversionRule(RULE_REGEX, [(re.compile(old), new) for old, new in _CORRECTIONS.items()]),
        "defaults",
    ],
    unknown_char_warning=False,  # It has no macro for ș, ț and the cedilla, which every engine sets as they are.
)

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
    label = "-".join(re.findall(r"[A-Za-z0-9]+", " ".join(data.name for data in result.datasets[:3]))) or "comparison"
    body = [
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption[{for_latex(whole.title)}]{{{for_latex(whole.caption)}}}",
        rf"\label{{tab:{label}}}",
    ]
    for table in whole.tables:
        body += [r"\par\medskip", _SHRINK_TO_FIT, *_tabular(table), "}"]
    if whole.notes:
        body += [r"\par\smallskip", rf"{{\footnotesize\raggedright {for_latex(' '.join(whole.notes))}\par}}"]
    kind = "table*" if max(len(table.columns) for table in whole.tables) > _NARROW else "table"
    lines = [rf"\begin{{{kind}}}", *body, rf"\end{{{kind}}}"]
    verdict = f"{summary.headline(result.recommendation)}. {summary.reason(result.recommendation)}"
    comments = [
        f"% {line}"
        for remark in (*paper.causes(result), verdict)
        for line in textwrap.wrap(for_latex(remark), 116, break_long_words=False, break_on_hyphens=False)
    ]
    cyrillic = r" and \usepackage[T2A,T1]{fontenc}" if _ENCODINGS["T2A"].search("".join(body)) else ""
    return "\n".join([rf"% Needs \usepackage{{booktabs,graphicx}}{cyrillic}.", *lines, *comments]) + "\n"


def for_latex(text: str) -> str:
    """Escape a user's text, in any script."""
    runs = itertools.groupby(unicodedata.normalize("NFC", printable(text)), _encoding_of)
    return "".join(_escaped("".join(letters), encoding) for encoding, letters in runs)


def _encoding_of(letter: str) -> str | None:
    return next((encoding for encoding, letters in _ENCODINGS.items() if letters.match(letter)), None)


def _escaped(letters: str, encoding: str | None) -> str:
    """Escape a run of letters. A float has no preamble, so TeX itself must test what the document can set.

    A document that chooses its fonts with fontspec gets the letters as they are. The last resort is their code points.
    """
    if encoding == "any":
        return _ENCODER.unicode_to_latex(letters)
    fallback = "".join(rf"[U+{ord(letter):04X}]\allowbreak" for letter in letters)
    if encoding:
        encoded = rf"\fontencoding{{{encoding}}}\selectfont{_ENCODER.unicode_to_latex(letters)}"
        fallback = rf"\ifcsname T@{encoding}\endcsname{encoded}\else{fallback}\fi"
    return rf"{{\ifdefined\setmainfont{{}}{letters}\else{fallback}\fi}}"


def _tabular(table: TextTable) -> Iterator[str]:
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


def _alignment(column: TextColumn) -> str:
    return "c" if column.bold else "r" if column.numeric else "l"


def _heading(column: TextColumn) -> str:
    lines = [
        part for line in column.heading.split("\n") for part in name_lines(line, _HEADING_WIDTH, break_words=False)
    ]
    return _stacked(lines, _alignment(column))


def _stacked(lines: list[str], alignment: str) -> str:
    if len(lines) == 1:
        return for_latex(lines[0])
    # Without struts, the lines would be spaced by the heights of their letters.
    return rf"\shortstack[{alignment}]{{" + r"\\[-3pt]".join(rf"\strut {for_latex(line)}" for line in lines) + "}"


def _parts(column: TextColumn, row: int) -> tuple[str, str]:
    """Split a cell of scores into the score and what follows its ±. Any other cell stays whole."""
    value, _, spread = column.cells[row].partition(" ± ") if column.bold else (column.cells[row], "", "")
    return value, spread


def _value(table: TextTable, row: int, k: int) -> str:
    text, _ = _parts(table.columns[k], row)
    source = for_latex(text) if k else _stacked(name_lines(text, _NAME_WIDTH), "l")
    if table.columns[k].numeric:
        source = re.sub(r"(?<![-\w])-(?=\d)", "$-$", source)
    return rf"\textbf{{{source}}}" if table.is_bold(row, k) else source


def _spread(column: TextColumn, row: int, padded: bool) -> str:
    """Set the ± of a score in small type. Neither its mark nor, if padded, its digits move the score out of line."""
    spreads = [_parts(column, other)[1].removesuffix(paper.NOT_CONVERGED) for other in range(len(column.cells))]
    if not spreads[row]:
        return ""
    mark = r"\rlap{$^\dagger$}" * column.cells[row].endswith(paper.NOT_CONVERGED)
    padding = r"\phantom{0}" * (max(map(len, spreads)) - len(spreads[row])) * padded
    return rf"{{\scriptsize$\pm${spreads[row]}{mark}{padding}}}"
