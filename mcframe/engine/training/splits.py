"""Which classes, and so which rows, each binary machine of a strategy is trained on."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError

#: The classes on the positive side of a machine, and those on its negative side.
Split = tuple[Sequence[int], Sequence[int]]


def _checked_sides(split: Split, n_classes: int) -> tuple[list[int], list[int]]:
    positive, negative = (list(side) if np.iterable(side) else [] for side in split)
    both = [*positive, *negative]
    if not (positive and negative and len(set(both)) == len(both) and set(both) <= set(range(n_classes))):
        raise InputError(
            f"A split needs two different, non-empty lists of class numbers from 0 to {n_classes - 1}, such as "
            f"([0], [1]), not {split!r}."
        )
    return positive, negative


@dataclass(frozen=True)
class Splits:
    """The splits of several machines. Equal splits compare and hash equal, so they serve as the key of a cache."""

    #: The classes of each machine's positive side and then of its negative side, machine after machine.
    classes: Array = field(compare=False)
    #: The number of classes on each side: one row per machine, and two columns.
    sizes: Array = field(compare=False)
    _key: tuple[bytes, bytes]

    @classmethod
    def of(cls, splits: Sequence[Split], n_classes: int) -> "Splits":
        """Check a strategy's list of splits."""
        sides = [_checked_sides(split, n_classes) for split in splits]
        if not sides:
            raise InputError("There is no machine to train: give at least one split.")
        classes = np.array([number for split in sides for side in split for number in side], np.int64)
        sizes = np.array([[len(side) for side in split] for split in sides], np.int64)
        return cls(classes, sizes, (classes.tobytes(), sizes.tobytes()))

    @classmethod
    @functools.lru_cache(maxsize=2)
    def pairs(cls, n_classes: int) -> "Splits":
        """Return one split for each pair of classes, in the order (0, 1), (0, 2), …"""
        classes = np.argwhere(np.arange(n_classes)[:, None] < np.arange(n_classes)).astype(np.int64).ravel()
        sizes = np.ones((classes.size // 2, 2), np.int64)
        return cls(classes, sizes, (classes.tobytes(), sizes.tobytes()))

    def as_pairs(self) -> Array | None:
        """Return the two classes of each machine, or None if any machine has more."""
        return self.classes.reshape(-1, 2) if self.classes.size == self.sizes.size else None


@dataclass(frozen=True, eq=False)
class TaskRows:
    """The training rows of each machine, as flat arrays. Machine k has the entries from ``starts[k]`` on."""

    starts: Array
    rows: Array
    #: 0 on a machine's positive side, and 1 on its negative side.
    groups: Array

    @classmethod
    def of(cls, splits: Splits, class_starts: Array) -> "TaskRows":
        """List the rows, given where each class begins among training rows that are sorted by class."""
        firsts = class_starts[splits.classes]
        counts, sizes = class_starts[1:][splits.classes] - firsts, splits.sizes.ravel()
        ends = counts.cumsum()
        rows = (firsts - (ends - counts)).repeat(counts)
        rows += np.arange(rows.size)
        sides = (np.arange(sizes.size) & 1).repeat(sizes)
        return cls(np.concatenate([[0], ends[sizes.cumsum()[1::2] - 1]]), rows, sides.repeat(counts))
