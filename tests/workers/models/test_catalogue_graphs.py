from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
from safetensors.numpy import save_file

from ulpgate.config.catalogue import VARIANTS, Variant
from ulpgate.errors import InputError
from workers.host.failures import NoSignalError
from workers.models import weights
from workers.models.catalogue import build, outline
from workers.models.inputs import text_batches, text_of_shape

TINY = [name for name in VARIANTS if name.startswith("seeded_tiny")]
BERT, GPT2 = VARIANTS["seeded_tiny_bert_fp32"], VARIANTS["seeded_tiny_gpt2_fp32"]


def run(variant, feed):
    return onnxruntime.InferenceSession(build(variant)).run(None, feed)[0]


@pytest.mark.parametrize("name", TINY)
def test_every_variant_is_valid_and_agrees_with_fp32(name):
    variant = VARIANTS[name]
    onnx.checker.check_model(build(variant), full_check=True)
    feed = text_batches(variant)[1]
    actual, expected = run(variant, feed), run(Variant(variant.checkpoint, "fp32", 17), feed)
    is_half = variant.precision == "fp16"
    assert actual.dtype == (np.float16 if is_half else np.float32)
    assert np.abs(actual - expected).max() < (5e-3 if is_half else 1e-5) * np.abs(expected).max()


@pytest.mark.parametrize("variant", [BERT, GPT2], ids=["bert", "gpt2"])
def test_padding_changes_no_real_position(variant):
    feed = text_batches(variant)[0]
    length = feed["attention_mask"][1].sum()
    alone = {name: array[1:, :length] for name, array in feed.items()}
    np.testing.assert_allclose(run(variant, feed)[1:, :length], run(variant, alone), atol=1e-4)


def test_gpt2_does_not_see_later_tokens():
    whole, start = run(GPT2, text_of_shape(GPT2, 1, 9)), run(GPT2, text_of_shape(GPT2, 1, 4))
    np.testing.assert_allclose(whole[:, :4], start, atol=1e-4)


def test_fp16_keeps_epsilon_above_zero():
    nodes = outline(VARIANTS["seeded_tiny_bert_fp16"]).model.graph.node
    norm = next(node for node in nodes if node.name == "layer.1/attention/LayerNorm")
    assert np.float16(onnx.helper.get_node_attr_value(norm, "epsilon")) > 0


def test_opsets_built_at_once_share_one_weights_file(tmp_path, monkeypatch):
    monkeypatch.setenv("ULPGATE_CACHE", str(tmp_path))
    variants = [BERT, Variant(BERT.checkpoint, "fp32", 13)]
    with ThreadPoolExecutor(4) as pool:
        first, *_ = pool.map(build, variants * 2)
    assert [path.suffix for path in sorted(first.parent.glob("[!.]*"))] == [
        ".onnx",
        ".weights",
        ".onnx",
    ]
    assert outline(variants[0]).weights == outline(variants[1]).weights


def test_a_checkpoint_is_read_under_its_own_names_and_layout(tmp_path):
    graph = outline(BERT)
    wanted = {weight.key: weight for weight in graph.weights}
    matrix = wanted["encoder.layer.0.intermediate.dense.weight"]
    gain = wanted["embeddings.LayerNorm.weight"]
    stored = {
        f"bert.{matrix.key}": weights.seeded(graph, matrix).T.copy(),
        "bert.embeddings.LayerNorm.gamma": weights.seeded(graph, gain),
    }
    save_file(stored, file := tmp_path / "model.safetensors")
    for weight in (matrix, gain):
        np.testing.assert_array_equal(weights.trained(file, weight), weights.seeded(graph, weight))

    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(NoSignalError, match="is damaged"):
        weights.trained(file, gain)


def test_a_cache_that_cannot_be_written_is_the_runners_fault(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ULPGATE_CACHE", str(tmp_path / "file"))
    with pytest.raises(NoSignalError, match="could not write") as caught:
        build(BERT)
    assert caught.value.party == "runner"


def test_text_is_padded_on_the_right_to_three_lengths():
    masks = [feed["attention_mask"] for feed in text_batches(BERT)]
    assert len({mask.shape[1] for mask in masks}) == 3
    assert all(not mask.all() and (np.diff(mask) <= 0).all() for mask in masks)


def test_text_fills_any_shape_that_the_model_allows():
    assert run(BERT, text_of_shape(BERT, 3, 512)).shape == (3, 512, 64)
    with pytest.raises(InputError, match="at most 512 tokens"):
        text_of_shape(BERT, 1, 513)
