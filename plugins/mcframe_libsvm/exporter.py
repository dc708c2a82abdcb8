"""Writing pair machines that vote as a LIBSVM model: a header of keywords, and one line for each support vector."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

import mcframe

_KERNEL_TYPES = {"linear": "linear", "poly": "polynomial", "rbf": "rbf", "tanh": "sigmoid"}
#: The most that taking the centre out of a linear machine may move a decision value.
_ALLOWED_ERROR = 1e-4


class Libsvm(mcframe.Exporter):
    """LIBSVM's model format, for pair machines that vote on numeric columns. The scaling goes in a range file."""

    suffixes = (".model", ".libsvm", ".svm")
    companions = (".range", ".labels.json")

    def files(self, model: mcframe.ModelDescription) -> dict[str, bytes]:
        machines, table = _pair_machines(model)
        labels, files, indices = _whole_numbers(model.classes), {}, model.indices
        if labels is None:
            labels = list(range(1, model.classes.size + 1))
            files[".labels.json"] = json.dumps(dict(zip(labels, model.classes.tolist(), strict=True)), indent=2) + "\n"
            _warn("LIBSVM's labels are whole numbers, so the classes are numbered from 1, as .labels.json lists them.")
        if model.shift.any() or (model.factor != 1).any():
            if indices[0] == 0:
                indices = indices + 1
                _warn("svm-scale counts features from 1 and the training file from 0: add 1 to each index of the rows.")
            files[".range"] = _range_file(model, indices)
            _warn("The model takes scaled rows: pass them through svm-scale -r with the .range file first.")
        if model.missing:
            _warn(
                f"LIBSVM has no missing cell, and reads {_joined(model.missing)} as a number: fill those cells first."
            )
        if model.rule == "coupling":
            _warn("This model predicts the likeliest class: run svm-predict with -b 1.")
        elif model.values["ties"] != "first" and model.classes.size > 2:
            _warn(
                f"LIBSVM gives a tied vote to the first class, and {model.strategy} decides it by the margins, so a "
                "few rows may differ: train with ties=first to get the same answers."
            )
        if model.values.get("calibration"):
            _warn("LIBSVM's format cannot hold this model's probabilities: for svm-predict -b 1, fit libsvm-votes.")
        lines = _model_lines(model, machines, table, labels, indices)
        return {ending: text.encode() for ending, text in ({"": "\n".join(lines) + "\n"} | files).items()}


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)


def _refusal(what: str) -> mcframe.UnsupportedError:
    return mcframe.UnsupportedError(f"LIBSVM's format cannot express {what}, or export to onnx.")


def _pair_machines(model: mcframe.ModelDescription) -> tuple[mcframe.KernelMachines, np.ndarray]:
    """Return the machines and their coefficients in LIBSVM's layout, provided that it can say the same model."""
    machines = model.values["machines"]
    if model.rule not in ("votes", "coupling"):
        raise _refusal(f"the strategy {model.strategy}, since LIBSVM only counts the votes of pairs: use max-wins")
    if model.categories:
        raise _refusal(f"the categories of the column {model.names[min(model.categories)]!r}: leave such columns out")
    table = machines.pair_coefficients() if isinstance(machines, mcframe.KernelMachines) else None
    if table is None:
        raise _refusal("machines that are not made of the training rows of their two classes: use svm or nu-svm")
    name = "precomputed" if machines.kernel.precomputed else machines.kernel.formula()[0]
    if name not in (*_KERNEL_TYPES, "precomputed"):
        raise _refusal(f"the kernel {name}: fit with the kernel {', '.join(_KERNEL_TYPES)}")
    if name == "linear" and machines.centre is not None:
        # The centre drops out of the weights only as far as each machine's coefficients sum to 0.
        sums, sizes = machines.coefficients.sum(axis=1), abs(machines.coefficients).sum(axis=1)
        if ((np.abs(sums) + 2.0**-52 * sizes) * (machines.centre @ machines.centre)).max() > _ALLOWED_ERROR:
            raise _refusal(
                "a linear kernel on rows so far from 0, since LIBSVM does not centre them: scale the features"
            )
    return machines, table


