"""Runs ulpgate's processes on one machine, restarts any that dies, and leaves none behind."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from typing import IO, Self

import httpx
from filelock import FileLock, Timeout

from dashboard import keys
from ulpgate import paths, variables
from ulpgate.cli.console import Exit
from ulpgate.errors import InputError, UlpgateError

START_SECONDS = 120
STOP_SECONDS = 10
LOCAL_RUNNER = "local"
SANDBOX = "--sandbox"


def local_url(host: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return str(httpx.URL(scheme="http", host=reachable, port=port))


def is_free(host: str, port: int) -> bool:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError:
        return False
    return True


def require_free_port(host: str, port: int) -> None:
    deadline = time.monotonic() + 3  # A site that was just killed takes a moment to let go.
    while not is_free(host, port):
        if time.monotonic() > deadline:
            raise InputError(f"cannot listen on {host}:{port}; choose another with --port")
        time.sleep(0.1)


class Stack:
    def __init__(
        self,
        host: str,
        port: int,
        with_runner: bool,
        log: IO[bytes] | None = None,
        *,
        sandbox: bool = False,
    ) -> None:
        self.url = local_url(host, port)
        self.log = log
        site = ("serve", f"--host={host}", f"--port={port}", "--only=site")
        tasks = ("serve", "--only=tasks", "--only=sweep")
        runner = ("worker", "--queue=cpu", f"--url={self.url}", *[SANDBOX] * sandbox)
        self.commands = [site, tasks, runner] if with_runner else [site, tasks]
        self.children: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}
        self._address_lock = FileLock(f"{paths.local_runner()}.lock", blocking=False)

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._interrupt)
        self._write_runner_file()
        try:
            site, tasks, *runners = self.commands
            self._start(site)
            self._start(tasks)
            self._await_site()
            for runner in runners:  # Only now, or it would warn that the site cannot be reached.
                self._start(runner)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        # The runner goes first, while the site is there to take its job back.
        for child in reversed(self.children.values()):
            child.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(STOP_SECONDS)
            _kill_group(child)

    def supervise(self, seconds: float) -> None:
        """Sleep, then restart any process that has died."""
        time.sleep(seconds)
        self._offer_address()
        for command, child in self.children.items():
            if child.poll() is not None:
                _kill_group(child)
                if SANDBOX in command and child.returncode == Exit.BAD_INPUT:
                    raise InputError(f"the runner refused to start{self._see_log}")
                self._start(command)

    def _interrupt(self, number: int, _: object) -> None:
        raise SystemExit(128 + number if number == signal.SIGINT else 0)

    def _start(self, command: tuple[str, ...]) -> None:
        # -P keeps a `workers` or `dashboard` in the current folder from being imported.
        self.children[command] = subprocess.Popen(
            [sys.executable, "-P", "-m", "ulpgate", *command],
            env={**variables.inherited(), variables.SUPERVISED.name: "1"},
            stdin=subprocess.PIPE,
            stdout=self.log,
            stderr=self.log,
            start_new_session=True,
        )

    def _await_site(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline and self.children[self.commands[0]].poll() is None:
            with contextlib.suppress(httpx.HTTPError):
                httpx.get(f"{self.url}/healthz", trust_env=False, verify=False)
                return
            time.sleep(0.1)
        raise UlpgateError(f"the site did not start{self._see_log}")

    @property
    def _see_log(self) -> str:
        return f"; see {self.log.name}" if self.log else ""

    def _write_runner_file(self) -> None:
        from dashboard.jobs import runners

        path = paths.local_runner()
        note = json.loads(path.read_text()) if path.exists() else {"url": self.url, "token": ""}
        if not runners.find(note["token"]):
            keys.write_private(path, json.dumps(note | {"token": runners.register(LOCAL_RUNNER)}))
        self._offer_address()

    def _offer_address(self) -> None:
        """Of the sites that share a home, one at a time gives its address to local runners."""
        if not self._address_lock.is_locked:
            with contextlib.suppress(Timeout):
                self._address_lock.acquire()
                path = paths.local_runner()
                note = json.loads(path.read_text())
                keys.write_private(path, json.dumps(note | {"url": self.url}))


def _kill_group(child: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.communicate()
