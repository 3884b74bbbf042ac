"""Moves a model's weights to files in a scratch folder, so that each piece of it is small."""

import gc
import math
import shutil
from pathlib import Path

import onnx
from onnx.external_data_helper import load_external_data_for_tensor

from workers.graph.convert import to_ir, to_proto
from workers.graph.files import LARGE_MODEL, external_tensors, read_graph, weight_files
from workers.graph.library import ir

PAGE = 4096
MOVED_WEIGHTS = "ulpgate-moved.weights"


def is_large(path: Path) -> bool:
    return path.stat().st_size > LARGE_MODEL


def stage(path: Path, folder: Path) -> onnx.ModelProto:
    """Put a model's weights in the folder, and return a model that finds them there."""
    model = read_graph(path)
    # Runtimes refuse weights behind a symbolic link, and onnx those with a hard link.
    for name in weight_files(model, path):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path.parent / name, folder / name)
    if is_large(path):
        model = _move_weights_out(to_ir(model), folder)
        gc.collect()  # An onnx-ir graph has cycles, which would keep the weights in memory.
    return model


def external_bytes(model: onnx.ModelProto) -> int:
    """How much the model reads from weight files."""
    dtype = onnx.helper.tensor_dtype_to_np_dtype
    return sum(
        int(place.get("length", math.prod(tensor.dims) * dtype(tensor.data_type).itemsize))
        for tensor, place in external_tensors(model)
    )


def with_weights_inside(
    model: onnx.ModelProto, folder: Path, only: str | None = None
) -> onnx.ModelProto:
    """A copy that needs no weight files or, with `only`, does not need that one."""
    copy = onnx.load_model_from_string(model.SerializeToString())
    for tensor, place in list(external_tensors(copy)):
        if only in (None, place["location"]):
            load_external_data_for_tensor(tensor, str(folder))
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
    return copy


def _move_weights_out(model: ir.Model, folder: Path) -> onnx.ModelProto:
    """A tensor whose data does not match its shape stays, for the runtime to report."""
    inline = {
        name: tensor
        for name, tensor in model.graph.initializers.tensor_items()
        if isinstance(tensor, ir.TensorProtoTensor) and tensor.dtype
        if PAGE <= tensor.nbytes == len(tensor.raw.raw_data)
    }
    moved = ir.external_data.convert_tensors_to_external(
        list(inline.values()), folder, MOVED_WEIGHTS, alignment=PAGE, align_threshold=0
    )
    for name, tensor in zip(inline, moved, strict=True):
        model.graph.initializers[name].const_value = tensor
    return to_proto(model)
