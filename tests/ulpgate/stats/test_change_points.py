"""Steps, creep, the noise band and thinning, on series whose shape is known."""

import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ulpgate.stats.change_points import band, creep, steps, thin

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def noisy(levels, noise=0.01, seed=0):
    return levels * np.exp(np.random.default_rng(seed).normal(0, noise, len(levels)))


def places(values):
    return [step.index for step in steps(values)]


def test_each_step_is_placed_with_its_levels():
    found = steps(noisy([100] * 80 + [110] * 50 + [70] * 60))
    assert [step.index for step in found] == [80, 130]
    assert (found[0].before, found[0].after) == pytest.approx((100, 110), rel=0.01)
    assert found[1].change == pytest.approx(70 / 110 - 1, abs=0.01)


def test_a_step_shows_after_three_values():
    assert places(noisy([100] * 50 + [120] * 2)) == []
    assert places(noisy([100] * 50 + [120] * 3)) == [50]


def test_a_reverted_loss_is_found_in_a_long_series():
    assert places(noisy([100] * 1000 + [115] * 4 + [100] * 1000)) == [1000, 1004]


@pytest.mark.parametrize("seed", range(5))
def test_noise_spikes_and_a_second_mode_are_no_change(seed):
    random = np.random.default_rng(seed)
    for odds, size in ((0.02, 5), (0.3, 1.25)):
        values = noisy(np.where(random.random(200) < odds, size, 1), seed=seed)
        assert (steps(values), creep(values)) == ([], None)


@pytest.mark.parametrize("level", [0, 0.87])
def test_a_constant_is_no_change_though_any_effect_would_count(level):
    assert (steps([level] * 40, 0), creep([level] * 40, 0)) == ([], None)


def test_a_step_under_the_minimum_effect_is_left_out():
    values = [100] * 30 + [101] * 30
    assert steps(values) == []
    assert [step.index for step in steps(values, min_effect=0.005)] == [30]


def test_gaps_keep_their_places():
    assert places([5, None] * 10 + [None, 6] * 10) == [21]


def test_zero_and_negative_values():
    [step] = steps([0] * 20 + [4] * 10)
    assert (step.index, step.before, step.after, step.change) == (20, 0, 4, None)
    assert places([-5] * 10 + [-4] * 10) == [10]


@pytest.mark.parametrize(("growth", "noise"), [(1.1, 0.005), (0.9, 0.005), (1.5, 0.005), (3, 0)])
def test_a_slope_is_creep_and_no_staircase(growth, noise):
    values = noisy(np.geomspace(1, growth, 200), noise)
    assert steps(values) == []
    assert creep(values).change == pytest.approx(growth - 1, rel=0.1)


def test_creep_leaves_steps_out():
    stepped = np.repeat([1, 1.3], 100)
    assert creep(noisy(stepped, 0.003)) is None
    drifting = noisy(stepped * np.geomspace(1, 1.1, 200), 0.003)
    assert creep(drifting).change == pytest.approx(0.1, abs=0.015)


def test_creep_after_a_long_calm_is_found():
    found = creep(noisy([*[1] * 240, *np.geomspace(1, 1.1, 60)], 0.003))
    assert 200 < found.index < 270


def test_the_band_follows_a_step_and_holds_most_values():
    values = noisy([100] * 100 + [150] * 100)
    found = band([None, *values])
    assert (found.level[0], found.low[0], found.high[0]) == (None, None, None)
    assert found.level[100:102] == pytest.approx([100, 150], rel=0.01)
    assert 0.9 < np.mean((found.low[1:] < values) & (values < found.high[1:])) < 1


def test_thinning_keeps_the_ends_and_the_spikes():
    values = noisy([100] * 10_000)
    values[[1234, 7777]] = 500, 1
    kept = thin(values, 200)
    assert len(kept) <= 200
    assert {0, 1234, 7777, 9999} <= set(kept)


@given(st.lists(st.none() | st.floats(), max_size=60), st.integers(0, 20))
@example([1e116, 1e116, 1e-108], 0)
@example(np.logspace(-300, 300, 60).tolist(), 0)
def test_any_series_is_survived(values, limit):
    real = [i for i, value in enumerate(values) if value is not None and math.isfinite(value)]
    assert set(places(values)) <= set(real)
    assert len(band(values).level) == len(values)
    assert (found := creep(values)) is None or math.isfinite(found.change)
    kept = thin(values, limit)
    assert kept == sorted(set(kept) & set(real))
    assert len(kept) <= limit
