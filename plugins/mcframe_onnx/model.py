"""The whole ONNX model: inputs, encoding, machines, rule and outputs."""

import json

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
    answer = RULES[model.rule](graph, encoded_rows(graph, model), classes.size, model.values)
    labels = graph.constant(classes)
    graph.add_output("label", graph("Gather", labels, answer.best), graph.constants[-1].data_type)
    if answer.probabilities is not None:
        graph.add_output("probabilities", answer.probabilities, DOUBLE, [classes.size])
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
