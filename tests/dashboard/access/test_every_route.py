"""Walks the URL resolver, so that a route added later is held to the same rules.

The first row of every table belongs to one private project, so 1 fills any `int` in a route.
"""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import unquote, urlencode

import pytest
from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.test import Client
from django.urls import get_resolver

from dashboard.forges.models import Connection
from dashboard.gate import actions
from dashboard.notifications import channels
from dashboard.projects import tokens
from dashboard.projects.models import Role
from dashboard.results import artifacts
from dashboard.results.models import Artifact
from tests.support import payloads

PRIVATE, ABSENT, OTHER = "hidden-project", "absent-project", "other-project"
MARK = "confidential"
HEAD, BASE = payloads.sha("head"), payloads.sha("base")
CASE = f"{MARK}_suite/{MARK}_case"
METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")

BY_CONVERTER = {"int": "1"}
TABLES = [
    model._meta.db_table
    for model in apps.get_models()
    if model.__module__.startswith("dashboard.") or model._meta.db_table == "auth_user"
]
WRITE = re.compile(rf'(INSERT (OR \w+ )?INTO|UPDATE|DELETE FROM) "?({"|".join(TABLES)})\b')
PARAMETER = re.compile(r"\(\?P<(?P<group>\w+)>[^)]*\)|<(?:(?P<converter>\w+):)?(?P<name>\w+)>")

# What any page or form might ask for, so that a missing guard is not hidden by a bad request.
QUERY = {"id": CASE, "case": CASE, "name": f"{MARK}_suite", "suite": f"{MARK}_suite"}
QUERY |= {"target": "default", "commit": HEAD, "pr": 1, "trial": 1, "base": BASE, "head": HEAD}
QUERY |= {"reason": "why not"}
FORM = {"head": HEAD, "case": CASE, "reason": "why not", "days": 1, "waiver": 2, "public": "on"}
FORM |= {"name": "stranger", "role": 3, "scope": "upload", "slug": "made-by-the-walk"}
FORM |= {"commit": 2, "newest": 1}


def patterns(of=None, prefix=""):
    for each in get_resolver().url_patterns if of is None else of:
        whole = prefix + str(each.pattern).removeprefix("^").removesuffix("$").removesuffix("/?")
        if hasattr(each, "url_patterns"):
            yield from patterns(each.url_patterns, whole)
        else:
            yield whole


def parameters(route):
    return [found["group"] or found["name"] for found in PARAMETER.finditer(route)]


ROUTES = sorted(set(patterns()))
OF_A_PROJECT = [route for route in ROUTES if "slug" in parameters(route)]


@dataclass(frozen=True)
class Answer:
    status: int
    text: str
    writes: list


@dataclass(frozen=True)
class World:
    project: object
    other: object
    by_name: dict
    secrets: list

    def address(self, route, slug):
        def fill(found):
            name = found["group"] or found["name"]
            value = (self.by_name | {"slug": slug}).get(name, BY_CONVERTER.get(found["converter"]))
            assert value, f"teach this test what to put for `{name}` in {route}"
            return value

        return "/" + PARAMETER.sub(fill, route)

    def ask(self, client, method, route, slug=PRIVATE):
        """Whatever the request does is undone, a sign-out too."""
        address = f"{self.address(route, slug)}?{urlencode(QUERY)}"
        cookies = client.cookies.output(header="", attrs=[], sep=";")
        with undone() as writes:
            body = urlencode(FORM) if method not in ("GET", "HEAD", "OPTIONS") else ""
            response = client.generic(method, address, body, "application/x-www-form-urlencoded")
            text = f"{response.get('Location', '')} {response.getvalue().decode(errors='replace')}"
        client.cookies.clear()
        client.cookies.load(cookies)
        for echo in (slug, HEAD, self.by_name["signature"]):
            text = text.replace(echo, "") if echo in address else text
        # Its own address, in a link to sign in, and its CSRF token are nobody's secret.
        text = re.sub(r'next=[^"\s]*|name="(next|csrfmiddlewaretoken)" value="[^"]*"', "", text)
        return Answer(response.status_code, text, writes)


@contextmanager
def undone():
    writes = []

    def watch(execute, sql, values, many, context):
        result = execute(sql, values, many, context)
        if WRITE.match(sql) and (sql.startswith("INSERT") or context["cursor"].rowcount):
            writes.append(sql)
        return result

    with transaction.atomic(), connection.execute_wrapper(watch):
        yield writes
        transaction.set_rollback(True)


def count_from_one():
    ours = [each for each in connection.introspection.sequence_list() if each["table"] in TABLES]
    with connection.cursor() as cursor:
        for sql in connection.ops.sequence_reset_by_name_sql(no_style(), ours):
            cursor.execute(sql)


