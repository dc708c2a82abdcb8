"""The whole ONNX model: inputs, encoding, machines, rule and outputs."""

import json
from typing import Any

import numpy as np
from onnx import helper

import mcframe
from mcframe_onnx.columns import encoded_rows, input_names
from mcframe_onnx.graph import DOUBLE, Graph
from mcframe_onnx.machines import MOST_BYTES, refusal
from mcframe_onnx.rules import RULES

#: Old enough for any runtime of the last years.
_OPERATOR_SETS, _FILE_VERSION = {"": 17, "ai.onnx.ml": 3}, 8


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
