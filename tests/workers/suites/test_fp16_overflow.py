"""fp16 that a CPU gets right and a GPU would not, and its repair."""

import json
import subprocess
import sys

import numpy as np
import onnx
import onnx.reference
import onnxruntime
import pytest

from tests.support.graphs import judged, write
from ulpgate.config.sections import AccuracySuite, QualitySuite
from workers.oracles.reference import CannotRunError, Reference

NORM = """large = Mul(%(x)s, scale)  square = Mul(large, large)
    mean = ReduceMean<axes = [-1]>(square)  safe = Add(mean, epsilon)  root = Sqrt(safe)
    normal = Div(large, root)  %(y)s = Tanh(normal)"""
HEAD = "(float16[batch, 32] x, bool[1] flag) => (float16[batch, 32] y)"
PLAIN = f"{HEAD} {{ {NORM % {'x': 'x', 'y': 'y'}} }}"
IN_A_BRANCH = f"""{HEAD} {{ y = If(flag) <
    then_branch = a () => (float16[batch, 32] z) {{ {NORM % {"x": "x", "y": "z"}} }},
    else_branch = b () => (float16[batch, 32] same) {{ same = Identity(x) }} > }}"""
IN_A_LOOP = f"""{HEAD} {{ twice = Constant<value = int64 {{2}}>()
    yes = Constant<value = bool {{1}}>()
    y = Loop(twice, yes, x) < body = a (int64 i, bool more, float16[batch, 32] h)
        => (bool again, float16[batch, 32] z) {{
            again = Identity(more)  {NORM % {"x": "h", "y": "z"}} }} > }}"""


def norm(path, scale, text=PLAIN, epsilon=1e-3, dtype=np.float16):
    return write(path, text, scale=dtype(scale), epsilon=dtype(epsilon))


def verdict_on(change):
    verdict, results = judged(change, AccuracySuite(models=["m.onnx"]))
    return verdict, results["m"]


@pytest.mark.parametrize(
    "text",
    [PLAIN, PLAIN.replace("x, scale", "scale, x"), IN_A_BRANCH, IN_A_LOOP],
    ids=["plain", "weight first", "If", "Loop"],
)
def test_an_overflow_that_the_change_brings_blocks(change, text):
    norm(change.base.root / "m.onnx", 16, text)
    norm(change.head.root / "m.onnx", 512, text)
    verdict, result = verdict_on(change)
    assert verdict.state == "blocked"
    assert all(diff.passed for diff in result.evidence.outputs)
    assert result.evidence.overflows[0].node.removeprefix("make_") == "square"
    assert "`ulpgate repair` keeps" in verdict.findings[0].summary


def in_a_function(model):
    graph, opsets = model.graph, list(model.opset_import)
    inputs = ["x", "scale", "epsilon"]
    model.functions.append(
        onnx.helper.make_function("own", "Norm", inputs, ["y"], graph.node, opsets)
    )
    graph.ClearField("node")
    graph.node.append(onnx.helper.make_node("Norm", inputs, ["y"], domain="own"))
    model.opset_import.add(domain="own", version=1)


def after_a_contrib_operator(model):
    body = model.graph.node[0].attribute[0].g
    body.node[0].input[0] = "active"
    body.node.insert(
        0, onnx.helper.make_node("FastGelu", ["x"], ["active"], domain="com.microsoft")
    )
    model.opset_import.add(domain="com.microsoft", version=1)


def beside_bf16(model):
    model.graph.initializer.append(onnx.helper.make_tensor("unused", 16, [1], [1]))


@pytest.mark.parametrize(
    ("text", "edit"),
    [(PLAIN, in_a_function), (IN_A_BRANCH, after_a_contrib_operator), (PLAIN, beside_bf16)],
    ids=["function", "contrib", "bf16"],
)
def test_an_overflow_is_found_wherever_it_is(change, text, edit):
    model = onnx.load(path := norm(change.head.root / "m.onnx", 512, text))
    edit(model)
    onnx.save(model, path)
    verdict, result = verdict_on(change)
    assert (verdict.state, "square" in result.evidence.overflows[0].node) == ("blocked", True)


def test_fp32_that_an_fp16_comparison_chooses_does_not_overflow(change):
    text = f"""{HEAD} {{ is_up = Greater(x, epsilon)  wide = Cast<to = 1>(x)
        size = Shape(x)  zeros = ConstantOfShape(size)  millions = Add(zeros, million)
        large = Mul(millions, wide)  chosen = Where(is_up, large, wide)
        small = Div(chosen, million)  y = Cast<to = 10>(small) }}"""
    write(change.head.root / "m.onnx", text, epsilon=np.float16(0), million=np.float32(1e6))
    assert verdict_on(change)[0].state == "passed"


def test_the_quality_suite_finds_an_overflow_late_in_its_data(change):
    x = np.random.default_rng(0).normal(size=(60, 32)).astype(np.float32)
    x[50] *= 100
    np.savez(change.base.root / "d.npz", x=x)
    for side, scale in zip(change.workspaces, (0.5, 16), strict=True):
        norm(side.root / "m.onnx", scale, PLAIN.replace(", bool[1] flag", ""))
    suite = QualitySuite(models=[{"path": "m.onnx", "data": "d.npz", "task": "embedding"}])
    verdict, results = judged(change, suite)
    assert (verdict.state, results["m"].evidence.overflows[0].node) == ("blocked", "make_square")


