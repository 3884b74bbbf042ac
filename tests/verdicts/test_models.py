"""A model is judged by a reference that the change did not supply, and that fits it."""

import pytest

from tests.accuracy.graphs import network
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
