"""A decoder's prefill and its steps are judged apart, and a finding on one speaks of the other."""

import pytest

from tests.support.in_process import passed
from tests.ulpgate.judge.test_judge import suite
from ulpgate.judge.verdicts import judge
from ulpgate.messages.evidence import Comparison, Evidence


def timed(metric, ratio, spread=0.01, **more):
    ends = {"low": ratio - spread, "high": ratio + spread}
    return Comparison(metric=metric, base=1, head=ratio, ratio=ratio, detectable=0, **ends, **more)


@pytest.mark.parametrize(
    ("prefill", "words"),
    [
        (timed("time_to_first_token", 1), "); prefill is unchanged (between"),
        (timed("time_to_first_token", 1.05, spread=0.2), "); prefill is too noisy to tell"),
    ],
)
def test_slower_steps_say_what_is_known_of_the_prefill(prefill, words):
    both = [prefill, timed("time_per_token", 1.1, confirmed=True)]
    verdict = judge([suite([passed("a", evidence=Evidence(comparisons=both))], [passed("a")])])
    assert verdict.state == "blocked"
    assert words in verdict.findings[0].summary
