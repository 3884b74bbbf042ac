"""A stale or a wrong answer is never `faster`, and a healthy gain still is."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest

from tests.support.decoders import gpt2
from tests.support.graphs import judged, write
from ulpgate.config.sections import DecodeSuite, PerformanceSuite, Target
from workers.probe.timing import WHOLE, Inferences
from workers.suites.performance.variation import timing_plan

TANH = "(float[batch, sequence] x) => (float[batch, sequence] y) { y = Tanh(x) }"
ADAPTER = """
import itertools, time
import numpy as np

def right(inputs):
    time.sleep(0.002)
    return [np.tanh(inputs["x"])]

def load(path, options):
    seen, calls = {{}}, itertools.count()
    def remembered(key, inputs):
        return seen[key] if key in seen else seen.setdefault(key, right(inputs))
    def late(answer):
        seen["before"], seen["now"] = seen.get("now", answer), answer
        return seen["before"]
    return lambda inputs: {answer}
"""
HEALTHY = "right(inputs)"


def verdict_on(change, head, base=HEALTHY, graphs=(TANH, TANH), model="m.onnx", **target):
    sides = zip((change.base, change.head), (base, head), graphs, strict=True)
    for side, answer, graph in (each for each in sides if each[0]):
        (side.root / "adapter.py").write_text(ADAPTER.format(answer=answer))
        if graph:
            write(side.root / "m.onnx", graph)
    change = replace(change, target=Target(runtime="adapter:load", **target))
    verdict, results = judged(change, PerformanceSuite(models=[model], seconds=0.1))
    return verdict, *results.values()


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("remembered(0, inputs)", "repeat an old answer"),
        ("remembered(next(calls) // 2, inputs)", "repeat an old answer"),
        ("[inputs['x']]", "'y' is off by"),
        ("right(inputs) if next(calls) < 2 else [inputs['x']]", "'y' is off by"),
        ("[np.tanh(inputs['x'].astype('e').cumsum(0) * np.float16(1.001))]", "'y' is off by"),
        ("[np.tanh(inputs['x']) * (np.arange(128) < 120)]", "'y' is off by"),
        ("[np.tanh(inputs['x'][:, :1])]", "'y' is not all there"),
        ("[]", "repeat an old answer"),
    ],
)
def test_a_runtime_that_is_fast_and_wrong_is_broken(change, answer, words):
    verdict, _ = verdict_on(change, answer)
    (finding,) = verdict.findings
    assert (verdict.state, finding.kind) == ("blocked", "broken")
    assert words in finding.summary


def test_a_cache_of_right_answers_gains_nothing(change):
    _, result = verdict_on(change, "remembered(inputs['x'].tobytes(), inputs)")
    assert min(result.evidence.samples) >= 0.002


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("remembered(0, inputs)", "repeat an old answer"),
        ("[np.tanh(inputs['x']) * 1.1]", "'y' is off by"),
        ("right(inputs) if next(calls) % 2 else [inputs['x']]", "'y' is off by"),
    ],
)
def test_a_stale_or_wrong_runtime_is_seen_with_no_base(change, answer, words):
    _, result = verdict_on(replace(change, base=None), answer)
    assert words in result.cause.line


def test_any_answer_will_do_for_padding(change):
    graph = TANH.replace(" x)", " x, int64[batch, sequence] attention_mask)", 1)
    mask = np.arange(16).reshape(2, 8) % 8 < 4
    np.savez(change.head.root / "m.npz", x=np.ones((2, 8), "f"), attention_mask=mask * 1)
    answer, model = "[np.tanh(inputs['x']) * inputs['attention_mask']]", {"path": "m.onnx"}
    alone = replace(change, base=None)
    _, result = verdict_on(alone, answer, graphs=[graph] * 2, model=model | {"inputs": "m.npz"})
    assert result.outcome == "passed"


@pytest.mark.parametrize(
    ("head", "base", "graph"),
    [
        ("[np.tanh(inputs['x'].astype('d'))]", HEALTHY, TANH),
        ("[np.sin(inputs['x'])]", HEALTHY, TANH.replace("Tanh", "Sin")),
        ("[np.tanh(inputs['x'])]", "[right(inputs)[0] + 1]", TANH),
        ("[inputs['x'] * 0]", HEALTHY, TANH.replace("Tanh(x)", "Sub(x, x)")),
    ],
    ids=["other rounding", "another model", "base was wrong", "a constant model"],
)
def test_a_right_answer_may_differ_from_bases(change, head, base, graph):
    _, result = verdict_on(change, head, base, (TANH, graph))
    assert result.outcome == "passed"
    assert result.evidence.comparisons[0].ratio < 1


def test_base_stands_in_where_the_reference_cannot_run_the_model(change):
    graph = TANH.replace("Tanh", "OurTanh")
    verdict, _ = verdict_on(change, "[inputs['x']]", graphs=(graph, graph))
    assert [finding.kind for finding in verdict.findings] == ["broken"]


def test_no_gain_is_claimed_for_answers_that_cannot_be_checked(change):
    verdict, result = verdict_on(change, "[inputs['x']]", graphs=(TANH, TANH.replace("Ta", "Our")))
    assert "faster" not in {finding.kind for finding in verdict.findings}
    assert any("no gain is claimed" in note for note in result.evidence.notes)


def is_gain_withheld(result):
    return result.outcome == "passed" and any("claimed" in it for it in result.evidence.notes)


def test_the_answer_to_the_call_before_is_stale_however_coarse_the_model(change):
    graph = TANH.replace("y = Tanh(x)", "q, s, z = DynamicQuantizeLinear(x) y = Tanh(x)")
    _, result = verdict_on(change, "late([np.tanh(inputs['x'])])", graphs=(graph, graph))
    assert "repeat an old answer" in result.cause.line


def test_no_gain_is_claimed_where_an_old_answer_would_be_right(change):
    graph = TANH.replace("Tanh", "Sign")
    base = "[right(inputs) and np.sign(inputs['x'])]"
    _, result = verdict_on(change, "[seen.setdefault(0, np.sign(inputs['x']))]", base, [graph] * 2)
    assert is_gain_withheld(result)


def test_no_gain_is_claimed_where_base_is_too_wrong_to_set_a_limit(change):
    _, result = verdict_on(change, "[inputs['x'] * 3]", "[right(inputs)[0] + 1]")
    assert is_gain_withheld(result)


@pytest.mark.parametrize(
    ("head", "outcome"), [("[inputs['x'] * 3]", "failed"), (HEALTHY, "passed")]
)
def test_a_new_model_is_checked_too(change, head, outcome):
    _, result = verdict_on(change, head, graphs=(None, TANH))
    assert result.outcome == outcome


NOISE = TANH.replace("Tanh(x)", "RandomNormalLike(x)")
SEEDED = TANH.replace(
    "y = Tanh(x)", "n = RandomNormalLike<scale = 0.01, seed = 1.0>(x) y = Add(x, n)"
)
BEST = """(float[batch, sequence] x) => (float[batch, 8] y, int64[batch, 8] i) {
    unused = Cast<to = 10>(x) k = Constant<value_ints = [8]>() y, i = TopK(x, k) }"""
DRAW = "np.random.normal(size=(1, 128)).astype('f')"
TOP = "[-np.sort(-inputs['x'])[:, :8], np.argsort(-inputs['x'].astype('e'))[:, :8]]"


@pytest.mark.parametrize(
    ("graphs", "head", "outcome"),
    [
        ((None, NOISE), f"[{DRAW}]", "passed"),
        ((None, NOISE), f"[{DRAW} / 100]", "failed"),
        ((NOISE, NOISE), f"[{DRAW} / 100]", "failed"),
        ((TANH, SEEDED), f"[inputs['x'] + {DRAW} / 100]", "passed"),
        ((None, SEEDED), "[inputs['x'][:, ::-1]]", "failed"),
        ((TANH, BEST), TOP, "passed"),
        ((None, BEST), "[inputs['x'][:, :8], np.arange(8)[None]]", "failed"),
    ],
)
def test_a_model_that_draws_or_selects_is_wrong_only_beyond_chance(change, graphs, head, outcome):
    base = f"[{DRAW}]" if graphs[0] == NOISE else HEALTHY
    _, result = verdict_on(change, head, base, graphs)
    assert result.outcome == outcome


def test_tf32_is_allowed_where_the_target_has_it(change):
    _, result = verdict_on(change, "[right(inputs)[0] * 1.001]", tf32=True)
    assert result.outcome == "passed"


def test_bytes_of_the_wrong_width_are_a_wrong_answer(change):
    _, result = verdict_on(change, "[inputs['x'][:, :127].astype('e').view('V2')]")
    assert "'y' is not all there" in result.cause.line


def test_a_model_that_refuses_varied_inputs_is_timed_on_its_own(change):
    picky = "[{}[int(seen.setdefault(0, inputs['x'].sum()) != inputs['x'].sum())]]"
    base, head = (picky.format(it) for it in ("[np.tanh(inputs['x'])]", "right(inputs)"))
    verdict, _ = verdict_on(change, head, base)
    assert [finding.kind for finding in verdict.findings] == ["slower"]


def test_stored_fp32_inputs_fit_a_model_that_becomes_fp16(change):
    for side, kind in zip(change.workspaces, ("float", "float16"), strict=True):
        write(side.root / "m.onnx", TANH.replace("float", kind))
        np.savez(side.root / "m.npz", x=np.ones((4, 8), "f"))
    settings = PerformanceSuite(models=[{"path": "m.onnx", "inputs": "m.npz"}], seconds=0.1)
    assert judged(change, settings)[1]["m"].outcome == "passed"


def test_a_decoder_that_repeats_its_steps_is_broken(change):
    stale = """
