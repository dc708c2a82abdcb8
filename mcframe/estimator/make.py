"""`make`: an estimator from names and plain options."""

import copy
from typing import Any

from sklearn.base import clone

from mcframe.estimator.classifier import MulticlassClassifier
from mcframe.registry.parts import instantiate


def make(
    strategy: Any = "max-wins",
    *,
    kernel: Any = "rbf",
    classifier: Any = "svm",
    solver: Any = "smo",
    **options: Any,
) -> MulticlassClassifier:
    """A scikit-learn classifier. It does not scale the features.

    Each part is a name, a class or an instance. Every other option goes to the part that has it;
    where two have, say which, as in ``kernel__gamma``.

    >>> make("ddag", kernel="poly", degree=2, C=10)
    MulticlassClassifier(classifier=SVM(C=10), kernel=Polynomial(degree=2),
                         solver=SMO(), strategy=DDAG())
    """
    given = {"strategy": strategy, "kernel": kernel, "classifier": classifier, "solver": solver}
    parts = {kind: instantiate(kind, part) for kind, part in given.items()}
    model = MulticlassClassifier(
        **{k: clone(p) if hasattr(p, "__sklearn_tags__") else copy.copy(p) for k, p in parts.items()}
    )
    return model.set_params(**options)
