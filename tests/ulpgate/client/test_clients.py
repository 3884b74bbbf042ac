import gzip
import json
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml

from ulpgate.cli import gate, main
from ulpgate.client import api

ROOT = Path(__file__).parents[3]
STORED = (201, {"format": "junit", "results": 1, "notes": [], "url": "u"})


@pytest.fixture
def ulpgate(monkeypatch, capsys, server, history):
    monkeypatch.setattr(gate, "FIRST_PAUSE", 0.01)
    Path("a.xml").write_text("<testsuite/>")

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["ulpgate", *words])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, "".join(capsys.readouterr())

    return run


def verdict(state, head, **more):
    return 200, {"state": state, "reason": "why", "head": head, "rerun": [], "findings": [], **more}


def test_upload_sends_the_files_and_the_commit(ulpgate, server, history):
    Path("big.log").write_text("x" * 100_000)
    assert ulpgate("upload", "*.xml", "big.log", "--suite=unit", "--exit-code=0")[0] == 0
    (sent,) = server.requests
    assert (sent.path, sent.token) == ("/api/v1/projects/demo/uploads", "Bearer secret")
    assert sent.query.pop("run")
    assert sent.query == {
        "commit": history.head,
        "parent": history.fork,
        "branch": "work",
        "suite": "unit",
        "exit_code": "0",
    }
    assert sent.files["a.xml"] == b"<testsuite/>"
    assert gzip.decompress(sent.files["big.log"]) == b"x" * 100_000


def test_a_retry_is_the_same_run_and_new_content_is_another(ulpgate, server):
    server.replies = [(503, {}), (429, {}), STORED]
    assert ulpgate("upload", "a.xml", "--suite=unit")[0] == 0
    Path("a.xml").write_text("<testsuites/>")
    ulpgate("upload", "a.xml", "--suite=unit")
    first, second, third, changed = (request.query["run"] for request in server.requests)
    assert first == second == third != changed


def test_a_refusal_is_not_retried(ulpgate, server):
    server.replies = [(400, {"detail": "a.xml: holds no results"})]
    code, said = ulpgate("upload", "a.xml", "--suite=unit")
    assert (code, said) == (2, "error: a.xml: holds no results (HTTP 400)\n")
    assert len(server.requests) == 1


def test_a_server_that_stays_away_leaves_it_undecided(ulpgate, server, monkeypatch):
    monkeypatch.setattr(api, "PAUSES", (0, 0))
    server.replies = [(502, {})]
    assert ulpgate("upload", "a.xml", "--suite=unit")[0] == 3
    assert len(server.requests) == 3


def test_a_failed_run_that_wrote_nothing_is_still_reported(ulpgate, server):
    assert ulpgate("upload", "b.xml", "--suite=unit")[0] == 2
    assert ulpgate("upload", "b.xml", "--suite=unit", "--exit-code=139")[0] == 0
    assert server.requests[0].files == {"run.log": b"the run wrote no b.xml\n"}


@pytest.mark.parametrize("flag", ["--url=", "--url=example.com", "--project= ", "--token=é"])
def test_bad_settings_are_named(ulpgate, server, flag):
    code, said = ulpgate("gate", flag)
    assert (code, server.requests) == (2, [])
    assert flag[2:].partition("=")[0] in said


@pytest.mark.parametrize(
    ("state", "code"), [("passed", 0), ("blocked", 1), ("pending", 3), ("undecided", 3), ("new", 3)]
)
def test_gate_exits_with_the_verdict(ulpgate, server, history, state, code):
    finding = {"case": "unit/[red]\x1b[2J", "kind": "broken", "blocking": True}
    server.replies = [verdict(state, history.head, findings=[finding])]
    exit_code, said = ulpgate("gate")
    assert exit_code == code
    assert "unit/[red]" in said and "\x1b[2J" not in said
    assert server.requests[0].path.endswith(f"/commits/{history.head}/verdict")


