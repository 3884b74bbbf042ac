"""Values of every ONNX type cross the probe, in both directions."""

import ml_dtypes
import numpy as np
import pytest

from tests.support.graphs import write
from workers.probe import narrow, wire

NARROW = {
    "bfloat16": np.array([1.5, -2, 448], ml_dtypes.bfloat16),
    "float8e4m3fn": np.array([1.5, -2, 448], ml_dtypes.float8_e4m3fn),
    "int4": np.array([7, -8, -1], ml_dtypes.int4),
    "uint4": np.array([15, 0, 9], ml_dtypes.uint4),
}


@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
@pytest.mark.parametrize("name", NARROW)
def test_a_type_that_numpy_lacks_goes_in_and_comes_out(start, tmp_path, runtime, name):
    x = NARROW[name]
    text = f"""({name}[3] x, float[3] f) => (float[3] wide, {name}[3] back) {{
        wide = Cast<to = 1>(x)
        back = CastLike(f, x)
    }}"""
    probe = start(runtime=runtime)
    probe.load(write(tmp_path / "m.onnx", text, opset=21))
    (answer,) = probe.answer({"x": x, "f": x.astype(np.float32)}, 1)
    wide, back = answer.values()
    assert wide.tolist() == back.view(x.dtype).astype(float).tolist() == x.astype(float).tolist()


def test_sequences_and_strings_go_in_and_come_out(start, tmp_path):
    text = """(seq(float[N]) s, string[2] t) => (seq(float[N]) fewer, string[2] twice) {
        fewer = SequenceErase(s)
        twice = StringConcat(t, t)
    }"""
    probe = start()
    probe.load(write(tmp_path / "m.onnx", text, opset=20))
    given = {"s": [np.float32([1, 2]), np.float32([3])], "t": np.array(["é\n", ""], object)}
    (answer,) = probe.answer(given, 1)
    assert [each.tolist() for each in answer["fewer"]] == [[1, 2]]
    assert answer["twice"].tolist() == ["é\né\n", ""]


@pytest.mark.parametrize("value", [np.zeros((2, 0), "i1"), np.array(True), np.eye(2, 3).T])
def test_empty_scalar_and_strided_tensors_keep_their_shape(value):
    np.testing.assert_array_equal(wire.decode(wire.encode(value)), value, strict=True)


def test_small_elements_share_a_byte_from_its_lowest_bits():
    raw = np.uint8([1, 2, 3]).view("V1")
    assert (narrow.pack(raw, 4), narrow.pack(raw, 2)) == (b"\x21\x03", b"\x39")
    assert narrow.unpack(b"\x39", 2, [3]).tobytes() == raw.tobytes()


def test_openvino_is_fed_an_input_that_it_has_renamed(start, tmp_path):
    probe = start(runtime="openvino")
    text = "(float[1] a, float[1] b) => (float[1] y, float[1] z) { y = Neg(a) z = Dropout(b) }"
    probe.load(write(tmp_path / "m.onnx", text))
    (answer,) = probe.answer({"b": np.float32([3]), "a": np.float32([2])}, 1)
    assert [each.item() for each in answer.values()] == [-2, 3]
