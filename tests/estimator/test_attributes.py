"""The attributes of scikit-learn's SVMs on an estimator of `make`."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import RFE
from sklearn.svm import SVC

import mcframe
from oracles import blobs


@pytest.mark.parametrize("n_classes", [2, 4])
def test_pair_machines_have_the_weights_and_support_of_svc(n_classes):
    X, y = blobs(n_classes, spread=2)
    ours, theirs = (model(kernel="linear", tol=1e-8).fit(X + 5, y) for model in (mcframe.make, SVC))
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)
    np.testing.assert_array_equal(ours.n_support_, theirs.n_support_)
    np.testing.assert_allclose(ours.support_vectors_, X[ours.support_] + 5)
    assert (ours.n_iter_.shape, ours.n_iter_.sum(), ours.fit_status_) == (theirs.n_iter_.shape, ours.iterations_, 0)


@pytest.mark.parametrize("strategy", ["one-vs-rest", "crammer-singer"])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("form", [np.asarray, lambda X: sparse.csr_array(np.pad(X, ((0, 0), (0, 300))))])
def test_the_weights_of_a_score_for_each_class_give_that_score(strategy, n_classes, form):
    X, y = blobs(n_classes, spread=2)
    model = mcframe.make(strategy, kernel="linear").fit(rows := form(X + 5), y)
    products = sparse.csr_array(rows @ model.coef_.T).toarray()
    np.testing.assert_allclose(np.squeeze(products + model.intercept_), model.decision_function(rows), atol=1e-9)


def test_rfe_finds_the_features_that_matter_and_other_kernels_have_no_weights():
    X, y = blobs(4, features=2, spread=0.3)
    padded = np.hstack([np.random.default_rng(0).normal(size=(y.size, 4)), X])
    assert RFE(mcframe.make("adag", kernel="linear"), n_features_to_select=2).fit(padded, y).support_[4:].all()
    assert not hasattr(mcframe.make().fit(X, y), "coef_")
    assert not any(hasattr(mcframe.make(), name) for name in ("coef_", "n_iter_", "n_support_", "support_vectors_"))
