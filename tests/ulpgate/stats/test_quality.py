import numpy as np
import pytest
from scipy import stats

from ulpgate.stats.quality import compare


def share_blocked(lost, gained, examples=3000, trials=2000):
    """Each example is lost, or gained, with these chances."""
    random, blocked = np.random.default_rng(0), 0
    for fates in (random.random(examples) for _ in range(trials)):
        blocked += compare(fates < lost, fates > 1 - gained).is_significant
    return blocked / trials


def test_harmless_flips_seldom_block():
    assert share_blocked(0.01, 0.01) <= 0.01


def test_the_loss_of_a_point_usually_blocks():
    assert share_blocked(0.015, 0.005) >= 0.8


def test_the_loss_that_is_said_to_be_detectable_is():
    before, after = np.zeros((2, 3000))
    before[:30] = after[30:60] = 1
    loss = compare(before, after).detectable
    assert 0.7 < share_blocked(0.01 + loss / 2, 0.01 - loss / 2, trials=500) < 0.9


@pytest.mark.parametrize(("lost", "is_significant"), [(6, False), (7, True)])
def test_seven_examples_lost_are_the_fewest_that_count(lost, is_significant):
    assert compare([1] * 64, [0] * lost + [1] * (64 - lost)).is_significant is is_significant


@pytest.mark.parametrize(("lower_is_better", "side"), [(False, "greater"), (True, "less")])
def test_other_scores_get_the_paired_t_test(lower_is_better, side):
    before, after = np.random.default_rng(0).normal(size=(2, 40))
    expected = stats.ttest_rel(before, after, alternative=side).pvalue
    assert compare(before, after, lower_is_better).p_value == pytest.approx(expected)


def test_equal_scores_and_a_single_example_show_nothing():
    assert not compare([0.5] * 9, [0.5] * 9).is_significant
    assert not compare([0.9], [0.1]).is_significant
    assert compare([0.5] * 9, [0.25] * 9).is_significant
