"""Checks out, sets up and builds commits, reusing only what cannot be stale."""

import json
import os
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from ulpgate import folders, paths
from ulpgate.messages.base import digest
from ulpgate.planning.git import Repository
from ulpgate.planning.plans import Revision
from workers.host import reads
from workers.host.cache import ready_mark
from workers.host.process import Finished
from workers.host.sandbox.rules import Sandbox
from workers.host.workspace import Workspace

# Where pip and setuptools record that a package came from a folder.
_INSTALL_RECORDS = ("*.dist-info/direct_url.json", "*.pth", "*.egg-link")
_SET_UP = "set up"
"""What the mark of a complete environment says."""


class BuildError(Exception):
    def __init__(self, workspace: Workspace, step: str, finished: Finished) -> None:
        super().__init__(step)
        self.workspace = workspace
        self.step = step
        self.finished = finished


@dataclass(frozen=True)
class Builder:
    repository: Repository
    origin: str
    announce: Callable[[str], None]
    merged: Collection[str] = ()
    """In a sandbox, only these commits may write to an environment that others share."""

    def files(self, sha: str) -> Path:
        """A commit's files, in which nothing is ever run."""
        root = self._place("checkouts", f"{sha}-files")
        with FileLock(f"{root}.lock"):
            if not _is_ready(root, sha) or Workspace(root).altered():
                self.repository.check_out(sha, root, self.origin)
                Workspace(root).seal([root])
            _mark(root, sha)
        return root

    def build(self, revision: Revision) -> Workspace:
        root = self._place("checkouts", revision.sha)
        borrowed = (self.repository.path / "objects",)
        workspace = Workspace(
            root, revision.sha, revision.environment, readable=borrowed, writable=(root,)
        )
        with FileLock(f"{root}.lock"):
            if not revision.environment.setup:
                return self._prepare(workspace)
            shared = self._place("environments", self.setup_key(revision))
            # Some builds install the commit into $ULPGATE_ENV. Sharing it would then have base
            # test head's code, so each of those commits gets an environment of its own.
            unshareable = Path(f"{shared}.unshareable-{digest(revision.environment.build)}")
            own = Path(f"{shared}-{revision.sha[:12]}")
            if revision.environment.key and not unshareable.exists():
                with FileLock(f"{shared}.lock"):
                    shared = self._matching_environment(shared, revision.sha)
                    sharing = replace(workspace, env_folder=shared)
                    if Sandbox.current and revision.sha not in self.merged:
                        if not _is_ready(own, _SET_UP) and self._prepare_read_only(sharing):
                            return sharing
                    elif self._prepare_shared(replace(sharing, writable=(root, shared))):
                        return sharing
                    else:
                        unshareable.touch()
            return self._prepare(replace(workspace, env_folder=own, writable=(root, own)))

    def forget_if_altered(self, workspace: Workspace, since: float) -> None:
        """Have a checkout built anew if a test has rewritten a tracked file, and so could pass."""
        files = (workspace.root / path for path in self.repository.files(workspace.sha))
        if any(file.is_file() and file.stat().st_mtime > since for file in files):
            ready_mark(workspace.root).unlink(missing_ok=True)

    def setup_key(self, revision: Revision) -> str:
        environment = revision.environment
        # A key that names no file cannot show that two commits' set-ups are alike.
        files = [self.repository.identity(revision.sha, p) or revision.sha for p in environment.key]
        return digest([environment.setup, environment.exec, files, sys.version])

    def _matching_environment(self, shared: Path, sha: str) -> Path:
        """Find a shared environment whose set-up read the same files as this commit has.

        A set-up may read files that its key leaves out, as when it installs the checkout.
        """
        while (record := _reads(shared)).exists():
            read = json.loads(record.read_text())
            if (found := self.repository.digest_of(sha, read["files"])) == read["digest"]:
                break
            shared = self._place("environments", digest([shared.name, found]))
        return shared

    def _prepare_shared(self, workspace: Workspace) -> Workspace | None:
        """Build in a shared environment. None if the commit installs itself there."""
        folder = workspace.env_folder
        assert folder
        if self._is_built(workspace):
            return workspace
        self._check_out(workspace)
        self._set_up(workspace)
        if _mentions(folder, workspace.root):
            _discard(folder)
            return None

        before = _contents(folder) if workspace.environment.build else None
        ready_mark(folder).unlink()  # Should this process die in the build, the set-up is suspect.
        try:
            self._build(workspace)
        finally:
            if is_intact := before is None or before == _contents(folder):
                _mark(folder, _SET_UP)
            else:
                _discard(workspace.root)
        if is_intact:
            return workspace
        self._check_out(workspace)
        self._set_up(workspace)  # Anew, for the other commits that stand on it.
        return None

    def _prepare_read_only(self, workspace: Workspace) -> bool:
        """Build on a merged commit's environment. False if there is none, or that is not enough."""
        assert workspace.env_folder
        if self._is_built(workspace):
            return True
        if not _is_ready(workspace.env_folder, _SET_UP):
            return False
        self._check_out(workspace)
        try:
            self._build(workspace)
        except BuildError:  # It may need to write to its environment.
            return False
        return True

    def _prepare(self, workspace: Workspace) -> Workspace:
        if not self._is_built(workspace):
            self._check_out(workspace)
            if workspace.env_folder:
                _discard(workspace.env_folder)
                self._set_up(workspace)
            self._build(workspace)
        return workspace

    def _is_built(self, workspace: Workspace) -> bool:
        for altered in workspace.altered():
            ready_mark(altered).unlink(missing_ok=True)
        folder = workspace.env_folder
        has_environment = not folder or _is_ready(folder, _SET_UP)
        return has_environment and _is_ready(workspace.root, _stamp(workspace))

    def _check_out(self, workspace: Workspace) -> None:
        self.announce(f"checking out {workspace.sha[:7]}")
        _discard(workspace.root)
        self.repository.check_out(workspace.sha, workspace.root, self.origin)
        workspace.seal([workspace.root])

    def _set_up(self, workspace: Workspace) -> None:
        folder = workspace.env_folder
        assert folder
        if not _is_ready(folder, _SET_UP):
            self.announce(f"setting up {workspace.sha[:7]}")
            _discard(folder)
            folder.mkdir()
            with reads.recorded(workspace.root) as files:
                _run(workspace, "set-up", workspace.environment.setup)
            read = {"files": files, "digest": self.repository.digest_of(workspace.sha, files)}
            _reads(folder).write_text(json.dumps(read))
            _mark(folder, _SET_UP)

    def _build(self, workspace: Workspace) -> None:
        if workspace.environment.build:
            self.announce(f"building {workspace.sha[:7]}")
            _run(workspace, "build", workspace.environment.build)
        _mark(workspace.root, _stamp(workspace))

    def _place(self, kind: str, name: str) -> Path:
        (paths.cache() / kind).mkdir(parents=True, exist_ok=True)
        is_confined = bool(Sandbox.current)
        # What was checked out before Git LFS was set up holds pointers, and must not be reused.
        source = digest([self.origin, self.repository.lfs_filter(), *["sandbox"] * is_confined])
        return paths.cache() / kind / f"{source[:8]}-{name}"


