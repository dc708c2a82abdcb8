"""A kernel function on many rows is called by blocks, and answers as it does for scikit-learn."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.svm import SVC

import mcframe
from oracles import blobs

X, y = blobs(3, rows=400, spread=2)
WHOLE = rbf_kernel(X)


def by_the_median(A, B):
    distances = euclidean_distances(A, B)
    return np.exp(-distances / np.median(distances))


def only_whole(A, B):
    assert len(A) == len(B)
    return WHOLE


@pytest.mark.parametrize("kernel", [rbf_kernel, by_the_median, only_whole, lambda A, B: WHOLE])
def test_the_values_are_those_of_one_call(kernel):
    ours, theirs = (kind(kernel=kernel, tol=1e-6).fit(X, y) for kind in (mcframe.SVC, SVC))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


def test_precomputed_values_are_read_in_place_and_rows_without_weight_are_absent():
    K, weights = WHOLE.copy(), np.arange(y.size) % 3 > 0
    K.flags.writeable = False
    ours, theirs = (kind(kernel="precomputed", tol=1e-6) for kind in (mcframe.SVC, SVC))
    expected = theirs.fit(K[weights][:, weights], y[weights]).decision_function(K[:, weights])
    np.testing.assert_allclose(ours.fit(K, y, weights).decision_function(K), expected, atol=1e-3)
