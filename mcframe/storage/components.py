"""The stored form of components, and of each engine object that a component may hold.

An engine object is stored as what it means, never as its attributes, so that the engine is free to change.
A component is stored by its registered name: no file can name a module, a class or a function.
"""

import inspect
from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
from scipy import sparse

from mcframe.engine.prediction.machines import KernelMachines, LinearMachines, Machines, OpaqueMachines
from mcframe.engine.problems.problem import Solution, Status
from mcframe.plugin.classifier import Expansion
from mcframe.plugin.component import Component, parameter_defaults
from mcframe.plugin.kernel import Kernel
from mcframe.plugin.registry import Entry, registry
from mcframe.plugin.resolving import FunctionKernel, ScikitLearnClassifier
from mcframe.runtime.arrays import Array
from mcframe.runtime.errors import InputError
from mcframe.storage.values import UnstorableError, ValueReader, ValueWriter, field, finite, require


class UnregisteredError(UnstorableError):
    """No installed plugin registers a component, so loading could not build it."""


def _slots(cls: type) -> set[str]:
    return {name for base in cls.__mro__ for name, member in vars(base).items() if inspect.ismemberdescriptor(member)}


class ComponentWriter(ValueWriter):
    """Also writes components and engine objects, and lists the plugins and the machines that it met."""

    def __init__(self) -> None:
        super().__init__()
        self.plugins: dict[Entry, None] = {}
        #: Machines are listed apart and held by position, so that those which were shared stay shared.
        self.machines: dict[Machines, dict[str, Any]] = {}

    def _compound(self, value: Any, where: str) -> Any:
        if isinstance(value, Component):
            return self._component(value, where)
        if type(value) in get_args(Machines):
            if value not in self.machines:
                self.machines[value] = self._machines(value, where)
            return {"type": "machines", "index": list(self.machines).index(value)}
        if type(value) is Expansion:
            coefficients = self.array(np.asarray(value.coefficients, dtype=float))
            return {"type": "expansion", "coefficients": coefficients, "bias": self.value(float(value.bias), where)}
        if type(value) is Solution:
            return {
                "type": "solution",
                "alpha": self.array(np.asarray(value.alpha, dtype=float)),
                "multipliers": self.array(np.asarray(value.multipliers, dtype=float)),
                "objective": self.value(float(value.objective), where),
                "iterations": int(value.iterations),
                "status": value.status,
                **({} if value.gradient is None else {"gradient": self.array(np.asarray(value.gradient, dtype=float))}),
            }
        return super()._compound(value, where)

    def _component(self, component: Component, where: str) -> dict[str, Any]:
        entry = registry().entry_of(type(component))
        if entry is None:
            what = {FunctionKernel: "a plain function", ScikitLearnClassifier: "a scikit-learn classifier"}
            raise UnregisteredError(f"{where} is {what.get(type(component), f'a {type(component).__name__}')}")
        self.plugins[entry] = None
        params = component.get_params(deep=False)
        held = vars(component) | {
            name: getattr(component, name) for name in sorted(_slots(entry.cls)) if hasattr(component, name)
        }
        return {
            "type": "component",
            "kind": entry.kind,
            "name": entry.name,
            "params": {name: self.value(value, f"{where}.{name}") for name, value in params.items()},
            "state": {name: self.value(value, f"{where}.{name}") for name, value in held.items() if name not in params},
        }

    def _machines(self, machines: Machines, where: str) -> dict[str, Any]:
        if isinstance(machines, OpaqueMachines):
            return {"type": "plain", "classifiers": self._items(machines.machines, where)}
        if isinstance(machines, LinearMachines):
            return {
                "type": "linear",
                "weights": self.value(machines.weights, where),
                "biases": self.array(machines.biases),
            }
        rows, starts, centre = machines.support, machines.class_starts, machines.centre
        return {
            "type": "kernel",
            "kernel": self.value(machines.kernel, "kernel"),
            "centre": None if centre is None else self.array(centre),
            "vectors": None
            if machines.kernel.precomputed and rows is not None
            else self.value(machines.vectors, where),
            "rows": None if rows is None else self.array(rows),
            "vectors_per_class": None if starts is None else self.array(np.diff(starts)),
            "coefficients": self.value(machines.coefficients, where),
            "biases": self.array(machines.biases),
        }


