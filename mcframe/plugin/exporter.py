"""The exporter: writes a trained model in the format of some other program."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcframe.plugin.component import Component
from mcframe.runtime.arrays import Array


@dataclass(frozen=True, eq=False)
class ModelDescription:
    """A trained model as plain data: its columns, how they are encoded, and the rule that gives a class.

    An encoded row has the `numeric` columns first, as (x − `shift`) · `factor` with `fill` for a missing x, and then
    the 0/1 columns of the categories, the cosines and the sines of the `cycles`, and the columns of the `texts`.
    """

    #: The sorted labels of the classes that were trained.
    classes: Array
    #: The names of the source columns, and whether they are more than numbers for their positions.
    names: Sequence[str]
    is_named: bool
    #: Each source column's index in a LIBSVM file: as in the training file if that was one, and else from 1.
    indices: Array
    #: The positions of the numeric source columns, and three numbers for each. `fill` is NaN where none may be missing.
    numeric: Array
    fill: Array
    shift: Array
    factor: Array
    #: By the position of each column of categories: the encoded column that each text sets to 1. Others set none.
    categories: Mapping[int, Mapping[str, int]]
    #: The number of encoded columns.
    width: int
    #: The strategy's name, for messages, and its `MulticlassStrategy.formula`.
    strategy: str
    rule: str
    values: Mapping[str, Any]
    #: For robust and learned scaling, three rows with a number for each numeric column: a scaled value u then becomes
    #: (u / √(1 + (bend · u)²) − shift) · factor. Only an exporter that sets `Exporter.takes_any_scaling` gets any.
    squashing: Array | None = None
    #: For learned scaling, the square matrix by which the whole encoded row is then multiplied.
    metric: Array | None = None
    #: The numbers that stand for a missing x, such as −999.
    missing: Sequence[float] = ()
    #: By the position of each column of written dates, which are numeric as days since 1970: the order of one such as
    #: 01/02/2024 ("dmy", "mdy", "ymd" or ""), and the first of the hundred years that two digits may mean.
    dates: Mapping[int, tuple[str, int]] = field(default_factory=dict)
    #: For each cycle: its column's position, its period in days, and the length of a day (0 for such as 20231104).
    cycles: Sequence[tuple[int, float, float]] = ()
    #: Each has its column's ``position``, the ``terms`` and ``idf`` of words and of runs of characters, the ``length``
    #: of each kind's part, ``scores`` or None, and the functions ``fold`` and ``words``.
    texts: Sequence["TextDescription"] = ()
    #: For a model that gives the class of least expected cost: those of true × predicted classes.
    costs: Array | None = None


@dataclass(frozen=True, eq=False)
class TextDescription:
    """How a column of text is encoded: (1 + log count) · idf for each term, and each kind of term at a fixed length."""

    position: int
    #: Words and their pairs, with a blank between; and runs of two to five characters of a word between two blanks.
    terms: Sequence[Array]
    idf: Sequence[Array]
    length: float
    #: None, or a matrix that takes the terms, followed by a 1, to the columns that stand in their place.
    scores: Array | None
    #: What is first done to a text, and what then gives its words.
    fold: Callable[[str], str]
    words: Callable[[str], list[str]]


class Exporter(Component, ABC):
    """Writes models in one format. Only `files` is required."""

    #: The endings of a file's name, in lower case, by which `mcframe.export` chooses this format.
    suffixes: tuple[str, ...] = ()
    #: The endings that it may add to that name, for files that go with the model.
    companions: tuple[str, ...] = ()
    #: True if it reads the ``squashing`` and ``metric`` of a description. Otherwise a model that has them is refused.
    takes_any_scaling: bool = False
    #: True if it reads ``dates``, ``cycles``, ``texts`` and ``costs``, likewise.
    takes_any_model: bool = False

    @abstractmethod
    def files(self, model: ModelDescription) -> dict[str, bytes]:
        """Return the content of the model's file under the key "", and that of each companion under its ending.

        Raise `UnsupportedError`, naming the part, for a model that the format cannot express. Give a warning for
        anything that the user must know to get the same answers.
        """
