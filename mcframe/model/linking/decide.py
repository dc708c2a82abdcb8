"""Deciding what links the rows of a data set: groups, copies, and drift along a time. A test set must not share them.

Each row, less its class's mean, is multiplied by the mean of the w before it. Without drift those products have mean 0
and are uncorrelated, so their sum over the root of their squares is a standard normal, whatever the columns are like.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mcframe.engine.training.links import Links
from mcframe.model.linking.cells import Cells
from mcframe.model.linking.copies import are_natural, near_pairs
from mcframe.reading import dates, hints
from mcframe.reading.cells import key_texts
from mcframe.reading.columns import Column
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Numbered
from mcframe.reading.roles.clues import times_of
from mcframe.reading.roles.exclusions import DATES, FEWEST_SUBJECTS, GROUPS, TIME, is_named_identifier
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, argument, listing, quoted

#: So many standard errors show drift in all columns together, and in a single one. Chance gives either very seldom.
_OVERALL, _IN_ONE_COLUMN = 3.8, 5.0
NATURAL = "equal rows are natural repeats"
#: Under this fraction of copies, no score is flattered by enough to change the folds.
_MATTERS = 0.01
#: Copies group the rows only if they leave so many groups.
_FEWEST_ORIGINALS = 10
#: A column orders the rows if this fraction of its steps go one way.
_IN_ORDER = 0.9
#: Drift and likeness are looked for in about so many rows.
_ROWS = 5000
#: The end of an identifier that counts a subject's rows, as in 309_12, P7-v2, s01_A, S01b or s01_3.wav.
_COUNTER = re.compile(r"((?<=\w)[-_.#/ ]([^\W\d_]|[^\W\d_]{0,6}\d{1,3})|(?<=\d)[^\W\d_])(\.[^\W\d]\w{1,3})?$")
_YEAR = re.compile(r"(19|20)\d\d|[A-Za-z]{3}-\d\d$")
#: The rows of a subject lie under this fraction as far apart as any two rows of a class.
_ALIKE = 0.7
#: Under this fraction of the test rows, what is only guessed flatters no score by enough to matter.
_SHARE_THAT_MATTERS = 0.02


def drifts(points: Array, labels: Array) -> bool:
    """Tell whether these points, which are in the order of time, drift within their classes."""
    by_class, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    starts = (counts.cumsum() - counts).repeat(counts)
    residuals, positions = points[by_class].astype(float), np.arange(labels.size)
    sums = np.vstack([np.zeros(points.shape[1]), residuals.cumsum(axis=0)])
    residuals -= (sums[starts + counts.repeat(counts)] - sums[starts]) / counts.repeat(counts)[:, None]
    sums[1:] = residuals.round(9).cumsum(axis=0)
    for window in 1, 8, 64, 512:
        first = np.maximum(positions - window, starts)
        products = residuals * (sums[positions] - sums[first]) / np.sqrt(np.maximum(positions - first, 1))[:, None]
        if _z(products.sum(axis=1)) > _OVERALL or _z(products).max(initial=0) > _IN_ONE_COLUMN:
            return True
    return False


def _z(products: Array) -> Array:
    return products.sum(axis=0) / np.sqrt(np.square(products).sum(axis=0) + 1e-12)


@dataclass(frozen=True, eq=False)
class Decision:
    """The links among a data set's rows, and how they were arrived at."""

    links: Links = field(default_factory=Links)
    #: Clauses that say why, such as "'patient_id' repeats".
    reasons: tuple[str, ...] = ()
    #: The columns that group the rows.
    identifiers: tuple[str, ...] = ()


def decide_links(data: Dataset, labels: Array, duplicates: str) -> Decision:
    """Return the groups and times that the user gave, with those that the data shows."""
    cells, groups, reasons, used = Cells.of(data), np.arange(labels.size), [], []
    if data.groups is not None:
        groups = np.unique(data.groups, return_inverse=True)[1]
        used = [name for name, why in data.ignored.items() if why == GROUPS]
        used = used or [name for name, column in data.clues.identifiers.items() if _holds(column, data.groups)]
        reasons.append(f"the groups are {quoted(used[0]) if used else 'given'}")
    else:
        for name, codes in _repeating_identifiers(data, cells, labels):
            if _leaves_enough(joined := _joined(groups, _edges_of(codes)), labels, FEWEST_SUBJECTS):
                groups, used = joined, [*used, name]
                reasons.append(f"{quoted(name)} repeats")
    if duplicates != "keep":
        groups = _with_copies(groups, cells, labels, duplicates == "group", reasons)
        if not groups.any() and (data.groups is None or (data.groups != data.groups[0]).any()):
            raise InputError(
                f"Copies link all the rows of {data.name}, so no folds can separate them: "
                f"use {argument('duplicates', 'keep')}."
            )
    times = data.times
    if times is not None:
        reasons.append(f"the time is {next((quoted(n) for n, why in data.ignored.items() if why == TIME), 'given')}")
    else:
        times = _drifting_times(data, cells, labels, groups, reasons)
    is_grouped = data.groups is not None or groups.max() + 1 < groups.size
    return Decision(Links(groups if is_grouped else None, times), tuple(reasons), tuple(used))


