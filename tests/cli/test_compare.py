"""``mcframe compare``, as a user runs it."""

import csv
import json
import sys

import numpy as np
import pytest
from sklearn.datasets import load_iris

import mcframe
from mcframe.comparison.scheduler import execute
from mcframe.runtime import progress

QUICK = ("-s", "max-wins,adag", "-p", "C=10", "-p", "gamma=0.25")
X, y = load_iris(return_X_y=True)
NAMES = np.array(["<b>", "[red]", "=1+1"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, rows in {"train.csv": slice(0, None, 2), "test.csv": slice(1, None, 2)}.items():
        lines = [f"{label},{','.join(map(str, row))}" for row, label in zip(X[rows], NAMES[y[rows]], strict=True)]
        (tmp_path / name).write_text("\n".join(["kind,a,b,c,d", *lines]) + "\n")
    return tmp_path


def test_the_default_table_names_every_strategy_and_recommends_one(cli):
    done = cli("compare", "iris", "--folds", 2)
    assert done.returncode == 0
    for name in ("one-vs-rest", "max-wins", "ddag", "adag", "kernel-density"):
        assert done.stdout.count(f"\n{name} ") >= 2
    assert "parzen" not in done.stdout
    assert "* Recommended: " in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80


def test_json_is_what_python_gives_with_the_same_arguments(cli):
    flags = ("--folds", 3, "--repeats", 2, "--seed", 4, "--scale", "minmax", "--metric", "mcc", "--margin", 0.05)
    found = json.loads(cli("compare", "wine", *QUICK, *flags, "--sample", 90, "--format", "json").stdout)
    options = {"folds": 3, "repeats": 2, "seed": 4, "scale": "minmax", "metric": "mcc", "margin": 0.05, "sample": 90}
    params = {"C": [10], "gamma": [0.25]}
    expected = mcframe.compare("wine", strategies=["max-wins", "adag"], params=params, **options).to_dict()
    for own in found, expected:  # The advice on saving is a command in one, and Python in the other.
        assert all(part["recommendation"].pop("command") for part in (own, own["datasets"][0]))
    for key in ("schema", "comparisons", "recommendation", "datasets", "settings"):
        assert found[key] == expected[key]
    assert found["command"].startswith("mcframe compare wine -s max-wins,adag")


def test_a_test_file_gives_counts_predictions_a_report_and_a_model_of_the_training_rows(cli, folder):
    files = ("--predictions", "p.csv", "--report", "r.html", "--save", "m.model")
    done = cli("compare", "train.csv", "--test", "test.csv", "--target", "kind", *QUICK, *files)
    assert done.returncode == 0
    assert "won:lost" in done.stdout
    lines = list(csv.DictReader((folder / "p.csv").read_text().splitlines()))
    assert [int(line["row"]) for line in lines] == list(range(1, 76))
    assert lines[-1]["label"] == "'=1+1"
    assert mcframe.load("m.model").predict(X[1::2]).tolist() == [line["adag"].lstrip("'") for line in lines]
    assert "mcframe compare train.csv --test test.csv" in (folder / "r.html").read_text()


def test_an_external_classifier_comes_from_the_working_folder_and_a_strategy_is_saved_in_its_place(cli, folder):
    (folder / "own_models.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\ndef bayes(): return GaussianNB()"
    )
    weak = ("-s", "parzen", "-p", "gamma=1e-300")
    done = cli("compare", "iris", *weak, "--against", "own_models.bayes", "--save", "m.model")
    assert done.returncode == 0
    assert "Recommended: bayes" in done.stdout
    assert "saved instead" in done.stderr
    assert type(mcframe.load("m.model").estimator.strategy_).__name__ == "Parzen"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--report", "nowhere/r.html"), "no folder"),
        (("--predictions", "train.csv"), "would overwrite the data"),
        (("--report", "x", "--save", "./x"), "would overwrite --report"),
        (("--predictions", "-"), "name of a file"),
        (("iris", "--save", "m"), "one data set"),
        (("--format", "xml"), "Unknown format"),
        (("-s", "adga"), "did you mean 'adag'"),
        (("-p", "C"), "NAME=VALUE"),
        (("-s", "kernel-density", "-k", "poly"), "density kernel"),
        (("--against", "no_such_module.Model"), "cannot be imported"),
        (("--test", "absent.csv"), "absent.csv"),
    ],
)
def test_wrong_input_is_refused_before_the_work(cli, monkeypatch, arguments, message):
    monkeypatch.setattr("mcframe.comparison.compare.execute", lambda *_: pytest.fail("The work began."))
    done = cli("compare", "train.csv", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr.splitlines()[-1]


def test_an_output_that_fails_loses_neither_the_result_nor_the_other_outputs(cli, folder, monkeypatch):
    def run_and_remove(*arguments):
        (folder / "gone").rmdir()
        return execute(*arguments)

    (folder / "gone").mkdir()
    monkeypatch.setattr("mcframe.comparison.compare.execute", run_and_remove)
    done = cli("compare", "iris", *QUICK, "--predictions", "gone/p.csv", "--save", "m.model")
    assert done.returncode == 1
    assert "Recommended" in done.stdout
    assert "--predictions failed" in done.stderr
    assert (folder / "m.model").exists()


def test_a_closed_stdout_still_leaves_the_files(folder, monkeypatch):
    from mcframe.cli.compare_outputs import Outputs

    def closed(text):
        raise BrokenPipeError

    monkeypatch.setattr("mcframe.cli.compare_outputs.print_text", closed)
    result = mcframe.compare("iris", strategies="parzen", params={"gamma": 1})
    with pytest.raises(BrokenPipeError):
        Outputs("csv", None, "p.csv", None).deliver(result)
    assert len((folder / "p.csv").read_text().splitlines()) == 151


def test_if_all_fail_the_causes_are_shown_and_the_status_is_1(cli, folder):
    overflow = ("-s", "adag,ddag", "-k", "poly", "-p", "gamma=1e60", "-p", "degree=8", "-p", "C=1")
    done = cli("compare", "iris", *overflow, "--report", "r.html")
    assert done.returncode == 1
    assert "adag, ddag (failed)" in done.stdout
    assert "No recommendation" in (folder / "r.html").read_text()


def test_ctrl_c_prints_what_had_finished_and_keeps_earlier_files(cli, folder, monkeypatch):
    def interrupted(*arguments):
        outcomes = execute(*arguments)
        outcomes.measurements = {cell: m for cell, m in outcomes.measurements.items() if cell[2] == 0}
        outcomes.interrupted = True
        return outcomes

    (folder / "r.html").write_text("earlier")
    monkeypatch.setattr("mcframe.comparison.compare.execute", interrupted)
    done = cli("compare", "iris", *QUICK, "--report", "r.html")
    assert done.returncode == 130
    assert "Recommended: max-wins" in done.stdout
    assert "adag (skipped): Interrupted" in done.stdout
    assert (folder / "r.html").read_text() == "earlier"


def test_a_long_run_gives_its_estimate_where_stderr_is_no_terminal(cli, monkeypatch):
    now = [0.0]

    def slow(plan, execution, report):
        for now[0], share in ((1, 0.01), (11, 0.02)):
            report(share, "")
        return execute(plan, execution, lambda share, what: None)

    forecast = progress.Forecast
    monkeypatch.setattr(progress, "Forecast", lambda advice: forecast(advice, lambda: now[0]))
    monkeypatch.setattr("mcframe.comparison.compare.execute", slow)
    done = cli("compare", "iris", *QUICK)
    assert "2% done, with about 16 min to go" in done.stderr
    assert "--sample" in done.stderr