@pytest.fixture
def world(new_gate, person):
    count_from_one()
    gate = new_gate(PRIVATE, public=False)
    project, suite, actor = gate.project, f"{MARK}_suite", actions.Actor(f"{MARK}-person")
    gate.hook(payloads.pull_request(1, HEAD, title=f"{MARK} title"))
    failing = payloads.junit(**{f"{MARK}_case": f"{MARK} failure"})
    gate.upload(failing, HEAD, suite, pr=1, base=BASE)
    gate.upload(payloads.junit(**{f"{MARK}_case": None}), BASE, suite, branch="main")
    gate.upload(payloads.benchmarks(**{f"{MARK}_time": 1}), BASE, f"{MARK}_bench", branch="main")
    pull = project.pulls.get()
    findings = actions.holding(pull)
    actions.quarantine(project, actor, f"{MARK}_bench/{MARK}_time", f"{MARK} reason", 1)
    actions.waive(pull, actor, findings, f"{MARK} reason")
    artifacts.attach(1, 1, Artifact.Kind.BUNDLE, f"{MARK} bundle".encode())
    project.posts.create(key="one", kind="comment", pull=pull, description=f"{MARK} post")
    place = dict.fromkeys(("unseen_at_id", "seen_at_id", "last_good_id", "first_bad_id"), 2)
    project.shifts.create(branch="main", case_id=1, kind="failure", cause=MARK, **place)
    project.trials.first().jobs.create(suite=suite, target="cpu", priority=0, status="queued")
    project.refresh_from_db()
    project.policy_toml = f"# {MARK}"
    project.save()
    # These have no address, so testing them calls nobody.
    channels.send_test(project.channels.create(kind="webhook", label=MARK, secret=MARK))
    Connection.objects.create(project=project, kind="gitea", url="", repository=MARK, token=MARK)
    person(actor.name, project, Role.ADMIN)

    by_name = {"sha": HEAD, "forge": "github", "signature": findings[0].signature, "name": "main"}
    secrets = [MARK, PRIVATE, BASE, HEAD, project.webhook_secret, gate.token]
    return World(project, new_gate(OTHER, public=False), by_name, secrets)


def test_the_walk_reaches_every_page(world, person):
    """Or the other tests would pass on a 404. A new kind of row needs its first one in `world`."""
    admin = person("root", site_admin=True)
    assert len(OF_A_PROJECT) > 25
    missed = [
        (method, route)
        for route in OF_A_PROJECT
        for method in ("GET", "POST")
        if world.ask(admin, method, route).status == 404
    ]
    assert missed == []
    for route in ("changes/acknowledge", "pull/1/end-waiver", "pull/1/rerun", "settings"):
        assert world.ask(admin, "POST", f"<slug>/{route}").writes, route


@pytest.mark.parametrize("who", ["anonymous", "non-member", "other token"])
def test_an_outsider_learns_and_changes_nothing(world, person, who):
    stranger = person("stranger", world.other.project, Role.ADMIN)
    client = {"anonymous": Client(), "non-member": stranger, "other token": world.other.client}[who]
    for route in ROUTES:
        for method in METHODS:
            answer = world.ask(client, method, route)
            assert answer.writes == [], (method, route)
            assert [each for each in world.secrets if each in answer.text] == [], (method, route)
            if route in OF_A_PROJECT:
                assert 400 <= answer.status < 500, (method, route)
            if route in OF_A_PROJECT and method in ("GET", "POST"):
                assert answer == world.ask(client, method, route, ABSENT), (method, route)


@pytest.mark.parametrize("who", ["viewer", "the public", "read token"])
def test_a_reader_cannot_act_or_see_settings(world, person, who):
    admin, client = person("root", site_admin=True), person("stranger", world.project, Role.VIEWER)
    if who == "the public":
        client, world.project.public = Client(), True
        world.project.save()
    elif who == "read token":
        secret = tokens.issue(world.project, "reader", "read")
        client = Client(headers={"Authorization": f"Bearer {secret}"})

    assert world.ask(client, "GET", "api/v1/projects/<slug>/pulls/1/verdict").status == 200
    for route in OF_A_PROJECT:
        is_action = world.ask(admin, "POST", route).status == 302
        for method in METHODS:
            answer = world.ask(client, method, route)
            assert answer.writes == [], (method, route)
            assert world.project.webhook_secret not in answer.text, (method, route)
            if "/settings" in route or (is_action and method == "POST"):
                assert answer.status == 403, (method, route)


def test_a_maintainer_cannot_administer(world, person):
    maintainer = person("stranger", world.project, Role.MAINTAINER)
    for route in [route for route in ROUTES if "/settings" in route or route == "new"]:
        for method in METHODS:
            answer = world.ask(maintainer, method, route)
            assert (answer.status, answer.writes) == (403, []), (method, route)
    assert world.ask(maintainer, "POST", "<slug>/quarantines/add").writes
    assert "/settings" not in world.ask(maintainer, "GET", "<slug>/quarantines").text


def test_anothers_ids_are_not_found_under_ones_own_slug(world, person):
    owner = person("stranger", world.other.project, Role.ADMIN)
    for route in OF_A_PROJECT:
        answers = [world.ask(owner, method, route, OTHER) for method in ("GET", "POST")]
        # Any project may have a branch of that name, and the API's controls take no session.
        if set(parameters(route)) - {"slug", "name"} and answers[1].status != 401:
            statuses = {answer.status for answer in answers}
            assert 404 in statuses and statuses <= {302, 404, 405}, route
            assert [answer.writes for answer in answers] == [[], []], route
        for answer in answers:
            # Its own project has no results, so an id in the form must change none of these.
            assert not re.search('"(gate|trends|results)_', "".join(answer.writes)), route
            own_words = re.sub(
                "|".join([CASE, QUERY["suite"], BASE, HEAD]), "", unquote(answer.text)
            )
            assert [each for each in world.secrets if each in own_words] == [], route


def test_nor_by_a_token_that_may_use_the_controls(world):
    secret = tokens.issue(world.other.project, "bot", "maintain")
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    for route in (route for route in OF_A_PROJECT if route.startswith("api/") and "_id>" in route):
        for slug in (OTHER, PRIVATE):
            answer = world.ask(client, "POST", route, slug)
            assert (answer.status in (404, 405), answer.writes) == (True, []), route


def test_no_form_can_be_sent_from_another_site(world, person):
    forged = Client(enforce_csrf_checks=True)
    forged.force_login(person("root", site_admin=True).user)
    for route in ROUTES:
        for method in METHODS:
            assert world.ask(forged, method, route).writes == [], (method, route)
