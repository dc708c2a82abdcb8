import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import mcframe
from mcframe.studies.orders.replay import Tally, class_orders, replay
from mcframe_strategies import ADAG, DDAG, MaxWins

FIXED = {"C": 100, "gamma": 2}


def noise(n_classes=4, rows=160, seed=0):
    """Labels with no pattern, so that many rows have no unbeaten class."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 3)), np.array(list("abcdefgh"))[np.arange(rows) % n_classes]


class King(mcframe.PairwiseStrategy):
    """A plugin's rule that declares nothing: the winner stays on, and meets each seat in turn."""

    def decide(self, matches):
        king = np.zeros(matches.n_rows, int)
        for seat in range(1, matches.n_classes):
            king = np.where(matches.play(king, seat) > 0, king, seat)
        return np.eye(matches.n_classes)[king]


class OrderedKing(King):
    def __init__(self, order=None):
        self.order = order


class Biased(OrderedKing):
    """It keeps something by seat, which a replay cannot rearrange."""

    def fit(self, workspace):
        super().fit(workspace)
        self.bonus_ = 1.0 * (self.order_ == 2)

    def decide(self, matches):
        return super().decide(matches) + self.bonus_


class Boaster(OrderedKing):
    """It is wrong to say that an unbeaten class wins."""

    unbeaten_wins = True

    def decide(self, matches):
        return np.roll(super().decide(matches), 1, axis=1)


def by_fitting(rule, train, test, score=metrics.accuracy_score, **options):
    """The score under each order, from a model fitted with that order."""
    orders = itertools.permutations(np.unique(np.concatenate([train[1], test[1]])).tolist())
    models = (mcframe.make(rule(order=order), **options).fit(*train) for order in orders)
    return [score(test[1], model.predict(test[0])) for model in models]


@pytest.mark.parametrize("rule", [ADAG, DDAG, OrderedKing, Biased, Boaster])
def test_each_order_scores_what_a_model_fitted_with_it_scores(rule):
    train, test = noise(), noise(seed=1)
    study = mcframe.orders(*train, test=test, strategies=rule, params=FIXED, scale="none")
    assert (study.orders, study.exhaustive) == (24, True)
    assert study.results[0].sd > 0
    np.testing.assert_allclose(study.results[0].scores, by_fitting(rule, train, test, **FIXED))


def test_a_rule_that_depends_on_the_order_without_saying_so_is_still_replayed():
    silent, declared = mcframe.orders(*noise(6), strategies=[King, OrderedKing], params=FIXED).results
    assert silent.sd > 0
    np.testing.assert_array_equal(silent.scores, declared.scores)


def test_calibrated_max_wins_scores_what_it_predicts():
    train, test = noise(7), noise(7, seed=1)
    study = mcframe.orders(*train, test=test, strategies=MaxWins(probability=True), params=FIXED, scale="none")
    assert set(study.results[0].scores) == {mcframe.make(probability=True, **FIXED).fit(*train).score(*test)}


def test_a_rule_that_cannot_be_replayed_is_refused_for_many_orders():
    with pytest.raises(mcframe.InputError, match="at most 1,000 orders"):
        mcframe.orders(*noise(7), strategies=Biased, params=FIXED)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("balanced-accuracy", metrics.balanced_accuracy_score),
        ("macro-f1", lambda y, p: metrics.f1_score(y, p, average="macro")),
        ("mcc", metrics.matthews_corrcoef),
    ],
)
def test_metrics_agree_with_scikit_learn_when_training_lacks_a_class(metric, score):
    (X, y), test = noise(), noise(rows=90, seed=1)
    train = X[y != "b"], y[y != "b"]
    study = mcframe.orders(*train, test=test, strategies="ddag", params=FIXED, scale="none", metric=metric)
    np.testing.assert_allclose(study.results[0].scores, by_fitting(DDAG, train, test, score, **FIXED), atol=1e-12)


