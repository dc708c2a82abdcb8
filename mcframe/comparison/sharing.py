"""Which candidates may share their work. Sharing saves time, and must never change a candidate's result."""

from collections.abc import Sequence
from typing import Any

from mcframe.comparison.candidates import Candidate
from mcframe.engine.training import identity
from mcframe.interfaces.strategy import PairwiseStrategy
from mcframe.registry.discovery import registry


def is_built_in(cls: type) -> bool:
    """Whether a class comes with mcframe, whose tests show that it leaves shared machines and margins as they are."""
    entry = registry().entry_of(cls)
    return cls is PairwiseStrategy or (entry is not None and entry.distribution == "mcframe")


def shares_training(strategy: Any) -> bool:
    """Whether a strategy is sure to train just the usual pair machines.

    A `fit` or `scores` of its own holds the training set or the rows, and could leave anything in them for the next.
    """
    return isinstance(strategy, PairwiseStrategy) and all(
        is_built_in(next(cls for cls in type(strategy).__mro__ if method in vars(cls))) for method in ("fit", "scores")
    )


def families(candidates: Sequence[Candidate]) -> list[tuple[int, ...]]:
    """The runnable candidates, grouped so that those which share their training are together."""
    groups: dict[Any, list[int]] = {}
    for number, candidate in enumerate(candidates):
        key: Any = number
        if not candidate.outsider and shares_training(candidate.estimator.strategy):
            key = "pairs", identity(candidate.estimator.kernel) if candidate.kernel else None
        if not candidate.skipped:
            groups.setdefault(key, []).append(number)
    return [tuple(members) for members in groups.values()]
