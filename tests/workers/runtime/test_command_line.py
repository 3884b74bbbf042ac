"""A runtime that is only a command line: its templates, files, figures and failures."""

import contextlib
import json
import re
import subprocess
import sys
import zipfile

import numpy as np
import onnx
import pytest

from tests.support.graphs import judged, target, write
from tests.support.scenes import run_here, ulpgate
from ulpgate.config.sections import ConformanceSuite, Target
from ulpgate.config.ulpgate_toml import parse
from ulpgate.errors import InputError
from workers.checks.assignment import Assignment
from workers.host.failures import failed_process
from workers.host.workspace import Workspace
from workers.runtime.inference import Runtime
from workers.runtime.probe_client import ProbeError

TWO = """(float[n, 3] x, int64[n] k) => (float[n, 3] y, int64[m] j) {
    y = Identity(x)  j = Identity(k) }"""
COPY = [f"cp {{folder}}/input_{n}.npy {{folder}}/output_{n}.npy" for n in (0, 1)]
RECORD = """sh -c 'printf "%s\\n" "$@" >> words' sh """


def batch(rows=2):
    return {"k": np.arange(rows), "x": np.arange(3.0 * rows, dtype="f").reshape(3, rows).T}


@pytest.fixture
def model(tmp_path):
    return write(tmp_path / "a b; $(touch hacked).onnx", TWO)


@pytest.fixture
def commands(tmp_path):
    def runtime(**options):
        target = Target(runtime="command", options={"run": COPY, **options})
        return stack.enter_context(contextlib.closing(Runtime(Workspace(tmp_path), target)))

    with contextlib.ExitStack() as stack:
        yield runtime


def failure(runtime, model, *batches):
    with pytest.raises(ProbeError) as caught:
        runtime.infer(model, batches or [batch()], 60, describe=True)
    return failed_process("case", caught.value.finished, ())


def words(folder):
    return (folder / "words").read_text().splitlines()


@pytest.mark.parametrize("format", ["npy", "raw"])
def test_arrays_go_as_files_in_the_graphs_order(commands, model, format):
    run = """sh -c 'cp "$1" "$3"; cp "$2" "$4"' sh {input} {output}"""
    batches = [batch(2), batch(5)]
    outputs = commands(run=run, format=format).infer(model, batches, 60).outputs
    for sent, received in zip(batches, outputs, strict=True):
        np.testing.assert_array_equal(received["y"], sent["x"], strict=True)
        np.testing.assert_array_equal(received["j"], sent["k"], strict=True)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{graph} {input.type}", "graph f32 i64"),
        ("[ -s {input.name}:{input.shape} ]", "-s x:2x3 -s k:2 -s x:5x3 -s k:5"),
        ("{input.dims} '{a=1}' ${home}", "2,3 2 {a=1} ${home} 5,3 5 {a=1} ${home}"),
    ],
)
def test_it_compiles_again_only_if_it_names_a_shape(commands, model, tmp_path, template, expected):
    commands(compile=RECORD + template).infer(model, [batch(2), batch(5), batch(2)], 60)
    assert words(tmp_path) == expected.split()


def renamed(model, name):
    proto = onnx.load(model)
    proto.graph.output[0].name = proto.graph.node[0].output[0] = name
    onnx.save(proto, model)
    return model


def test_a_name_or_a_path_stays_one_word(commands, model, tmp_path):
    name = "a' \"; touch hacked; `touch hacked` {model} *"
    runtime = commands(compile=RECORD + '{model} "{output.name}"')
    runtime.infer(renamed(model, name), [batch()], 60)
    assert words(tmp_path) == [str(model), name, "j"]
    assert not (tmp_path / "hacked").exists()
    result = failure(runtime, renamed(model, "--delete"))
    assert "would be taken for an option" in result.cause.line


def test_the_last_calls_output_is_not_taken_for_an_answer(commands, model):
    once = """sh -c 'test -e "$1/ran" || cp "$2" "$4"; cp "$3" "$5"; touch "$1/ran"' sh"""
    result = failure(commands(run=once + " {folder} {input} {output}"), model, batch(), batch())
    assert "wrote no file for the output 'y'" in result.cause.line


@pytest.mark.parametrize(
    ("options", "line", "category"),
    [
        ({"compile": "sh -c 'echo m.mlir:3:1: error: no tile; exit 1'"}, "no tile", None),
        ({"run": [*COPY, "sh -c 'kill -SEGV $$'"]}, "SIGSEGV", "crash"),
        ({"run": "no-such-tool {output}"}, "no-such-tool: command not found", "environment"),
        ({"compile": "true {artifact}"}, "wrote no artifact", None),
        ({"run": "touch {output}"}, "the output 'y' cannot be read", None),
        ({"run": "touch {output}", "format": "raw"}, "the output 'y' cannot be read", None),
        ({"time": "took (.*)"}, "`time` finds no number", None),
        ({"run": [*COPY, "echo 0 ms"], "time": "(.+)"}, "0 s, which is no time", None),
        ({"run": [*COPY, "echo 3 fps"], "time": "(.+)"}, "3 fps, which is no time", None),
        ({"run": [*COPY, "echo 0,25 ms"], "time": "(.+)"}, "not one number", None),
        ({"metrics": {"spills": r"spills: (\d+)"}}, "`metrics.spills` finds no number", None),
    ],
)
def test_a_failure_is_told_in_the_commands_words(commands, model, options, line, category):
    result = failure(commands(**options), model)
    assert line in result.cause.summary
    assert result.cause.party.is_the_change and category in (None, result.cause.category)
    assert "Traceback" not in result.log


