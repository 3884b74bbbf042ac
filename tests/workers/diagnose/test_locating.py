import io
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from tests.support.graphs import FAULTY, faulty, network, target, write
from ulpgate.config.sections import AccuracySuite
from ulpgate.messages.results import Outcome
from workers.checks.assignment import Assignment
from workers.checks.checker import Checker
from workers.diagnose import bundle, locate
from workers.graph import staging
from workers.host.workspace import Workspace
from workers.suites import accuracy

BERT = "seeded_tiny_bert_fp16"

# Its fusion of MatMul and Add is wrong, and applies only if the product is not an output.
FUSING_ADAPTER = """
import onnx, onnxruntime

def load(path, options):
    model = onnx.load(path)
    inner = {node.output[0] for node in model.graph.node if node.op_type == "MatMul"}
    inner -= {value.name for value in model.graph.output}
    for node in model.graph.node:
        if node.op_type == "Add" and node.input[0] in inner:
            node.op_type = "Sub"
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda inputs: session.run(None, inputs)
"""
HEALTHY_ADAPTER = FUSING_ADAPTER.replace('"Sub"', '"Add"')


def search(assignment, model, seconds=120, **settings):
    (check,) = accuracy.checks(AccuracySuite(models=[model], **settings), assignment)
    with Checker(assignment.head, assignment) as checker:
        result = checker.run(check)
    return result, *locate(check, assignment, result, seconds)


def reproduce(packed, folder, checkout):
    zipfile.ZipFile(io.BytesIO(packed)).extractall(folder)
    command = [sys.executable, folder / "reproduce.py"]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True)


def checkout(folder, adapter):
    network(folder / "m.onnx")
    (folder / "adapter.py").write_text(adapter)
    return Workspace(folder)


@pytest.mark.parametrize(
    ("model", "fault", "where", "node"),
    [
        (BERT, "epsilon", "", "embeddings/LayerNorm"),
        ("seeded_tiny_gpt2_fp32", "no_scale", "layer.1/", "layer.1/attention/scale"),
    ],
)
def test_a_fault_is_traced_to_its_node(model, fault, where, node):
    _, located, _ = search(faulty(fault, where), model)
    assert (located.node, located.smallest_nodes, located.timed_out) == (node, 1, False)
    assert located.layers[-1].wrong
    assert located.layers[0].wrong == (not where)
    (drawn,) = located.smallest_graph
    given, result = drawn.inputs[0], drawn.outputs[0]
    assert (drawn.name, given.dtype, given.is_weight) == (node, f"float{model[-2:]}", False)
    assert given.shape == result.shape and None not in result.shape


def test_a_faulty_fusion_is_found_and_its_bundle_tells_faulty_from_mended(tmp_path, monkeypatch):
    monkeypatch.setattr(staging, "LARGE_MODEL", 0)  # So that its weights are moved out and back.
    head = checkout(tmp_path / "head", FUSING_ADAPTER)
    base = checkout(tmp_path / "base", HEALTHY_ADAPTER)
    _, located, packed = search(Assignment(target(runtime="adapter"), head, base), "m.onnx")
    assert (located.node, located.smallest_operators) == ("make_biased", {"MatMul": 1, "Add": 1})
    assert located.layers[-1].head > 0.1 > 1e-5 > located.layers[-1].base

    faulty_run = reproduce(packed, tmp_path / "bundle", head.root)
    assert (faulty_run.returncode, "FAILED: 'biased'" in faulty_run.stdout) == (1, True)
    assert reproduce(packed, tmp_path / "bundle", base.root).returncode == 0


def test_a_pass_that_drifted_is_traced_by_the_error_on_base(tmp_path):
    network(tmp_path / "base/m.onnx")
    network(tmp_path / "head/m.onnx", shift=1e-4)
    head, base = Workspace(tmp_path / "head"), Workspace(tmp_path / "base")
    result, located, _ = search(Assignment(target(), head, base, base.root), "m.onnx")
    assert (result.outcome, located.node) == (Outcome.PASSED, "make_biased")


