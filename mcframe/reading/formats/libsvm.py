"""Reading LIBSVM's sparse format: a label, then ``index:value`` for each feature that is not 0."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from mcframe.reading import limits
from mcframe.reading.cells import clean, number
from mcframe.reading.notes import reading_option
from mcframe.reading.source import Text
from mcframe.reading.table import Block, Table, widened
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError

#: The format does not name its labels.
TARGET = "label"
_LINE = re.compile(r"\s*(?:[^\s:]+\s+)?(?:qid:\d+\s+)?(?:\d+:[-+.\w?]+(?:\s+|$))+")
_PAIRS = re.compile(r"\s*+(?:\+?[0-9]++:[^\s:]++\s*+)*+")
_QUERY = re.compile(r"^qid:\S+")


def is_libsvm(head: str) -> bool:
    """Tell whether most of the first lines that hold more than a label are in LIBSVM's format."""
    lines = [line[:10_000].partition("#")[0] for line in head.split("\n", 200)[:-1]]
    lines = [line for line in lines if ":" in line or len(line.split(None, 1)) > 1 or re.search("[;|]|,.*,", line)]
    return 2 * sum(bool(_LINE.fullmatch(" ".join(line.split(None, 20)[:20]))) for line in lines) > len(lines)


def open_libsvm(text: Text) -> Table:
    """Return the file as a table with one named column, the label. The features are in each block's ``entries``."""
    return Table(text.name, (TARGET,), _blocks(text), {"format": "libsvm", "encoding": text.encoding, "header": False})


def _blocks(text: Text) -> Iterator[Block]:
    for first, piece in text.pieces():
        lines, labels, bodies = [], [], []
        for position, line in enumerate(piece.split("\n"), first):
            if parts := clean(line.partition("#")[0]).split(None, 1):
                lines.append(position)
                labels.append("" if ":" in parts[0] else parts.pop(0))
                bodies.append(" ".join(parts).removeprefix("0:?"))  # A precomputed test row needs no serial number.
                if "," in labels[-1]:
                    raise InputError(
                        f"{text.name}, line {position} has several labels: give each row one.", "several-labels"
                    )
        if lines:
            yield Block(np.array(lines), [labels], _entries(bodies, lines, text.name))


def _entries(bodies: list[str], lines: list[int], name: str) -> Rows:
    """Parse lines without their labels, and refuse a faulty one by its number."""
    X = parse_entries(bodies)
    if X is None:
        line = next(line for line, body in zip(lines, bodies, strict=True) if parse_entries([body]) is None)
        raise InputError(
            f"{name}, line {line} is not in LIBSVM's form: it needs index:number pairs, with rising "
            f"indices up to {limits.SPARSE_COLUMNS:,}.",
            "libsvm",
        )
    limits.require_within(X.shape[1] - 1, limits.SPARSE_COLUMNS, f"{name} has the index {{}}", "renumber the features")
    if (infinite := np.isinf(X.data)).any():
        line = lines[X.tocoo().row[infinite.argmax()]]
        raise InputError(f"{name}, line {line} has an infinite value: mend it.", "not-a-number")
    return X


def parse_entries(bodies: list[str]) -> Rows | None:
    """Return the rows, or None if any is faulty. Importing scikit-learn's parser outlasts reading most files."""
    bodies = [_QUERY.sub("", body) if body.startswith("qid") else body for body in bodies]
    if not _PAIRS.fullmatch(pairs := " ".join(bodies)):
        return None
    try:
        indices, values = np.array(pairs.replace(":", " ").split(), float).reshape(-1, 2).T
    except ValueError:
        return None
    starts = np.cumsum([0, *(body.count(":") for body in bodies)], dtype=np.int32)
    falls = np.flatnonzero(indices[1:] <= indices[:-1]) + 1
    if (last := indices.max(initial=0)) >= 2**31 or not np.isin(falls, starts).all():
        return None
    return sparse.csr_array((values.copy(), indices.astype(np.int32), starts), (len(bodies), int(last) + 1))


def kernel_serials(X: Rows) -> Array | None:
    """Return the serial numbers of LIBSVM's precomputed kernel, or None if these rows are not one.

    Each row has its number at index 0, and at index j its kernel value with row number j. So they are symmetric.
    """
    serials = X[:, [0]].toarray().ravel()
    if serials.size < 3 or not np.isin(serials, np.arange(1, X.shape[1])).all() or len(set(serials)) < serials.size:
        return None
    values = X[:, serials.astype(int)]
    return serials.astype(int) if values.nnz and abs(values - values.T).max() <= 1e-4 * abs(values).max() else None


def with_norm_of_the_rest(X: Rows, start: int, end: int) -> Rows:
    """Return the columns from ``start`` up to ``end``, and after them one with the norm of all the others."""
    if not sparse.issparse(X):
        return np.column_stack([X[:, start:end], np.linalg.norm(np.hstack([X[:, :start], X[:, end:]]), axis=1)])
    X = widened(X, end)
    outside = np.where((X.indices < start) | (X.indices >= end), X.data.astype(float) ** 2, 0)
    norms = np.sqrt(np.bincount(X.tocoo().row, outside, X.shape[0]))
    return sparse.hstack([X[:, start:end], sparse.csr_array(norms[:, None])], "csr")


def canonical_labels(labels: Sequence[str], known: Iterable[str] = ()) -> list[str]:
    """Spell equal numbers, such as +1 and 1, in one way: as in ``known``, or else as the first of them is spelt."""

    def value(label: str) -> float | str:
        parsed = number(label, ".")
        return label if parsed is None or math.isnan(parsed) else parsed

    spelling: dict[float | str, str] = {}
    respelling = {label: spelling.setdefault(value(label), label) for label in dict.fromkeys([*known, *labels])}
    return list(map(respelling.__getitem__, labels))


def require_base(entries: Rows, base: int, place: Callable[[int], str]) -> None:
    """Refuse an index 0 where indices count from 1: every feature would be taken for its neighbour."""
    if base and (zero := entries.indices == 0).any():
        raise InputError(
            f"{place(entries.tocoo().row[zero.argmax()])} has the index 0, but the features are "
            f"numbered from 1: if this file counts from 0, say {reading_option('index_base', 0)}.",
            "index-base",
        )
