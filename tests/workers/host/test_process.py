import os
import subprocess
import sys

import pytest

from tests.production.cluster import is_gone
from tests.support.services import wait_for
from ulpgate.errors import UlpgateError
from workers.host import process
from workers.host.output import MAX_LOG_BYTES


def test_a_command_and_its_daemon_end_with_a_worker_that_is_killed(tmp_path):
    script = (
        f"echo $$ > {tmp_path}/command; setsid sleep 60 & echo $! > {tmp_path}/daemon; "
        "kill -9 $0; sleep 60"
    )
    start = (
        "import os; from workers.host.process import Supervised; "
        f"Supervised(['sh', '-c', {script!r}, str(os.getpid())]).wait()"
    )
    assert subprocess.run([sys.executable, "-c", start]).returncode == -9
    for name in ("command", "daemon"):
        wait_for(lambda name=name: is_gone(int((tmp_path / name).read_text())), 30)


@pytest.mark.parametrize(
    ("script", "code"), [("exit 3", 3), ("kill -SEGV $$", -11), ("kill -9 0", 137)]
)
def test_a_commands_own_ending_is_reported(tmp_path, script, code):
    assert process.run(["sh", "-c", script], tmp_path, {}, timeout=30).exit_code == code


def test_a_missing_program_is_a_line_in_the_log(tmp_path):
    finished = process.run(["no-such-program"], tmp_path, {}, timeout=30)
    assert finished.exit_code == 127
    assert "no-such-program" in finished.log


def test_a_killed_supervisor_is_the_runners_failure_and_leaves_nothing(tmp_path):
    script = "sleep 60 & echo $! > pid; kill -9 $PPID; wait"
    with pytest.raises(UlpgateError, match="killed"):
        process.run(["sh", "-c", script], tmp_path, {"PATH": os.defpath}, timeout=30)
    wait_for(lambda: is_gone(int((tmp_path / "pid").read_text())), 30)


def test_a_huge_output_keeps_both_its_ends_and_takes_no_disk(tmp_path):
    # Under this limit, a write that makes a file longer than 512 bytes ends the command.
    script = "ulimit -f 1; echo first; head -c 9000000 /dev/zero; echo last >/dev/stderr"
    finished = process.run(["sh", "-ec", script], tmp_path, {"PATH": os.defpath}, timeout=60)
    gap = f"\n[{9_000_011 - MAX_LOG_BYTES} bytes left out]\n"
    assert (finished.exit_code, finished.log.replace("\0", "")) == (0, f"first\n{gap}last\n")
    assert len(finished.log) == MAX_LOG_BYTES + len(gap)
