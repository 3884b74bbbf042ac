"""Turns the sandbox on, once it has been seen to confine a process on this machine."""

import os
import platform
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from ulpgate import paths
from ulpgate.errors import InputError
from workers.host import process
from workers.host.sandbox import landlock, rules, seccomp
from workers.host.sandbox.rules import Sandbox

# Each script gets a dummy file in the cache as $1, and the runner's process id as $2.
_FORBIDDEN = {
    "read a file in the cache": 'cat "$1"',
    "change a file in the cache": 'echo >> "$1"',
    "delete a file in the cache": 'rm "$1"',
    "read the runner's environment": 'cat "/proc/$2/environ" > /dev/null',
    "signal the runner": 'kill -0 "$2"',
    "reach the runner's limits": '"$0" -Sc "import resource; resource.prlimit($2, 0)"',
}
# Whoever can connect to one of these can start a process outside the sandbox.
_SERVICES = ("docker.sock", "*/containerd.sock", "*/podman.sock", "systemd/private", "user/*/bus")


def enable(sandbox: Sandbox) -> None:
    """Raises InputError, with the reason, if code under test would not be confined."""
    if fault := _kernel_fault() or _exposed_folder(sandbox) or _failed_attempt(sandbox):
        raise InputError(f"--sandbox: {fault}")
    Sandbox.current = sandbox


def _kernel_fault() -> str:
    if sys.platform != "linux" or platform.machine() not in seccomp.MACHINES:
        return "it needs Linux on x86-64 or Arm64"
    try:
        abi = landlock.abi()
    except OSError as error:
        return f"Landlock is off in this kernel, or barred in this container ({error.strerror})"
    if abi < landlock.SCOPES_ABI:
        return f"it needs Landlock {landlock.SCOPES_ABI} (Linux 6.12), and this kernel has {abi}"
    if abi < landlock.CONNECT_ABI:
        for socket in (found for pattern in _SERVICES for found in Path("/run").glob(pattern)):
            if os.access(socket, os.W_OK):
                return f"this kernel cannot keep code from {socket}; run as a user who lacks it"
    if rules.NVIDIA.exists() and os.access("/proc/sys/kernel/core_pattern", os.W_OK):
        return "CUDA must write to /proc, where root could change the kernel; run as another user"
    return ""


def _exposed_folder(sandbox: Sandbox) -> str:
    own = {"ULPGATE_HOME": paths.home(), "ULPGATE_CACHE": paths.cache()}
    private = own | {"the user's home": Path.home(), "TMPDIR": Path(gettempdir())}
    for granted in (*sandbox.read_only, *sandbox.writable, Path("/dev/shm")):
        for name, folder in private.items():
            inner, outer = folder.resolve(), granted.resolve()
            if inner.is_relative_to(outer) or (name in own and outer.is_relative_to(inner)):
                return f"code under test may read {granted}, which overlaps {name} ({folder})"
    for granted in sandbox.writable:
        for program in sandbox.read_only:
            if program.resolve().is_relative_to(granted.resolve()):
                return f"code under test may write to {granted}, and so could change {program}"
    return ""


def _failed_attempt(sandbox: Sandbox) -> str:
    paths.cache().mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=paths.cache()) as outside, TemporaryDirectory() as inside:
        (dummy := Path(outside, "dummy")).touch()

        def attempt(script: str) -> process.Finished:
            words = ["sh", "-ec", script, sys.executable, str(dummy), str(os.getpid())]
            command = sandbox.command(words, (), [Path(inside)])
            return process.run(command, Path(inside), process.clean_environment(), timeout=60)

        # Without this, a sandbox in which nothing starts would seem to forbid all the rest.
        if (usual := attempt('echo > own; cat own; rm own; "$0" -c "import numpy"')).exit_code:
            return f"Python does not run in it: {usual.log.strip().rpartition(os.linesep)[2]}"
        allowed = (what for what, script in _FORBIDDEN.items() if not attempt(script).exit_code)
        return next((f"a confined process could {what}" for what in allowed), "")
