"""`mcframe.fit`, and a `Model` in scikit-learn's tools, on raw data frames and dicts."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import mcframe
from mixed_table import mixed_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FRAME, LABELS = mixed_table()
FIXED = {"C": 3, "gamma": 0.2}


@pytest.fixture(scope="module")
def model():
    return mcframe.fit(FRAME, LABELS, params=FIXED)


def test_fit_gives_the_model_of_the_command(cli, tmp_path):
    FRAME.assign(kind=LABELS, extra=np.arange(300) % 7).to_csv(path := tmp_path / "rows.csv", index=False)
    flags = ["--target", "kind", "--ignore", "extra", "-s", "ddag", "--scale", "minmax", "--seed", "2"]
    assert cli("fit", path, "-o", tmp_path / "model", *flags).returncode == 0
    options = {"strategy": "ddag", "scale": "minmax", "seed": 2}
    expected = mcframe.load(tmp_path / "model").decision_function(path)
    for twin in mcframe.fit(path, target="kind", ignore=["extra"], **options), mcframe.fit(FRAME, LABELS, **options):
        np.testing.assert_array_equal(twin.decision_function(path), expected)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((FRAME,), {}, "Give rows and labels as X and y"),
        ((FRAME,), {"target": "colour"}, "target= is for a file"),
        (("iris", LABELS), {}, "leave y out"),
        (("iris",), {"strategy": ["adag", "ddag"]}, "one strategy"),
    ],
)
def test_fit_refuses_what_it_cannot_use(arguments, options, message):
    with pytest.raises(mcframe.InputError, match=message):
        mcframe.fit(*arguments, **options)


@pytest.mark.parametrize(("scale", "scaler"), [("standard", StandardScaler()), ("minmax", MinMaxScaler((-1, 1)))])
def test_cross_validation_learns_the_encoding_anew_as_a_pipeline_does(scale, scaler):
    numbers, texts = ["income", "age in years"], ["colour", "label", "member"]
    columns = (make_pipeline(SimpleImputer(), scaler), numbers), (OneHotEncoder(handle_unknown="ignore"), texts)
    peer = make_pipeline(make_column_transformer(*columns), SVC(**FIXED, break_ties=True, tol=1e-6))
    few = FRAME["colour"] != "teal"  # The model starts without one category, and from rows of another scale.
    start = mcframe.fit(FRAME[few].assign(income=1.5), LABELS[few], scale=scale, params=FIXED | {"tol": 1e-6})
    ours, theirs = (cross_val_predict(one, FRAME, LABELS, cv=3) for one in (start, peer))
    np.testing.assert_array_equal(ours, theirs)


def test_a_clone_is_unfitted_and_fitting_it_leaves_the_original_alone(model):
    before, copy = model.decision_function(FRAME), clone(model)
    assert is_classifier(copy)
    assert "not fitted" in repr(copy)
    with pytest.raises(NotFittedError):
        copy.predict(FRAME)
    np.testing.assert_array_equal(copy.fit(FRAME.assign(answer=LABELS), LABELS).decision_function(FRAME), before)
    assert copy.fit(FRAME[["colour", "member"]], LABELS).feature_names_in_.tolist() == ["colour", "member"]
    np.testing.assert_array_equal(model.decision_function(FRAME), before)


def test_scikit_learns_tools_take_it_with_raw_frames(model):
    importance = permutation_importance(model, FRAME, LABELS, random_state=0).importances_mean
    by_name = dict(zip(FRAME.columns, importance, strict=True))
    assert by_name["colour"] > 0.1 > 0.05 > by_name["label"]
    assert cross_val_score(model, FRAME, LABELS).mean() > 0.7
    assert GridSearchCV(model, {"estimator__C": [1e-4, 3]}).fit(FRAME, LABELS).best_params_ == {"estimator__C": 3}
    assert CalibratedClassifierCV(model).fit(FRAME, LABELS).score(FRAME, LABELS) > 0.7


@pytest.mark.parametrize("prefit", [True, False])
def test_mapie_gives_sets_that_cover(prefit):
    from mapie.classification import SplitConformalClassifier

    model = mcframe.fit(FRAME, LABELS, params=FIXED | {"probability": True})
    wrapper = SplitConformalClassifier(model, confidence_level=0.9, prefit=prefit)
    (wrapper if prefit else wrapper.fit(FRAME, LABELS)).conformalize(*mixed_table(600, seed=1))
    new, truth = mixed_table(1000, seed=2)
    sets = wrapper.predict_set(new)[1][:, :, 0]
    assert 0.86 < sets[np.arange(1000), model.classes_.searchsorted(truth)].mean() < 0.94


@pytest.mark.parametrize("columns", [["note"], ["note", "size"], ["code", "size"]])
def test_mapie_takes_a_model_of_text_or_of_categories_that_are_numbers(columns):
    from mapie.classification import SplitConformalClassifier

    rng, y = np.random.default_rng(0), np.arange(900) % 3
    hints = np.where(rng.random(900) < 0.7, y, rng.integers(0, 3, 900))
    notes = [f"we saw {['a fox', 'the whale', 'two owls'][hint]} on day {rng.integers(50)}" for hint in hints]
    rows = pd.DataFrame({"note": notes, "code": pd.Categorical(10 * hints + 5), "size": rng.normal(size=900)})[columns]
    model = mcframe.fit(rows[:150], y[:150], text=columns[: "note" in columns], params={"C": 1, "probability": True})
    wrapper = SplitConformalClassifier(model, confidence_level=0.9).conformalize(rows[150:500], y[150:500])
    assert 0.85 < wrapper.predict_set(rows[500:])[1][np.arange(400), y[500:], 0].mean() < 0.96
    with pytest.raises(mcframe.InputError):
        model.predict(np.zeros((2, len(columns))))


def test_the_score_matches_numbers_to_the_labels_of_a_file(tmp_path):
    numbers = np.unique(LABELS, return_inverse=True)[1]
    FRAME.assign(kind=numbers).to_csv(tmp_path / "rows.csv", index=False)
    model = mcframe.fit(tmp_path / "rows.csv", target="kind", params=FIXED)
    expected = np.mean(model.predict(FRAME) == numbers.astype(str))
    assert model.score(FRAME, numbers) == model.score(FRAME, numbers * 1.0) == expected > 0.8
    with pytest.warns(UserWarning, match="None of these labels"):
        assert model.score(FRAME, LABELS) == 0


def test_dicts_are_read_as_the_rows_of_a_frame(model):
    rows, expected = json.loads(FRAME.to_json(orient="records", double_precision=15)), model.decision_function(FRAME)
    for given in rows, FRAME.to_dict("records"), FRAME.to_dict("list"):
        np.testing.assert_allclose(model.decision_function(given), expected, atol=1e-9)
    for number, row in enumerate(rows[:30]):
        shuffled = {"request id": [1, 2]} | {name: row[name] for name in sorted(row)}
        np.testing.assert_allclose(model.decision_function(shuffled), expected[[number]], atol=1e-9)
    np.testing.assert_array_equal(mcframe.fit(rows, LABELS, params=FIXED).predict(rows), model.predict(FRAME))


ROW = FRAME.iloc[0].to_dict()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({name.replace("income", "incme"): value for name, value in ROW.items()}, "rename 'incme'"),
        ([ROW, {"income": 1}], "Row 1 has no key 'colour': give None"),
        ([ROW, [1, 2]], "Row 1 is not a dict"),
        (ROW | {"income": "lots"}, "'lots'"),
        (ROW | {"income": [1, 2]}, "in column 'income'"),
        ({name: [1] * len(name) for name in ROW}, "differ in length"),
        ({}, "no column"),
    ],
)
def test_a_faulty_dict_is_refused_by_its_key(model, given, message):
    with pytest.raises(mcframe.InputError, match=message):
        model.predict(given)


def test_a_pipeline_given_to_save_gets_advice_that_works(tmp_path):
    X = FRAME[["age in years"]]
    pipeline = make_pipeline(StandardScaler(), mcframe.make(**FIXED)).fit(X, LABELS)
    with pytest.raises(mcframe.InputError, match=r"train with mcframe\.fit\(X, y, params="):
        mcframe.save(pipeline, tmp_path / "model")
    mcframe.save(mcframe.fit(X, LABELS, params=FIXED), tmp_path / "model")
    np.testing.assert_array_equal(mcframe.load(tmp_path / "model").predict(X), pipeline.predict(X))
