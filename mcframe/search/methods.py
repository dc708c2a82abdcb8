"""The methods that a user asks for, and the defaults that take over where the data is text."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mcframe.reading.dataset import Dataset
from mcframe.reading.features import columns_of_kind
from mcframe.runtime.errors import InputError, argument
from mcframe.search.candidates import Candidate, plan_candidates

_TEXT_CLASSIFIER, _TEXT_STRATEGIES = "linear-svm", ("one-vs-rest", "max-wins", "adag")


class Default(str):
    """The name of a component that the user did not choose."""


MAX_WINS, RBF, SVM, SMO = map(Default, ("max-wins", "rbf", "svm", "smo"))


@dataclass(frozen=True)
class Methods:
    """The arguments of `plan_candidates`."""

    strategies: Any
    kernels: Any
    classifier: Any
    solver: Any
    params: Mapping[str, Any]
    against: Any = ()
    cache_mb: float | None = None

    def candidates(self) -> list[Candidate]:
        """Build the candidates."""
        return plan_candidates(*vars(self).values())

    def before_reading(self) -> list[Candidate]:
        """Return the candidates as far as they are known without the data, so that a wrong name is refused at once."""
        try:
            return self.candidates()
        except InputError:
            if suited := self._for_text():
                return suited.candidates()
            raise

    def suited_to(self, datasets: Sequence[Dataset]) -> tuple["Methods", list[str]]:
        """Return the methods for these data sets, with a note if the defaults for text apply."""
        if not (all(columns_of_kind(data.features, "text") for data in datasets) and (suited := self._for_text())):
            return self, []
        names = ", ".join(dict.fromkeys(one.strategy for one in suited.candidates() if not one.is_external))
        return suited, [
            f"Linear machines suit text, so the classifier is {_TEXT_CLASSIFIER}, under {names}. "
            f"To use a kernel, give {argument('classifier', 'svm')}."
        ]

    def _for_text(self) -> "Methods | None":
        """Return the methods for text, unless the user's choices or parameters rule them out."""
        if not all(isinstance(given, Default) for given in (self.kernels, self.classifier, self.solver)):
            return None
        strategies = _TEXT_STRATEGIES[0] if isinstance(self.strategies, Default) else self.strategies
        suited = replace(
            self, classifier=_TEXT_CLASSIFIER, strategies=_TEXT_STRATEGIES if strategies is None else strategies
        )
        with contextlib.suppress(InputError):
            if any(not one.is_external and one.kernel is None for one in suited.candidates()):
                return suited
        return None

    def only_candidate(self) -> Candidate:
        """Return the one candidate of a fit."""
        first, *others = self.candidates()
        if others:
            name = first.size.partition("=")[0]
            raise InputError(
                f"fit makes one model, so it takes one value of {name}: compare shows what each size gives."
            )
        return first
