"""The component under test, with small data to try it on, and what a check of it is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mcframe.model.classifier import MulticlassClassifier
from mcframe.plugin.component import Ladder, SearchContext, unfitted_copy
from mcframe.plugin.registry import registry
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import UnsupportedError


@dataclass(frozen=True)
class Sample:
    """Rows to train on, and new rows from the same classes."""

    X: Array
    y: Array
    X_new: Array
    y_new: Array


def blobs(n_classes: int, spread: float, rows_each: int = 12) -> Sample:
    """Shuffled classes at the corners of a simplex, so that even a linear machine tells each from the rest.

    A spread of 0.2 leaves them far apart, and 1 makes them overlap.
    """
    random = np.random.default_rng(n_classes)
    y, y_new = (random.permutation(np.repeat(np.arange(n_classes), size)) for size in (rows_each, 2 * rows_each))
    corners = 2.5 * (np.eye(n_classes, max(3, n_classes)) - 1 / n_classes)
    X, X_new = (corners[c] + spread * random.normal(size=(c.size, corners.shape[1])) for c in (y, y_new))
    return Sample(X, y, X_new, y_new)


def _as_text(row: Array) -> str:
    """Spell a row, so that rows which are alike give strings which are alike."""
    words = ("acgt", "tten", "gato", "cane", "note")
    return " ".join(
        word * int(np.clip(value + 1, 0, 5)) + word[: int(10 * value) % 4]
        for word, value in zip(words, row, strict=False)
    )


@dataclass(eq=False)
class ComponentUnderTest:
    """A component. Each probe takes copies of it, so that none can spoil the next."""

    kind: str
    original: Any
    #: Work that several probes share.
    shared: dict[Any, Any] = field(default_factory=dict)

    def searched_values(self, context: SearchContext) -> dict[str, list[Any]]:
        """Return the values of each parameter that the component would have searched."""
        spaces = self.fresh().search_space(context)
        return {name: list(space.values if isinstance(space, Ladder) else space) for name, space in spaces.items()}

    def fresh(self) -> Any:
        """Return a copy of the component."""
        return unfitted_copy(self.original)

    def model(self, part: Any = None, **options: Any) -> MulticlassClassifier:
        """Return an unfitted estimator of the component, or of a variant of it, with the defaults around it."""
        model = MulticlassClassifier(n_jobs=1, **options)
        if self.kind == "strategy":
            model.set_params(kernel=self._accepted_kernel(model.kernel))
        return model.set_params(**{self.kind: self.fresh() if part is None else part})

    def _accepted_kernel(self, default: str) -> str:
        for name in (default, *registry().entries["kernel"]):
            try:
                self.original.check_kernel(registry().find("kernel", name).cls())
            except UnsupportedError:
                continue
            return name
        return default

    def rows(self, X: Array) -> Array:
        """Return these rows, or their magnitudes for a kernel that refuses negative values, or objects for them."""
        if self.kind == "kernel" and self.original.takes_objects:
            examples = self.original.examples()
            items = map(_as_text, X) if examples is None else (examples[k % len(examples)] for k in range(len(X)))
            return np.fromiter(items, object, len(X))
        return X if self._takes_negatives else np.abs(X)

    @cached_property
    def _takes_negatives(self) -> bool:
        if self.kind != "kernel" or self.original.precomputed:
            return True
        X = blobs(3, spread=1).X
        try:
            self.fresh().resolve(X, np.ones(len(X)))(X, X)
        except Exception as error:  # Any other error is for the checks to meet and report.
            return not isinstance(error, ValueError)
        return True

    def sample(self) -> Sample:
        """Return three overlapping classes, in the form that the component takes."""
        data = blobs(3, spread=1)
        if self.kind == "kernel" and self.original.precomputed:
            return Sample(data.X @ data.X.T, data.y, data.X_new @ data.X.T, data.y_new)
        return Sample(self.rows(data.X), data.y, self.rows(data.X_new), data.y_new)

    def fitted(self) -> tuple[MulticlassClassifier, Array]:
        """Return an estimator fitted on `sample`, and new rows for it."""
        data = self.sample()
        return self.model().fit(data.X, data.y), data.X_new


Probe = Callable[[ComponentUnderTest], None]


class Mismatch(Exception):
    """Raised by a probe. The message says what came."""


@dataclass(frozen=True)
class Rule:
    """One promise that a component makes."""

    name: str
    expected: str
    mend: str
    probe: Probe
    #: Whether this component makes the promise at all.
    applies: Callable[[Any], Any]


class Rules(list[Rule]):
    """Rules in the order in which they are checked, the most basic first."""

    def add(
        self, name: str, expected: str, mend: str, applies: Callable[[Any], Any] = lambda part: True
    ) -> Callable[[Probe], Probe]:
        """Return a decorator that makes a rule of a probe."""

        def register(probe: Probe) -> Probe:
            self.append(Rule(name, expected, mend, probe, applies))
            return probe

        return register


def require(condition: Any, came: str) -> None:
    """Fail, saying what came, unless the condition holds."""
    if not condition:
        raise Mismatch(came)


def require_close(got: Any, wanted: Any, got_name: str, wanted_name: str, tolerance: float = 1e-6) -> None:
    """Fail, showing the worst element, unless two arrays agree to a share of the largest wanted value."""
    got, wanted = np.asarray(got, dtype=float), np.asarray(wanted, dtype=float)
    require(got.shape == wanted.shape, f"shape {got.shape} {got_name}, but {wanted.shape} {wanted_name}")
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(np.where(got == wanted, 0, np.abs(got - wanted)), nan=np.inf, posinf=np.inf)
    worst = np.unravel_index(gaps.argmax(), gaps.shape)
    allowed = tolerance * np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    require(gaps[worst] <= allowed, f"{got[worst]:.8g} {got_name}, but {wanted[worst]:.8g} {wanted_name}")