def test_gate_never_accepts_another_heads_verdict(ulpgate, server, history):
    server.replies = [verdict("passed", history.fork)]
    code, said = ulpgate("gate", "--pr=7", "--json")
    assert (code, json.loads(said)["state"]) == (3, "pending")
    assert ulpgate("gate", "--pr=7", "--wait", "--timeout=0")[0] == 3


def test_gate_waits_for_its_own_heads_verdict(ulpgate, server, history):
    server.replies = [
        (404, {"detail": "no such pull request"}),
        (200, {"items": [], "count": 0}),
        verdict("passed", history.fork),
        verdict("pending", history.head),
        verdict("blocked", history.head),
    ]
    assert ulpgate("gate", "--pr=7", "--wait")[0] == 1
    assert len(server.requests) == 5


def test_gate_stops_waiting_when_a_second_run_is_wanted(ulpgate, server, history):
    server.replies = [verdict("pending", history.head, rerun=["bench"])]
    code, said = ulpgate("gate", "--wait", "--suite=unit", "--suite=bench")
    assert code == 3
    assert "A second run is wanted of: bench" in said


@pytest.mark.parametrize("flags", [[], ["--suite=unit"]])
def test_gate_waits_for_another_suites_second_run(ulpgate, server, history, flags):
    wanted = verdict("pending", history.head, rerun=["bench"])
    server.replies = [wanted, verdict("passed", history.head)]
    assert ulpgate("gate", "--wait", *flags)[0] == 0


@pytest.mark.parametrize("flags", [[], ["--wait"]])
def test_gate_refuses_an_unknown_project_at_once(ulpgate, server, flags):
    server.replies = [(404, {"detail": "no such project"})]
    code, said = ulpgate("gate", *flags)
    assert code == 2
    assert said.startswith("error: demo: no such project") and said.count("\n") == 1


def action(folder, **given):
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    inputs = {name: "" for name in step["env"] if name.startswith("INPUT_")}
    inputs |= {"INPUT_SUITE": "bench", "INPUT_TIMEOUT": "30"}
    inputs |= {f"INPUT_{name.upper()}": value for name, value in given.items()}
    runner = {"PYTHON": sys.executable, "GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": folder}
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(command, env=os.environ | inputs | runner, capture_output=True)


def test_the_action_asks_for_no_verdict_without_gate(server, history, tmp_path):
    assert action(tmp_path, command="echo done", gate="false").returncode == 0
    assert len(server.requests) == 1


def test_the_action_does_not_wait_for_a_run_that_it_cannot_make(server, history, tmp_path):
    server.replies = [verdict("pending", history.head, rerun=["bench"])]
    assert action(tmp_path, gate="true").returncode == 3
    assert len(server.requests) == 1


def test_the_action_runs_its_command_again_when_asked(server, history, tmp_path):
    wanted = verdict("pending", history.head, rerun=["bench"])
    server.replies = [STORED, wanted, STORED, verdict("blocked", history.head)]
    command = 'echo "run $ULPGATE_TOKEN" >> "my results.json"; exit 4'
    done = action(tmp_path, files="my results.json\n", command=command, gate="true")
    assert done.returncode == 1, done.stderr
    first, _, second, _ = server.requests
    assert first.query["exit_code"] == "4"
    assert first.query["run"] != second.query["run"]
    assert second.files == {"my results.json": b"run \nrun \n", "ulpgate.log": b""}


def test_the_action_installs_all_that_the_client_imports():
    installed = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][1]["run"].split()
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    left_out = {re.match(r"[\w-]+", line)[0] for line in declared} - set(installed)
    absent = [
        module
        for module, packages in packages_distributions().items()
        if left_out & {package.lower().replace("_", "-") for package in packages}
    ]
    assert "numpy" in absent
    hide = f"import sys; sys.modules.update(dict.fromkeys({absent}))"
    command = [sys.executable, "-c", f"{hide}; import ulpgate.cli.upload, ulpgate.cli.gate"]
    assert subprocess.run(command, capture_output=True, text=True).stderr == ""
