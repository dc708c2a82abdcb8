"""Names in any script give LaTeX that compiles."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB, MultinomialNB

import mcframe

CLASSES = ["γάτα", "Кошка", "猫 ąé"]


@pytest.fixture(scope="module")
def result():
    X, y = load_iris(return_X_y=True)
    return mcframe.compare(
        {"Ελλάς": (X, np.array(CLASSES)[y])},
        strategies="adag",
        params={"C": 1, "gamma": 0.5, "class_weight": dict.fromkeys(CLASSES, 1)},
        against={"Байес": GaussianNB()},
        folds=2,
    )


@pytest.fixture(scope="module")
def source(result):
    return result.render("latex")


def with_title(result, name):
    """The LaTeX of a data set of that name, which goes in the caption and in the list of tables."""
    rows = [replace(row, dataset=name) for row in result.results]
    return replace(result, results=rows, datasets=[replace(result.datasets[0], name=name)]).render("latex")


def test_the_first_line_names_the_font_encoding_only_for_cyrillic(source):
    assert source.startswith("% Needs \\usepackage{booktabs,graphicx} and \\usepackage[T2A,T1]{fontenc}.\n")
    western = mcframe.compare("iris", strategies="parzen", params={"gamma": 1}, folds=2)
    assert with_title(western, "frêne γ").startswith("% Needs \\usepackage{booktabs,graphicx}.\n")


def test_accents_and_greek_need_no_package_and_a_flag_keeps_its_hyphens(result, caplog):
    source = with_title(result, "fre\u0302ne fű γ --cache-mb 1–2 ș")
    assert r"fr\^ene f\H{u} \ensuremath{\gamma} -{}-cache-mb 1--2 ș" in source
    assert not caplog.records


def compiled(engine, preamble, body, folder):
    """The log of a document, on a second run, which also sets its list of tables."""
    if not shutil.which(engine):
        pytest.skip(f"needs {engine}")
    text = rf"\documentclass{{article}}{preamble}\begin{{document}}\listoftables" + f"\n{body}\n" + r"\end{document}"
    (folder / "paper.tex").write_text(text, encoding="utf-8")
    # Without a PDF, no font has to be drawn.
    command = [engine, "-no-pdf" if engine == "xelatex" else "-draftmode", "-interaction=nonstopmode", "paper.tex"]
    for _ in range(2):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if re.search(r"[Ff]ile `\S+' not found", done.stdout):
            pytest.skip("needs LaTeX's packages for tables and Cyrillic")
        if "reverting to OT1" in done.stdout:
            pytest.skip("needs luaotfload, without which LuaLaTeX has no accented letters")
        assert done.returncode == 0, done.stdout[-2000:]
    return (folder / "paper.log").read_text(errors="replace")


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex", "lualatex"])
@pytest.mark.slow
def test_it_compiles_with_no_font_package_and_drops_no_letter(source, engine, tmp_path):
    assert "Missing character" not in compiled(engine, r"\usepackage{booktabs,graphicx}", source, tmp_path)


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex", "lualatex"])
@pytest.mark.parametrize("outsiders", [0, 4, 12], ids=["side by side", "double rows", "transposed"])
@pytest.mark.slow
def test_the_table_of_several_data_sets_and_its_figure_compile_and_fit_the_page(engine, outsiders, tmp_path):
    X, y = load_iris(return_X_y=True)
    against = {"[$5_a & 10%]": GaussianNB(), "Bayes(with_a_long_argument='猫 #1')": MultinomialNB()}
    result = mcframe.compare(
        {"*a_b & 100% $x$": (X, y), "[Ελλάς] with a name that is too long for one line": (X[:, :2], y)},
        strategies=["adag", "parzen"],
        params={"C": 100, "gamma": 0.5, "max_iter": 1},
        against=against | {f"Bayes {number}": GaussianNB() for number in range(outsiders)},
        folds=2,
    )
    assert {row.status for row in result.results} == {"ok", "not converged", "failed"}
    body = result.render("latex")
    if (engine, outsiders) == ("pdflatex", 0):
        result.write_figures(tmp_path / "figures")
        body += r"\noindent\includegraphics[width=\linewidth]{figures/a-b-100-x-scores}"
    log = compiled(engine, r"\usepackage{booktabs,graphicx}", body, tmp_path)
    assert not re.search("Missing character|Overfull|Float too large", log)


@pytest.mark.slow
def test_with_the_packages_that_it_names_cyrillic_is_set_in_its_font(source, tmp_path):
    preamble = "".join(re.findall(r"\\usepackage\S+\}", source.splitlines()[0]))
    log = compiled("pdflatex", preamble + r"\showoutput", source, tmp_path)
    assert re.search(r"\.\\T2A/\S+ ", log)
    assert "Missing character" not in log


@pytest.mark.parametrize("preamble", ["", r"\usepackage[T2A,T1]{fontenc}"])
@pytest.mark.slow
def test_every_european_letter_and_sign_compiles(preamble, result, tmp_path):
    codes = [*range(0x530), *range(0x1E00, 0x2400)]
    names = [" ".join(map(chr, codes[start : start + 100])) for start in range(0, len(codes), 100)]
    body = "\\clearpage\n".join(with_title(result, name) for name in names)
    assert "Missing character" not in compiled("pdflatex", r"\usepackage{booktabs,graphicx}" + preamble, body, tmp_path)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
@pytest.mark.slow
def test_commands_in_a_name_are_printed_and_not_run(result, tmp_path):
    name = r"[1]\undefined{%}#&$*|<>"
    body = with_title(replace(result, results=[result.results[0], replace(result.results[1], name=name)]), name + "猫")
    compiled("pdflatex", r"\usepackage{booktabs,graphicx}", body, tmp_path)
    subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True, check=True)
    done = subprocess.run(["pdftotext", "-raw", tmp_path / "paper.pdf", "-"], capture_output=True, check=True)
    shown = "".join(done.stdout.decode().split())
    assert (shown.count(name), shown.count(name + "[U+732B]")) == (4, 2)
