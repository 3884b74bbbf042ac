import subprocess
import sys

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from ulpgate.errors import InputError
from workers.graph.convert import to_ir, to_proto
from workers.graph.cutting import Cutter


def parse(text):
    header = '<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 1]>'
    return onnx.parser.parse_model(f"{header} graph {text}")


def test_maps_and_sparse_tensors_survive_the_round_trip():
    model = parse("""(float[1,2] x) => (seq(map(string, float)) y) {
        scores = Sum(x, w, c)
        y = ai.onnx.ml.ZipMap<classlabels_strings = ["cat", "dog"]>(scores)
    }""")
    values, indices = np.ones(1, np.float32), np.zeros(1, np.int64)
    sparse = helper.make_sparse_tensor(
        numpy_helper.from_array(values, "w"), numpy_helper.from_array(indices), [2]
    )
    model.graph.sparse_initializer.append(sparse)
    model.graph.node.insert(0, helper.make_node("Constant", [], ["c"], sparse_value=sparse))
    before = model.SerializeToString()

    session = onnxruntime.InferenceSession(to_proto(to_ir(model)).SerializeToString())
    assert session.run(None, {"x": np.zeros((1, 2), np.float32)}) == [[{"cat": 2, "dog": 0}]]
    assert model.SerializeToString() == before


def test_a_tensor_that_a_branch_reads_from_outside_becomes_an_input():
    cutter = Cutter(
        parse("""(float[2] x, bool flag) => (float[2] y) {
            outer = Sin(x)
            y = If(flag) <
                then_branch = a () => (float[2] p) { p = Neg(outer) },
                else_branch = b () => (float[2] q) { q = Abs(outer) }
            >
        }""")
    )
    piece = cutter.model(cutter.computing(["y"], given={"outer"}), {})
    onnx.checker.check_model(piece)
    assert [value.name for value in piece.graph.input] == ["flag", "outer"]


def test_a_tensor_with_two_producers_is_an_input_error():
    with pytest.raises(InputError, match="not valid ONNX"):
        to_ir(parse("(float[2] x) => (float[2] y) { y = Sin(x)  y = Cos(x) }"))


def test_the_reference_starts_without_sympy():
    script = "import sys, workers.oracles.adapter; sys.exit('sympy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
