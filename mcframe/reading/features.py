"""The source columns that are features. Those of a sparse file may be millions, and then get no object each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

from mcframe.reading import limits
from mcframe.reading.dates import FIRST_YEAR
from mcframe.runtime.arrays import Array

Item = TypeVar("Item")


@dataclass(frozen=True)
class Feature:
    """A source column that is used as a feature."""

    name: str
    #: For a column of categories, the text that each code 0, 1, … stands for.
    categories: tuple[str, ...] | None = None
    #: Empty for numbers and categories. In `Dataset.X`, a cell of "text" is a string and one of "object" is anything,
    #: so X then has the dtype object. A cell of "date" is the days since 1970.
    kind: str = field(default="", repr=False)
    #: What its numbers are written with, such as "kg". It is "" for an accounting format, and None for plain numbers.
    unit: str | None = field(default=None, repr=False)
    #: How dates such as 01/02/2024 were written: "dmy", "mdy" or "ymd". Empty if training had none of that form.
    date_order: str = field(default="", repr=False)
    #: The first of the hundred years that a year of two digits may be.
    first_year: int = field(default=FIRST_YEAR, repr=False)
    #: A text or a date that is used only as far as it helps on the training rows.
    is_optional: bool = field(default=False, repr=False, compare=False)


@dataclass(frozen=True, eq=False, repr=False)
class Numbered(Sequence[Item]):
    """Stands for a tuple of one item for each index, and makes an item only when it is asked for."""

    indices: Array
    make: Callable[[int], Item]

    def __len__(self) -> int:
        return self.indices.size

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return tuple(map(self.make, self.indices[position].tolist()))
        return self.make(int(self.indices[position]))

    def __iter__(self) -> Iterator[Item]:
        return map(self.make, map(int, self.indices))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Numbered):
            return self.make is other.make and self.indices.tobytes() == other.indices.tobytes()
        return isinstance(other, tuple) and len(other) == len(self) and self[:] == other

    def __hash__(self) -> int:
        return hash(self[:])

    def __add__(self, other: Sequence[Item]) -> tuple[Item, ...]:
        return (*self, *other)

    def __repr__(self) -> str:
        return f"({self[0]!r}, ..., {self[-1]!r})"


def _feature(index: int) -> Feature:
    return Feature(str(index))


def numbered_features(indices: Array) -> tuple[Feature, ...]:
    """Return numeric features that are named by these indices."""
    features = Numbered(indices, _feature)
    return cast(tuple[Feature, ...], features) if indices.size > limits.COLUMNS else features[:]


def feature_names(features: Sequence[Feature]) -> Sequence[str]:
    """Return the name of each feature."""
    return Numbered(features.indices, str) if isinstance(features, Numbered) else [one.name for one in features]


def categorical_columns(features: Sequence[Feature]) -> list[int]:
    """Return the positions of the features that hold categories."""
    if isinstance(features, Numbered):
        return []
    return [position for position, feature in enumerate(features) if feature.categories is not None]


def columns_of_kind(features: Sequence[Feature], *kinds: str) -> list[int]:
    """Return the positions of the features whose `Feature.kind` is one of these."""
    if isinstance(features, Numbered):
        return []
    return [position for position, feature in enumerate(features) if feature.kind in kinds]


def indices_of(features: Sequence[Feature]) -> Array:
    """Return the indices that `numbered_features` are named by."""
    return features.indices if isinstance(features, Numbered) else np.array([int(one.name) for one in features])


def are_named(features: Sequence[Feature]) -> bool:
    """Tell whether features have names of their own, rather than positions."""
    return any(feature.name != str(position) for position, feature in enumerate(features, 1))
