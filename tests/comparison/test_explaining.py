"""The columns that matter, the rows that look wrong, and the confidence of each prediction."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import mcframe

WRONG = [11, 150, 222]
FIXED = {"C": 3, "gamma": 0.1}


def planted():
    """Only income and region decide the label, and three clear rows have the wrong one."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 4)).round(3), columns=["age", "income", "visits", "debt"])
    table["region"] = rng.choice(["north", "south", "west"], 400)
    table.loc[WRONG, ["income", "region"]] = 2.0, "north"
    labels = np.where(table.region == "south", "stays", np.where(table.income > 0, "buys", "leaves"))
    labels[WRONG] = "leaves"
    return table, labels


@pytest.mark.parametrize(
    "methods",
    [
        {"strategies": "max-wins", "params": FIXED},
        {"against": LogisticRegression(), "strategies": []},
    ],
)
def test_planted_columns_and_labels_come_out_on_top(methods):
    result = mcframe.compare(*planted(), **methods)
    (explained,) = result._explanations()
    assert {one.column for one in explained.importances[:2]} == {"income", "region"}
    assert explained.importances[1].loss > 0.2 > 0.03 > explained.importances[2].loss
    assert sorted(miss.row - 1 for miss in explained.misses[:3]) == WRONG
    assert "income = 2" in result.render("html")


def test_predictions_have_confidences_and_kept_columns(cli, tmp_path):
    table, labels = planted()
    table.assign(customer=[f"C{i:04}" for i in range(400)], outcome=labels).to_csv(tmp_path / "t.csv", index=False)
    options = "-s", "max-wins,parzen", "-p", "C=3", "-p", "gamma=0.1", "--keep", "customer"
    assert cli("compare", tmp_path / "t.csv", *options, "--predictions", tmp_path / "p.csv").returncode == 0
    rows = list(csv.DictReader((tmp_path / "p.csv").open()))
    assert all(row["customer"] == f"C{int(row['row']) - 1:04}" for row in rows)
    for name in "max-wins", "parzen":
        sure = np.array([float(row[f"{name} confidence"]) for row in rows])
        is_right = np.array([row[name] == row["label"] for row in rows])
        assert sure[is_right].mean() > sure[~is_right].mean()


def test_importances_are_in_the_json_of_the_command(cli, tmp_path):
    table, labels = planted()
    table.assign(outcome=labels).to_csv(tmp_path / "t.csv", index=False)
    found = json.loads(cli("compare", tmp_path / "t.csv", "-s", "adag", "--format", "json").stdout)["importances"]
    assert {one["column"] for one in found[:2]} == {"income", "region"}
    assert [one["dataset"] for one in found] == ["t.csv"] * 5


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_planted_column_is_found_among_thousands(form):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(size=(200, 2000)) * (rng.random((200, 2000)) < 0.02)
    X[:, 1234] = 3 * y + rng.normal(size=200) / 3
    first, second, *_ = mcframe.compare(form(X), y, strategies="adag", folds=2).importances
    assert first.column == "1235"
    assert first.loss > 0.2 > 0.05 > second.loss


def test_ordered_columns_are_shuffled_in_bands():
    rng, y, x = np.random.default_rng(0), np.arange(150) % 3, np.arange(1000)
    X = rng.normal(size=(150, 2)) @ [x / 500, np.cos(x / 200)] + 0.01 * rng.normal(size=(150, 1000))
    X += 0.1 * np.outer(y, np.exp(-(((x - 625) / 8) ** 2)))
    found = mcframe.compare(X, y, strategies="adag", folds=2).importances
    assert (found[0].column, found[0].band) == ("601 to 650", [600, 50])
    assert sum(one.band[1] for one in found) == 1000
    assert found[0].loss > 0.4 > 0.1 > found[1].loss


def test_the_report_opens_with_recall_and_calibration_and_draws_no_single_dot():
    result = mcframe.compare(*planted(), strategies="adag")
    page = result.render("html")
    assert page.index("Recommended") < page.index("recall %") < page.index("right, %") < page.index(">Cost<")
    assert "Held-out scores with" not in page
    points = result._explanations()[0].reliability
    assert sum(point.rows for point in points) == 400
    assert sum(point.rows * abs(point.accuracy - point.probability) for point in points) < 0.05 * 400
