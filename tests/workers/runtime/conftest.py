import contextlib

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

from ulpgate.config.sections import Target
from workers.host.workspace import Workspace
from workers.runtime.probe_client import ProbeClient

MODEL = """
<ir_version: 8, opset_import: ["": 17]>
affine (float[4, 8] x) => (float[4, 1] y) <int64[1] axes = {1}> {
    product = MatMul(x, w)
    biased = Add(product, b)
    y = ReduceSum(biased, axes)
}
"""


@pytest.fixture
def model(tmp_path):
    """Each output is 72 when every input is 1."""
    proto = onnx.parser.parse_model(MODEL)
    for name, shape in {"w": (8, 8), "b": (8,)}.items():
        proto.graph.initializer.append(numpy_helper.from_array(np.ones(shape, "f"), name))
    onnx.save(proto, tmp_path / "affine.onnx")
    return tmp_path / "affine.onnx"


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda **target: stack.enter_context(
            ProbeClient(Workspace(tmp_path), Target(**target), timeout=60)
        )


@pytest.fixture
def run_on_ones(tmp_path):
    def run(remote):
        np.savez(tmp_path / "x.npz", x=np.ones((4, 8), "f"))
        remote.ask("run", inputs=str(tmp_path / "x.npz"), outputs=str(tmp_path / "y.npz"))
        with np.load(tmp_path / "y.npz") as outputs:
            return outputs["arr_0"].ravel().tolist()

    return run