@given(st.integers(3, 9), st.integers(0, 1000), st.sampled_from([ADAG, DDAG, MaxWins]))
def test_skipping_rows_with_an_unbeaten_class_equals_plain_replay(n_classes, seed, kind):
    rng = np.random.default_rng(seed)
    strength = rng.normal(size=(40, n_classes, 1)) + rng.normal(size=(40, n_classes, n_classes))
    margins = np.round(strength - strength.transpose(0, 2, 1))  # Rounding makes some matches draws.
    truth, orders = rng.integers(n_classes, size=40), class_orders(30, n_classes, seed)
    plain = kind()
    plain.unbeaten_wins = False
    tallies = [Tally(len(orders), n_classes) for _ in range(2)]
    for rule, tally in zip((kind(), plain), tallies, strict=True):
        replay(rule, margins, truth, orders, np.arange(n_classes), tally)
    np.testing.assert_array_equal(tallies[0].correct, tallies[1].correct)
    np.testing.assert_array_equal(tallies[0].predicted, tallies[1].predicted)
    assert (tallies[0].predicted.sum(axis=1) == 40).all()


def test_folds_are_pooled_and_max_wins_agrees_with_libsvm():
    data = mcframe.read("vehicle")
    (row,) = mcframe.orders(data, strategies="max-wins", params={"C": 10, "gamma": 0.5}, scale="minmax").results
    peer = make_pipeline(MinMaxScaler((-1, 1)), SVC(C=10, gamma=0.5, break_ties=True))
    predicted = cross_val_predict(peer, data.X, data.y, cv=RepeatedStratifiedKFold(n_repeats=1, random_state=0))
    assert row.mean == pytest.approx(np.mean(predicted == data.y), abs=2.5 / data.y.size)
    assert (row.sd, row.min) == (0, row.max)


def test_the_seed_alone_decides_and_pairs_are_compared_order_by_order():
    one, two, other = (
        mcframe.orders(*noise(8), params=FIXED, orders=3000, seed=seed, n_jobs=jobs)
        for seed, jobs in ((0, 1), (0, 2), (1, 1))
    )
    assert one.to_dict() == two.to_dict() != other.to_dict()
    gaps, pair = one.results[1].scores - one.results[2].scores, one.comparisons[-1]
    assert (pair.a, pair.b, one.exhaustive) == ("adag", "ddag", False)
    assert (pair.difference, pair.sd) == pytest.approx((gaps.mean(), gaps.std()))
    assert (pair.wins, pair.ties, pair.losses) == pytest.approx([np.mean(c) for c in (gaps > 0, gaps == 0, gaps < 0)])


def test_two_classes_another_classifier_and_a_hard_margin():
    X, y = noise(2, rows=40)
    study = mcframe.orders(X, y, test=(X, y), classifier=LogisticRegression(), scale="none")
    assert [row.mean for row in study.results] == [LogisticRegression().fit(X, y).score(X, y)] * 3
    hard = mcframe.orders(X, y, test=(X, y), params={"C": np.inf, "gamma": 4}).to_dict()
    assert json.loads(json.dumps(hard, allow_nan=False))["results"][0]["mean"] == 1


def test_searched_strategies_meet_on_the_same_machines():
    study = mcframe.orders(*noise(rows=60), kernels=["rbf", "linear"], params={"C": [1, 100]}, folds=2)
    chosen = [[(own["C"], own.get("gamma")) for own in row.params] for row in study.results]
    assert chosen[0] == chosen[1] == chosen[2]
    assert [pair.kernel for pair in study.comparisons] == ["rbf"] * 3 + ["linear"] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategies": "one-vs-rest"}, "what this study replays: use adag"),
        ({"orders": 0}, "at least 1"),
        ({"metric": "f1_micro"}, "choose from accuracy"),
        ({"params": {"order": list("abcd")}}, "leave the parameter order out"),
        ({"test": noise(), "folds": 3}, "the place of folds"),
    ],
)
def test_wrong_input_is_named(options, message):
    with pytest.raises(mcframe.InputError, match=message):
        mcframe.orders(*noise(), **options)
