"""What a service asks of a model beside its class: the likeliest few, a set with a guarantee, abstaining, and costs."""

import itertools
import numbers
import weakref
from typing import Any, NamedTuple

import numpy as np

from mcframe.engine.training.fit import Fit
from mcframe.model.held_out import Landmarks, assess_rows
from mcframe.model.model_columns import ModelColumns
from mcframe.reading.costs import Costs, least_costly
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, argument

#: The class numbers of a row that is given no class for its low probability, and of one that is rejected.
UNANSWERED, REJECTED = -1, -2

_landmarks: "weakref.WeakKeyDictionary[Fit, Landmarks | None]" = weakref.WeakKeyDictionary()


class Decisions(NamedTuple):
    """The answers for some rows, as class numbers."""

    predicted: Array
    chances: Array
    #: Rows × K.
    top: Array
    #: A mask of rows × classes, or None.
    sets: Array | None


class Decider:
    """Checks what is asked of a model once, and then answers any encoded rows."""

    def __init__(
        self,
        fit: Fit,
        columns: ModelColumns,
        top: int | None = None,
        coverage: float | None = None,
        reject: float | None = None,
        costs: Any = None,
    ) -> None:
        if top is not None and not (isinstance(top, numbers.Integral) and 1 <= top <= fit.classes.size):
            raise InputError(
                f"{argument('top')} must be from 1 to {fit.classes.size:,} classes, not {top!r}.", "option"
            )
        for name, share, usual in ("coverage", coverage, 0.95), ("reject", reject, 0.05):
            if share is not None and not (isinstance(share, numbers.Real) and 0 < share < 1):
                raise InputError(f"{argument(name)} must be between 0 and 1, such as {usual}, not {share!r}.", "option")
            if share is not None and columns.held_out is None:
                raise InputError(
                    f"{argument(name)} needs values of held-out rows, which this model lacks: fit it again with "
                    "mcframe fit or mcframe.fit, with probabilities and a strategy other than libsvm-votes.",
                    "no-held-out",
                )
        self._fit, self._columns, self._top, self._reject = fit, columns, top or 0, reject
        self._least = None if coverage is None or not columns.held_out else columns.held_out.least_chance(coverage)
        #: The costs that are given, or else those by which the model was chosen.
        self.costs = None if costs is None else Costs.of(costs).matrix(fit.classes)
        if costs is None and columns.costs:
            self.costs = columns.costs.among(fit.classes)
        self.is_asked = any(one is not None for one in (top, coverage, reject, self.costs))
        if reject is not None and columns.held_out:  # Refuse too few held-out rows now, before any row is read.
            columns.held_out.are_unfamiliar(np.empty((0, 2)), None, reject)

    @property
    def names(self) -> list[str]:
        """The names of the columns of an answer."""
        return ["predicted", *(f"top_{k + 1}" for k in range(self._top)), *["set"] * (self._least is not None)]

    def decide(self, X: Rows, known: Array | None) -> Decisions:
        """Answer some rows, given their `Chunk.known`."""
        fit, held_out, rejected = self._fit, self._columns.held_out, np.zeros(X.shape[0], bool)
        if self._reject is None or held_out is None:
            chances = fit.probabilities(X)
        else:
            assessed = assess_rows(fit, landmarks_of(fit, self._columns), X)
            chances = np.zeros((X.shape[0], fit.classes.size))
            chances[:, fit.trained_classes] = assessed[:, 2:]
            rejected = held_out.are_unfamiliar(assessed, known, self._reject)
        order = np.empty((len(chances), 0), int)
        if self._top:
            order = np.argsort(-chances, axis=1, kind="stable")[:, : self._top]
        sets = None if self._least is None else chances >= np.minimum(self._least, chances.max(axis=1, keepdims=True))
        predicted = chances.argmax(axis=1) if self.costs is None else least_costly(chances, self.costs)
        return Decisions(np.where(rejected, REJECTED, predicted), chances, order, sets)

    def columns(self, decisions: Decisions) -> dict[str, Any]:
        """Return the answers under `names`: labels, with None for a rejected row, and a tuple of labels for a set."""
        classes, chances = self._fit.classes, decisions.chances
        labels = classes
        if self._reject is not None or decisions.predicted.min(initial=0) < 0:
            labels = np.array([*classes.tolist(), None, None], object)  # UNANSWERED and REJECTED index from the end.
        columns = [labels[decisions.predicted], *classes[decisions.top.T]]
        if decisions.sets is not None:
            rows, members = decisions.sets.nonzero()
            members = classes[members[np.lexsort((-chances[rows, members], rows))]].tolist()
            ends = [0, *decisions.sets.sum(axis=1).cumsum().tolist()]
            columns.append(
                np.fromiter((tuple(members[a:b]) for a, b in itertools.pairwise(ends)), object, len(chances))
            )
        return dict(zip(self.names, columns, strict=True))


def landmarks_of(fit: Fit, columns: ModelColumns) -> Landmarks | None:
    """Return the rows that the model keeps, or else its vectors, which are prepared once."""
    if fit not in _landmarks:
        _landmarks[fit] = Landmarks.of(fit)
    return columns.landmarks or _landmarks[fit]
