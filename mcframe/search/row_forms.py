"""Seeing that a data set has the form that its candidates take: numbers, or one object for each row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mcframe.model.scale_notes import scale_notes
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import columns_of_kind
from mcframe.reading.read import of_objects
from mcframe.runtime.errors import InputError, argument
from mcframe.search.candidates import Candidate


def as_objects(given: Any, candidates: Sequence[Candidate]) -> Any:
    """Turn a pair ``(X, y)`` into a data set of objects, if a kernel takes those and they are not text."""
    if not (isinstance(given, tuple) and len(given) == 2 and any(one.takes_objects for one in candidates)):
        return given
    X, y = given
    is_text = hasattr(X, "columns") or all(isinstance(item, str) for item in X)
    return given if is_text or isinstance(X, Dataset | str) else of_objects(X, y)


def with_encoding_notes(data: Dataset, candidates: Sequence[Candidate], scale: str | None) -> Dataset:
    """Return the data set with the notes on its scaling, provided that each candidate can read it."""
    for candidate in (one for one in candidates if one.takes_objects and not one.skipped):
        if len(data.features) > 1 or not columns_of_kind(data.features, "text", "object"):
            raise InputError(
                f"The kernel {candidate.kernel} takes one column of text, and {data.name} has other features: name "
                f"that column with {argument('text', ...)}, and leave the others out."
            )
    if columns_of_kind(data.features, "object") or not any(one.takes_numbers for one in candidates):
        return data
    return replace(data, notes=(*data.notes, *scale_notes(data, scale)))
