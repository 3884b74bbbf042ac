"""The reference is doubted, and an answer that varies between runs is a finding of its own."""

import numpy as np
import pytest

from tests.support.graphs import judged, network, results, target, write
from ulpgate.config.sections import AccuracySuite
from ulpgate.judge import advice
from workers.checks.assignment import Assignment
from workers.diagnose import locate
from workers.host.workspace import Workspace
from workers.oracles.reference import NoOpinionError, Reference
from workers.suites import accuracy

ADAPTER = """
from ulpgate_probe import ort

def load(path, options):
    session, calls = ort.load(path, options), []

    def run(inputs):
        calls.append(1)
        return {{name: {answer} for name, y in session(inputs).items()}}

    return run
"""
RIGHT, SHIFTED = "y", "y + (name == 'y')"
SUITE = AccuracySuite(models=["m.onnx"])


@pytest.fixture
def pull(tmp_path):
    def between(on_base, on_head):
        base, head = Workspace(tmp_path / "base"), Workspace(tmp_path / "head")
        for side, answer in ((base, on_base), (head, on_head)):
            network(side.root / "m.onnx")
            (side.root / "adapter.py").write_text(ADAPTER.format(answer=answer))
        roots = {"base_root": base.root, "policy_root": base.root}
        return Assignment(target(runtime="adapter:load"), head, base, **roots)

    return between


@pytest.fixture
def faulty_reference(monkeypatch):
    sound = Reference.outputs
    monkeypatch.setattr(Reference, "outputs", lambda it: [{"y": e["y"] + 1} for e in sound(it)])


def found(assignment):
    verdict, head = judged(assignment, SUITE)
    return verdict.state, [each.kind for each in verdict.findings], head["m"]


@pytest.mark.parametrize(
    ("on_base", "on_head", "state", "kind"),
    [(RIGHT, SHIFTED, "blocked", "broken"), (SHIFTED, RIGHT, "passed", "fixed")],
)
def test_a_fault_that_the_reference_shares_is_still_a_fault(
    pull, faulty_reference, on_base, on_head, state, kind
):
    *verdict, head = found(pull(on_base, on_head))
    assert verdict == [state, [kind]]
    assert any("gets y wrong" in note for note in head.evidence.notes)


def test_with_no_second_opinion_coming_to_agree_with_the_reference_is_no_fix(
    pull, faulty_reference, monkeypatch
):
    def refuse(*_, **__):
        raise NoOpinionError("the evaluator lacks it")

    monkeypatch.setattr(Reference, "by_standard", refuse)
    verdict, _ = judged(pull(RIGHT, SHIFTED), SUITE)
    assert (verdict.state, verdict.findings[0].advice) == ("undecided", advice.STORE_ANSWERS)


def test_stored_answers_outrank_both(tmp_path):
    write(tmp_path / "m.onnx", "(float[2] x) => (float[2] y, float[2] z) { y = Abs(x) z = Neg(x) }")
    np.savez(tmp_path / "x.npz", x=np.float32([-1, 2]))
    np.savez(tmp_path / "y.npz", y=np.float32([7, 7]))
    model = {"path": "m.onnx", "inputs": "x.npz", "expected": "y.npz"}
    (result,) = results(Assignment(target(), Workspace(tmp_path)), model)
    assert [each.passed for each in result.evidence.outputs] == [False, True]


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("y = com.microsoft.QuickGelu(x)", "the evaluator lacks QuickGelu"),
        ("big = Add(x, c) y = Sub(big, c)", "rounding alone moves y too far"),
    ],
)
def test_a_kernel_that_was_only_set_against_itself_says_so(tmp_path, body, why):
    text = f"(float[8] x) => (float[8] y) {{ {body} }}"
    write(tmp_path / "m.onnx", text, '17, "com.microsoft": 1', c=np.float32(1e7))
    (result,) = results(Assignment(target(), Workspace(tmp_path)), "m.onnx")
    assert result.outcome == "passed" and result.evidence.is_self_check
    assert "against itself" in result.evidence.notes[-1] and why in result.evidence.notes[-1]


def test_an_open_result_that_is_discarded_does_not_stop_the_second_opinion(tmp_path):
    body = "log = Log(x) step = Cast<to = 7>(log) ok = Less(zero, x) y = Where(ok, step, none)"
    text = f"(float[8] x) => (int64[8] y) {{ {body} }}"
    write(tmp_path / "m.onnx", text, zero=np.float32(0), none=np.int64(0))
    (result,) = results(Assignment(target(), Workspace(tmp_path)), "m.onnx")
    assert result.outcome == "passed" and not result.evidence.is_self_check


def test_the_standard_answers_and_locates_where_the_reference_refuses(tmp_path):
    text = "(double[4] x) => (double[4] y) { bent = Softsign(x) y = Neg(bent) }"
    write(tmp_path / "m.onnx", text)
    (tmp_path / "adapter.py").write_text(
        "from onnx.reference import ReferenceEvaluator as E\n"
        "def load(path, _):\n"
        "    is_bent = b'Softsign' in open(path, 'rb').read()\n"
        "    return lambda inputs: [y * (1 + is_bent) for y in E(path).run(None, inputs)]\n"
    )
    assignment = Assignment(target(runtime="adapter:load"), Workspace(tmp_path))
    (result,), (check,) = results(assignment, "m.onnx"), accuracy.checks(SUITE, assignment)
    assert result.outcome == "failed"
    assert locate(check, assignment, result)[0].node == "make_bent"


@pytest.mark.parametrize(
    ("on_base", "on_head", "kinds", "varies"),
    [
        (RIGHT, "y * len(calls)", ["broken"], True),
        (RIGHT, "y * (1 + (len(calls) == 2))", ["broken"], True),
        ("y + 9", "y + len(calls)", ["worse"], True),
        ("y * len(calls)", "y * len(calls)", ["existing"], True),
        (RIGHT, "y * (1 + 1e-6 * len(calls))", [], False),
        (RIGHT, SHIFTED, ["broken"], False),
    ],
)
def test_an_answer_that_varies_is_a_finding_of_its_own(pull, on_base, on_head, kinds, varies):
    _, given, head = found(pull(on_base, on_head))
    assert given == kinds
    assert bool(head.cause and "varies between runs" in head.cause.line) is varies
