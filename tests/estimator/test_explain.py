"""Explanations put the planted columns and words first, and for linear machines sum to the margin."""

import json

import numpy as np
import pandas as pd
import pytest

import mcframe
from given import chunks

LINEAR = {"strategy": "one-vs-rest", "classifier": "linear-svm"}
FILLER = ["please", "could", "you", "the", "my", "today", "now", "help", "with", "and", "about"]
PLANTED = {"refund": "money", "login": "password", "delivery": "parcel"}


def table(seed, n=400):
    """The class is decided by the weight, or by one colour."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 6)), columns=[f"noise{j}" for j in range(6)])
    X["weight"], X["colour"] = random.uniform(0, 100, n).round(), random.choice(["red", "green", "blue", "pink"], n)
    return X, np.where(X.colour == "red", "red one", np.where(X.weight > 50, "heavy", "light"))


def texts(seed, n=240):
    random, labels = np.random.default_rng(seed), list(PLANTED) * (n // 3)
    words = (random.permutation([*random.choice(FILLER, 6), f"{PLANTED[one].title()}!"]) for one in labels)
    return pd.DataFrame({"text": list(map(" ".join, words))}), np.array(labels)


@pytest.mark.parametrize(
    "method",
    [{}, {"kernel": "rbf"}, {"kernel": "poly"}, {"kernel": "rbf", "scale": "learned"}, LINEAR, {"strategy": "ecoc"}],
)
def test_the_planted_column_comes_first_with_the_users_own_value(method):
    model, (X, y) = mcframe.fit(*table(0), **method), table(1, 60)
    found, firsts = model.explain(X), []
    assert [one["predicted"] for one in found] == model.predict(X).tolist()
    for one, label, (_, row) in zip(found, y, X.iterrows(), strict=True):
        column = "colour" if "red one" in (one["predicted"], one["rival"]) else "weight"
        if one["predicted"] == label and abs(row.weight - 50) > 15:
            firsts.append((one["reasons"][0]["column"], one["reasons"][0]["value"]) == (column, row[column]))
    assert np.mean(firsts) >= 0.9


@pytest.mark.parametrize("data", [table, texts])
@pytest.mark.parametrize("method", [LINEAR, {"classifier": "linear-svm"}, {"kernel": "linear"}])
def test_linear_effects_sum_to_the_margin(data, method):
    model, X = mcframe.fit(*data(0), **method), data(1, 12)[0]
    rows, classes = np.vstack([chunk.X for chunk in chunks(X, model)]), model.classes_.tolist()
    rows = model.encoding.transform(rows)
    for i, one in enumerate(model.explain(X)):
        a, b = classes.index(one["predicted"]), classes.index(one["rival"])
        scores = model.estimator.decision_function(rows)[i]
        margin = scores[a] - scores[b] if "strategy" in method else model.estimator.margins(rows)[i, a, b]
        assert one["margin"] == pytest.approx(margin)
        assert one["base"] + sum(reason["effect"] for reason in one["reasons"]) == pytest.approx(margin)


@pytest.mark.parametrize("beside_numbers", [False, True])
def test_the_planted_word_comes_first(beside_numbers):
    (X, y), (new, truth) = texts(0), texts(1, 30)
    X, new = (own.assign(size=np.arange(len(own)) % 7 / 7) if beside_numbers else own for own in (X, new))
    found = mcframe.fit(X, y, text=["text"]).explain(new)
    assert [one["reasons"][0]["word"] for one in found] == [PLANTED[label] for label in truth]


def test_the_nearest_are_training_rows_with_their_own_labels():
    for (X, y), method in (table(0), {}), (table(0), {"kernel": "rbf"}), (texts(0), {}):
        model = mcframe.fit(X, y, **method)
        row = int(getattr(model.estimator, "support_", [5])[0])
        nearest = model.explain(X[row : row + 1])[0]["nearest"]
        assert (nearest[0]["row"], nearest[0]["distance"]) == (row + 1, pytest.approx(0, abs=2e-3))
        assert [one["label"] for one in nearest] == [y[one["row"] - 1] for one in nearest]
        assert [one["distance"] for one in nearest] == sorted(one["distance"] for one in nearest)


def test_the_command_gives_the_same_as_a_table_and_as_json(cli, tmp_path):
    (X, y), rows, path = table(0), tmp_path / "rows.csv", tmp_path / "model"
    X.assign(weight=X.weight.map("{:g} kg".format), label=y).to_csv(rows, index=False)
    mcframe.save(model := mcframe.fit(rows), path)
    found = json.loads(cli("explain", path, rows, "--rows", "2,4-5", "--format", "json").stdout)["rows"]
    expected = model.explain(rows)
    assert [(one["row"], one["rival"], one["margin"]) for one in found] == [
        (k, expected[k - 1]["rival"], pytest.approx(expected[k - 1]["margin"])) for k in (2, 4, 5)
    ]
    shown = cli("explain", path, rows).stdout
    assert shown.count("Row ") == 10
    assert " kg " in shown
    assert [cli("explain", path, rows, "--rows", bad).returncode for bad in ("0", "x", "5-2", "401")] == [2] * 4
