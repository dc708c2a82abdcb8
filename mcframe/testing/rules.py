"""What a check is made of: a promise of the interface, a probe that tests it, and advice for when it is broken."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcframe.testing.subject import ComponentUnderTest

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
