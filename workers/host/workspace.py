"""A commit that is checked out, set up and built: the place where code under test runs."""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from ulpgate.config.sections import Environment
from workers.host import process
from workers.host.sandbox import links, seals
from workers.host.sandbox.rules import Sandbox

FULL_DISK_BYTES = 2**20


@dataclass(frozen=True)
class Workspace:
    root: Path
    sha: str = ""
    environment: Environment = field(default_factory=Environment)
    env_folder: Path | None = None
    """What the set-up command filled. Without one, code runs in ulpgate's own Python."""
    readable: tuple[Path, ...] = ()
    """What code in a sandbox may read besides the checkout and the environment."""
    writable: tuple[Path, ...] = ()
    """What its commands may change. A probe changes nothing outside its own temporary folder."""
    extra: tuple[tuple[str, str], ...] = ()
    """More variables, such as the one that picks this job's GPU."""
    target_env: tuple[tuple[str, str], ...] = ()
    """The target's variables. They are set inside `exec`, so a change's prefix cannot drop them."""

    @property
    def python(self) -> str:
        if self.environment.python:
            return self.environment.python
        # A link into a container's own Python leads nowhere out here, and still counts.
        if self.env_folder and os.path.lexists(installed := self.env_folder / "bin/python"):
            return str(installed)
        return "python3" if self.environment.exec else sys.executable

    @property
    def variables(self) -> dict[str, str]:
        variables = process.clean_environment()
        path = [variables.get("PATH", os.defpath), str(Path(sys.executable).parent)]
        if self.env_folder:
            variables["ULPGATE_ENV"] = str(self.env_folder)
            path.insert(0, str(self.env_folder / "bin"))
        return variables | {
            "PATH": os.pathsep.join(path),
            "ULPGATE_PYTHON": sys.executable,
            "ULPGATE_COMMIT": self.sha,
            **dict(self.extra),
        }

    def exclusive_lock(self) -> AbstractContextManager[None]:
        """Runners that share a cache share a checkout, and take turns at running commands in it."""
        return process.locked(Path(f"{self.root}.command.lock"))

    def damage(self) -> str:
        """What has happened to the runner's disk that would make any code fail here."""
        if not all(folder.is_dir() for folder in (self.root, self.env_folder) if folder):
            return "the runner's cache was deleted while the job ran"
        is_full = shutil.disk_usage(self.root).free < FULL_DISK_BYTES
        return "the runner's disk is full" if is_full else ""

    def command(self, *words: str) -> list[str]:
        setting = ["env", *map("=".join, self.target_env)] if self.target_env else []
        return [*self.environment.exec, *setting, *words]

    def shell(self, script: str, timeout: float) -> process.Finished:
        return self.run(["sh", "-ec", script], timeout, self.writable)

    def run(
        self, words: Sequence[str], timeout: float, writable: Sequence[Path] = ()
    ) -> process.Finished:
        with TemporaryDirectory(prefix="ulpgate-", ignore_cleanup_errors=True) as scratch:
            command, variables = self.launch(words, Path(scratch), writable)
            try:
                return process.run(command, self.root, variables, timeout)
            finally:
                self.seal(writable)

    def launch(
        self, words: Sequence[str], scratch: Path, writable: Sequence[Path] = ()
    ) -> tuple[list[str], dict[str, str]]:
        """The command and the variables of a process that has a temporary folder of its own."""
        command, variables = self.command(*words), self.variables | {"TMPDIR": str(scratch)}
        if not (sandbox := Sandbox.current):
            return command, variables
        confined = sandbox.command(command, self.reach, [scratch, *writable])
        return confined, sandbox.environment(variables, scratch)

    @property
    def reach(self) -> list[Path]:
        """The folders of its own that code in a sandbox may read."""
        return [self.root, *filter(None, [self.env_folder]), *self.readable]

    def seal(self, folders: Sequence[Path]) -> None:
        """In a sandbox, make folders that this commit has filled safe for the runner to read."""
        if sandbox := Sandbox.current:
            links.cut(folders, [*self.reach, *sandbox.read_only])
            for folder in folders:
                seals.seal(folder)

    def altered(self) -> list[Path]:
        """In a sandbox, its folders that have changed since they were sealed."""
        if not Sandbox.current:
            return []
        with self.exclusive_lock():
            return list(filter(seals.is_broken, filter(None, [self.root, self.env_folder])))