from ulpgate_probe import ort
def load(path, options):
    run, seen = ort.load(path, options), {}
    return lambda inputs: KEEP(inputs["attention_mask"].shape if STALE else object(), inputs)
""".replace("KEEP", "(lambda key, x: seen.get(key) or seen.setdefault(key, run(x)))")
    for side, is_stale in zip(change.workspaces, ("False", "True"), strict=True):
        gpt2(side.root / "m.onnx")
        (side.root / "adapter.py").write_text(stale.replace("STALE", is_stale))
    change = replace(change, target=Target(runtime="adapter:load"), only={"m/context_32"})
    verdict, _ = judged(change, DecodeSuite(models=["m.onnx"], contexts=[32], seconds=0.1))
    assert [finding.kind for finding in verdict.findings] == ["broken"]


def test_only_data_is_varied_and_it_stays_in_its_domain(tmp_path):
    inputs = {
        "tokens": np.arange(12).reshape(2, 6) % 5,
        "offsets": np.arange(12).reshape(2, 6),
        "mask": np.ones((2, 6), "f"),
        "chances": np.linspace(0, 1, 12, dtype="e").reshape(2, 6),
        "scales": np.ones(2, "f"),
    }
    text = """(int64[2, 6] tokens, int64[2, 6] offsets, float[2, 6] mask, float16[2, 6] chances,
        float[2] scales) => (float[2, 6] y) { y = Gather(table, tokens) }"""
    file, fed = write(tmp_path / "m.onnx", text, table=np.ones(5, "f")), []
    plan = timing_plan(file, inputs, is_seeded=False)
    for number in (0, 1, 0):
        Inferences(fed.append, inputs, plan).call(WHOLE, number)

    first, second, again = fed
    assert {n for n in inputs if not np.array_equal(first[n], second[n])} == {"tokens", "chances"}
    assert all(np.array_equal(first[name], again[name]) for name in inputs)
    assert all(first[name].dtype == inputs[name].dtype for name in inputs)
    assert sorted(first["tokens"].flat) == sorted(inputs["tokens"].flat)
    assert np.all((first["chances"] >= 0) & (first["chances"] <= inputs["chances"]))


@pytest.mark.parametrize(
    ("x", "scaled", "shuffled"),
    [
        (np.zeros((4, 8), "f"), [], []),
        (np.ones(3, "f"), ["x", "scales"], []),
        (np.eye(4).astype(ml_dtypes.bfloat16), [], ["x"]),
        (np.eye(4).astype(ml_dtypes.float8_e5m2), [], ["x"]),
    ],
)
def test_settings_never_vary_in_place_of_data_and_bytes_only_move(tmp_path, x, scaled, shuffled):
    inputs = {"x": x, "scales": np.ones(2, "f")}
    plan = timing_plan(write(tmp_path / "m.onnx", TANH), inputs, is_seeded=False)
    assert (plan["scaled"], plan["shuffled"]) == (scaled, shuffled)
