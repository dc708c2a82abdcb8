"""The graph's inputs, and their way to an encoded row: imputation, scaling and 0/1 columns for the categories."""

from collections.abc import Mapping

import numpy as np

import mcframe
from mcframe_onnx.graph import DOUBLE, TEXT, Graph

#: The one input of a model whose columns are numbers without names.
MATRIX = "X"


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
