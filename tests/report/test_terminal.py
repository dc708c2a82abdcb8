"""The tables that all commands print."""

import mcframe
from mcframe.report.terminal import definition_text, fields_text, table_text
from mcframe.report.text_table import TextTable


def test_a_table_is_aligned_by_what_a_terminal_shows_and_text_stays_text():
    rows = [("[bold]a", "1.5"), ("松", "10.25"), (":smile:\x1b", "")]
    assert table_text(TextTable.of_rows("Title", ("name", "mean\n%"), rows, "A remark.")).splitlines() == [
        "Title",
        "",
        "              mean",
        "name             %",
        "------------------",
        "[bold]a        1.5",
        "松           10.25",
        r":smile:\x1b",
        "",
        "A remark.",
    ]


def test_no_cell_is_cut_or_wrapped_in_a_narrow_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    long = " ".join(["word"] * 60)
    assert table_text(TextTable.of_rows("", ("a", "b"), [(long, "1")])).endswith(f"\n{long}  1")
    assert fields_text({"a": long, "left out": None}) == f"a         {long}"


def test_a_long_name_gets_a_line_to_itself():
    assert definition_text("rbf", ["One.", "", "Two."], 8) == "  rbf   One.\n        Two."
    assert definition_text("laplace", ["One."], 8) == "  laplace\n        One."


def test_the_first_table_has_the_weakest_classes_and_none_of_the_jargon():
    result = mcframe.compare("vehicle", strategies=["max-wins", "adag"], params={"C": 10, "gamma": 0.1}, folds=2)
    first, row = result.render().split("\n\n")[1], result.results[0]
    recall, name = min(zip(row.recall, result.datasets[0].classes, strict=True))
    assert f"{name} {recall:.0%}" in next(line for line in first.splitlines() if line.startswith("max-wins"))
    assert not any(word in first for word in ("Holm", "kernel", "machines", "±"))
