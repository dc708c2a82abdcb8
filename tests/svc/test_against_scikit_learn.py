"""`SVC` and `NuSVC` beside scikit-learn's: the same attributes, scores and answers."""

import inspect
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import mcframe
from oracles import blobs, letter

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
NAMES = ["SVC", "NuSVC"]


def dense(value):
    return value.toarray() if sparse.issparse(value) else value


def both(name, **options):
    return getattr(mcframe, name)(**options), getattr(svm, name)(**options)


@pytest.mark.parametrize("name", NAMES)
def test_the_constructor_is_scikit_learns(name):
    ours, theirs = (inspect.signature(type(one)).parameters.values() for one in both(name))
    # Before 1.9, the default of probability was False, which this one also stands for.
    theirs = [p.replace(default="deprecated") if (p.name, p.default) == ("probability", False) else p for p in theirs]
    assert [(p.name, p.kind, p.default) for p in ours] == [(p.name, p.kind, p.default) for p in theirs]


@pytest.mark.parametrize("name", NAMES)
@given(
    seed=st.integers(0, 2**31),
    n_classes=st.integers(2, 5),
    kernel=st.sampled_from(["linear", "poly", "rbf"]),
    form=st.sampled_from([np.asarray, sparse.csr_array]),
    shape=st.sampled_from(["ovr", "ovo"]),
    weighted=st.booleans(),
)
def test_attributes_and_scores_are_scikit_learns(name, seed, n_classes, kernel, form, shape, weighted):
    X, y = blobs(n_classes, rows=20, features=30, spread=3, seed=seed)
    X, y, new = form(X / 4 + 0.3), np.array(list("qbxad"))[y], form(np.random.default_rng(seed).normal(size=(40, 30)))
    weights = np.random.default_rng(seed).uniform(0.5, 2, y.size) if weighted else None
    options = {"class_weight": {"q": 2} if seed % 2 else "balanced"} if weighted and name == "SVC" else {}
    fitted = both(name, kernel=kernel, coef0=0.5, tol=1e-9, decision_function_shape=shape, **options)
    ours, theirs = (model.fit(X, y, weights) for model in fitted)
    for exact in "classes_", "support_", "support_vectors_", "n_support_", "class_weight_", "fit_status_", "shape_fit_":
        np.testing.assert_array_equal(dense(getattr(ours, exact)), dense(getattr(theirs, exact)), exact)
    for close in "dual_coef_", "intercept_", *(["coef_"] if kernel == "linear" else []):
        assert sparse.issparse(getattr(ours, close)) == sparse.issparse(getattr(theirs, close))
        np.testing.assert_allclose(dense(getattr(ours, close)), dense(getattr(theirs, close)), atol=1e-3, err_msg=close)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    np.testing.assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-3)
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))


@pytest.mark.parametrize("name", NAMES)
def test_tied_votes_go_as_in_scikit_learn_and_the_rule_can_change_after_the_fit(name, tmp_path):
    (X, y), new = blobs(7, features=2, spread=1.5), np.random.default_rng(0).normal(size=(3000, 2)) * 4
    ours, theirs = (model.fit(X, y) for model in both(name, gamma=1, tol=1e-8))
    answers = []
    for break_ties in (False, True):
        answers.append(theirs.set_params(break_ties=break_ties).predict(new))
        mcframe.save(ours.set_params(break_ties=break_ties), tmp_path / "model")
        np.testing.assert_array_equal(ours.predict(new), answers[-1])
        np.testing.assert_array_equal(mcframe.load(tmp_path / "model").predict(new), answers[-1])
    assert (answers[0] != answers[1]).sum() > 10


@pytest.mark.parametrize("class_weight", [None, {0: 10}])
def test_probabilities_are_close_to_scikit_learns_and_change_no_prediction(class_weight):
    X, y = blobs(3, rows=300, spread=2)
    ours, theirs = (one.fit(X, y) for one in both("SVC", probability=True, random_state=0, class_weight=class_weight))
    assert np.abs(ours.predict_proba(X) - theirs.predict_proba(X)).mean() < 0.01
    np.testing.assert_allclose(ours.probA_, theirs.probA_, rtol=0.15)
    np.testing.assert_array_equal(ours.predict(X), mcframe.SVC(class_weight=class_weight).fit(X, y).predict(X))


@pytest.mark.parametrize("absent", [0, 1, 3])
def test_a_class_without_weight_keeps_its_place_in_the_layout_and_never_wins(absent):
    X, y = blobs(4)
    model = mcframe.SVC(kernel="linear", decision_function_shape="ovo").fit(X, y, y != absent)
    np.testing.assert_array_equal(model.support_vectors_, X[model.support_])
    np.testing.assert_allclose(X @ model.coef_.T + model.intercept_, model.decision_function(X), atol=1e-9)
    edges, K = np.cumsum([0, *model.n_support_]), X @ model.support_vectors_.T
    for pair, (i, j) in enumerate(zip(*np.triu_indices(4, 1), strict=True)):
        own, other = slice(*edges[i : i + 2]), slice(*edges[j : j + 2])
        value = K[:, own] @ model.dual_coef_[j - 1, own] + K[:, other] @ model.dual_coef_[i, other]
        np.testing.assert_allclose(value + model.intercept_[pair], model.decision_function(X)[:, pair], atol=1e-9)
    assert absent not in model.set_params(decision_function_shape="ovr").decision_function(X).argmax(axis=1)
    np.testing.assert_array_equal(
        model.predict(X), svm.SVC(kernel="linear").fit(X[y != absent], y[y != absent]).predict(X)
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, lambda X: pd.DataFrame(X, columns=list("abc"))])
def test_a_saved_or_pickled_one_comes_back_whole(name, form, tmp_path):
    X, y = blobs()
    model = getattr(mcframe, name)(kernel="linear", probability=True, random_state=3).fit(form(X), y)
    mcframe.save(model, tmp_path / "model")
    for copy in mcframe.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert (type(copy), copy.get_params(), set(vars(copy))) == (type(model), model.get_params(), set(vars(model)))
        for attribute in "support_", "support_vectors_", "dual_coef_", "intercept_", "coef_", "n_iter_", "shape_fit_":
            np.testing.assert_allclose(dense(getattr(copy, attribute)), dense(getattr(model, attribute)), atol=1e-14)
        np.testing.assert_array_equal(copy.predict_proba(form(X)), model.predict_proba(form(X)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "tanh"}, "Unknown kernel 'tanh'"),
        ({"C": 0}, "C must be"),
        ({"gamma": "large"}, "gamma must be"),
        ({"cache_size": -1}, "cache_size must be"),
        ({"probability": "yes"}, "probability must be"),
        ({"decision_function_shape": None}, "decision_function_shape"),
        ({"class_weight": {9: 1}}, "not in class_weight"),
        ({"class_weight": {0: -1}}, "class_weight must"),
    ],
)
def test_a_wrong_parameter_is_named_and_the_last_fit_stays(options, message):
    X, y = blobs()
    model = mcframe.SVC().fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(X[:, :2], y)
    np.testing.assert_array_equal(model.predict(X), before)


