"""Rows to predict, a chunk at a time, read as the training file was."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcframe.arrays import Rows
from mcframe.data.dataset import Feature
from mcframe.data.read import read


@dataclass(frozen=True, eq=False)
class Chunk:
    X: Rows
    labels: list[str] | None
    kept: dict[str, list[str]]
    notes: tuple[str, ...]


def stream(
    source: str | os.PathLike[str],
    *,
    features: Sequence[Feature],
    target: str,
    reading: Mapping[str, Any],
    keep: Sequence[str] = (),
    override: Mapping[str, Any] | None = None,
) -> Iterator[Chunk]:
    data = read(source, target=target)
    yield Chunk(data.X, data.y.tolist(), {}, ())


def rows_of(X: Any, features: Sequence[Feature]) -> tuple[Rows, tuple[str, ...]]:
    return np.asarray(X, dtype=float), ()
