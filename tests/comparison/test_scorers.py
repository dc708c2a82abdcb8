"""A scorer goes by the name that it was given, and a class too rare for it is named before the work."""

import json

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import f1_score, get_scorer, log_loss, make_scorer

import mcframe
from mcframe_smo import SMO

X, y = load_iris(return_X_y=True)
NAMES = np.array(["a", "b", "rare"])[y]
OPTIONS = {"strategies": "max-wins", "params": {"C": [1, 10], "gamma": 0.25, "probability": True}}
OF_EVERY_CLASS = ["neg_log_loss", "roc_auc_ovr", "roc_auc_ovo_weighted", "top_k_accuracy"]


@pytest.fixture
def no_training(monkeypatch):
    for method in "solve", "solve_all":
        monkeypatch.setattr(SMO, method, lambda *arguments: pytest.fail("It began to train."))


def write(path, rows):
    path.write_text("p,q,r,s,label\n" + "".join(f"{','.join(map(str, X[n]))},{NAMES[n]}\n" for n in range(rows)))
    return path


@pytest.mark.parametrize("name", ["f1_weighted", "f1_micro", "recall_macro", "roc_auc_ovr", "neg_log_loss"])
def test_a_scorer_is_recorded_by_the_name_given(name, cli, tmp_path):
    options = ["iris", "-s", "parzen", "-p", "gamma=1", "--metric", name, "--format", "json"]
    result = json.loads(cli("compare", *options, "--folds", 2).stdout)
    assert result["settings"]["metric"] == name
    assert json.loads(cli("fit", *options, "-o", tmp_path / "m").stdout)["metric"] == name
    direct = mcframe.compare("iris", strategies="parzen", params={"gamma": 1}, metric=get_scorer(name), folds=2)
    assert result["results"][0]["scores"] == direct.results[0].scores


def test_scorers_of_one_function_have_different_names():
    scorers = [make_scorer(f1_score, average=average, pos_label=None) for average in ("micro", "weighted")]
    names = [mcframe.compare(X, y, strategies="parzen", metric=one, folds=2).settings.metric for one in scorers]
    assert names == ["f1_score(average='micro')", "f1_score(average='weighted')"]


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize("metric", [*OF_EVERY_CLASS, get_scorer("neg_log_loss")])
def test_a_class_of_four_rows_is_refused_by_name(metric):
    with pytest.raises(mcframe.InputError, match=r"'rare' \(4 rows\).* at most 4 folds"):
        mcframe.compare(X[:104], NAMES[:104], metric=metric, **OPTIONS)


@pytest.mark.parametrize("metric", OF_EVERY_CLASS)
@pytest.mark.parametrize("rows", [4, 3])
def test_as_many_folds_as_the_rare_class_has_rows_work(metric, rows):
    (row,) = mcframe.compare(X[: 100 + rows], NAMES[: 100 + rows], metric=metric, folds=rows, **OPTIONS).results
    assert row.status == "ok"
    assert len(row.search) == 2


@pytest.mark.usefixtures("no_training")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": X, "y": NAMES, "test": (X[:100], NAMES[:100])}, "test set has no row of 'rare'"),
        ({"X": X[:100], "y": NAMES[:100], "test": (X, NAMES)}, "training set has no row of 'rare'"),
        # As many classes on each side, so that scikit-learn would silently match the wrong columns.
        ({"X": X[:100], "y": NAMES[:100], "test": (X[50:], NAMES[50:])}, "training set has no row of 'rare'"),
        ({"X": X, "y": NAMES, "groups": np.r_[np.arange(100) % 10, np.arange(50) % 2]}, r"'rare' \(2 groups\)"),
        ({"X": X[:101], "y": NAMES[:101]}, r"'rare' \(1 row\).* Add rows"),
    ],
)
def test_a_class_that_one_side_of_a_split_lacks_is_refused_by_name(options, message):
    with pytest.raises(mcframe.InputError, match=message):
        mcframe.compare(**options, metric="neg_log_loss", **OPTIONS)


def test_a_scorer_that_copes_with_an_absent_class_is_not_refused():
    told = make_scorer(log_loss, response_method="predict_proba", greater_is_better=False, labels=["a", "b", "rare"])
    for metric in ("f1_weighted", told):
        assert mcframe.compare(X[:104], NAMES[:104], metric=metric, **OPTIONS).results[0].status == "ok"


def test_fit_searches_on_the_inner_folds_that_hold_every_class(cli, tmp_path):
    options = ["-s", "parzen", "--metric", "neg_log_loss", "-o", tmp_path / "m"]
    ran = cli("fit", write(tmp_path / "two.csv", 102), *options)
    assert ran.returncode == 0
    assert "2 of the 3 inner folds" in ran.stderr
    ran = cli("fit", write(tmp_path / "one.csv", 101), *options)
    assert ran.returncode == 2
    assert "'rare' (1 row)" in ran.stderr
