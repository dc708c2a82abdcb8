"""Every format holds every figure, and users' text stays text in all of them."""

import csv
import io
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

import mcframe
from mcframe.report import paper, summary
from mcframe.report.csv_text import columns_as_csv
from mcframe.report.terminal import show

AWKWARD = ["<b>", "[red]", "$x^$", "=1+1", "a|b_*c*&amp;", "\\emph{%}"]


class Page(HTMLParser):
    """The tags, attributes and pieces of text of a page."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture(scope="module")
def result():
    """The awkward words name classes, candidates and data sets."""
    X, _ = load_iris(return_X_y=True)
    y = np.repeat(AWKWARD, 25)
    return mcframe.compare(
        {"<b>[red]$x^$": (X, y), "=1+1": (X[:, :2], y)},
        strategies=["max-wins", "kernel-density"],
        params={"C": [1, 10], "gamma": 0.5, "theta": 2},
        against={name: GaussianNB() for name in AWKWARD},
        folds=2,
    )


def test_the_report_needs_nothing_but_itself_and_shows_names_as_written(result):
    source = result.render("html")
    page = Page(source)
    assert not {"script", "link", "img", "iframe"} & set(page.tags)
    assert all(value.startswith("#") for name, value in page.attributes if name.endswith(("href", "src")))
    assert "<b>[" not in source
    assert source.index("Recommended") < source.index("<svg") < source.index("Repeating this run")
    figures = [Page(svg) for svg in re.findall(r"<svg.*?</svg>", source, re.DOTALL)]
    assert len(figures) == 11
    figures = [
        svg for svg in figures if not any(text.endswith((" lost", "recall %", "right, %")) for text in svg.texts)
    ]
    assert len(figures) == 5
    for name in AWKWARD:
        assert all(any(text.startswith(name) for text in figure.texts) for figure in figures)
    matrix = Page(re.search(r'<table class="grid.*?</table>', source, re.DOTALL)[0])
    assert [matrix.texts.count(name) for name in AWKWARD] == [2] * len(AWKWARD)
    assert "b" not in matrix.tags


def test_the_notebook_view_shows_names_as_written(result):
    assert set(AWKWARD) <= set(Page(result._repr_html_()).texts)


@pytest.mark.parametrize("sets", [1, 2])
def test_markdown_renders_as_tables_of_the_same_cells(result, sets):
    result = replace(result, datasets=result.datasets[:sets])
    page = Page(MarkdownIt("commonmark").enable("table").render(result.render("markdown")))
    expected = summary.sections(result, is_brief=False)[0].tables if sets == 1 else paper.paper_table(result).tables
    assert set(AWKWARD) <= set(page.texts)
    assert page.tags.count("table") == len(expected)
    assert {cell for table in expected for line in table.lines for cell in line} <= set(page.texts)
    assert not {"b", "em", "a"} & set(page.tags)


def test_latex_rows_have_their_columns_and_no_live_character(result):
    text = result.render("latex")
    for columns, body in re.findall(r"\\begin\{tabular\}\{(\w+)\}(.*?)\\end\{tabular\}", text, re.DOTALL):
        rows = [line for line in body.splitlines() if re.search(r"\\\\(\[\S+\])?$", line)]
        assert {len(re.split(r"(?<!\\)&", row)) for row in rows} == {len(columns)}
    assert text.isascii()
    assert r"\$x{\textasciicircum}\$" in text
    assert r"{\textbackslash}emph\{\%\}" in text


def test_csv_has_every_digit_and_no_formula(result):
    lines = list(csv.DictReader(io.StringIO(result.render("csv"))))
    assert [float(line["score"]) for line in lines] == [row.score for row in result.results]
    assert (lines[-3]["dataset"], lines[-3]["name"]) == ("'=1+1", "'=1+1")
    assert min(float(line["difference"] or 0) for line in lines) < 0


@given(st.lists(st.text('=+-@\t\r\n ,"a1.', min_size=1), min_size=1))
def test_any_text_survives_csv_but_for_the_apostrophe_before_a_formula(texts):
    _, *lines = csv.reader(io.StringIO(columns_as_csv({"text": texts}), newline=""))
    assert [cell.removeprefix("'") for (cell,) in lines] == texts
    for (cell,) in lines:
        sign_or_number = cell in ("+", "-") or re.fullmatch(r"\s*[-+][\d., ]*\d[.,]?\s*", cell)
        assert cell.lstrip()[:1] not in tuple("=+-@") or sign_or_number


def test_the_table_shows_markup_as_written_and_spells_out_control_characters(result):
    text = replace(result, recommendation=replace(result.recommendation, reason="\x1b[2J")).render()
    assert all(f"\n{name} " in text for name in AWKWARD)
    assert "\x1b" not in text


@given(st.text("ab類", min_size=1, max_size=90), st.floats(1e-6, 1e7))
def test_the_table_fits_80_columns_and_loses_no_figure(result, name, size):
    costs = dict.fromkeys(("fit_seconds", "predict_seconds", "kernel_values_per_row", "support_vectors"), size)
    rows = [replace(row, **costs) for row in result.results]
    rows[1] = replace(rows[1], name=name)
    changed = replace(result, results=rows)
    text = changed.render()
    assert max(map(cell_len, text.splitlines())) <= 80
    assert not re.search(r" \n|…", text)
    for section in summary.sections(changed):
        assert all(cell in text for table in section.tables for line in table.lines for cell in line[1:])


def test_the_confusion_matrix_holds_the_counts_of_the_recommended_candidate(result):
    name = result.datasets[0].recommendation.name
    row = next(row for row in result.results if row.name == name)
    matrix = Page(re.search(r'<table class="grid.*?</table>', result.render("html"), re.DOTALL)[0])
    assert [int(text) for text in matrix.texts if text.isdigit()] == [n for line in row.confusion for n in line if n]


@pytest.mark.parametrize("width", [30, 45, 60])
def test_a_narrow_terminal_gets_every_score_beside_the_name_of_its_row(result, width):
    console = Console(file=io.StringIO(), width=width)
    show(result, console)
    text = console.file.getvalue()
    assert max(map(cell_len, text.splitlines())) <= width
    for row in result.results:
        assert re.search(rf"^{re.escape(row.name)} .*{100 * row.score:.2f}", text, re.MULTILINE)


def test_many_classes_get_their_commonest_mistakes_for_a_matrix():
    y = np.arange(200) % 50
    X = np.random.default_rng(0).normal(y, 1)[:, None]
    source = mcframe.compare(X, y, strategies="parzen", params={"gamma": 50}, folds=2).render("html")
    assert "commonest mistakes" in source
    assert source.count("<td") < 250


def test_an_unknown_format_or_file_ending_is_refused(result, tmp_path):
    with pytest.raises(mcframe.InputError, match="did you mean 'markdown'"):
        result.render("markdwn")
    with pytest.raises(mcframe.InputError, match="file ending"):
        result.write(tmp_path / "result.pdf")


@pytest.mark.parametrize("cell", ["+", "-", "+1", "-1.5e-3", "-1,5", "-1.234,5", "-12%", "a=b", "O-", "'x"])
def test_csv_leaves_signs_and_numbers_as_written(cell):
    assert list(csv.reader(io.StringIO(columns_as_csv({cell: [cell]})))) == [[cell], [cell]]


@pytest.mark.parametrize("cell", ["=1", "+A1", "-1-1", "@SUM(A1)", "\t=1", "\r=1", " -x", "-2+3|cmd", "＝1"])
def test_csv_guards_a_formula_in_a_header_and_in_a_cell(cell):
    assert list(csv.reader(io.StringIO(columns_as_csv({cell: [cell]}), newline=""))) == [[f"'{cell}"]] * 2


@pytest.mark.parametrize("name", ["table", "json", "markdown", "latex", "html", "__repr__", "_repr_html_"])
def test_no_rendering_for_people_holds_a_control_character(result, name):
    text = json.dumps(result.to_dict() | {"notes": ["<b>"], "command": "<b>"})
    hostile = mcframe.Result.from_dict(json.loads(text.replace("<b>", r"\u001b[2J\u009b\u202e\udc9b")))
    shown = getattr(hostile, name)() if name.startswith("_") else hostile.render(name)
    assert "1b" in shown
    assert not re.search("[\x1b\x9b\u202e\udc9b]", shown)
