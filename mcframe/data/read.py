"""Reading a data set from a file or by its bundled name."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.data.dataset import Dataset
from mcframe.data.files.bundled_sets import BUNDLED
from mcframe.data.formats.detect import is_bundled, locate, open_table
from mcframe.data.formats.libsvm import SparseTable
from mcframe.data.inference.roles import Request, dataset_of, sparse_dataset_of
from mcframe.data.stream import stream
from mcframe.data.table import names
from mcframe.data.table.options import Settings, texts
from mcframe.data.table.table import Expected
from mcframe.errors import InputError


def read(
    source: str | os.PathLike[str],
    *,
    target: str | None = None,
    ignore: Sequence[str] = (),
    use: Sequence[str] = (),
    groups: str | None = None,
    reading: Mapping[str, Any] | None = None,
    like: Dataset | None = None,
) -> Dataset:
    """Read labelled rows: delimited text, a workbook, ARFF, KEEL, Orange, LIBSVM or Parquet, packed or not.

    A column is given by its name, or by its position from 1. Every guess is told in the result's ``notes``.

    Args:
        source: A path, ``"-"`` for standard input, or iris, wine, digits, letter, vowel, glass or vehicle.
        target: The column of labels. By default the one that the format declares, or the one that stands out.
        ignore: Columns to leave out.
        use: Columns to keep as features though they look like ids, free text or a copy of the label.
        groups: A column whose equal values keep their rows on one side of every split.
        reading: Facts in place of guesses: ``header``, ``delimiter``, ``decimal``, ``encoding``, ``skip``,
            ``sheet`` and ``index_base``, and the lists ``missing``, ``categorical`` and ``numeric``.
        like: The training set, if this is its test file. The result then has that set's features and
            categories, so ``ignore``, ``use`` and ``groups`` have no effect.

    Returns:
        A data set with the rows ``X``, the labels ``y`` as text, ``features``, ``target``, ``groups``,
        ``ignored`` and ``notes``. In ``X`` a category is its code, and a missing cell is NaN.

    Raises:
        InputError: If the file cannot be read, or only by a guess that could be silently wrong.

    >>> data = read("glass")
    >>> data.X.shape, data.target
    ((214, 9), 'Type')
    """
    target, groups = (None if name is None else str(name) or None for name in (target, groups))
    if like is not None:
        return _test_set(source, like, target or like.target, reading)
    request = Request(target, texts(ignore or ()), texts(use or ()), groups, Settings.of(reading))
    custom = BUNDLED[str(source)] if is_bundled(source) else None
    if custom:
        request = replace(request, target=target or custom.target, customary=dict(custom.ignored))
    expected = Expected()
    with locate(source).repeatable() as located, open_table(located, request.settings, expected) as table:
        if isinstance(table, SparseTable):
            return sparse_dataset_of(table, request)
        data = dataset_of(table, request, lambda: open_table(located, request.settings, expected))
    return replace(data, train_rows=custom.train_rows) if custom else data


def _test_set(source: str | os.PathLike[str], like: Dataset, target: str, reading: Mapping[str, Any] | None) -> Dataset:
    name = locate(source).name
    chunks = list(stream(source, features=like.features, target=target, reading=like.reading, override=reading))
    y = np.array([label for chunk in chunks for label in chunk.labels or [""] * chunk.X.shape[0]], dtype=str)
    labelled = y != ""
    if not labelled.any():
        where = f" in a column {target!r}" if target else ""
        raise InputError(f"{name} has no labels{where}, and a test set needs them; `mcframe predict` does not.")
    parts = [chunk.X for chunk in chunks]
    X = sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.vstack(parts)
    notes = [note for chunk in chunks for note in chunk.notes]
    if not labelled.all():
        notes.append(f"Left out of {name} (no label): {names.counted(int(np.sum(~labelled)), 'row')}.")
    y = _of_type(y[labelled], like.y.dtype)
    return Dataset(name, X[labelled], y, like.features, like.target, notes=tuple(notes), reading=like.reading)


def _of_type(labels: Any, kind: np.dtype) -> Any:
    """Labels as numbers, if those of a training set from Python are."""
    try:
        return labels.astype(kind) if kind.kind in "iuf" else labels
    except (ValueError, OverflowError):
        return labels
