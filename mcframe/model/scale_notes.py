"""Notes on how a data set will be scaled and encoded, where that is not what was asked for."""

from mcframe.model.encoding.categories import MOST_CATEGORIES
from mcframe.model.encoding.scaling import is_wide_sparse
from mcframe.model.preprocessing import scale_that_applies
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import categorical_columns, columns_of_kind
from mcframe.runtime.errors import argument, quoted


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
