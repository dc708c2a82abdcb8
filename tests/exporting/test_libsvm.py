"""Model files go to the real LIBSVM and come from it, and give the same answers."""

import contextlib
import errno
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from libsvm import svm, svmutil
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_digits

import mcframe
from mixed_table import mixed_table
from oracles import blobs, letter

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
LABELS = np.array([7, -1, 30, 2, 1])


@pytest.fixture
def path(tmp_path_factory):
    return str(tmp_path_factory.mktemp("libsvm") / "rows.model")


def as_nodes(X, first=1):
    return [{index: value for index, value in enumerate(row, first) if value} for row in X.tolist()]


def svm_train(X, y, options, path, first=1):
    problem = svmutil.svm_problem(y.tolist(), as_nodes(X, first), isKernel="-t 4" in options)
    svmutil.svm_save_model(path, svmutil.svm_train(problem, f"-q {options}"))


def svm_predict(path, X, probabilities=False, first=1):
    """Return the labels, and any probabilities in the order of the sorted labels."""
    model = svmutil.svm_load_model(path)
    if not probabilities:  # Here svmutil's own function overruns a buffer if the model is a ν-SVC.
        return [
            svm.libsvm.svm_predict(model, svm.gen_svm_nodearray(row, isKernel=True)[0]) for row in as_nodes(X, first)
        ]
    labels, _, values = svmutil.svm_predict([], as_nodes(X, first), model, "-q -b 1")
    return labels, np.array(values)[:, np.argsort(model.get_labels())]


def svm_scale(path, X):
    """Apply a range file as LIBSVM's README defines it."""
    if not Path(f"{path}.range").exists():
        return X
    _, ends, *lines = Path(f"{path}.range").read_text().splitlines()
    (lower, upper), (_, low, high) = map(float, ends.split()), np.loadtxt(lines, ndmin=2).T
    return lower + (upper - lower) * (X - low) / (high - low)


@given(st.integers(0, 2**31), st.integers(2, 5), st.integers(0, 1), st.integers(0, 3), st.integers(0, 1))
@settings(max_examples=60)
def test_a_model_of_svm_train_answers_as_svm_predict_does(path, seed, n_classes, svm_type, kernel, first):
    X, y = blobs(n_classes, rows=15, features=4, spread=2, seed=seed)
    svm_train(X, LABELS[y], f"-s {svm_type} -t {kernel} -n 0.8 -g 0.1 -r 0.5 -d 2 -b 1", path, first)
    # The rows have two features that training lacked, which LIBSVM counts in a distance.
    new, model = np.random.default_rng(seed).normal(size=(300, 6)) * 2, mcframe.load(path)
    dump_svmlight_file(new, np.ones(300), f"{path}.rows", zero_based=not first)
    mcframe.save(model, f"{path}.saved")
    for loaded, rows in (model, new), (model, sparse.csr_array(new)), (mcframe.load(f"{path}.saved"), f"{path}.rows"):
        np.testing.assert_array_equal(loaded.predict(rows), svm_predict(path, new, first=first))
        np.testing.assert_allclose(loaded.predict_proba(rows), svm_predict(path, new, True, first)[1], atol=1e-6)
    mcframe.export(model, again := path.replace("rows.", "again."))
    np.testing.assert_allclose(svm_predict(again, new, True, first)[1], svm_predict(path, new, True, first)[1], 0, 1e-6)


