"""onnxruntime gives an exported model's labels and probabilities."""

import dataclasses
import json
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import mcframe
from mcframe_strategies import ADAG
from mixed_table import mixed_table
from oracles import DENSITY, STRATEGIES, blobs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
CALIBRATED = ["max-wins", "one-vs-rest", "ecoc", "crammer-singer", "libsvm-votes"]
REFUSED = ["radag"]
RBF_ONLY = [*DENSITY, "best-subset", "rbf-network"]
WITHOUT_MCFRAME = """
import sys
sys.modules["mcframe"] = None
import onnxruntime, pandas
session, rows = onnxruntime.InferenceSession(sys.argv[1]), pandas.read_csv(sys.argv[2], dtype=str)
kinds = {"tensor(double)": float, "tensor(string)": object}
feed = {one.name: rows[[one.name]].to_numpy(kinds[one.type]) for one in session.get_inputs()}
pandas.Series(session.run(None, feed)[0], name="predicted").to_csv(sys.stdout, index=False)
"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("onnx") / "model.onnx"


def run(model, rows, path):
    mcframe.export(model, path)
    onnx.checker.check_model(path, full_check=True)
    session, kinds = onnxruntime.InferenceSession(path), {"tensor(double)": float, "tensor(string)": object}
    if not isinstance(rows, pd.DataFrame):
        return session.run(None, {"X": rows})
    return session.run(None, {one.name: rows[[one.name]].to_numpy(kinds[one.type]) for one in session.get_inputs()})


def assert_agree(model, rows, path, tolerance=1e-8):
    labels, *probabilities = run(model, rows, path)
    np.testing.assert_array_equal(labels, model.predict(rows))
    assert len(probabilities) == hasattr(model, "predict_proba")
    if probabilities:
        np.testing.assert_allclose(probabilities[0], model.predict_proba(rows), atol=tolerance)


@pytest.mark.parametrize("strategy", [name for name in STRATEGIES if name not in REFUSED])
@given(st.integers(0, 2**31), st.integers(2, 7), st.sampled_from(["rbf", "poly", "tanh", "linear"]), st.booleans())
def test_every_strategy_and_kernel(path, strategy, seed, n_classes, kernel, other):
    (X, y), rng = blobs(n_classes, rows=12, spread=2, seed=seed), np.random.default_rng(seed)
    options = {"kernel": kernel} if strategy not in RBF_ONLY else {"bias": other} if strategy == "scatter" else {}
    options |= {"probability": other} if strategy in CALIBRATED else {}
    options |= {"order": rng.permutation(n_classes).tolist()} if strategy in ("ddag", "adag", "libsvm-votes") else {}
    model = mcframe.make(strategy, **options).fit(X + 1, y)
    # LIBSVM's coupling stops short of the exact solution, which the graph has.
    assert_agree(model, rng.normal(size=(300, 3)) * 3, path, 0.02 if strategy == "libsvm-votes" else 1e-8)


@pytest.mark.parametrize("scale", ["standard", "minmax", "none"])
@pytest.mark.parametrize("strategy", ["max-wins", "one-vs-rest", "adag", "parzen"])
def test_a_table_with_categories_and_missing_cells(path, strategy, scale):
    params = {"gamma": 0.2 if scale != "none" else 1e-7} | ({"probability": True} if strategy in CALIBRATED else {})
    model, (new, _) = mcframe.fit(*mixed_table(), strategy=strategy, scale=scale, params=params), mixed_table(500, 1)
    new.loc[:7, "colour"] = ["mauve", "", "?", "NA", "n/a", "NULL", "RED", "NaN"]
    new.loc[8:10, ["label", "age in years"]] = ["2.0", np.nan]
    assert_agree(model, new, path)


@pytest.mark.parametrize(("marker", "cell"), [("-999", -999.0), ("-99.50", -99.5), ("0", 0.0)])
def test_the_models_own_marker_is_missing_among_numbers_and_categories(path, tmp_path, marker, cell):
    (frame, labels), (new, _) = mixed_table(), mixed_table(500, 1)
    frame.assign(kind=labels).to_csv(tmp_path / "rows.csv", index=False, na_rep=marker)
    data = mcframe.read(tmp_path / "rows.csv", target="kind", reading={"missing": marker})
    model = mcframe.fit(data, params={"C": 10, "gamma": 0.2, "probability": True})
    new = new.fillna({"income": cell, "colour": marker})
    assert_agree(model, new, path)
    np.testing.assert_array_equal(
        run(model, new.assign(colour=cell), path)[1], run(model, new.assign(colour=""), path)[1]
    )


def test_none_in_a_column_of_objects_is_a_missing_category(path):
    model, (new, _) = mcframe.fit(*mixed_table(), params={"C": 10, "gamma": 0.2, "probability": True}), mixed_table(500)
    new["colour"] = pd.Series([cell if isinstance(cell, str) else None for cell in new["colour"]], dtype=object)
    assert_agree(model, new, path)
    model = mcframe.fit(new.fillna({"colour": "None"}), mixed_table(500)[1], params={"C": 10, "gamma": 0.2})
    with pytest.warns(UserWarning, match="spells a category of 'colour'"):
        mcframe.export(model, path)


@pytest.mark.parametrize("strategy", ["max-wins", "ddag", "adag", "one-vs-rest", "parzen"])
@pytest.mark.parametrize(
    ("labels", "no_class"), [([0, 1, 2], -1), ([-1, 5, 70], -2), ([0.0, 1.0, 2.0], np.nan), (["a", "b", "c"], "")]
)
def test_a_row_that_is_not_finite_gets_no_class(path, strategy, labels, no_class):
    X, y = blobs(3)
    model = mcframe.make(strategy, **{"probability": True} if strategy in CALIBRATED else {})
    model.fit(X, np.array(labels)[y])
    predicted, *probabilities = run(model, np.vstack([[0, np.nan, 0], [np.inf, 0, 0], X]), path)
    np.testing.assert_equal(predicted.tolist(), [no_class, no_class, *model.predict(X).tolist()])
    for values in probabilities:
        assert np.isnan(values[:2]).all()
        np.testing.assert_allclose(values[2:], model.predict_proba(X), atol=1e-8)


def test_with_labels_of_true_and_false_such_a_row_stops_the_run(path):
    X, y = blobs(2)
    with pytest.raises(Exception, match="out of data bounds"):
        run(mcframe.make().fit(X, y == 1), np.full((1, 3), np.nan), path)


def test_every_node_has_a_name_of_its_own(path):
    mcframe.export(mcframe.fit(*mixed_table(), params={"C": 1, "gamma": 0.2, "probability": True}), path)
    names = [node.name for node in onnx.load(path).graph.node]
    assert len(set(names) - {""}) == len(names)


@pytest.mark.parametrize("kind", ["many categories", "sparse rows", "many classes"])
def test_the_file_is_about_as_large_as_the_models(path, tmp_path, kind):
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    if kind == "many categories":
        rows = pd.DataFrame({name: [f"{name}{code}" for code in rng.integers(0, 120, 600)] for name in "abcde"})
        model = mcframe.fit(rows, y, params={"C": 1, "gamma": 0.2})
    elif kind == "sparse rows":
        rows = rng.random((600, 2000)) * (rng.random((600, 2000)) < 0.005)
        model = mcframe.make("one-vs-rest").fit(sparse.csr_array(rows), y)
    else:
        rows = rng.normal(size=(180, 300))
        model = mcframe.make(kernel="linear").fit(rows, np.arange(180) % 60)
    assert_agree(model, rows, path)
    mcframe.save(model, tmp_path / "saved")
    assert path.stat().st_size < 2 * (tmp_path / "saved").stat().st_size


@pytest.mark.parametrize("strategy", DENSITY)
def test_densities_stay_exact_far_from_all_rows_and_over_several_blocks(path, strategy):
    X, y = blobs(3, rows=900)
    assert_agree(mcframe.make(strategy, gamma=2).fit(X, y), np.vstack([X[:50], X[:50] * 100]), path)


@pytest.mark.parametrize("labels", [[-1, 5, 70], [0.0, 1.0, 2.0], ["a", "é", "1"], [False, True, True]])
def test_svc_sparse_rows_precomputed_kernels_and_any_labels(path, labels):
    (X, y), new = blobs(3, spread=2), np.random.default_rng(0).normal(size=(200, 3)) * 3
    y, wide = np.array(labels)[y], lambda rows: np.pad(rows, ((0, 0), (0, 300)))
    assert_agree(mcframe.NuSVC(nu=0.3).fit(X, y), new, path)
    assert_agree(mcframe.SVC(kernel="precomputed").fit(X @ X.T, y), new @ X.T, path)
    assert_agree(mcframe.make("one-vs-rest").fit(sparse.csr_array(wide(X)), y), wide(new), path)
    assert json.loads(onnx.load(path).metadata_props[0].value) == sorted(set(labels))


@pytest.mark.parametrize("scale", ["robust", "learned"])
@pytest.mark.parametrize("strategy", ["max-wins", "one-vs-rest", "parzen"])
def test_robust_and_learned_scaling(path, strategy, scale):
    params = {"gamma": 0.2} | ({"probability": True, "C": 10} if strategy in CALIBRATED else {})
    (X, y), options = blobs(4, features=5, spread=2), {"strategy": strategy, "scale": scale, "params": params}
    for rows, labels, new in (*mixed_table(), mixed_table(500, 1)[0]), (np.exp(X), y, np.exp(1.5 * X)):
        model = mcframe.fit(rows, labels, **options)
        assert model.encoding.squashing is not None
        assert (model.encoding.metric is not None) == (scale == "learned")
        assert_agree(model, new, path)


@pytest.mark.parametrize(
    ("strategy", "options"),
    [
        *((name, {"kernel": "laplace"}) for name in ("max-wins", "one-vs-rest", "kernel-density", "parzen")),
        *((name, {"classifier": "linear-svm"}) for name in ("max-wins", "adag", "one-vs-rest", "ecoc")),
        *((name, {"classifier": "reduced-svm", "vectors": 20}) for name in ("max-wins", "adag", "one-vs-rest", "ecoc")),
        ("one-vs-rest", {"classifier": "reduced-svm", "vectors": 20, "kernel": "laplace"}),
        ("weston-watkins", {"probability": True}),
        ("best-subset", {"vectors": 20}),
        ("rbf-network", {"vectors": 20}),
    ],
    ids=str,
)
@pytest.mark.parametrize("n_classes", [2, 5])
def test_other_kernels_classifiers_and_strategies(path, strategy, options, n_classes):
    X, y = blobs(n_classes, spread=2)
    new = np.vstack([X, np.random.default_rng(0).normal(size=(300, 3)) * 3])
    # At a training row the Laplace kernel takes the root of a rounding error.
    assert_agree(mcframe.make(strategy, **options).fit(X, y), new, path, 1e-6)


@pytest.mark.parametrize("strategy", ["max-wins", "lazy-wins"])
def test_each_rule_for_ties(path, strategy):
    rng = np.random.default_rng(0)
    X, y, new = rng.normal(size=(140, 3)), np.arange(140) % 7, rng.normal(size=(1000, 3))
    models = [mcframe.make(strategy, ties=ties, C=10).fit(X, y) for ties in ("margin", "lost", "first")]
    assert len({model.predict(new).tobytes() for model in models}) == 3
    for model in models:
        assert_agree(model, new, path)


@pytest.mark.parametrize(
    ("kind", "name"), [("text", "m.model"), ("date", "m.model"), ("object", "m.model"), ("object", "m.onnx")]
)
def test_no_format_takes_objects_and_libsvm_no_text_or_date(kind, name, tmp_path):
    texts, labels = ["the red fox runs", "a blue whale dives"] * 10, ["land", "sea"] * 10
    if kind == "text":
        model = mcframe.fit(pd.DataFrame({"note": texts}), labels, text=["note"], params={"C": 1})
    elif kind == "date":
        model = mcframe.fit(pd.DataFrame({"day": [18262.5, 18300.5] * 10}), labels, params={"C": 1, "gamma": 1})
        model = dataclasses.replace(model, features=(dataclasses.replace(model.features[0], kind="date"),))
    else:
        model = mcframe.make(kernel="spectrum").fit(texts, labels)
    with pytest.raises(
        mcframe.UnsupportedError, match="kernel spectrum" if kind == "object" else "the date or text in"
    ):
        mcframe.export(model, tmp_path / name)
    assert not list(tmp_path.glob("m.*"))


class Contrary(ADAG):
    def decide(self, matches):
        return -super().decide(matches)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": Contrary}, "strategy Contrary cannot be exported"),
        *(({"strategy": name}, f"strategy {name} cannot be exported.*such as max-wins") for name in REFUSED),
        ({"kernel": np.inner}, "kernel inner cannot be exported"),
        ({"classifier": LogisticRegression()}, "binary classifier gives machines of its own"),
        ({"gamma": 1}, "rbf on rows so far apart"),
    ],
)
def test_what_a_graph_cannot_say_is_refused_by_name_and_nothing_is_written(options, message, tmp_path):
    X, y = blobs()
    X[0, 0] = 1e9 if "gamma" in options else 0
    (tmp_path / "m.onnx").write_text("earlier")
    with pytest.raises(mcframe.UnsupportedError, match=message):
        mcframe.export(mcframe.make(**options).fit(X, y), tmp_path / "m.onnx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_command_chooses_by_the_name_and_says_what_is_missing(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mcframe.save(mcframe.make().fit(*blobs()), "saved.model")
    assert cli("export", "saved.model", "-o", "M.ONNX").stdout == "M.ONNX\n"
    assert "choose from libsvm, onnx with --to" in cli("export", "saved.model", "-o", "m.bin").stderr
    assert "did you mean 'onnx'" in cli("export", "saved.model", "-o", "m", "--to", "onyx").stderr
    assert "would replace an input" in cli("export", "saved.model", "-o", "saved.model").stderr
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install 'mcframe[onnx]'" in cli("export", "saved.model", "-o", "m.onnx").stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["M.ONNX", "saved.model"]


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["one-vs-rest", "max-wins", "ddag", "adag", "kernel-density"])
@pytest.mark.parametrize("name", ["letter", "table"])
def test_a_process_without_mcframe_agrees_with_the_command(cli, tmp_path, monkeypatch, name, strategy):
    monkeypatch.chdir(tmp_path)
    if name == "letter":
        data = mcframe.read(name)
        pd.DataFrame(data.X[16000:], columns=[one.name for one in data.features]).to_csv("new.csv", index=False)
    else:
        frame, labels = mixed_table(6000)
        frame.assign(**{"class": labels})[:2000].to_csv(name, index=False)
        frame[2000:].to_csv("new.csv", index=False)
    flags = ["-p", "gamma=0.5", "-p", "theta=2" if strategy in DENSITY else "C=10"]
    flags += [] if name == "letter" else ["--target", "class"]
    assert cli("fit", name, "-o", "model", "-s", strategy, *flags).returncode == 0
    assert cli("export", "model", "-o", "model.onnx").returncode == 0
    theirs = subprocess.check_output([sys.executable, "-c", WITHOUT_MCFRAME, "model.onnx", "new.csv"], text=True)
    assert theirs == cli("predict", "model", "new.csv").stdout


@pytest.mark.parametrize(
    ("strategy", "kernel"),
    [("max-wins", "auto"), ("one-vs-rest", "auto"), ("kernel-density", "auto"), ("adag", "whitened")],
)
def test_the_kernels_that_learn(strategy, kernel, path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.lognormal(size=1500), "shop": rng.choice([*"abcde"], 1500)})
    table = table.assign(
        district=rng.integers(30, size=1500) * 1.1, gaps=np.where(rng.random(1500) < 0.2, np.nan, table.x)
    )
    labels = ((table.x > 1) + (table.shop > "b") * 1 + (table.district % 3 < 1) + (rng.random(1500) < 0.3)).to_numpy()
    model, new = mcframe.fit(table[:1300], labels[:1300], strategy=strategy, kernel=kernel), table[1300:].copy()
    new.loc[1300:1305, ["x", "shop"]] = 1e6, "unseen"
    assert_agree(model, new, path, 1e-6)
