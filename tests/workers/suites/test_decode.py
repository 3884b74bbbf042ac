"""Decoding on a KV cache: the faults that one forward pass cannot show."""

import io
import json
import tomllib
import zipfile
from dataclasses import replace

import pytest
from onnxruntime.quantization import quantize_dynamic

from tests.support.decoders import FAULTS, gpt2, grouped_heads, seq2seq
from tests.support.graphs import judged, write
from tests.support.scenes import ulpgate
from ulpgate.config.sections import AccuracySuite, DecodeSuite
from workers.checks.checker import Checker
from workers.diagnose import locate
from workers.suites import decode

SETTINGS = DecodeSuite(models=["m.onnx"], contexts=[], prompt=8, steps=4)


def verdict_on(change, settings=SETTINGS):
    verdict, results = judged(change, settings)
    return verdict.state, next(iter(results.values()))


def located(change):
    (check,) = decode.checks(SETTINGS, change)
    with Checker(change.head, change) as checker:
        return locate(check, change, checker.run(check))


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_the_catalogues_decoder_passes_every_comparison(change, precision):
    settings = DecodeSuite(models=[f"seeded_tiny_gpt2_{precision}"], contexts=[])
    state, result = verdict_on(replace(change, base=None), settings)
    assert (state, result.outcome) == ("passed", "passed")
    assert [len(diff.steps) for diff in result.evidence.outputs] == [17] * 4


@pytest.mark.parametrize(
    ("fault", "words", "layer"),
    [
        ("swapped keys", "Cached steps against the reference, from step 1", 1),
        ("shifted positions", "Cached steps against the reference, from step 1", 0),
        ("padding seen", "A batch against the reference, from the prefill", 1),
    ],
)
def test_a_fault_is_named_by_its_check_step_and_layer(change, fault, words, layer):
    gpt2(change.base.root / "m.onnx")
    gpt2(change.head.root / "m.onnx", fault)
    state, result = verdict_on(change)
    assert state == "blocked"
    assert words in result.cause.line and f"layer {layer}'s" in result.cause.line


def test_the_accuracy_suite_passes_swapped_keys_and_the_search_names_them(change):
    gpt2(change.base.root / "m.onnx")
    gpt2(change.head.root / "m.onnx", "swapped keys")
    assert verdict_on(change, AccuracySuite(models=["m.onnx"]))[0] == "passed"
    found, bundle = located(change)
    assert (found.node, found.smallest_nodes) == ("layer.1/attention/Concat", 1)
    assert "reproduce.py" in zipfile.ZipFile(io.BytesIO(bundle)).namelist()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_new_model_is_held_to_its_own_other_runs(change, fault):
    gpt2(change.head.root / "m.onnx", fault)
    state, result = verdict_on(change)
    assert state == "blocked"
    assert ("that row alone" if "padding" in fault else "own uncached pass") in result.cause.line
    if fault == "swapped keys":
        assert located(change)[0].node == "layer.1/attention/Concat"


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        ("swapped keys", "", "fixed"),
        ("padding seen", "", "fixed"),
        ("swapped keys", "swapped keys", "existing"),
        ("padding seen", "swapped keys", "worse"),
    ],
)
def test_a_fault_in_bases_cache_is_no_right_answer(change, before, after, kind):
    gpt2(change.base.root / "m.onnx", before)
    gpt2(change.head.root / "m.onnx", after)
    assert [each.kind for each in judged(change, SETTINGS)[0].findings] == [kind]


@pytest.mark.parametrize(("fault", "expected"), [("", "passed"), ("swapped keys", "blocked")])
def test_dynamic_int8_is_judged_against_base_and_says_so(change, tmp_path, fault, expected):
    for side, its in ((change.base, ""), (change.head, fault)):
        quantize_dynamic(gpt2(tmp_path / "fp32.onnx", its), side.root / "m.onnx")
    state, result = verdict_on(change)
    assert (state, result.outcome == "passed") == (expected, not fault)
    assert any("only against the reference" in note for note in result.evidence.notes)


def test_a_new_quantised_model_has_nothing_to_vouch_for_it(change, tmp_path):
    quantize_dynamic(gpt2(tmp_path / "fp32.onnx"), change.head.root / "m.onnx")
    assert verdict_on(change)[0] == "undecided"


def test_grouped_heads_with_no_positions_and_a_free_head_size(change):
    for side in change.workspaces:
        grouped_heads(side.root / "m.onnx")
    state, result = verdict_on(change)
    assert (state, result.outcome) == ("passed", "passed")


@pytest.mark.parametrize(
    ("fault", "broken"),
    [("", []), ("cached branch", ["decoder"]), ("encoder", ["decoder/encoder"])],
)
def test_an_encoder_feeds_a_merged_decoder(change, fault, broken):
    seq2seq(change.base.root)
    seq2seq(change.head.root, fault)
    models = [{"name": "decoder", "path": "decoder_model_merged.onnx"}]
    verdict, results = judged(change, DecodeSuite(models=models, contexts=[]))
    assert sorted(results) == ["decoder", "decoder/encoder"]
    assert [each.name for each in verdict.findings] == broken


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ("int64[b, s] input_ids, float[b, 4] past_ssm", "input 'past_ssm'"),
        ("int64[b, s] input_ids", "no input 'past_key_values.0.key'"),
        ("int64[b, s] input_ids, float[b, 2, p, 4] past_key_values.0.key", "'present.0.key'"),
    ],
)
def test_a_graph_that_is_not_understood_gets_one_line(change, inputs, words):
    inputs = inputs.replace("past_key_values.0.key", '"past_key_values.0.key"')
    for side in change.workspaces:
        write(side.root / "m.onnx", f"({inputs}) => (int64[b, s] y) {{ y = Neg(input_ids) }}")
    verdict, results = judged(change, DecodeSuite(models=["m.onnx"]))
    assert verdict.state == "undecided"
    assert all(words in each.cause.line for each in results.values())


def test_text_is_real_where_there_is_a_tokenizer(change):
    vocabulary = {word: n for n, word in enumerate(["?", "the", "a", *map(str, range(509))])}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
    }
    for side in change.workspaces:
        (side.root / "tokenizer.json").write_text(json.dumps(tokenizer))
        gpt2(side.root / "m.onnx")
    generated = verdict_on(change)[1].evidence.generated
    assert (len(generated.prompt.split()), len(generated.text.split())) == (8, 5)

    vocabulary |= {"the": 2, "a": 1}
    (change.head.root / "tokenizer.json").write_text(json.dumps(tokenizer))
    assert "tokenizer.json now gives other tokens" in verdict_on(change)[1].cause.line


def test_both_phases_are_timed_at_a_context_that_the_model_can_take(change):
    for side in change.workspaces:
        gpt2(side.root / "m.onnx")
    settings = DecodeSuite(models=["m.onnx"], contexts=[2000], seconds=0.1)
    result = judged(replace(change, only=frozenset(["m/context_2000"])), settings)[1]
    (result,) = result.values()
    paired = {each.metric for each in result.evidence.comparisons}
    assert paired >= {"time_to_first_token", "time_per_token"}
    assert result.metric("tokens_per_second").value == 1 / result.metric("time_per_token").value
    assert any("had 1000" in note for note in result.evidence.notes)


def test_init_writes_a_suite_for_a_decoder(repo, tmp_path):
    repo.commit({"llm/model.onnx": gpt2(tmp_path / "m.onnx").read_bytes()})
    ulpgate(repo, "init")
    written = tomllib.loads((repo.path / "ulpgate.toml").read_text())
    assert written["suites"]["decode"] == {"models": [{"path": "llm/model.onnx"}]}
