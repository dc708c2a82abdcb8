"""What held-out rows showed of a model: the probabilities of their own classes, and how familiar they looked.

A prediction set holds every class that is at least as likely as the true class was in all but a few held-out rows.
A row is rejected if it is less familiar than all but a few of them. Its familiarity is the sum of two standardised
signals: its nearness to the three nearest training rows, and the margin of its class. For a text, half of the nearness
is the share of its words that training saw, since the encoding drops the others.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mcframe.calibration import Calibrated
from mcframe.engine.kernels.loops import sparse_product
from mcframe.engine.kernels.profiles import csr_parts
from mcframe.engine.kernels.transform import squared_norms
from mcframe.engine.prediction.batch import Batch
from mcframe.engine.prediction.machines import KernelMachines
from mcframe.engine.prediction.predict import over_blocks
from mcframe.engine.training.fit import Fit
from mcframe.model.encoding.columns import has_unit_rows
from mcframe.runtime.arrays import Array, Rows, dense
from mcframe.runtime.errors import InputError, argument
from mcframe.runtime.jit import compiled

_NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Encoded rows that stand for the training set: the vectors of kernel machines, or else some training rows."""

    X: Rows
    #: Each one's class number and its position among the training rows; None for vectors that are no such rows.
    labels: Array | None = None
    rows: Array | None = None
    #: For a model of one text, each one's own.
    texts: list[str] | None = None

    @classmethod
    def of(cls, fit: Fit) -> "Landmarks | None":
        """Return the vectors of a fit's kernel machines, if they are numbers."""
        machines = next((one for one in fit.machines if isinstance(one, KernelMachines)), None)
        if not machines or machines.kernel.precomputed or machines.kernel.takes_objects or not machines.vectors.size:
            return None
        labels = None if machines.class_starts is None else fit.trained_classes.repeat(np.diff(machines.class_starts))
        return cls(machines.uncentred_vectors(), labels, machines.support)

    @cached_property
    def _prepared(self) -> tuple[Array | float, Rows, Array, float]:
        """Their centre, their transpose from there, their squared norms, and the least that a row's counts as."""
        # A text with no known term is far from every other, and not at the middle of them all.
        if sparse.issparse(self.X):
            return 0.0, self.X.T.tocsr().astype(np.float32), squared_norms(self.X), float(has_unit_rows(self.X))
        centred = self.X - (centre := 0.0 if has_unit_rows(self.X) else np.median(self.X[:500], axis=0))
        return centre, centred.T, squared_norms(centred), float(has_unit_rows(self.X))

    def squared_distances(self, X: Rows, count: int) -> tuple[Array, Array]:
        """Return those from each row to so many of the nearest, in rising order, and which they are."""
        centre, right, norms, least = self._prepared
        if sparse.issparse(right):
            products = np.empty((X.shape[0], norms.size), np.float32)
            sparse_product(csr_parts(sparse.csr_array(X, dtype=np.float32)), csr_parts(right), products)
        else:
            products = (X := dense(X) - centre) @ right
        distances, which = _nearest(products, norms, min(count, norms.size))
        return np.maximum(distances + np.maximum(squared_norms(X), least)[:, None], 0), which

    def nearness(self, X: Rows, rows: Array | None = None) -> Array:
        """Return minus the mean distance to the three nearest. Training ``rows`` are not their own neighbours."""
        distances, which = self.squared_distances(X, _NEIGHBOURS + (rows is not None))
        if rows is not None and self.rows is not None:
            distances = np.sort(np.where(self.rows[which] == rows[:, None], np.inf, distances))[:, :-1]
        return -np.sqrt(distances).mean(axis=1)


