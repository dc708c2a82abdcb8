"""The columns that a model was trained on: how a later file is read, and how its rows are encoded."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from mcframe.model.encoding.columns import in_blocks, is_wide_sparse
from mcframe.model.encoding.usual import FEWEST_CELLS, Usual
from mcframe.model.held_out import HeldOutValues, Landmarks
from mcframe.model.preprocessing import Preprocessor, as_numbers
from mcframe.reading.costs import Costs
from mcframe.reading.features import Feature, columns_of_kind
from mcframe.reading.formats import libsvm
from mcframe.reading.notes import Notes, on_command_line
from mcframe.reading.options import DataOptions
from mcframe.reading.stream import Chunk, stream
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, Note, argument, listing, printable, quoted, share_of_rows


@dataclass(frozen=True, eq=False)
class ModelColumns:
    """All of a `Model` but its estimator, under the same names."""

    encoding: Preprocessor | None
    features: tuple[Feature, ...]
    target: str = ""
    reading: Mapping[str, Any] = field(default_factory=dict)
    held_out: HeldOutValues | None = None
    landmarks: Landmarks | None = None
    costs: Costs | None = None

    @classmethod
    def of(cls, model: Any) -> "ModelColumns":
        """Take them from a `Model`."""
        return cls(*(getattr(model, one.name) for one in fields(cls)))

    @classmethod
    def plain(cls, names: Iterable[str] | None, n_features: int, takes_objects: bool = False) -> "ModelColumns":
        """Return the columns of an estimator that was saved alone: by its feature names, or else by position."""
        if takes_objects:  # The only objects that a file can hold are texts.
            return cls(None, (Feature("1", kind="text"),))
        return cls(None, tuple(Feature(str(name)) for name in (range(1, n_features + 1) if names is None else names)))

    def read(
        self, given: Any, options: DataOptions, classes: Array, is_trusted: bool, rejects: bool = False
    ) -> Iterator[tuple[Chunk, bool]]:
        """Yield all later rows, encoded, and with each chunk whether a column is in doubt so far.

        If one still is at the end, the rows are refused. Until then their notes wait, and so should their answers.
        Where the caller ``rejects`` rows that are far from all training rows, large values are left to that.
        """
        check, notes = ColumnCheck(self, is_trusted, rejects), Notes()
        texts = [text for text in (self.encoding.texts if self.encoding else ()) if text.width]
        rows, unknown = 0, Counter[int]()
        for chunk in stream(given, self, options, classes, every_row=True):
            shares = {text.column: text.known_shares(chunk.X[:, text.column]) for text in texts}
            unknown.update({column: int(np.count_nonzero(known == 0)) for column, known in shares.items()})
            for note in chunk.notes:
                notes.add(printable(note), note.code)  # A `Model` gives them as warnings, which nothing escapes.
            check.add(chunk.X)
            X, is_in_doubt = self.encode(chunk.X) if chunk.X.shape[0] else chunk.X, bool(check.complaint())
            rows, known = rows + X.shape[0], shares.get(0) if len(self.features) == 1 else None
            yield Chunk(X, chunk.labels, chunk.kept, () if is_in_doubt else notes.take_new(), known), is_in_doubt
        check.finish()
        for column, count in unknown.items():
            if count == rows > 1 or (count and len(self.features) == 1 and not rejects):
                what = f"The text in {quoted(self.features[column].name)} has no word that training saw"
                way = "check its language and encoding" if count == rows > 1 else f"{argument('reject')} refuses those"
                note = Note(f"{what} in {share_of_rows(count, rows)}: {way}.", "unknown-words")
                yield Chunk(X[:0], notes=(note,)), False

    def encode(self, rows: Rows) -> Rows:
        """Turn rows in the form of `Dataset.X` into those that the estimator takes."""
        if self.reading.get("is_open_ended"):
            return libsvm.with_norm_of_the_rest(rows, 0, len(self.features))
        return rows if self.encoding is None else self.encoding.transform(rows)


class ColumnCheck:
    """Watches a model's later rows, some at a time, for a column that is empty or in another unit than in training."""

    def __init__(self, columns: ModelColumns, is_trusted: bool, rejects: bool = False) -> None:
        self._n_causes = 2 if rejects else 3
        self._encoding, self._features = None if is_trusted else columns.encoding, columns.features
        self._rows, self._tally = 0, np.zeros((4, 1), int)

    @cached_property
    def _usual(self) -> Usual:
        own, width = self._encoding, len(self._features)
        if own and own.usual:
            return own.usual
        if own is None or own.squashing:  # Robust scaling does not say how far the classes reach.
            return Usual.anything(width)
        factor = np.where(np.isin(own.numeric, columns_of_kind(self._features, "date")), 0, own.factor)
        return Usual.of_scaling(width, own.numeric, own.shift, factor)

    def add(self, rows: Rows) -> None:
        """Count more rows."""
        if self._encoding and not is_wide_sparse(rows):
            self._rows += rows.shape[0]
            for block in in_blocks(rows):
                self._tally = self._tally + self._usual.tally(as_numbers(rows[block], self._features))

    def complaint(self) -> str:
        """Say what is wrong with the rows so far, if anything."""
        if self._rows < FEWEST_CELLS:
            return ""
        causes = (
            "every cell of {} is missing",
            "the values of {} are far smaller than in training, as if in another unit",
            "the values of {} are far larger than in training, as if in another unit",
        )
        return "; and ".join(
            cause.format(listing(self._features[column].name for column in np.flatnonzero(found)))
            for cause, found in zip(causes[: self._n_causes], self._usual.faults(self._rows, self._tally), strict=False)
            if found.any()
        )

    def finish(self) -> None:
        """Refuse the rows if there is a complaint."""
        if complaint := self.complaint():
            way_out = argument("trust_columns") if on_command_line() else "model.set_params(trust_columns=True)"
            raise InputError(
                f"In these rows {complaint}: mend the data, or predict anyway with {way_out}.", "changed-column"
            )
