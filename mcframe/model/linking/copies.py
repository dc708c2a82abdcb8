"""Telling copied rows, which a model can answer from memory, from the natural repeats of a table of a few values.

New data will repeat known rows as often as natural repeats do, so keeping those in one fold would understate the score.
They are told by counting the repeats again after each column is shuffled within its class.
"""

import numpy as np

from mcframe.model.linking.cells import Cells
from mcframe.runtime.arrays import Array

#: Repeats are natural if shuffling leaves this fraction of them, and the rows are this fraction as varied as after it.
_BY_CHANCE, _AS_VARIED = 0.5, 0.65
#: Columns that depend on each other are looked for among at most so many, if under this fraction of the rows differ.
_MOST_COLUMNS, _MANY_REPEATS = 64, 0.8
#: A measurement has at least so many values, which fill under this fraction of the steps of their range.
_MANY_VALUES, _SPARSE = 30, 0.05


def are_natural(cells: Cells, labels: Array) -> bool:
    """Tell whether chance accounts for the equal rows."""
    # Shuffling cannot undo the copies of a column that tells the rows apart by itself.
    if cells.is_wide or any(_is_measurement(column, cells.distinct) for column in cells.values.T[~cells.is_coded]):
        return False

    def by_chance(together: list[list[int]] | None) -> bool:
        varied = cells.shuffled(labels, together).distinct
        copies = labels.size - cells.distinct
        return labels.size - varied >= _BY_CHANCE * copies and cells.distinct >= _AS_VARIED * varied

    is_worth_it = cells.values.shape[1] <= _MOST_COLUMNS and cells.distinct < _MANY_REPEATS * labels.size
    return by_chance(None) or (is_worth_it and by_chance(_dependent_columns(cells)))


def _is_measurement(column: Array, distinct_rows: int) -> bool:
    """Tell whether a column's values are so fine that each of the different rows has its own."""
    values = np.unique(column[np.isfinite(column)])
    return bool(
        values.size >= max(_MANY_VALUES, 0.9 * distinct_rows)
        and values.size * np.diff(values).min() < _SPARSE * np.ptp(values)
    )


def _dependent_columns(cells: Cells) -> list[list[int]]:
    """Join the columns of which some combinations never occur, as one-hot columns or a town and its country."""
    distinct = cells.values[np.unique(cells.copy_numbers, return_index=True)[1][:5000]]
    blocks: list[tuple[list[int], Array]] = []
    for column, values in enumerate(distinct.T):
        codes = np.unique(values, return_inverse=True)[1]
        for number, (members, theirs) in enumerate(blocks):
            joint = np.unique(theirs * len(codes) + codes, return_inverse=True)[1]
            if 2 * joint.max() < len(codes) and joint.max() + 1 < 0.9 * _combinations_by_chance(theirs, codes):
                blocks[number] = [*members, column], joint
                break
        else:
            blocks.append(([column], codes))
    return [members for members, _ in blocks]


def _combinations_by_chance(first: Array, second: Array) -> float:
    """Return how many combinations of values two independent columns with these codes are expected to show."""
    chances = np.outer(np.bincount(first), np.bincount(second)) / first.size**2
    return float((1 - (1 - chances) ** first.size).sum())
