"""Quantised models in the accuracy suite."""

import pytest

from tests.support.graphs import judged
from tests.support.quantised import classifier, int8
from ulpgate.config.sections import AccuracySuite
from workers.checks.checker import Checker
from workers.diagnose import locate
from workers.suites import accuracy


def verdict_on(change, **model):
    return judged(change, AccuracySuite(models=[{"path": "m.onnx", **model}]))[0]


def test_a_good_int8_may_replace_its_fp32_file(change):
    classifier(change.base.root / "m.onnx")
    int8(change.head.root / "m.onnx")
    assert verdict_on(change, tolerance={"rms": 0.01}).findings == ()


def test_a_new_int8_is_never_its_own_reference(change):
    int8(change.head.root / "m.onnx", w2=4)
    verdict = verdict_on(change)
    assert verdict.state == "undecided"
    assert "name the model that it was made from as its `reference`" in verdict.reason


@pytest.mark.parametrize(("scale", "state"), [(1, "passed"), (1.0001, "passed"), (1.2, "blocked")])
def test_an_int8_is_judged_against_bases_by_its_own_noise(change, scale, state):
    int8(change.base.root / "m.onnx")
    int8(change.head.root / "m.onnx", w2=scale)
    assert verdict_on(change).state == state


def test_a_loose_limit_does_not_hide_a_fault_that_base_lacks(change):
    classifier(change.base.root / "fp32.onnx")
    int8(change.base.root / "m.onnx")
    int8(change.head.root / "m.onnx", w2=1.2)
    (finding,) = verdict_on(change, reference="fp32.onnx", tolerance={"rms": 0.08}).findings
    assert (finding.kind, finding.blocking) == ("worse", True)


@pytest.mark.parametrize("reference", [None, "fp32.onnx"])
@pytest.mark.parametrize(("weight", "node"), [("w1", "make_first"), ("w3", "make_third")])
def test_the_product_with_a_wrong_scale_is_named(change, reference, weight, node):
    classifier(change.base.root / "fp32.onnx")
    int8(change.base.root / "m.onnx")
    int8(change.head.root / "m.onnx", **{weight: 2})
    settings = AccuracySuite(models=[{"path": "m.onnx", "reference": reference}])
    (check,) = accuracy.checks(settings, change)
    with Checker(change.head, change) as checker:
        located, bundle = locate(check, change, checker.run(check))
    assert located.node.startswith(node)
    assert bundle and located.smallest_nodes <= 5
