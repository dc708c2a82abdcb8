"""Learning imputation, scaling and the encoding of categories, dates and text, and applying them to any rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import sparse

from mcframe.model.encoding import metric
from mcframe.model.encoding.columns import (
    NARROW,
    Squashing,
    column_statistics,
    has_unit_rows,
    in_blocks,
    indicators,
    is_wide_sparse,
    kept_codes,
)
from mcframe.model.encoding.screening import Labelled
from mcframe.model.encoding.text import TermCounts, TextEncoding, count_terms
from mcframe.model.encoding.times import as_days, cycles, day_length, useful_parts
from mcframe.model.encoding.usual import Usual, sample
from mcframe.reading.cells import MISSING
from mcframe.reading.features import Feature, Numbered, categorical_columns, columns_of_kind
from mcframe.runtime.arrays import Array, Rows, holds_objects
from mcframe.runtime.errors import InputError, unknown

SCALES = ("standard", "minmax", "none", "robust", "learned", "auto")

#: For each column of text, by its position: the terms of some rows, if they have been counted already.
Counted = Mapping[int, Sequence[TermCounts]]


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Turns the rows of a `Dataset` into the matrix that an estimator takes.

    Numeric columns come first, imputed and scaled. Each category then has a 0/1 column, which is not
    scaled: standardising a rare category would give its few rows a huge value. The cycles of dates follow, and then
    the terms or the scores of texts.
    """

    #: The positions of the numeric columns. A date is one, as the time that has elapsed.
    numeric: Array
    #: For each numeric column, the value that fills a missing cell.
    fill: Array
    #: For each numeric column, the shift in (x − shift) · factor.
    shift: Array
    #: For each numeric column, the factor in (x − shift) · factor.
    factor: Array
    #: For each 0/1 column, the position of its source column.
    indicator_columns: Array
    #: For each 0/1 column, the code of the category that it marks; −1 marks a missing cell.
    indicator_codes: Array
    #: For each cycle: the position of its column of dates, its period in days, and the length of a day in that column.
    cycle_columns: Array = field(default_factory=partial(np.empty, 0, np.intp))
    cycle_periods: Array = field(default_factory=partial(np.empty, 0))
    cycle_days: Array = field(default_factory=partial(np.empty, 0))
    #: What robust scaling does to the numeric columns after the shift and the factor.
    squashing: Squashing | None = None
    #: The square matrix that multiplies the whole encoded row, for learned scaling.
    metric: Array | None = None
    texts: tuple[TextEncoding, ...] = ()
    #: What the source columns held. None in a fold, for wide sparse rows, and where a file does not say.
    usual: Usual | None = None

    @classmethod
    def fit(
        cls,
        X: Rows,
        features: Sequence[Feature],
        scale: str,
        labelled: Labelled | None = None,
        counted: Counted | None = None,
    ) -> "Preprocessor":
        """Learn from training rows. "learned" and optional features need the labels, and "auto" must be decided."""
        if scale not in SCALES or scale == "auto":
            raise unknown("scale", scale, SCALES)
        if columns_of_kind(features, "object"):
            raise InputError("These rows are objects, which only a kernel that takes objects can read: choose one.")
        coded, worded = categorical_columns(features), columns_of_kind(features, "text")
        numeric, scale = numeric_columns(features), scale_that_applies(X, features, scale)
        codes = [kept_codes(X, column) for column in coded]
        fill, shift, factor = column_statistics(_of(X, numeric), "robust" if scale == "learned" else scale)
        found: list[tuple[int, float, float]] = []
        for column in dated_columns(features):
            if (length := day_length(features[column], values := _of(X, [column])[:, 0])) is not None:
                helpful, has_trend = useful_parts(features[column], as_days(values, length), labelled)
                found += [(column, period, length) for period in helpful]
                factor[numeric == column] *= has_trend
        columns, periods, lengths = np.reshape(found, (-1, 3)).T
        marks = (
            np.repeat(np.array(coded, np.intp), [part.size for part in codes]),
            np.concatenate([np.empty(0), *codes]),
        )
        own = cls(numeric, fill, shift, factor, *marks, columns.astype(np.intp), periods, lengths)
        if scale in ("robust", "learned"):
            own = replace(own, squashing=Squashing.fit(own._scaled(X, as_sparse=False)))
        if scale == "learned" and labelled is not None:
            own = replace(own, metric=metric.learn_metric(own.transform(X), labelled.labels, labelled.seed))
        if worded:
            # A text weighs as much as all the other columns together.
            weight = max(1.0, _total_variance(own.transform(X))) ** 0.5 if own.width else 1.0
            counted = counted or {column: count_terms(X[:, column]) for column in worded}
            texts = [TextEncoding.fit(column, counted[column], weight) for column in worded]
            own = replace(own, texts=tuple(texts))
            for is_needed in False, True:  # If nothing helps, the texts are still all that there is to learn from.
                if labelled is not None and (not is_needed or own.idle_columns.all()):
                    scored = (
                        one.as_scores(counted[column], labelled, is_needed) if features[column].is_optional else one
                        for column, one in zip(worded, texts, strict=True)
                    )
                    own = replace(own, texts=tuple(scored))
        if not own.width:
            raise InputError("Every training row is empty, or has only values of its own: there is nothing to learn.")
        return own

    def with_usual(self, X: Rows, features: Sequence[Feature], labels: Array) -> "Preprocessor":
        """Also learn what the columns usually hold, by which a model to keep checks its later rows."""
        if is_wide_sparse(X):
            return self
        texts = tuple(replace(text, held_out=None) for text in self.texts)
        labels = np.unique(np.ravel(labels), return_inverse=True)[1]
        rows, amounts = sample(labels), np.setdiff1d(self.numeric, dated_columns(features))
        return replace(self, texts=texts, usual=Usual.of_rows(as_numbers(X[rows], features), labels[rows], amounts))

    @classmethod
    def without_imputation(cls, shift: Array, factor: Array) -> "Preprocessor":
        """Return an encoding that only scales numbers, and leaves a missing one missing."""
        return cls(np.arange(shift.size), np.full(shift.size, np.nan), shift, factor, np.empty(0, int), np.empty(0))

    @property
    def scale(self) -> str:
        """The one of `SCALES` that gives such numbers."""
        if self.squashing:
            return "robust" if self.metric is None else "learned"
        if not self.shift.any():
            return "none" if (self.factor == 1).all() and self.factor.size else "standard"
        return "standard" if np.array_equal(self.shift, self.fill) else "minmax"

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        others = self.indicator_codes.size + 2 * self.cycle_columns.size + sum(text.width for text in self.texts)
        return self.numeric.size + others

    @property
    def n_weights(self) -> int:
        """The numbers that were learnt from the labels."""
        return sum(one.size for one in (self.metric, *(text.scores for text in self.texts)) if one is not None)

    @property
    def idle_columns(self) -> Array:
        """A mask of the source columns that have no effect."""
        used = self.numeric[self.factor != 0], self.indicator_columns, self.cycle_columns
        width = self.numeric.size + np.unique(self.indicator_columns).size + len(self.texts)
        return ~np.isin(np.arange(width), np.concatenate([*used, [text.column for text in self.texts if text.width]]))

    def transform(
        self, X: Rows, counted: Counted | None = None, dtype: type = float, is_training: bool = False
    ) -> Rows:
        """Encode any rows. A category that training never saw gets 0 in all its feature's columns.

        The result is sparse if the rows are and can stay so, or if there is text or there are many categories.
        ``is_training`` says that these are the very rows that were learnt from, whose texts get held-out scores.
        """
        stays_sparse = sparse.issparse(X) and not self.shift.any() and not self.squashing
        is_sparse = (
            stays_sparse or any(text.scores is None for text in self.texts) or self.indicator_codes.size > NARROW
        )
        parts = [self._scaled(X, stays_sparse, dtype)]
        if self.indicator_codes.size:
            parts.append(indicators(X, self.indicator_columns, self.indicator_codes, is_sparse))
        if self.cycle_columns.size:
            parts.append(cycles(_of(X, self.cycle_columns), self.cycle_days, self.cycle_periods))
        for text in self.texts:
            if is_training and text.held_out is not None:
                parts.append(text.held_out)
            else:
                parts += text.transform(X[:, text.column], counted[text.column] if counted else None)
        if is_sparse:
            return sparse.hstack([sparse.csr_array(part) for part in parts], "csr") if len(parts) > 1 else parts[0]
        rows = np.hstack(parts, dtype=dtype) if len(parts) > 1 else parts[0]
        return rows if self.metric is None else rows @ self.metric.astype(dtype)

    def _scaled(self, X: Rows, as_sparse: bool, dtype: type = float) -> Rows:
        """Return the numeric columns, imputed and scaled."""
        values = _of(X, self.numeric)
        if as_sparse:
            values = sparse.csr_array(values, dtype=float, copy=True)
            values.data = np.where(np.isnan(values.data), self.fill[values.indices], values.data)
            values.data *= self.factor[values.indices]
            return values
        scaled = np.empty(values.shape, dtype)
        for rows in in_blocks(values):
            block = values[rows].toarray() if sparse.issparse(values) else values[rows]
            block = (np.where(np.isnan(block), self.fill, block) - self.shift) * self.factor
            scaled[rows] = self.squashing.transform(block) if self.squashing else block
        return scaled


