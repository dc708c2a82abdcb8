"""What a test set that the user gives has in common with the training rows."""

import numpy as np

from mcframe.model.linking.cells import Cells
from mcframe.model.linking.decide import Decision, subjects_in
from mcframe.reading.dataset import Dataset
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, argument, listing, quoted

#: Under this fraction of the test rows, what is only guessed flatters no score by enough to matter.
_MATTERS = 0.02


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
        if shared.any() and (data.groups is not None or shared.mean() >= _MATTERS):
            raise InputError(
                f"The test set shares groups{where} with the training rows, so memory could answer {shared.mean():.0%} "
                f"of it: {listing(np.unique(tested[shared]).tolist())}. Take them out of one of the two or, if new "
                f"rows will be of known groups too, give {argument('groups', 'none')}."
            )


def copied_test_rows(data: Dataset, train: Array, test: Array) -> Array | None:
    """Tell for each test row whether it has a copy in training; or return None if too few do to matter."""
    numbers = Cells.of(data).copy_numbers
    copied = np.isin(numbers[test], numbers[train])
    return copied if copied.mean() >= _MATTERS else None