def test_it_gives_the_figures_that_the_commands_print(commands, model):
    compile = ["""sh -c 'printf 12345 > "$1"; echo 7 dispatches' sh {artifact}.so"""]
    metrics = {"kernels": r"(\d+) dispatches", "tuning": r"tuned \((\w+)\): (\S+)"}
    runtime = commands(compile=compile, run=[*COPY, "echo tuned (ms): 1,500"], metrics=metrics)
    loaded = runtime.load(model, 60)
    loaded(batch())
    assert loaded.probe.describe() == {
        "metrics": {
            "artifact_size": {"value": 5, "unit": "B"},
            "kernels": {"value": 7, "unit": ""},
            "tuning": {"value": 1.5, "unit": "s"},
        },
        "kernels": {"kernel": 7},
    }


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({}, "targets.t.options.run: Field required"),
        (
            {"run": "a {output}", "compil": "b"},
            "options.compil: unknown key; did you mean 'compile'",
        ),
        ({"run": "a {inputs} {output}"}, "`run` has no {inputs}; it has model, "),
        ({"run": "a {output}", "compile": "b {input}"}, "`compile` has no {input}"),
        ({"run": "a {input}"}, "`run` should name {output}"),
        ({"run": "a && b {output}"}, "run[0]: there is no shell to read '&&'"),
        ({"run": "a >{output}"}, "no shell to read '>{output}'"),
        ({"run": "a '{output}"}, "No closing quotation"),
        ({"run": "a [ -o {output}]"}, "a [ has no ]"),
        ({"run": "a {input}={output}"}, "for both inputs and outputs"),
        ({"run": ["", "a {output}"]}, "should not be empty"),
        ({"run": 3}, "options.run: should be a list"),
        ({"run": "a {output}", "time": "took .*"}, "options.time: put (parentheses)"),
        ({"run": "a {output}", "time": "("}, "not a regular expression"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(options, says):
    lines = [f"options.{key} = {json.dumps(value)}" for key, value in options.items()]
    with pytest.raises(InputError) as caught:
        parse("\n".join(["[targets.t]", 'runtime = "command"', *lines]).encode())
    assert says in str(caught.value)


def test_a_bundle_runs_the_commands_and_says_when_they_are_absent(repo, tmp_path):
    config = """
    suites.accuracy.models = ["m.onnx"]
    [targets.cpu]
    runtime = "command"
    options.run = "./engine {input} {output}"
    """
    write(repo.path / "m.onnx", "(float[2, 3] x) => (float[2, 3] y) { y = Identity(x) }")
    engine = repo.path / "engine"
    engine.touch(0o755)
    repo.commit({"ulpgate.toml": config, "engine": '#!/bin/sh\ncp "$1" "$2"'})
    engine.write_text("#!/bin/sh\nkill -SEGV $$")
    (finding,) = json.loads(ulpgate(repo, "run", "--json").stdout)["findings"]
    zipfile.ZipFile(finding["bundle"]).extractall(tmp_path / "bundle")

    def reproduce(folder):
        return subprocess.call([sys.executable, tmp_path / "bundle/reproduce.py"], cwd=folder)

    assert (finding["kind"], reproduce(repo.path), reproduce(tmp_path)) == ("broken", 1, 3)
    repo.git("restore", "engine")
    assert reproduce(repo.path) == 0


def test_a_longer_compilation_and_a_longer_reported_time_block(repo):
    config = """
    suites.performance = { models = ["m.onnx"], seconds = 0.1 }
    [targets.cpu]
    runtime = "command"
    options.compile = "sh compile.sh"
    options.run = ["cp {input} {output}", "cat report"]
    options.time = 'took (.*)'
    """
    write(repo.path / "m.onnx", "(float[2, 3] x) => (float[2, 3] y) { y = Identity(x) }")
    repo.commit({"ulpgate.toml": config, "compile.sh": "sleep 0.2", "report": "took 900 us"})
    (repo.path / "compile.sh").write_text("sleep 1")
    (repo.path / "report").write_text("took 1.8 ms")
    verdict = run_here(repo)
    summaries = " ".join(each["summary"] for each in verdict["findings"] if each["blocking"])
    assert "latency +100" in summaries and re.search("(load|compile).time", summaries)


def test_the_standards_cases_that_no_file_can_hold_are_skipped(tmp_path):
    commands = target(runtime="command", options={"run": "cp {input} {output}"})
    suite = ConformanceSuite(cases=["Identity", "SplitToSequence", "StringConcat"])
    _, results = judged(Assignment(commands, Workspace(tmp_path)), suite)
    answered = {case: it.outcome for case, it in results.items() if it.outcome != "skipped"}
    assert len(results) > 8 and set(answered.values()) == {"passed"}
    assert not any("Sequence" in case or "String" in case for case in answered)
