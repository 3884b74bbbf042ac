"""Fetches a file from Hugging Face, or says in one line why it could not."""

import contextlib
import posixpath
from pathlib import Path

import huggingface_hub as hub

from ulpgate import paths
from ulpgate.config.models import HubFile
from workers.graph.files import external_tensors, is_beside_model, read_graph
from workers.host.failures import NoSignalError

TIMEOUT_SECONDS = 10
FULL_HASH = 40


class NotOnHubError(NoSignalError):
    """The file does not exist on the hub, or access to it was refused."""


def fetch(file: HubFile) -> Path:
    """A file at its pinned commit and, for a model, its weight files beside it.

    They go to ulpgate's cache, since runtimes refuse weights behind the Hub cache's links.
    """
    folder = paths.cache() / "models" / "hub" / f"{file.hub.replace('/', '--')}@{file.revision}"

    def get(name: str) -> Path:
        if not (folder / name).exists():
            download(file.hub, name, file.revision, folder)
        return folder / name

    path = get(file.file)
    if path.suffix == ".onnx":
        for name in {place.get("location", "") for _, place in external_tensors(read_graph(path))}:
            if is_beside_model(name):
                get(posixpath.join(posixpath.dirname(file.file), name))
    return path


def download(
    repository: str, name: str, revision: str | None = None, folder: Path | None = None
) -> Path:
    try:
        cached = hub.try_to_load_from_cache(repository, name, revision=revision)
        if isinstance(cached, str) and not folder:
            return Path(cached)
        # The download itself retries for minutes, so first check that the hub is reachable.
        revision = _in_full(repository, name, revision)
        url = hub.hf_hub_url(repository, name, revision=revision)
        hub.get_hf_file_metadata(url, timeout=TIMEOUT_SECONDS)
        return Path(hub.hf_hub_download(repository, name, revision=revision, local_dir=folder))
    except Exception as error:  # The client's errors, and its HTTP library's, share no base.
        failed = f"could not download {name} of {repository} from Hugging Face"
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            advice = "check the name and revision, and set HF_TOKEN if the model is gated"
            raise NotOnHubError(f"{failed}: HTTP {status}; {advice}") from error
        reason = f"HTTP {status}" if status else str(error).strip().partition("\n")[0]
        raise NoSignalError(f"{failed}: {reason or type(error).__name__}") from error


def _in_full(repository: str, name: str, revision: str | None) -> str | None:
    """A mirror of the Hub may know only whole hashes. A short one is often the newest commit's."""
    if revision and len(revision) < FULL_HASH:
        with contextlib.suppress(hub.errors.HfHubHTTPError):
            url = hub.hf_hub_url(repository, name)
            newest = hub.get_hf_file_metadata(url, timeout=TIMEOUT_SECONDS).commit_hash or ""
            return newest if newest.startswith(revision) else revision
    return revision
