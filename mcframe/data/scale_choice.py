"""The scaling "auto": choosing among standard, robust and learned, by inner folds of some training rows.

Kernel ridge regression on a sample is the judge. It ranks scalings much as an SVM does, and needs no search of its own.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from mcframe.arrays import Array, Rows
from mcframe.data.dataset import Feature
from mcframe.data.encoding.metric import centred_targets, ridge_coefficients, squared_distances
from mcframe.data.encoding.scaling import NARROW
from mcframe.data.preprocessing import Preprocessor, scale_that_applies
from mcframe.data.table.numbered import columns_of_kind
from mcframe.errors import InputError
from mcframe.runtime.cancellation import raise_if_cancelled

_ROWS, _FEWEST_ROWS, _FOLDS, _RIDGE = 1500, 15, 3, 0.1
#: The judge's gammas, as multiples of 1 / the mean squared distance.
_GAMMAS = (0.5, 4.0)
#: A row's credit rises from 0 to 1 as its class goes from this far behind to this far ahead, which is less noisy than
#: counting the rows that are right.
_SOFTNESS = 0.2
#: A later scaling must beat an earlier one by this many standard errors.
_CAUTION = 0.5


def choose_scale(X: Rows, features: Sequence[Feature], labels: Array, groups: Array | None, seed: int) -> str:
    """Return the scaling that suits these training rows. The rows of a group are held out together."""
    is_wide_sparse = sparse.issparse(X) and X.shape[1] > NARROW
    if is_wide_sparse or columns_of_kind(features, "text") or labels.size < _FEWEST_ROWS:
        return "standard"
    rng = np.random.default_rng(seed)
    rows = rng.permutation(labels.size)[:_ROWS]
    rows = rows[np.argsort(labels[rows], kind="stable")]
    units = np.arange(rows.size) if groups is None else np.unique(groups[rows], return_inverse=True)[1]
    folds = (units if groups is None else rng.permutation(units.max() + 1)[units]) % _FOLDS
    if not folds.any():
        return "standard"
    scales = [scale for scale in ("robust", "learned") if scale_that_applies(X, features, scale) == scale]
    X, labels, best = X[rows], labels[rows], "standard"
    try:
        credits = {scale: _credits(X, features, labels, folds, scale, seed) for scale in (best, *scales)}
    except InputError:  # The fit itself will name the fault.
        return best
    for scale in scales:
        gains = np.bincount(units, credits[scale] - credits[best])
        best = scale if gains.sum() > _CAUTION * gains.std() * gains.size**0.5 else best
    return best


def _credits(X: Rows, features: Sequence[Feature], labels: Array, folds: Array, scale: str, seed: int) -> Array:
    """Return how well each row is predicted when it is held out, at the judge's best gamma."""
    credits, targets = np.zeros((len(_GAMMAS), labels.size)), centred_targets(labels)
    for fold in np.unique(folds):
        raise_if_cancelled()
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        Z = Preprocessor.fit(X[train], features, scale, labels[train], seed).transform(X)
        Z = Z.toarray() if sparse.issparse(Z) else Z
        if not np.isfinite(Z).all():
            raise InputError("A value is not finite.")
        squares, is_own = squared_distances(Z, Z[train]), targets[test] > 0
        squares = (squares / (squares[train].mean() or 1)).clip(max=100).astype(np.float32)
        for own, gamma in zip(credits, _GAMMAS, strict=True):
            K = np.exp(-np.minimum(gamma * squares, 30))
            scores = K[test] @ ridge_coefficients(K[train], targets[train], _RIDGE) + (targets > 0).mean(axis=0)
            leads = np.where(is_own, scores, -1).max(axis=1) - np.where(is_own, -1, scores).max(axis=1)
            own[test] = (0.5 + leads / (2 * _SOFTNESS)).clip(0, 1)
    return credits[credits.sum(axis=1).argmax()]
