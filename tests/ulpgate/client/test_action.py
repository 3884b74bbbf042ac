"""The GitHub action's scripts, and the workflows that the manual gives for it."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml

from tests.ulpgate.client.replies import STORED, verdict

ROOT = Path(__file__).parents[3]


def action(folder, downloaded="", **given):
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    inputs = {name: "" for name in step["env"] if name.startswith("INPUT_")}
    inputs |= {"INPUT_SUITE": "bench", "INPUT_TIMEOUT": "30"}
    inputs |= {f"INPUT_{name.upper()}": value for name, value in given.items()}
    runner = {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": folder}
    runner |= {"PYTHON": downloaded or sys.executable, "DOWNLOADED": downloaded}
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


def test_only_the_client_gets_the_downloaded_pythons_library(server, history, tmp_path):
    python = tmp_path / "tools/bin/python"
    python.parent.mkdir(parents=True)
    needs_its_library = f'[[ $LD_LIBRARY_PATH == "{tmp_path}/tools/lib"* ]] || exit 127'
    python.write_text(f'#!/bin/bash\n{needs_its_library}\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    given = {"commit": history.tip, "pr": "7", "base": history.fork}
    done = action(tmp_path, str(python), command='echo "$LD_LIBRARY_PATH"', **given)
    assert done.returncode == 0, done.stderr
    (sent,) = server.requests
    assert given.items() <= sent.query.items()
    assert b"tools/lib" not in sent.files["ulpgate.log"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_manuals_workflows_pass_actionlint(history):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/ci-recipes.md").read_text(), re.DOTALL)
    workflows = [block for block in blocks if "runs-on" in block]
    assert len(workflows) == 3
    shutil.copy(ROOT / "action.yml", ".")  # As a local action, so that its inputs are checked too.
    Path(".github/workflows").mkdir(parents=True)
    for number, text in enumerate(workflows):
        Path(f".github/workflows/{number}.yml").write_text(text.replace("OWNER/ulpgate@REF", "./"))
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
