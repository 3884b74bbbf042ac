"""A commit that is checked out, set up and built: the place where code under test runs."""

import os
import shutil
import sys
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from ulpgate.config.sections import Environment
from workers.host import process

FULL_DISK_BYTES = 2**20


@dataclass(frozen=True)
class Workspace:
    root: Path
    sha: str = ""
    environment: Environment = field(default_factory=Environment)
    env_folder: Path | None = None
    """What the set-up command filled. Without one, code runs in ulpgate's own Python."""
    extra: tuple[tuple[str, str], ...] = ()
    """More variables, such as the one that picks this job's GPU."""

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
        return [*self.environment.exec, *words]

    def shell(self, script: str, timeout: float) -> process.Finished:
        return process.run(self.command("sh", "-ec", script), self.root, self.variables, timeout)
