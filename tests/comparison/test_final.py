from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import mcframe
from given import dataset
from mcframe.search.candidates import plan_candidates
from mcframe.search.final import fit_final
from mcframe.search.splits import EvaluationSettings

X, y = load_wine(return_X_y=True)
_shuffled = np.random.default_rng(0).permutation(y.size)
X, y = X[_shuffled], y[_shuffled]


def candidate(strategy="max-wins", kernel="rbf", **params):
    return plan_candidates(strategy, kernel, "svm", "smo", params, (), None)[0]


def test_it_searches_and_refits_as_scikit_learn_does():
    grid, shares = {"C": [0.01, 3], "gamma": [0.05, 5]}, []
    model, choice, _ = fit_final(
        candidate(**grid), dataset(X, y), EvaluationSettings(), 1, lambda share, _: shares.append(share)
    )
    peer = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()),
        {f"svc__{name}": values for name, values in grid.items()},
        cv=RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0),
    ).fit(X, y)
    assert choice.params == {"classifier__C": 3, "kernel__gamma": 0.05}
    assert peer.best_params_ == {"svc__C": 3, "svc__gamma": 0.05}
    assert max(entry["score"] for entry in choice.surface) == pytest.approx(peer.best_score_)
    assert model.predict(X * 1.1).tolist() == peer.predict(X * 1.1).tolist()
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_test_rows_never_train():
    data = replace(dataset(X, np.where(np.arange(y.size) < 170, y, 7)), train_rows=100)
    model, *_ = fit_final(candidate("parzen"), data, EvaluationSettings())
    assert (model.estimator.support_.size, model.classes_.tolist()) == (100, [0, 1, 2])
    np.testing.assert_allclose(model.encoding.shift, X[:100].mean(axis=0))


def test_a_sample_limits_the_search_and_not_the_fit():
    model, choice, _ = fit_final(candidate("parzen", gamma=[0.1, 1]), dataset(X, y), EvaluationSettings(sample=30))
    assert model.estimator.support_.size == y.size
    assert all(30 * entry["score"] == pytest.approx(round(30 * entry["score"])) for entry in choice.surface)


def test_probabilities_do_not_change_the_search():
    _, plain, _ = fit_final(candidate(gamma=0.1), dataset(X, y), EvaluationSettings())
    model, choice, _ = fit_final(candidate(gamma=0.1, probability=True), dataset(X, y), EvaluationSettings())
    assert (choice.surface, choice.params) == (plain.surface, plain.params | {"strategy__probability": True})
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_precomputed_kernel_is_not_scaled():
    Z = StandardScaler().fit_transform(X)
    model, *_ = fit_final(
        candidate(kernel="precomputed", C=1), dataset(Z[:99] @ Z[:99].T, y[:99]), EvaluationSettings()
    )
    assert (
        model.predict(Z[99:] @ Z[:99].T).tolist() == SVC(kernel="linear").fit(Z[:99], y[:99]).predict(Z[99:]).tolist()
    )
    with pytest.raises(mcframe.InputError, match="training rows × training rows"):
        fit_final(candidate(kernel="precomputed"), dataset(X, y), EvaluationSettings())


def test_one_row_a_class_fits_and_one_class_does_not():
    model, choice, _ = fit_final(candidate(), dataset(np.eye(3), list("abc")), EvaluationSettings())
    assert model.predict(np.eye(3)).tolist() == list("abc")
    assert "too few rows to search" in choice.notes[0]
    with pytest.raises(mcframe.InputError, match="only one class"):
        fit_final(candidate(), dataset(np.eye(3), list("aaa")), EvaluationSettings())


def test_a_fit_that_did_not_converge_is_a_note():
    _, choice, _ = fit_final(candidate(C=100, gamma=0.1, max_iter=2), dataset(X, y), EvaluationSettings())
    assert any("not converged" in note for note in choice.notes)
