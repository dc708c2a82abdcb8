"""linear-svm against LIBLINEAR, by scikit-learn's LinearSVC."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import SVC, LinearSVC

import mcframe
from mcframe.engine.prediction.linear import LinearRoute
from mcframe_primal import solving

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def draw(rows, features, classes, seed=0, fill=1.0):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    X = (2 * rng.normal(size=(classes, features))[y] / features**0.5 + rng.normal(size=(rows, features))) / 2
    return (X if fill == 1 else sparse.csr_matrix(X * (rng.random(X.shape) < fill))), y


def objectives(model, X, y, C, loss, weights):
    signs = np.where(y[:, None] == np.unique(y), 1, -1)[:, -len(model.intercept_) :]
    slacks = np.maximum(1 - signs * (X @ model.coef_.T + model.intercept_), 0) ** (1 if loss == "hinge" else 2)
    return ((model.coef_**2).sum(axis=1) + model.intercept_**2) / 2 + C * weights @ slacks


@pytest.mark.filterwarnings("ignore:Liblinear failed")
@given(
    shape=st.sampled_from(
        [(12, 1, 1.0), (200, 5, 1.0), (60, 150, 1.0), (400, 120, 1.0), (90, 3000, 0.02), (80, 9, 0.5)]
    ),
    classes=st.integers(2, 4),
    C=st.sampled_from([0.01, 1, 30]),
    loss=st.sampled_from(["hinge", "squared_hinge"]),
    seed=st.integers(0, 99),
)
def test_it_reaches_liblinears_objective(shape, classes, C, loss, seed):
    X, y = draw(*shape[:2], classes, seed, shape[2])
    weights = np.random.default_rng(seed).choice([0.5, 1, 3], y.size)
    ours = mcframe.make("one-vs-rest", classifier="linear-svm", C=C, loss=loss).fit(X, y, weights)
    theirs = LinearSVC(C=C, loss=loss, tol=1e-6, max_iter=20_000, random_state=0).fit(X, y, weights)
    assert ours.status_ == "optimum"
    found, best = (objectives(model, X, y, C, loss, weights) for model in (ours, theirs))
    assert (found <= best * (1 + 1.01e-4)).all()


def test_pair_machines_are_those_of_liblinear():
    X, y = draw(300, 6, 4)
    ours = mcframe.make("max-wins", classifier="linear-svm", tol=1e-12).fit(X, y)
    theirs = OneVsOneClassifier(LinearSVC(tol=1e-10)).fit(X, y)
    np.testing.assert_allclose(ours.coef_, [-one.coef_[0] for one in theirs.estimators_], atol=1e-5)


@pytest.mark.parametrize("features", [5, 300])
def test_a_solve_that_is_cut_short_says_so(features):
    with pytest.warns(ConvergenceWarning):
        model = mcframe.make("ovr", classifier="linear-svm", C=100, max_iter=1).fit(*draw(600, features, 3))
    assert model.status_ == "not converged"


@pytest.mark.parametrize("loss", ["hinge", "squared-hinge"])
@pytest.mark.parametrize("features", [4, 150])
def test_unscaled_features_converge(loss, features):
    X, y = draw(500, features, 3)
    X = X * np.geomspace(0.01, 1e4, features) + 100
    assert mcframe.make("ovr", classifier="linear-svm", loss=loss).fit(X, y).status_ == "optimum"


def test_values_that_overflow_are_refused():
    X, y = draw(30, 3, 2)
    with pytest.raises(mcframe.InputError, match="scale the features"):
        mcframe.make(classifier="linear-svm").fit(X * 1e200, y)


@pytest.mark.parametrize(("features", "fill"), [(8, 1.0), (3000, 0.02)])
def test_a_warm_start_takes_fewer_steps_to_the_same_machines(features, fill):
    from mcframe.engine.training.fit import fit_path
    from mcframe.model.inputs import training_set
    from mcframe.model.options import components_of

    X, y = draw(600, features, 3, fill=fill)
    X = sparse.csr_array(X) if fill < 1 else X
    models = [mcframe.make("ovr", classifier="linear-svm", C=C, tol=1e-8) for C in (1, 1.1)]
    warm = fit_path(training_set(X, np.arange(3), y, None, None, 2**26), list(map(components_of, models)))[1]
    cold = models[1].fit(X, y)
    assert warm.iterations < cold.iterations_
    np.testing.assert_allclose(warm.scores(X), cold.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("strategy", ["max-wins", "adag", "ecoc"])
def test_sparse_weights_and_other_threads_give_the_same_scores(strategy, monkeypatch):
    X, y = draw(200, 3000, 5, fill=0.02)
    dense = mcframe.make(strategy, classifier="linear-svm", n_jobs=1).fit(X, y)
    monkeypatch.setattr(solving, "_MOST_CELLS", 10)
    thin = mcframe.make(strategy, classifier="linear-svm", n_jobs=2).fit(X, y)
    assert sparse.issparse(thin.coef_)
    assert (thin.coef_.toarray() == dense.coef_).all()
    for rows in X, X[:1], X.toarray():
        np.testing.assert_allclose(thin.decision_function(rows), dense.decision_function(rows), atol=1e-10)


def test_chosen_machines_of_many_give_the_values_of_all():
    X, y = draw(300, 4, 50)
    lazy, full = (mcframe.make(name, classifier="linear-svm").fit(X, y) for name in ("lazy-wins", "max-wins"))
    assert (lazy.predict(X) == full.predict(X)).all()


@pytest.mark.parametrize(("features", "fill", "offset"), [(5, 1.0, 0), (5, 1.0, 1e9), (3000, 0.02, 0)])
def test_the_linear_kernel_predicts_from_weights_as_libsvm_does(features, fill, offset):
    from mcframe.engine.prediction.linear import linear_route_of

    X, y = draw(150, features, 3, fill=fill)
    moved = X + offset if offset else X
    model = mcframe.make(kernel="linear", tol=1e-6).fit(moved, y)
    theirs = SVC(kernel="linear", tol=1e-6, decision_function_shape="ovo").fit(X, y).decision_function(X)
    assert linear_route_of(model.strategy_.machines_) is not None
    np.testing.assert_allclose(model.margins(moved)[:, [0, 0, 1], [1, 2, 2]], theirs, atol=1e-3)


@pytest.mark.parametrize("density", [0, 0.1])
def test_sparse_weights_give_the_values_and_error_bounds_of_dense_ones(density):
    weights = sparse.random_array((12, 300), density=density, format="csr", random_state=0)
    weights.data -= 0.5
    rows = 1e9 * sparse.random_array((70, 300), density=0.1, format="csr", random_state=1)
    route, dense = (LinearRoute(mcframe.LinearMachines(w, np.arange(12.0)), None) for w in (weights, weights.toarray()))
    np.testing.assert_allclose(route.decisions(rows), (rows @ weights.T).toarray() + np.arange(12), rtol=1e-9)
    np.testing.assert_allclose(route.rounding(rows), dense.rounding(rows))
    assert weights.data.flags.writeable
