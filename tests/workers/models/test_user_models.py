import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from ulpgate.config.catalogue import VARIANTS
from ulpgate.errors import InputError
from workers.graph.files import read_graph
from workers.models.catalogue import build
from workers.models.inputs import read_inputs, seeded_inputs


@pytest.fixture
def save(tmp_path):
    def save(text, **weights):
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> g {text}')
        for name, shape in weights.items():
            model.graph.initializer.append(numpy_helper.from_array(np.ones(shape, "f"), name))
        onnx.save(model, path := tmp_path / "model.onnx")
        return path

    return save


def test_a_text_model_gets_repeatable_tokens_and_padding():
    model = build(VARIANTS["seeded_tiny_bert_fp32"])
    feed = seeded_inputs(model, 3, 8)
    np.testing.assert_equal(feed, seeded_inputs(model, 3, 8))
    assert feed["attention_mask"].sum(axis=1).tolist() == [8, 8, 6]
    assert set(feed["token_type_ids"].flat) == {0, 1}
    assert 100 < feed["input_ids"].max() < 512
    assert onnxruntime.InferenceSession(model).run(None, feed)[0].shape == (3, 8, 64)


def test_ids_stay_within_a_table_that_they_reach_indirectly(save):
    model = save(
        """(int32[n, m] x) => (float[] y) {
            wide = Cast <to = 7> (x)  flat = Flatten(wide)
            table = Identity(w)  y = Gather(table, flat) }""",
        w=(4, 99),
    )
    ids = seeded_inputs(model)["x"]
    assert ids.dtype == np.int32
    assert set(ids.flat) == {1, 2, 3}


@pytest.mark.parametrize(
    ("declared", "shape"),
    [
        ("float[batch_size, num_channels, height, width] pixel_values", (2, 3, 224, 224)),
        ("float[?, ?, ?, 3] image", (2, 224, 224, 3)),
        ("float[1, 3, 32, 32] image", (1, 3, 32, 32)),
        ("float[batch_size, sequence_length] input_values", (2, 16000)),
        ("float16[batch_size, 12, past_sequence_length, 64] past_key", (2, 12, 0, 64)),
        ("float[2, b, 12, n, 64] past_0", (2, 2, 12, 0, 64)),
        ("float[seq, batch, 8] frames", (16, 2, 8)),
        ("bfloat16[a, b] x", (2, 16)),
        ("int64 steps", ()),
    ],
)
def test_free_dimensions_suit_the_kind_of_input(save, declared, shape):
    name = declared.split()[-1]
    model = save(f"({declared}) => (int64[?] y) {{ y = Shape({name}) }}")
    assert seeded_inputs(model)[name].shape == shape


@pytest.mark.parametrize(
    ("operator", "weight", "shape"),
    [("Conv", (5, 80, 3), (2, 80, 16)), ("MatMul", (7, 5), (2, 16, 7))],
)
def test_a_weight_settles_the_dimension_that_it_meets(save, operator, weight, shape):
    model = save(f"(float[a, b, c] x) => (float[] y) {{ y = {operator}(x, w) }}", w=weight)
    assert seeded_inputs(model)["x"].shape == shape


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"<html>Not found</html>", "not an ONNX model"),
        (b"\x08\x08", "no outputs"),
    ],
)
def test_a_bad_model_file_is_one_clear_line(tmp_path, content, cause):
    path = tmp_path / "bad.onnx"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=cause) as caught:
        read_graph(path)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"z": np.ones((2, 3), "f")}, "no array named 'x'"),
        ({"x": np.ones((2, 3), "f"), "z": np.ones(1)}, "'z' that is no input"),
        ({"x": np.ones((2, 3))}, "is float64, but the model takes float32"),
        ({"x": np.ones(3, "f")}, r"has shape \[3\], but the model takes \[n, 3\]"),
        ({"x": np.ones((2, 4), "f")}, r"has shape \[2, 4\]"),
        ({"x": np.array([{}])}, "cannot be read as plain arrays"),
    ],
)
def test_arrays_that_do_not_suit_the_model_are_refused(save, tmp_path, arrays, cause):
    np.savez(npz := tmp_path / "x.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        read_inputs(npz, save("(float[n, 3] x) => (float[n, 3] y) { y = Relu(x) }"))


def test_a_name_that_is_not_text_is_corruption(save):
    model = save("(float[n] pixels) => (float[n] y) { y = Relu(pixels) }")
    model.write_bytes(model.read_bytes().replace(b"pixels", b"pix\xffls"))
    with pytest.raises(InputError, match="is corrupt"):
        read_graph(model)


def test_an_archive_of_an_unknown_kind_is_refused(save, tmp_path):
    np.savez(npz := tmp_path / "x.npz", x=np.ones(2, "f"))
    content = bytearray(npz.read_bytes())
    content[content.index(b"PK\x01\x02") + 10] = 77  # The compression method.
    npz.write_bytes(content)
    with pytest.raises(InputError, match="cannot be read"):
        read_inputs(npz, save("(float[n] x) => (float[n] y) { y = Relu(x) }"))


def test_bfloat16_survives_an_npz_file(save, tmp_path):
    np.savez(npz := tmp_path / "x.npz", x=np.array([1.5, -2], ml_dtypes.bfloat16))
    model = save("(bfloat16[n] x) => (bfloat16[n] y) { y = Relu(x) }")
    assert read_inputs(npz, model)["x"].tolist() == [1.5, -2]
