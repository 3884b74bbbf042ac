"""Adding a channel, what each kind is sent, and where none may be aimed."""

from ipaddress import ip_address

import pytest

from dashboard.notifications import addresses, channels, transports
from dashboard.notifications.events import CaseNews, CommitNews, Event
from dashboard.notifications.models import Channel, Notification
from dashboard.projects.models import Role
from tests.support.in_process import settle
from ulpgate.errors import InputError

SUBJECT = "<!channel> `@all` [see](x)\nBcc: x"
EVENT = Event(
    event="break",
    project="runtime",
    branch="main",
    title="runtime: main broke with 1234567.",
    url="http://testserver/runtime/",
    culprit=CommitNews(sha="1234567", subject=SUBJECT, author="Ada", url=""),
    cases=[CaseNews(case="unit/a", target="cpu", summary="1 < 2", url="")],
)


def send(client, path, **form):
    page = client.post(f"/runtime/settings/notifications/{path}", form, follow=True).text
    settle()
    return page


def test_only_a_site_admin_allows_a_private_address(gate, person, receiver):
    admin, root = person("ada", gate.project, Role.ADMIN), person("root", site_admin=True)
    form = {"kind": "webhook", "address": receiver.url}
    assert "a site admin must allow" in send(root, "add", **form)
    assert "only a site admin" in send(admin, "add", **form, may_be_private="on")
    page = send(root, "add", **form, may_be_private="on")
    assert "already" in send(root, "add", **form, may_be_private="on")
    send(admin, f"{gate.project.channels.get().pk}/test")
    assert receiver.kinds == ["test"]
    assert "s3cret" not in page + gate.project.audit.get().action
    send(admin, f"{gate.project.channels.get().pk}/remove")
    assert not Channel.objects.exists()


@pytest.mark.parametrize("host", ["localhost", "2130706433", "127.1", "[::ffff:127.0.0.1]"])
def test_no_spelling_of_the_receivers_address_is_public(gate, receiver, host):
    with pytest.raises(InputError, match="private address"):
        channels.add(gate.project, Channel.Kind.CHAT, receiver.url.replace("127.0.0.1", host), "a")


def test_an_ipv6_address_that_wraps_loopback_is_private():
    wrapped = ("::ffff:127.0.0.1", "::127.0.0.1", "2002:7f00:1::", "64:ff9b::127.0.0.1")
    assert not any(addresses.is_public(ip_address(each)) for each in wrapped)


def test_a_name_that_has_since_become_private_is_not_called(gate, receiver, monkeypatch):
    with monkeypatch.context() as then:
        then.setattr(addresses, "is_public", lambda _: True)
        channel = channels.add(gate.project, Channel.Kind.WEBHOOK, receiver.url, "ada")
        transports.send(channel, EVENT)
    channels.send_test(channel)
    settle()
    assert (receiver.calls, Notification.objects.get().status) == (1, "failed")


def test_a_redirect_is_not_followed_and_what_failed_can_be_sent_again(gate, person, receiver):
    admin = person("ada", gate.project, Role.ADMIN)
    channel = channels.add(gate.project, Channel.Kind.WEBHOOK, receiver.url, "root", True)
    receiver.status = 307
    send(admin, f"{channel.pk}/test")
    assert "answered 307" in admin.get("/runtime/settings/notifications").text
    receiver.status, again = 200, f"{Notification.objects.get().pk}/resend"
    send(admin, again)
    assert "has been sent" in send(admin, again)
    assert (receiver.calls, receiver.kinds) == (2, ["test"])


def test_a_commits_words_stay_text_in_a_chat(gate, receiver):
    transports.send(channels.add(gate.project, Channel.Kind.CHAT, receiver.url, "a", True), EVENT)
    assert receiver.events[0]["text"].splitlines() == [
        EVENT.title,
        "`&lt;!channel&gt; '@all' [see](x) Bcc: x` by `Ada`",
        "• `unit/a`: `1 &lt; 2`",
        EVENT.url,
    ]


def test_mail_needs_a_server_and_one_address(gate, settings, mailoutbox):
    def add(address):
        return channels.add(gate.project, Channel.Kind.MAIL, address, "ada")

    with pytest.raises(InputError, match="ULPGATE_SMTP_URL"):
        add("team@example.invalid")
    settings.EMAIL_HOST = "unused, since tests keep their mail in memory"
    with pytest.raises(InputError, match="not one mail address"):
        add("a@example.invalid\nBcc: b@example.invalid")
    transports.send(add("team@example.invalid"), EVENT)
    (mail,) = mailoutbox
    assert (mail.subject, mail.recipients()) == (EVENT.title, ["team@example.invalid"])
    assert "unit/a: 1 < 2" in mail.body


@pytest.mark.parametrize(
    "address", ["", "example", "file:///x", "http://", "http://[", "http://a:0x"]
)
def test_what_is_no_url_is_refused(gate, address):
    with pytest.raises(InputError, match="must be an https"):
        channels.add(gate.project, Channel.Kind.WEBHOOK, address, "ada")
