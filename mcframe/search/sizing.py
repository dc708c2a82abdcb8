"""Keeping the defaults within a few minutes, however many rows and classes there are.

An exact machine takes a kernel value for each row and support vector, and about 2.5 rows are support vectors for each
that it gets wrong. A search on a few rows shows the error. The seconds are those of two cores of a laptop whatever the
machine is, so that the same data gets the same model everywhere.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mcframe.model.inputs import encode_labels
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import columns_of_kind
from mcframe.runtime.caught_warnings import caught_warnings
from mcframe.search.candidates import Candidate
from mcframe.search.run import search
from mcframe.search.splits import EvaluationSettings, SplitDataset, stratified_sample

#: The most seconds of one exact fit, and of all the fits of a comparison.
FIT_SECONDS, COMPARISON_SECONDS = 120, 300
_PILOT_ROWS, _VECTORS_PER_ERROR = 6000, 2.5
#: The nanoseconds of a kernel value: so many, and so many for each feature. A sparse cell counts as several.
_PER_VALUE, _PER_FEATURE, _SPARSE_CELL = 1.0, 0.0125, 4
#: The nanoseconds of a pair machine's training, and of each time that a search asks it about a row.
_PER_MACHINE, _PER_MATCH, _ASKED_ROWS = 30_000, 6, 12_000


class Effort(NamedTuple):
    """What exact machines would take on a data set."""

    rows: int
    classes: int
    #: The seconds of a kernel value, and the share of the rows that are support vectors.
    per_value: float
    support: float

    @property
    def fit_seconds(self) -> float:
        """The seconds of pair machines on all the rows."""
        pairs = self.classes**2 / 2 * (_PER_MACHINE + _PER_MATCH * min(self.rows, _ASKED_ROWS)) / 1e9
        return self.rows**2 * self.support * self.per_value + pairs

    def rows_to_compare(self, n_splits: int) -> int:
        """Return the most rows on which the usual strategies are compared in time.

        One-vs-rest takes about four times as long as the pairs, and a density keeps nearly every row.
        """
        per_square = self.per_value * (5 * self.support + 1) * n_splits * (1 - 1 / n_splits or 1) ** 2
        return int(round((COMPARISON_SECONDS / per_square) ** 0.5, -3))


def is_sparse(data: Dataset) -> bool:
    """Say whether the encoded rows are mostly empty."""
    return bool(sparse.issparse(data.X) or columns_of_kind(data.features, "text"))


def worst_effort(data: Dataset) -> Effort:
    """Return the effort if every row were a support vector."""
    rows, texts = data.train_rows or data.y.size, columns_of_kind(data.features, "text")
    cells = (
        _SPARSE_CELL * data.X.nnz / data.y.size if sparse.issparse(data.X) else len(data.features) + 500 * len(texts)
    )
    return Effort(rows, encode_labels(data.y)[0].size, (_PER_VALUE + _PER_FEATURE * cells) / 1e9, 1.0)


def piloted(effort: Effort, data: Dataset, candidate: Candidate, evaluation: EvaluationSettings) -> Effort:
    """Return the effort with the share of support vectors that a search on a few rows leads one to expect."""
    if effort._replace(support=0).fit_seconds > FIT_SECONDS / 10:  # The pilot itself would take long.
        return effort
    part = data.take(stratified_sample(encode_labels(data.y)[1][: effort.rows], _PILOT_ROWS, evaluation.seed))
    plain = replace(evaluation, metric="accuracy", folds=None)
    with caught_warnings():
        dataset = SplitDataset.unsplit(replace(part, train_rows=None), plain)
        (choice,) = search([candidate], dataset, np.arange(part.y.size), plain)
    error = 1 - max((entry["score"] for entry in choice.surface), default=0)
    return effort._replace(support=min(1.0, _VECTORS_PER_ERROR * error))
