"""Talks to a project's API from CI, and retries while the server is unreachable or busy."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import httpx

from ulpgate.errors import InputError, UlpgateError
from ulpgate.messages.base import shorten
from ulpgate.retries import is_transient

PAUSES = (0.5, 1, 2, 4, 8, 15)
"""Seconds before each retry."""
MAX_PAUSE = 60
TIMEOUT = httpx.Timeout(120, connect=10)


class NotFoundError(InputError):
    """The server knows nothing of what was asked for."""


class UnreachableError(UlpgateError):
    """The server gave no answer, however often it was asked."""


@dataclass(frozen=True)
class Client:
    url: str
    project: str
    token: str = field(repr=False)
    on_retry: Callable[[str], None] = lambda _: None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://[^\s/?#]+[^\s?#]*", self.url, re.IGNORECASE):
            raise InputError("--url or ULPGATE_URL must be the server's http(s):// address")
        if not self.project:
            raise InputError("--project or ULPGATE_PROJECT must name the project")
        if not re.fullmatch(r"[!-~]*", self.token):
            raise InputError("the token holds spaces or letters that no token has")

    def request(self, method: str, route: str, **content: Any) -> tuple[int, dict[str, Any]]:
        """The status and JSON of a 2xx answer."""
        reply = self._send(method, route, **content)
        if not (answer := _json(reply)):
            raise InputError("the answer is not ulpgate's JSON; check --url or ULPGATE_URL")
        return reply.status_code, answer

    def download(self, url: str) -> bytes:
        """A log or a bundle that an answer named. It is fetched from this client's own address."""
        return self._send("GET", url.rpartition(f"/projects/{self.project}/")[2]).content

    def _send(self, method: str, route: str, **content: Any) -> httpx.Response:
        """No route does harm by being called twice, so any may be retried."""
        address = f"{self.url.rstrip('/')}/api/v1/projects/{quote(self.project, safe='')}/{route}"
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        for pause in (*PAUSES, None):
            asked_pause = ""
            try:
                reply = httpx.request(method, address, headers=headers, timeout=TIMEOUT, **content)
            except (httpx.InvalidURL, UnicodeError) as error:
                raise InputError(f"the server's address or a value is not valid: {error}") from None
            except httpx.RequestError as error:
                problem = str(error) or type(error).__name__
            else:
                if not is_transient(reply.status_code):
                    return _checked(reply)
                problem, asked_pause = _detail(reply), reply.headers.get("Retry-After", "")
            if pause is not None:
                seconds = min(float(asked_pause), MAX_PAUSE) if asked_pause.isdecimal() else pause
                self.on_retry(f"{problem}; trying again in {seconds:g} s")
                time.sleep(seconds)
        raise UnreachableError(f"no answer from {httpx.URL(self.url).host}: {problem}")


def _checked(reply: httpx.Response) -> httpx.Response:
    if reply.is_redirect:  # Following it could hand the token to another host.
        raise InputError(f"the server redirects to {reply.headers.get('Location')}; mend --url")
    if reply.status_code in (401, 403):
        raise InputError(f"{_detail(reply)}; check --token or ULPGATE_TOKEN")
    if not reply.is_success:
        raise (NotFoundError if reply.status_code == 404 else InputError)(_detail(reply))
    return reply


def _detail(reply: httpx.Response) -> str:
    detail = _json(reply).get("detail") or reply.reason_phrase
    return f"{shorten(' '.join(str(detail).split()), 600)} (HTTP {reply.status_code})"


def _json(reply: httpx.Response) -> dict[str, Any]:
    try:
        answer = reply.json()
    except ValueError:
        return {}
    return answer if isinstance(answer, dict) else {}
