import json

import pytest

import mcframe


def test_it_writes_the_model_that_it_describes(cli, tmp_path):
    path = tmp_path / "wine.mcframe"
    done = cli(
        "fit", "wine", "-o", path, "-s", "adag", "-k", "poly", "-p", "C=0.001,10", "-p", "gamma=0.1", "--format", "json"
    )
    assert done.returncode == 0, done.stderr
    summary, model = json.loads(done.stdout), mcframe.load(path)
    assert (summary["strategy"], summary["kernel"], summary["rows"]) == ("adag", "poly", 178)
    assert summary["params"] == {"gamma": 0.1, "C": 10}
    assert 0.9 < summary["search_score"] <= 1
    assert summary["support_vectors"] == model.estimator.support_.size
    assert summary["classes"] == model.classes_.tolist()
    assert (repr(model.estimator.strategy_), model.estimator.classifier.C) == ("ADAG(probability=True)", 10)


def test_a_customary_test_set_is_left_out_with_a_note(cli, tmp_path):
    done = cli("fit", "vowel", "-o", tmp_path / "m", "-p", "C=1", "-p", "gamma=0.1")
    assert "first 528 rows" in done.stderr
    assert "528 rows, 9 features, 11 classes" in done.stdout
    assert "max-wins, rbf, gamma=0.1, C=1" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "probability=2"], "True or False"),
        (["-s", "adag,ddag"], "compare picks"),
        (["-s", "parzen", "-k", "poly"], "density kernel"),
        (["-p", "gama=1"], "did you mean 'gamma'"),
        (["-o", "no/such/folder/model"], "no folder"),
        (["--format", "yaml"], "Unknown format"),
    ],
)
def test_wrong_options_are_refused_before_the_data_is_read(cli, tmp_path, arguments, cause):
    done = cli("fit", tmp_path / "absent.csv", "-o", tmp_path / "m", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_model_never_replaces_the_data(cli, tmp_path):
    (data := tmp_path / "data.csv").write_text("x,y\n1,a\n2,b\n")
    done = cli("fit", data, "-o", data)
    assert done.returncode == 2
    assert "would replace" in done.stderr
    assert data.read_text() == "x,y\n1,a\n2,b\n"
