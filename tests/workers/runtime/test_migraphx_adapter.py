"""MIGraphX needs an AMD GPU, so the adapter meets a stand-in with its binding's signatures."""

import pytest

from workers.host.failures import NoSignalError

STAND_IN = """
from unittest.mock import Mock

LISTING = '''module: "main"
@0 = check_context::migraphx::gpu::context -> float_type, {}, {}
x = @param:x -> float_type, {4, 8}, {8, 1}
@2 = hip::copy_to_gpu(x,@1) -> float_type, {4, 8}, {8, 1}
@3 = gpu::gemm[alpha=1,beta=0](@2,@1) -> float_type, {4, 8}, {8, 1}
@4 = gpu::code_object[code_object=4760,symbol_name=add_reduce_sum_kernel,global=64,](@3)
@5 = @return(@4)'''

def get_target(name):
    if not HAS_GPU:
        raise RuntimeError("device_name.cpp:51: get_device_id: No device")

class program:
    get_main_module = Mock()
    def compile(self, t, offload_copy=True, fast_math=True, exhaustive_tune=False):
        print("compiled", offload_copy, fast_math)
    def get_parameter_shapes(self): return {"x": [4, 8], "main:#output_0": [4]}
    def run(self, params):
        output = params["main:#output_0"]
        pending.append(lambda: setattr(output, "data", params["x"].data.sum(1)))
        return [output]
    def __repr__(self): return LISTING

pending, argument = [], lambda array: array

def shape(**settings): pass
def allocate_gpu(s): return Mock(data=None)
def to_gpu(arg): return Mock(data=arg)
def from_gpu(arg): return memoryview(arg.data)
def gpu_sync(): pending.pop()()

def parse_onnx(filename, map_input_dims):
    print("parsed", map_input_dims)
    return program()
"""


def test_a_shape_is_compiled_once_and_its_kernels_are_named(start, model, run_on_ones, tmp_path):
    (tmp_path / "migraphx.py").write_text(STAND_IN + "HAS_GPU = True")
    remote = start(runtime="migraphx", options={"fast_math": False})
    remote.load(model, describe=True)
    assert run_on_ones(remote) == run_on_ones(remote) == [8] * 4
    assert remote.log.splitlines()[1:] == ["parsed {'x': [4, 8]}", "compiled False False"]
    assert remote.ask("describe")["kernels"] == {"gemm": 1, "add_reduce_sum_kernel": 1}


def test_no_gpu_gives_no_signal(start, model, tmp_path):
    (tmp_path / "migraphx.py").write_text(STAND_IN + "HAS_GPU = False")
    with pytest.raises(NoSignalError, match="MIGraphX has no GPU"):
        start(runtime="migraphx").load(model)
