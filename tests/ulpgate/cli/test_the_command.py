"""The command starts lightly, completes, shows progress, and runs from any folder."""

import os
import subprocess
import sys

import pytest

from tests.support.graphs import network


def ulpgate(*words, cwd=None, **variables):
    command = [sys.executable, "-m", "ulpgate", *words]
    return subprocess.run(
        command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        ("--version", {"pydantic", "httpx"}),
        ("gate", {"ulpgate.config", "ulpgate.messages.results"}),
        ("upload", {"ulpgate.config", "ulpgate.importers"}),
        ("triage", {"httpx"}),
        ("inspect", {"httpx"}),
        ("init", {"httpx"}),
    ],
)
def test_a_light_command_imports_nothing_heavy(command, unneeded):
    done = ulpgate(command, "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "typer" in imported
    assert not imported & {"numpy", "onnx", "django", "celery", *unneeded}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("tr", ["triage"]), ("triage --ex", ["--exit-code"]), ("inspect --better l", ["lower"])],
)
def test_completion_reaches_into_a_lazy_command(typed, offered):
    shell = {"COMP_WORDS": f"ulpgate {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert ulpgate(_ULPGATE_COMPLETE="complete_bash", **shell).stdout.split() == offered


def test_a_folder_with_packages_named_like_ours_hides_nothing(tmp_path):
    for name in ("workers", "dashboard"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("raise ImportError('not ours')")
    network(tmp_path / "m.onnx")
    assert ulpgate("compare", "m.onnx", cwd=tmp_path).returncode == 0
    assert ulpgate("serve", "--help", cwd=tmp_path).returncode == 0


def test_long_work_shows_its_steps_on_a_terminal():
    done = ulpgate("fit", "seeded_tiny_bert_fp16", "--json", FORCE_COLOR="1", TERM="xterm")
    assert "estimating 8 × 384" in done.stderr
    assert done.stdout.startswith("{")


def test_inspect_reads_no_source_code_to_start():
    script = "import linecache, ulpgate.cli.inspect; print(*linecache.cache)"
    assert "config.py" not in subprocess.check_output([sys.executable, "-c", script], text=True)
