"""Storing and loading what an `SVC` or a `NuSVC` adds to its estimator."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.prediction.machines import KernelMachines
from mcframe.model.classifier import MulticlassClassifier, set_fit
from mcframe.model.svc.estimators import SVC, BaseSVC, NuSVC, current_fit, set_estimator
from mcframe.runtime.errors import InputError
from mcframe.storage.components import ComponentWriter
from mcframe.storage.values import UnstorableError, ValueReader, field, require

SHELLS: dict[str, type[BaseSVC]] = {"SVC": SVC, "NuSVC": NuSVC}


def estimator_of(svc: BaseSVC) -> MulticlassClassifier:
    """Return an estimator that takes the SVC's rows and gives its answers."""
    if not hasattr(svc, "estimator_"):
        raise InputError(f"This {type(svc).__name__} is not fitted: call fit first.")
    if callable(svc.kernel):
        raise InputError("Its kernel is a plain function, which no file can hold: use joblib.dump, or write a plugin.")
    estimator = MulticlassClassifier(**svc.estimator_.get_params(deep=False))
    if hasattr(svc, "feature_names_in_"):
        estimator.feature_names_in_ = svc.feature_names_in_
    return set_fit(estimator, current_fit(svc, svc.estimator_.fit_))


def write_svc(svc: BaseSVC, writer: ComponentWriter) -> dict[str, Any]:
    """Return the class, the parameters and the attributes that the estimator does not determine, as JSON."""
    if type(svc) not in SHELLS.values():
        raise UnstorableError(f"it is a subclass, {type(svc).__name__}, which would load as its parent")
    return {
        "class": type(svc).__name__,
        "params": {name: writer.value(value, name) for name, value in svc.get_params(deep=False).items()},
        "class_weights": writer.array(np.asarray(svc.class_weight_, dtype=float)),
        "iterations": writer.array(svc.estimator_.n_iter_),
        "training_rows": int(svc.shape_fit_[0]),
        "sparse": sparse.issparse(svc.dual_coef_),
    }


def read_svc(record: Any, estimator: MulticlassClassifier, reader: ValueReader) -> BaseSVC:
    """Rebuild what `write_svc` described, round its estimator."""
    require(field(record, "class", str) in SHELLS, "'class' is neither SVC nor NuSVC")
    svc = SHELLS[record["class"]](**{name: reader.value(one) for name, one in field(record, "params", dict).items()})
    fit = estimator.fit_
    has_pairs = len(fit.machines) == 1 and isinstance(fit.machines[0], KernelMachines) and fit.support is not None
    require(has_pairs and "break_ties" in fit.strategy.get_params(), "the estimator is not that of an SVC")
    set_fit(estimator, replace(fit, machine_iterations=reader.positions(record, "iterations", len(fit.machines[0]))))
    weights, shape = reader.numbers(record, "class_weights", fit.classes.size), field(record, "training_rows", int)
    set_estimator(svc, estimator, weights, (shape, fit.n_features), field(record, "sparse", bool))
    svc.n_features_in_ = fit.n_features
    if hasattr(estimator, "feature_names_in_"):
        svc.feature_names_in_ = estimator.feature_names_in_
    return svc
