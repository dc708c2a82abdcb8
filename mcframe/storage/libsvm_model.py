"""Reading the model files of LIBSVM's ``svm-train``, as models that answer as ``svm-predict`` does.

A file has a header of keywords, the line ``SV``, and one line for each support vector: its coefficients against the
other classes, and its features. The classes come in the order in which training met them, which also breaks ties.
"""

import contextlib
import json
import math
import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from mcframe.engine.kernels.transform import RowTransform
from mcframe.engine.prediction.machines import KernelMachines
from mcframe.engine.prediction.matches import pairs_of
from mcframe.engine.training.fit import Fit
from mcframe.model.model_columns import ModelColumns
from mcframe.model.preprocessing import Preprocessor
from mcframe.plugin.component import unfitted_copy
from mcframe.plugin.kernel import DistanceKernel, Kernel
from mcframe.plugin.registry import registry
from mcframe.reading import limits
from mcframe.reading.features import numbered_features
from mcframe.reading.formats.libsvm import TARGET, parse_entries
from mcframe.reading.table import widened
from mcframe.runtime.arrays import Array, Rows
from mcframe.runtime.errors import InputError, quoted
from mcframe.storage.estimator import StoredEstimator
from mcframe.storage.values import MalformedError, require

#: For each ``kernel_type``, the kernel here and the numbers of its formula.
_KERNELS = {
    "linear": ("linear", ()),
    "polynomial": ("poly", ("degree", "gamma", "coef0")),
    "rbf": ("rbf", ("gamma",)),
    "sigmoid": ("tanh", ("gamma", "coef0")),
    "precomputed": ("precomputed", ()),
}
_CLASSIFIERS = {"c_svc": "svm", "nu_svc": "nu-svm"}
_OTHER_TYPES = {"one_class": "a one-class SVM", "epsilon_svr": "a regression", "nu_svr": "a regression"}
_KEYWORDS = {"svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho", "label", "nr_sv"}
_KEYWORDS |= {"probA", "probB", "prob_density_marks"}
_LIBLINEAR = "solver_type"
#: How C libraries print an infinity or a NaN.
_NOT_FINITE = re.compile(r"(?<![a-z])(?:inf|nan)|#(?:ind|qnan)", re.IGNORECASE)

_Header = dict[str, list[str]]


