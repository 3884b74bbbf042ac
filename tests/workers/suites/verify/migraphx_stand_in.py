"""MIGraphX's Python module, fusing a reduce where its source at 8451c452 would.

ONNX Runtime gives the answers. Only a chain of a product, elementwise operators and one reduce is
modelled, and a rewrite of its types is not.
"""

import math
import os
from unittest.mock import Mock

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto

DEVICE = "gfx1100"
SPLIT_SIZE = 65280  # fuse_pointwise_reduce.hpp
SPLIT_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16)  # split_reduce.cpp
HAS_F32_ATOMICS = ("gfx11", "gfx12", "gfx950", "gfx94", "gfx90a", "gfx908")  # fuse_mlir.cpp
HAS_F16_ATOMICS = HAS_F32_ATOMICS[1:]

get_target = shape = allocate_gpu = gpu_sync = Mock()
argument = to_gpu = from_gpu = np.asarray


class program:  # noqa: N801
    get_main_module = Mock()

    def __init__(self, path=None):
        self.path, self.kernels = path, []

    def compile(self, target, **options):
        if self.path:
            self.session = onnxruntime.InferenceSession(self.path)
            self.kernels = _kernels(onnx.shape_inference.infer_shapes(onnx.load(self.path)).graph)

    def get_parameter_names(self):
        return list(self.get_parameter_shapes())

    def get_parameter_shapes(self):
        return {each.name: each.shape for each in self.session.get_inputs()}

    def run(self, parameters):
        return self.session.run(None, parameters)

    def __repr__(self):
        lines = (f"@1 = gpu::code_object[code_object=1,symbol_name={k},]" for k in self.kernels)
        return "\n".join(lines)


def parse_onnx(path, map_input_dims):
    return program(path)


def _kernels(graph):
    types = {v.name: v.type.tensor_type for v in (*graph.input, *graph.value_info, *graph.output)}
    [product] = [node for node in graph.node if node.op_type in ("MatMul", "Conv")]
    [reduce] = [node for node in graph.node if node.op_type.startswith("Reduce")]
    weights = next(each for each in graph.initializer if each.name == product.input[1])
    name = "mlir_dot" if product.op_type == "MatMul" else "mlir_convolution"
    # `is_mlir_conv`: only Navi takes a filter that suits Winograd from MIOpen.
    is_navi = DEVICE.startswith(("gfx11", "gfx12"))
    if product.op_type == "Conv" and weights.dims[3] % 3 == 0 and not is_navi:
        return ["convolution", "reduce_sum_kernel"]

    before, after = types[reduce.input[0]], types[reduce.output[0]]
    has_atomics = HAS_F16_ATOMICS if before.elem_type == TensorProto.FLOAT16 else HAS_F32_ATOMICS
    split_size = int(os.environ.get("MIGRAPHX_SPLIT_REDUCE_SIZE") or SPLIT_SIZE)
    fuses = (
        os.environ.get("MIGRAPHX_ENABLE_MLIR_REDUCE_FUSION") == "1"
        and reduce.op_type in ("ReduceSum", "ReduceMean")
        and _elements(before) // _elements(after) >= split_size
        and before.elem_type in SPLIT_TYPES
        and DEVICE.startswith(has_atomics)
    )
    return [f"{name}_reduce_sum"] if fuses else [name, "reduce_sum_kernel"]


def _elements(tensor):
    return math.prod(each.dim_value for each in tensor.shape.dim)
