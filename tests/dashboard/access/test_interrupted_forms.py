"""A form survives the end of a sign-in, a reload, and a second tab."""

import re
from html import unescape

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from dashboard.accounts import users
from dashboard.projects.models import Role
from tests.support.in_process import settle
from tests.support.payloads import junit
from tests.support.scenes import HEAD, PULL, WRONG, on_main, waiver_forms

PASSWORD = "correct horse battery"


def hidden(page):
    found = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text)
    return {name: unescape(value) for name, value in found}


def sign_in(client, start="/accounts/login/"):
    page = client.get(start, follow=True)
    form = hidden(page) | {"login": "ada", "password": PASSWORD}
    return client.post("/accounts/login/", form, follow=True)


@pytest.fixture
def gate(new_gate):
    gate = new_gate(public=False)
    gate.project.members.create(user=users.add("ada", PASSWORD), role=Role.ADMIN)
    return gate


@pytest.fixture
def browser(gate):
    client = Client(enforce_csrf_checks=True)
    sign_in(client)
    return client


def test_a_waiver_typed_before_the_sign_in_ended_is_offered_again(gate, browser):
    on_main(gate, junit(a=None))
    gate.upload(junit(a=WRONG), HEAD, **PULL)
    form = waiver_forms(browser)[0] | {"reason": 'a "long" <reason>'}
    Session.objects.all().delete()
    refused = browser.post("/runtime/pull/1/waive", form)
    assert (refused.status_code, "nothing was changed" in refused.text) == (403, True)

    offered = sign_in(browser, "/accounts/resume/")
    assert 'action="/runtime/pull/1/waive"' in offered.text
    assert not gate.project.exemptions.exists()
    browser.post("/runtime/pull/1/waive", hidden(offered))
    settle()
    assert gate.project.exemptions.get().reason == 'a "long" <reason>'
    assert browser.get("/accounts/resume/").url == "/"


def test_neither_a_secret_nor_another_sites_form_is_kept(browser):
    form = hidden(browser.get("/runtime/settings/forge")) | {"token": "t0ken", "url": "kept"}
    Session.objects.all().delete()
    browser.post("/runtime/settings/forge/connect", form)
    browser.post("/runtime/settings/members/grant", {"name": "mallory", "role": 3})
    kept = str(Session.objects.get().get_decoded())
    assert ("kept" in kept, "t0ken" in kept, "mallory" in kept) == (True, False, False)


@pytest.mark.parametrize(
    ("address", "page"),
    [
        ("settings/members/grant", "settings/members"),
        ("settings/tokens/1/revoke", "settings/tokens"),
        ("pull/1/waive", "pull/1"),
    ],
)
def test_a_forms_address_opens_its_page(browser, address, page):
    assert browser.get(f"/runtime/{address}").url == f"/runtime/{page}"


def test_signing_in_from_an_older_tab_says_what_to_do(gate):
    client = Client(enforce_csrf_checks=True)
    older = hidden(client.get("/accounts/login/"))
    sign_in(client)
    refused = client.post("/accounts/login/", older | {"login": "ada", "password": PASSWORD})
    assert 'href="/accounts/login/">Load the page again' in refused.text


def test_the_list_of_projects_tells_each_visitor_their_next_step(db, person):
    assert "user add admin" in Client().get("/").text
    for client, step in {
        person("dev"): "your name, <strong>dev",
        person("root", site_admin=True): "Add the first one",
        Client(): "to see private projects",
    }.items():
        page = client.get("/").text
        assert (step in page, "user add" in page) == (True, False)


def test_resetting_a_password_lifts_a_lockout(gate):
    for _ in range(5):
        Client().post("/accounts/login/", {"login": "ada", "password": "a wrong guess"})
    assert "Too many attempts" in sign_in(Client()).text
    users.set_password(users.named("ada"), PASSWORD)
    assert "Sign out" in sign_in(Client()).text
