"""A runner's HTTP client for the site, which retries while the site is down."""

import contextlib
import json
import logging
import threading
import time
from dataclasses import dataclass
from typing import Self

import httpx

from ulpgate import paths, variables
from ulpgate.errors import InputError, UlpgateError
from ulpgate.messages.base import Message
from ulpgate.retries import is_transient
from workers.host.process import CancelledError

log = logging.getLogger(__name__)

MAX_PAUSE = 5
MAX_FAULTS = 5
LOCAL_WAIT = 10


class SiteRefusedError(UlpgateError):
    """The site answered, and the answer will not change."""


class SiteUnreachableError(UlpgateError):
    pass


class SiteFaultError(SiteUnreachableError):
    """The site is up, and failed on this very request."""


@dataclass(frozen=True)
class Site:
    url: str
    token: str
    is_from_note: bool = False
    """Whether `url` came from the note of `ulpgate serve`, which may since have moved."""

    @classmethod
    def find(cls, url: str | None) -> Self:
        """From the environment, or else from the note that `ulpgate serve` leaves in its home."""
        if token := variables.RUNNER_TOKEN.text():
            if not url:
                raise InputError("give the site's address in --url or ULPGATE_URL")
            return cls(url.rstrip("/"), token)
        deadline = time.monotonic() + LOCAL_WAIT
        while not paths.local_runner().exists():
            if time.monotonic() > deadline:
                raise InputError(
                    "no runner token: set ULPGATE_URL and ULPGATE_RUNNER_TOKEN (from `ulpgate "
                    "runner add`), or start `ulpgate serve` with the same ULPGATE_HOME"
                )
            time.sleep(0.2)
        note = json.loads(paths.local_runner().read_text())
        return cls((url or note["url"]).rstrip("/"), note["token"], is_from_note=not url)

    @property
    def address(self) -> str:
        if self.is_from_note:
            with contextlib.suppress(OSError):
                return str(json.loads(paths.local_runner().read_text())["url"])
        return self.url

    def send(self, path: str, message: Message, timeout: float = 120) -> bytes:
        url = self.address
        try:
            response = _client.post(
                f"{url}/api/v1/{path}",
                content=message.model_dump_json(),
                headers={
                    "Authorization": f"Bearer {self.token}",
                    "Content-Type": "application/json",
                },
                timeout=timeout,
            )
        except httpx.HTTPError as error:
            raise SiteUnreachableError(f"{url} cannot be reached: {error}") from None
        if response.is_success:
            return response.content
        failure = SiteUnreachableError if is_transient(response.status_code) else SiteRefusedError
        failure = SiteFaultError if response.status_code == 500 else failure
        raise failure(f"{url} answered {response.status_code}: {response.text[:200]}")

    def send_with_retries(self, path: str, message: Message, give_up: threading.Event) -> bytes:
        pause, faults = 0.25, 0
        while True:
            try:
                return self.send(path, message)
            except SiteUnreachableError as error:
                # The lease is renewed meanwhile, so retrying this would hold a job for ever.
                if (faults := faults + isinstance(error, SiteFaultError)) == MAX_FAULTS:
                    raise SiteRefusedError(str(error)) from None
                log.warning("%s; trying again", error)
            if give_up.wait(pause := min(2 * pause, MAX_PAUSE)):
                raise CancelledError


_client = httpx.Client()
