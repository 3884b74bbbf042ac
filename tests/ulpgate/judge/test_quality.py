"""A case's scores are judged example by example."""

import pytest

from tests.support.in_process import failed, passed
from tests.ulpgate.judge.test_judge import outcome, suite
from ulpgate.judge.verdicts import judge
from ulpgate.messages.evidence import Evidence, Scores


def scored(wrong, examples=100, make=passed, **more):
    values = [0] * wrong + [1] * (examples - wrong)
    return make("a", evidence=Evidence(scores=[Scores(metric="top1", values=values, **more)]))


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (scored(10), ("passed", [])),
        (scored(0), ("passed", [])),
        (scored(14), ("passed", [])),
        (scored(16), ("undecided", ["no_signal"])),
        (scored(17), ("blocked", ["worse"])),
        (scored(17, min_effect=0.08), ("passed", [])),
        (scored(10, examples=50), ("undecided", ["no_signal"])),
        (passed("a"), ("blocked", ["missing"])),
    ],
)
def test_head_is_paired_with_base(head, expected):
    assert outcome(suite([head], [scored(10)])) == expected


def test_with_no_base_it_is_paired_with_the_reference():
    (finding,) = judge([suite([scored(9, reference=[1] * 100)])]).findings
    assert finding.summary == (
        "top1 is 0.910, against the reference's 1.00: of 100 examples, 9 got worse and 0 better"
    )


def test_examples_with_ids_are_paired_by_them():
    ids = [f"doc {n}" for n in range(100)]
    assert outcome(suite([scored(50, ids=ids[::-1])], [scored(50, ids=ids)])) == ("passed", [])
    pairs = [scored(0, ids=[f"other {n}" for n in range(100)])], [scored(0, ids=ids)]
    assert outcome(suite(*pairs)) == ("undecided", ["no_signal"])


def test_a_better_rerun_does_not_clear_a_loss():
    assert outcome(suite([scored(30), scored(0)], [scored(0)]))[0] == "blocked"


def test_a_floor_that_base_misses_too_excuses_no_further_loss():
    def below(wrong):
        return failed("a", "below its floor").model_copy(
            update={"evidence": scored(wrong).evidence}
        )

    assert outcome(suite([below(30)], [below(30)])) == ("passed", ["existing"])
    assert outcome(suite([below(40)], [below(30)]))[0] == "blocked"


@pytest.mark.parametrize(
    ("base", "head", "state"),
    [(0, 25, "passed"), (20, 35, "blocked"), (20, 28, "passed"), (50, 58, "passed")],
)
def test_what_base_has_lost_counts_towards_the_smallest_loss_that_blocks(base, head, state):
    more = {"min_effect": 0.3, "reference": [1] * 100}
    assert outcome(suite([scored(head, **more)], [scored(base, **more)]))[0] == state


@pytest.mark.parametrize(
    ("base", "head", "state"),
    [((0, 0), (17, 8), "undecided"), ((0, 0), (12, 8), "passed"), ((12, 12), (17, 8), "passed")],
)
def test_a_loss_of_one_percent_is_held_if_head_has_left_the_reference(base, head, state):
    """Each side gets some examples wrong that the reference gets right, and the reverse."""

    def side(lost, gained, step):
        hard, easy = [1] * gained + [0] * (30 - gained), [0] * lost + [1] * (770 - lost)
        values = hard[::step] + easy[::step]
        scores = Scores(metric="top1", values=values, reference=[0] * 30 + [1] * 770)
        return passed("a", evidence=Evidence(scores=[scores]))

    assert outcome(suite([side(*head, step=1)], [side(*base, step=-1)]))[0] == state
