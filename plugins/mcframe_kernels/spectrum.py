"""The spectrum kernel on strings: the dot product of their counts of k-grams."""

from typing import Any

import numpy as np
from scipy import sparse

import mcframe

#: A k-gram is known by its characters as digits in this odd base, modulo 2⁶⁴. Two different ones hardly ever meet.
_BASE = np.uint64(0x9E3779B97F4A7C15)


class Spectrum(mcframe.Kernel):
    """The runs of k characters that two strings share, as a cosine unless normalise is false.

    Case counts. A string of fewer than k characters is one k-gram.
    """

    positive_definite = takes_objects = True

    def __init__(self, k: int = 3, normalise: bool = True) -> None:
        self.k = k
        self.normalise = normalise

    def validate(self) -> None:
        self.require_number("k", above=0, whole=True)
        if not isinstance(self.normalise, bool | np.bool_):
            raise mcframe.InputError(f"normalise must be True or False, not {self.normalise!r}.")

    def search_space(self, context: mcframe.SearchContext) -> dict[str, list[int]]:
        return {"k": [2, 3, 4, 6]}

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        counts = self._counts([*X, *Y])
        return (counts[: len(X)] @ counts[len(X) :].T).toarray()

    def diagonal(self, X: np.ndarray) -> np.ndarray:
        return self._counts(list(X)).power(2).sum(axis=1)

    def _counts(self, texts: list[Any]) -> Any:
        """Return a matrix with a row for each text, and a column for each k-gram that any of them has."""
        if others := [text for text in texts if not isinstance(text, str)]:
            raise mcframe.InputError(f"spectrum takes strings, and a row is {others[0]!r:.40}: give it text.")
        k = int(self.k)
        padded = [text.ljust(k, "\0") for text in texts]
        characters = np.frombuffer("".join(padded).encode("utf-32-le", "surrogatepass"), np.uint32)
        sizes = np.array([len(text) - k + 1 for text in padded])
        owners = np.arange(len(texts)).repeat(sizes)
        firsts, codes = np.arange(owners.size) + (k - 1) * owners, np.zeros(owners.size, np.uint64)
        for offset in range(k):
            codes = codes * _BASE + characters[firsts + offset]
        counts = sparse.csr_array((np.ones(owners.size), (owners, np.unique(codes, return_inverse=True)[1])))
        if self.normalise:
            counts.data /= np.sqrt(counts.power(2).sum(axis=1)).repeat(np.diff(counts.indptr))
        return counts
