"""Export to ONNX. The package onnx is imported only when a model is exported."""

import importlib.util

import mcframe

__all__ = ["Onnx"]


class Onnx(mcframe.Exporter):
    """One ONNX graph from the raw columns to labels and probabilities, in standard operators and double precision."""

    suffixes = (".onnx",)
    takes_any_scaling = takes_any_model = True

    def files(self, model: mcframe.ModelDescription) -> dict[str, bytes]:
        if importlib.util.find_spec("onnx") is None:
            raise mcframe.InputError("Export to ONNX needs the package onnx: pip install 'mcframe[onnx]'.")
        from mcframe_onnx.model import serialised

        return {"": serialised(model)}


@mcframe.hookimpl
def mcframe_exporters() -> dict[str, type]:
    return {"onnx": Onnx}
