from dataclasses import replace

import numpy as np
import pytest
from onnxruntime.quantization import QuantType, quantize_dynamic

from tests.support.graphs import faulty, network, results, target, write
from ulpgate.config.sections import AccuracySuite
from ulpgate.messages.results import Outcome, Party
from workers.checks.assignment import Assignment
from workers.checks.checker import UPCAST_NOTE
from workers.host.workspace import Workspace
from workers.suites import accuracy

BERT, GPT2 = "seeded_tiny_bert_fp16", "seeded_tiny_gpt2_fp16"


@pytest.fixture
def pull(tmp_path):
    base, head = Workspace(tmp_path / "base"), Workspace(tmp_path / "head")
    for side in (base, head):
        network(side.root / "m.onnx")
    return Assignment(target(), head, base, base_root=base.root, policy_root=base.root)


def test_healthy_models_pass_and_fp16_says_that_it_was_upcast(tmp_path):
    assignment = Assignment(target(), Workspace(tmp_path))
    half, single = results(assignment, BERT, "seeded_tiny_bert_fp32", tolerance={"budget": 3})
    assert half.outcome is single.outcome is Outcome.PASSED
    assert 0.05 < half.metric("budget_used").value < 1 / 3
    assert UPCAST_NOTE in half.evidence.notes
    assert UPCAST_NOTE not in single.evidence.notes
    assert single.evidence.outputs[0].rule.startswith("every error")


def test_one_fault_has_one_signature_in_every_model():
    bert, gpt2 = results(faulty("no_bias", "layer.1/"), BERT, GPT2)
    assert bert.outcome is gpt2.outcome is Outcome.FAILED
    assert bert.cause.signature == gpt2.cause.signature
    assert bert.cause.size == bert.metric("budget_used").value > 1


def test_a_target_that_sums_in_fp16_has_the_wider_budget(tmp_path):
    assignment = Assignment(target(accumulator="fp16"), Workspace(tmp_path))
    (check,) = accuracy.checks(AccuracySuite(models=[BERT]), assignment)
    assert {limit.factor for limit in check.batches[0].limits.values()} == {16}


def test_only_a_model_whose_limits_are_wider_says_so(tmp_path):
    assignment = Assignment(target(accumulator="fp16"), Workspace(tmp_path))
    half, single = results(assignment, BERT, "seeded_tiny_bert_fp32")
    note = "This target sums fp16 in fp16, so its limits are wider."
    assert note in half.evidence.notes and note not in single.evidence.notes


def test_a_changed_file_is_judged_by_the_copy_on_base(pull):
    network(pull.head.root / "m.onnx", shift=0.1)
    assert [r.outcome for r in results(pull, "m.onnx")] == [Outcome.PASSED, Outcome.FAILED]


def test_a_model_that_main_added_since_base_is_not_the_changes_to_lose(pull, tmp_path):
    network(tmp_path / "tip/later.onnx")
    behind = replace(pull, policy_root=tmp_path / "tip")
    assert [r.outcome for r in results(behind, "later.onnx")] == [Outcome.PASSED, Outcome.PASSED]


def test_a_change_cannot_loosen_its_limit_by_narrowing_the_model(pull):
    network(pull.head.root / "m.onnx", np.float16)
    assert results(pull, "m.onnx")[1].evidence.outputs[0].rule.startswith("every error")


@pytest.mark.parametrize("content", [None, b"\xff not a model"])
def test_a_file_that_head_deleted_or_corrupted_is_its_own_fault(pull, content):
    path = pull.head.root / "m.onnx"
    path.write_bytes(content) if content else path.unlink()
    base, head = results(pull, "m.onnx")
    assert (base.outcome, head.outcome) == (Outcome.PASSED, Outcome.ERROR)
    assert head.cause.party is Party.CODE
    assert head.cause.line.startswith("m.onnx")


def test_a_new_file_is_skipped_on_base(pull):
    (pull.base.root / "m.onnx").unlink()
    assert [r.outcome for r in results(pull, "m.onnx")] == [Outcome.SKIPPED, Outcome.PASSED]


def test_a_corrupt_reference_is_no_fault_of_the_change(pull):
    (pull.base.root / "m.onnx").write_bytes(b"\xff")
    head = results(pull, "m.onnx")[1]
    assert head.cause.party is Party.REFERENCE
    assert head.cause.line.startswith("base's m.onnx is not an ONNX model")


def test_other_float_types_and_quantised_weights_are_judged_against_fp32(tmp_path):
    reference = network(tmp_path / "good.onnx")
    network(tmp_path / "half.onnx", np.float16)
    network(tmp_path / "one.onnx", np.float16, outputs=1)
    quantize_dynamic(reference, tmp_path / "int8.onnx", weight_type=QuantType.QUInt8)
    np.savez(tmp_path / "x.npz", x=np.linspace(-2, 2, 256, dtype=np.float16).reshape(8, 32))
    half, one, loose, strict = results(
        Assignment(target(), Workspace(tmp_path)),
        {"path": "half.onnx", "reference": "good.onnx", "inputs": "x.npz"},
        "one.onnx",
        {"path": "int8.onnx", "reference": "good.onnx", "tolerance": {"rms": 0.02}},
        {"path": "int8.onnx", "reference": "good.onnx", "name": "strict"},
    )
    assert half.outcome is one.outcome is loose.outcome is Outcome.PASSED
    assert strict.outcome is Outcome.FAILED


def test_a_reference_of_nothing_but_nan_is_no_pass(tmp_path):
    write(
        tmp_path / "m.onnx", "(float[4] x) => (float[4] y) { zero = Sub(x, x) y = Div(zero, zero) }"
    )
    (result,) = results(Assignment(target(), Workspace(tmp_path)), "m.onnx")
    assert (result.outcome, result.cause.party) == (Outcome.ERROR, Party.REFERENCE)
