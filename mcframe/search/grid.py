"""The values to try for one candidate, and how the grid grows when the best one lies on its edge."""

import itertools
import numbers
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcframe.model.options import components_of
from mcframe.plugin.component import Ladder, SearchContext, changed_params, parameter_defaults
from mcframe.plugin.kernel import Kernel
from mcframe.runtime.arrays import Array, Rows
from mcframe.search.candidates import Candidate

#: One setting: for each axis, a position, which is negative for a value added below the first.
Point = tuple[int, ...]
#: Class weights are worth trying where one class has this many times the rows of another.
_UNEQUAL = 1.5


@dataclass(frozen=True)
class Axis:
    """The values of one parameter."""

    path: str
    values: tuple[Any, ...]
    #: Listed by the user, and so never dropped or extended.
    listed: bool
    #: The most values that a search may add at each end.
    reach: int = 0

    def __getitem__(self, position: int) -> Any:
        values, beyond = self.values, position - len(self.values) + 1
        if position >= 0 and beyond <= 0:
            return values[position]
        value = (
            values[0] * (values[0] / values[1]) ** -position
            if position < 0
            else values[-1] * (values[-1] / values[-2]) ** beyond
        )
        return float(f"{value:.12g}")

    def allows(self, position: int) -> bool:
        """Return whether a search may go to this position."""
        return -self.reach <= position < len(self.values) + self.reach

    @property
    def keeps_kernel(self) -> bool:
        """Whether it is one of the last axes, along which the kernel values stay and fits are warm-started."""
        return self.path.startswith(("strategy", "classifier"))

    @property
    def is_of_the_rule(self) -> bool:
        """Whether it is a parameter of the strategy. Those are the last axes of all."""
        return self.path.startswith("strategy")

    @property
    def ordered(self) -> bool:
        """Whether the values are numbers in order, so that an edge means something."""
        numeric = len(self.values) > 2 and all(isinstance(value, numbers.Real) for value in self.values)
        return bool(self.reach) or (numeric and sorted(self.values) in (list(self.values), list(self.values[::-1])))


def axes_of(candidate: Candidate, X: Rows, labels: Array | None = None, n_rows: int = 0) -> tuple[Axis, ...]:
    """Build the candidate's grid for these training rows. The kernel's axes come first, and so change least often."""
    components = components_of(candidate.build(candidate.first_params))
    axes = [Axis(path, tuple(values), listed=True) for path, values in candidate.listed.items()]
    learns = type(components.kernel).learn is not Kernel.learn and "kernel" in components.in_use
    for kind in sorted(components.in_use, key=lambda kind: kind == "strategy"):
        component, searched = getattr(components, kind), [one for one in axes if not one.listed and one.values[1:]]
        has_learnt_width = learns and not any(axis.reach for axis in searched)
        context = SearchContext(X, components.strategy.narrow_kernel, bool(searched), has_learnt_width, n_rows, labels)
        # A parameter that was set on an instance is fixed too.
        fixed = changed_params(component)
        shown = {f"{kind}__{name}": value for name, value in fixed.items() if isinstance(value, str | numbers.Real)}
        axes += [Axis(path, (value,), listed=True) for path, value in shown.items() if path not in candidate.listed]
        free = set(component.get_params()) - set(fixed)
        free -= {path.removeprefix(f"{kind}__") for path in candidate.listed}
        free = set() if kind == "kernel" and components.strategy.learns_kernel else free
        for name, space in component.search_space(context).items() if free else ():
            if name in free:
                values = tuple(space.values if isinstance(space, Ladder) else space)
                reach = space.reach if isinstance(space, Ladder) and len(values) > 1 else 0
                axes.append(Axis(f"{kind}__{name}", values, listed=False, reach=reach))
    return tuple(sorted(axes, key=lambda axis: (axis.keeps_kernel, axis.path)))


def without_final_params(axes: tuple[Axis, ...], candidate: Candidate) -> tuple[tuple[Axis, ...], dict[str, Any]]:
    """Put defaults in the place of what only the final model needs, such as calibration. Return what was given too."""
    strategy = candidate.estimator.strategy
    defaults = {
        f"strategy__{n}": v for n, v in parameter_defaults(type(strategy)).items() if n in strategy.final_params
    }
    given = {axis.path: axis[0] for axis in axes if axis.path in defaults and len(axis.values) == 1}
    return tuple(replace(axis, values=(defaults[axis.path],)) if axis.path in given else axis for axis in axes), given


def with_class_weights(axes: tuple[Axis, ...], candidate: Candidate, labels: Array) -> tuple[Axis, ...]:
    """Add the choice of balanced class weights, if the classes are unequal and the user has set none."""
    counts = np.unique(labels, return_counts=True)[1]
    if "class_weight" in candidate.listed or counts.max() < _UNEQUAL * counts.min():
        return axes
    return Axis("class_weight", (None, "balanced"), listed=False), *axes


def first_points(axes: tuple[Axis, ...]) -> list[Point]:
    """Return the grid as it is before any widening."""
    return list(itertools.product(*(range(len(axis.values)) for axis in axes)))


def params_at(axes: tuple[Axis, ...], point: Point) -> dict[str, Any]:
    """Turn a point into arguments for `set_params`."""
    return {axis.path: axis[position] for axis, position in zip(axes, point, strict=True)}


def moved(point: Point, number: int, step: int) -> Point:
    """Return the point so many steps along one axis."""
    return (*point[:number], point[number] + step, *point[number + 1 :])


def points_beyond(axes: tuple[Axis, ...], point: Point, number: int, step: int) -> Iterator[Point]:
    """Yield the next point along an axis, and its neighbours on the others: good settings lie along diagonals."""
    yield (ahead := moved(point, number, step))
    for other, side in itertools.product(range(len(axes)), (-1, 1)):
        if other != number and axes[other].allows(point[other] + side):
            yield moved(ahead, other, side)


def from_the_middle(axes: tuple[Axis, ...], leading: Point) -> tuple[int, ...]:
    """Return a key that sorts kernel settings from the middle of each ladder to its upper end, and then downwards."""
    offsets = (position - _middle(axis) for axis, position in zip(axes, leading, strict=False))
    return tuple(part for offset in offsets for part in (offset < 0, abs(offset)))


def inner_neighbours(axes: tuple[Axis, ...], leading: Point) -> Iterator[tuple[Point, int]]:
    """Yield the kernel setting one step nearer to the middle of each ladder, with the number of that axis."""
    for number, position in enumerate(leading):
        if axes[number].reach and (offset := position - _middle(axes[number])):
            yield moved(leading, number, 1 if offset < 0 else -1), number


def _middle(axis: Axis) -> int:
    return len(axis.values) // 2 if axis.reach else 0
