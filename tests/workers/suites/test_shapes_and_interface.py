"""What the accuracy suite sees beyond one output on one input."""

import io
import subprocess
import sys
import zipfile

import numpy as np
import onnx
import pytest

from tests.support.graphs import judged, network, write
from ulpgate.config.sections import AccuracySuite
from workers.diagnose import locate
from workers.suites import accuracy

PLAIN = "(float[batch, sequence, 4] x) => (float[batch, sequence, 4] y) { y = Relu(x) }"
WRONG_WHEN = """(float[batch, sequence, 4] x) => (float[batch, sequence, 4] y) {
    shape = Shape(x)
    size = Gather(shape, axis)
    is_so = %s(size, limit)
    error = Cast<to = 1>(is_so)
    active = Relu(x)
    y = Add(active, error) }"""


def verdict_on(change, base, head, model="m.onnx", settings=None, **weights):
    write(change.base.root / "m.onnx", base, **weights)
    write(change.head.root / "m.onnx", head, **weights)
    verdict, results = judged(change, AccuracySuite(models=[model], **settings or {}))
    return verdict, results["m"]


@pytest.mark.parametrize(
    ("test", "axis", "limit", "where"),
    [("Equal", 0, 1, "1×16×4"), ("Greater", 1, 32, "1×130×4"), ("Less", 1, 8, "3×7×4")],
)
def test_a_fault_at_one_shape_blocks(change, test, axis, limit, where):
    sizes = {"axis": np.array(axis), "limit": np.array(limit)}
    verdict, result = verdict_on(change, PLAIN, WRONG_WHEN % test, **sizes)
    assert verdict.state == "blocked"
    assert where in {diff.inputs for diff in result.evidence.outputs if not diff.passed}


def test_a_sequence_is_only_as_long_as_the_model_allows(change):
    text = """(float[batch, sequence] x) => (float[batch, sequence] y) {
        shape = Shape<start = 1>(x)
        positions = Slice(table, zero, shape)
        y = Add(x, positions) }"""
    weights = {"table": np.ones(64, np.float32), "zero": np.array([0])}
    verdict, result = verdict_on(change, text, text, **weights)
    assert verdict.state == "passed"
    assert [diff.inputs for diff in result.evidence.outputs] == ["2×16", "1×16", "3×7", "1×63"]


def test_a_suite_lists_its_own_shapes(change):
    shapes = {"shapes": [{"batch": 5}, {"sequence": 200}]}
    _, result = verdict_on(change, PLAIN, PLAIN, settings=shapes)
    assert [diff.inputs for diff in result.evidence.outputs] == ["5×16×4", "2×200×4"]
    verdict, result = verdict_on(change, PLAIN, PLAIN, settings={"shapes": [{"tokens": 5}]})
    assert (verdict.state, "'tokens'" in result.cause.line) == ("undecided", True)


def test_each_set_of_inputs_is_run(change):
    for name, value in {"up.npz": 1, "down.npz": -1}.items():
        np.savez(change.base.root / name, x=np.full((1, 1, 4), value, np.float32))
    model = {"path": "m.onnx", "inputs": ["up.npz", "down.npz"]}
    _, result = verdict_on(change, PLAIN, PLAIN.replace("Relu", "Abs"), model)
    assert result.cause.line.startswith("Output y on down.npz is off")


@pytest.mark.parametrize(
    ("head", "words"),
    [
        (PLAIN.replace("batch", "2"), "input x has axis 0 (batch) frozen to 2"),
        (PLAIN.replace("float", "double"), "input x was float32, and is now float64"),
        (PLAIN.replace(" x)", " x, float[1] t)"), "input t is new, and required"),
        (PLAIN.replace(" x)", " u)").replace("(x)", "(u)"), "input x is gone"),
        (PLAIN.replace("y", "z"), "output y is gone"),
    ],
)
def test_a_change_of_interface_blocks(change, head, words):
    verdict, _ = verdict_on(change, PLAIN, head)
    (finding,) = verdict.findings
    assert finding.blocking
    assert words in finding.summary


def test_outputs_in_another_order_block(change):
    text = "(float[4] x) => (float[4] %s, float[4] %s) { y = Relu(x)  z = Abs(x) }"
    (finding,) = verdict_on(change, text % ("y", "z"), text % ("z", "y"))[0].findings
    assert finding.blocking and "the outputs are in another order" in finding.summary


def test_a_freed_axis_and_a_new_output_pass(change):
    wider = PLAIN.replace(" y)", " y, float[batch, sequence, 4] z)").replace("}", "z = Abs(x) }")
    assert verdict_on(change, PLAIN.replace("batch", "2"), wider)[0].state == "passed"


@pytest.mark.parametrize(("limit", "state"), [(None, "passed"), (2000, "passed"), (2, "blocked")])
def test_a_file_that_has_grown_is_shown_and_can_be_limited(change, limit, state):
    write(change.base.root / "m.onnx", PLAIN)
    write(change.head.root / "m.onnx", PLAIN, ballast=np.zeros(40_000, np.float32))
    verdict, _ = judged(change, AccuracySuite(models=["m.onnx"], max_growth=limit))
    assert (verdict.state, verdict.findings[0].change.metric) == (state, "file_size")


