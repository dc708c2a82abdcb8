"""The names under which results show candidates and their parameters."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from mcframe.runtime.arrays import to_plain
from mcframe.search.candidates import Candidate


def names_of(candidates: Sequence[Candidate]) -> list[str]:
    """Give a different name to each candidate. The kernel is part of it only where there are several."""
    several = len({candidate.kernel for candidate in candidates} - {None}) > 1
    plain = Counter((candidate.strategy, candidate.size) for candidate in candidates)
    names = [
        f"{c.strategy}/{c.kernel}" if c.kernel and (several or plain[c.strategy, c.size] > 1) else c.strategy
        for c in candidates
    ]
    return [f"{name} {candidate.size}".strip() for name, candidate in zip(names, candidates, strict=True)]


def short_names(params: Mapping[str, Any]) -> dict[str, Any]:
    """Key parameters by the names that ``-p`` takes: bare, unless two components have the same one."""
    bare = Counter(path.split("__", 1)[-1] for path in params)
    return {
        name if bare[name := path.split("__", 1)[-1]] == 1 else path.replace("__", ".", 1): to_plain(value)
        for path, value in params.items()
    }
