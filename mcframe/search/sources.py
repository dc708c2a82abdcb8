"""Turning what a user gives as data (arrays, a path, a name, or several of them) into data sets."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mcframe.model.inputs import require_square
from mcframe.reading.dataset import Dataset
from mcframe.reading.options import DataOptions
from mcframe.reading.read import load_dataset
from mcframe.runtime.errors import InputError
from mcframe.search.candidates import Candidate, takes_kernel_values


def as_datasets(given: Any, groups: Any, time: Any, pair: bool, **columns: Any) -> list[Dataset]:
    """Return the data sets, each under a name of its own."""
    if isinstance(given, Mapping):
        datasets = [replace(as_dataset(one, groups, time, **columns), name=str(name)) for name, one in given.items()]
    else:
        several = isinstance(given, list) or (isinstance(given, tuple) and not pair and not _is_pair(given))
        datasets = [as_dataset(one, groups, time, **columns) for one in (given if several else [given])]
    if not datasets:
        raise InputError("There is no data to compare on: give at least one data set.")
    names = [data.name for data in datasets]
    return [
        replace(data, name=f"{data.name} #{names[: n + 1].count(data.name)}") if data.name in names[:n] else data
        for n, data in enumerate(datasets)
    ]


def _is_pair(given: Any) -> bool:
    """Return whether this is ``(X, y)``, and not two data sets."""
    return (
        isinstance(given, tuple) and len(given) == 2 and not isinstance(given[0], Dataset | str | os.PathLike | tuple)
    )


def as_dataset(
    given: Any, groups: Any = None, time: Any = None, like: Dataset | None = None, **columns: Any
) -> Dataset:
    """Read or wrap one data set."""
    return load_dataset(given, DataOptions.of(groups=groups, time=time, **columns), like)


def check_precomputed(candidates: Sequence[Candidate], datasets: Sequence[Dataset], test: Any) -> None:
    """Refuse kernel values of the wrong shape, if the candidates take kernel values."""
    for data in datasets if takes_kernel_values(candidates) else ():
        require_square(data.X.shape)
        if _is_pair(test) and np.shape(test[0])[1:] != data.X.shape[1:]:
            shape = " × ".join(map(str, np.shape(test[0])))
            raise InputError(f"The test set of a precomputed kernel must be test rows × training rows, not {shape}.")
