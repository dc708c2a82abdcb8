"""Finding the rows that are copies or near copies of each other, and telling them from natural repeats.

New data will repeat known rows as often as natural repeats do, so keeping those in one fold would understate the score.
They are told by counting the repeats again after each column is shuffled within its class.

With r₁ ≤ r₂ ≤ … the distances from a row to its neighbours, j · log(rⱼ₊₁ / rⱼ) is exponential wherever the density is
smooth, with the same mean for every j. A row has j near copies where that gap is far beyond the mean. They matter only
if they tell its class better than the first row beyond the gap does. A sample of rows is looked at first, so data
without near copies costs little.
"""

import numpy as np
import scipy

from mcframe.model.linking.cells import Cells
from mcframe.runtime.arrays import Array

#: Repeats are natural if shuffling leaves this fraction of them, and the rows are this fraction as varied as after it.
_BY_CHANCE, _AS_VARIED = 0.5, 0.65
#: Columns that depend on each other are looked for among at most so many, if under this fraction of the rows differ.
_MOST_COLUMNS, _MANY_REPEATS = 64, 0.8
#: A measurement has at least so many values, which fill under this fraction of the steps of their range.
_MANY_VALUES, _SPARSE = 30, 0.05
_PROBES, _NEIGHBOURS, _FEWEST_ROWS = 128, 64, 20
#: The next neighbour must be so many times farther: after a handful of copies, after up to √n / 2, and after more,
#: which could be a cluster of a class.
_GAP_OF_FEW, _GAP, _GAP_OF_MANY, _HANDFUL = 2.0, 3.0, 20.0, 5
#: A gap counts in the sample from this multiple of the mean on, which chance gives once in 400 times.
_UNLIKELY = 6.0
#: Near copies matter if memory gains by them in this fraction of the sample, with so many rows and sets of them.
_MATTERS, _FEWEST = 0.025, 5
#: Any table has a few rows that are merely alike. So a gap under this, or one without some columns, must be the rule.
_WIDE_GAP, _THE_RULE = 10.0, 0.2
#: They are no accident if shuffling the columns leaves under this fraction of them.
_NEAR_BY_CHANCE = 0.33
#: A column is unrelated to the rest if the closest rows differ so many times more in it than in most columns.
_UNRELATED = 10
#: Beyond so many distances, neighbours are found in a tree of so many random coordinates.
_MOST_DISTANCES, _TREE_WIDTH = 3e7, 16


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