def test_the_command_answers_as_svm_predict_with_and_without_probabilities(cli, path):
    (X, y), new = blobs(5, features=2, spread=2), np.random.default_rng(0).normal(size=(500, 2)) * 3
    svm_train(X, LABELS[y], "-b 1", path)
    by_votes, by_chance = svm_predict(path, new), svm_predict(path, new, True)[0]
    dump_svmlight_file(new, by_votes, f"{path}.rows", zero_based=False)
    np.savetxt(f"{path}.csv", new, delimiter=",")
    assert by_votes != by_chance
    for rows, flags, expected in (
        ("rows", [], by_votes),
        ("csv", [], by_votes),
        ("rows", ["--probabilities"], by_chance),
    ):
        done = cli("predict", path, f"{path}.{rows}", *flags)
        assert [line.split(",")[0] for line in done.stdout.split()[1:]] == [f"{label:.0f}" for label in expected]
    assert "accuracy 100.00% on 500" in cli("predict", path, f"{path}.rows").stderr
    svm_train(X, LABELS[y], "", path)
    assert "train it again with -b 1" in cli("predict", path, f"{path}.rows", "--probabilities").stderr


def test_a_precomputed_kernel_goes_both_ways(path):
    (X, y), new = blobs(3, spread=2), np.random.default_rng(0).normal(size=(200, 3)) * 3
    numbered = np.column_stack([np.ones(200), new @ X.T])
    svm_train(np.column_stack([np.arange(1, 76), X @ X.T]), y, "-t 4", path, first=0)
    dump_svmlight_file(numbered, np.ones(200), f"{path}.rows")
    for rows in new @ X.T, f"{path}.rows":
        np.testing.assert_array_equal(mcframe.load(path).predict(rows), svm_predict(path, numbered, first=0))
    mcframe.export(model := mcframe.SVC(kernel="precomputed").fit(X @ X.T, y), path)
    np.testing.assert_array_equal(model.predict(new @ X.T), svm_predict(path, numbered, first=0))


@given(
    st.integers(0, 2**31),
    st.integers(2, 5),
    st.sampled_from(["rbf", "poly", "tanh", "linear"]),
    st.sampled_from(["standard", "minmax", "none"]),
)
def test_libsvm_gives_the_answers_of_an_exported_model(path, seed, n_classes, kernel, scale):
    (X, y), rng = blobs(n_classes, rows=15, spread=2, seed=seed), np.random.default_rng(seed)
    new, params = rng.normal(size=(300, 3)) * 3 + 1, {"C": 2, "probability": True}
    params |= {} if kernel == "linear" else {"gamma": 0.05}
    order = {"order": rng.permutation(LABELS[:n_classes]).tolist()}
    model = mcframe.fit(X + 1, LABELS[y], strategy="libsvm-votes", kernel=kernel, scale=scale, params=params | order)
    mcframe.export(model, path)
    np.testing.assert_allclose(svm_predict(path, svm_scale(path, new), True)[1], model.predict_proba(new), atol=1e-6)
    np.testing.assert_array_equal(svm_predict(path, svm_scale(path, new)), model.predict(new))


def test_probabilities_that_libsvm_cannot_give_are_left_out_with_a_warning(path):
    X, y = blobs(3, spread=2)
    model = mcframe.fit(X, y, scale="none", kernel="rbf", params={"C": 1, "ties": "first"})
    with pytest.warns(UserWarning, match="fit libsvm-votes"):
        mcframe.export(model, path)
    np.testing.assert_array_equal(svm_predict(path, X), model.predict(X))
    assert "probA" not in Path(path).read_text()


@pytest.mark.parametrize("strategy", ["one-vs-rest", "ddag", "adag", "lazy-wins"])
def test_with_two_classes_any_rule_of_one_machine_is_a_vote(path, strategy):
    X, y = blobs(2, spread=3)
    mcframe.export(model := mcframe.make(strategy, probability=strategy == "one-vs-rest").fit(X, y), path)
    np.testing.assert_array_equal(svm_predict(path, X), model.predict(X))
    if strategy == "one-vs-rest":
        np.testing.assert_allclose(svm_predict(path, X, True)[1], model.predict_proba(X), atol=1e-6)