def test_one_that_base_has_too_is_listed_and_excuses_nothing_else(change):
    for side in change.workspaces:
        norm(side.root / "m.onnx", 512)
    verdict, _ = verdict_on(change)
    assert (verdict.state, verdict.findings[0].kind) == ("passed", "existing")
    norm(change.head.root / "m.onnx", 512, PLAIN.replace("Tanh", "Sigmoid"))
    assert verdict_on(change)[0].state == "blocked"


def test_an_overflow_that_changes_no_output_passes(change):
    text = f"{HEAD} {{ large = Mul(x, scale)  square = Mul(large, large)  y = Tanh(square) }}"
    for side in change.workspaces:
        norm(side.root / "m.onnx", 512, text)
    assert verdict_on(change)[1].outcome == "passed"


@pytest.mark.parametrize(("scale", "state"), [(16, "passed"), (512, "undecided")])
def test_a_changed_file_whose_ranges_cannot_be_read_does_not_pass(
    change, monkeypatch, scale, state
):
    def refuse(*_):
        raise CannotRunError("the reference could not run m.onnx")

    monkeypatch.setattr(Reference, "ranges", refuse)
    norm(change.base.root / "m.onnx", 16)
    norm(change.head.root / "m.onnx", scale)
    assert verdict_on(change)[0].state == state


def repair(folder, *words):
    command = [sys.executable, "-m", "ulpgate", "repair", "m.onnx", "--out", "out/fixed.onnx"]
    (folder / "out").mkdir(exist_ok=True)
    return subprocess.run([*command, *words], cwd=folder, capture_output=True, text=True)


def in_numpy(path, x):
    """ONNX's own evaluator does each operator in the type that the graph says."""
    with np.errstate(all="ignore"):
        evaluator = onnx.reference.ReferenceEvaluator(onnx.load(path))
        return evaluator.run(None, {"x": x, "flag": np.array([True])})[0]


X = np.random.default_rng(0).normal(size=(4, 32)).astype(np.float16)
RIGHT = np.tanh(X / np.sqrt(np.square(X.astype(float)).mean(-1, keepdims=True)))


@pytest.mark.parametrize("is_external", [False, True])
@pytest.mark.parametrize("text", [PLAIN, IN_A_BRANCH], ids=["plain", "If"])
def test_repair_keeps_few_nodes_in_fp32_and_makes_it_right(tmp_path, text, is_external):
    path = norm(tmp_path / "m.onnx", 512, text)
    model = onnx.load(path)
    onnx.save(model, path, save_as_external_data=is_external, location="w", size_threshold=0)
    done = repair(tmp_path, "--json")
    kept = [name.removeprefix("make_") for name in json.loads(done.stdout)["kept_in_fp32"]]
    assert kept == ["square", "mean", "safe", "root"]
    onnx.checker.check_model(fixed := tmp_path / "out/fixed.onnx", full_check=True)
    assert np.abs(in_numpy(path, X) - RIGHT).max() > 0.5
    assert np.abs(in_numpy(fixed, X) - RIGHT).max() < 0.003
    assert in_numpy(fixed, X).dtype == np.float16


def test_repair_converts_an_fp32_model(tmp_path):
    norm(tmp_path / "m.onnx", 512, PLAIN.replace("float16", "float"), dtype=np.float32)
    assert "with 4 of" in repair(tmp_path).stdout
    assert np.abs(in_numpy(tmp_path / "out/fixed.onnx", X.astype(np.float32)) - RIGHT).max() < 0.003


def test_repair_of_fp32_with_a_weight_file_runs_and_replaces_older_weights(tmp_path):
    text = """(float[batch, 32] x) => (float[batch, 32] y) { two = Constant<value_float = 2.0>()
        product = MatMul(x, w)  most = Max(product, two)  y = Tanh(most) }"""
    path = write(tmp_path / "m.onnx", text, w=3 * np.eye(32, dtype=np.float32))
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="w")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/fixed.onnx.data").write_bytes(bytes(2048))
    assert repair(tmp_path).returncode == 0
    session = onnxruntime.InferenceSession(tmp_path / "out/fixed.onnx")
    (y,) = session.run(None, {"x": X.astype(np.float32)})
    assert np.abs(y - np.tanh(np.maximum(3 * X, 2))).max() < 0.003


def test_repair_writes_nothing_that_onnx_runtime_refuses(tmp_path):
    text = """(float[batch, 32] x) => (float[batch, 32] y) {
        normal, mean = LayerNormalization(x, gain)  y = Add(normal, mean) }"""
    write(tmp_path / "m.onnx", text, gain=np.ones(32, np.float32))
    done = repair(tmp_path)
    assert (done.returncode, (tmp_path / "out/fixed.onnx").exists()) == (1, False)
    assert "ONNX Runtime refuses it" in done.stderr


def test_repair_reaches_the_values_that_a_loop_carries(tmp_path):
    norm(tmp_path / "m.onnx", 16384, IN_A_LOOP)
    assert repair(tmp_path).returncode == 0
    onnx.checker.check_model(tmp_path / "out/fixed.onnx", full_check=True)


def test_repair_leaves_a_healthy_model_alone(tmp_path):
    norm(tmp_path / "m.onnx", 1)
    assert json.loads(repair(tmp_path, "--json").stdout)["kept_in_fp32"] == []


def test_an_output_that_fp16_cannot_hold_is_beyond_repair(tmp_path):
    norm(tmp_path / "m.onnx", 512, f"{HEAD} {{ large = Mul(x, scale)  y = Mul(large, large) }}")
    done = repair(tmp_path)
    assert (done.returncode, (tmp_path / "out/fixed.onnx").exists()) == (1, False)
    assert "wrong even with every node in fp32" in done.stderr