def _holds(column: Column, groups: Array) -> bool:
    return groups.dtype.kind == "U" and np.array_equal(column.strings(), groups)


def subjects_in(column: Column, like: Column) -> Array:
    """Return each row's subject as text: its identifier, without a counter if those of ``like`` all differ."""
    column = column.as_text()
    texts = list(column.texts or ())
    if not like.is_numeric and like.distinct == like.cells.size:
        texts = [_COUNTER.sub("", text) for text in texts]
    return np.where(np.isnan(column.categories[1]), "", np.array(key_texts(texts))[column.cells])


def _repeating_identifiers(data: Dataset, cells: Cells, labels: Array) -> list[tuple[str, Array]]:
    """Return the identifiers that could group the rows, with their codes, by how well each tells the class."""
    found, chance = [], np.square(np.bincount(labels) / labels.size).sum()
    for name, column in data.clues.identifiers.items():
        is_unique, values = column.distinct == labels.size, column.values
        if is_unique:
            if column.is_numeric or not all(map(_COUNTER.search, column.categories[0][:20])):
                continue
            values = subjects_in(column, column)
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True, equal_nan=False)
        # A value that most rows have stands for "not known", as a missing one does.
        codes = np.where(2 * counts[codes] > labels.size, counts.size + np.arange(labels.size), codes)
        first, second = _edges_of(codes)
        if first.size < _MATTERS * labels.size:
            continue
        agreement = np.mean(labels[first] == labels[second])
        # Without a name that says so, a column is taken for the subject only if its rows share their class. A feature
        # may well decide the class, as a postcode does, so its rows must be alike in the other features too.
        is_subject = (is_named_identifier(column) and not is_unique) or agreement > (1 + chance) / 2
        if is_subject and name in _feature_names(data):
            points = _points_without(data, cells, [name], np.concatenate([first[:_ROWS], second[:_ROWS]]))
            own, other = np.split(points, 2)
            by_class = np.argsort(labels[first[:_ROWS]] + np.random.default_rng(0).random(len(own)))
            apart = np.linalg.norm(own[by_class] - np.roll(other[by_class], 1, axis=0), axis=1)
            is_subject = np.median(np.linalg.norm(own - other, axis=1)) < _ALIKE * np.median(apart)
        if is_subject:
            found.append((-agreement, name, codes))
    return [(name, codes) for _, name, codes in sorted(found, key=lambda entry: entry[0])]


def _feature_names(data: Dataset) -> list[str]:
    return [] if isinstance(data.features, Numbered) else [feature.name for feature in data.features]


def _points_without(data: Dataset, cells: Cells, left_out: Collection[str], rows: Array) -> Array:
    columns = [column for column, name in enumerate(_feature_names(data)) if name in left_out]
    return cells.take(rows, np.setdiff1d(np.arange(cells.values.shape[1]), columns)).points[0]


def _with_copies(groups: Array, cells: Cells, labels: Array, insists: bool, reasons: list[str]) -> Array:
    """Join the groups that share a copy or a near copy, and say so among the reasons."""
    n, exact = labels.size, _edges_of(cells.copy_numbers)
    if not insists and exact.shape[1] >= _MATTERS * n and not cells.sentences and are_natural(cells, labels):
        reasons.append(NATURAL)
        return groups
    near = [exact, *map(_edges_of, cells.sentences)]
    originals = np.sort(np.unique(cells.copy_numbers, return_index=True)[1])
    if (pairs := near_pairs(cells.take(originals) if exact.size else cells, labels[originals])) is not None:
        pairs = originals[pairs]
        # Rows that are all of their class are close because of it.
        near.append(pairs[:, ~_is_whole_class(_joined(np.arange(n), np.hstack([exact, pairs])), labels)[pairs[0]]])
    for pairs in np.hstack(near), exact:
        joined = _joined(groups, pairs)
        matters = groups.max() - joined.max() >= _MATTERS * n and _leaves_enough(joined, labels, _FEWEST_ORIGINALS)
        if matters or (insists and pairs is exact and joined.max() < groups.max()):
            copies = n - 1 - _joined(np.arange(n), pairs).max()
            reasons.append(f"{copies:,} of the rows repeat another" + " closely" * bool(copies > exact.shape[1]))
            return joined
    return groups


