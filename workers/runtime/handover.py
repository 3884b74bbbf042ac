"""Carries files to and from a confined probe, which can reach only folders of its own.

So no probe sees, or can change, what is sent to or received from another.
"""

import contextlib
import shutil
import stat
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ulpgate import paths
from ulpgate.errors import InputError
from workers.graph.model_files import ModelFiles
from workers.host.workspace import Workspace


class Handover:
    def __init__(self, scratch: Path, workspace: Workspace) -> None:
        self._scratch = scratch
        self._inbox = TemporaryDirectory(prefix="probe-inbox-")
        self.inbox = Path(self._inbox.name)
        """The probe may only read it. A copy lies in it under the whole path of its original."""
        shared = (paths.cache() / "models", self.inbox)
        self.workspace = replace(workspace, readable=(*workspace.readable, *shared))
        # A folder that is made after the probe has started is out of its reach.
        self._readable = list(filter(Path.exists, self.workspace.reach))
        self._model: dict[Path, tuple[int, int]] = {}
        """The loaded model's files that were copied, each with its size and time."""

    def close(self) -> None:
        self._inbox.cleanup()

    def with_original_paths(self, log: str) -> str:
        return log.replace(str(self.inbox), "")

    def model(self, graph: Path) -> Path:
        """Where the probe finds this model. Weights that the last one had are not copied again."""
        is_hidden = graph.is_file() and not any(map(graph.is_relative_to, self._readable))
        files = [graph] if is_hidden else []
        with contextlib.suppress(InputError):  # The runtime will say what is wrong.
            files += ModelFiles.of(graph).weights if is_hidden else ()
        before = self._model
        self._model = {file: (file.stat().st_size, file.stat().st_ctime_ns) for file in files}
        for file in before.keys() - self._model.keys():
            self._in_inbox(file).unlink()
        for file, version in self._model.items():
            if file == graph or before.get(file) != version:
                self._send(file)
        return self._in_inbox(graph) if is_hidden else graph

    @contextlib.contextmanager
    def arrays(self, arguments: Mapping[str, object]) -> Iterator[dict[str, object]]:
        """A request's arguments, with each .npz file where the probe can reach it.

        The probe writes `outputs` and any that does not exist yet, and reads the others.
        """
        sent: list[Path] = []
        awaited: dict[Path, Path] = {}

        def carried(name: str, value: object) -> object:
            if isinstance(value, list | tuple):
                return [carried(name, each) for each in value]
            if not (isinstance(value, str) and value.endswith(".npz")):
                return value
            if name != "outputs" and Path(value).exists():
                sent.append(self._send(Path(value)))
                return str(sent[-1])
            awaited[Path(value)] = self._scratch / f"outputs-{len(awaited)}.npz"
            return str(awaited[Path(value)])

        try:
            yield {name: carried(name, value) for name, value in arguments.items()}
            for wanted, written in awaited.items():
                _receive(written, wanted)
        finally:
            for copy in sent:
                copy.unlink(missing_ok=True)

    def _in_inbox(self, file: Path) -> Path:
        return self.inbox / file.relative_to(file.anchor)

    def _send(self, file: Path) -> Path:
        copy = self._in_inbox(file)
        copy.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copyfile(file, copy)


class NoOutputError(Exception):
    def __str__(self) -> str:
        return "error: the probe left no plain file where it was to write its outputs"


def _receive(written: Path, wanted: Path) -> None:
    try:
        written.replace(wanted)
    except OSError as error:
        raise NoOutputError from error
    # Only now is it out of the probe's reach, so that it cannot be swapped for a link.
    if not stat.S_ISREG(wanted.lstat().st_mode):
        raise NoOutputError
