"""Remembers a commit's failed build, so that each of its suites need not wait for it again."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from ulpgate import paths
from ulpgate.messages.base import Message, digest
from ulpgate.planning.plans import Revision
from workers.host import process
from workers.host.atomic import whole_file
from workers.host.failures import NoSignalError
from workers.host.sandbox.rules import Sandbox
from workers.host.workspace import Workspace
from workers.job.builds import BuildError


class _Failure(Message):
    root: Path
    env_folder: Path | None
    step: str
    finished: process.Finished


@contextlib.contextmanager
def tried_once(
    revision: Revision, request: str, is_lasting: Callable[[BuildError], bool]
) -> Iterator[None]:
    """Raises the BuildError of an earlier try for this request, unless another might not fail."""
    folder = paths.cache() / "failed-builds"
    key = digest([request, revision.model_dump(mode="json"), bool(Sandbox.current)])
    record = folder / f"{key}.json"
    # Jobs that wait for one build must all see its failure.
    with process.locked(folder / f"{revision.sha}.lock"):
        with contextlib.suppress(OSError, ValueError):
            known = _Failure.model_validate_json(record.read_bytes())
            workspace = Workspace(known.root, revision.sha, revision.environment, known.env_folder)
            raise BuildError(workspace, known.step, known.finished)
        try:
            yield
        except BuildError as error:
            if request and is_lasting(error):
                _write(record, error)
            raise


def _write(record: Path, error: BuildError) -> None:
    place = error.workspace
    failure = _Failure(
        root=place.root, env_folder=place.env_folder, step=error.step, finished=error.finished
    )
    with contextlib.suppress(NoSignalError), whole_file(record) as file:
        file.write(failure.model_dump_json().encode())
