"""Model files: `save` and `load`. The format is described in docs/model-files.md."""

from __future__ import annotations

import contextlib
import json
import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

import mcframe
from mcframe.engine.prediction.machines import KernelMachines
from mcframe.model.classifier import MulticlassClassifier, set_fit
from mcframe.model.model import Model
from mcframe.model.model_columns import ModelColumns
from mcframe.model.options import components_of
from mcframe.model.svc import SVC, BaseSVC, NuSVC, current_fit, set_estimator
from mcframe.plugin.strategy import PairwiseStrategy
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError, place_in_plugin
from mcframe.storage.archive import write_archive
from mcframe.storage.columns import write_columns
from mcframe.storage.components import ComponentWriter, UnregisteredError
from mcframe.storage.estimator import StoredEstimator, write_estimator, write_params
from mcframe.storage.loading import FORMAT, KIND, OWN, read_model, read_model_file
from mcframe.storage.values import MalformedError, UnstorableError, ValueReader, field, require

#: What the zip and NumPy's header add to each array.
_BYTES_PER_MEMBER = 240
SHELLS: dict[str, type[BaseSVC]] = {"SVC": SVC, "NuSVC": NuSVC}


def save(model: MulticlassClassifier | BaseSVC | Model, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or a `Model`, to one file of arrays and JSON, whole or not at all.

    Every component must come from an installed plugin, and hold only arrays, plain values, containers of them
    and trained machines. Anything else raises `InputError`, which names it, and ``path`` is untouched.
    """
    write_archive(path, KIND, FORMAT, *_described(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote, as an object of the class that was saved; or a model file of LIBSVM, as a `Model`.

    Only components of installed plugins are built, and nothing from the file is run. A file that is truncated,
    damaged, malformed or in a newer format raises `InputError`, as does one whose plugin is missing.
    A third-party plugin at another version than the one that saved the file gives a warning.
    """
    return read_model_file(path, _built)


def _built(stored: StoredEstimator, columns: ModelColumns | None) -> MulticlassClassifier | BaseSVC | Model:
    estimator = set_fit(MulticlassClassifier(**stored.params), stored.fit)
    if stored.feature_names is not None:
        estimator.feature_names_in_ = np.array(stored.feature_names, dtype=object)
    if stored.svc is not None:
        return read_svc(stored.svc[0], estimator, stored.svc[1])
    return estimator if columns is None else Model(estimator, **vars(columns))


def require_saveable(estimator: Any) -> None:
    """Refuse an unfitted estimator that `save` would refuse once fitted, as far as a fit of a few rows shows."""
    _require_ours(estimator, "saved")
    writer = ComponentWriter()
    with _refusals():
        write_params(estimator, writer)
    if any(entry.distribution != OWN for entry in writer.plugins) and (trial := _fitted_on_a_few_rows(estimator)):
        _described(trial)


def _fitted_on_a_few_rows(estimator: MulticlassClassifier) -> MulticlassClassifier | None:
    y = np.repeat([0, 1, 2], 10)
    X = np.eye(3)[y] + np.random.default_rng(0).uniform(0, 0.5, (y.size, 3))
    # A component may need the real data, as one with a weight for each feature does. `save` then has the last word.
    with contextlib.suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        trial = clone(estimator).set_params(class_weight=None)
        components = components_of(trial)
        if isinstance(components.strategy, PairwiseStrategy) and components.strategy.order is not None:
            trial.set_params(strategy__order=None)
        if components.takes_objects:
            return None
        return trial.fit(X @ X.T if components.kernel.precomputed else X, y)
    return None


def parts_of(model: Any, purpose: str) -> tuple[MulticlassClassifier, ModelColumns | None]:
    """Return the fitted estimator of anything that can be "saved" or "exported", and its columns if it has any."""
    estimator = model.estimator if isinstance(model, Model) else model
    estimator = estimator_of(model) if isinstance(model, BaseSVC) else estimator
    _require_ours(estimator, purpose)
    if not hasattr(estimator, "fit_"):
        raise InputError(f"This estimator is not fitted, so it cannot be {purpose}: call fit first.")
    if not isinstance(model, Model):
        return estimator, None
    return estimator, ModelColumns.of(model)


def _require_ours(estimator: Any, purpose: str) -> None:
    if type(estimator) is MulticlassClassifier:
        return
    if isinstance(estimator, str | os.PathLike):
        advice = "Give the model first, and then the path"
    elif hasattr(estimator, "best_estimator_"):
        advice = "Of a search, give its best_estimator_"
    elif hasattr(estimator, "steps"):
        advice = (
            "To have imputation, categories and scaling inside, train with mcframe.fit(X, y, params={...}), whose "
            "Model takes raw rows. For any other steps, keep the whole pipeline with joblib.dump"
        )
    else:
        advice = "Train one of those, or keep this one with joblib.dump"
    raise InputError(
        f"A {type(estimator).__name__} cannot be {purpose}: that takes an mcframe.Model, or a classifier of "
        f"mcframe.make, mcframe.SVC or mcframe.NuSVC. {advice}."
    )


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except UnregisteredError as error:
        raise InputError(
            f"This model cannot be saved: {error}, which no installed plugin registers, and loading builds only "
            "registered components. Put it in a plugin; `mcframe plugins new` starts one."
        ) from None
    except UnstorableError as error:
        raise InputError(
            f"This model cannot be saved: {error}. A model file holds arrays, plain values, containers of them and "
            "trained machines, so keep the state in that form."
        ) from None
    except MalformedError as error:
        cause = error.__cause__
        if cause and (place := place_in_plugin(cause)):
            raise InputError(f"The model fails on a trial row, {place}: {error}. Mend the plugin there.") from cause
        raise InputError(f"This model cannot be saved, since it would not load: {error}.") from cause


def _described(model: MulticlassClassifier | BaseSVC | Model) -> tuple[dict[str, Any], dict[str, Array]]:
    """Return the header and arrays of a model's file, once they are known to load."""
    (estimator, columns), writer = parts_of(model, "saved"), ComponentWriter()
    with _refusals():
        svc = {"svc": write_svc(model, writer)} if isinstance(model, BaseSVC) else {}
        content = {
            "estimator": write_estimator(estimator, writer) | svc,
            "columns": columns and write_columns(columns, estimator.classes_, writer),
        }
        plugins = [
            {"kind": entry.kind, "name": entry.name, "distribution": entry.distribution, "version": entry.version}
            for entry in writer.plugins
        ]
        header = json.loads(json.dumps({"mcframe": mcframe.__version__, "plugins": plugins, **content}))
        read_model(header, writer.arrays, {(entry.kind, entry.name): entry for entry in writer.plugins}, _built)
    return header, writer.arrays


def file_size(estimator: MulticlassClassifier) -> int | None:
    """Return about the bytes of a fitted estimator's file, without writing it; or None if it cannot be saved."""
    writer = ComponentWriter()
    try:
        header = json.dumps(write_estimator(estimator, writer))
    except UnstorableError:
        return None
    return len(header) + sum(array.nbytes + _BYTES_PER_MEMBER for array in writer.arrays.values())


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
