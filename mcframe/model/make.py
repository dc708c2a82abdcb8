"""`make`: an estimator from names and plain options."""

from typing import Any

from mcframe.model.classifier import MulticlassClassifier
from mcframe.plugin.component import unfitted_copy
from mcframe.plugin.registry.components import instantiate


def make(
    strategy: Any = "max-wins",
    *,
    kernel: Any = "rbf",
    classifier: Any = "svm",
    solver: Any = "smo",
    **options: Any,
) -> MulticlassClassifier:
    """Build a scikit-learn classifier. It does not scale the features.

    Each component is a name, a class or an instance. Every other option goes to the component that has it;
    where two have, say which, as in ``kernel__gamma``.

    >>> make("ddag", kernel="poly", degree=2, C=10)
    MulticlassClassifier(classifier=SVM(C=10), kernel=Polynomial(degree=2),
                         solver=SMO(), strategy=DDAG())
    """
    given = {"strategy": strategy, "kernel": kernel, "classifier": classifier, "solver": solver}
    model = MulticlassClassifier(**{kind: unfitted_copy(instantiate(kind, one)) for kind, one in given.items()})
    return model.set_params(**options)