@pytest.mark.skipif(not (shutil.which("svm-scale") and shutil.which("svm-predict")), reason="needs LIBSVM's programs")
@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_the_real_programs_read_the_range_file_and_the_model(scale, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = load_digits(return_X_y=True)  # Many cells are 0, and some features are constant in training.
    params = {"C": 10, "gamma": 0.02, "ties": "first"}
    model = mcframe.fit(X[:400], y[:400], scale=scale, params=params)
    mcframe.export(model, "m.model")
    dump_svmlight_file(X, y, "rows", zero_based=False)
    Path("scaled").write_bytes(subprocess.check_output(["svm-scale", "-r", "m.model.range", "rows"]))
    subprocess.run(["svm-predict", "-q", "scaled", "m.model", "predicted"], check=True)
    np.testing.assert_array_equal(np.loadtxt("predicted"), model.predict(X))


def test_the_user_is_told_all_that_it_takes_to_get_the_same_answers(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = blobs(3)
    mcframe.save(model := mcframe.fit(X, np.array(["b", "=a", "ç"])[y], params={"C": 1, "gamma": 1}), "saved")
    done = cli("export", "saved", "-o", "m", "--to", "libsvm")
    assert done.stdout.split() == ["m", "m.labels.json", "m.range"]
    assert all(word in done.stderr for word in ("numbered from 1", "svm-scale -r", "tied vote"))
    names = json.loads(Path("m.labels.json").read_text())
    assert [names[f"{label:.0f}"] for label in svm_predict("m", svm_scale("m", X))] == model.predict(X).tolist()
    assert mcframe.export(mcframe.SVC().fit(X, y), "m", "libsvm") == ["m"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "saved"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size.")
@pytest.mark.parametrize("fault", ["a full disk", "m.model", "m.model.range"])
@pytest.mark.parametrize("earlier", [["m.model", "m.model.range", "m.model.labels.json"], []])
def test_an_export_that_fails_changes_no_file(tmp_path, monkeypatch, fault, earlier):
    import resource

    model, replace = mcframe.fit(*blobs(3, spread=2), params={"C": 1, "gamma": 1}), Path.replace
    for name in earlier:
        (tmp_path / name).write_text(f"earlier {name}")

    def replace_unless_busy(source, target):
        if target.name == fault:
            monkeypatch.undo()
            raise OSError(errno.EBUSY, "busy")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_busy)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]) if fault == "a full disk" else limits)
    try:
        with pytest.raises(OSError, match="was not written"):
            mcframe.export(model, tmp_path / "m.model")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name: Path(path).read_text() for path in tmp_path.iterdir()} == {
        name: f"earlier {name}" for name in earlier
    }


