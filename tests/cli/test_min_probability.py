"""``predict --min-probability`` leaves doubtful rows unanswered, and scores the rest."""

import io

import numpy as np
import pandas as pd
import pytest

import mcframe
from oracles import blobs


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = blobs(3, rows=70, spread=2)
    frame = pd.DataFrame(X, columns=list("abc"))
    frame.assign(kind=y).to_csv("rows.csv", index=False)
    frame.to_csv("unlabelled.csv", index=False)
    model = mcframe.fit("rows.csv", target="kind", params={"C": 1, "gamma": 0.3, "probability": True})
    mcframe.save(model, "model")
    return model


def test_coverage_and_accuracy_are_those_of_the_sure_rows(cli, model):
    sure, predicted = model.predict_proba("rows.csv").max(axis=1) >= 0.7, model.predict("rows.csv")
    right = predicted == pd.read_csv("rows.csv", dtype=str)["kind"]
    assert 0.2 < sure.mean() < 0.9
    for name, flags in ("rows.csv", []), ("unlabelled.csv", ["--probabilities"]):
        done = cli("predict", "model", name, "--min-probability", 0.7, *flags)
        written = pd.read_csv(io.StringIO(done.stdout), dtype=str, keep_default_na=False)
        assert written["predicted"].tolist() == np.where(sure, predicted, "").tolist()
        assert written.shape[1] == (4 if flags else 1)
        assert f"Coverage: {sure.mean():.2%}, {sure.sum()} of 210 rows" in done.stderr
        assert (f"accuracy {right[sure].mean():.2%} on {sure.sum()} labelled" in done.stderr) == (not flags)


def test_no_answer_at_all_gives_no_score(cli, model):
    done = cli("predict", "model", "rows.csv", "--min-probability", 1)
    assert (done.returncode, done.stdout.count("\n"), "Score" in done.stderr) == (0, 211, False)


def test_a_percentage_or_a_model_without_probabilities_is_refused(cli, model):
    assert "0.9 for 90%" in cli("predict", "model", "rows.csv", "--min-probability", 90).stderr
    mcframe.save(mcframe.make().fit(*blobs()), "plain")
    assert "mcframe fit -s max-wins" in cli("predict", "plain", "rows.csv", "--min-probability", 0.5).stderr
