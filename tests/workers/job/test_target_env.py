"""A target's `env`, lists and tables reach its runtime, and are the policy's to set."""

import json
import subprocess
import sys
import zipfile

import pytest

from tests.support.graphs import write
from tests.support.scenes import run_here, ulpgate

CONFIG = """
[targets.cpu]
runtime = "ours:load"
options = { passes = ["fold", "fuse"], tiles = { relu = [8, 8] } }
env = { FUSE = "1", WORDS = "a b; $(exit 1) $HOME" }
accumulator = "fp32"
tf32 = false

[suites.accuracy]
models = ["m.onnx"]
"""
ADAPTER = """
import os

def load(path, options):
    assert (options["passes"], options["tiles"]) == (["fold", "fuse"], {"relu": [8, 8]})
    assert os.environ["WORDS"] == "a b; $(exit 1) $HOME"
    floor = FUSED_FLOOR if os.environ.get("FUSE") == "1" else 0
    return lambda inputs: [inputs["x"].clip(floor)]
"""
HEALTHY, FAULTY = (ADAPTER.replace("FUSED_FLOOR", floor) for floor in "01")


@pytest.fixture
def project(repo):
    write(repo.path / "m.onnx", "(float[4, 8] x) => (float[4, 8] y) { y = Relu(x) }")
    repo.commit({"ulpgate.toml": CONFIG, "ours.py": HEALTHY})
    return repo


@pytest.mark.parametrize(
    "config",
    [
        CONFIG.replace('FUSE = "1"', 'FUSE = "0"'),
        CONFIG + f'[environment]\nexec = ["env", "FUSE=0"]\npython = "{sys.executable}"',
    ],
    ids=["env", "exec"],
)
def test_a_change_cannot_switch_off_the_code_that_it_broke(project, config):
    (project.path / "ours.py").write_text(FAULTY)
    (project.path / "ulpgate.toml").write_text(config)
    verdict = run_here(project)
    assert (verdict["state"], verdict["kinds"]) == ("blocked", {"accuracy/m": "broken"})


def test_a_bundle_brings_the_variables(project, tmp_path):
    (project.path / "ours.py").write_text(FAULTY)
    (finding,) = json.loads(ulpgate(project, "run", "--json").stdout)["findings"]
    zipfile.ZipFile(finding["bundle"]).extractall(tmp_path / "bundle")

    def reproduce():
        command = [sys.executable, "-B", tmp_path / "bundle/reproduce.py"]
        return subprocess.run(command, cwd=project.path, capture_output=True, text=True)

    assert "FAILED: 'y'" in reproduce().stdout
    (project.path / "ours.py").write_text(HEALTHY)
    assert reproduce().returncode == 0


def test_a_command_suite_gets_them_and_the_shared_build_does_not(repo):
    config = """
    environment.build = 'test -z "$FUSE"'
    targets.cpu.env.FUSE = "1"
    suites.unit = { command = 'test "$FUSE" = "$(cat wanted)"', format = "log" }
    """
    repo.commit({"ulpgate.toml": config, "wanted": "1"})
    assert run_here(repo)["state"] == "passed"
    (repo.path / "wanted").write_text("2")
    assert run_here(repo)["state"] == "blocked"


def test_compare_takes_a_target(project):
    (project.path / "ours.py").write_text(FAULTY)
    done = ulpgate(project, "compare", "m.onnx", "--target", "cpu", "--json")
    assert (done.returncode, json.loads(done.stdout)["outcome"]) == (1, "failed")


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["--target", "gpu"], "ulpgate.toml has cpu"),
        (["--target", "cpu", "--provider", "cuda"], "has its own runtime and provider"),
        (["--runtime", "command"], "name a --target"),
    ],
)
def test_compare_names_a_wrong_target(project, words, says):
    done = ulpgate(project, "compare", "m.onnx", *words)
    assert done.returncode == 2 and says in done.stderr
