"""The whole ONNX model: its inputs and their encoding, then the machines, the rule and the outputs."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import helper

import mcframe
from mcframe_onnx import dates
from mcframe_onnx.graph import DOUBLE, TEXT, Graph
from mcframe_onnx.machines import MOST_BYTES, refusal
from mcframe_onnx.rules import RULES
from mcframe_onnx.text import encoded

#: The one input of a model whose columns are numbers without names.
MATRIX = "X"
#: The oldest that can strip the blanks around a text.
_OPERATOR_SETS, _FILE_VERSION = {"": 20, "ai.onnx.ml": 3}, 9
_OWN_OF_RUNTIME = "com.microsoft", 1


def input_names(model: mcframe.ModelDescription) -> list[str]:
    """Return the name of each input."""
    return list(model.names) if model.is_named or model.categories or model.dates or model.texts else [MATRIX]


def encoded_rows(graph: Graph, model: mcframe.ModelDescription) -> str:
    """Declare the inputs, and return the matrix that the machines take."""
    rows = _joined_columns(graph, model)
    return rows if model.metric is None else graph("MatMul", rows, model.metric)


def _joined_columns(graph: Graph, model: mcframe.ModelDescription) -> str:
    if not (model.is_named or model.categories or model.dates or model.texts):
        values = _marked(graph, model, graph.add_input(MATRIX, DOUBLE, model.width - 2 * len(model.cycles)))
    else:
        written = {*model.categories, *model.dates, *(text.position for text in model.texts)}
        names = [graph.add_input(name, TEXT if j in written else DOUBLE, 1) for j, name in enumerate(model.names)]
        numbers = [
            dates.parsed(graph, names[j], *model.dates[j]) if j in model.dates else _marked(graph, model, names[j])
            for j in model.numeric.tolist()
        ]
        values = graph("Concat", *numbers, axis=1) if numbers else ""
    parts = [_scaled(graph, model, values)] if values else []
    parts += [
        _indicators(graph, model.names[position], texts)
        for position, texts in sorted(model.categories.items())
        if texts
    ]
    if places := [(model.numeric.tolist().index(position), period, day) for position, period, day in model.cycles]:
        parts.append(dates.cycles(graph, [(graph.columns(values, j, j + 1), period, day) for j, period, day in places]))
    parts += [encoded(graph, model.names[text.position], text) for text in model.texts if any(map(len, text.terms))]
    return graph("Concat", *parts, axis=1) if parts[1:] else parts[0]


def _marked(graph: Graph, model: mcframe.ModelDescription, values: str) -> str:
    for mark in model.missing:
        values = graph("Where", graph("Equal", values, mark), np.nan, values)
    return values


def _scaled(graph: Graph, model: mcframe.ModelDescription, values: str) -> str:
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
    # A split into one part strips the blanks, with which databases pad a field. It gives no part if all are blank.
    parts = graph("Squeeze", graph.several("StringSplit", 2, name, maxsplit=0)[0], [1])
    blank = graph("Expand", np.array([[""]]), graph("Shape", name))
    marked = graph.look_up(graph.columns(graph("Concat", parts, blank, axis=1), 0, 1), columns)
    return graph("Cast", graph("Equal", marked, sorted(set(columns.values()))), to=DOUBLE)


def serialised(model: mcframe.ModelDescription) -> bytes:
    """Return the content of the file."""
    if model.rule not in RULES:
        raise refusal(f"the strategy {model.strategy}, whose rule is {model.rule!r}: use another, such as max-wins")
    graph, classes = Graph(input_names(model)), np.array(model.classes.tolist())
    rows = encoded_rows(graph, model)
    answer = RULES[model.rule](graph, rows, classes.size, model.values)
    if model.costs is not None and answer.probabilities:
        # A tie goes to the likelier class.
        costs = model.costs - 1e-12 * np.abs(model.costs).max() * np.eye(classes.size)
        answer = answer._replace(best=graph("ArgMin", graph("MatMul", answer.probabilities, costs), axis=1, keepdims=0))
    zero_or_nan = graph("Mul", graph.sum(rows, 1), 0.0)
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
        helper.make_graph(
            graph.nodes,
            model.strategy,
            graph.inputs,
            graph.outputs,
            graph.constants,
            value_info=list(graph.key_types.values()),
        ),
        opset_imports=[
            helper.make_opsetid(*pair) for pair in (*_OPERATOR_SETS.items(), *[_OWN_OF_RUNTIME] * graph.has_tokens)
        ],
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
