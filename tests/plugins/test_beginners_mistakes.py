"""What the author of a strategy that is not pairwise is told, or spared."""

import numpy as np
import pytest

import mcframe
from mcframe.calibration import with_probabilities
from mcframe.cli.options import parameters
from mcframe.testing import checks_for


@with_probabilities
class Cascade(mcframe.MulticlassStrategy):
    takes_class_order = True

    def __init__(self, order=None, lowest=-2.0, eager=False):
        self.order, self.lowest, self.eager = order, lowest, eager
        self.splits = []

    def fit(self, workspace):
        order = self.order_ = workspace.class_order(self.order)
        self.splits += [([order[c]], order[c + 1 :]) for c in range(order.size - 1)]
        self.machines_ = workspace.train(self.splits)

    def scores(self, batch):
        scores, rows = np.full((batch.n_rows, self.order_.size), self.lowest), np.arange(batch.n_rows)
        for c in range(self.order_.size - 1):
            if self.eager:
                values = batch.decisions(self.machines_)[rows, c]
            else:
                values = batch.decisions(self.machines_, rows, [c])[:, 0]
            scores[rows, self.order_[c]], scores[rows, self.order_[c + 1]] = np.tanh(values), -np.tanh(values)
            rows = rows[values < 0]
        return scores


X = np.eye(4).repeat(15, axis=0) + np.random.default_rng(0).normal(0, 0.1, (60, 4))
y = np.array(list("abcd")).repeat(15)


def test_the_kit_tells_an_eager_cascade_from_a_lazy_one():
    lazy, eager = (next(c for c in checks_for(Cascade(eager=one)) if "lazy" in str(c)) for one in (False, True))
    lazy()
    with pytest.raises(AssertionError, match="12 machines per row were evaluated"):
        eager()


def test_each_fold_of_a_calibration_has_its_own_instance():
    model = mcframe.make(Cascade, probability=True).fit(X, y)
    assert len(model.strategy_.splits) == 3
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == y).all()


def test_no_probabilities_are_fitted_to_infinite_scores():
    with pytest.raises(mcframe.InputError, match="a low score, not -inf"):
        mcframe.make(Cascade(lowest=-np.inf, probability=True)).fit(X, y)


def test_a_class_order_from_the_command_line_is_one_value():
    model = mcframe.fit(X, y, strategy=Cascade, params=parameters(["order=d,a,c,b", "C=1", "gamma=1"]))
    assert model.estimator.strategy_.order_.tolist() == [3, 0, 2, 1]


def test_the_advice_for_probabilities_keeps_a_strategy_that_can_give_them():
    class Plain(mcframe.PairwiseStrategy):
        def decide(self, matches):
            return np.zeros((matches.n_rows, matches.n_classes))

    for strategy, advice in ((Cascade, "give it probability=True"), (Plain, "use max-wins with probability=True")):
        with pytest.raises(AttributeError) as refusal:
            mcframe.make(strategy).predict_proba(X)
        assert advice in str(refusal.value.__cause__)
