"""Turning a column of text into TF-IDF features of words and of characters, through scikit-learn's vectorisers.

Counting terms is the slow part, and needs no labels. So a comparison counts all its rows once, and each fold learns
its vocabulary and weights from the counts of its own training rows, with the same result as counting anew.
"""

import itertools
import re
import string
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.model.encoding.screening import Labelled, text_scores
from mcframe.runtime.arrays import Array, Rows

#: The scripts that have no blanks between words: Thai and Lao, Myanmar, Khmer, Japanese and Chinese.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
#: A word is a run of letters and digits, with the vowel signs of Indian scripts; or one character of those scripts.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")
#: Words and their pairs; and runs of two to five characters inside a word. Stored models depend on these.
_ANALYSERS = (
    {"analyzer": "word", "ngram_range": (1, 2), "token_pattern": _WORD.pattern},
    {"analyzer": "char_wb", "ngram_range": (2, 5)},
)
#: Each analyser keeps at most this many terms: those that most rows have.
_MOST_TERMS = 2**17


def folded(text: str) -> str:
    """Return a text in its compatible form, and without its case."""
    return unicodedata.normalize("NFKC", text).casefold()


def words_of(text: str) -> list[str]:
    """Split a text into its words, without their case."""
    return _WORD.findall(folded(text))


def _vectoriser(analyser: dict[str, Any], vocabulary: Sequence[str] | None = None) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(preprocessor=folded, vocabulary=vocabulary, dtype=np.float32, **analyser)


@dataclass(frozen=True, eq=False)
class TermCounts:
    """How often each text has each term of one analyser."""

    #: Sorted, as an array of objects.
    terms: Array
    counts: Rows

    def take(self, rows: Array) -> "TermCounts":
        """Return the counts of these rows."""
        return replace(self, counts=self.counts[rows])


def count_terms(texts: Sequence[str]) -> list[TermCounts]:
    """Count all the terms that these texts have, with each analyser."""
    found = []
    for analyser in _ANALYSERS:
        vectoriser = _vectoriser(analyser)
        if any(map(vectoriser.build_analyzer(), texts)):
            counts = sparse.csr_array(vectoriser.fit_transform(texts))
            counts.sort_indices()
            found.append(TermCounts(vectoriser.get_feature_names_out(), counts))
        else:
            found.append(TermCounts(np.empty(0, object), sparse.csr_array((len(texts), 0), dtype=np.float32)))
    return found


