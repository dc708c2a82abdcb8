"""Choosing the scaling where it is "auto", and the notes on a scaling."""

import warnings
from collections.abc import Sequence

import numpy as np

from mcframe.model.encoding.columns import has_unit_rows, is_wide_sparse
from mcframe.model.preprocessing import numbers_of, scale_that_applies
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import Feature, columns_of_kind
from mcframe.runtime.arrays import Array, Rows, dense
from mcframe.runtime.errors import argument

_FEWEST_ROWS = 15
#: A cell is wild at this many times the range of the bulk of its column from the median, if it also makes the standard
#: deviation larger than that whole range.
_WILD = 20
#: A column is skewed beyond this skewness, and a table if this share of its numeric columns is.
_SKEWED, _SKEWED_SHARE = 3, 0.25
#: The pixels of the smallest image.
_PIXELS = 144
_SAMPLE_ROWS = 5000


def default_scale(X: Rows, features: Sequence[Feature]) -> str:
    """Return "robust" where wild cells or long tails would squeeze the rest of a column together.

    Return "none" for pixels, of which those that hardly vary must not be blown up, and "standard" for all else.
    """
    if columns_of_kind(features, "object") or is_wide_sparse(X):
        return "standard"
    numbers = dense(numbers_of(X, features))
    if not numbers.size or len(numbers) < _FEWEST_ROWS or has_unit_rows(numbers):
        return "standard"
    if _are_pixels(numbers[:: 1 + len(numbers) // _SAMPLE_ROWS]) and len(features) == numbers.shape[1]:
        return "none"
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


def _are_pixels(numbers: Array) -> bool:
    """Say whether many columns all lie in one range, and most of them span it."""
    low, high = numbers.min(axis=0), numbers.max(axis=0)
    spans_all = (high - low) >= 0.9 * (high.max() - low.min())
    return bool(numbers.shape[1] >= _PIXELS and spans_all.mean() > 0.5 and np.unique(numbers[:20]).size <= 256)


def scale_notes(data: Dataset, scale: str) -> list[str]:
    """Return a note if the scaling that the user asks for does not apply to these rows."""
    if scale not in ("robust", "learned") or (applied := scale_that_applies(data.X, data.features, scale)) == scale:
        return []
    cause = (
        "would make sparse rows dense" if is_wide_sparse(data.X) else "needs a table of a few hundred columns at most"
    )
    return [f"{argument('scale', scale)} {cause}, so the scaling is {applied}."]
