"""Choosing the scaling where none is given, or where it is "auto", and the notes on that.

For "auto", kernel ridge regression on a sample is the judge. It ranks scalings much as an SVM does, and
needs no search of its own.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from mcframe.engine.training.links import Links, RowSplit
from mcframe.model.encoding.columns import MOST_CATEGORIES, has_unit_rows, is_wide_sparse
from mcframe.model.encoding.metric import centred_targets, ridge_coefficients, squared_distances
from mcframe.model.preprocessing import Preprocessor, numbers_of, scale_that_applies
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Feature, categorical_columns, columns_of_kind
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, argument, quoted
from mcframe.runtime.threads import raise_if_cancelled

_ROWS, _FEWEST_ROWS, _FOLDS, _RIDGE = 1500, 15, 3, 0.1
#: The judge's gammas, as multiples of 1 / the mean squared distance.
_GAMMAS = (0.5, 4.0)
#: A row's credit rises from 0 to 1 as its class goes from this far behind to this far ahead, which is less noisy than
#: counting the rows that are right.
_SOFTNESS = 0.2
#: A later scaling must beat an earlier one by this many standard errors.
_CAUTION = 0.5
#: A cell is wild at this many times the range of the bulk of its column from the median, if it also makes the standard
#: deviation larger than that whole range.
_WILD = 20
#: A column is skewed beyond this skewness, and a table if this share of its numeric columns is.
_SKEWED, _SKEWED_SHARE = 3, 0.25
_SAMPLE_ROWS = 5000


def default_scale(X: Rows, features: Sequence[Feature]) -> str:
    """Return "robust" where wild cells or long tails would squeeze the rest of a column together; else "standard"."""
    if columns_of_kind(features, "object") or is_wide_sparse(X):
        return "standard"
    numbers = numbers_of(X, features)
    numbers = numbers.toarray() if sparse.issparse(numbers) else numbers
    if not numbers.size or len(numbers) < _FEWEST_ROWS or has_unit_rows(numbers):
        return "standard"
    sample = np.sort(numbers[:: 1 + len(numbers) // _SAMPLE_ROWS].astype(float), axis=0)  # Missing cells go last.
    last = np.maximum(np.isfinite(sample).sum(axis=0) - 1, 0)
    ranks = np.rint(np.outer([0.01, 0.05, 0.5, 0.95, 0.99], last)).astype(np.intp)
    least, low, median, high, most = np.take_along_axis(sample, ranks, axis=0)
    bulk = np.where(high > low, high - low, most - least)
    with warnings.catch_warnings(action="ignore"):
        farthest = np.maximum(np.fmax.reduce(numbers, axis=0) - median, median - np.fmin.reduce(numbers, axis=0))
        suspects = np.flatnonzero((bulk > 0) & (farthest > _WILD * bulk))
        if (np.nanstd(numbers[:, suspects], axis=0, dtype=float) > bulk[suspects]).any():
            return "robust"
        scaled = np.nan_to_num((sample - np.nanmean(sample, axis=0)) / np.nanstd(sample, axis=0))
    # A rare flag is skewed too, but no scaling mends that.
    skewed = (np.abs((scaled * scaled * scaled).sum(axis=0)) > _SKEWED * (last + 1)) & (low < median) & (median < high)
    return "robust" if skewed.mean() >= _SKEWED_SHARE else "standard"


def choose_scale(X: Rows, features: Sequence[Feature], labels: Array, links: Links, seed: int) -> str:
    """Return the scaling that suits these training rows."""
    if is_wide_sparse(X) or columns_of_kind(features, "text") or labels.size < _FEWEST_ROWS:
        return "standard"
    rows = np.sort(np.random.default_rng(seed).permutation(labels.size)[:_ROWS])
    links = links.take(rows)
    units = np.arange(rows.size) if links.groups is None else np.unique(links.groups, return_inverse=True)[1]
    if not (folds := next(iter(links.folds(labels[rows], _FOLDS, 1, seed)), None)):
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


def _credits(
    X: Rows, features: Sequence[Feature], labels: Array, folds: Sequence[RowSplit], scale: str, seed: int
) -> Array:
    """Return how well each row is predicted when it is held out, at the judge's best gamma."""
    credits, targets = np.zeros((len(_GAMMAS), labels.size)), centred_targets(labels)
    for train, test in folds:
        raise_if_cancelled()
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


def scale_notes(data: Dataset, scale: str | None) -> list[str]:
    """Return the notes for a data set that is about to be encoded."""
    notes = [
        f"Column {quoted(feature.name)} has {len(feature.categories or ()):,} categories: at most the "
        f"{MOST_CATEGORIES:,} commonest are told apart, and the rest are pooled."
        for feature in map(data.features.__getitem__, categorical_columns(data.features))
        if len(feature.categories or ()) > MOST_CATEGORIES
    ]
    scale = scale or "standard"
    applied, is_wide = scale_that_applies(data.X, data.features, scale), is_wide_sparse(data.X)
    if scale == "auto" and (is_wide or columns_of_kind(data.features, "text")):
        return [*notes, f"With sparse rows or text, {argument('scale', 'auto')} is the same as standard."]
    if scale == "auto" and scale_that_applies(data.X, data.features, "learned") != "learned":
        return [*notes, "There are too many columns to learn a metric, so auto chooses between standard and robust."]
    if applied == "none" != scale:
        return [*notes, "The rows have length 1, as embeddings do, so they are not scaled: that would blur them."]
    if applied != scale:
        cause = "would make sparse rows dense" if is_wide else "needs a table of a few hundred columns at most"
        return [*notes, f"{argument('scale', scale)} {cause}, so the scaling is {applied}."]
    return notes
