"""Building an ONNX graph one operator at a time. A value in the graph is known by its name."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

DOUBLE, INTEGER, TEXT = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.STRING
#: The name of the first dimension of every input and output.
ROWS = "rows"


class Graph:
    """The nodes, constants, inputs and outputs so far. ``reserved`` are the names that its inputs will have."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.nodes, self.constants, self.inputs, self.outputs = (list[Any]() for _ in range(4))
        self._taken, self._numbers = set(reserved), itertools.count()
        #: The size of the constants.
        self.n_bytes = 0
        #: Whether it splits text, which only onnxruntime's own operator can.
        self.has_tokens = False
        #: The types of what is looked up. Older versions of onnx infer none after that operator, and crash without.
        self.key_types: dict[str, Any] = {}

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """Add a node, and return its result. An operand that is not a name becomes a constant."""
        names = [one if isinstance(one, str) else self.constant(one) for one in operands]
        result = self._new_name(f"{operator}_{next(self._numbers)}")
        # onnxruntime 1.19 to 1.21 refuse some graphs whose nodes have no names.
        self.nodes.append(helper.make_node(operator, names, [result], name=result, **attributes))
        return result

    def several(self, operator: str, count: int, *operands: str, **attributes: Any) -> list[str]:
        """Add a node that has so many results."""
        self(operator, *operands, **attributes)
        self.nodes[-1].output.extend(self._new_name(f"result_{next(self._numbers)}") for _ in range(count - 1))
        return list(self.nodes[-1].output)

    def tokens(self, texts: str, pattern: str, pad: str, count: int | None = None) -> str:
        """Return the matches of a pattern in a column of texts: so many a row, or as many as the longest has."""
        self.has_tokens, options = True, {"mark": 0, "mincharnum": 1, "pad_value": pad, "tokenexp": pattern}
        flat = self("Concat", self("Squeeze", texts, [1]), np.array([""]), axis=0)  # The operator needs a row.
        found = self.columns(self("Tokenizer", flat, domain="com.microsoft", **options), 0, -1, axis=0)
        padding = self("Expand", np.array([[pad] * (count or 1)]), self("Shape", texts))
        found = self("Concat", found, padding, axis=1)
        return found if count is None else self.columns(found, 0, count)

    def look_up(self, keys: str, table: Mapping[Any, int], default: int = -1) -> str:
        """Return the number that a table has for each text or integer."""
        kind, of_keys = ("keys_strings", TEXT) if isinstance(next(iter(table)), str) else ("keys_int64s", INTEGER)
        self.key_types[keys] = helper.make_tensor_value_info(keys, of_keys, None)
        lookup = {kind: list(table), "values_int64s": list(table.values()), "default_int64": default}
        return self("LabelEncoder", keys, domain="ai.onnx.ml", **lookup)

    def constant(self, value: Any) -> str:
        """Add an array, of doubles, integers or text. Of a matrix that is mostly zeros, only the rest is stored."""
        array, name = np.asarray(value), self._new_name(f"constant_{next(self._numbers)}")
        if array.ndim == 2 and array.dtype.kind == "f" and array.size > 3 * np.count_nonzero(array) + 100:
            cells = np.flatnonzero(array)
            flat = self("ScatterElements", self("Expand", 0.0, [array.size]), cells, array.ravel()[cells])
            return self("Reshape", flat, array.shape)
        array = array.astype({"f": float, "i": np.int64, "u": np.int64, "b": bool}.get(array.dtype.kind, object))
        self.constants.append(numpy_helper.from_array(array, name))
        self.n_bytes += array.nbytes
        return name

    def add_input(self, name: str, kind: int, width: int) -> str:
        """Declare an input with so many columns."""
        self.inputs.append(helper.make_tensor_value_info(name, kind, [ROWS, width]))
        return name

    def add_output(self, name: str, value: str, kind: int, shape: Sequence[int] = ()) -> None:
        """Declare an output. Its name gets underscores if a column has it."""
        name = self._new_name(name)
        self.nodes.append(helper.make_node("Identity", [value], [name], name=name))
        self.outputs.append(helper.make_tensor_value_info(name, kind, [ROWS, *shape]))

    def columns(self, value: str, start: int, end: int, axis: int = 1) -> str:
        """Return a run of positions along an axis."""
        return self("Slice", value, [start], [end], [axis])

    def sum(self, value: str, axis: int, keep: bool = False) -> str:
        """Sum along an axis."""
        return self("ReduceSum", value, [axis], keepdims=int(keep))

    def city_block(self, left: str, right: np.ndarray, caps: np.ndarray, zeros: str) -> str:
        """Return Σ min(|left − right|, cap) along the first axis, a step at a time, so that no cube is ever held."""
        total, x, y, cap, *results = (self._new_name(f"step_{next(self._numbers)}") for _ in range(8))
        steps = ("Sub", [x, y]), ("Abs", results[:1]), ("Min", [results[1], cap]), ("Add", [total, results[2]])
        nodes = [helper.make_node(*step, [name], name=name) for step, name in zip(steps, results, strict=True)]
        inputs = [helper.make_tensor_value_info(one, DOUBLE, None) for one in (total, x, y, cap)]
        output = helper.make_tensor_value_info(results[3], DOUBLE, [None, None])  # Older runtimes need its rank.
        return self(
            "Scan", zeros, left, right, caps, body=helper.make_graph(nodes, total, inputs, [output]), num_scan_inputs=3
        )

    def _new_name(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        return name
