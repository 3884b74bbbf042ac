"""Subprocesses for code under test: no secrets, a time limit, and nothing left behind."""

import contextlib
import math
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from ulpgate import variables
from ulpgate.errors import UlpgateError
from workers.host.output import CapturedOutput

POLL_SECONDS = 0.1
SUPERVISOR = Path(__file__).with_name("supervisor.py")

# A runner adds to these with ULPGATE_PASS_ENV.
_PASSED_ON = """
    PATH HOME USER LANG LC_* TZ TMPDIR LD_LIBRARY_PATH CC CXX *_PROXY *_proxy
    SSL_CERT_* *_CA_BUNDLE PIP_* UV_* CCACHE_* OMP_* OPENBLAS_* VK_* __EGL_*
    CUDA_* NVIDIA_* HIP_* HSA_* ROCM_* ROCR_* MIGRAPHX_* ORT_*
""".split()  # noqa: SIM905
_SECRET_NAME = re.compile("TOKEN|SECRET|PASSWORD|CREDENTIAL|_KEY", re.IGNORECASE)
_URL_WITH_LOGIN = re.compile(r"://[^/\s]+@")


class CancelledError(Exception):
    """The job is no longer wanted, or the runner is stopping."""


cancellation: ContextVar[threading.Event | None] = ContextVar("cancellation", default=None)
"""Setting the current job's event ends whatever subprocess the job is waiting for."""
on_output: ContextVar[Callable[[str], None] | None] = ContextVar("on_output", default=None)
"""Called with what the current job's commands print, while they run."""


@dataclass(frozen=True)
class Finished:
    exit_code: int
    log: str
    timed_out: bool = False

    @classmethod
    def by_timeout(cls, log: str) -> Self:
        return cls(124, log, timed_out=True)  # The exit code that `timeout` gives.


def clean_environment() -> dict[str, str]:
    """The runner's variables that code under test may see."""
    asked_for = variables.PASS_ENV.words()

    def is_harmless(name: str, value: str) -> bool:
        return (
            any(fnmatchcase(name, pattern) for pattern in _PASSED_ON)
            and not _SECRET_NAME.search(name)
            and not _URL_WITH_LOGIN.search(value)
        )

    return {
        name: value
        for name, value in variables.inherited().items()
        if name in asked_for or is_harmless(name, value)
    }


def ticks(seconds: float) -> Iterator[float]:
    """Split a timeout into short waits, and raise CancelledError between them if need be."""
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if (event := cancellation.get()) and event.is_set():
            raise CancelledError
        yield min(left, POLL_SECONDS)


@contextlib.contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold a lock that other processes share. A cancelled job stops waiting for it."""
    lock = FileLock(path)
    for seconds in ticks(math.inf):
        with contextlib.suppress(Timeout):
            lock.acquire(seconds)
            break
        on_wait()
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def unlogged() -> Iterator[None]:
    """Keep out of the job's log what a command prints for ulpgate alone."""
    token = on_output.set(None)
    try:
        yield
    finally:
        on_output.reset(token)


class Supervised(subprocess.Popen[bytes]):
    """A command whose descendants are all killed by `end()`, or when this worker dies."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            supervised = [sys.executable, "-ISB", str(SUPERVISOR), str(theirs.fileno()), *command]
            try:
                super().__init__(
                    supervised, start_new_session=True, pass_fds=[theirs.fileno()], **options
                )
            except BaseException:
                self._socket.close()
                raise

    @cached_property
    def command_pid(self) -> int:
        return int(self._socket.recv(32) or self.pid)

    def end(self) -> None:
        if self.poll() == -signal.SIGKILL and self._socket.fileno() >= 0:
            with contextlib.suppress(OSError):  # The supervisor was killed before it cleaned up.
                os.killpg(self.command_pid, signal.SIGKILL)
        self._socket.close()
        self.wait()


def run(command: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float) -> Finished:
    output = CapturedOutput()
    try:
        with output.pipe as pipe:
            streams = {"stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe}
            process = Supervised(command, cwd=cwd, env=env, **streams)
    except OSError as error:
        return Finished(127, f"{command[0]}: {error.strerror}\n")
    try:
        for seconds in ticks(timeout):
            _log_new(output)
            with contextlib.suppress(subprocess.TimeoutExpired):
                if (exit_code := process.wait(seconds)) == -signal.SIGKILL:
                    raise UlpgateError("the runner's own process was killed")
                return Finished(exit_code, output.text())
    finally:
        process.end()
        _log_new(output)
    return Finished.by_timeout(output.text())


def _log_new(output: CapturedOutput) -> None:
    if (listener := on_output.get()) and (text := output.take_new()):
        listener(text)
