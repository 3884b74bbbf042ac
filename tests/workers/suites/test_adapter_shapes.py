"""An adapter that reads `options["shapes"]` is loaded for each shape, and no other notices them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from tests.support import quantised
from tests.support.decoders import gpt2
from tests.support.graphs import judged, target, write
from ulpgate.config.sections import (
    AccuracySuite,
    ConformanceSuite,
    DecodeSuite,
    GeneratedSuite,
    PerformanceSuite,
    QualitySuite,
    VerifySuite,
)
from workers.runtime.inference import Runtime

ADAPTERS = """
import json
import numpy as np
from ulpgate_probe import ort

def note(shapes):
    with open("loads", "a") as loads:
        print(json.dumps(shapes), file=loads)

def static(path, options):
    note(shapes := options["shapes"])
    session = ort.load(path, options)

    def run(inputs):
        assert shapes == {name: list(it.shape) for name, it in inputs.items()}
        return session(inputs)

    return run

def strict(path, options):
    def engine(provider, threads=0, describe=False, profile=False):
        return ort.load(path, {})

    note(None)
    return engine(**options)

def falls_back(path, options):
    run = lambda inputs: [inputs["x"]]
    where = "cpu" if options["shapes"]["x"][0] == 1 else "npu"
    run.describe = lambda: {"placement": {where: 1}}
    return run

def own_option(path, options):
    note(options["shapes"])
    return ort.load(path, {})
"""
RELU = "(float[n, 8] x) => (float[n, 8] y) { y = Relu(x) }"


@pytest.fixture
def through(change):
    root = change.head.root
    (root / "ours.py").write_text(ADAPTERS)
    write(root / "m.onnx", RELU)

    def assignment(adapter, **settings):
        ours = target(runtime=f"ours:{adapter}", **settings)
        return replace(change, target=ours, base=None, base_root=root)

    return assignment


def loads(assignment):
    return list(map(json.loads, (assignment.head.root / "loads").read_text().splitlines()))


def infer(assignment, *rows, **settings):
    runtime = Runtime(assignment.head, assignment.target)
    batches = [{"x": np.ones((count, 8), "f")} for count in rows]
    try:
        return runtime.infer(assignment.head.root / "m.onnx", batches, 60, **settings)
    finally:
        runtime.close()


@pytest.mark.parametrize(
    "suite",
    [
        AccuracySuite(models=["m.onnx"]),
        QualitySuite(
            models=[
                {"path": "c.onnx", "reference": "c.onnx", "data": "d.npz", "task": "classification"}
            ]
        ),
        DecodeSuite(models=["llm.onnx"], contexts=[4], prompt=4, steps=2, seconds=0.1),
        PerformanceSuite(models=["m.onnx"], batch=[3], seconds=0.1),
        VerifySuite(dtypes=["f32"], patterns=["softmax*"]),
        ConformanceSuite(cases=["Relu"]),
        GeneratedSuite(cases=["Relu"]),
    ],
    ids=lambda suite: suite.kind,
)
def test_each_suite_tells_the_shapes_that_it_feeds(through, suite):
    assignment = through("static")
    root = assignment.head.root
    quantised.classifier(root / "c.onnx"), quantised.data(root / "d.npz"), gpt2(root / "llm.onnx")
    _, results = judged(assignment, suite)
    assert {result.outcome for result in results.values()} - {"skipped"} == {"passed"}


def test_a_shape_that_comes_again_is_not_loaded_again(through):
    assignment = through("static")
    assert [len(each["y"]) for each in infer(assignment, 1, 3, 1, 3).outputs] == [1, 3, 1, 3]
    assert loads(assignment) == [{"x": [1, 8]}, {"x": [3, 8]}]


def test_an_adapter_that_passes_its_options_on_is_loaded_once_and_gets_no_new_one(through):
    assignment = through("strict")
    infer(assignment, 1, 3)
    assert loads(assignment) == [None]


def test_a_targets_own_option_of_that_name_is_kept(through):
    assignment = through("own_option", options={"shapes": "1x8"})
    infer(assignment, 1, 3)
    assert loads(assignment) == ["1x8"]


def test_a_fallback_at_an_earlier_shape_shows(through):
    placement = infer(through("falls_back"), 1, 3, describe=True).placement
    assert placement == {"cpu": 1, "npu": 1}
