"""Storing and loading a fitted estimator. Reading one needs no scikit-learn."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from mcframe.engine.prediction.batch import Batch
from mcframe.engine.prediction.machines import KernelMachines, Machines, pair_rows
from mcframe.engine.training.fit import Fit
from mcframe.plugin.component import unfitted_copy
from mcframe.plugin.kernel import Kernel
from mcframe.plugin.registry import KINDS
from mcframe.plugin.resolving import resolve
from mcframe.plugin.strategy import MulticlassStrategy, PairwiseStrategy
from mcframe.runtime.errors import InputError
from mcframe.runtime.threads import thread_budget
from mcframe.storage.components import ComponentReader, ComponentWriter
from mcframe.storage.values import field, require

if TYPE_CHECKING:
    from mcframe.model.classifier import MulticlassClassifier

_STATUSES = ("optimum", "stationary point", "not converged")


class StoredEstimator(NamedTuple):
    """An estimator as a file holds it. Predicting from its fit needs no scikit-learn."""

    params: dict[str, Any]
    fit: Fit
    feature_names: list[str] | None
    #: For an `SVC` or a `NuSVC`: its own record, and the reader of that record's values.
    svc: tuple[Any, ComponentReader] | None = None


def write_params(estimator: MulticlassClassifier, writer: ComponentWriter) -> dict[str, Any]:
    """Write the estimator's parameters: what a refit needs. A component that was given by name stays a name."""
    stored = {}
    for name, given in estimator.get_params(deep=False).items():
        if name in KINDS:
            # Named or not, the component is written, so that its plugin is listed.
            described = writer.value(unfitted_copy(resolve(name, given)), name)
            stored[name] = given if isinstance(given, str) else described
        else:
            stored[name] = writer.value(given, name)
    return stored


def write_estimator(estimator: MulticlassClassifier, writer: ComponentWriter) -> dict[str, Any]:
    """Write a fitted estimator as JSON, with its arrays left in the writer."""
    names, support = getattr(estimator, "feature_names_in_", None), getattr(estimator, "support_", None)
    return {
        "params": write_params(estimator, writer),
        "classes": writer.value(estimator.classes_, "classes_"),
        "trained_classes": writer.array(estimator.fit_.trained_classes),
        "n_features": int(estimator.n_features_in_),
        "feature_names": None if names is None else names.tolist(),
        "strategy": writer.value(estimator.strategy_, "strategy"),
        "kernel": writer.value(estimator.kernel_, "kernel"),
        "machines": list(writer.machines.values()),
        "support": None if support is None else writer.array(support),
        "status": estimator.status_,
        "iterations": int(estimator.iterations_),
    }


def read_estimator(record: Any, reader: ComponentReader) -> StoredEstimator:
    """Read the estimator that `write_estimator` described."""
    classes, n_features = reader.value(field(record, "classes")), field(record, "n_features", int)
    listed = isinstance(classes, np.ndarray) and classes.ndim == 1
    require(listed and np.array_equal(classes, np.unique(classes)), "'classes' is not a sorted list of labels")
    present = reader.positions(record, "trained_classes", below=classes.size)
    require(present.size > 1 and (np.diff(present) > 0).all(), "'trained_classes' does not list two classes in order")
    require(n_features > 0, "there are no features")
    for machines in field(record, "machines", list):
        reader.add_machines(machines, n_features, present.size)

    params = {name: reader.value(value) for name, value in field(record, "params", dict).items()}
    for name, given in params.items():
        if name in KINDS:
            resolve(name, given)
    strategy, kernel = (reader.value(field(record, name)) for name in ("strategy", "kernel"))
    require(isinstance(strategy, MulticlassStrategy), "'strategy' is not a strategy")
    require(isinstance(kernel, Kernel | None), "'kernel' is not a kernel")
    status, iterations = field(record, "status", str), field(record, "iterations", int)
    require(status in _STATUSES, "'status' is unknown")
    if (names := field(record, "feature_names", list, type(None))) is not None:
        require(
            len(names) == n_features and all(type(n) is str for n in names),
            "'feature_names' does not have one name per feature",
        )
    support = None if field(record, "support") is None else reader.positions(record, "support")
    if isinstance(strategy, PairwiseStrategy) and {"order_", "machines_"} <= vars(strategy).keys():
        _require_pairs(strategy, present.size)
    fit = Fit(strategy, kernel, classes, present, n_features, tuple(reader.machines), support, status, iterations)
    _require_scores(fit)
    return StoredEstimator(params, fit, names, (record["svc"], reader) if "svc" in record else None)


def _require_pairs(strategy: PairwiseStrategy, n_classes: int) -> None:
    """Refuse a class order or pair machines that do not fit the classes."""
    order, machines = np.asarray(strategy.order_), strategy.machines_
    permutation = order.dtype.kind == "i" and order.ndim == 1 and np.array_equal(np.sort(order), np.arange(n_classes))
    require(permutation, "'order_' does not list each class once")
    paired = isinstance(machines, Machines) and 2 * len(machines) == n_classes * (n_classes - 1)
    require(paired, "there is not one machine for each pair of classes")
    if isinstance(machines, KernelMachines) and machines.class_starts is not None:
        require(pair_rows(machines) is not None, "a pair uses a third class's rows")


def _require_scores(fit: Fit) -> None:
    """Score one row, so that state which does not fit together fails now and not at some later prediction."""
    wide = any(isinstance(m, KernelMachines) and sparse.issparse(m.vectors) for m in fit.machines)
    shape = (1, fit.n_features)
    row = sparse.csr_array(shape) if wide else np.zeros(shape)
    if fit.kernel is not None and fit.kernel.takes_objects:
        known = [m.vectors[:1] for m in fit.machines if isinstance(m, KernelMachines) and len(m.vectors)]
        if not known:
            return
        row = known[0]
    # A sound model may refuse this particular row, as a kernel that divides by a row's length would.
    with contextlib.suppress(InputError), np.errstate(all="ignore"), thread_budget(1):
        scores = fit.strategy.scores(Batch(row))
        require(np.shape(scores) == (1, fit.trained_classes.size), "the strategy does not give one score per class")