def _whole_numbers(classes: np.ndarray) -> list[int] | None:
    """Return the labels as LIBSVM's integers, or None unless each spells a different one."""
    texts = [str(int(label) if isinstance(label, bool) else label) for label in classes.tolist()]
    if not all(re.fullmatch(r"[-+]?[0-9]{1,10}(\.0*)?", text) for text in texts):
        return None
    numbers = [int(float(text)) for text in texts]
    return numbers if len(set(numbers)) == len(numbers) and max(map(abs, numbers)) < 2**31 else None


def _range_file(model: mcframe.ModelDescription, indices: np.ndarray) -> str:
    """Give, for each feature, the two values that scale to −1 and 1. ``svm-scale`` extends the line beyond them."""
    # It leaves out a feature whose two values are equal, as a factor of 0 does.
    reach = np.divide(1, model.factor, out=np.zeros(model.factor.size), where=model.factor != 0)
    ends = zip(indices.tolist(), model.shift - reach, model.shift + reach, strict=True)
    return "x\n-1 1\n" + "".join(f"{index} {_joined([low, high])}\n" for index, low, high in ends)


def _joined(numbers: Iterable[Any]) -> str:
    return " ".join(repr(float(number) + 0.0).removesuffix(".0") for number in numbers)


def _model_lines(
    model: mcframe.ModelDescription,
    machines: mcframe.KernelMachines,
    table: np.ndarray,
    labels: list[int],
    indices: np.ndarray,
) -> Iterator[str]:
    """Write the classes in the order that breaks ties. A machine is negated where that turns its pair round."""
    n, starts, sigmoids = len(labels), np.asarray(machines.class_starts), model.values["sigmoids"]
    order = np.asarray(model.values.get("order", range(n)))
    first, second = (order[side] for side in np.triu_indices(n, 1))
    low, high, signs = np.minimum(first, second), np.maximum(first, second), np.where(first < second, 1.0, -1.0)
    pairs = low * (2 * n - low - 1) // 2 + high - low - 1
    name, numbers = machines.kernel.formula() or ("precomputed", {})
    yield from ("svm_type c_svc", f"kernel_type {_KERNEL_TYPES.get(name, name)}")
    yield from (f"{word} {_joined([numbers[word]])}" for word in ("degree", "gamma", "coef0") if word in numbers)
    yield from (f"nr_class {n}", f"total_sv {table.shape[1]}")
    yield f"rho {_joined(-signs * (machines.as_linear() or machines).biases[pairs])}"
    yield f"label {_joined(labels[c] for c in order)}"
    if sigmoids is not None:
        yield from (f"probA {_joined(-sigmoids[0, pairs])}", f"probB {_joined(-signs * sigmoids[1, pairs])}")
    yield from (f"nr_sv {_joined(np.diff(starts)[order])}", "SV")
    features = _feature_texts(machines, indices)
    for position, own in enumerate(order):
        others = np.delete(order, position)
        turned = np.where((others > own) == (np.arange(n - 1) >= position), 1.0, -1.0)
        for vector in range(starts[own], starts[own + 1]):
            yield f"{_joined(turned * table[others - (others > own), vector])} {features[vector]}"


def _feature_texts(machines: mcframe.KernelMachines, indices: np.ndarray) -> list[str]:
    if machines.kernel.precomputed:
        return [f"0:{int(column) + 1}" for column in machines.vectors[:, 0]]
    rows = sparse.csr_array(machines.uncentred_vectors()).sorted_indices()
    cells = [
        f"{index}:{value!r}" for index, value in zip(indices[rows.indices].tolist(), rows.data.tolist(), strict=True)
    ]
    return [" ".join(cells[start:end]) for start, end in zip(rows.indptr[:-1], rows.indptr[1:], strict=True)]