def near_pairs(cells: Cells, labels: Array) -> Array | None:
    """Return pairs of rows, as two arrays of positions, that are near copies; or None if too few to matter."""
    if labels.size < _FEWEST_ROWS or (cells.is_coded.all() and cells.is_coded.size < 3):
        return None
    probes = np.random.default_rng(0).permutation(labels.size)[:_PROBES]
    nearest, distances = _neighbours(cells.points[0], probes, count := min(_NEIGHBOURS, labels.size // 4))
    sizes = _copies_of(distances, labels.size)
    if (gain := _gain(sizes, labels[probes], labels[nearest])) < _THE_RULE * probes.size:
        sizes = _copies_of(distances, labels.size, _WIDE_GAP)
        gain = _gain(sizes, labels[probes], labels[nearest])
    if not cells.is_wide and (related := _related_columns(cells, probes, nearest)) is not None:
        fewer = cells.take(columns=related)
        nearest, closer = _neighbours(fewer.points[0], probes, count)
        more = _copies_of(closer, labels.size)
        if (larger := _gain(more, labels[probes], labels[nearest])) > max(gain, _THE_RULE * probes.size):
            cells, distances, sizes, gain = fewer, closer, more, larger
    clumps = np.sum(1 / (1 + sizes[sizes > 0])) * labels.size / probes.size
    if min(gain, clumps) < _FEWEST or gain < _MATTERS * probes.size:
        return None
    reach = _GAP * float(np.quantile(distances[sizes > 0, sizes[sizes > 0] - 1], 0.9))
    if not cells.is_wide:
        distances = _neighbours(cells.shuffled(labels).points[0], probes, count)[1]
        by_chance = (_copies_of(distances, labels.size) > 0) & (distances[:, 0] <= reach)
        if by_chance.sum() > _NEAR_BY_CHANCE * np.count_nonzero(sizes):
            return None
    count = min(count, 2 * sizes.max() + 4)
    bound = 1.5 * reach * _needed(count, labels.size)[sizes.max() - 1]
    nearest, distances = _neighbours(cells.points[0], np.arange(labels.size), count, bound)
    ratios = distances[:, 1:] / distances[:, :-1]
    is_gap = (ratios >= _needed(ratios.shape[1], labels.size)) & (distances[:, :-1] <= reach)
    rows, places = np.nonzero(np.logical_or.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1])
    return np.array([rows, nearest[rows, places]])


def _needed(neighbours: int, n_rows: int) -> Array:
    before = np.arange(neighbours)
    return np.select([before >= n_rows**0.5 / 2, before >= _HANDFUL], [_GAP_OF_MANY, _GAP], _GAP_OF_FEW)


def _copies_of(distances: Array, n_rows: int, least: float = 0) -> Array:
    """Count each row's near copies, from the distances of its neighbours."""
    ratios = distances[:, 1:] / distances[:, :-1]
    gaps = np.log(ratios) * np.arange(1, distances.shape[1])
    is_wide = ratios >= _needed(ratios.shape[1], n_rows)
    is_gap = is_wide & (ratios >= least) & (gaps >= _UNLIKELY * np.where(is_wide, 0, gaps).mean())
    return (1 + (ratios * is_gap).argmax(axis=1)) * is_gap.any(axis=1)


def _gain(sizes: Array, labels: Array, of_neighbours: Array) -> int:
    """Count how many more rows have the class of their nearest copy than that of the first row beyond their copies."""
    agrees = of_neighbours == labels[:, None]
    return int(agrees[:, 0].sum() - agrees[np.arange(sizes.size), sizes].sum())


def _related_columns(cells: Cells, probes: Array, nearest: Array) -> Array | None:
    """Return the columns in which the closest rows agree, if there are a few others, such as a serial number."""
    (points, column_of), width = cells.points, cells.values.shape[1]
    if not 2 < width <= 64:  # Among many columns, a few unrelated ones hide nothing.
        return None
    first = np.unique(column_of, return_index=True)[1]
    differences = np.abs(points[probes[:, None], first][:, None] - points[:, first][nearest[:, :16]])
    most = width - 1 - max(1, width // 3)
    typical = np.sort(differences, axis=2)[:, :, most]
    closest = np.argsort(typical.min(axis=1))[: max(3, probes.size // 8)]
    by_column = np.quantile(differences[closest, typical[closest].argmin(axis=1)], 0.5, axis=0)
    related = np.flatnonzero(by_column <= _UNRELATED * np.sort(by_column)[most])
    return related if related.size < width else None


def _neighbours(points: Array, rows: Array, others: int, bound: float = np.inf) -> tuple[Array, Array]:
    """Return the nearest other points of these rows and their distances, in order. Beyond ``bound`` they are vague."""
    count, found = others + 1, []
    use_tree = rows.size * len(points) > _MOST_DISTANCES and bound < np.inf
    if use_tree:
        mixing = np.linalg.qr(np.random.default_rng(0).normal(size=(points.shape[1],) * 2))[0][:, :_TREE_WIDTH]
        tree = scipy.spatial.KDTree(points @ mixing * (points.shape[1] / mixing.shape[1]) ** 0.5)
    halves = np.einsum("ij,ij->i", points, points) / 2
    step = max(1, 2**22 // max(count * points.shape[1], 1 if use_tree else len(points)))
    for some in np.split(rows, range(step, rows.size, step)):
        if use_tree:
            nearest = tree.query(tree.data[some], count, eps=0.5, distance_upper_bound=bound)[1]
        else:
            nearest = np.argpartition(halves - points[some] @ points.T, count - 1, axis=1)[:, :count]
        # The differences are taken anew, since the product above rounds the small distances away.
        differences = points.take(nearest, axis=0, mode="clip") - points[some, None]
        distances = np.sqrt(np.einsum("ijk,ijk->ij", differences, differences)).clip(1e-6)
        distances[nearest == len(points)], distances[nearest == some[:, None]] = bound, np.inf
        order = distances.argsort(axis=1)[:, :-1]
        found.append([np.take_along_axis(values, order, axis=1) for values in (nearest, distances)])
    return np.vstack([nearest for nearest, _ in found]), np.vstack([distances for _, distances in found])
