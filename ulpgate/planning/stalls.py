"""Runs a command, and ends it if it stalls. Over ssh and git://, git itself waits for ever."""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import PIPE

import psutil


class StalledError(Exception):
    """Its message goes on from the command's name."""


def run(
    command: Sequence[str], *, env: Mapping[str, str], given: bytes, timeout: float, silence: float
) -> subprocess.CompletedProcess[bytes]:
    """It has stalled if none of its processes has woken for `silence` seconds."""
    with subprocess.Popen(command, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        try:
            seen = None
            for look in range(int(timeout / silence)):
                with suppress(subprocess.TimeoutExpired):
                    output = process.communicate(None if look else given, silence)
                    return subprocess.CompletedProcess(command, process.returncode, *output)
                if seen == (seen := _activity(process.pid)):
                    raise StalledError(f"got no answer for {silence} s")
            raise StalledError(f"took more than {timeout} s")
        finally:
            for each in _family(process.pid) if process.returncode is None else ():
                with suppress(psutil.Error):
                    each.kill()


def _family(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        return [parent, *parent.children(recursive=True)]
    return []


def _activity(pid: int) -> list[object]:
    """Changes whenever a process or one of its descendants runs, however briefly."""
    found: list[object] = []
    for each in _family(pid):
        with suppress(psutil.Error):
            found.append((each.pid, each.cpu_times(), each.num_ctx_switches()))
    return found