def test_a_wrong_branch_is_found_among_right_ones_with_other_names(tmp_path):
    text = """(float[4,8] x) => (float[4,8] y) {{
        left = Sin(x)  {right} = Cos(x)  middle = {operator}(x)  last = Neg({right})
        y = Sum(left, middle, last)
    }}"""
    write(tmp_path / "good.onnx", text.format(right="right", operator="Abs"))
    write(tmp_path / "bad.onnx", text.format(right="renamed", operator="Relu"))
    model = {"path": "bad.onnx", "reference": "good.onnx"}
    _, located, _ = search(Assignment(target(), Workspace(tmp_path)), model)
    assert (located.node, located.notes) == ("make_middle", ())


def test_a_segfault_is_reduced_to_its_operator(tmp_path):
    _, located, packed = search(faulty("segfault", "layer.1/"), BERT)
    assert located.node == "layer.1/attention/Softmax"
    assert located.smallest_operators == {"Softmax": 1}
    assert reproduce(packed, tmp_path, FAULTY.root).returncode == -11


def test_a_hang_is_reduced_to_its_operator(tmp_path):
    text = "(float[4] x) => (float[4] y) { a = Abs(x)  b = Softmax(a)  y = Neg(b) }"
    write(tmp_path / "m.onnx", text)
    assignment = replace(faulty("hang"), head=Workspace(tmp_path))
    (tmp_path / "faulty_runtime.py").symlink_to(FAULTY.root / "faulty_runtime.py")
    _, located, _ = search(assignment, "m.onnx", timeout=1)
    assert (located.node, located.smallest_nodes) == ("make_b", 1)


def test_no_node_is_blamed_when_the_runtime_fails_on_every_graph(tmp_path):
    head = checkout(tmp_path, "raise ImportError('libkernels.so: undefined symbol: gemm')")
    _, located, _ = search(Assignment(target(runtime="adapter"), head), "m.onnx")
    assert located.node is None
    assert "unrelated graph" in located.notes[0]


def test_with_no_time_the_bundle_has_the_whole_graph_and_says_what_it_lacks(monkeypatch):
    monkeypatch.setattr(bundle, "MOST_BYTES", 100_000)
    _, located, packed = search(faulty("epsilon"), BERT, seconds=0)
    assert (located.timed_out, located.node, located.smallest_nodes) == (True, None, None)
    assert "Copy seeded_tiny_bert_fp16.weights into it" in located.notes[0]
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        assert located.notes[0] in archive.read("README.txt").decode()
        assert np.load(io.BytesIO(archive.read("inputs.npz")))["input_ids"].ndim == 2


def test_away_from_the_checkout_a_bundle_says_that_it_tests_onnx_runtime_alone(tmp_path):
    head = checkout(tmp_path / "head", FUSING_ADAPTER)
    *_, packed = search(Assignment(target(runtime="adapter:load"), head), "m.onnx")
    done = reproduce(packed, tmp_path / "bundle", tmp_path / "bundle")
    assert (done.returncode, "ran ONNX Runtime alone" in done.stdout) == (3, True)


def test_a_bundle_does_not_pass_where_the_cpu_stood_in_for_its_device(tmp_path):
    head = checkout(tmp_path / "head", FUSING_ADAPTER)
    *_, packed = search(Assignment(target(runtime="adapter:load"), head), "m.onnx")
    (tmp_path / "head/adapter.py").write_text(
        "from ulpgate_probe import ort\n"
        "def load(path, options): return ort.load(path, options | {'provider': 'cpu'})"
    )
    assert reproduce(packed, tmp_path / "bundle", tmp_path / "head").returncode == 0
    case = tmp_path / "bundle/case.json"
    case.write_text(case.read_text().replace('"provider": "cpu"', '"provider": "cuda"'))
    script = [sys.executable, tmp_path / "bundle/reproduce.py"]
    done = subprocess.run(script, cwd=tmp_path / "head", capture_output=True, text=True)
    assert (done.returncode, "no node ran on cuda" in done.stdout) == (3, True)


def test_nor_where_the_runtime_never_answers(tmp_path):
    head = checkout(tmp_path / "head", FUSING_ADAPTER)
    *_, packed = search(Assignment(target(runtime="adapter:load"), head), "m.onnx")

    def exit_code(statement):
        adapter = f"import errno, os\ndef load(path, options): {statement}"
        (head.root / "adapter.py").write_text(adapter)
        return reproduce(packed, tmp_path / "bundle", head.root).returncode

    assert exit_code("os._exit(0)") == 1
    assert exit_code("raise OSError(errno.ENODEV, 'no GPU')") == 3