@compiled
def _nearest(products: Array, norms: Array, count: int) -> tuple[Array, Array]:
    best, which = np.full((len(products), count), np.inf), np.zeros((len(products), count), np.int64)
    for i in range(len(products)):
        own, theirs, worst = best[i], which[i], np.inf
        for j in range(norms.size):
            value = norms[j] - 2 * products[i, j]
            if value < worst:
                k = count - 1
                while k and own[k - 1] > value:
                    own[k], theirs[k] = own[k - 1], theirs[k - 1]
                    k -= 1
                own[k], theirs[k] = value, j
                worst = own[count - 1]
    return best, which


def assess(fit: Fit, landmarks: Landmarks | None, batch: Batch) -> Array:
    """Return, for each row, its nearness, its class's margin, and then the probability of each trained class."""
    strategy, nearness = fit.strategy, landmarks.nearness(batch.X) if landmarks else np.zeros(batch.n_rows)
    assert isinstance(strategy, Calibrated)
    margins = strategy.evidence(batch)[:, :, 0].max(axis=1)
    return np.column_stack([nearness, margins, strategy.probabilities(batch)])


def assess_rows(fit: Fit, landmarks: Landmarks | None, X: Rows) -> Array:
    """As `assess`, for any number of rows."""
    size = min(fit.block_rows, max(32, 2**21 // landmarks.X.shape[0]) if landmarks else fit.block_rows)
    return over_blocks(lambda block: assess(fit, landmarks, Batch(block, shared=True)), X, size)


class HeldOutValues(NamedTuple):
    """The values of rows that the machines which gave them did not train on."""

    #: The probability of each row's class, in rising order. It is 1 where that was the likeliest.
    chances: Array
    #: Rows × 3: the nearness, the margin, and the share of known words, which is 1 for any row but a text.
    signals: Array
    #: How many of the rows are independent.
    cases: int
    #: About how many times as often a new row has a low chance, since the probabilities were fitted to these rows.
    optimism: float = 1.0

    @classmethod
    def of(cls, assessed: Array, known: Array, labels: Array, cases: int, untested: float) -> "HeldOutValues":
        """Take what `assess` gave. A share of all rows is ``untested``, as its classes have one row or group each."""
        chances, own = assessed[:, 2:], assessed[np.arange(labels.size), 2 + labels]
        own = np.where(own == chances.max(axis=1), 1, own)
        return cls(
            np.sort([*own, *np.zeros(round(own.size * untested / (1 - untested)))]),
            np.column_stack([assessed[:, :2], known]),
            cases,
        )

    def least_chance(self, coverage: float) -> float:
        """Return the probability from which a class is in the set."""
        return self._quantile(self.chances, 1 - coverage, argument("coverage", coverage), self.optimism)

    def are_unfamiliar(self, assessed: Array, known: Array | None, share: float) -> Array:
        """Say which rows are less familiar than all but this share of ordinary ones."""
        signals = np.column_stack([assessed[:, :2], np.ones(len(assessed)) if known is None else known])
        spread = np.clip(self.signals, *np.quantile(self.signals, [0.01, 0.99], axis=0)).std(axis=0)
        weights = np.divide([1, 1 + (spread[2] > 0), 1], spread, out=np.zeros(3), where=spread > 0)
        least = self._quantile(np.sort(self.signals @ weights), share, argument("reject", share))
        # Far from all rows a linear or polynomial margin grows without limit, so no margin counts as beyond those seen.
        return (np.minimum(signals, self.signals.max(axis=0)) @ weights < least) | (signals[:, 2] == 0)

    def _quantile(self, ordered: Array, share: float, asked: str, optimism: float = 1.0) -> float:
        """Return the value under which a new row falls with at most this chance."""
        if share * (self.cases + 1) < 1 - 1e-9:
            raise InputError(
                f"The rows are too few for {asked}: that takes {math.ceil(1 / share - 1 - 1e-9):,} independent rows or "
                f"groups that were held out, and this model had {self.cases:,}. Ask for less, or train on more.",
                "too-few-rows",
            )
        rank = max(0.0, share / optimism * (self.cases + 1) - 1 + 1e-9)
        return float(ordered[min(int(rank * ordered.size / self.cases), ordered.size - 1)])
