"""HTTP to a forge's API: its errors, its rate limits and its pages."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx
from pydantic import ValidationError

from dashboard import slots
from ulpgate.errors import UlpgateError, explain
from ulpgate.messages.base import shorten, storable

TIMEOUT = 15
MAX_PAGES = 200
MAX_PAUSE = 3600
MAX_REDIRECTS = 3


class ForgeError(UlpgateError):
    """The forge could not be reached, or could not answer. A retry may succeed."""

    def __init__(self, message: str, status: int = 0, pause: float = 0) -> None:
        super().__init__(shorten(" ".join(storable(message).split()), 400))
        self.status = status
        self.pause = pause
        """The seconds for which the forge must be left alone."""


class RefusedError(ForgeError):
    """A permanent error: the forge will answer the same until somebody changes something."""


class NowhereToPostError(UlpgateError):
    """The forge has no place for a status yet, and will send an event when it has."""


@contextmanager
def reading(kind: type[UlpgateError], what: str) -> Iterator[None]:
    """Turn any error from parsing a forge's JSON into a one-line error of this kind."""
    try:
        yield
    except ValidationError as error:
        raise kind(f"{what}: {explain(error)}") from None
    except KeyError as error:
        raise kind(f"{what}: it has no {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise kind(f"{what}: {shorten(storable(str(error)), 200)}") from None


@dataclass(frozen=True)
class Api:
    root: str
    authorization: Callable[[], str]
    before_request: Callable[[str], None]
    """Is given the request's method."""

    def get(self, path: str, **query: str | int) -> Any:
        return self._request("GET", path, params=query).json()

    def get_with_headers(self, path: str) -> tuple[Any, httpx.Headers]:
        response = self._request("GET", path)
        return response.json(), response.headers

    def find(self, path: str, **query: str | int) -> Any:
        """None if the forge has no such thing."""
        try:
            return self.get(path, **query)
        except RefusedError as error:
            if error.status != 404:
                raise
            return None

    def send(self, method: str, path: str, body: Mapping[str, object]) -> Any:
        return self._request(method, path, json=body).json()

    def check_may_post(self, path: str, body: Mapping[str, object], what: str) -> None:
        """Try a write that cannot take effect. A forge checks the credential's rights first."""
        try:
            self.send("POST", path, body)
        except RefusedError as error:
            if error.status not in (400, 404, 422):
                raise RefusedError(f"this credential cannot post {what}: {error}") from None

    def pages(self, path: str, **query: str | int) -> Iterator[Any]:
        # Pages are requested by number, so that no link can send the credential elsewhere.
        for page in range(1, MAX_PAGES + 1):
            response = self._request("GET", path, params={**query, "page": page})
            yield from response.json()
            if "next" not in response.links and not response.headers.get("X-Next-Page"):
                return
        raise RefusedError(f"GET {path}: more than {MAX_PAGES} pages")

    def _request(self, method: str, path: str, **options: Any) -> httpx.Response:
        response = self._ask(method, self.root + path, options)
        for _ in range(MAX_REDIRECTS):
            # A renamed repository redirects. httpx would follow that anywhere, and as a GET.
            target = str(response.next_request.url) if response.next_request else ""
            if not target.startswith(f"{self.root}/"):
                break
            response = self._ask(method, target, options)
        if response.is_success:
            return response
        status, pause = response.status_code, _pause(response)
        kind = ForgeError if pause or status >= 500 or status in (408, 409) else RefusedError
        raise kind(f"{method} {path}: {status} {_error_message(response)}", status, pause)

    def _ask(self, method: str, url: str, options: dict[str, Any]) -> httpx.Response:
        headers = {"Authorization": self.authorization()}
        self.before_request(method)
        try:
            with slots.waiting_on_a_remote():
                return _client().request(method, url, headers=headers, **options)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ForgeError(f"no answer from {self.root}: {error}", pause=5) from None


@cache
def _client() -> httpx.Client:
    # Projects share it, so it keeps no cookies.
    return httpx.Client(
        timeout=httpx.Timeout(TIMEOUT, connect=5),
        headers={"Accept": "application/json", "User-Agent": "ulpgate"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


def _pause(response: httpx.Response) -> float:
    """The seconds to wait for a rate limit, by GitHub's rules, which suit GitLab's headers too."""
    headers = {key.removeprefix("x-"): value for key, value in response.headers.items()}
    after, reset = headers.get("retry-after", ""), headers.get("ratelimit-reset", "")
    if after.isdecimal():
        return min(max(int(after), 1), MAX_PAUSE)
    if response.status_code not in (403, 429):
        return 0
    if headers.get("ratelimit-remaining") == "0" and reset.isdecimal():
        return min(max(int(reset) - time.time(), 1), MAX_PAUSE)
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else 0


def _error_message(response: httpx.Response) -> str:
    if response.is_redirect:
        return f"moved to {response.headers.get('Location')}"
    try:
        answer = response.json()
        parts = [answer.get(key) for key in ("message", "error", "error_description")]
        parts += map(_detail, answer.get("errors") or ())
    except (ValueError, TypeError, AttributeError):
        parts = []
    return ": ".join(str(part) for part in parts if part) or response.reason_phrase


def _detail(error: Any) -> str:
    """One of the `errors` that tell why GitHub says "Validation Failed"."""
    if not isinstance(error, dict):
        return str(error)
    return str(error.get("message") or f"{error.get('field')} is {error.get('code')}")
