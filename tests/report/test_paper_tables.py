"""Several data sets give one table that a paper can keep, and long names break no table."""

import re
from dataclasses import replace

import pytest
from rich.cells import cell_len
from sklearn.naive_bayes import GaussianNB, MultinomialNB

import mcframe

FOREST = "RandomForestClassifier(n_estimators=3, max_depth=12)"
FIXED = {"C": 1, "gamma": 0.125}


@pytest.fixture(scope="module")
def result():
    return mcframe.compare(
        ["iris", "wine", "glass"],
        strategies=["max-wins", "lazy-wins", "parzen"],
        params=FIXED,
        against={FOREST: f"sklearn.ensemble.{FOREST}", "broken": MultinomialNB()},
        folds=3,
    )


def markdown_cells(result):
    lines = [line for line in result.render("markdown").splitlines() if line.startswith("|")]
    head, _, *body = ([cell.strip().replace(r"\_", "_") for cell in line.strip("|").split("|")] for line in lines)
    return head, {line[0]: dict(zip(head[1:], line[1:], strict=True)) for line in body}


def test_markdown_is_one_table_of_scores_with_intervals_the_best_in_bold_and_mean_ranks(result):
    head, cells = markdown_cells(result)
    assert head == ["Data set", "max-wins", "lazy-wins", "parzen", FOREST, "broken"]
    assert list(cells) == ["iris", "wine", "glass", "Mean rank"]
    scored = [row for row in result.results if row.score is not None]
    for row in scored:
        text = f"{100 * row.score:.2f} ± {100 * max(row.score - row.interval[0], row.interval[1] - row.score):.2f}"
        best = max(other.score for other in scored if other.dataset == row.dataset)
        assert cells[row.dataset][row.name] == (f"**{text}**" if row.score == best else text)
    for name, rank in result.ranking.mean_ranks.items():
        is_first = rank == min(result.ranking.mean_ranks.values())
        assert cells["Mean rank"][name] == (f"**{rank:.2f}**" if is_first else f"{rank:.2f}")
    assert [line["broken"] for line in cells.values()] == ["failed"] * 3 + ["–"]
    assert result.render("markdown").count("Negative values") == 1


def test_latex_is_one_float_with_the_same_figures_and_the_advice_in_comments(result):
    source = result.render("latex")
    assert len(re.findall(r"\\begin\{table\*?\}", source)) == source.count(r"\begin{tabular}") == 1
    body = source[source.index(r"\midrule") : source.index(r"\bottomrule")]
    cells = "|".join(cell for line in markdown_cells(result)[1].values() for cell in line.values())
    assert re.findall(r"\d+\.\d+", body) == re.findall(r"\d+\.\d+", cells)
    assert re.findall(r"\\textbf\{(.*?)\}", body) == re.findall(r"\*\*(\d+\.\d+)", cells)
    assert r"{Accuracy (\%) of 5 classifiers on 3 data sets, measured by stratified 3-fold cross-validation." in source
    shown = "\n".join(line for line in source.splitlines() if not line.startswith("%"))
    assert "Friedman" in shown
    assert re.search(r"RandomForestClassifier\S+ \(n\\_estimators=3,\S+ max\\_depth=12\)", shown)
    for advice in ("Recommended", "ValueError"):
        assert advice in source
        assert advice not in shown


def test_the_caption_says_how_each_data_set_was_split(result):
    iris, wine, glass = result.datasets
    mixed = replace(result, datasets=[replace(iris, folds=None), replace(wine, repeats=2), replace(glass, repeats=2)])
    assert "by 2 repeats of stratified 3-fold cross-validation (iris: on a fixed test set)." in mixed.render("markdown")


def test_a_score_that_did_not_converge_is_marked_and_never_bold(result):
    rows = [replace(row, status="not converged", score=1.0) if row.name == "parzen" else row for row in result.results]
    datasets = [replace(data, best="max-wins") for data in result.datasets]
    changed = replace(result, results=rows, datasets=datasets)
    assert re.fullmatch(r"100\.00 ± \S+†", markdown_cells(changed)[1]["iris"]["parzen"])
    assert "† A fit did not converge" in changed.render("markdown")


def test_many_candidates_become_the_rows_and_long_names_of_one_class_stay_apart():
    against = {f"GaussianNB(var_smoothing=1e-{n})": GaussianNB(var_smoothing=10.0**-n) for n in range(1, 12)}
    result = mcframe.compare(["iris", "wine"], strategies="parzen", params={"gamma": 1}, against=against, folds=2)
    head, cells = markdown_cells(result)
    assert head == ["Classifier", "iris", "wine", "Mean rank"]
    assert list(cells) == ["parzen", *against]
    assert all(name.partition("(")[2] in result.render() for name in against)


@pytest.mark.parametrize("name", [FOREST, "a forest that has a very long name and no arguments at all"])
@pytest.mark.parametrize(("data", "tables"), [(["iris"], 3), (["iris", "wine"], 8)])
def test_a_long_name_splits_no_table_in_the_terminal(name, data, tables):
    strategies = ["one-vs-rest", "max-wins", "lazy-wins", "kernel-density"]
    params = {"C": 100, "gamma": 0.015625, "theta": 2}
    text = mcframe.compare(data, strategies=strategies, params=params, against={name: GaussianNB()}, folds=2).render()
    assert len(re.findall(r"^-+$", text, re.MULTILINE)) == tables
    assert max(map(cell_len, text.splitlines())) <= 80
    # The name goes on in indented lines, below the figures of its row.
    rows = re.findall(rf"^({name[:8]}.*?) +[-+]?\d.*\n((?:  \S.*\n)+)", text, re.MULTILINE)
    assert len(rows) >= 2
    assert {re.sub(r"[\s*]", "", start + rest) for start, rest in rows} == {name.replace(" ", "")}
