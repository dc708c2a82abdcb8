"""The margins of two-class machines, as one line for each class.

A row of class c is a support vector of machine m if y f(x) ≤ 1, where y = ±1 is the side that c is on. So the line on
which the least y f(x) over the class's machines is 1 parts its support vectors from its other rows. It is made of
pieces of those machines' margins. In full, the pair machines of N classes would have N(N − 1) such lines, most of them
far from any boundary.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.prediction.machines import KernelMachines
from mcframe.engine.prediction.predict import decisions
from mcframe.model.classifier import MulticlassClassifier
from mcframe.runtime.arrays import Array

#: The decision values that are held at once.
_VALUES = 4_000_000


@dataclass(frozen=True, eq=False)
class Margins:
    """A model's two-class machines, and the classes on their sides."""

    machines: list[KernelMachines]
    #: One row per class and one column per machine: +1 or −1, or 0 where the class has no support vector in it.
    sides: Array
    block_rows: int

    def least(self, X: Array) -> Array:
        """Return the least y f(x) of each row for each class, or NaN for a class that is in no machine."""
        least = np.full((len(X), len(self.sides)), np.nan)
        step = max(1, _VALUES // self.sides.shape[1])
        for start in range(0, len(X), step):
            block = slice(start, start + step)
            values = np.hstack([decisions(own, X[block], self.block_rows) for own in self.machines])
            for number, sides in enumerate(self.sides):
                if sides.any():
                    least[block, number] = (values[:, sides != 0] * sides[sides != 0]).min(axis=1)
        return least


def margins_of(model: Any, labels: Array) -> Margins | None:
    """Find the margins of a model that was trained on rows with these labels, if it is made of two-class SVMs.

    The sides are read from the signs of the coefficients, which works for a plugin's strategy too.
    """
    if not (isinstance(model, MulticlassClassifier) and model.strategy_.uses_classifier):
        return None
    numbers, machines, sides = np.searchsorted(model.classes_, labels), [], []
    for own in model.fit_.machines:
        if not isinstance(own, KernelMachines) or own.support is None:
            return None
        coefficients = sparse.coo_array(own.coefficients)
        positive, negative = np.zeros((2, model.classes_.size, len(own)), bool)
        for side, chosen in (positive, coefficients.data > 0), (negative, coefficients.data < 0):
            side[numbers[own.support[coefficients.col[chosen]]], coefficients.row[chosen]] = True
        if (positive & negative).any():  # A least-squares machine has rows that pull either way, and no margin.
            return None
        machines.append(own)
        sides.append(positive.astype(int) - negative)
    return Margins(machines, np.hstack(sides), model.fit_.block_rows) if machines else None
