"""The fits of a search that may turn out to be the winner's. Its held-out values then take no further fit."""

from collections.abc import Hashable, Mapping
from typing import Any

from scipy import sparse

from mcframe.engine.prediction.machines import KernelMachines, LinearMachines
from mcframe.engine.training.fit import Fit
from mcframe.plugin.component import cache_key
from mcframe.runtime.arrays import Array
from mcframe.search.fold import Fold

#: Each fold keeps its best fits within about so many bytes, and always the very best.
_BYTES = 2**25


class KeptFits:
    """The best fits of one candidate on each inner fold."""

    def __init__(self) -> None:
        self._folds: dict[Fold, dict[Hashable, tuple[float, int, Fit]]] = {}

    def offer(self, fold: Fold, params: Mapping[str, Any], score: float, fit: Fit) -> None:
        """Keep a fit, unless there is no room for it beside the better ones."""
        fits = self._folds.setdefault(fold, {})
        fits[_key(params)] = score, _size(fit), fit
        while len(fits) > 1 and sum(size for _, size, _ in fits.values()) > _BYTES:
            del fits[min(reversed(fits), key=lambda key: fits[key][0])]

    def find(self, train: Array, params: Mapping[str, Any]) -> tuple[Fold | None, Fit | None]:
        """Return the fold that trains on these rows and its fit with these parameters, as far as they are kept."""
        for fold, fits in self._folds.items():
            if fold.split.train.size == train.size and (fold.split.train == train).all():
                return fold, fits[_key(params)][2] if _key(params) in fits else None
        return None, None


def _key(params: Mapping[str, Any]) -> Hashable:
    return cache_key(dict(sorted(params.items())))


def _size(fit: Fit) -> int:
    parts = [
        part for one in fit.machines if isinstance(one, KernelMachines) for part in (one.vectors, one.coefficients)
    ]
    parts += [one.weights for one in fit.machines if isinstance(one, LinearMachines)]
    return sum(12 * part.nnz if sparse.issparse(part) else part.nbytes for part in parts) or _BYTES