@pytest.mark.parametrize(
    ("loose", "state"), [("z*", "passed"), ("y", "blocked"), ("w", "undecided")]
)
def test_outputs_have_tolerances_of_their_own(change, loose, state):
    text = "(float[9] x) => (float[9] y, float[9] z) { y = Abs(x)  z = LeakyRelu<alpha = %s>(x) }"
    model = {"path": "m.onnx", "output_tolerances": {loose: {"atol": 0.5}}}
    assert verdict_on(change, text % 0.1, text % 0.2, model)[0].state == state


BRANCHING = """(float[8] x, bool[1] flag) => (float[8] y) {
    mean = ReduceMean(x)
    is_high = Greater(mean, five)
    y = If(%s) <
        then_branch = a () => (float[8] rare) { rare = %s(x) },
        else_branch = b () => (float[8] usual) { usual = Abs(x) }
    > }"""


@pytest.mark.parametrize("condition", ["flag", "is_high"])
def test_seeded_inputs_reach_each_branch(change, condition):
    base, head = (BRANCHING % (condition, operator) for operator in ("Neg", "Sign"))
    assert verdict_on(change, base, head, five=np.float32(5))[0].state == "blocked"


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("(bfloat16[2, 3] x) => (bfloat16[3, 2] y) { y = Transpose(x) }", {}),
        ("(float[4] x) => (float[0] y) { y = Slice(x, at, at) }", {"at": np.array([1])}),
        ("(float[4] x) => (float[4] y) { y = Add(x, low) }", {"low": np.float32(-np.inf)}),
    ],
)
def test_odd_but_right_outputs_pass(change, text, weights):
    verdict, result = verdict_on(change, text, text, **weights)
    assert (verdict.state, result.outcome) == ("passed", "passed")


def test_a_random_model_is_called_that(change):
    text = "(float[99] x) => (float[99] y) { noise = RandomNormalLike(x)  y = Mul(noise, scale) }"
    verdict, result = verdict_on(change, text, text, scale=np.float32(1))
    assert verdict.state == "undecided"
    assert result.cause.line.startswith("the model is random: make_noise (RandomNormalLike)")
    assert verdict_on(change, text, text, scale=np.float32(0))[0].state == "passed"


def test_a_model_that_fails_to_load_gives_the_runtimes_error(change):
    _, result = verdict_on(change, PLAIN, PLAIN.replace("Relu(x)", "Relu(x, x)"))
    assert result.outcome == "error"
    assert "Relu" in result.cause.line
    assert "profile" not in result.cause.line


def test_a_pinned_reference_keeps_small_changes_from_adding_up(change):
    network(change.base.root / "pinned.onnx")
    model = {"path": "m.onnx", "reference": "pinned.onnx", "tolerance": {"atol": 0.01}}

    def state(before, after):
        for side, shift in zip(change.workspaces, (before, after), strict=True):
            network(side.root / "m.onnx", shift=shift)
        return judged(change, AccuracySuite(models=[model]))[0].state

    assert [state(0, 0.002), state(0.006, 0.008), state(0.008, 0)] == [
        "passed",
        "blocked",
        "passed",
    ]


@pytest.mark.parametrize(("operator", "state"), [("Softmax", "passed"), ("Sigmoid", "blocked")])
def test_outputs_that_are_sequences_maps_or_text_are_compared(change, tmp_path, operator, state):
    text = """<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 1]> graph (float[3, 2] x)
        => (float[3, 2] y, seq(float[N, 2]) rows, seq(map(int64, float)) odds, string[3, 2] words)
        { y = Relu(x)  p = %s(x)  sizes = Constant<value_ints = [1, 2]>()
        rows = SplitToSequence(p, sizes)  odds = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 3]>(p)
        whole = Round(p)  words = Cast<to = 8>(whole) }"""
    for side, each in zip(change.workspaces, ("Softmax", operator), strict=True):
        onnx.save(onnx.parser.parse_model(text % each), side.root / "m.onnx")
    verdict, results = judged(change, AccuracySuite(models=["m.onnx"]))
    wrong = {diff.name for diff in results["m"].evidence.outputs if not diff.passed}
    assert verdict.state == state
    assert wrong == ({"rows[]", "odds[]", "words[]"} if state == "blocked" else set())
    if wrong:
        (check,) = accuracy.checks(AccuracySuite(models=["m.onnx"]), change)
        zipfile.ZipFile(io.BytesIO(locate(check, change, results["m"])[1])).extractall(tmp_path)
        ran = subprocess.run([sys.executable, tmp_path / "reproduce.py"], capture_output=True)
        assert (ran.stdout.count(b"FAILED: "), b"absent" in ran.stdout) == (3, False)
