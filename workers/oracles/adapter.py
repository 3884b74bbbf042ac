"""The reference as a runtime adapter, so that it runs in a probe like any other runtime."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from workers.graph.convert import to_proto
from workers.graph.cutting import expose
from workers.graph.library import ir
from workers.graph.precision import HALVES
from workers.graph.rounding import with_rounding
from workers.graph.staging import is_large
from workers.graph.widening import widened

gc.freeze()  # Building a graph triggers collections, which need not scan the libraries.


def load(model_path: str, options: dict[str, Any]) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """Options: `tensors` to give in place of the outputs; `rounding` and `draw` to simulate."""
    path = Path(model_path)
    proto = onnx.load(path, format="protobuf", load_external_data=False)
    narrow_inputs = {
        value.name: onnx.helper.tensor_dtype_to_np_dtype(element)
        for value in proto.graph.input
        if (element := value.type.tensor_type.elem_type) in HALVES
    }
    model = widened(proto, path.parent)
    if tensors := options.get("tensors"):
        expose(model, tensors)
    if half := options.get("rounding"):
        model = with_rounding(model, half, options.get("draw", 0), lambda m: _floats(m, path))

    session = _open(model, path)
    names = [value.name for value in session.get_outputs()]
    wanted = {value.name for value in model.graph.inputs}
    if is_large(path):
        del model, proto
        gc.collect()  # An onnx-ir graph has cycles, which would keep the weights in memory.

    def run(inputs: dict[str, Any]) -> dict[str, Any]:
        feed = {
            name: array.view(narrow_inputs[name]).astype(np.float32)
            if name in narrow_inputs
            else array
            for name, array in inputs.items()
            if name in wanted
        }
        answers = zip(names, session.run(None, feed), strict=True)
        return {name: value for name, value in answers if isinstance(value, np.ndarray)}

    return run


def _floats(model: ir.Model, path: Path) -> list[str]:
    """The fp32 inputs and outputs. Only ONNX Runtime knows the types of its own operators."""
    session = _open(model, path)
    values = (*session.get_inputs(), *session.get_outputs())
    return [value.name for value in values if value.type == "tensor(float)"]


def _open(model: ir.Model, path: Path) -> Any:
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.log_severity_level = 3
    settings.enable_mem_pattern = False
    for key, value in {
        "session.model_external_initializers_file_folder_path": str(path.parent),
        "session.disable_prepacking": "1",  # It would copy every weight, for a single run.
        "session.intra_op.allow_spinning": "0",
    }.items():
        settings.add_session_config_entry(key, value)
    content = to_proto(model).SerializeToString()
    return onnxruntime.InferenceSession(content, settings, ["CPUExecutionProvider"])
