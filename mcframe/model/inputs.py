"""Checking the rows, labels and weights that a user passes, and making a training set of them."""

import contextlib
import math
import numbers
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.training.links import Links
from mcframe.engine.training.training_set import TrainingSet
from mcframe.reading.formats.memory import open_objects
from mcframe.runtime.arrays import Array, Rows, holds_objects
from mcframe.runtime.errors import InputError, listing

_FLOATS = (np.float64, np.float32)
_PLAIN = (np.ndarray, sparse.csr_array, sparse.csr_matrix)
#: The kinds of NumPy array in which every value is a sound label: booleans, integers and text.
LABEL_KINDS = "biuU"
#: So many classes, with under two rows each on average, can only be identifiers.
_IDENTIFIER_CLASSES = 200


def is_plain(X: Any, *y: Any) -> bool:
    """Say whether rows, and any labels, need no `validate_data`, which takes as long as fitting a few dozen rows."""
    return (type(X) in _PLAIN and X.dtype in _FLOATS and X.ndim == 2 and 0 not in X.shape) and all(
        type(labels) is np.ndarray and labels.shape == X.shape[:1] and labels.dtype.kind in LABEL_KINDS for labels in y
    )


@contextlib.contextmanager
def as_input_errors() -> Iterator[None]:
    """Turn scikit-learn's complaints about input into `InputError`."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from None


def validated(estimator: Any, X: Any, *y: Any) -> Any:
    """Call scikit-learn's `validate_data`. With labels it records the features, and without it checks them."""
    from sklearn.utils.validation import validate_data

    with as_input_errors():
        return validate_data(
            estimator, X, *y, reset=bool(y), accept_sparse="csr", dtype=_FLOATS, ensure_all_finite=False
        )


def object_rows(X: Any) -> Array:
    """Return a list of objects, or a table of one column of them, as the engine holds objects."""
    if getattr(X, "shape", ())[1:] == (1,) and not sparse.issparse(X):
        return np.asarray(X, dtype=object)
    if not len(rows := open_objects(X)):
        raise InputError("The list of rows is empty: give at least one.", "no-rows")
    return rows


def require_finite(X: Rows) -> Rows:
    """Return the rows, in canonical form if sparse, provided that every value is finite."""
    if holds_objects(X):
        return X
    if sparse.issparse(X):
        X = X if type(X) is sparse.csr_array else sparse.csr_array(X)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    values = X.data if sparse.issparse(X) else X
    # A sum is the quickest test, and only its overflow needs the plain one. einsum's does not warn of that.
    if math.isfinite(np.einsum(values, range(values.ndim), ())) or np.isfinite(values).all():
        return X
    first = int(np.argmin(np.isfinite(values)))
    row, column = (X.tocoo().row[first], X.indices[first]) if sparse.issparse(X) else divmod(first, X.shape[1])
    what = "NaN" if np.isnan(values.flat[first]) else "infinity"
    raise InputError(f"X contains {what} at row {row}, column {column}: impute or drop such values first.")


def require_square(shape: tuple[int, ...]) -> None:
    """Refuse the training values of a precomputed kernel unless they are square."""
    if shape[0] != shape[1]:
        raise InputError(f"A precomputed kernel must be training rows × training rows, not {shape[0]} × {shape[1]}.")


def encode_labels(y: Array) -> tuple[Array, Array]:
    """Return the sorted classes, and each row's position among them."""
    try:
        if y.dtype.kind not in LABEL_KINDS:
            from sklearn.utils.multiclass import check_classification_targets

            with as_input_errors(), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")
                check_classification_targets(y)
        classes, labels = np.unique(y, return_inverse=True)
    except TypeError:
        raise InputError("The labels mix text with numbers or missing values: make them all one type.") from None
    if classes.size > max(_IDENTIFIER_CLASSES, y.size / 2):
        raise InputError(
            f"There are {classes.size:,} different labels in {y.size:,} rows, so they look like identifiers "
            "or measurements: choose a target that holds classes."
        )
    return classes, labels


def training_set(
    X: Rows,
    classes: Array,
    labels: Array,
    sample_weight: Any,
    class_weight: Any,
    budget: int,
    links: Links | None = None,
    seed: int = 0,
    will_refit: bool = False,
) -> TrainingSet:
    """Build the training set, with the weights resolved once for all machines."""
    sample_weights = _sample_weights(sample_weight, labels.size)
    balanced, explicit = class_weights(class_weight, classes, np.bincount(labels, sample_weights, classes.size))
    weights = sample_weights * balanced[labels]
    training = TrainingSet(X, labels, classes, sample_weights, weights, explicit, budget, links, seed, will_refit)
    if training.trained_classes.size < 2:
        which = "".join(f" ({label!r})" for label in classes[training.trained_classes].tolist())
        weighted = " of positive weight" if classes.size > 1 else ""
        raise InputError(f"The training rows{weighted} hold only one class{which}: a classifier needs at least two.")
    return training


def class_weights(given: Any, classes: Array, totals: Array) -> tuple[Array, Array]:
    """Return two factors for each class: that which balances these totals, if asked for, and that given by name."""
    ones = np.ones(classes.size)
    if isinstance(given, str) and given == "balanced":
        return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1), ones
    return ones, ones if given is None else _class_weights(given, classes.tolist())


def _sample_weights(given: Any, n_rows: int) -> Array:
    if given is None:
        return np.ones(n_rows)
    weights = np.full(n_rows, given, float) if isinstance(given, numbers.Real) else np.asarray(given, dtype=float)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight needs one value for each of the {n_rows} rows, not shape {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("sample_weight has a negative or non-finite value: use 0 to leave a row out.")
    if not weights.any():
        raise InputError("Every sample weight is zero: at least two classes need a positive weight.")
    return weights


def _class_weights(given: Any, classes: list[Any]) -> Array:
    if not isinstance(given, Mapping):
        raise InputError(f"class_weight must be None, 'balanced' or a dict of labels and weights, not {given!r}.")
    unknown = [label for label in given if label not in classes]
    # A weight for an absent class is fine when every present class has one: a fold may miss a rare class.
    if unknown and any(label not in given for label in classes):
        known = listing(classes, 20)
        raise InputError(f"Unknown class_weight label {unknown[0]!r}: the labels, in their own type, are {known}.")
    weights = [given.get(label, 1) for label in classes]
    if not all(isinstance(weight, numbers.Real) and 0 <= float(weight) < np.inf for weight in weights):
        raise InputError(f"class_weight must hold finite numbers that are not negative, not {given!r}.")
    return np.array(weights, dtype=float)
