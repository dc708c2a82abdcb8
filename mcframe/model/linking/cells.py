"""A data set's rows in the two forms in which they are compared: as hashes of their cells, and as points."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mcframe.model.encoding.columns import NARROW, in_blocks
from mcframe.model.encoding.text import words_of
from mcframe.reading import hints
from mcframe.reading.dataset import Dataset
from mcframe.reading.features import categorical_columns, columns_of_kind
from mcframe.runtime.arrays import Array, Rows, holds_objects

#: Two texts of so many words are never equal by chance.
_SENTENCE_WORDS = 4
#: Wide rows are hashed into so many coordinates, and a word and a category are random points in so many.
_SKETCH_WIDTH, _TEXT_WIDTH, _CATEGORY_WIDTH = 128, 96, 4
#: Centres and spreads are taken from about so many rows.
_SAMPLE_ROWS = 256


@dataclass(frozen=True, eq=False)
class Cells:
    """Rows of numbers, in which an object is a code and a text is some more columns. Only wide rows are sparse."""

    values: Rows
    #: Whether each column holds codes, which are only equal or not.
    is_coded: Array
    #: For each column of sentences, a code for each row that is the same for texts with the same words.
    sentences: tuple[Array, ...] = ()

    @classmethod
    def of(cls, data: Dataset) -> "Cells":
        """Take the cells of a data set's features."""
        X, coded, sentences = data.X, categorical_columns(data.features), []
        for column in coded:
            texts = data.features[column].categories or ()
            if hints.are_phrases(texts, _SENTENCE_WORDS) and len(data.features) == 1:
                positions = np.nan_to_num(X[:, column].astype(float), nan=-1).astype(np.intp)
                sentences.append(_sentence_codes([*map(words_of, texts), [], []])[positions])
        if holds_objects(X):
            X, sums = X.copy(), []
            for column in columns_of_kind(data.features, "text"):
                words, X[:, column] = list(map(words_of, X[:, column])), 0
                sentences.append(_sentence_codes(words))
                sums.append(_word_sums(words))
            for column in columns_of_kind(data.features, "object"):
                X[:, column] = _codes([repr(cell) if _is_plain(cell) else id(cell) for cell in X[:, column]])
                coded.append(column)
            X = np.hstack([X.astype(float), *sums])
        X = X.toarray() if sparse.issparse(X) and X.shape[1] <= NARROW else X
        return cls(X, np.isin(np.arange(X.shape[1]), coded), tuple(sentences))

    @property
    def is_wide(self) -> bool:
        """Whether there are too many columns to look at each."""
        return self.values.shape[1] > NARROW

    def take(self, rows: Array | slice = slice(None), columns: Array | slice = slice(None)) -> "Cells":
        """Return some rows or some columns, without the sentences."""
        return Cells(self.values[rows][:, columns], self.is_coded[columns])

    def shuffled(self, labels: Array, together: list[list[int]] | None = None) -> "Cells":
        """Shuffle each column, or each list of columns, within each class: that leaves only what chance does."""
        generator, values = np.random.default_rng(0), np.empty_like(self.values)
        by_class = np.argsort(labels, kind="stable")
        for columns in together or [[column] for column in range(values.shape[1])]:
            mixed = np.argsort(labels + generator.random(labels.size))
            values[by_class[:, None], columns] = self.values[mixed[:, None], columns]
        return Cells(values, self.is_coded)

    @cached_property
    def copy_numbers(self) -> Array:
        """A number from 0 for each row, which is the same for equal rows. Missing cells equal each other."""
        X = self.values
        if sparse.issparse(X):
            sums = np.concatenate([np.zeros(1, np.uint64), _hashed(X.data, X.indices).cumsum()])
            hashes = sums[X.indptr[1:]] - sums[X.indptr[:-1]]
        else:
            hashes = np.concatenate([_hashed(X[rows], np.arange(X.shape[1])).sum(axis=1) for rows in in_blocks(X)])
        return np.unique(hashes, return_inverse=True)[1]

    @property
    def distinct(self) -> int:
        """The number of different rows."""
        return int(self.copy_numbers.max()) + 1

    @cached_property
    def points(self) -> tuple[Array, Array]:
        """The rows as points on a common scale, and the column that each coordinate is of, unless they are wide."""
        X, generator = self.values, np.random.default_rng(0)
        if sparse.issparse(X):
            X = sparse.csr_array((np.nan_to_num(X.data), X.indices, X.indptr), X.shape)
            scale = 1 / np.maximum(abs(X).max(axis=0).toarray().ravel(), 1e-30)
            return (X @ _sketch(scale, generator)).toarray().astype(np.float32), np.empty(0, np.intp)
        numeric, coded = np.flatnonzero(~self.is_coded), np.flatnonzero(self.is_coded)
        sample = np.sort(X[:: 1 + len(X) // _SAMPLE_ROWS, numeric], axis=0)  # Missing cells go last.
        centre = np.nan_to_num(sample[(np.isfinite(sample).sum(axis=0) - 1) // 2, np.arange(numeric.size)])
        # The spread is a typical distance of the cells off the centre, so neither wild cells nor zeros set it.
        gaps = np.nan_to_num(np.abs(sample - centre))
        spread = np.sort(gaps, axis=0)[-1 - np.count_nonzero(gaps, axis=0) // 3, np.arange(numeric.size)]
        spread[spread == 0] = np.inf
        sketch = _sketch(np.ones(numeric.size), generator) if numeric.size > NARROW else None
        blocks = (
            np.arcsinh(((X[rows][:, numeric] - centre) / spread).clip(-1e30, 1e30).astype(np.float32))
            for rows in in_blocks(X)
        )
        parts = [
            np.vstack(
                [np.nan_to_num(block) if sketch is None else np.nan_to_num(block) @ sketch for block in blocks],
                dtype=np.float32,
            )
        ]
        for column in coded:
            codes = np.nan_to_num(X[:, column], nan=-1).astype(np.intp)
            parts.append(generator.standard_normal((codes.max() + 2, _CATEGORY_WIDTH), np.float32)[codes] / 2)
        return np.hstack(parts), np.concatenate([numeric, coded.repeat(_CATEGORY_WIDTH)])


def _word_sums(texts: list[list[str]]) -> Array:
    """Return texts as points: the sums of a random vector for each word. Texts that share most words lie close."""
    codes, starts = _codes([word for words in texts for word in words]), np.cumsum([0, *map(len, texts)])
    counts = sparse.csr_array((np.ones(codes.size), codes, starts), (len(texts), codes.max(initial=0) + 1))
    counts.sum_duplicates()
    return counts @ np.random.default_rng(0).standard_normal((counts.shape[1], _TEXT_WIDTH))


def _sketch(scale: Array, generator: np.random.Generator) -> Rows:
    """Return the matrix that adds each scaled column to a random coordinate, with a random sign. It keeps distances."""
    signs, places = generator.choice([-1, 1], scale.size), generator.integers(_SKETCH_WIDTH, size=scale.size)
    entries = (scale * signs).astype(np.float32), places, np.arange(scale.size + 1)
    return sparse.csr_array(entries, (scale.size, _SKETCH_WIDTH))


def _hashed(values: Array, columns: Array) -> Array:
    """Mix the bits of each cell with its column, so that sums tell rows apart. A 0 gives 0, stored or not."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).astype(float).view(np.uint64)  # Adding 0 turns −0 into 0.
    bits ^= bits >> np.uint64(32)
    bits *= (2 * columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(29)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    return bits ^ bits >> np.uint64(32)


def _codes(keys: list[object]) -> Array:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _sentence_codes(texts: list[list[str]]) -> Array:
    """Code texts by their words, without reference numbers. A short one is like no other."""
    kept = ([word for word in words if word.isalpha() or not any(map(str.isdigit, word))] for words in texts)
    return _codes([" ".join(words) if len(words) >= _SENTENCE_WORDS else row for row, words in enumerate(kept)])


def _is_plain(cell: object) -> bool:
    """Say whether a cell's ``repr`` shows all of it. Any other object is a copy only of itself."""
    return all(map(_is_plain, cell)) if isinstance(cell, list | tuple) else isinstance(cell, str | bytes | int | float)
