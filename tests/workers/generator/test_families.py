"""What the tables give: valid graphs with lasting names, whose answers a runtime confirms."""

from itertools import combinations, product

import numpy as np
import onnx
import onnxruntime
import pytest

from ulpgate.errors import InputError
from workers.generator import generation, patterns
from workers.generator.operators import pairs, schemas
from workers.generator.operators.table import ROWS
from workers.generator.values import generator_for

OWN = """
# A comment } with a brace.
double (float[M,N] x) => (y) <float two = {2}> { y = Mul(x, two) }
<opset_import: ["": 18]> total (float[M,N] x) => (y) { y = ReduceMax(x) }
"""


def examples(name, seed=0, own=None):
    (family,) = generation.families({name: generation.sources(own or {})[name]}, seed)
    return family.examples


def unoptimised(example):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(example.model, options).run(None, dict(example.inputs))


def is_confirmed(example):
    results = zip(
        unoptimised(example), example.expected.values(), example.limits.values(), strict=True
    )
    return all(
        given.shape == right.shape and np.allclose(given, right, limit.rtol, limit.atol, True)
        for given, right, limit in results
    )


def test_every_pattern_has_an_answer_that_a_runtime_confirms():
    found = [each for file in patterns.BUILT_IN for each in patterns.parse(file.read_text(), "")]
    families = [generation.Family(each.name) for each in found]
    for pattern, family in zip(found, families, strict=True):
        assert any(family.offer("plain", each) for each in pattern.draws(generator_for(0, "")))
    plain = [family.examples[f"{family.name}.plain"] for family in families]
    assert len(plain) > 100
    assert [each.name for each in plain if not is_confirmed(each)] == []


def test_the_table_names_only_real_operators():
    assert {name for row in ROWS for name in row.operators} <= schemas.versions().keys()


@pytest.mark.parametrize("name", ["add_mul", "Gather", "sequence_of_rows"])
def test_every_variant_is_valid_and_confirmed(name):
    made = examples(name).values()
    for example in made:
        onnx.checker.check_model(example.model, full_check=True)
    assert len(made) > 30
    assert [each.name for each in made if not is_confirmed(each)] == []


def test_a_seed_repeats_itself_and_another_draws_other_values():
    first, again, other = (examples("relu_clip", seed) for seed in (3, 3, 4))
    assert [(k, v.model) for k, v in first.items()] == [(k, v.model) for k, v in again.items()]
    values = [each["relu_clip.plain"].inputs["minus_x"] for each in (first, again, other)]
    assert np.array_equal(values[0], values[1]) and not np.array_equal(values[0], values[2])


@pytest.mark.parametrize("seed", [0, 1])
def test_a_short_pattern_gets_its_near_misses_on_any_seed(seed):
    wanted = ["type-f64", "constant-c=-0.75", "shape-c=1x1x1", "identity-y-0", "square"]
    assert {f"matmul_scale.{each}" for each in wanted} <= examples("matmul_scale", seed).keys()


def test_an_option_is_tried_from_the_opset_that_brought_it():
    opsets = {name[5:7] for name in examples("Pad") if "mode=wrap" in name}
    assert min(opsets) == "19"


def test_every_two_options_meet_in_few_combinations():
    sizes = [4, 3, 3, 2, 2]
    chosen = pairs.cover(sizes, np.random.default_rng(0), lambda each: each[:2] != (1, 1))
    for a, b in combinations(range(len(sizes)), 2):
        wanted = set(product(range(sizes[a]), range(sizes[b]))) - {(1, 1) * (b == 1)}
        assert {(each[a], each[b]) for each in chosen} == wanted
    assert len(chosen) < 25


def test_a_repositorys_pattern_gets_every_variation():
    own = {"mine.onnxtxt": OWN}
    assert {"double.type-i64", "double.constant-two=-2"} <= examples("double", own=own).keys()
    assert "total.plain" in examples("total", own=own)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "has no pattern"),
        ("a (float[2] x) => (y) { y = Relu(x)", "ParseError"),
        (
            "a (float[2] x) => (y) { y = Rleu(x) }",
            "pattern a is invalid: No Op registered for Rleu",
        ),
        ("a (float[2] x) => (y) { y = Add(x, z) }", "pattern a is invalid"),
        ("a (float[2] x) => (y) { y = RandomNormalLike(x) }", "left open by the standard"),
        ("a (x) => (y) { y = Relu(x) }", "x needs a shape"),
        ("a (string[2] x) => (y) { y = Identity(x) }", "x needs a shape, and a type"),
        ("a (float[9999,9999] x) => (y) { y = Relu(x) }", "x has more than"),
        ("a (float[2] x) => (y) { y = com.microsoft.Gelu(x) }", "only the standard's own"),
        ("Relu (float[2] x) => (y) { y = Relu(x) }", "lower case"),
        ("gelu (float[2] x) => (y) { y = Relu(x) }", "already a pattern called gelu"),
    ],
)
def test_a_bad_pattern_is_refused_with_its_file_and_the_cause(text, says):
    with pytest.raises(InputError, match=rf"^mine\.onnxtxt.*{says}"):
        generation.sources({"mine.onnxtxt": text})


@pytest.mark.parametrize(("name", "seed"), [("Pow", 7), ("qdq_gemm", 2026)])
def test_a_type_gets_only_the_classes_of_values_that_it_can_hold(caplog, name, seed):
    assert examples(name, seed)
    assert not caplog.records


def test_a_fault_in_the_tables_keeps_the_graphs_before_it(caplog):
    def faulty(seed, offer):
        generation.sources({})["Neg"](seed, offer)
        raise KeyError("masked")

    assert generation.family(0, "Neg", faulty).examples.keys() == examples("Neg").keys()
    assert "KeyError: 'masked'" in caplog.text
