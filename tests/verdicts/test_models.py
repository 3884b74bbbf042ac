"""A model is judged by a reference that the change did not supply, and that fits it."""

import numpy as np
import pytest

from tests.support.graphs import network, write
from tests.support.scenes import run_here

SCALED = """
from ulpgate_probe.ort import load as plain

def load(path, options):
    run = plain(path, options)
    return lambda inputs: {name: value * %s for name, value in run(inputs).items()}
"""


@pytest.fixture
def model(tmp_path):
    return lambda shift: network(tmp_path / "model.onnx", shift=shift).read_bytes()


def judged(repo):
    repo.git("switch", "change")
    return run_here(repo, "--base", "main")["state"]


@pytest.mark.parametrize(("scale", "expected"), [(1, "passed"), (0.5, "blocked")])
def test_a_change_is_still_tested_after_main_has_retrained_the_model(repo, model, scale, expected):
    policy = """targets.cpu.runtime = "adapter:load"
        suites.accuracy.models = [{ path = "m.onnx", reference = "right.onnx" }]"""
    twins = ("m.onnx", "right.onnx")
    repo.commit({"ulpgate.toml": policy, "adapter.py": SCALED % 1} | dict.fromkeys(twins, model(0)))
    repo.commit({"adapter.py": SCALED % scale}, "change")
    repo.commit(dict.fromkeys(twins, model(3)))
    assert judged(repo) == expected


@pytest.mark.parametrize(
    "entry", ['"out/m.onnx"', '{ path = "out/m.onnx", reference = "out/r.onnx" }']
)
@pytest.mark.parametrize(("shift", "expected"), [(0, "passed"), (1, "blocked")])
def test_a_built_model_is_judged_by_bases_build(repo, model, entry, shift, expected):
    build = 'environment.build = "mkdir out; cp source out/m.onnx; cp source out/r.onnx"'
    repo.commit(
        {"ulpgate.toml": f"{build}\nsuites.accuracy.models = [{entry}]", "source": model(0)}
    )
    repo.commit({"source": model(shift)}, "change")
    assert judged(repo) == expected


def test_a_change_to_a_model_that_main_has_moved_is_held(repo, model):
    policy = 'suites.accuracy.models = ["%s/m.onnx"]'
    repo.commit({"ulpgate.toml": policy % "old", "old/m.onnx": model(0)})
    repo.commit({"old/m.onnx": model(1)}, "change")
    repo.commit({"ulpgate.toml": policy % "new", "old/m.onnx": None, "new/m.onnx": model(0)})
    assert judged(repo) == "undecided"


CONVERT = """import onnx
model = onnx.load("fp32.onnx")
bias = next(each for each in model.graph.initializer if each.name == "b1")
bias.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(bias) * %d, "b1"))
onnx.save(model, "built.onnx")"""


@pytest.mark.parametrize(("bias", "expected"), [(0, "blocked"), (1, "passed")])
def test_a_built_model_is_judged_though_main_has_retrained(repo, tmp_path, bias, expected):
    old, new = (network(tmp_path / "m.onnx", shift=each).read_bytes() for each in (0, 1))
    policy = """environment.build = "$ULPGATE_PYTHON convert.py"
        suites.accuracy.models = [{ path = "built.onnx", reference = "fp32.onnx" }]"""
    repo.commit({"ulpgate.toml": policy, "fp32.onnx": old, "convert.py": CONVERT % 1})
    repo.commit({"convert.py": CONVERT % bias + "\n"}, "change")
    repo.commit({"fp32.onnx": new})
    repo.git("switch", "change")
    assert run_here(repo, "--base", "main")["state"] == expected


@pytest.mark.parametrize(("offset", "expected"), [(1, "blocked"), (0, "passed")])
def test_ranks_that_rounding_flips_do_not_excuse_every_id(repo, offset, expected):
    graph = """(float16[batch, 32] x) => (float16[batch, 100] scores, int64[batch, 100] ids) {
        logits = MatMul(x, w)
        scores, top = TopK(logits, k)
        ids = Add(top, offset) }"""
    weights = (np.random.default_rng(0).normal(size=(32, 1000)) / 6).astype(np.float16)
    write(repo.path / "m.onnx", graph, w=weights, k=np.array([100]), offset=np.array(0))
    repo.commit({"ulpgate.toml": 'suites.accuracy.models = ["m.onnx"]'})
    write(repo.path / "m.onnx", graph, w=weights, k=np.array([100]), offset=np.array(offset))
    assert run_here(repo)["state"] == expected


def test_a_model_that_is_pointed_at_a_new_file_is_tested_there(repo, tmp_path):
    policy, model = 'suites.accuracy.models = ["%d/m.onnx"]', network(tmp_path / "m.onnx")
    repo.commit({"ulpgate.toml": policy % 1, "1/m.onnx": model.read_bytes()})
    repo.commit({"ulpgate.toml": policy % 2, "2/m.onnx": model.read_bytes()[:500]}, "change")
    repo.git("switch", "change")
    assert run_here(repo, "--base", "main")["kinds"] == {"accuracy/m.new": "broken"}


@pytest.mark.parametrize(("scale", "expected"), [(0, "blocked"), (1.00001e-4, "passed")])
def test_an_output_of_small_values_is_still_checked(repo, scale, expected):
    graph = "(float[8] x) => (float[8] y) { y = Mul(x, scale) }"
    write(repo.path / "m.onnx", graph, scale=np.float32(1e-4))
    repo.commit({"ulpgate.toml": 'suites.accuracy.models = ["m.onnx"]'})
    write(repo.path / "m.onnx", graph, scale=np.float32(scale))
    assert run_here(repo)["state"] == expected
