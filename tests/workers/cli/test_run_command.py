"""`ulpgate run` gives the gate's verdict in a checkout."""

import json
import subprocess

import pytest

from tests.support.deployment import ULPGATE
from tests.support.graphs import network
from tests.support.payloads import junit
from tests.support.scenes import ulpgate

CONFIG = """
[coverage]
patch = 80
[suites.unit]
command = "cp results.txt out.xml; cp lines.txt out.info"
results = "out.*"
"""


def lcov(*hits):
    return (
        "SF:code.c\n"
        + "".join(f"DA:{n},{hit}\n" for n, hit in enumerate(hits, 1))
        + "end_of_record\n"
    )


@pytest.fixture
def run(repo):
    files = {
        "results.txt": junit(a=None, b="KeyError: 'old'"),
        "lines.txt": lcov(1),
        "code.c": "1\n",
    }
    repo.commit({"ulpgate.toml": CONFIG, **files})

    def command(*words):
        return subprocess.run(
            [ULPGATE, "run", *words], cwd=repo.path, capture_output=True, text=True
        )

    return command


def kinds(done):
    return {each["case"]: each["kind"] for each in json.loads(done.stdout)["findings"]}


@pytest.mark.parametrize("ignored", ["m.onnx", "ulpgate.toml"])
def test_it_says_that_git_ignores_a_file(repo, ignored):
    network(repo.path / "m.onnx")
    repo.commit({"ulpgate.toml": 'suites.accuracy.models = ["m.onnx"]', ".gitignore": ignored})
    done = ulpgate(repo, "run")
    assert done.returncode
    assert f"git ignores {ignored}" in done.stderr


def test_uncommitted_changes_are_judged_against_base(repo, run):
    (repo.path / "results.txt").write_bytes(junit(a="KeyError: 'new'", b="KeyError: 'old'"))
    done = run("--json")
    assert (done.returncode, kinds(done)) == (1, {"unit/a": "broken", "unit/b": "existing"})
    assert repo.git("status", "--porcelain") == "M results.txt"
    assert run("--case", "unit/b").returncode == 0


def test_changed_lines_that_are_not_covered_block(repo, run):
    (repo.path / "code.c").write_text("1\n2\n3\n")
    (repo.path / "lines.txt").write_text(lcov(1, 1, 0))
    done = run("--json")
    assert (done.returncode, kinds(done)["unit"]) == (1, "uncovered")


@pytest.mark.parametrize(
    ("words", "config", "says"),
    [
        (["--base", "nowhere"], CONFIG, "--base nowhere: no such commit"),
        (["--case", "speed/a"], CONFIG, "--case speed: ulpgate.toml has unit"),
        (["--case", "unit/z"], CONFIG, "--case unit/z: the suite has no such case"),
        ([], CONFIG + "timout = 1", "suites.unit.timout: unknown key"),
    ],
)
def test_a_mistake_gets_one_line(repo, run, words, config, says):
    (repo.path / "ulpgate.toml").write_text(config)
    done = run(*words)
    assert done.returncode == 2
    assert says in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
