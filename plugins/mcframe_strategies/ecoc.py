"""Error-correcting output codes, with Allwein, Schapire and Singer's loss-based decoding.

A code has one row per class and one column per machine. Each entry puts the class on that machine's
positive side (+1), on its negative side (−1), or leaves it out (0).
"""

import math
from typing import Any

import numpy as np

import mcframe
from mcframe.calibration import TemperatureScaled

_CODES = ("auto", "exhaustive", "dense", "sparse")
#: Up to this many classes, "auto" is an exhaustive code, which then has 31 machines.
_FEW_CLASSES = 6
#: The most classes of any exhaustive code, which then has 2,047 machines.
_MOST_EXHAUSTIVE = 12


class ECOC(TemperatureScaled):
    """Error-correcting output codes: the class whose code word the machines contradict least.

    ``code`` is "exhaustive" (every split of the classes), "dense" or "sparse" (random), or "auto": exhaustive
    up to 6 classes and then dense. A random code is drawn from ``seed`` together with the seed of the run. It has
    ``columns`` machines, by default 10 log₂ N if dense and 15 log₂ N if sparse. Once fitted, it is in ``code_``.
    """

    def __init__(
        self, code: str = "auto", columns: int | None = None, seed: int = 0, probability: bool = False
    ) -> None:
        self.code = code
        self.columns = columns
        self.seed = seed
        self.probability = probability

    def validate(self) -> None:
        super().validate()
        if not isinstance(self.code, str) or self.code not in _CODES:
            raise mcframe.InputError(f"code must be one of {', '.join(_CODES)}, not {self.code!r}.")
        self.require_number("seed", above=-1, whole=True)
        if self.columns is not None:
            self.require_number("columns", above=0, whole=True)
            if self.code == "exhaustive":
                raise mcframe.InputError("An exhaustive code has every column: drop columns, or choose a dense code.")

    def train(self, workspace: mcframe.Workspace) -> None:
        n = workspace.n_classes
        if self.code == "exhaustive" or (self.code == "auto" and n <= _FEW_CLASSES and self.columns is None):
            self.code_ = _exhaustive(n)
        else:
            sparse = self.code == "sparse"
            columns = int(self.columns or math.ceil((15 if sparse else 10) * math.log2(n)))
            seeds = [int(self.seed), workspace.seed] if workspace.seed else int(self.seed)
            self.code_ = _random(n, columns, sparse, np.random.default_rng(seeds))
        self.machines_ = workspace.train(
            [(np.flatnonzero(column > 0).tolist(), np.flatnonzero(column < 0).tolist()) for column in self.code_.T]
        )

    def scores(self, batch: mcframe.Batch) -> np.ndarray:
        """Return minus the mean hinge loss over the machines that a class takes part in."""
        outputs, share = batch.decisions(self.machines_), self.code_.T / np.count_nonzero(self.code_, axis=1)
        return -(np.maximum(1 - outputs, 0) @ np.maximum(share, 0) + np.maximum(1 + outputs, 0) @ np.maximum(-share, 0))

    def sensitivity(self) -> float:
        return 1.0

    def formula(self) -> tuple[str, dict[str, Any]]:
        temperature = self.temperature_ if self.probability else None
        return "code", {"machines": self.machines_, "code": self.code_, "temperature": temperature}


def _exhaustive(n_classes: int) -> np.ndarray:
    if n_classes > _MOST_EXHAUSTIVE:
        raise mcframe.InputError(
            f"An exhaustive code for {n_classes} classes has 2^{n_classes - 1} − 1 machines: use a dense or sparse one."
        )
    bits = 2 * np.arange(1, 2 ** (n_classes - 1)) >> np.arange(n_classes)[:, None] & 1
    return (1 - 2 * bits).astype(np.int8)


def _random(n_classes: int, columns: int, sparse: bool, rng: np.random.Generator) -> np.ndarray:
    """Return, of many random codes, the one whose two closest classes are opposed by the most machines."""
    best: np.ndarray = np.empty(0)
    widest = 0
    for _ in range(max(5, min(200, 2_000_000 // n_classes**2))):
        drawn = rng.choice(np.array([-1, 0, 0, 1] if sparse else [-1, 1], np.int8), (n_classes, 3 * columns + 8))
        drawn = drawn[:, (drawn > 0).any(axis=0) & (drawn < 0).any(axis=0)]
        # A column and its negative are one machine. Few classes may have fewer distinct ones than were asked for.
        drawn *= drawn[(drawn != 0).argmax(axis=0), np.arange(drawn.shape[1])]
        distinct = {column.tobytes(): number for number, column in enumerate(drawn.T)}
        code = drawn[:, list(distinct.values())[:columns]]
        opposed = (code > 0).astype(float) @ (code < 0).T
        closest = (opposed + opposed.T)[np.triu_indices(n_classes, 1)].min()
        if closest > widest:
            best, widest = code, closest
    if not widest:
        raise mcframe.InputError(f"No random code of {columns} columns told {n_classes} classes apart: raise columns.")
    return best