def _run(workspace: Workspace, step: str, script: str) -> None:
    finished = workspace.shell(script, workspace.environment.timeout)
    if finished.exit_code:
        raise BuildError(workspace, step, finished)


def _stamp(workspace: Workspace) -> str:
    return digest([workspace.environment.model_dump(mode="json"), str(workspace.env_folder)])


def _reads(folder: Path) -> Path:
    return Path(f"{folder}.reads")


def _is_ready(folder: Path, stamp: str) -> bool:
    mark = ready_mark(folder)
    if not (folder.is_dir() and mark.exists() and mark.read_text() == stamp):
        return False
    mark.touch()
    return True


def _mark(folder: Path, stamp: str) -> None:
    ready_mark(folder).write_text(stamp)


def _discard(folder: Path) -> None:
    ready_mark(folder).unlink(missing_ok=True)
    folders.remove(folder)


def _mentions(environment: Path, checkout: Path) -> bool:
    return any(
        checkout.name in record.read_text(errors="replace")
        for pattern in _INSTALL_RECORDS
        for record in environment.glob(f"**/site-packages/{pattern}")
    )


def _contents(folder: Path) -> set[tuple[str, int, int]]:
    found = set()
    for parent, inner, files in os.walk(folder):
        inner[:] = (name for name in inner if name != "__pycache__")
        for path in (Path(parent, name) for name in files):
            status = path.lstat()
            found.add((str(path), status.st_size, status.st_ctime_ns))
    return found
