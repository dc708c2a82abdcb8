"""Replaying pairwise rules under many class orders, on the machines of one fold."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from mcframe.engine.prediction.matches import Matches
from mcframe.engine.training.fit import fit
from mcframe.model.options import components_of
from mcframe.plugin.resolving import name_of
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError
from mcframe.runtime.jit import compiled
from mcframe.runtime.threads import parallel_map
from mcframe.search.fold import FittedCandidate, Fold

#: One call of a rule decides about this many positions (rows × orders × classes): enough that Python's own
#: time is small, and few enough that the rule's arrays stay in the processor's cache.
_POSITIONS_PER_CALL = 2**17
#: The margins that one call looks up, for the same reason.
_MARGINS_PER_CALL = 2**13
#: A rule with no parameter ``order`` says that the order does not matter. It is believed after this many.
_ORDERS_TO_TRUST = 100
#: The same for a strategy that is fitted anew for each order.
_REFITS_TO_TRUST = 10
#: The most margins that are held at a time.
_MARGINS_PER_BLOCK = 2**22
#: A replay is checked against real predictions on this many rows with an unbeaten class, and as many without.
_CHECKED_ROWS = 30
#: The orders under which a replay is checked.
_CHECKED_ORDERS = 4
#: A margin this small may change its sign with the order of summation.
_ROUNDING = 1e-9
#: The most orders for a strategy that must be fitted anew for each.
_MOST_ORDERS_BY_FITTING = 1000


class Tally:
    """What the named metrics need: the right and the predicted rows, for each order (a row) and class (a column)."""

    def __init__(self, n_orders: int, n_classes: int) -> None:
        self.correct, self.predicted = np.zeros((2, n_orders, n_classes), np.int32)

    def add(self, won: Array, truth: Array, first_order: int) -> None:
        """Count the winners of rows (columns) under consecutive orders (rows)."""
        _count(won, truth, self.correct[first_order:], self.predicted[first_order:])

    def add_to_all(self, won: Array, truth: Array) -> None:
        """Count rows that have the same winner under every order."""
        n_classes = self.correct.shape[1]
        self.correct += np.bincount(won[won == truth], minlength=n_classes)
        self.predicted += np.bincount(won, minlength=n_classes)


@compiled
def _count(won: Array, truth: Array, correct: Array, predicted: Array) -> None:
    for k in range(won.shape[0]):
        for row in range(won.shape[1]):
            predicted[k, won[k, row]] += 1
            correct[k, won[k, row]] += won[k, row] == truth[row]


def class_orders(n_orders: int, n_classes: int, seed: int) -> Array:
    """Draw permutations of the classes, one per row; or list every one once, if there are no more than asked."""
    if math.factorial(min(n_classes, 20)) <= n_orders:
        return np.array(list(itertools.permutations(range(n_classes))))
    positions = np.arange(n_classes, dtype=np.min_scalar_type(n_classes))
    return np.random.default_rng(seed).permuted(np.tile(positions, (n_orders, 1)), axis=1)


def some_of(orders: Array, count: int) -> Array:
    """Pick at most so many orders, spread out: a list of all permutations starts with some that barely differ."""
    return orders[np.unique(np.linspace(0, len(orders) - 1, count).astype(int))]


def takes_order(rule: PairwiseStrategy) -> bool:
    """Return whether the rule says that its answer depends on the class order."""
    return "order" in rule.get_params(deep=False)


def among(orders: Array, present: Array) -> Array:
    """Return the orders of only those classes that have machines, which are numbered again from 0."""
    if present.size == orders.shape[1]:
        return orders
    return np.searchsorted(present, orders[np.isin(orders, present)]).reshape(len(orders), present.size)


def unbeaten(margins: Array) -> Array:
    """Find for each row the class that wins all its matches, or −1. A drawn match is not a win."""
    wins = (margins > 0).sum(axis=2)
    return np.where(wins.max(axis=1) == margins.shape[1] - 1, wins.argmax(axis=1), -1)


def decided_classes(rule: PairwiseStrategy, margins: Array, orders: Array) -> Array:
    """Return the class that the rule gives each row (a column) under each order (a row)."""
    if margins.shape[1] == 2:  # As in `predict`, the one match decides and the rule is not asked.
        return np.tile((margins[:, 0, 1] < 0).astype(np.int64), (len(orders), 1))
    orders = np.ascontiguousarray(orders, dtype=np.int64)
    matches = Matches.from_table(margins, orders)
    scores = np.asarray(rule.decide(matches))
    if scores.shape != (matches.n_rows, matches.n_classes) or (scores.dtype.kind == "f" and np.isnan(scores).any()):
        raise InputError(f"The strategy {rule!r} must give {matches.n_rows} × {matches.n_classes} scores with no NaN.")
    return _best_classes(np.ascontiguousarray(scores, np.int32 if scores.dtype == np.int32 else float), orders)


@compiled
def _best_classes(scores: Array, orders: Array) -> Array:
    """Return the class with the best score. As in `predict`, a tie goes to the lowest class, not position."""
    n_orders, n_classes = orders.shape
    out = np.empty((n_orders, len(scores) // n_orders), np.int64)
    for k in range(n_orders):
        for row in range(out.shape[1]):
            own = scores[k * out.shape[1] + row]
            top, best = own[0], n_classes
            for position in range(n_classes):
                top = max(top, own[position])
            for position in range(n_classes):
                best = min(best, orders[k, position] if own[position] == top else n_classes)
            out[k, row] = best
    return out


def replay(rule: PairwiseStrategy, margins: Array, truth: Array, orders: Array, present: Array, tally: Tally) -> None:
    """Add these rows to the tally of each order.

    ``margins`` and ``orders`` are among the ``present`` classes; ``truth`` and the tally are among all.
    """
    if rule.unbeaten_wins:
        won = unbeaten(margins)
        tally.add_to_all(present[won[won >= 0]], truth[won >= 0])
        margins, truth = margins[won < 0], truth[won < 0]
    if not truth.size:
        return
    blocks = np.array_split(np.arange(truth.size), min(truth.size, -(-margins.size // _MARGINS_PER_CALL)))
    tables = [(margins[rows], truth[rows]) for rows in blocks]
    step = max(1, _POSITIONS_PER_CALL // (blocks[0].size * present.size))
    if not takes_order(rule):
        tried = some_of(orders, _ORDERS_TO_TRUST)
        cuts = np.array_split(tried, -(-len(tried) // step))
        won = np.hstack(
            parallel_map(lambda one: np.vstack([decided_classes(rule, one[0], cut) for cut in cuts]), tables)
        )
        if (won == won[0]).all():
            tally.add_to_all(present[won[0]], truth)
            return

    def under(start: int) -> None:  # Each call has its own orders, and so its own rows of the tally.
        for table, labels in tables:
            tally.add(present[decided_classes(rule, table, orders[start : start + step])], labels, start)

    parallel_map(under, range(0, len(orders), step))


class FoldStudy:
    """The test rows of one fold, and the class orders under which they are predicted."""

    def __init__(self, fold: Fold, orders: Array) -> None:
        self.X_test, self.truth, self.classes = fold.X_test, fold.dataset.labels[fold.split.test], fold.dataset.classes
        self.orders = orders

    def run(
        self, fitted: Sequence[FittedCandidate], tallies: Sequence[Tally], progress: Callable[[float], None]
    ) -> int:
        """Add the test rows to each candidate's tally, and count the rows on which no class is unbeaten."""
        present = fitted[0].model.fit_.trained_classes
        orders = among(self.orders, present)
        step = max(1, _MARGINS_PER_BLOCK // self.classes.size**2)
        starts, contested = range(0, self.truth.size, step), 0
        by_fitting: set[int] = set()
        for block, start in enumerate(starts):
            X, truth = self.X_test[start : start + step], self.truth[start : start + step]
            tables: dict[int, Array] = {}
            for number, (candidate, tally) in enumerate(zip(fitted, tallies, strict=True)):
                progress((block + number / len(fitted)) / len(starts))
                rule = candidate.model.strategy_
                assert isinstance(rule, PairwiseStrategy)
                if id(rule.machines_) not in tables:
                    table = candidate.model.margins(X)
                    whole = present.size == self.classes.size
                    tables[id(rule.machines_)] = table if whole else table[:, present[:, None], present]
                margins = tables[id(rule.machines_)]
                if number == 0:
                    contested += int((unbeaten(margins) < 0).sum())
                if number not in by_fitting and self._replays(candidate, rule, X, margins):
                    replay(rule, margins, truth, orders, present, tally)
                else:
                    by_fitting.add(number)
                    self._fit_each_order(candidate, X, truth, tally)
        return contested

    def _predict(self, candidate: FittedCandidate, order: Array, X: Rows) -> Array:
        """Predict with a strategy that is fitted with this order. Its machines come from the fold's cache."""
        components = components_of(candidate.model)
        cast(PairwiseStrategy, components.strategy).order = self.classes[order].tolist()
        return fit(candidate.fold.training_set(candidate.model), components).predict(X)

    def _replays(self, candidate: FittedCandidate, rule: PairwiseStrategy, X: Rows, margins: Array) -> bool:
        """Return whether a replay gives what the model predicts.

        It does not if the rule keeps something by position when it is fitted, overrides `scores`, or is
        wrong to declare that an unbeaten class wins.
        """
        present, clear = candidate.model.fit_.trained_classes, unbeaten(margins)
        decided = (np.abs(margins) <= _ROUNDING).sum(axis=(1, 2)) == present.size
        few = np.concatenate([np.flatnonzero(decided & kind)[:_CHECKED_ROWS] for kind in (clear < 0, clear >= 0)])
        own_scores = type(rule).scores is not PairwiseStrategy.scores
        for number, order in enumerate(some_of(self.orders, _CHECKED_ORDERS) if few.size else ()):
            rows = np.flatnonzero(decided) if own_scores and number == 0 else few
            won = decided_classes(rule, margins[rows], among(order[None], present))[0]
            if rule.unbeaten_wins:
                won = np.where(clear[rows] >= 0, clear[rows], won)
            if not np.array_equal(present[won], self._predict(candidate, order, X[rows])):
                return False
        return True

    def _fit_each_order(self, candidate: FittedCandidate, X: Rows, truth: Array, tally: Tally) -> None:
        rule = candidate.model.strategy_
        if not takes_order(rule):
            won = np.array([self._predict(candidate, order, X) for order in some_of(self.orders, _REFITS_TO_TRUST)])
            if (won == won[0]).all():
                tally.add_to_all(won[0], truth)
                return
        if len(self.orders) > _MOST_ORDERS_BY_FITTING:
            raise InputError(
                f"The predictions of {name_of(rule)} do not follow from its matches and its unbeaten_wins "
                f"alone, so it must predict again under each order: ask for at most {_MOST_ORDERS_BY_FITTING:,} orders."
            )
        for number, order in enumerate(self.orders):
            tally.add(self._predict(candidate, order, X)[None], truth, number)
