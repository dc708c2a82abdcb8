"""The columns that matter, the rows that look wrong, and the confidence of each prediction."""

import csv

import numpy as np
import pandas as pd
import pytest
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
    (explained,) = result._run.explanations(result)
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
