from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import mcframe
from storage.samples import X, answers, model_of, table, y

pytestmark = pytest.mark.filterwarnings("ignore:Missing cells")


@pytest.fixture
def source(tmp_path):
    (tmp_path / "train.csv").write_text(table(X, y), encoding="utf-8")
    return tmp_path / "train.csv"


@pytest.fixture
def model(source, path):
    mcframe.save(model_of(source, probability=True), path)
    return mcframe.load(path)


def test_a_loaded_model_agrees_with_a_scikit_learn_pipeline(model, source):
    frame = pd.read_csv(source)
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["width", "height"]), (OneHotEncoder(), ["colour"])
    )
    pipeline = make_pipeline(encoder, mcframe.make(C=10, gamma=0.5)).fit(frame, y)
    assert isinstance(model, mcframe.Model)
    assert (model.target, model.classes_.tolist()) == ("kind", ["01", "1", "NA", "é"])
    np.testing.assert_allclose(model.decision_function(source), pipeline.decision_function(frame), atol=1e-3)


def test_a_path_a_frame_and_a_data_set_are_matched_by_name(model, source):
    expected = answers(model, source)
    assert expected == answers(model_of(source, probability=True), source)
    assert answers(model, pd.read_csv(source).iloc[:, ::-1]) == expected
    assert answers(model, mcframe.read(source, target="kind")) == expected
    with pytest.raises(mcframe.InputError, match="height"):
        model.predict(pd.read_csv(source).drop(columns="height"))


def test_an_unseen_category_is_a_warning(model):
    with pytest.warns(UserWarning, match="mauve"):
        assert model.predict(pd.DataFrame({"width": [3.0], "colour": ["mauve"], "height": [3.0]})).tolist() == ["é"]


def test_no_rows_give_no_predictions(model, source):
    assert model.predict_proba(pd.read_csv(source)[:0]).shape == (0, 4)


def test_probabilities_are_offered_only_where_the_estimator_has_them(source):
    assert not hasattr(model_of(source, "adag", probability=False), "predict_proba")


def test_a_model_whose_encoding_is_not_its_estimators_is_refused(model, path):
    with pytest.raises(mcframe.InputError, match="encode to 3 columns, and the estimator takes 5"):
        mcframe.save(replace(model, encoding=None), path)
