"""The options that a target's adapter gets with a model."""

from collections.abc import Callable
from typing import Any

import onnx

from ulpgate.config.command_line import COMMAND_LINE, CommandLine, parsed
from ulpgate.config.sections import Target
from workers.graph.arrays import is_narrow
from workers.graph.files import fed_inputs


def adapter_options(target: Target, model: Callable[[], onnx.ModelProto]) -> dict[str, Any]:
    """The probe cannot read ONNX, so a command line is also told the model's interface."""
    if target.runtime != COMMAND_LINE:
        return {**target.options, "provider": target.provider}
    settings, graph = CommandLine.model_validate(target.options), model().graph
    return settings.model_dump() | {
        "provider": target.provider,
        "compile": [parsed(template) for template in settings.compile],
        "run": [parsed(template) for template in settings.run],
        "graph": graph.name,
        "inputs": [_tensor(value) for value in fed_inputs(graph)],
        "outputs": [_tensor(value) for value in graph.output],
    }


def _tensor(value: onnx.ValueInfoProto) -> dict[str, Any]:
    """Its `dtype` and `dims` are None where the graph does not state them."""
    tensor = value.type.tensor_type
    is_tensor = value.type.WhichOneof("value") in ("tensor_type", None)
    dims = [it.dim_value if it.HasField("dim_value") else it.dim_param for it in tensor.shape.dim]
    known = {
        "name": value.name,
        "is_numeric": is_tensor and tensor.elem_type != onnx.TensorProto.STRING,
        "dims": dims if tensor.HasField("shape") else None,
    }
    if tensor.elem_type not in onnx.helper.get_all_tensor_dtypes():
        return known | {"dtype": None, "type": ""}
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    short = dtype.name.replace("float", "f").replace("uint", "u").replace("int", "i")
    return known | {
        "dtype": f"V{dtype.itemsize}" if is_narrow(dtype) else dtype.str,
        "type": "i1" if short == "bool" else short,
    }
