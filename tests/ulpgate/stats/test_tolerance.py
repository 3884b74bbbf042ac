import tomllib

import ml_dtypes
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ulpgate.messages.evidence import OutputDiff, Problem
from ulpgate.stats.error_statistics import Pair
from ulpgate.stats.tolerance import Budget, Elementwise, RelativeRms, compare

NAN, INF = float("nan"), float("inf")
LIMITS = [Elementwise(), Elementwise(0, 0), RelativeRms(1e-3), Budget(2, 1e-3), Budget(2, 0)]


def diff(expected, actual, limit=LIMITS[0], mask=None):
    return compare("y", [Pair(np.asarray(expected), np.asarray(actual), mask)], limit)


@st.composite
def tensors(draw, **elements):
    shape = draw(array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4))
    return [draw(arrays(np.float64, shape, elements=st.floats(**elements))) for _ in range(2)]


@given(tensors(width=32))
def test_elementwise_agrees_with_numpy(pair):
    expected, actual = pair
    close = np.allclose(actual, expected, 1e-3, 1e-3, equal_nan=True)
    assert diff(expected, actual).passed == close


@given(tensors(), st.sampled_from(LIMITS))
def test_any_values_give_a_record_that_survives_json(pair, limit):
    found = diff(*pair, limit)
    assert np.isfinite([found.budget_used, found.rms_error, found.max_error]).all()
    assert found.histogram.exact + sum(found.histogram.counts) == found.compared
    text = found.model_dump_json()
    assert OutputDiff.model_validate_json(text).model_dump_json() == text


@given(tensors(min_value=-1024, max_value=1024, width=16), st.sampled_from(LIMITS))
def test_the_suggested_tolerance_passes(pair, limit):
    expected, error = pair
    pair = expected, expected + error * 1e-6  # A plain fault gets no suggestion.
    assume(advice := diff(*pair, limit).would_pass)
    rule = tomllib.loads(advice)["tolerance"]
    if "budget" in rule:
        suggested = Budget(rule["budget"], limit.rounding_error)
    else:
        suggested = RelativeRms(**rule) if "rms" in rule else Elementwise(**rule)
    assert diff(*pair, suggested).passed


@pytest.mark.parametrize(
    ("dtype", "expected", "actual", "error"),
    [
        (np.float16, 60000, -60000, 120000),
        (np.uint8, 1, 2, 1),
        (np.int8, -128, 127, 255),
        (np.bool_, True, False, 1),
        (ml_dtypes.bfloat16, 256, 1.5, 254.5),
    ],
)
def test_values_are_widened_before_subtracting(dtype, expected, actual, error):
    assert diff(np.array([expected], dtype), np.array([actual], dtype)).max_error == error


def test_integers_too_large_for_a_float_still_differ():
    assert not diff([2**60], [2**60 + 1], Elementwise(0, 0)).passed


@pytest.mark.parametrize("limit", [Elementwise(1e9, 1), RelativeRms(1e9), Budget(1e9, 1)])
@pytest.mark.parametrize(
    ("expected", "actual", "problem"),
    [
        (1, NAN, Problem.NAN),
        (INF, NAN, Problem.NAN),
        (1, INF, Problem.INFINITY),
        (-INF, INF, Problem.INFINITY),
        (NAN, 1, Problem.FINITE),
        (NAN, NAN, None),
        (-INF, -INF, None),
    ],
)
def test_special_values_must_match_whatever_the_limit(expected, actual, problem, limit):
    found = diff([1.0, expected], [1.0, actual], limit)
    assert (found.problem_kind, found.passed, found.compared) == (problem, problem is None, 1)
    assert bool(found.would_pass) == found.passed


def test_a_shape_that_would_broadcast_is_still_wrong():
    assert diff(np.ones((2, 3)), np.ones((1, 3))).problem == "has shape [1, 3], not [2, 3]"


def test_padding_is_left_out():
    actual = np.ones((1, 2, 3))
    actual[0, 1] = NAN
    found = diff(np.ones((1, 2, 3)), actual, mask=np.array([[True, False]]))
    assert (found.passed, found.compared, found.nans) == (True, 3, 0)
    assert found.error_map.cells == ((0, 0, 0), (None, None, None))


def test_a_pooled_output_as_wide_as_the_mask_is_compared_whole():
    assert not diff([[1.0, 1.0]], [[1.0, 9.0]], mask=np.array([[True, False]])).passed


def test_batches_count_as_one_tensor():
    wrong = np.ones((1, 5, 4))
    wrong[0, 4, 2] = 3
    pairs = [Pair(np.ones((2, 3, 4)), np.ones((2, 3, 4))), Pair(np.ones((1, 5, 4)), wrong)]
    found = compare("y", pairs, Budget(4, 0.5))
    assert (found.shape, found.compared, found.drift_floor) == ((3, 5, 4), 44, 0.25)
    assert found.budget_used == pytest.approx((4 / 44) ** 0.5 / 2)
    assert [(worst.index, worst.actual) for worst in found.worst] == [((2, 4, 2), 3)]


def test_a_large_output_gives_a_small_record_that_shows_where_it_is_wrong():
    expected = np.random.default_rng(0).normal(size=(2, 16, 20_000)).astype(np.float32)
    actual = expected.astype(np.float16)
    actual[1, 15, 19_999] += 5
    found = diff(expected, actual)
    assert len(found.model_dump_json()) < 6000
    assert found.worst[0].index == (1, 15, 19_999)
    assert np.argmax(found.error_map.cells) == np.size(found.error_map.cells) - 1
    assert found.rms_error == pytest.approx(np.sqrt(np.mean((actual - expected) ** 2)), rel=1e-4)
