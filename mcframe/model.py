"""Predicting from rows as the user has them, with a fitted estimator and its preprocessing."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from mcframe.arrays import Array, Rows
from mcframe.data.dataset import Feature, rows_with_features
from mcframe.data.model_columns import ModelColumns
from mcframe.data.preprocessing import Preprocessor
from mcframe.data.stream import stream
from mcframe.estimator.classifier import MulticlassClassifier


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted estimator with its encoding. ``mcframe fit`` and ``mcframe compare --save`` write one.

    Its methods take rows as they were in the training file, neither scaled nor encoded: a path or a data
    frame, whose columns are matched by name, or an array with one column for each of `features`.
    A category that training never saw gives a warning.
    """

    estimator: MulticlassClassifier
    #: Imputation, categories and scaling. None where the estimator takes the rows as they are.
    encoding: Preprocessor | None
    #: The source columns, each with its ``name`` and its ``categories``.
    features: tuple[Feature, ...]
    #: The name of the label's column; empty if it had none.
    target: str = ""
    #: What a later file needs to be read as the training file was.
    reading: Mapping[str, Any] = field(default_factory=dict)

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `decision_function` and `predict_proba`."""
        return self.estimator.classes_

    def predict(self, X: Any) -> Array:
        """Predict the label of each row."""
        return self._apply(self.estimator.predict, X)

    def decision_function(self, X: Any) -> Array:
        """Return one score for each row and class. With two classes it is one value a row, above 0 for the second."""
        return self._apply(self.estimator.decision_function, X)

    @available_if(lambda model: model.estimator.predict_proba)
    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class, for an estimator that has them."""
        return self._apply(self.estimator.predict_proba, X)

    def _apply(self, method: Callable[[Rows], Array], X: Any) -> Array:
        """Call a method of the estimator on every row, and give each note as a warning."""
        columns, values, notes = ModelColumns(self.encoding, self.features), [], dict[str, None]()
        for rows, own_notes in self._chunks(X):
            notes |= dict.fromkeys((*own_notes, *columns.out_of_range_notes(rows)))
            if rows.shape[0]:
                values.append(self._call(method, columns.encode(rows)))
        for note in notes:
            warnings.warn(note, stacklevel=3)
        if not values:
            return self._call(method, columns.encode(np.zeros((1, len(self.features)))))[:0]
        return np.concatenate(values)

    def _call(self, method: Callable[[Rows], Array], encoded: Rows) -> Array:
        if not hasattr(self.estimator, "feature_names_in_"):
            return method(encoded)
        with warnings.catch_warnings():  # The columns were matched by name as they were read.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            return method(encoded)

    def _chunks(self, X: Any) -> Iterator[tuple[Rows, tuple[str, ...]]]:
        if isinstance(X, str | os.PathLike):
            for chunk in stream(X, features=self.features, target=self.target, reading=self.reading):
                yield chunk.X, chunk.notes
        else:
            yield rows_with_features(X, self.features)

    def __repr__(self) -> str:
        return (
            f"<Model of {len(self.features):,} features and {self.classes_.size:,} classes: "
            f"{self.estimator.strategy_!r}, {self.estimator.kernel_!r}>"
        )
