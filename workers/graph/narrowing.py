"""Converts an fp32 model to fp16 with ONNX Runtime's converter. Its interface stays as it is."""

from pathlib import Path

import numpy as np
import onnx
from onnxruntime.transformers.float16 import DEFAULT_OP_BLOCK_LIST, convert_float_to_float16

from workers.graph.files import read_graph
from workers.graph.model_files import ModelFiles
from workers.graph.operators import all_nodes

# At most opsets these take no fp16.
_QUANTISING = ("QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear")


def save_in_fp16(files: ModelFiles, folder: Path, weights: str) -> Path:
    """If the model has weight files, the new one has one, of this name."""
    model = read_graph(files.graph)
    _write_constants_as_tensors(model.graph)
    # The converter needs each tensor's type, and inference cannot take a model of over 2 GB.
    model = onnx.shape_inference.infer_shapes(model)
    onnx.load_external_data_for_model(model, str(files.graph.parent))
    narrow = convert_float_to_float16(
        model,
        keep_io_types=True,
        disable_shape_infer=True,
        op_block_list=[*DEFAULT_OP_BLOCK_LIST, *_QUANTISING],
    )
    path = folder / "fp16.onnx"
    onnx.save(narrow, path, save_as_external_data=bool(files.weights), location=weights)
    return path


def _write_constants_as_tensors(graph: onnx.GraphProto) -> None:
    """The converter passes over those that are written as plain numbers."""
    for attribute in (each for node in all_nodes(graph) for each in node.attribute):
        if attribute.name in ("value_float", "value_floats"):
            numbers = np.array(onnx.helper.get_attribute_value(attribute), np.float32)
            tensor = onnx.numpy_helper.from_array(numbers)
            attribute.CopyFrom(onnx.helper.make_attribute("value", tensor))
