"""A verify case's kernels on head, beside base's."""

import pytest

from tests.support.in_process import failed, passed
from tests.ulpgate.judge.test_judge import outcome, suite
from ulpgate.config.sections import AccuracySuite
from ulpgate.judge.to_locate import to_locate
from ulpgate.judge.verdicts import ExemptionTerms, judge
from ulpgate.messages.evidence import Evidence

PASSED, WORSE, MISSING = ("passed", []), ("blocked", ["worse"]), ("blocked", ["missing"])


def taking(fused=None, **kernels):
    return passed("a", evidence=Evidence(kernels=kernels, fused=fused))


def wrong(**kernels):
    return failed("a").model_copy(update={"evidence": Evidence(kernels=kernels)})


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (taking(True, dispatch=3), taking(True, dispatch=7), WORSE),
        (taking(dispatch=7), taking(dispatch=3), PASSED),
        (taking(MatMul=1), taking(Gemm=1), PASSED),
        (taking(Gemm=1), taking(Gemm=1, Reshape=2), PASSED),
        (taking(Gemm=1), taking(Gemm=1, Transpose=1), WORSE),
        (taking(Gemm=1, Cast=2), taking(MatMul=1, Add=1), WORSE),
        (taking(True, Gemm=1), taking(False, MatMul=1, Add=1), WORSE),
        (taking(dispatch=3), taking(dispatch=7, other=-4), WORSE),
        (taking(), taking(dispatch=7), PASSED),
        (taking(dispatch=3), taking(), MISSING),
        (taking(dispatch=3), passed("a"), MISSING),
        (taking(dispatch=3), taking(dispatch=0), MISSING),
        (taking(dispatch=3), taking(Reshape=7), MISSING),
        (taking(True, dispatch=3), taking(None, dispatch=3), MISSING),
        (wrong(dispatch=3), taking(dispatch=7), ("passed", ["fixed"])),
        (wrong(dispatch=3), wrong(dispatch=7), ("blocked", ["worse", "existing"])),
        (taking(dispatch=3), wrong(dispatch=7), ("blocked", ["broken"])),
    ],
)
def test_one_case(base, head, expected):
    assert outcome(suite([head], [base])) == expected


def test_a_rerun_does_not_clear_it_and_no_node_is_searched_for():
    verdict = judge([suite([taking(dispatch=7), taking(dispatch=3)], [taking(dispatch=3)])])
    assert [each.summary for each in verdict.findings] == ["takes 7 kernels, where base takes 3"]
    assert to_locate(verdict) == {}


def test_a_waiver_covers_no_further_kernel():
    def verdict(count, *waivers):
        return judge([suite([taking(dispatch=count)], [taking(dispatch=8)])], waivers)

    [finding] = verdict(9).findings
    waiver = ExemptionTerms(finding.case, "waived", finding)
    assert [verdict(count, waiver).state for count in (9, 10)] == ["passed", "blocked"]


def test_a_whole_model_may_grow():
    grown = suite([taking(Gemm=9)], [taking(Gemm=3)], settings=AccuracySuite(models=["m.onnx"]))
    assert outcome(grown) == PASSED


@pytest.mark.parametrize(
    ("place", "expected"), [("CUDAExecutionProvider", MISSING), ("CPUExecutionProvider", PASSED)]
)
def test_head_cannot_hide_a_fallback_by_telling_no_placement(place, expected):
    base = passed("a", evidence=Evidence(placement={place: 3}))
    assert outcome(suite([taking()], [base])) == expected
