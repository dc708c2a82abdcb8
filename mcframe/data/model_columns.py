"""The columns that a model was trained on: how a later file is read, and how its rows are encoded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.arrays import Rows
from mcframe.data.dataset import Feature, rows_with_features
from mcframe.data.formats import libsvm
from mcframe.data.preprocessing import Preprocessor


@dataclass(frozen=True, eq=False)
class ModelColumns:
    """All of a `Model` but its estimator, under the same names."""

    encoding: Preprocessor | None
    features: tuple[Feature, ...]
    target: str = ""
    reading: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def plain(cls, names: Iterable[str] | None, n_features: int, takes_objects: bool = False) -> "ModelColumns":
        """Return the columns of an estimator that was saved alone: by its feature names, or else by position."""
        if takes_objects:  # The only objects that a file can hold are texts.
            return cls(None, (Feature("1", kind="text"),))
        return cls(None, tuple(Feature(str(name)) for name in (range(1, n_features + 1) if names is None else names)))

    def rows_of(self, X: Any) -> tuple[Rows, tuple[str, ...]]:
        """Convert rows in memory to the form of `Dataset.X`, and return the notes on that too."""
        if self.reading.get("is_open_ended") and getattr(X, "ndim", 0) == 2:
            if sparse.issparse(X):  # Like a LIBSVM file, it may end at its last entry.
                return libsvm.widened(sparse.csr_array(X, dtype=float), len(self.features)), ()
            if isinstance(X, np.ndarray) and X.dtype.kind in "fiu" and X.shape[1] > len(self.features):
                return X, ()
        return rows_with_features(X, self.features, self.reading)

    def encode(self, rows: Rows) -> Rows:
        """Turn rows in the form of `Dataset.X` into those that the estimator takes."""
        if self.reading.get("is_open_ended"):
            return libsvm.with_norm_of_the_rest(rows, 0, len(self.features))
        return rows if self.encoding is None else self.encoding.transform(rows)

    def out_of_range_notes(self, rows: Rows) -> list[str]:
        """Return a note for each feature whose values are mostly far from those of training, or have no known word."""
        if self.encoding is None:
            return []
        notes = [
            f"Most values of {self.features[column].name!r} are far outside those of training: check its unit."
            for column in self.encoding.out_of_range_columns(rows)
            if not self.features[column].kind
        ]
        for text in self.encoding.texts:
            known, name = [text.has_known_word(cell) for cell in rows[:, text.column]], self.features[text.column].name
            if len(known) > 1 and not any(known):
                notes.append(
                    f"No text of {name!r} has a word that training saw, so it says almost nothing of the class: "
                    "check the column, its language and its encoding."
                )
            elif not all(known) and len(self.features) == 1:
                notes.append(
                    f"Some texts of {name!r} are empty or have no word that training saw, so their class is a guess."
                )
        return notes
