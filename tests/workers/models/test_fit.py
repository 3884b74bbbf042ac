import json

import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from ulpgate.cli import app
from ulpgate.config.catalogue import VARIANTS
from ulpgate.errors import InputError
from workers.models.catalogue import build, outline
from workers.models.fit import estimate
from workers.models.fit.capacity import parse_memory
from workers.models.fit.from_graph import from_graph

GPT2_LARGE = {"model_type": "gpt2", "n_layer": 36, "n_embd": 1280, "n_head": 20, "n_inner": None}
GPT2_LARGE |= {"n_positions": 1024, "vocab_size": 50257}
LLAMA_3_8B = {
    "architectures": ["LlamaForCausalLM"],
    "num_hidden_layers": 32,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "hidden_act": "silu",
    "rope_theta": 5e5,
    "torch_dtype": "bfloat16",
}


@pytest.fixture
def config(tmp_path):
    def write(settings):
        (path := tmp_path / "config.json").write_text(json.dumps(settings))
        return path

    return write


def parse(text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 11, "ours": 1]> g {text}')


def fit(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)], catch_exceptions=False)


def test_only_tensors_alive_together_are_added_up():
    model = parse(
        "(float[n, m] x) => (float[n, m] y) { a = Neg(x) b = Exp(a) c = Neg(b) y = Exp(c) }"
    )
    tensor = 10 * 100 * 4
    assert from_graph(model, 10, 100).activations == 2 * (2 * tensor) + 2 * tensor


def test_computed_shapes_are_followed_into_a_branch():
    model = parse("""(float[n, m] x, bool cached) => (float[] present) {
        shape = Shape(x)  size = ReduceProd <keepdims = 0> (shape)
        length = Unsqueeze <axes = [0]> (size)
        present = If (cached) <
            then_branch = a () => (float[] same) { same = Neg(x) },
            else_branch = b () => (float[] square) {
                sides = Concat <axis = 0> (length, length)  square = ConstantOfShape(sides) }> }""")
    found = from_graph(model, 2, 50)
    assert (found.kv_cache, found.guessed) == (100 * 100 * 4, ())


def test_an_unknown_operator_is_named_as_a_guess():
    model = parse("(float[n, m] x) => (float[n, m] y) { a = ours.Magic(x) y = Neg(a) }")
    assert from_graph(model, 2, 50).guessed == ("Magic",)


def test_weights_are_counted_in_their_type_unless_the_cpu_widens_them():
    variant = VARIANTS["seeded_tiny_bert_fp16"]
    parameters = sum(np.prod(weight.shape) for weight in outline(variant).weights)
    assert estimate(build(variant), 1, 8).weights == pytest.approx(2 * parameters, rel=0.01)
    widened = estimate(build(variant), 1, 8, on_cpu=True)
    assert widened.weights == pytest.approx(4 * parameters, rel=0.01)


@pytest.mark.parametrize("on_cpu", [False, True])
def test_a_config_gives_what_the_graph_gives(config, on_cpu):
    path = config(GPT2_LARGE | {"n_layer": 6, "n_embd": 768, "n_head": 12, "dtype": "float16"})
    of_config = estimate(path, 8, 384, on_cpu=on_cpu)
    of_graph = from_graph(outline(VARIANTS["seeded_distilgpt2_fp16"]).model, 8, 384, on_cpu)
    assert of_config.weights == pytest.approx(of_graph.weights, rel=0.01)
    assert of_config.activations == pytest.approx(of_graph.activations, rel=0.05)


def test_a_config_gives_the_published_parameter_counts(config):
    head = 50257 * 1280
    assert estimate(config(GPT2_LARGE), 1, 1).weights == pytest.approx(4 * (774e6 + head), 0.002)
    llama = estimate(config(LLAMA_3_8B), 1, 8192)
    assert llama.weights == pytest.approx(2 * 8.03e9, rel=0.002)
    assert llama.kv_cache == 2**30


def test_the_command_finds_the_largest_batch_that_fits(config):
    path = config(GPT2_LARGE)
    report = json.loads(fit(path, "--memory", "4GiB", "--json").stdout)
    assert [shape["fits"] for shape in report["shapes"]] == [True, True, True, False]
    assert report["largest"] == {"batch": 1, "sequence": 384}
    most = report["limits"][1]["batch"]
    assert estimate(path, most, 384).total <= 4 * 2**30 < estimate(path, most + 1, 384).total


def test_the_command_fails_when_nothing_fits():
    done = fit("seeded_tiny_gpt2_fp16", "--memory", "1KiB")
    assert done.exit_code == 1
    assert "None of these fits" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["seeded_tiny_bert_fp8"], "did you mean"),
        (["absent/model.onnx"], "No such file"),
        (["seeded_tiny_bert_fp16", "--batch", "1,,8"], "--batch takes numbers"),
        (["seeded_tiny_bert_fp16", "--sequence", "513"], "at most 512"),
        (["seeded_tiny_bert_fp16", "--memory", "45"], "not an amount of memory"),
        (["seeded_tiny_bert_fp16", "--precision", "fp32"], "is for a config.json"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        fit(*arguments)


@pytest.mark.parametrize(
    "settings", [[], {}, GPT2_LARGE | {"n_head": 0}, GPT2_LARGE | {"is_encoder_decoder": True}]
)
def test_a_config_that_cannot_be_sized_is_refused(config, settings):
    with pytest.raises(InputError, match="cannot be used"):
        estimate(config(settings), 1, 1)


def test_memory_units():
    amounts = [parse_memory(written) for written in ("45GiB", "1.5 gb", "2G")]
    assert amounts == [45 * 2**30, 1_500_000_000, 2**31]
