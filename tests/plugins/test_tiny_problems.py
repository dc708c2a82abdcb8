"""Tiny binary problems are solved to rounding error, and their bias is LIBSVM's."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.svm import SVC

import mcframe


def draw(seed, rows):
    rng, y = np.random.default_rng(seed), np.arange(rows) % 2
    return rng.normal(size=(rows, 4)) + y[:, None] / 2, y


@given(st.integers(0, 10**6), st.integers(5, 128), st.sampled_from([0.01, 0.1, 1, 30]), st.booleans())
def test_decision_values_are_those_of_libsvm_at_a_tight_tolerance(seed, rows, C, linear):
    (X, y), options = draw(seed, rows), {"C": C, "kernel": "linear" if linear else "rbf"}
    ours, theirs = mcframe.SVC(**options).fit(X, y), SVC(tol=1e-9, **options).fit(X, y)
    for model in ours, theirs:  # An α that rounding leaves beside its bound counts as free, and then sets the bias.
        gaps = np.minimum(abs(model.dual_coef_), C - abs(model.dual_coef_))
        assume(not ((gaps > 0) & (gaps < 1e-12)).any())
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=2e-5 * max(1, C))


@pytest.mark.parametrize("rows", [5, 15, 61, 99])
def test_without_a_free_vector_the_bias_is_the_middle_of_its_interval(rows):
    fits = ((mcframe.SVC(C=2**-7).fit(X, y), X, y) for X, y in (draw(seed, rows) for seed in range(100)))
    model, X, y = next(fit for fit in fits if (abs(fit[0].dual_coef_) == 2**-7).all())
    limits = 2 * y - 1 - (model.decision_function(X) - model.intercept_)
    is_ceiling = np.isin(np.arange(rows), model.support_) == (y == 1)
    assert model.intercept_[0] == pytest.approx((limits[is_ceiling].min() + limits[~is_ceiling].max()) / 2, abs=1e-6)


def test_rounding_error_is_reached_in_little_more_than_the_steps_to_the_tolerance():
    X, y = draw(0, 100)
    model = mcframe.SVC(C=10).fit(X, y)
    free = model.support_[abs(model.dual_coef_[0]) < 10]
    np.testing.assert_allclose(model.decision_function(X[free]), 2 * y[free] - 1, atol=1e-10)
    assert model.n_iter_[0] < 1.5 * SVC(C=10).fit(X, y).n_iter_[0]
