"""Remembers the loads that may have filled a compile cache in a folder that outlives a probe.

Only the first load pays for what is cached there. It may fall in another suite or an earlier job,
so its time is kept in the runner's cache, by the folder, the target and the model.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ulpgate import paths
from ulpgate.config.sections import Target
from ulpgate.messages.base import digest
from workers.host.workspace import Workspace

SLOW_SECONDS = 0.1
_NO_CACHES = ("__pycache__", ".git")


class ColdLoad(NamedTuple):
    checkout: str
    seconds: float
    """Of the load and the first run."""
    file: str
    """One that it wrote, if any is known."""


class ColdLoads:
    def __init__(self, workspace: Workspace, target: Target) -> None:
        self._workspace, self._target = workspace, target

    def of(self, model: Path) -> list[ColdLoad]:
        """Those of other commits too, where they share a folder with this one."""
        found = []
        for folder in self.folders:
            with contextlib.suppress(OSError, ValueError):
                lines = self._record(folder, model).read_text().splitlines()
                found += [ColdLoad(*json.loads(line)) for line in lines]
        return found

    def longest_own(self, model: Path) -> float:
        own = (it.seconds for it in self.of(model) if it.checkout == str(self._workspace.root))
        return max(own, default=0)

    def add(self, model: Path, seconds: float, folder: Path, file: str = "") -> None:
        record = self._record(folder, model)
        with contextlib.suppress(OSError):  # A full disk is reported by whatever needs it.
            record.parent.mkdir(parents=True, exist_ok=True)
            with record.open("a") as lines:
                print(json.dumps(ColdLoad(str(self._workspace.root), seconds, file)), file=lines)

    @property
    def folders(self) -> list[Path]:
        """A built-in runtime writes only where an option tells it to."""
        workspace, options = self._workspace, self._target.options.items()
        named = (it for key, it in options if "cache" in key.lower() and isinstance(it, str))
        own = (workspace.root, workspace.env_folder) if self._target.runs_own_code else ()
        return [*filter(None, own), *(workspace.root / it for it in named if it)]

    def _record(self, folder: Path, model: Path) -> Path:
        name = str(model).removeprefix(f"{self._workspace.root}/")
        key = digest([str(folder), self._target.model_dump(mode="json"), name])
        return paths.cache() / "cold-loads" / f"{key}.jsonl"


class LoadWatch:
    """Times a probe's loads, and records the slow ones if it leaves a file behind."""

    def __init__(self, workspace: Workspace, target: Target) -> None:
        self._cold, self._began = ColdLoads(workspace, target), time.time_ns()
        self._seconds: dict[Path, float] = {}
        self._not_yet_run: tuple[Path, float] | None = None

    def loaded(self, model: Path, seconds: float) -> None:
        self._not_yet_run = model, seconds
        self._seconds[model] = max(seconds, self._seconds.get(model, 0))

    def ran(self, seconds: float) -> None:
        if self._not_yet_run:
            model, load = self._not_yet_run
            self.loaded(model, load + seconds)
        self._not_yet_run = None

    def close(self) -> None:
        slow = {
            model: seconds
            for model, seconds in self._seconds.items()
            if seconds > SLOW_SECONDS and seconds > self._cold.longest_own(model)
        }
        for folder in self._cold.folders if slow else ():
            if file := next(_written_since(self._began, folder), None):
                for model, seconds in slow.items():
                    self._cold.add(model, seconds, folder, os.path.relpath(file, folder))


def _written_since(nanoseconds: int, folder: Path) -> Iterator[str]:
    for parent, inner, names in os.walk(folder):
        inner[:] = (name for name in inner if name not in _NO_CACHES)
        for file in (f"{parent}/{name}" for name in names):
            with contextlib.suppress(OSError):
                if os.lstat(file).st_mtime_ns > nanoseconds:
                    yield file
