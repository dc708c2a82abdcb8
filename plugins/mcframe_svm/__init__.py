"""The binary support vector machines."""

import mcframe
from mcframe_svm.nu_svm import NuSVM
from mcframe_svm.svm import SVM

__all__ = ["SVM", "NuSVM"]


@mcframe.hookimpl
def mcframe_classifiers() -> dict[str, type]:
    return {"svm": SVM, "nu-svm": NuSVM}
