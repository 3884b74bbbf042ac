"""Sends one event to one channel: as a signed webhook, to a chat, or by mail."""

import hashlib
import hmac
import html
import json
import smtplib
from collections.abc import Callable, Iterator

import httpx
from django.conf import settings
from django.core.mail import EmailMessage

from dashboard.notifications import addresses
from dashboard.notifications.addresses import PrivateAddressError
from dashboard.notifications.events import Event
from dashboard.notifications.models import Channel
from ulpgate.errors import InputError, UlpgateError
from ulpgate.messages.base import shorten
from ulpgate.retries import is_transient

TIMEOUT = 10
NO_MAIL = "this site sends no mail; its operator can set ULPGATE_SMTP_URL"


class NotSentError(UlpgateError):
    def __init__(self, why: str, *, is_permanent: bool = False) -> None:
        super().__init__(why)
        self.is_permanent = is_permanent


def send(channel: Channel, event: Event) -> None:
    _TRANSPORTS[channel.kind](channel, event)


def _webhook(channel: Channel, event: Event) -> None:
    body = event.model_dump_json().encode()
    signature = hmac.new(channel.secret.encode(), body, hashlib.sha256).hexdigest()
    headers = {"X-Ulpgate-Delivery": event.id, "X-Ulpgate-Signature-256": f"sha256={signature}"}
    _post(channel, body, headers)


def _chat(channel: Channel, event: Event) -> None:
    def as_code(text: str) -> str:
        """So that a commit's subject can neither mention people nor pose as a link."""
        return "`" + text.replace("`", "'") + "`"

    text = html.escape("\n".join(_lines(event, as_code)), quote=False)
    _post(channel, json.dumps({"text": text}).encode(), {})


def _mail(channel: Channel, event: Event) -> None:
    if not settings.EMAIL_HOST:
        raise NotSentError(NO_MAIL, is_permanent=True)
    text = "\n".join(_lines(event, lambda text: text))
    headers = {"Message-ID": f"<{event.id}@ulpgate>", "Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(event.title, text, to=[channel.address], headers=headers).send()
    except OSError as error:  # smtplib's errors are among these.
        is_refused = isinstance(error, smtplib.SMTPRecipientsRefused) and all(
            code >= 500 for code, _ in error.recipients.values()
        )
        raise NotSentError(f"the mail server: {error}", is_permanent=is_refused) from None


def _lines(event: Event, quote: Callable[[str], str]) -> Iterator[str]:
    """The event as text. `quote` is given all that comes from a commit or a test."""

    def quoted(text: str) -> str:
        return quote(shorten(" ".join(text.split()), 200))

    yield event.title
    if (commit := event.culprit) and commit.subject:
        yield f"{quoted(commit.subject)} by {quoted(commit.author)}"
    for each in event.cases:
        yield f"• {quoted(each.case)}: {quoted(each.summary)}"
    if event.more_cases:
        yield f"… and {event.more_cases:,} more"
    yield event.url


def _post(channel: Channel, body: bytes, headers: dict[str, str]) -> None:
    """No redirect is followed and no proxy used, since either could reach a private address."""
    url = addresses.parse(channel.address)
    try:
        numbers = addresses.resolve(url, channel.may_be_private)
    except InputError as error:
        raise NotSentError(
            str(error), is_permanent=isinstance(error, PrivateAddressError)
        ) from None
    headers |= {"Content-Type": "application/json", "Host": url.netloc.decode()}
    with httpx.Client(transport=httpx.HTTPTransport(), headers=headers, timeout=TIMEOUT) as client:
        status = _status(client, url, numbers, body)
    if not httpx.codes.is_success(status):
        raise NotSentError(f"{url.host} answered {status}", is_permanent=not is_transient(status))


def _status(client: httpx.Client, url: httpx.URL, numbers: list[str], body: bytes) -> int:
    """The status from the first IP address that connects. Its answer's body is never read."""
    name = {"sni_hostname": url.raw_host.decode()}
    for number in numbers:
        try:
            pinned = url.copy_with(host=number)
            with client.stream("POST", pinned, content=body, extensions=name) as reply:
                return reply.status_code
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            problem = str(error) or type(error).__name__
        except httpx.HTTPError as error:
            raise NotSentError(f"no answer from {url.host}: {type(error).__name__}") from None
    raise NotSentError(f"no connection to {url.host}: {problem}")


_TRANSPORTS: dict[str, Callable[[Channel, Event], None]] = {
    Channel.Kind.WEBHOOK: _webhook,
    Channel.Kind.CHAT: _chat,
    Channel.Kind.MAIL: _mail,
}
