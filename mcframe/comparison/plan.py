"""The plan of a comparison: which candidates are scored, on which splits, by which settings."""

from dataclasses import dataclass

from mcframe.search.candidates import Candidate
from mcframe.search.splits import EvaluationSettings, SplitDataset


@dataclass(frozen=True, eq=False)
class Plan:
    """Everything that decides the scores."""

    datasets: tuple[SplitDataset, ...]
    candidates: tuple[Candidate, ...]
    evaluation: EvaluationSettings
