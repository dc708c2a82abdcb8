"""Every figure of the report as an SVG and a PDF file, from Python and from the command's outputs."""

import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB, MultinomialNB

import mcframe
from mcframe.cli.compare_outputs import Outputs

#: No font has a letter that Unicode has not assigned.
NAMES = ["<b>&$x^$", "_Кошка", "a\u0378%", "_$5 & 10%$"]
X, y = load_iris(return_X_y=True)


@pytest.fixture(scope="module")
def result():
    return mcframe.compare(
        {"../a $b$": (X, y), "A_B": (X[:, :2], y)},
        strategies="adag",
        params={"C": [1, 10], "gamma": 0.5},
        against={name: GaussianNB() for name in NAMES} | {"broken": MultinomialNB()},
        folds=2,
    )


@pytest.fixture(scope="module")
def small():
    return mcframe.compare("iris", strategies="parzen", params={"gamma": 1}, folds=2)


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper") / "new" / "figures"
    written = result.write_figures(folder)
    assert sorted(written) == sorted(path for path in folder.parents[1].rglob("*") if path.is_file())
    return folder


def texts(path):
    return ["".join(text.itertext()).strip("\u200b") for text in ElementTree.parse(path).findall(".//{*}text")]


def test_each_figure_has_both_files_under_a_safe_name_of_its_own(folder):
    kinds = ["recall", "calibration", "scores", "cost", "importance"]
    stems = ["ranks", *(f"{data}-{kind}" for data in ("a-b", "A-B-2") for kind in kinds)]
    assert {path.name for path in folder.iterdir()} == {f"{stem}.{end}" for stem in stems for end in ("svg", "pdf")}
    for path in folder.glob("*.pdf"):
        assert b"/FontFile2" in path.read_bytes()
        assert b"/Type3" not in path.read_bytes()


def test_an_svg_shows_names_as_written(folder):
    for stem in ("ranks", "a-b-scores", "a-b-cost"):
        shown = texts(folder / f"{stem}.svg")
        assert all(any(text.startswith(name) for text in shown) for name in NAMES)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
@pytest.mark.parametrize("kind", ["scores", "cost"], ids=["ticks", "legend"])
def test_a_pdf_shows_names_as_written_and_a_letter_that_the_font_lacks_by_its_code_point(folder, kind):
    done = subprocess.run(["pdftotext", folder / f"a-b-{kind}.pdf", "-"], capture_output=True, check=True)
    assert {"<b>&$x^$", "_Кошка", "a[U+0378]%"} <= set(done.stdout.decode().split())


def test_a_loaded_result_gives_the_same_files_and_other_files_stay(small, tmp_path):
    (tmp_path / "mine.pdf").write_text("mine")
    first = {path: path.read_bytes() for path in small.write_figures(tmp_path) if "calibration" not in path.name}
    loaded = mcframe.Result.from_dict(small.to_dict())
    assert {path: path.read_bytes() for path in loaded.write_figures(tmp_path)} == first
    assert (tmp_path / "mine.pdf").read_text() == "mine"


def test_nothing_is_written_if_a_figure_cannot_be_drawn_or_its_name_is_taken(small, tmp_path, monkeypatch):
    (tmp_path / "iris-recall.pdf").mkdir()
    with pytest.raises(mcframe.InputError, match="is a folder"):
        small.write_figures(tmp_path)
    monkeypatch.setattr(Figure, "savefig", lambda *arguments, **options: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        small.write_figures(tmp_path / "new")
    assert [path.name for path in tmp_path.iterdir()] == ["iris-recall.pdf"]


def test_a_result_with_no_score_has_no_figure(small, tmp_path):
    with pytest.raises(mcframe.InputError, match="No candidate has a score"):
        replace(small, results=[replace(small.results[0], score=None)]).write_figures(tmp_path)


def test_the_names_of_files_are_short_and_distinct(tmp_path):
    data = dict.fromkeys(["a/b", "A b", "a-b-2", "..", "猫" * 99], (X, y))
    result = mcframe.compare(data, strategies="parzen", params={"gamma": 1}, folds=2)
    written = mcframe.Result.from_dict(result.to_dict()).write_figures(tmp_path)
    stems = [path.name.removesuffix("-recall.svg") for path in written if path.name.endswith("-recall.svg")]
    assert stems == ["a-b", "A-b-2", "a-b-2-2", "unnamed", "猫" * 26]


def test_the_command_writes_the_figures_unless_it_was_interrupted(small, tmp_path, capsys):
    outputs = Outputs("csv", None, None, None, str(tmp_path / "figures"))
    outputs.check(["iris"])
    outputs.deliver(replace(small, interrupted=True))
    assert not list(tmp_path.iterdir())
    assert outputs.deliver(small)
    assert len(list((tmp_path / "figures").iterdir())) == 6


@pytest.mark.parametrize(
    ("figures", "report", "message"),
    [
        ("data.csv", None, "'data.csv' is not a folder"),
        ("data.csv/figures", None, "'data.csv' is not a folder"),
        ("", None, "is empty"),
        ("-", None, "takes the name of a folder"),
        ("out", "out", "as a folder, and --report as a file"),
        (".", "ranks.svg", "could overwrite --report"),
    ],
)
def test_a_folder_that_would_fail_is_refused_before_the_work(figures, report, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").touch()
    with pytest.raises(mcframe.InputError, match=message):
        Outputs("table", report, None, None, figures).check(["data.csv"])
