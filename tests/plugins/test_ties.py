"""The rules for a tie of votes, against scikit-learn's decision values."""

import numpy as np
import pytest
from sklearn.svm import SVC

import mcframe
from oracles import blobs

X, y = blobs(8, spread=3)
NEW = np.random.default_rng(0).normal(0, 4, (3000, 3))


@pytest.mark.parametrize("strategy", ["max-wins", "lazy-wins"])
@pytest.mark.parametrize("ties", ["margin", "lost", "first"])
def test_a_tie_goes_by_the_rule(strategy, ties):
    values = SVC(kernel="linear", tol=1e-7, decision_function_shape="ovo").fit(X, y).decision_function(NEW)
    margins = np.zeros((len(NEW), 8, 8))
    margins[:, *np.triu_indices(8, 1)] = values
    margins -= margins.transpose(0, 2, 1)
    votes = (margins > 0).sum(axis=2)
    is_top = votes == votes.max(axis=1, keepdims=True)
    totals = {"margin": margins.sum(axis=2), "lost": margins.clip(max=0).sum(axis=2), "first": -np.arange(8.0)}[ties]
    ranked = np.where(is_top, totals, -1e9)
    is_clear = (np.abs(values).min(axis=1) > 1e-3) & (np.diff(np.sort(ranked)[:, -2:])[:, 0] > 0.01)
    assert (is_top.sum(axis=1) > 1)[is_clear].sum() > 30
    predicted = mcframe.make(strategy, kernel="linear", tol=1e-7, ties=ties).fit(X, y).predict(NEW)
    assert (predicted == ranked.argmax(axis=1))[is_clear].all()


def test_the_default_search_chooses_a_rule_and_an_unknown_one_is_refused():
    assert mcframe.compare(X, y, strategies="max-wins", folds=2).results[0].params["ties"] in ("margin", "lost")
    with pytest.raises(mcframe.InputError, match="margin, lost, first"):
        mcframe.make(ties="last").fit(X, y)
