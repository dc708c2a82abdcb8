"""The step after `search`: fitting candidates, with the parameters that they chose, on all training rows of a fold."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from mcframe.plugin.component import cache_key
from mcframe.search.candidates import Candidate, families
from mcframe.search.fold import Fold

#: The value of each parameter, by its `set_params` name.
Params = Mapping[str, Any]


class FittedCandidate(NamedTuple):
    """A fitted estimator, and the fold whose cache holds its machines."""

    model: Any
    fold: Fold


def training_params(params: Params) -> dict[str, Any]:
    """Return the parameters that shape the machines: all but those of the strategy."""
    return {path: value for path, value in params.items() if not path.startswith("strategy")}


def same_machines(candidates: Sequence[Candidate], chosen: Sequence[Params]) -> list[list[int]]:
    """Group the positions of the candidates that, with these parameters, train the very same machines."""
    groups: dict[Hashable, list[int]] = {}
    for family in families(candidates):
        for number in family:
            groups.setdefault((family, cache_key(training_params(chosen[number]))), []).append(number)
    return list(groups.values())


def fit_chosen(candidates: Sequence[Candidate], chosen: Sequence[Params], fold: Fold) -> list[FittedCandidate]:
    """Fit each candidate with its parameters, and get the model that a user's own fit would give.

    Equal machines are trained once. Nothing else is shared, since a warm start would change a solution slightly.
    """
    fitted = {}
    for numbers in same_machines(candidates, chosen):
        cold = fold.with_empty_cache()
        for number in numbers:
            model = candidates[number].build(chosen[number])
            if candidates[number].is_external:
                cold.fit_external(model)
            else:
                cold.fit(model)
            fitted[number] = FittedCandidate(model, cold)
    return [fitted[number] for number in range(len(candidates))]
