"""A class that is proved from its own machines is the one that the whole rule gives in double precision."""

import numpy as np
import pytest

import mcframe
from mcframe.engine.prediction import proof
from mcframe_strategies.pairwise.max_wins import MaxWins
from oracles import blobs


@pytest.fixture(autouse=True)
def on_few_rows(monkeypatch):
    monkeypatch.setattr(proof, "_FEWEST_VALUES", 0)
    monkeypatch.setattr(proof, "_GUESS_SHARE", np.inf)


def near_boundaries(model, X, y):
    inside, outside = X[y == 0], X[y != 0][: np.sum(y == 0)]
    for _ in range(30):
        middle = (inside + outside) / 2
        zero = model.decision_function(middle).argmax(axis=1)[:, None] == 0
        inside, outside = np.where(zero, middle, inside), np.where(zero, outside, middle)
    return np.vstack([inside, outside])


@pytest.mark.parametrize(
    ("strategy", "kernel"),
    [
        *((rule, "rbf") for rule in ("max-wins", "lazy-wins", "ddag", "adag", "radag", "libsvm-votes")),
        *(("max-wins", kernel) for kernel in ("poly", "adaptive", lambda X, Y: (1 + X @ Y.T / 900) ** 2)),
    ],
)
def test_proofs_change_no_prediction(strategy, kernel):
    X, y = blobs(8, rows=120, features=70, spread=6)
    X = np.rint(X)
    model = mcframe.make(strategy, kernel=kernel, C=3).fit(X[::2], y[::2])
    for rows in X, np.vstack([X, near_boundaries(model, X, y)]):
        assert 0.5 < np.mean(proof.proven_classes(model.strategy_, rows) >= 0) < 1
        assert (model.predict(rows) == model.decision_function(rows).argmax(axis=1)).all()


def test_a_subclass_with_a_rule_of_its_own_is_not_taken_for_its_parent():
    class MinWins(MaxWins):
        def decide(self, matches):
            return -super().decide(matches)

    X, y = blobs(8, rows=60, features=70)
    assert mcframe.make(MinWins).fit(X, y).score(X, y) == 0