def _drifting_times(data: Dataset, cells: Cells, labels: Array, groups: Array, reasons: list[str]) -> Array | None:
    """Return the first time along which the rows drift. One along which they do not costs no training rows."""
    idle = []
    for name, times in _recording_times(data):
        generator = np.random.default_rng(0)
        order = np.lexsort((generator.random(times.size), times))
        order = order[np.diff(groups[order], prepend=-1) != 0]  # The rows of one group are alike without any drift.
        order = order[np.sort(generator.permutation(order.size)[:_ROWS])]
        # A time that is a feature drifts whatever the rest does. One that only may be a time is a feature like any.
        clocks = [own for own, column in data.clues.times.items() if column.kind or hints.says_period(own)]
        points = _points_without(data, cells, [name, *clocks], order)
        classes = labels[order, None] == np.arange(labels.max() + 1)
        forward = Links(times=times).folds(labels, 5, 1, 0)
        if not forward:
            continue
        # A file that is sorted by class has labels that change with time, though nothing drifts.
        is_sorted = np.mean(np.concatenate([~np.isin(labels[test], labels[train]) for train, test in forward[0]])) > 0.2
        if drifts(points, labels[order]) or (
            (name in _feature_names(data) or not is_sorted) and drifts(classes, 0 * order)
        ):
            reasons.append(f"the rows drift along {quoted(name)}")
            return times
        idle.append(name)
    reasons += [f"nothing drifts along {quoted(name)}" for name in idle[:1]]
    return None


def _recording_times(data: Dataset) -> Iterator[tuple[str, Array]]:
    """Yield the columns that say when a row was recorded: by their name, or since the rows are in their order."""
    for name, column in sorted(data.clues.times.items(), key=lambda item: -item[1].distinct):
        if hints.says_birth(name) or (times := times_of(column)) is None:
            continue
        if column.is_numeric:  # Numbers this large are Unix time, or such as 20240131. Smaller ones may be a duration.
            is_date = column.kind == "date" or times.min() > 1e7
        else:
            is_date = dates.are_dates(texts := column.categories[0]) or bool(_YEAR.search(texts[len(texts) // 2]))
        steps = np.sign(np.diff(times))
        if abs(steps.sum()) >= (2 * _IN_ORDER - 1) * np.abs(steps).sum():
            if is_date or hints.says_period(name) or data.ignored.get(name) == DATES:
                yield name, times
        elif is_date and hints.says_recording_time(name):
            yield name, times


def _edges_of(codes: Array) -> Array:
    """Return pairs of rows, as two arrays of positions, that chain together all the rows of each code."""
    order = np.argsort(codes, kind="stable")
    same = np.flatnonzero(np.diff(codes[order]) == 0)
    return np.array([order[same], order[same + 1]])


def _joined(groups: Array, pairs: Array) -> Array:
    """Return the groups, numbered from 0, after those of each pair of rows have become one."""
    size = int(groups.max()) + 1
    graph = sparse.csr_array((np.ones(pairs.shape[1], bool), tuple(groups[pairs])), (size, size))
    return connected_components(graph, directed=False)[1][groups]


def _is_whole_class(groups: Array, labels: Array) -> Array:
    """Tell for each row whether its group holds all of its class."""
    combined = np.unique(labels * (groups.max() + 1) + groups)
    return (np.bincount(combined // (groups.max() + 1)) == 1)[labels]


def _leaves_enough(groups: Array, labels: Array, fewest: int) -> bool:
    """Tell whether folds of these groups can score anything: they must be several, and most classes must have two."""
    sizes = np.bincount(groups)
    return bool(
        sizes.size >= fewest and 2 * sizes.max() <= groups.size and _is_whole_class(groups, labels).mean() < 0.5
    )


def require_new_groups(data: Dataset, test: Dataset, decision: Decision) -> None:
    """Refuse a test set that has groups of the training rows."""
    ours, theirs = data.clues.identifiers, test.clues.identifiers
    both = {
        f" in {quoted(name)}": [subjects_in(columns[name], ours[name]) for columns in (ours, theirs)]
        for name in decision.identifiers
        if name in ours and name in theirs
    }
    if not both and data.groups is not None and test.groups is not None:
        both[""] = [data.groups.astype(str), test.groups.astype(str)]
    for where, (trained, tested) in both.items():
        shared = np.isin(tested, trained) & (tested != "")
        if shared.any() and (data.groups is not None or shared.mean() >= _SHARE_THAT_MATTERS):
            raise InputError(
                f"The test set shares groups{where} with the training rows, so memory could answer {shared.mean():.0%} "
                f"of it: {listing(np.unique(tested[shared]).tolist())}. Take them out of one of the two or, if new "
                f"rows will be of known groups too, give {argument('groups', 'none')}."
            )


def copied_test_rows(data: Dataset, train: Array, test: Array) -> Array | None:
    """Tell for each test row whether it has a copy in training; or return None if too few do to matter."""
    numbers = Cells.of(data).copy_numbers
    copied = np.isin(numbers[test], numbers[train])
    return copied if copied.mean() >= _SHARE_THAT_MATTERS else None
