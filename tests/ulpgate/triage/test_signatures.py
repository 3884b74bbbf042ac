"""A signature is the same for one fault and differs between two; figures are kept beside it."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

from ulpgate.triage import triage

SAME = [
    ("RuntimeError: CUDA out of memory. Tried to allocate {}", "2.00 GiB", "590.5 MiB"),
    ("Memory access fault by GPU {}", "node-1 on address 0x7f", "node-4 on address 0x55c0"),
    ("{}: error: no member named 'rank'", "/a/b/x.cpp:1:2", "/tmp/q7/x.cpp:90:14"),
    ("Could not find an implementation for Erf(13) node with name {}", "'act'", "'/h.0/Erf_3'"),
    ("Non-zero status code returned while running Add node. Name:{} Status", "'sum'", "'a/b'"),
    ("Load model from {} failed:Protobuf parsing failed.", "bert.onnx", "C:\\m\\gpt2.onnx"),
    ("ValueError: bad shape {}", "[1, 3]", "[8,3,224,224]"),
    (
        "{} ERROR worker 1: lost the lease",
        "2026-01-05 10:00:00,1 pid=7",
        "2027-11-30 23:59:59,9 pid=81",
    ),
    ("AssertionError: <Pool object at {}> is closed", "0x7f01ab", "0x55ffee"),
    ("Check failed: {}", "/src/a/lib.h:12 n > 0", "/ci/b/lib.h:99 n > 0"),
]
DIFFERENT = [
    ("Could not find an implementation for {}(13) node with name 'a'", "Erf", "Conv"),
    ("OSError: /usr/lib/{}: cannot open shared object file", "libcudnn.so.9", "libnvinfer.so.10"),
    ("ModuleNotFoundError: No module named {}", "'onnx'", "'numpy'"),
    ("x.cpp:1:2: error: use of undeclared identifier {}", "'rank'", "'strides'"),
    ("Exception(3) tid(1a) {}", "80070057", "80004005"),
    ("RuntimeError: Unsupported data type {}", "float16", "float64"),
    ("java.lang.AssertionError: expected:<3> but was:<{}>", "4", "7"),
    ("t.cc:1: Failure\nExpected equality of these values:\n  {}\n  1", "rank()", "size()"),
    ('Fatal Python error: Segmentation fault\n  File "p.py", line 3 in {}', "run", "load"),
    ("FAILED: gpu\nRMS Error: {}", "0.5", "nan"),
]


@pytest.mark.parametrize(("text", "one", "other"), SAME)
def test_one_fault_has_one_signature(text, one, other):
    assert triage(text.format(one)).signature == triage(text.format(other)).signature != ""


@pytest.mark.parametrize(("text", "one", "other"), DIFFERENT)
def test_two_faults_have_two_signatures(text, one, other):
    assert len({"", triage(text.format(one)).signature, triage(text.format(other)).signature}) == 3


@pytest.mark.parametrize(
    "text",
    ["exit code 1", "Segmentation fault", "E   assert False", "Error: test failed", "Killed"],
)
def test_a_generic_failure_has_no_signature(text):
    assert triage(text).signature == ""


def reshape_failure(node, rows):
    graph = helper.make_graph(
        [helper.make_node("Reshape", ["x", "to"], ["y"], name=node)],
        "g",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n"])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [helper.make_tensor("to", TensorProto.INT64, [2], [rows, 7])],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    session = onnxruntime.InferenceSession(model.SerializeToString())
    with pytest.raises(Exception, match="Reshape") as raised:
        session.run(None, {"x": np.zeros(rows, np.float32)})
    return f"{raised.type.__module__}.{raised.type.__name__}: {raised.value}"


def test_onnx_runtimes_log_and_its_exception_share_a_signature(capfd):
    raised = triage(reshape_failure("flatten", 2))
    reshape_failure("/encoder/layer.3/Reshape_1", 300)
    logged = triage(capfd.readouterr().err.split("flatten")[-1].split("\n", 1)[1])
    assert raised.category == logged.category == "runtime_error"
    assert raised.signature == logged.signature != ""


def test_a_mismatch_keeps_its_size():
    causes = []
    for wrong in (3, 4000):
        with pytest.raises(AssertionError) as raised:
            np.testing.assert_allclose(np.arange(5000) < wrong, np.zeros(5000))
        causes.append(triage(f"AssertionError: {raised.value}"))
    assert [cause.size for cause in causes] == [3, 4000]
    assert causes[0].signature == causes[1].signature != ""


def test_the_size_of_a_failed_allocation_is_noted():
    with pytest.raises(MemoryError) as raised:
        np.zeros(2**46)
    assert triage(f"MemoryError: {raised.value}").note == "512 TiB wanted"


def test_an_impossible_amount_of_memory_is_called_so():
    cause = triage("out of memory. Tried to allocate 64.00 MiB (17179869183.90 GiB free)")
    assert cause.note == (
        "64 MiB wanted; 16 EiB free is impossible: a negative number that wrapped round 64 bits"
    )
