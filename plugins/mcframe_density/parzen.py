"""The Bayes classifier of section 2 of Jackson (2022)."""

import mcframe
from mcframe_density.class_sums import DensityStrategy, by_class


class Parzen(DensityStrategy):
    """The Bayes classifier on kernel densities: every training row counts, and nothing is solved."""

    uses_solver = False

    def __init__(self, probability: bool = False) -> None:
        self.probability = probability

    def train(self, workspace: mcframe.Workspace) -> None:
        self.machines_ = workspace.expand(by_class(workspace, workspace.weights))
