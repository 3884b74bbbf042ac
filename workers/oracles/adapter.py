"""The reference as a runtime adapter, so that it runs in a probe like any other runtime."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import onnx.version_converter
import onnxruntime

from workers.graph.dag import Dag
from workers.graph.precision import HALVES, widen
from workers.graph.rounding import add_rounding

BF16_OPSET = 13


def load(model_path: str, options: dict[str, Any]) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """Options: `tensors` to give in place of the outputs; `rounding` and `draw` to simulate."""
    folder = Path(model_path).parent
    model = onnx.load(model_path, format="protobuf", load_external_data=False)
    narrow_inputs = {
        value.name: onnx.helper.tensor_dtype_to_np_dtype(element)
        for value in model.graph.input
        if (element := value.type.tensor_type.elem_type) in HALVES
    }
    if model.functions:
        model = onnx.inliner.inline_local_functions(model)
    if tensors := options.get("tensors"):
        model = _giving(model, tensors)
    widen(model, folder)
    if half := options.get("rounding"):
        if half == "bf16" and any(
            not each.domain and each.version < BF16_OPSET for each in model.opset_import
        ):
            model = onnx.version_converter.convert_version(model, BF16_OPSET)
        add_rounding(model, _floats(model, folder), half, options.get("draw", 0))

    session = _open(model, folder)
    names = [value.name for value in session.get_outputs()]
    wanted = {value.name for value in model.graph.input}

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


def _giving(model: onnx.ModelProto, tensors: Sequence[str]) -> onnx.ModelProto:
    dag = Dag(model)
    return dag.cut(dag.ancestors(tensors), tensors)


def _floats(model: onnx.ModelProto, folder: Path) -> set[str]:
    """The fp32 tensors. ONNX Runtime is asked, since it also knows its own operators' types."""
    graph = model.graph
    count, declared = len(graph.output), {value.name for value in graph.output}
    inner = [name for node in graph.node for name in node.output if name and name not in declared]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
    session = _open(model, folder)
    del graph.output[count:]
    values = (*session.get_inputs(), *session.get_outputs())
    return {value.name for value in values if value.type == "tensor(float)"} | {
        tensor.name for tensor in graph.initializer if tensor.data_type == onnx.TensorProto.FLOAT
    }


def _open(model: onnx.ModelProto, folder: Path) -> Any:
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.log_severity_level = 3
    settings.enable_mem_pattern = False
    for key, value in {
        "session.model_external_initializers_file_folder_path": str(folder),
        "session.disable_prepacking": "1",  # It would copy every weight, for a single run.
        "session.intra_op.allow_spinning": "0",
    }.items():
        settings.add_session_config_entry(key, value)
    return onnxruntime.InferenceSession(
        model.SerializeToString(), settings, ["CPUExecutionProvider"]
    )