class ComponentReader(ValueReader):
    """Builds what a `ComponentWriter` described. All that compiled code will index by is checked here."""

    def __init__(self, arrays: Mapping[str, Array], plugins: Mapping[tuple[str, str], Entry]) -> None:
        super().__init__(arrays)
        self._plugins = plugins
        self.machines: list[Machines] = []
        self._builders |= {
            "component": self._component,
            "machines": self._held_machines,
            "expansion": self._expansion,
            "solution": self._solution,
        }

    def add_machines(self, record: Any, n_features: int, n_classes: int) -> None:
        """Read the next of the listed machines. They can hold only those that came before."""
        if field(record, "type", str) == "plain":
            members = self._items(record, "classifiers")
            deciding = all(isinstance(m, Component) and hasattr(m, "decision_function") for m in members)
            require(members and deciding, "a binary machine has no decision function")
            self.machines.append(OpaqueMachines(members))
        elif record["type"] == "linear":
            biases = self._biases(record)
            self.machines.append(LinearMachines(self._matrix(record, "weights", biases.size, n_features), biases))
        else:
            require(record["type"] == "kernel", f"there are no machines of type {record['type']!r}")
            self.machines.append(self._kernel_machines(record, n_features, n_classes))

    def _kernel_machines(self, record: dict[str, Any], n_features: int, n_classes: int) -> KernelMachines:
        kernel, rows, starts = self.value(field(record, "kernel")), None, None
        require(isinstance(kernel, Kernel), "the machines have no kernel")
        if field(record, "rows") is not None:
            rows = self.positions(record, "rows", below=n_features if kernel.precomputed else np.inf)
        if kernel.precomputed and rows is not None:
            vectors = rows[:, None].astype(float)
        elif kernel.takes_objects:
            vectors = self.value(field(record, "vectors"))
            is_column = isinstance(vectors, np.ndarray) and vectors.dtype == object and vectors.shape[1:] == (1,)
            require(is_column and (rows is None or rows.size == len(vectors)), "'vectors' is not a column of objects")
        else:
            vectors = self._matrix(
                record, "vectors", None if rows is None else rows.size, 1 if kernel.precomputed else n_features
            )
        n_vectors, biases = vectors.shape[0], self._biases(record)
        if field(record, "vectors_per_class") is not None:
            counts = self.positions(record, "vectors_per_class", n_classes, below=n_vectors + 1)
            require(counts.sum() == n_vectors, "'vectors_per_class' does not add up to the support vectors")
            starts = np.concatenate([[0], np.cumsum(counts)])
        coefficients = self._matrix(record, "coefficients", biases.size, n_vectors)
        centre = None if field(record, "centre") is None else self.numbers(record, "centre", n_features)
        return KernelMachines(kernel, vectors, coefficients, biases, centre, rows, starts)

    def _biases(self, record: dict[str, Any]) -> Array:
        biases = self.numbers(record, "biases", None)
        require(biases.size, "'biases' is empty")
        return biases

    def _matrix(self, record: dict[str, Any], name: str, height: int | None, width: int) -> Any:
        matrix = self.value(field(record, name))
        is_matrix = (isinstance(matrix, np.ndarray) or sparse.issparse(matrix)) and matrix.ndim == 2
        shape = (matrix.shape[0] if is_matrix and height is None else height, width)
        require(is_matrix and matrix.shape == shape, f"{name!r} is not a matrix of shape {shape}")
        return finite(matrix, name)

    def _held_machines(self, record: dict[str, Any]) -> Machines:
        index = field(record, "index", int)
        require(0 <= index < len(self.machines), f"there are no machines numbered {index}")
        return self.machines[index]

    def _expansion(self, record: dict[str, Any]) -> Expansion:
        return Expansion(self.array(record, "coefficients", (None,)), float(self.value(field(record, "bias"))))

    def _solution(self, record: dict[str, Any]) -> Solution:
        require(field(record, "status") in get_args(Status), "a solution has an unknown status")
        return Solution(
            alpha=self.array(record, "alpha"),
            multipliers=self.array(record, "multipliers", (None,)),
            objective=float(self.value(field(record, "objective"))),
            iterations=field(record, "iterations", int),
            status=record["status"],
            gradient=self.array(record, "gradient") if "gradient" in record else None,
        )

    def _component(self, record: dict[str, Any]) -> Component:
        key = field(record, "kind", str), field(record, "name", str)
        require(key in self._plugins, f"the {key[0]} {key[1]!r} is not among its plugins")
        entry, params = self._plugins[key], field(record, "params", dict)
        for name in params:
            require(name in parameter_defaults(entry.cls), f"the installed {key[0]} {key[1]!r} takes no {name!r}")
        component = entry.cls(**{name: self.value(value) for name, value in params.items()})
        slots = _slots(entry.cls)
        for name, stored in field(record, "state", dict).items():
            hides_code = name.startswith("__") or inspect.isfunction(inspect.getattr_static(entry.cls, name, None))
            require(not hides_code, f"the state of {key[1]!r} would replace its {name}")
            if name in slots:
                object.__setattr__(component, name, self.value(stored))
            else:
                vars(component)[name] = self.value(stored)
        try:
            component.validate()
        except InputError as error:
            require(False, f"in the {key[0]} {key[1]!r}, {str(error).rstrip('.')}")
        return component
