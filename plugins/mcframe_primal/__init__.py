"""The methods whose model has a size that does not grow with the rows: weights, or a chosen number of vectors."""

import mcframe
from mcframe_primal.linear_svm import LinearSVM

__all__ = ["LinearSVM"]


@mcframe.hookimpl
def mcframe_classifiers() -> dict[str, type]:
    return {"linear-svm": LinearSVM}
