"""The generated and conformance suites, against runtimes with a fault put in."""

import json
import subprocess
from collections import Counter

import numpy as np
import pytest

from tests.support.deployment import ULPGATE
from tests.support.graphs import results as accuracy_results
from tests.support.graphs import target
from ulpgate.config.sections import ConformanceSuite, GeneratedSuite
from ulpgate.messages.results import Category
from ulpgate.stats.tolerance import Elementwise
from workers.checks.assignment import Assignment
from workers.host.workspace import Workspace
from workers.suites import conformance, generated
from workers.suites.small_graphs import side
from workers.suites.small_graphs.comparison import mismatches

# `fault` may alter `y`, the first output. It sees `x`, the first input, and what was loaded.
ADAPTER = """
import os, time
import numpy as np
from ulpgate_probe import ort

loaded = []

def load(path, options):
    model, session = open(path, "rb").read(), ort.load(path, options)
    loaded.append(model)
    calls = []

    def run(inputs):
        outputs = session(inputs)
        calls.append(1)
        x, (name, y) = next(iter(inputs.values()), np.zeros(0)), next(iter(outputs.items()))
        if b"canary" not in model or {on_canary}:
            {fault}
        return {{**outputs, name: y}}

    return run
"""


def adapter(fault="pass", on_canary=False):
    return ADAPTER.format(fault=fault, on_canary=on_canary)


@pytest.fixture
def run(tmp_path):
    def results(fault="pass", *cases, on_canary=False, only=None, **settings):
        (tmp_path / "adapter.py").write_text(adapter(fault, on_canary))
        assignment = Assignment(target(runtime="adapter:load"), Workspace(tmp_path), only=only)
        suite = GeneratedSuite(cases=cases or ["Abs"], **settings)
        return {result.case: result for _, result in generated.run(suite, assignment)}

    return results


def with_outcome(results, outcome):
    return [each for each in results.values() if each.outcome == outcome]


def test_a_sound_runtime_passes_and_the_summary_counts_what_was_dropped(run):
    results = run()
    assert len(with_outcome(results, "passed")) == len(results) > 30
    figures = {each.name: each.value for each in results["(summary)"].metrics}
    assert figures["pass_rate"] == 100 and figures["dropped_left_open"] > 0


def test_wrong_answers_group_by_family_and_show_their_graph(run):
    failed = with_outcome(run("y = y + (x.dtype == 'f8')", "Abs", "Neg"), "failed")
    assert len({(each.case[:3], each.cause.signature) for each in failed}) == 2 < len(failed)
    assert all("-f64-" in each.case for each in failed)
    assert "y0 = Abs (x0)" in failed[0].log and "expected y0" in failed[0].log


def test_a_second_run_that_differs_is_a_failure(run):
    (first, *_) = with_outcome(run("y = y * np.array(len(calls), y.dtype)"), "failed")
    assert first.cause.line.startswith("The answer varies between runs")


def test_a_crash_costs_one_case(run):
    results = run("if x.dtype == 'u1': os.abort()")
    (crashed,) = with_outcome(results, "error")
    assert (crashed.case, crashed.cause.category) == ("Abs.v13-u8-3x19", Category.CRASH)
    assert len(with_outcome(results, "passed")) == len(results) - 1


def test_a_crash_that_needs_earlier_graphs_is_still_seen(run):
    (crashed,) = with_outcome(run("if len(loaded) == 30: os.abort()"), "error")
    assert crashed.case == "(one process)"


def test_a_runtime_that_an_error_has_spoilt_is_started_again(run):
    fault = "if len(loaded) >= 30: raise RuntimeError('an illegal memory access was encountered')"
    assert len(with_outcome(run(fault, on_canary=True), "error")) == 1


def test_what_the_runtime_refuses_is_skipped_with_its_reason(run):
    results = run("if x.dtype == 'u1': raise RuntimeError('uint8 is not supported yet')")
    (skipped,) = with_outcome(results, "skipped")
    assert "uint8 is not supported yet" in skipped.cause.summary


@pytest.mark.parametrize("fault", ["os.abort()", "raise RuntimeError('Abs is not supported')"])
def test_a_runtime_that_runs_nothing_passes_nothing(run, fault):
    results = run(fault, on_canary=True)
    assert len(results) > 30 and not with_outcome(results, "passed")


def test_a_runtime_that_keeps_hanging_is_given_up_and_nothing_is_excused(run, monkeypatch):
    monkeypatch.setattr(side, "MOST_TIMEOUTS", 1)
    first, *others = run("time.sleep(60)", timeout=3).values()
    assert first.cause.category is Category.TIMEOUT
    assert others and all(each.cause.untested for each in others)


def test_a_glob_that_matches_nothing_is_no_pass(run):
    line = run("pass", "Abs", "Abz")["Abz"].cause.line
    assert line == "cases: 'Abz' matches no case; the nearest families: Abs"