@pytest.mark.parametrize("scale", ["standard", "minmax"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_an_export_is_loaded_with_its_scaling_and_its_labels(cli, tmp_path, monkeypatch, scale, kernel):
    monkeypatch.chdir(tmp_path)
    X, y = blobs(3, spread=2)
    X, y = np.insert(X * [1, 50, 0.01] + 100, 1, 7, axis=1), np.array(["b", "a 1", "ç"])[y]
    params = {"C": 5} | ({"gamma": 0.5} if kernel == "rbf" else {})
    model = mcframe.fit(X, y, strategy="libsvm-votes", kernel=kernel, scale=scale, params=params)
    mcframe.export(model, "m.model")
    dump_svmlight_file(X, np.ones(y.size), "rows", zero_based=False)
    done = cli("predict", "m.model", "rows")
    assert done.stdout.splitlines()[1:] == model.predict(X).tolist()
    assert "Rows are scaled by 'm.model.range'" in done.stderr
    mcframe.save(mcframe.load("m.model"), "saved")
    mcframe.export(mcframe.load("m.model"), "again.model")
    for name in "m.model", "saved", "again.model":
        np.testing.assert_allclose(mcframe.load(name).decision_function(X), model.decision_function(X), atol=1e-7)
        with pytest.raises(mcframe.InputError, match="NaN"):
            mcframe.load(name).predict(X[:1] * np.nan)


@pytest.mark.skipif(not (shutil.which("svm-scale") and shutil.which("svm-predict")), reason="needs LIBSVM's programs")
@pytest.mark.parametrize("lower", ["-1", "0", "0.25"])
def test_the_range_file_of_svm_scale_is_applied_as_it_applies_it(lower, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = load_digits(return_X_y=True)  # Some features are constant in training, and so are not listed.
    dump_svmlight_file(X[:300], y[:300], "train", zero_based=False)
    dump_svmlight_file(X, y, "rows", zero_based=False)
    for name, flags in {"train": ["-l", lower, "-s"], "rows": ["-r"]}.items():
        Path(f"{name}.scaled").write_bytes(subprocess.check_output(["svm-scale", *flags, "m.model.range", name]))
    subprocess.run(["svm-train", "-q", "-g", "0.05", "train.scaled", "m.model"], check=True)
    subprocess.run(["svm-predict", "-q", "rows.scaled", "m.model", "predicted"], check=True)
    np.testing.assert_array_equal(mcframe.load("m.model").predict("rows"), np.loadtxt("predicted"))
    Path("m.model.range").rename("m.range")
    with pytest.warns(UserWarning, match="'m.range' is not applied"):
        np.testing.assert_array_equal(mcframe.load("m.model").predict("rows.scaled"), np.loadtxt("predicted"))


@pytest.mark.parametrize(
    ("ending", "content"),
    [
        *((".range", text) for text in ("", "x\n-1 1\n1 0", "x\n1 1\n1 0 1", "x\n0 1\n1 0 inf", "x\n0 1\n-1 0 1")),
        *((".labels.json", text) for text in ("{", "[]", '{"7": "a"}', '{"7": "a", "-1": "a", "30": "b"}')),
    ],
)
def test_a_damaged_companion_is_refused_by_name(text, tmp_path, ending, content):
    (tmp_path / f"m{ending}").write_text(content)
    with pytest.raises(mcframe.InputError, match=f"m{ending}' (is no range file|does not give one label)"):
        load_text(text, tmp_path / "m")


def test_the_indices_of_a_training_file_are_kept(path):
    X, y = blobs(3)
    X = np.insert(X, [0, 2], 0, axis=1)
    dump_svmlight_file(X, y, f"{path}.rows", zero_based=False)
    mcframe.export(model := mcframe.fit(f"{path}.rows", strategy="libsvm-votes", scale="none"), path)
    assert [f"{label:.0f}" for label in svm_predict(path, X)] == model.predict(f"{path}.rows").tolist()


def test_what_the_format_cannot_say_is_refused_by_name(tmp_path):
    X, y = blobs()
    for model, message in (
        (mcframe.make("ddag").fit(X, y), "the strategy ddag"),
        (mcframe.make("parzen").fit(X, y), "the strategy parzen"),
        (mcframe.make(kernel="laplace").fit(X, y), "the kernel laplace"),
        (mcframe.make(classifier="linear-svm").fit(X, y), "use svm or nu-svm"),
        (mcframe.make(classifier="reduced-svm", vectors=9).fit(X, y), "use svm or nu-svm"),
        (mcframe.fit(X, y, scale="robust", params={"C": 1, "gamma": 1}), "robust or learned scaling"),
        (mcframe.make(kernel="linear").fit(X + 1e8, y), "rows so far from 0"),
        (mcframe.fit(*mixed_table(), params={"C": 1, "gamma": 1}), "the categories of the column 'colour'"),
    ):
        with pytest.raises(mcframe.UnsupportedError, match=message):
            mcframe.export(model, tmp_path / "m.model")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_letter_goes_both_ways(path):
    X, y, new, _ = letter()
    y = np.unique(y, return_inverse=True)[1]
    svm_train(X[:5000], y[:5000], "-c 16 -g 2 -b 1", path)
    model, (labels, probabilities) = mcframe.load(path), svm_predict(path, new, True)
    np.testing.assert_array_equal(model.predict(new), svm_predict(path, new))
    np.testing.assert_allclose(model.predict_proba(new), probabilities, atol=1e-6)
    mcframe.export(model := mcframe.make("libsvm-votes", C=16, gamma=2, probability=True).fit(X, y), path)
    labels, probabilities = svm_predict(path, new, True)
    assert np.mean(labels == model.predict_proba(new).argmax(axis=1)) >= 0.999
    np.testing.assert_allclose(probabilities, model.predict_proba(new), atol=0.02)


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    (X, y), path = blobs(3, rows=4), str(tmp_path_factory.mktemp("libsvm") / "rows.model")
    svm_train(X, LABELS[y], "-t 1 -b 1", path)
    return Path(path).read_text()


def load_text(text, path):
    Path(path).write_bytes(text.encode())
    return mcframe.load(path)


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        ("c_svc", "epsilon_svr", "holds a regression"),
        ("c_svc", "one_class", "holds a one-class SVM"),
        ("polynomial", "cubic", "kernel_type is 'cubic'"),
        (r"gamma \S+\n", "", "it has no gamma"),
        (r"gamma \S+", "gamma 0,5", "gamma has something other than a finite number"),
        (r"rho \S+", "rho", "rho has 2 values, not 3"),
        *((r"rho \S+", f"rho {word}", "not finite in line 8 .'rho") for word in ("nan", "inf", "-nan(ind)", "1.#INF")),
        (r"probA \S+", "probA -inf", "not finite in line 10 .*when training fails"),
        (r"SV\n\S+", "SV\n-nan", "not finite in line 14"),
        (r" 2:\S+", " 2:inf", "not finite in line 14"),
        (r"rho \S+", "rho 1e999", "rho has something other than a finite number"),
        ("(?s).*", "solver_type L2R_LR\nnr_class 2\nlabel 1 2\nnr_feature 1\nbias -1\nw\n0.5\n", "model of LIBLINEAR"),
        (r"probB .*\n", "", "it has no probB"),
        (r"label (\S+) \S+", r"label \1 \1", "a label is listed twice"),
        ("nr_class 3", "nr_class 2000000000", "label has 3 values"),
        (r"nr_sv \d", "nr_sv 9", "does not add up"),
        ("degree", "dgree", "line 3 begins with 'dgree'"),
        (" 2:", " 1:", "line 14 needs index:number pairs"),
        (" 3:", " 999999999:", "line 14 needs index:number pairs"),
    ],
)
def test_damage_is_named(text, path, pattern, replacement, message):
    with pytest.raises(mcframe.InputError, match=message):
        load_text(re.sub(pattern, replacement, text, count=1), path)


def test_a_file_cut_anywhere_is_refused(text, path):
    for end in range(len(text)):
        with pytest.raises(mcframe.InputError):
            load_text(text[:end], path)


@pytest.mark.parametrize(("start", "line_end"), [("\ufeff", "\r\n"), ("\n", " \n\n"), ("", "\r")])
def test_a_file_saved_by_an_editor_reads_the_same(text, path, start, line_end):
    X = blobs(3)[0]
    expected = load_text(text, path).predict_proba(X)
    np.testing.assert_array_equal(load_text(start + text.replace("\n", line_end), path).predict_proba(X), expected)


@given(st.data())
@settings(max_examples=400)
def test_any_edit_gives_a_clear_error_or_a_model_that_predicts(text, path, data):
    words = re.split(r"([\s:])", text)
    odd = st.sampled_from(["", "-1", "0", "1", "1e308", "inf", "4e9", "SV", "\n", ":", "rbf", "precomputed", "\0"])
    for position in data.draw(st.lists(st.integers(0, len(words) - 1), min_size=1, max_size=3)):
        words[position] = data.draw(odd | st.sampled_from(words) | st.text(max_size=3))
    with contextlib.suppress(mcframe.InputError), np.errstate(all="ignore"):
        model = load_text("".join(words), path)
        rows = sparse.csr_array(np.eye(3))
        assert np.isin(model.predict(rows), model.classes_).all()
        np.testing.assert_allclose(model.predict_proba(rows).sum(axis=1), 1)
