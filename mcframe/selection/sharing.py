"""Which candidates may share their work. Sharing saves time, and must never change a candidate's result."""

from collections.abc import Sequence
from typing import Any

from mcframe.interfaces.component import cache_key
from mcframe.selection.candidates import Candidate


def families(candidates: Sequence[Candidate]) -> list[tuple[int, ...]]:
    """The runnable candidates, grouped so that those which share their training are together."""
    groups: dict[Any, list[int]] = {}
    for number, candidate in enumerate(candidates):
        key: Any = number
        if not candidate.outsider and (shared := candidate.estimator.strategy.training_key()) is not None:
            key = shared, cache_key(candidate.estimator.kernel) if candidate.kernel else None
        if not candidate.skipped:
            groups.setdefault(key, []).append(number)
    return [tuple(members) for members in groups.values()]
