"""Reading a data set from a file or by its bundled name."""

import csv
import gzip
import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mcframe.data.dataset import Dataset, Feature
from mcframe.errors import InputError, unknown

_FROM_SCIKIT_LEARN = ("iris", "wine", "digits")
#: The label column, the columns that are no features, and the rows that train by custom.
_FILES = {
    "letter": ("lettr", (), 16000),
    "vowel": ("Class", ("V1",), 528),
    "glass": ("Type", (), None),
    "vehicle": ("Class", (), None),
}
BUNDLED = (*_FROM_SCIKIT_LEARN, *_FILES)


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
    """Read a CSV file with a header, or a bundled data set. ``like`` is the training set of a test file."""
    path = Path(source)
    if not path.is_file() and source in _FROM_SCIKIT_LEARN:
        from sklearn import datasets

        bunch = getattr(datasets, f"load_{source}")()
        features = tuple(map(Feature, bunch.feature_names))
        return Dataset(str(source), bunch.data, bunch.target_names[bunch.target].astype(str), features, "target")
    if not path.is_file() and source in _FILES:
        label, others, train_rows = _FILES[str(source)]
        data = read(
            Path(__file__).parent / "bundled" / f"{source}.csv.gz",
            target=target or label,
            ignore=[*ignore, *others],
            groups=groups,
        )
        return replace(data, name=str(source), train_rows=train_rows)
    if not path.is_file():
        raise InputError(f"There is no file {str(source)!r}: give a path, or one of {', '.join(BUNDLED)}.")
    content = path.read_bytes()
    text = (gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content).decode("utf-8-sig")
    header, *rows = (row for row in csv.reader(io.StringIO(text)) if row)
    columns = dict(zip(header, np.array(rows).T, strict=True))
    target = like.target if like else target or header[-1]
    names = [f.name for f in like.features] if like else [n for n in header if n not in (target, groups, *ignore)]
    for name in (target, *ignore, *names, *filter(None, [groups])):
        if name not in columns:
            raise unknown("column", name, header)
    X = np.column_stack([columns[name].astype(float) for name in names])
    return Dataset(
        path.name, X, columns[target], tuple(map(Feature, names)), target, columns[groups] if groups else None
    )