def as_numbers(X: Rows, features: Sequence[Feature]) -> Array:
    """Return rows as a dense matrix, in which a text is some number that stands for it, or NaN if it is missing."""
    if worded := columns_of_kind(features, "text"):
        X = X.copy()
        X[:, worded] = np.frompyfunc(lambda text: np.nan if text.lower() in MISSING else hash(text), 1, 1)(X[:, worded])
    return X.toarray() if sparse.issparse(X) else X.astype(float) if holds_objects(X) else X


def numeric_columns(features: Sequence[Feature]) -> Array:
    """Return the positions of the features that are numbers or dates."""
    others = [*categorical_columns(features), *columns_of_kind(features, "text", "object")]
    return np.delete(np.arange(len(features)), np.array(others, np.intp))


def dated_columns(features: Sequence[Feature]) -> list[int]:
    """Return the positions of the dates, and of the optional numbers, which are dates too."""
    optional = () if isinstance(features, Numbered) else enumerate(features)
    return [j for j, one in optional if one.kind == "date" or (one.is_optional and not one.kind)]


def numbers_of(X: Rows, features: Sequence[Feature]) -> Rows:
    """Return those columns."""
    return _of(X, numeric_columns(features))


def scale_that_applies(X: Rows, features: Sequence[Feature], scale: str) -> str:
    """Return the scaling that these rows get where that one is asked for."""
    if is_wide_sparse(X) and scale in ("robust", "learned"):
        scale = "standard"
    if scale == "standard":
        return "none" if has_unit_rows(numbers_of(X, features)) else scale
    if scale == "learned":
        indicators = sum(1 + len(features[column].categories or ()) for column in categorical_columns(features))
        is_wide = indicators > NARROW or len(features) + indicators > metric.MOST_COLUMNS
        return "robust" if is_wide or columns_of_kind(features, "text") else scale
    return scale


def _of(X: Rows, columns: Sequence[int] | Array) -> Rows:
    """Return some columns as numbers, with no copy if they are all there is."""
    is_all = len(columns) == X.shape[1] and not np.any(columns != np.arange(len(columns)))
    values = X if is_all else X[:, columns]
    return values.astype(float) if holds_objects(values) else values


def _total_variance(X: Rows) -> float:
    squares = X.power(2) if sparse.issparse(X) else np.square(X)
    return float(squares.sum() / X.shape[0] - np.square(X.mean(axis=0)).sum())
