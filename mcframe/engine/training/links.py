"""`Links`: what ties rows to each other, and the folds that respect it.

Outer folds, inner folds, calibration and early stopping all take their splits from here.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from mcframe.engine.training.partitions import partitions
from mcframe.runtime.arrays import Array

#: The positions of the training rows and of the test rows, each in rising order.
RowSplit = tuple[Array, Array]
#: Forward folds never test this first fraction of the rows, so that even the first fold has enough to learn from.
_NEVER_TESTED = 1 / 3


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

    def folds(self, labels: Array, count: int, repeats: int, seed: int) -> list[list[RowSplit]]:
        """Return the folds of each repeat. There are fewer folds or repeats than asked, or none, if there must be."""
        if self.times is not None:
            forward = self._forward_folds(self.times, labels, count, seed)
            return [forward] if forward else []
        count = min(
            count, int(np.bincount(labels).max()), labels.size if self.groups is None else np.unique(self.groups).size
        )
        return [
            [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(count)]
            for fold_of in (partitions(labels, self.groups, count, repeats, seed) if count > 1 else ())
        ]

    def folds_with_all_classes(self, labels: Array, count: int, seed: int) -> list[RowSplit]:
        """Return folds that each train on every class. One that a fold would lack gets a test row or group back."""
        groups, found = np.arange(labels.size) if self.groups is None else self.groups, []
        for train, test in itertools.chain(*self.folds(labels, count, 1, seed)):
            absent = np.flatnonzero(np.bincount(labels[train], minlength=labels.max() + 1) == 0)
            returned = np.flatnonzero(np.isin(groups, groups[[self._first_of(labels == c) for c in absent]]))
            if (test := np.setdiff1d(test, returned)).size:
                found.append((np.union1d(train, returned), test))
        return found

    def validation_split(self, labels: Array, fraction: float, seed: int) -> RowSplit:
        """Hold out about this fraction of the rows, which with times are the last ones. It may hold out none."""
        count = round((1 if self.times is None else 1 - _NEVER_TESTED) / fraction)
        folds = self.folds_with_all_classes(labels, count, seed)
        return folds[-1] if folds else (np.arange(labels.size), np.empty(0, np.intp))

    def _first_of(self, chosen: Array) -> int:
        rows = np.flatnonzero(chosen)
        return rows[0 if self.times is None else self.times[rows].argmin()]

    def _forward_folds(self, times: Array, labels: Array, count: int, seed: int) -> list[RowSplit]:
        """Cut the later rows into spans, never inside one time, and test each on the rows before it."""
        order = np.argsort(times, kind="stable")
        ordered, starts = labels[order], np.flatnonzero(np.diff(times[order])) + 1
        second_class = int((ordered != ordered[0]).argmax())
        if not (starts := starts[starts > second_class]).size:
            return []
        wanted = np.linspace(max(_NEVER_TESTED * labels.size, starts[0]), labels.size, count + 1)[:-1]
        cuts = np.unique(starts[np.abs(starts - wanted[:, None]).argmin(axis=1)])
        found, generator = [], np.random.default_rng(seed)
        for start, end in itertools.pairwise([*cuts, labels.size]):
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
