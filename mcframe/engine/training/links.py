"""`Links`: what ties rows to each other, and the folds that respect it.

Outer folds, inner folds, calibration and early stopping all take their splits from here.

Whole groups can only be dealt so that the folds are nearly even. With S[f, c] the fraction of class c in fold f,
and one more column for its share of all rows, the folds are even where Σ S[f, c]² is least. The minimum would be the
same partition in every repeat, so the groups are dealt greedily in a random order, and only clear gains are then taken.
scikit-learn's `StratifiedGroupKFold` gave only two different partitions of twelve groups in ten repeats.
"""

import itertools
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mcframe.runtime.arrays import Array

#: The positions of the training rows and of the test rows, each in rising order.
RowSplit = tuple[Array, Array]
_ALL = slice(None)
#: Forward folds never test this first fraction of the rows, so that even the first fold has enough to learn from.
_NEVER_TESTED = 1 / 3
#: A move or swap must gain as much as mending an error of this fraction of a fold's due, in every class.
#: While a repeat draws only partitions that have come before, it settles for less even ones, step by step.
_CLEAR_GAINS = np.linspace(0.2, 0.6, 9)
#: The most groups on each side of one search for a swap.
_SWAP_CANDIDATES = 256
#: The most passes over the folds while evening them out.
_PASSES = 20
#: Groups are dealt in turn where none has more than this fraction of a fold's rows. That is even enough, and quick.
_SMALL_GROUP = 0.05


@dataclass(frozen=True, eq=False)
class Links:
    """Rows with one number in ``groups`` stay on one side of a split. With ``times`` the test rows are later ones."""

    groups: Array | None = None
    times: Array | None = None

    @property
    def kind(self) -> str:
        """The word for its folds: "stratified", "grouped", "forward" or "grouped forward"."""
        return (
            " ".join(["grouped"] * (self.groups is not None) + ["forward"] * (self.times is not None)) or "stratified"
        )

    def take(self, rows: Array) -> "Links":
        """Return the links among these rows."""
        return Links(*(None if values is None else values[rows] for values in (self.groups, self.times)))

    def cases(self, rows: Array, labels: Array) -> int:
        """Count the independent cases among these rows: those of one group and one class are a single case."""
        return (
            rows.size if self.groups is None else np.unique(self.groups[rows] * (labels.max() + 1) + labels[rows]).size
        )

    def folds(self, labels: Array, count: int, repeats: int, seed: int, made: slice = _ALL) -> list[list[RowSplit]]:
        """Return the folds of each repeat. There are fewer folds or repeats than asked, or none, if there must be.

        Only the folds at ``made`` are made, since each lists all the rows.
        """
        if self.times is not None:
            forward = self._forward_folds(self.times, labels, count, seed, made)
            return [forward] if forward else []
        count = min(
            count, int(np.bincount(labels).max()), labels.size if self.groups is None else np.unique(self.groups).size
        )
        return [
            [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(count)[made]]
            for fold_of in (partitions(labels, self.groups, count, repeats, seed) if count > 1 else ())
        ]

    def folds_with_all_classes(self, labels: Array, count: int, seed: int, made: slice = _ALL) -> list[RowSplit]:
        """Return folds that each train on every class. One that a fold would lack gets a test row or group back."""
        groups, found = np.arange(labels.size) if self.groups is None else self.groups, []
        for train, test in itertools.chain(*self.folds(labels, count, 1, seed, made)):
            absent = np.flatnonzero(np.bincount(labels[train], minlength=labels.max() + 1) == 0)
            if absent.size:
                returned = np.flatnonzero(np.isin(groups, groups[[self._first_of(labels == c) for c in absent]]))
                train, test = np.union1d(train, returned), np.setdiff1d(test, returned)
            found += [(train, test)] if test.size else []
        return found

    def validation_split(self, labels: Array, fraction: float, seed: int) -> RowSplit:
        """Hold out about this fraction of the rows, which with times are the last ones. It may hold out none."""
        count = round((1 if self.times is None else 1 - _NEVER_TESTED) / fraction)
        folds = self.folds_with_all_classes(labels, count, seed, slice(-3, None))  # The very last may be left empty.
        return folds[-1] if folds else (np.arange(labels.size), np.empty(0, np.intp))

    def _first_of(self, chosen: Array) -> int:
        rows = np.flatnonzero(chosen)
        return rows[0 if self.times is None else self.times[rows].argmin()]

    def _forward_folds(self, times: Array, labels: Array, count: int, seed: int, made: slice) -> list[RowSplit]:
        """Cut the later rows into spans, never inside one time, and test each on the rows before it."""
        order = np.argsort(times, kind="stable")
        ordered, starts = labels[order], np.flatnonzero(np.diff(times[order])) + 1
        second_class = int((ordered != ordered[0]).argmax())
        if not (starts := starts[starts > second_class]).size:
            return []
        wanted = np.linspace(max(_NEVER_TESTED * labels.size, starts[0]), labels.size, count + 1)[:-1]
        cuts = np.unique(starts[np.abs(starts - wanted[:, None]).argmin(axis=1)])
        found, generator = [], np.random.default_rng(seed)
        for start, end in list(itertools.pairwise([*cuts, labels.size]))[made]:
            # A run of one label across the cut is one event, so training leaves out the part of it before the cut.
            run = int((ordered[start - 1 :: -1] != ordered[start]).argmax())
            kept = max(start - min(run, start // 4), second_class + 1)
            train, test = np.sort(order[:kept]), np.sort(order[start:end])
            if self.groups is not None:
                # Of the groups that lie on both sides of the cut, half only train and half are only tested.
                shared = generator.permutation(np.intersect1d(self.groups[train], self.groups[test]))
                train = train[~np.isin(self.groups[train], shared[::2])]
                test = test[~np.isin(self.groups[test], shared[1::2])]
            if train.size and np.ptp(labels[train]):
                found.append((train, test))
        return found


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
