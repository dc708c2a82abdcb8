"""The whole ONNX model: its inputs and their encoding, then the machines, the rule and the outputs."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import helper

import mcframe
from mcframe_onnx.graph import DOUBLE, TEXT, Graph
from mcframe_onnx.machines import MOST_BYTES, refusal
from mcframe_onnx.rules import RULES

#: The one input of a model whose columns are numbers without names.
MATRIX = "X"
#: Old enough for any runtime of the last years.
_OPERATOR_SETS, _FILE_VERSION = {"": 17, "ai.onnx.ml": 3}, 8


def input_names(model: mcframe.ModelDescription) -> list[str]:
    """Return the name of each input."""
    return list(model.names) if model.is_named or model.categories else [MATRIX]


def encoded_rows(graph: Graph, model: mcframe.ModelDescription) -> str:
    """Declare the inputs, and return the matrix that the machines take."""
    rows = _joined_columns(graph, model)
    return rows if model.metric is None else graph("MatMul", rows, model.metric)


def _joined_columns(graph: Graph, model: mcframe.ModelDescription) -> str:
    if not (model.is_named or model.categories):
        return _scaled(graph, model, graph.add_input(MATRIX, DOUBLE, model.width))
    for position, name in enumerate(model.names):
        graph.add_input(name, TEXT if position in model.categories else DOUBLE, 1)
    numbers = [model.names[position] for position in model.numeric]
    parts = [_scaled(graph, model, graph("Concat", *numbers, axis=1))] if numbers else []
    parts += [
        _indicators(graph, model.names[position], texts)
        for position, texts in sorted(model.categories.items())
        if texts
    ]
    return graph("Concat", *parts, axis=1)


def _scaled(graph: Graph, model: mcframe.ModelDescription, values: str) -> str:
    for mark in model.missing:
        values = graph("Where", graph("Equal", values, mark), np.nan, values)
    if not np.isnan(model.fill).all():
        values = graph("Where", graph("Equal", values, values), values, model.fill)
    if model.shift.any() or (model.factor != 1).any():
        values = graph("Mul", graph("Sub", values, model.shift), model.factor)
    if model.squashing is not None:
        bend, shift, factor = model.squashing
        bent = graph("Mul", values, bend)
        values = graph("Div", values, graph("Sqrt", graph("Add", graph("Mul", bent, bent), 1.0)))
        values = graph("Mul", graph("Sub", values, shift), factor)
    return values


def _indicators(graph: Graph, name: str, columns: Mapping[str, int]) -> str:
    lookup = {"keys_strings": list(columns), "values_int64s": list(columns.values()), "default_int64": -1}
    marked = graph("LabelEncoder", name, domain="ai.onnx.ml", **lookup)
    return graph("Cast", graph("Equal", marked, sorted(set(columns.values()))), to=DOUBLE)


def serialised(model: mcframe.ModelDescription) -> bytes:
    """Return the content of the file."""
    if model.rule not in RULES:
        raise refusal(f"the strategy {model.strategy}, whose rule is {model.rule!r}: use another, such as max-wins")
    graph, classes = Graph(input_names(model)), np.array(model.classes.tolist())
    rows = encoded_rows(graph, model)
    answer = RULES[model.rule](graph, rows, classes.size, model.values)
    zero_or_nan = graph.sum(graph("Mul", rows, 0.0), 1)
    best = graph("Where", graph("Equal", zero_or_nan, 0.0), answer.best, classes.size)
    labels = graph.constant(_with_no_class(classes))
    graph.add_output("label", graph("Gather", labels, best), graph.constants[-1].data_type)
    if answer.probabilities is not None:
        probabilities = graph("Add", answer.probabilities, graph("Unsqueeze", zero_or_nan, [1]))
        graph.add_output("probabilities", probabilities, DOUBLE, [classes.size])
    if graph.n_bytes > MOST_BYTES:
        raise refusal(
            f"a model of {graph.n_bytes / 1e9:.1f} GB, since a file holds at most 2 GB: train one with fewer vectors"
        )
    whole = helper.make_model(
        helper.make_graph(graph.nodes, model.strategy, graph.inputs, graph.outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*pair) for pair in _OPERATOR_SETS.items()],
        ir_version=_FILE_VERSION,
        producer_name="mcframe",
        producer_version=mcframe.__version__,
    )
    helper.set_model_props(whole, {"classes": json.dumps(classes.tolist())})
    return whole.SerializeToString()


def _with_no_class(classes: np.ndarray) -> np.ndarray:
    """Append the label of a row that is not finite. Where none is free, such a row's index is an error at run time."""
    kind = classes.dtype.kind
    spare: Any = min(classes.min(), 0) - 1 if kind == "i" else {"f": np.nan, "U": ""}.get(kind, classes[0])
    return classes if spare in classes else np.append(classes, spare)