@dataclass(frozen=True, eq=False)
class TextEncoding:
    """The vocabularies of one column. A text becomes a row of length `weight`, half of it words and half characters."""

    column: int
    #: For each analyser: its sorted terms, and each term's inverse document frequency.
    terms: tuple[Array, ...]
    idf: tuple[Array, ...]
    weight: float
    #: Where it stands beside other columns: the matrix that turns its terms, and a 1, into a score for each class.
    scores: Array | None = None
    #: The scores of the training rows, each from machines that did not train on it. They are not stored.
    held_out: Array | None = None

    @classmethod
    def fit(cls, column: int, counted: Sequence[TermCounts], weight: float) -> "TextEncoding":
        """Learn from the counts of the training rows."""
        terms, idf = [], []
        for own in counted:
            rows_with = np.bincount(own.counts.indices, minlength=own.terms.size)
            kept = np.sort(np.argsort(-rows_with, kind="stable")[: min(_MOST_TERMS, np.count_nonzero(rows_with))])
            terms.append(own.terms[kept])
            idf.append(1 + np.log((1 + own.counts.shape[0]) / (1 + rows_with[kept])))
        return cls(column, tuple(terms), tuple(idf), weight)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        return sum(terms.size for terms in self.terms) if self.scores is None else self.scores.shape[1]

    def as_scores(self, counted: Sequence[TermCounts], labelled: Labelled, is_needed: bool) -> "TextEncoding":
        """Return the encoding that gives scores for the terms, or nothing if those neither help nor are needed."""
        plain = replace(self, weight=1.0)
        if found := self.width and text_scores(sparse.hstack(plain.transform((), counted), "csr"), labelled, is_needed):
            return replace(plain, scores=found[0], held_out=found[1])
        return replace(plain, terms=(np.empty(0, object),) * 2, idf=(np.empty(0),) * 2, scores=np.empty((1, 0)))

    def transform(self, texts: Sequence[str], counted: Sequence[TermCounts] | None = None) -> list[Rows]:
        """Return each analyser's columns. ``counted`` spares counting, and must have all the terms of training."""
        parts = []
        for number, idf in enumerate(self.idf):
            if not idf.size:
                continue
            if counted is None:
                counts = sparse.csr_array(self._vectorisers[number].transform(texts))
            else:
                counts = counted[number].counts[:, counted[number].terms.searchsorted(self.terms[number])]
            values = (1 + np.log(counts.data, dtype=float)) * idf[counts.indices]
            owners = np.arange(counts.shape[0]).repeat(np.diff(counts.indptr))
            values *= self.weight / np.sqrt(len(self.idf) * np.bincount(owners, values**2)[owners])
            parts.append(sparse.csr_array((values, counts.indices, counts.indptr), counts.shape))
        if self.scores is None or not parts:
            return parts
        return [sparse.hstack(parts, "csr") @ self.scores[:-1] + self.scores[-1]]

    def by_words(self, text: str) -> tuple[list[str], Rows]:
        """Return the different words of a text, and the part of its encoded row that each is the cause of.

        A term is shared out among the words that have it, and a pair of words gives half to each.
        """
        tokens = [
            token for token in folded(text).split() for token in re.findall(rf"[{_UNSPACED}]|[^{_UNSPACED}]+", token)
        ]
        names = [token.strip(string.punctuation) or token for token in tokens]
        words, parts = list(dict.fromkeys(names)), []
        if not words:
            return [], sparse.csr_array((0, self.width))
        owners = sparse.csr_array((np.ones(len(names)), (list(map(words.index, names)), range(len(names)))))
        plain = replace(self, scores=None)
        vars(plain)["_vectorisers"] = self._vectorisers
        for vectoriser in (own for own, idf in zip(self._vectorisers, self.idf, strict=True) if idf.size):
            counts = sparse.csr_array(vectoriser.transform(tokens))
            if vectoriser.analyzer == "word" and tokens[1:]:
                pairs = vectoriser.transform(map(" ".join, itertools.pairwise(tokens))) - counts[1:] - counts[:-1]
                shape = len(tokens), len(tokens) - 1
                counts = counts + (sparse.eye_array(*shape) + sparse.eye_array(*shape, k=-1)) @ pairs / 2
            parts.append(owners @ counts)
        shares, values = sparse.hstack(parts, "csr"), sparse.hstack(plain.transform([text])).toarray()[0]
        shares.eliminate_zeros()
        shares.data *= values[shares.indices] / shares.sum(axis=0)[shares.indices]
        return words, shares if self.scores is None else sparse.csr_array(shares @ self.scores[:-1])

    def leave_one_out(self, X: Rows, of_rows: int) -> Rows:
        """Encode each of these training rows again, by the vocabulary and idf of the other ``of_rows`` − 1.

        A row loses the terms that it alone has, as a new text loses unknown ones.
        """
        idf = np.concatenate(self.idf)
        rows_with = (1 + of_rows) / np.exp(idf - 1) - 1
        X = X @ sparse.diags_array(np.where(rows_with > 1.5, (1 + np.log(of_rows / rows_with)) / idf, 0))
        parts = X[:, : self.idf[0].size], X[:, self.idf[0].size :]
        lengths = (np.sqrt(2 * (part * part).sum(axis=1)).clip(1e-9) / self.weight for part in parts)
        return sparse.hstack([part / own[:, None] for part, own in zip(parts, lengths, strict=True)], "csr")

    def known_shares(self, texts: Sequence[str], of_rows: int = 0) -> Array:
        """Return the share of each text's words that training saw.

        ``of_rows`` says that the texts are among so many that trained, so that only the others count.
        """
        known = frozenset(self.terms[0][self.idf[0] < 1 + np.log((1 + of_rows) / 2.5)]) if of_rows else self._words
        return np.array([sum(map(known.__contains__, own)) / (len(own) or 1) for own in map(words_of, texts)])

    @cached_property
    def _vectorisers(self) -> list[Any]:
        return [_vectoriser(analyser, terms.tolist()) for analyser, terms in zip(_ANALYSERS, self.terms, strict=True)]

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(self.terms[0].tolist())
