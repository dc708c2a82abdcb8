"""The methods whose model has a size that does not grow with the rows: weights, or a chosen number of vectors."""

import mcframe
from mcframe_primal.linear_svm import LinearSVM
from mcframe_primal.rbf_network import RBFNetwork
from mcframe_primal.reduced_svm import ReducedSVM

__all__ = ["LinearSVM", "RBFNetwork", "ReducedSVM"]


@mcframe.hookimpl
def mcframe_classifiers() -> dict[str, type]:
    return {"linear-svm": LinearSVM, "reduced-svm": ReducedSVM}


@mcframe.hookimpl
def mcframe_strategies() -> dict[str, type]:
    return {"rbf-network": RBFNetwork}