def test_what_is_ignored_or_cannot_be_saved_is_said(tmp_path):
    X, y = blobs()
    with pytest.warns(UserWarning, match="ignores class_weight"):
        ours, theirs = (one.fit(X, y) for one in both("NuSVC", class_weight={0: 5}))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    with pytest.warns(ConvergenceWarning):
        assert mcframe.SVC(max_iter=3).fit(X, y).fit_status_ == 1
    with pytest.raises(mcframe.InputError, match="plain function"):
        mcframe.save(mcframe.SVC(kernel=np.inner).fit(X, y), tmp_path / "model")
    with pytest.raises(mcframe.InputError, match="not fitted"):
        mcframe.save(mcframe.SVC(), tmp_path / "model")


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_it_fails_no_estimator_check_that_scikit_learns_passes(name):
    ours, theirs = (
        {one["check_name"] for one in check_estimator(model, on_fail=None, on_skip=None) if one["status"] == "failed"}
        for model in both(name)
    )
    assert ours <= theirs


def script(SVC, X, y, new, path):
    """What a user has today."""
    pipeline = Pipeline([("scale", StandardScaler()), ("svc", SVC(C=10, random_state=0, cache_size=500))])
    grid = {"svc__kernel": ["linear", "rbf", "poly", "sigmoid"], "svc__gamma": ["scale", 0.2]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2).fit(X[:1500], y[:1500])
    selector = RFE(SVC(kernel="linear"), n_features_to_select=13).fit(X[:1500], y[:1500])
    joblib.dump(search.best_estimator_.fit(selector.transform(X), y), path)
    calibrated = CalibratedClassifierCV(search.best_estimator_, cv=2).fit(selector.transform(X[:3000]), y[:3000])
    answers = [model.predict(selector.transform(new)) for model in (joblib.load(path), calibrated)]
    return (search.best_params_, selector.ranking_.tolist()), answers


@pytest.mark.slow
def test_a_script_gives_the_same_answers_on_letter_with_only_its_import_changed(tmp_path):
    X, y, new, _ = letter()
    (chosen, ours), (expected, theirs) = (script(SVC, X, y, new, tmp_path / "model") for SVC in (mcframe.SVC, svm.SVC))
    assert chosen == expected
    assert min(np.mean(own == other) for own, other in zip(ours, theirs, strict=True)) >= 0.999


def test_with_every_row_at_its_bound_the_intercept_is_scikit_learns():
    X, y = [[-2], [-1.5], [-1], [1], [4 / 3], [5 / 3], [2]], [0, 0, 0, 1, 1, 1, 1]
    ours, theirs = (model.fit(X, y) for model in both("SVC", C=0.01, class_weight="balanced"))
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-6)
    assert ours.predict(X).tolist() == y


@pytest.mark.parametrize("make", [mcframe.SVC, mcframe.make])
@pytest.mark.parametrize("C", [0.001, 0.003, 0.01])
def test_with_every_row_at_its_bound_the_intercept_is_the_middle_of_its_interval(make, C):
    """LIBSVM's own rounding sometimes leaves it at an end, so the interval is worked out here."""
    for seed in range(60):
        rng = np.random.default_rng(seed)
        signs = np.repeat([-1, 1], sizes := rng.integers(2, 30, 2))
        X = rng.uniform(-1, 1, (signs.size, 2))
        sums = X @ X.T @ (C * signs * signs.size / (2 * sizes.repeat(sizes)))
        middle = ((-1 - sums[signs < 0]).max() + (1 - sums[signs > 0]).min()) / 2
        model = make(kernel="linear", C=C, class_weight="balanced").fit(X, signs)
        np.testing.assert_allclose(model.decision_function(X), sums + middle, atol=1e-6)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csr_matrix])
def test_sparse_attributes_have_scikit_learns_type(name, interface, form):
    X, y = blobs(3)
    with sklearn.config_context(
        **{"sparse_interface": interface} if "sparse_interface" in sklearn.get_config() else {}
    ):
        ours, theirs = (model.fit(form(X), y) for model in both(name, kernel="linear", tol=1e-8))
        for attribute in "coef_", "dual_coef_", "support_vectors_":
            assert type(getattr(ours, attribute)) is type(getattr(theirs, attribute)), attribute
        np.testing.assert_allclose(ours.coef_[0].toarray()[0], theirs.coef_[0].toarray()[0], atol=1e-3)
