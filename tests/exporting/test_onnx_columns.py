"""ONNX graphs read dates and texts from raw strings, as mcframe does."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mcframe

WORDS = {"a": "Straße café ÉCOLE card lost", "b": "我的 卡丢了 цена ΟΔΟΣ ﬁle…", "c": "don't e-mail x_1 42 😀 किताब"}


def exported(model, folder):
    """Return a function that gives the labels and the probabilities of a frame."""
    (path,) = mcframe.export(model, folder / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    session, kinds = onnxruntime.InferenceSession(path), {"tensor(double)": float, "tensor(string)": object}
    inputs = session.get_inputs()
    return lambda X: session.run(None, {one.name: X[[one.name]].to_numpy(kinds[one.type]) for one in inputs})


def assert_same(model, run, X):
    labels, probabilities = run(X)
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-6)
    assert labels.tolist() == model.predict(X).tolist()
    assert run(X[:0])[0].shape == (0,)


def sentences(n, seed):
    random, labels = np.random.default_rng(seed), list(WORDS) * (n // 3)
    return [" ".join(random.choice(f"{WORDS[one]} the of and".split(), 5)) for one in labels], labels


@pytest.fixture(scope="module")
def of_text(tmp_path_factory):
    texts, labels = sentences(90, 0)
    model = mcframe.fit(pd.DataFrame({"text": texts}), labels, text=["text"])
    return model, exported(model, tmp_path_factory.mktemp("text"))


@pytest.mark.filterwarnings("ignore:.*training saw")
@settings(max_examples=60, deadline=None)
@given(
    st.lists(
        st.lists(st.sampled_from([*" ".join(WORDS.values()).split(), *" \t\n.,ßİＡ中q", "STRASSE"])).map("".join),
        min_size=1,
        max_size=4,
    )
)
def test_any_text_gets_the_same_probabilities(of_text, texts):
    assert_same(*of_text, pd.DataFrame({"text": texts}))


@pytest.mark.parametrize("method", [{}, {"kernel": "rbf"}])
def test_text_beside_numbers(method, tmp_path):
    X, new = (pd.DataFrame({"size": np.sin(np.arange(n)), "text": sentences(n, n)[0]}) for n in (240, 30))
    model = mcframe.fit(X, sentences(240, 0)[1], text=["text"], **method)
    assert model.encoding.texts[0].width
    assert_same(model, exported(model, tmp_path), new)


@pytest.mark.filterwarnings("ignore:.*missing")
@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S.25Z", "%Y/%m/%d %H:%M-05:30", "%d.%m.%Y %H:%M+0100", "%m/%d/%y %I:%M %p"),
        *("%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%H:%M"),
    ],
)
def test_dates_categories_and_missing_cells(form, tmp_path):
    random = np.random.default_rng(0)
    moments = pd.Timestamp("1998-01-01") + pd.to_timedelta(random.integers(4e8, size=300), "s")
    X = pd.DataFrame(
        {"when": moments.strftime(form), "shop": random.choice(["x", "y", ""], 300), "sum": random.normal(size=300)}
    )
    X.loc[::17, "when"], X.loc[::13, "sum"] = "", np.nan
    model = mcframe.fit(X[:200], (moments.dayofweek % 3)[:200], use=["when"], time="none", params={"C": 3})
    assert model.features[0].kind == "date"
    X["shop"] = [random.choice(["{}", " {}", "{} ", "{:^8}", "{:255}"]).format(shop) for shop in X["shop"]]
    assert_same(model, exported(model, tmp_path), X[200:])


@pytest.mark.parametrize(
    "as_number", [lambda days: days.strftime("%Y%m%d").astype(int), lambda days: days.as_unit("s").astype(int)]
)
def test_dates_that_are_numbers(as_number, tmp_path):
    random = np.random.default_rng(0)
    days = pd.Timestamp("2019-01-01") + pd.to_timedelta(random.integers(1500, size=900), "D")
    X = pd.DataFrame({"date": as_number(days), "sum": random.normal(size=900)})
    model = mcframe.fit(X[:800], (days.dayofweek % 3)[:800])
    assert model.encoding.cycle_columns.size
    assert_same(model, exported(model, tmp_path), X[800:])


def test_a_model_of_costs_gives_the_least_costly_class(tmp_path):
    data = mcframe.read("vehicle")
    X, classes = pd.DataFrame(data.X).add_prefix("x"), sorted(set(data.y))
    costs = {a: {b: (a != b) * (1 + 9 * (a == classes[1])) for b in classes} for a in classes}
    model = mcframe.fit(X[:300], data.y[:300], costs=costs, params={"C": 1, "gamma": 0.05})
    assert (model.predict(X) != model.classes_[model.predict_proba(X).argmax(axis=1)]).any()
    assert_same(model, exported(model, tmp_path), X)
    with pytest.raises(mcframe.UnsupportedError, match="costs"):
        mcframe.export(model, tmp_path / "costs.model")
