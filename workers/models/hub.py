"""Fetches a file from Hugging Face, or says in one line why it could not."""

from pathlib import Path

import huggingface_hub as hub

from workers.host.failures import NoSignalError

TIMEOUT_SECONDS = 10


class NotOnHubError(NoSignalError):
    """The file does not exist on the hub, or access to it was refused."""


def download(repository: str, name: str, revision: str | None = None) -> Path:
    try:
        cached = hub.try_to_load_from_cache(repository, name, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        # The download itself retries for minutes, so first check that the hub is reachable.
        url = hub.hf_hub_url(repository, name, revision=revision)
        hub.get_hf_file_metadata(url, timeout=TIMEOUT_SECONDS)
        return Path(hub.hf_hub_download(repository, name, revision=revision))
    except Exception as error:  # The client's errors, and its HTTP library's, share no base.
        failed = f"could not download {name} of {repository} from Hugging Face"
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            advice = "check the name, and set HF_TOKEN if the model is gated"
            raise NotOnHubError(f"{failed}: HTTP {status}; {advice}") from error
        reason = f"HTTP {status}" if status else str(error).strip().partition("\n")[0]
        raise NoSignalError(f"{failed}: {reason or type(error).__name__}") from error
