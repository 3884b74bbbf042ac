"""A metric's difference, and the word for it."""

import pytest

from ulpgate import wording
from ulpgate.judge import deltas
from ulpgate.messages.evidence import Comparison, Evidence
from ulpgate.messages.results import CaseResult, Metric
from ulpgate.messages.verdict import Delta, Finding


def result(*metrics, **more):
    made = [Metric(name=name, value=value, unit=unit) for name, value, unit in metrics]
    return CaseResult(case="m", outcome="passed", metrics=made, **more)


def sides(found):
    return [(each.delta.metric, each.delta.base, each.delta.head) for each in found]


def test_a_paired_estimate_replaces_the_medians_of_latency_and_rate():
    pairing = Comparison(metric="latency", base=1, head=4, ratio=4, low=3, high=5, detectable=0)
    base = result(("latency", 1.25, "s"), ("rate", 6.4, "/s"))
    head = result(("latency", 2, "s"), ("rate", 4, "/s"), evidence=Evidence(comparisons=[pairing]))
    assert sides(deltas.of_case(base, head)) == [("latency", 1, 4), ("rate", 8, 2)]


def test_the_level_that_head_was_judged_against_is_shown_beside_bases_own():
    change = Delta(metric="latency", unit="s", base=10, head=13)
    finding = Finding(suite="s", target="t", name="m", kind="slower", summary="", change=change)
    base, head = (result(("latency", value, "s")) for value in (11.5, 13))
    (found,) = deltas.of_case(base, head, [finding])
    assert (found.delta, found.base_own) == (change, 11.5)


def test_values_in_different_units_are_not_divided():
    found = deltas.of_case(result(("speed", 0.1, "s")), result(("speed", 50, "/s")))
    assert sides(found) == [("speed", None, 50), ("speed", 0.1, None)]


@pytest.mark.parametrize(
    ("base", "head", "text"),
    [(76, 0, "−100%"), (0, 5, "from 0"), (0, 0, "0%"), (1, 20, "+1,900%"), (1, 1e6, "> +10,000%")],
)
def test_every_difference_is_a_percentage(base, head, text):
    assert wording.change(Delta(metric="m", base=base, head=head).fraction) == text


@pytest.mark.parametrize(
    ("metric", "unit", "word"),
    [
        ("latency", "s", "slower"),
        ("throughput", "B/s", "slower"),
        ("peak_memory", "B", "more memory"),
        ("top1", "", "lower quality"),
        ("share_intact", "", "lower quality"),
        ("perplexity", "", "lower quality"),
        ("binary_size", "B", "worse"),
    ],
)
def test_a_loss_is_called_by_its_name(metric, unit, word):
    assert deltas.word(metric, unit, is_loss=True) == word


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [(6e11, "B/s", "600 GB/s"), (2e12, "FLOPS", "2.00 TFLOPS"), (0, "s", "0 s"), (0, "B", "0 B")],
)
def test_large_quantities_take_a_prefix(value, unit, text):
    assert wording.quantity(value, unit) == text