def test_exploring_reports_only_what_the_usual_seed_lacks(run):
    wrong_everywhere = "y = y + np.array(x.dtype == 'f8', y.dtype)"
    assert not with_outcome(run(wrong_everywhere, explore=7), "failed")

    (family,) = generated.generation.families({"Abs": generated.generation.sources({})["Abs"]}, 7)
    value = family.examples["Abs.v13-f64-3x19"].inputs["x0"][0, 0]
    (find,) = with_outcome(run(f"if {value} in x: y = -y", "Abs.v13-f64*", explore=7), "failed")
    assert find.case == "Abs.seed7-v13-f64-3x19"
    assert "ulpgate generate tests/finds --seed 7 --case Abs.v13-f64-3x19" in find.log


@pytest.mark.parametrize(
    ("expected", "actual", "says"),
    [
        (np.array([2**60 + 1]), np.array([2**60]), "is wrong at 1 of 1 places"),
        (np.float32([np.inf]), np.float32([3e38]), "3e+38 for inf"),
        (np.float32([1]), np.float32([np.nan]), "nan for 1"),
        (np.float32([1]), np.float64([1]), "has type float64, not float32"),
        (np.float32([1]), np.float32([[1]]), "has shape [1, 1], not [1]"),
        (np.float32([1]), None, "is absent, not a tensor"),
        ([np.float32([1])], [], "is a sequence of 0, not a sequence of 1"),
        (np.array(["a"], object), np.array(["b"], object), "'b' for 'a'"),
    ],
)
def test_each_way_to_be_wrong_is_named(expected, actual, says):
    is_integer = getattr(expected, "dtype", None) == np.int64
    (found,) = mismatches("y", expected, actual, Elementwise(0, 0) if is_integer else Elementwise())
    assert says in found.words


def test_conformance_runs_the_standards_tests_of_every_type(tmp_path):
    cases = ["Bernoulli", "SequenceInsert", "StringConcat", "Swish", "CastLike.*FLOAT_to_[BI]*"]
    suite, assignment = ConformanceSuite(cases=cases), Assignment(target(), Workspace(tmp_path))
    results = {result.case: result for _, result in conformance.run(suite, assignment)}
    assert Counter(each.outcome for each in results.values()).keys() == {"passed", "skipped"}
    for name in (
        "SequenceInsert.test_sequence_insert_at_back",
        "StringConcat.test_string_concat_utf8",
        "Swish.test_swish_expanded",
        "CastLike.test_castlike_FLOAT_to_BFLOAT16",
        "CastLike.test_castlike_FLOAT_to_INT4",
    ):
        assert results[name].outcome == "passed"
    assert results["Bernoulli.test_bernoulli"].cause.line == "Its answer is random"


CONFIG = """
[targets.cpu]
runtime = "adapter:load"
accumulator = "fp32"
tf32 = false
[suites.generated]
cases = ["half", "Not"]
pattern_files = ["mine.onnxtxt"]
"""
PATTERN = "half (float[M] x) => (y) <float c = {0.5}> { y = Mul(x, c) }"
OLD_FAULT = "y = y + np.array(x.dtype == 'f2', y.dtype)"


@pytest.fixture
def verdict(repo):
    repo.commit({"ulpgate.toml": CONFIG, "mine.onnxtxt": PATTERN, "adapter.py": adapter(OLD_FAULT)})

    def of_change(**files):
        for name, text in files.items():
            next(repo.path.glob(f"{name}.*")).write_text(text)
        done = subprocess.run([ULPGATE, "run", "--json"], cwd=repo.path, capture_output=True)
        answer = json.loads(done.stdout)
        return answer["state"], {each["case"]: each for each in answer["findings"]}

    return of_change


def test_a_change_is_judged_by_the_target_branchs_patterns(verdict):
    faults = "if x.dtype == 'f8': y = -y", "if x.dtype == 'i4': raise NotImplementedError('no')"
    state, found = verdict(
        adapter=adapter("\n            ".join([OLD_FAULT, *faults])),
        mine=PATTERN.replace("half", "other"),
    )
    kinds = [found[f"generated/half.type-{each}"]["kind"] for each in ("f16", "f64", "i32")]
    assert (state, kinds) == ("blocked", ["existing", "broken", "missing"])


def test_a_change_that_fails_every_graph_has_findings_only_for_graphs(verdict):
    state, found = verdict(adapter=adapter("y = np.zeros(977)"))
    assert state == "blocked" and not {"generated/(summary)", "generated/(one process)"} & {*found}


def test_a_change_that_spoils_a_file_of_patterns_is_blocked(verdict):
    state, found = verdict(mine=PATTERN.replace("Mul", "Mule"))
    assert state == "blocked" and "Mule" in found["generated/(patterns)"]["summary"]


@pytest.mark.parametrize(("fault", "outcome"), [("y = y + 1", "passed"), ("y = y + 3", "failed")])
def test_a_kept_find_is_an_accuracy_case_with_its_own_limit(tmp_path, fault, outcome):
    keep = [ULPGATE, "generate", "tests/finds", "--seed", "7", "--case", "qdq_add.plain"]
    subprocess.run(keep, cwd=tmp_path, check=True)
    (tmp_path / "adapter.py").write_text(adapter(f"y = y.astype(int); {fault}"))
    assignment = Assignment(target(runtime="adapter:load"), Workspace(tmp_path))
    (result,) = accuracy_results(assignment, "tests/finds/*")
    assert result.outcome == outcome and result.case.endswith("qdq_add.plain")
