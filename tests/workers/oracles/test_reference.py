import ml_dtypes
import numpy as np
import onnx
import pytest

from tests.support.graphs import network, write
from ulpgate.errors import InputError
from workers.oracles import adapter
from workers.oracles.reference import Reference

X = np.random.default_rng(1).normal(size=(8, 32)).astype(np.float32)


def answer(path, x=X, **options):
    return next(iter(adapter.load(str(path), options)({"x": x}).values()))


@pytest.mark.parametrize("opset", [9, 17])
@pytest.mark.parametrize(("half", "dtype"), [("fp16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_the_simulation_rounds_inputs_weights_and_results(tmp_path, half, dtype, opset):
    text = "(float[8,32] x) => (float[8,32] y) { p = Mul(x, w)  y = Add(p, x) }"
    path = write(tmp_path / "m.onnx", text, opset, w=X[0])

    def rounded(values):
        return values.astype(dtype).astype(np.float32)

    expected = rounded(rounded(rounded(X) * rounded(X[0])) + rounded(X))
    np.testing.assert_array_equal(answer(path, rounding=half), expected)


def test_the_simulation_stays_finite_past_the_range_of_fp16(tmp_path):
    text = "(float[8,32] x) => (float[8,32] y) { square = Mul(x, x)  y = Sqrt(square) }"
    found = answer(write(tmp_path / "m.onnx", text), X * 1000, rounding="fp16")
    np.testing.assert_allclose(found, np.abs(X * 1000), rtol=2e-3)


def test_the_simulation_leaves_shapes_alone(tmp_path):
    text = '(float[1,1,1,30] x) => (float[1,1,1,10] y) { y = Resize(x, "", scales) }'
    path = write(tmp_path / "m.onnx", text, scales=np.array([1, 1, 1, 1 / 3], np.float32))
    assert answer(path, X[:1, None, None, :30], rounding="fp16").shape == (1, 1, 1, 10)


def test_other_draws_have_other_errors_of_the_same_size_and_leave_exact_values(tmp_path):
    text = "(float[8,32] x) => (float[8,32] y) { y = Pow(x, two) }"
    path = write(tmp_path / "m.onnx", text, opset=23, two=np.array(2, np.float32))
    x = X.astype(np.float16).astype(np.float32)
    x[0] = -3
    first, other = (answer(path, x, rounding="fp16", draw=draw) - x**2 for draw in (0, 1))
    assert not other[0].any()
    assert not np.array_equal(first, other)
    assert 0.5 < other.std() / first.std() < 2


def test_widening_reaches_casts_constants_and_branches(tmp_path):
    text = """(float16[8,32] x) => (float16[8,32] y) {
        yes = Constant<value = bool {1}>()
        y = If(yes) <
            then_branch = a () => (float16[8,32] z) {
                third = Div(x, three)
                z = Cast<to = 10>(third)
            },
            else_branch = b () => (float16[8,32] z2) { z2 = Identity(x) }
        >
    }"""
    path = write(tmp_path / "m.onnx", text, three=np.array(3, np.float16))
    half = X.astype(np.float16)
    np.testing.assert_array_equal(answer(path, half), half.astype(np.float32) / 3)
    assert answer(path, half, rounding="fp16", tensors=["y"]).shape == (8, 32)


def external(path):
    settings = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(onnx.load(path), path, **settings)
    return path.with_name("weights")


def test_a_reference_is_cached_by_the_content_of_its_weights(tmp_path):
    def outputs(path, timeout):
        with Reference(path, [{"x": X}], timeout) as reference:
            return reference.outputs()[0]["y"]

    first, copy = network(tmp_path / "a/m.onnx"), network(tmp_path / "b/m.onnx")
    external(first)
    weights = external(copy)
    computed = outputs(first, timeout=60)
    np.testing.assert_array_equal(outputs(copy, timeout=0), computed)  # No time to compute it.

    weights.write_bytes(bytes(weights.stat().st_size))
    assert not outputs(copy, timeout=60).any()

    weights.write_bytes(b"short")
    with pytest.raises(InputError, match="weights is cut short"):
        outputs(copy, timeout=60)


def test_a_name_that_two_unequal_dimensions_share_does_no_harm(tmp_path):
    graph = """(float[n] past, float[n] x) => (float[n] y) {
        a = Neg(past)  b = ReduceSum(a)  c = Mul(x, b)  y = Identity(c) }"""
    feed = {"past": np.ones(2, np.float32), "x": np.ones(3, np.float32)}
    with Reference(write(tmp_path / "m.onnx", graph), [feed], 60) as reference:
        assert reference.outputs()[0]["y"].tolist() == [-2, -2, -2]
