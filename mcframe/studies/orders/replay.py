"""Replaying the matches of test rows under many class orders, through a pairwise rule's own `decide`."""

import itertools
import math

import numpy as np

from mcframe.engine.prediction.matches import Matches
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError
from mcframe.runtime.jit import compiled
from mcframe.runtime.threads import parallel_map

#: One call of a rule decides about this many positions (rows × orders × classes): enough that Python's own
#: time is small, and few enough that the rule's arrays stay in the processor's cache.
_POSITIONS_PER_CALL = 2**17
#: The margins that one call looks up, for the same reason.
_MARGINS_PER_CALL = 2**13
#: A rule with no parameter ``order`` says that the order does not matter. It is believed after this many.
_ORDERS_TO_TRUST = 100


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
