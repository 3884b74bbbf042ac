"""The rule for benchmark values that have only a history to be compared with."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ulpgate.messages.results import Better
from ulpgate.stats.history import Series, SeriesState, judge, judge_fixed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def around(level, count=60, noise=0.005, seed=0):
    return (level * np.exp(np.random.default_rng(seed).normal(0, noise, count))).tolist()


def state(history, *values, better=Better.LOWER, once=False):
    return judge([Series(history, values, better)], 0.02, once=once)[0].state


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([100], SeriesState.UNCHANGED),
        ([110], SeriesState.SUSPECT),
        ([110, 111], SeriesState.SLOWER),
        ([110, 100], SeriesState.UNCHANGED),
        ([110, 111, 100], SeriesState.SLOWER),
        ([110, None], SeriesState.SUSPECT),
        ([80], SeriesState.FASTER),
        ([101.5, 101.5], SeriesState.UNCHANGED),
        ([], SeriesState.TOO_LITTLE_HISTORY),
    ],
)
def test_a_second_run_confirms_or_clears(values, expected):
    assert state(around(100), *values) is expected


def test_a_rate_is_slower_when_it_falls():
    assert state(around(100), 90, 90, better=Better.HIGHER) is SeriesState.SLOWER
    assert state(around(100), 120, 120, better=Better.HIGHER) is SeriesState.FASTER


def test_blocking_on_one_value_asks_more_of_it():
    history = around(100, noise=0.01)
    assert state(history, 106) is SeriesState.SUSPECT
    assert state(history, 106, once=True) is SeriesState.UNCHANGED
    assert state(history, 115, once=True) is SeriesState.SLOWER


def test_the_smallest_detectable_change_is_where_the_fence_is():
    history = around(100, noise=0.03)
    [found] = judge([Series(history, [110])], 0.02)
    fence = found.level * (1 + found.detectable)
    assert found.change == pytest.approx(110 / found.level - 1)
    assert state(history, fence * 1.001) is SeriesState.SUSPECT
    assert state(history, fence * 0.999) is SeriesState.UNCHANGED


@pytest.mark.parametrize("length", [10, 60])
def test_one_spike_hides_no_loss(length):
    history = around(100, length)
    history[-4] = 1000
    assert state(history, 110, 110) is SeriesState.SLOWER


def test_a_second_mode_is_no_loss():
    history = np.multiply(around(100), np.random.default_rng(1).choice([1, 1, 1.3], 60))
    assert state(history, 130, 130) is SeriesState.UNCHANGED
    assert state(history, 250, 250) is SeriesState.SLOWER


@pytest.mark.parametrize("age", [1, 2, 3, 10])
def test_a_step_up_on_the_branch_is_not_blamed_on_head(age):
    assert state(around(100) + around(150, age), 150, 150) is SeriesState.UNCHANGED


@pytest.mark.parametrize("age", [5, 12, 30])
def test_undoing_a_recent_gain_is_a_loss(age):
    assert state(around(150) + around(100, age), 110, 110) is SeriesState.SLOWER


def test_gaps_are_skipped_and_a_short_history_is_not_judged():
    gappy = [each for value in around(100, 20) for each in (value, None, math.nan)]
    assert state(gappy, 110, 110) is SeriesState.SLOWER
    assert state([100, None, 100, 100, math.inf, 100], 200, 200) is SeriesState.TOO_LITTLE_HISTORY
    assert state([], 200) is SeriesState.TOO_LITTLE_HISTORY


@pytest.mark.parametrize(
    ("level", "value", "better", "expected"),
    [
        (0, 0, Better.LOWER, SeriesState.UNCHANGED),
        (0, 3, Better.LOWER, SeriesState.SLOWER),
        (50, 0, Better.HIGHER, SeriesState.SLOWER),
        (-50, -40, Better.LOWER, SeriesState.SLOWER),
        (-50, -49.9, Better.LOWER, SeriesState.UNCHANGED),
        (-50, -40, Better.HIGHER, SeriesState.FASTER),
    ],
)
def test_zero_and_negative_values(level, value, better, expected):
    assert state([level] * 30, value, value, better=better) is expected


def suite(machine, head, count=40):
    """Benchmarks that all follow the machine's speed, and lose `head[i]` on the last two runs."""
    values = np.array([around(10 + i, len(machine), seed=i) for i in range(count)]) * machine
    return [Series(row[:-2], row[-2:] * head.get(i, 1)) for i, row in enumerate(values)]


def slower(series):
    return [i for i, each in enumerate(judge(series, 0.02)) if each.state is SeriesState.SLOWER]


@pytest.mark.parametrize("speed", [1, 1.3])
def test_a_loss_shows_through_machines_of_two_speeds(speed):
    machine = [*np.random.default_rng(0).choice([1, 1.3], 58), 1, 1, 1, 1, speed, speed]
    assert slower(suite(machine, {})) == []
    assert slower(suite(machine, {3: 1.1})) == [3]


def test_a_loss_in_every_benchmark_is_not_taken_for_the_machine():
    series = suite(around(1, noise=0.01, seed=99), dict.fromkeys(range(40), 1.1))
    assert {(j.state, j.suite_moved) for j in judge(series, 0.02)} == {(SeriesState.SLOWER, True)}


def test_a_second_run_of_the_suspects_alone_confirms_them():
    series = suite(around(1, noise=0.01, seed=99), dict.fromkeys(range(10), 1.2))
    series[10:] = [Series(each.history, each.values[:1]) for each in series[10:]]
    assert slower(series) == list(range(10))


def test_a_large_suite_blocks_on_its_one_loss():
    values = np.exp(np.random.default_rng(0).normal(0, 0.01, (5000, 52)))
    values[77, 50:] *= 1.12
    assert slower([Series(row[:50], row[50:]) for row in values]) == [77]


def test_a_fixed_percentage_needs_only_the_last_value():
    def fixed(history, *values, once=False):
        return judge_fixed([Series(history, values)], 0.05, once=once)[0].state

    assert fixed([50, 100, None], 106) is SeriesState.SUSPECT
    assert fixed([100], 106, once=True) is fixed([100], 106, 107) is SeriesState.SLOWER
    assert fixed([1.0], 1.05, 1.05) is fixed([0], 0) is SeriesState.UNCHANGED
    assert fixed([100], 94) is SeriesState.FASTER
    assert fixed([], 100) is SeriesState.TOO_LITTLE_HISTORY


numbers = st.none() | st.floats()


@given(st.lists(st.builds(Series, st.lists(numbers), st.lists(numbers, max_size=3)), max_size=10))
def test_any_numbers_get_a_finite_judgement(series):
    for rule in (judge, judge_fixed):
        found = rule(series, 0.02)
        assert len(found) == len(series)
        for each in found:
            figures = (each.level, each.value, each.change, each.detectable)
            assert all(figure is None or math.isfinite(figure) for figure in figures)
