"""Any bytes can be triaged: other encodings, huge logs, huge lines, and a project's own rules."""

import io
import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ulpgate.config.sections import TriageRule
from ulpgate.encoding import decode
from ulpgate.errors import InputError
from ulpgate.messages.results import Category
from ulpgate.triage import triage
from ulpgate.triage.rulebook import LineRole, built_in_rules

CAUSE = "RuntimeError: CUDA out of memory"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_encodings(encoding):
    text = f"étape 1\r\n 5%|█\r 9%|██\r\x1b[1;31m{CAUSE}\x1b[0m\r\n"
    cause = triage(io.BytesIO(text.encode(encoding)))
    assert (cause.line, cause.line_number) == (CAUSE, 2)
    assert decode(text.encode(encoding)) == text


def test_utf16_inside_utf8_and_broken_bytes():
    log = b"\x80\xfe broken\n" * 200 + CAUSE.encode("utf-16-le")
    assert triage(log).line == CAUSE


@pytest.mark.parametrize(
    "filler", ["node 7 took 3 ms\n", "[E:onnxruntime:] pthread_setaffinity_np failed\n", "\n"]
)
@pytest.mark.parametrize("line", [CAUSE, "Killed"])
def test_a_cause_deep_in_a_large_log(filler, line):
    count = 1_000_000 // len(filler)
    cause = triage(f"{filler * count}10:00:00  {line}\r\n{filler * count}".encode())
    assert (cause.line, cause.line_number) == (line, count + 1)


@pytest.mark.parametrize("offset", [3570, 4080, 16370, 655350])
def test_a_cause_inside_a_huge_line(offset):
    cause = triage(f"first\n{'7' * offset} {CAUSE} {'7' * 600_000}")
    assert CAUSE in cause.line
    assert cause.line_number == 2


@settings(derandomize=True, deadline=None)
@given(st.binary() | st.text(), st.none() | st.integers())
def test_anything_gets_an_answer(log, exit_code):
    cause = triage(log, exit_code)
    assert (cause.line is None) == (cause.line_number is None)


def test_a_projects_rules_come_first():
    rules = [
        TriageRule(pattern="probe.*out of memory", category="ignore"),
        TriageRule(pattern=r"^NPU-\d+", category=Category.ENVIRONMENT),
    ]
    filler = "node 7\n" * 100_000
    cause = triage(f"probe: out of memory\n{filler}NPU-17 asleep\n{filler}", rules=rules)
    assert (cause.category, cause.line) == ("environment", "NPU-17 asleep")


def test_a_projects_rule_cannot_backtrack():
    rules = [TriageRule(pattern="(a+)+$", category=Category.CRASH)]
    assert triage("a" * 3000 + "!", rules=rules).line is None
    with pytest.raises(InputError, match="look-around"):
        triage("a", rules=[TriageRule.model_construct(pattern="a(?=b)", category="crash")])


def test_every_rule_is_in_a_known_table():
    for rule in built_in_rules():
        assert rule.table in ("cause", "likely", "hint", "death", "phase", "role")
        assert rule.key in list(LineRole if rule.table == "role" else Category)


def ulpgate(*arguments, **options):
    command = [sys.executable, "-m", "ulpgate", "triage", *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_the_command_reads_a_real_crash(tmp_path):
    crash = "import ctypes\ndef poke(): ctypes.string_at(0)\npoke()"
    died = subprocess.run(
        [sys.executable, "-X", "faulthandler", "-c", crash], capture_output=True, text=True
    )
    done = ulpgate("-", "--json", f"--exit-code={died.returncode}", input=died.stderr, cwd=tmp_path)
    answer = json.loads(done.stdout)
    assert answer["category"] == "crash"
    assert answer["cause"] == "Fatal Python error: Segmentation fault"
    assert answer["signature"]


def test_the_command_uses_the_folders_rules(tmp_path):
    (tmp_path / "ulpgate.toml").write_text("[[triage]]\npattern = 'asleep'\ncategory = 'timeout'")
    (tmp_path / "run.log").write_text("NPU [bold]asleep")
    shown = ulpgate("run.log", cwd=tmp_path).stdout
    assert re.match(r"category +timeout\ncause +NPU \[bold]asleep\n", shown)


def test_the_command_names_a_missing_file(tmp_path):
    done = ulpgate("absent.log", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr == "error: cannot read absent.log: No such file or directory\n"
