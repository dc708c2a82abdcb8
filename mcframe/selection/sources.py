"""Turning what a user gives as data (arrays, a path, a name, or several of them) into data sets."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mcframe.data.dataset import Dataset
from mcframe.data.read import read
from mcframe.errors import InputError, argument
from mcframe.estimator.inputs import require_square
from mcframe.selection.candidates import Candidate, takes_kernel_values
from mcframe.selection.duplicates import with_copies_grouped


def as_datasets(given: Any, groups: Any, pair: bool, text: Sequence[str] = ()) -> list[Dataset]:
    """Return the data sets, each under a name of its own."""
    if isinstance(given, Mapping):
        datasets = [replace(as_dataset(one, groups, text=text), name=str(name)) for name, one in given.items()]
    else:
        several = isinstance(given, list) or (isinstance(given, tuple) and not pair and not _is_pair(given))
        datasets = [as_dataset(one, groups, text=text) for one in (given if several else [given])]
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


def as_dataset(given: Any, groups: Any = None, like: Dataset | None = None, text: Sequence[str] = ()) -> Dataset:
    """Read or wrap one data set, with its groups. ``like`` is the training set, if this is its test set."""
    if isinstance(given, str | os.PathLike):
        column, groups = (groups, None) if isinstance(groups, str) else (None, groups)
        given = read(given, groups=column, like=like, text=text)
    elif isinstance(given, tuple) and len(given) == 2:
        given = Dataset.of(given[0], given[1], like=like, text=text)
    elif text and isinstance(given, Dataset):
        raise InputError("This data set has been read already: give text= to mcframe.read.")
    if not isinstance(given, Dataset):
        raise InputError("Give rows and labels as X and y, or a path, a bundled name, or what mcframe.read returns.")
    if isinstance(groups, str):
        raise InputError(
            f"{argument('groups', groups)} names a column of a file: with rows in memory, give one value per row."
        )
    if groups is not None:
        if np.shape(groups) != given.y.shape:
            raise InputError(
                f"{argument('groups')} needs one value for each of the {given.y.size} rows, "
                f"not shape {np.shape(groups)}."
            )
        given = replace(given, groups=np.asarray(groups))
    if given.groups is not None:
        try:
            codes = np.unique(given.groups, return_inverse=True)[1]
        except TypeError:
            codes = None
        if codes is None or (given.groups != given.groups).any():
            raise InputError(
                f"{argument('groups')} has missing values, or mixes text with numbers: give every row a group."
            )
        given = _without_divided_groups(given, "groups")
    return given


def _without_divided_groups(data: Dataset, what: str) -> Dataset:
    """Drop the customary train/test split, with a note, if it would divide a group."""
    groups, cut = data.groups, data.train_rows
    if groups is None or cut is None:
        return data
    codes = np.unique(groups, return_inverse=True)[1]
    if not np.isin(codes[cut:], codes[:cut]).any():
        return data
    note = f"The customary split would divide {what}, so grouped folds take its place."
    return replace(data, train_rows=None, notes=(*data.notes, note))


def keeping_copies_together(data: Dataset, candidates: Sequence[Candidate], test: Any) -> Dataset:
    """Return the data set with the copies of a row on one side of every split but a given test set."""
    grouped = with_copies_grouped(data, takes_kernel_values(candidates))
    return _without_divided_groups(grouped, "the copies of a row") if test is None else grouped


def check_precomputed(candidates: Sequence[Candidate], datasets: Sequence[Dataset], test: Any) -> None:
    """Refuse kernel values of the wrong shape, if the candidates take kernel values."""
    for data in datasets if takes_kernel_values(candidates) else ():
        require_square(data.X.shape)
        if _is_pair(test) and np.shape(test[0])[1:] != data.X.shape[1:]:
            shape = " × ".join(map(str, np.shape(test[0])))
            raise InputError(f"The test set of a precomputed kernel must be test rows × training rows, not {shape}.")
