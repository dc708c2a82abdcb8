"""Names in any script give LaTeX that compiles."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB, MultinomialNB

import mcframe
from mcframe.report.latex_text import for_latex, requirements, stand_ins

CLASSES = ["γάτα", "Кошка", "猫 ąé"]


@pytest.fixture(scope="module")
def source():
    X, y = load_iris(return_X_y=True)
    return mcframe.compare(
        {"Ελλάς": (X, np.array(CLASSES)[y])},
        strategies="adag",
        params={"C": 1, "gamma": 0.5, "class_weight": dict.fromkeys(CLASSES, 1)},
        against={"Байес": GaussianNB()},
        folds=2,
    ).render("latex")


def test_each_script_gets_its_font_encoding_and_each_letter_a_stand_in(source):
    assert source.startswith(r"% Needs \usepackage{booktabs,graphicx} and \usepackage[LGR,T2A,T1]{fontenc}.")
    assert r"\mcframetext{LGR}{γάτα}:1,\mcframetext{T2A}{Кошка}:1,\mcframetext{T1}{猫} \mcframetext{T1}{ą}é:1" in source
    declared = dict(re.findall(r"^\\mcframestandin\{(.)\}\{(\w+)\}", source, re.MULTILINE))
    assert declared == {letter: f"{ord(letter):04X}" for letter in set(source) - {"é"} if not letter.isascii()}


def test_western_text_needs_no_macro_and_a_flag_keeps_its_hyphens():
    text = for_latex("fre\u0302ne --cache-mb 1–2")
    assert text == "frêne -{}-cache-mb 1--2"
    assert (requirements(text), stand_ins(text)) == ([r"% Needs \usepackage{booktabs,graphicx}."], [])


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
            pytest.skip("needs LaTeX's packages for tables, Greek and Cyrillic")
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
def test_with_the_packages_that_it_names_greek_and_cyrillic_are_set_in_their_fonts(source, tmp_path):
    preamble = "".join(re.findall(r"\\usepackage\S+\}", source.splitlines()[0]))
    log = compiled("pdflatex", preamble + r"\showoutput", source, tmp_path)
    assert re.search(r"\.\\LGR/\S+ g\n", log)  # The place of γ in that encoding.
    assert re.search(r"\.\\T2A/\S+ ", log)
    assert "Missing character" not in log


@pytest.mark.parametrize("preamble", ["", r"\usepackage[LGR,T2A,T1]{fontenc}"])
@pytest.mark.slow
def test_every_european_letter_and_sign_compiles(preamble, tmp_path):
    body = "\n".join(for_latex(chr(code)) for code in (*range(0x530), *range(0x1E00, 0x2400)))
    log = compiled("pdflatex", preamble, "\n".join([*requirements(body), *stand_ins(body), body]), tmp_path)
    assert "Missing character" not in log
