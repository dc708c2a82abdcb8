"""Random partitions of rows into stratified folds, each different from those before it.

Whole groups can only be dealt so that the folds are nearly even. With S[f, c] the fraction of class c in fold f,
and one more column for its share of all rows, the folds are even where Σ S[f, c]² is least. The minimum would be the
same partition in every repeat, so the groups are dealt greedily in a random order, and only clear gains are then taken.
"""

import warnings
from collections.abc import Iterable

import numpy as np

from mcframe.runtime.arrays import Array

#: A move or swap must gain as much as mending an error of this fraction of a fold's due, in every class.
#: While a repeat draws only partitions that have come before, it settles for less even ones, step by step.
_CLEAR_GAINS = np.linspace(0.2, 0.6, 9)
#: The most groups on each side of one search for a swap.
_SWAP_CANDIDATES = 256
#: The most passes over the folds while evening them out.
_PASSES = 20
#: Groups are dealt in turn where none has more than this fraction of a fold's rows. That is even enough, and quick.
_SMALL_GROUP = 0.05


def partitions(labels: Array, groups: Array | None, folds: int, repeats: int, seed: int) -> list[Array]:
    """Assign each row to a fold, once for each repeat. A partition that comes up again is left out.

    There must be at least as many groups as folds; without groups, as many rows in the largest class.
    """
    if groups is None:
        repeated = _of_rows(labels, folds, repeats, seed)
    else:
        repeated = _of_groups(labels, groups, folds, repeats, seed)
    found: dict[bytes, Array] = {}
    for draws in repeated:
        for fold_of in draws:
            # Each fold is named by its first row, so that the same folds in another order are the same partition.
            key = np.unique(fold_of, return_index=True)[1][fold_of].tobytes()
            if key not in found:
                found[key] = fold_of
                break
    return list(found.values())


def _of_rows(labels: Array, folds: int, repeats: int, seed: int) -> list[Iterable[Array]]:
    """Draw one partition of single rows for each repeat."""
    from sklearn.model_selection import RepeatedStratifiedKFold  # Predicting needs no scikit-learn.

    splitter = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes|Class .* has only")
        tests = [test for _, test in splitter.split(labels, labels)]
    fold_of = np.empty((repeats, labels.size), np.intp)
    for number, test in enumerate(tests):
        fold_of[number // folds, test] = number % folds
    return [[draw] for draw in fold_of]


def _of_groups(labels: Array, groups: Array, folds: int, repeats: int, seed: int) -> list[Iterable[Array]]:
    """Return, for each repeat, a lazy series of partitions that keep groups whole, each less even than the last."""
    group_of, class_of = (np.unique(values, return_inverse=True)[1] for values in (groups, labels))
    generator = np.random.default_rng(seed)
    if np.bincount(group_of).max() <= max(1, _SMALL_GROUP * labels.size / folds):
        return [[_in_turn(group_of, class_of, folds, generator)[group_of]] for _ in range(repeats)]
    fractions = np.zeros((group_of.max() + 1, class_of.max() + 2))
    np.add.at(fractions, (group_of, class_of), 1)
    fractions[:, -1] = fractions.sum(axis=1)
    fractions /= fractions.sum(axis=0)

    def draw(clear_gain: float) -> Array:
        fold_of = _deal(fractions, folds, generator)
        _even_out(fractions, fold_of, folds, clear_gain, generator)
        return fold_of[group_of]

    return [map(draw, _CLEAR_GAINS) for _ in range(repeats)]


def _in_turn(group_of: Array, class_of: Array, folds: int, generator: np.random.Generator) -> Array:
    """Deal the groups to the folds in turn: class after class, large ones first. Each stands for its rarest class."""
    by_rarity = np.lexsort((np.bincount(class_of)[class_of], group_of))
    rarest = class_of[by_rarity[np.unique(group_of[by_rarity], return_index=True)[1]]]
    return np.argsort(np.lexsort((generator.random(rarest.size), -np.bincount(group_of), rarest))) % folds


def _deal(fractions: Array, folds: int, generator: np.random.Generator) -> Array:
    """Give each group to the fold that has least of its classes. An empty fold has least, so none stays empty."""
    # A group's chance to come next is in proportion to its size, which leaves the small ones to fill the gaps.
    order = np.argsort(generator.standard_exponential(len(fractions)) / np.linalg.norm(fractions, axis=1))
    held, fold_of = np.zeros((folds, fractions.shape[1])), np.empty(len(fractions), np.intp)
    for group in order:
        # Not a matrix product, whose rounding, and so whose ties, would depend on the processor.
        fold_of[group] = fold = (held * fractions[group]).sum(axis=1).argmin()
        held[fold] += fractions[group]
    return fold_of


def _even_out(fractions: Array, fold_of: Array, folds: int, clear_gain: float, generator: np.random.Generator) -> None:
    """Move or swap groups between folds, in place, as long as that is a clear gain."""
    held = np.zeros((folds, fractions.shape[1]))
    np.add.at(held, fold_of, fractions)
    least_gain = fractions.shape[1] * (clear_gain / folds) ** 2
    for _ in range(_PASSES if len(fractions) > folds else 0):
        settled = True
        for fold in range(folds):
            own, others = (
                generator.permutation(np.flatnonzero(side))[:_SWAP_CANDIDATES]
                for side in (fold_of == fold, fold_of != fold)
            )
            # A move is a swap for nothing, which every fold has to offer.
            given, taken = fractions[own], np.vstack([fractions[others], np.zeros_like(held)])
            partners = np.concatenate([fold_of[others], np.arange(folds)])
            # Handing over δ = given − taken lowers the sum of squares by 2 δ · (surplus − δ).
            surplus = held[fold] - held[partners]
            gains = 2 * (
                given @ (surplus + 2 * taken).T
                - (given**2).sum(axis=1, keepdims=True)
                - (taken * (surplus + taken)).sum(axis=1)
            ).round(12)
            i, j = np.unravel_index(gains.argmax(), gains.shape)
            if gains[i, j] > least_gain:
                settled = False
                held[fold] -= given[i] - taken[j]
                held[partners[j]] += given[i] - taken[j]
                fold_of[own[i]] = partners[j]
                if j < others.size:
                    fold_of[others[j]] = fold
        if settled:
            return