def is_libsvm_model(path: str | os.PathLike[str]) -> bool:
    """Say whether a file begins with a keyword of LIBSVM's header, or of LIBLINEAR's."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return next(iter(file.read(64).split()), "") in (*_KEYWORDS, _LIBLINEAR)


def read_libsvm_model(path: str | os.PathLike[str]) -> tuple[StoredEstimator, ModelColumns]:
    """Read a classifier, and refuse a damaged file by the line or the keyword that is wrong."""
    name, text = repr(os.fspath(path)), Path(path).read_text("utf-8-sig", "replace")
    if text.lstrip().startswith(_LIBLINEAR):
        raise InputError(
            f"{name} is a model of LIBLINEAR, and only LIBSVM's are read: predict with LIBLINEAR, or train again with "
            "mcframe fit --classifier linear-svm."
        )
    if found := _NOT_FINITE.search(text):
        number = text.count("\n", 0, found.start())
        line = text.split("\n")[number].strip()
        raise InputError(
            f"{name} has a number that is not finite in line {number + 1} ({quoted(line)}). svm-train writes that "
            "when training fails, as with a ν that leaves no margin, a class of weight 0 or rows that overflow: "
            "train it again with other parameters or scaled rows."
        )
    try:
        return _model(text, os.fspath(path))
    except MalformedError as error:
        raise InputError(f"{name} is a damaged LIBSVM model: {error}. Copy it or train it again.") from None


def _model(text: str, path: str) -> tuple[StoredEstimator, ModelColumns]:
    name = repr(path)
    lines = [(number, line.split()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    header, body = _header(lines)
    if (svm_type := _word(header, "svm_type", {*_CLASSIFIERS, *_OTHER_TYPES})) in _OTHER_TYPES:
        raise InputError(f"{name} holds {_OTHER_TYPES[svm_type]} ({svm_type}), and mcframe only classifies.")
    (n,), (total,) = _integers(header, "nr_class", 1), _integers(header, "total_sv", 1)
    if n == 1:
        raise InputError(f"{name} was trained on one class, and a classifier needs two: train it again with more.")
    require(n > 1, "nr_class is not positive")
    labels, counts = _integers(header, "label", n), _integers(header, "nr_sv", n)
    require(np.unique(labels).size == n, "a label is listed twice")
    require(counts.min() >= 0 and counts.sum() == total > 0, "nr_sv does not add up to total_sv")
    require(len(body) == total, f"it has {len(body):,} support vectors, and total_sv is {total:,}")
    require(text.rstrip(" \t\r").endswith("\n"), "its last line has no end, so it may be cut short")
    kernel, (table, entries) = _kernel(header), _support_vectors(body, n)
    labels, scaling = _named(labels, f"{path}.labels.json"), None if kernel.precomputed else _scaling(path)
    if scaling is not None:  # A feature may be 0 in every vector, and still count in a distance.
        entries = widened(entries, scaling.shape[1])

    # Here the classes are sorted. A pair's machine is negated where that turns the pair round.
    classes, order = np.unique(labels, return_inverse=True)
    first, second = (order[side] for side in pairs_of(n))
    position = np.argsort(np.minimum(first, second) * n + np.maximum(first, second))
    signs = np.where(first < second, 1.0, -1.0)[position]
    biases = -signs * _numbers(header, "rho", signs.size)[position]
    by_class = np.argsort(order.repeat(counts), kind="stable")
    coefficients = (sparse.diags_array(signs) @ _by_pair(table, counts)[position])[:, by_class]
    vectors, centre, indices = _vectors(entries[by_class], kernel, scaling is None)
    starts = np.concatenate([[0], counts[np.argsort(order)].cumsum()])
    machines = KernelMachines(kernel, vectors, coefficients, biases, centre, None, starts)

    calibrated = "probA" in header or "probB" in header
    strategy = registry().find("strategy", "libsvm-votes").cls(order=labels.tolist(), probability=calibrated)
    params = {"strategy": unfitted_copy(strategy), "kernel": kernel, "classifier": _CLASSIFIERS[svm_type]}
    strategy.order_, strategy.machines_ = order, machines
    if calibrated:
        slopes, offsets = (-_numbers(header, keyword, signs.size)[position] for keyword in ("probA", "probB"))
        strategy.sigmoids_ = np.array([slopes, signs * offsets])
    fit = Fit(
        strategy, kernel, classes, np.arange(n), indices.size + (scaling is None), (machines,), None, "optimum", 0
    )
    reading = {"format": "libsvm", "header": False, "index_base": int(indices[0]), "width": indices.size}
    reading |= {"is_open_ended": True} if scaling is None else {}
    encoding = None
    if scaling is not None:
        encoding = Preprocessor.without_imputation(*np.pad(scaling, ((0, 0), (0, entries.shape[1])))[:, indices])
    columns = ModelColumns(encoding, numbered_features(indices), TARGET, reading)
    return StoredEstimator(params, fit, None), columns


def _named(labels: Array, path: str) -> Array:
    """Return the labels that the numbers stand for, if an export has listed them."""
    if not os.path.isfile(path):
        return labels
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        listed = json.loads(Path(path).read_bytes())
        named = np.array([listed[str(label)] for label in labels.tolist()])
        if named.ndim == 1 and named.dtype != object and np.unique(named).size == len(listed) == labels.size:
            return named
    raise InputError(f"{path!r} does not give one label to each class of the model: export again, or remove it.")


def _scaling(model_path: str) -> Array | None:
    """Return a row of shifts and one of factors, by index, if a range file of ``svm-scale`` is beside the model.

    It has the line ``x``, the two ends of the scale, and for each index the two values that go to those ends.
    """
    if not os.path.isfile(path := f"{model_path}.range"):
        if os.path.isfile(other := f"{os.path.splitext(model_path)[0]}.range"):  # As LIBSVM's easy.py names it.
            warnings.warn(f"{other!r} is not applied: give scaled rows, or rename it to {path!r}.", stacklevel=2)
        return None
    words = Path(path).read_text("utf-8-sig", "replace").split()
    try:
        require(words[:1] == ["x"] and len(words) % 3 == 0 and len(words) > 3, "it is not x, two ends, and triples")
        (lower, upper), rest = _finite(words[1:3], "it"), _finite(words[3:], "it")
        index, low, high = np.reshape(rest, (-1, 3)).T
        require(lower < upper, "its lower end is not below its upper one")
        require(((index % 1 == 0) & (index >= 1) & (index <= limits.SPARSE_COLUMNS)).all(), "an index is out of range")
    except MalformedError as error:
        raise InputError(f"{path!r} is no range file of features: {error}. Write it again, or remove it.") from None
    scaling = np.zeros((2, int(index.max()) + 1))  # As in svm-scale, a feature that is constant or not listed gives 0.
    factor = np.divide(upper - lower, high - low, out=np.zeros(index.size), where=high != low)
    scaling[:, index.astype(int)] = (low * upper - high * lower) / (upper - lower), factor
    warnings.warn(f"Rows are scaled by {path!r}: give them as they were before svm-scale.", stacklevel=2)
    return scaling


def _header(lines: list[tuple[int, list[str]]]) -> tuple[_Header, list[tuple[int, list[str]]]]:
    """Return the words after each keyword, and the lines after ``SV``."""
    header: _Header = {}
    for position, (number, (keyword, *words)) in enumerate(lines):
        if keyword == "SV" and not words:
            return header, lines[position + 1 :]
        require(keyword in _KEYWORDS, f"line {number} begins with {quoted(keyword)}, which is no keyword")
        require(keyword not in header, f"line {number} repeats {keyword}")
        header[keyword] = words
    raise MalformedError("it ends before the line SV")


def _words(header: _Header, keyword: str, count: int) -> list[str]:
    require(keyword in header, f"it has no {keyword}")
    require(len(header[keyword]) == count, f"{keyword} has {len(header[keyword]):,} values, not {count:,}")
    return header[keyword]


def _word(header: _Header, keyword: str, known: Any) -> str:
    (word,) = _words(header, keyword, 1)
    require(word in known, f"{keyword} is {quoted(word)}, which LIBSVM does not have")
    return word


def _finite(words: list[str], where: str) -> list[float]:
    try:
        numbers = list(map(float, words))
    except ValueError:
        numbers = [math.nan]
    require(all(map(math.isfinite, numbers)), f"{where} has something other than a finite number")
    return numbers


def _numbers(header: _Header, keyword: str, count: int) -> Array:
    return np.array(_finite(_words(header, keyword, count), keyword))


def _integers(header: _Header, keyword: str, count: int) -> Array:
    numbers = _numbers(header, keyword, count)
    require((numbers % 1 == 0).all() and (np.abs(numbers) <= 2**31).all(), f"{keyword} is not a whole number")
    return numbers.astype(np.int64)


def _kernel(header: _Header) -> Kernel:
    name, keywords = _KERNELS[_word(header, "kernel_type", _KERNELS)]
    numbers = {word: (_integers if word == "degree" else _numbers)(header, word, 1).item() for word in keywords}
    kernel = registry().find("kernel", name).cls(**numbers)
    try:
        kernel.validate()
    except InputError as error:
        raise MalformedError(str(error).rstrip(".")) from None
    return kernel


def _support_vectors(body: list[tuple[int, list[str]]], n_classes: int) -> tuple[Array, Rows]:
    """Return the coefficients, one row per vector, and the vectors with one column for each index from 0."""
    for number, words in body:
        require(len(words) >= n_classes - 1, f"line {number} has too few coefficients")
    table = np.array([_finite(words[: n_classes - 1], f"line {number}") for number, words in body])
    texts = [" ".join(words[n_classes - 1 :]) for _, words in body]
    entries = parse_entries(texts)
    if not _is_sound(entries):
        number = next(line[0] for line, text in zip(body, texts, strict=True) if not _is_sound(parse_entries([text])))
        raise MalformedError(f"line {number} needs index:number pairs, with rising indices")
    return table, entries


def _is_sound(entries: Any) -> bool:
    return entries is not None and entries.shape[1] <= limits.SPARSE_COLUMNS + 1 and np.isfinite(entries.data).all()


def _by_pair(table: Array, counts: Array) -> Any:
    """Spread each vector's coefficients over the machines of its pairs: one row per pair, and one column per vector."""
    n, own = counts.size, np.arange(counts.size).repeat(counts)
    vectors, slots = table.nonzero()
    other = slots + (slots >= own[vectors])
    low, high = np.minimum(own[vectors], other), np.maximum(own[vectors], other)
    pairs = low * (2 * n - low - 1) // 2 + high - low - 1
    return sparse.csr_array((table[vectors, slots], (pairs, vectors)), (n * (n - 1) // 2, own.size))


def _vectors(entries: Rows, kernel: Kernel, is_open_ended: bool) -> tuple[Rows, Array | None, Array]:
    """Return the vectors as machines hold them, their centre, and the indices that are the model's features."""
    if kernel.precomputed:
        serials = entries[:, [0]].toarray()
        whole = (serials >= 1) & (serials <= limits.SPARSE_COLUMNS) & (serials % 1 == 0)
        require(entries.shape[1] == 1 and whole.all(), "a vector of a precomputed kernel is not 0:its row number")
        return serials - 1, None, np.arange(1, int(serials.max()) + 1)
    base = 0 if (entries.indices == 0).any() else 1
    indices = np.arange(base, max(entries.shape[1], 2))
    # An open end is one more column for all other indices, at which every vector is 0.
    shape = entries.shape[0], indices.size + is_open_ended
    X = sparse.csr_array((entries.data, entries.indices - base, entries.indptr), shape)
    transform = RowTransform.of(
        X, np.arange(X.shape[0]), np.ones(X.shape[0]), centred=isinstance(kernel, DistanceKernel)
    )
    return transform.apply(X), transform.centre, indices
