import re

import pytest
from allauth.socialaccount.models import SocialAccount
from django.test import Client
from django.urls import get_resolver

from dashboard.forges.models import Connection
from dashboard.projects.models import Commit, Project, Role
from dashboard.projects.registration import RESERVED
from dashboard.web import actor
from tests.dashboard.forges import stand_ins
from tests.support import payloads
from tests.support.in_process import settle

HEAD, BASE = payloads.sha("head"), payloads.sha("base")
GENERAL = {"default_branch": "main", "public": "on", "allow_own_waivers": "on"}


@pytest.fixture
def admin(gate, person):
    return person("ada", gate.project, Role.ADMIN)


def send(client, path, **form):
    response = client.post(f"/runtime/{path}", form, follow=True)
    assert response.status_code == 200
    settle()
    return response.text


def audit(gate):
    return [f"{entry.actor} {entry.action}" for entry in gate.project.audit.order_by("pk")]


def upload_a_pull(gate, failure=None):
    gate.upload(payloads.junit(sums=None), BASE, branch="main")
    gate.upload(payloads.junit(sums=failure), HEAD, pr=1, base=BASE)


def test_requiring_a_suite_takes_back_a_pass(gate, admin):
    upload_a_pull(gate)
    assert gate.verdict()["state"] == "passed"
    send(admin, "settings", **GENERAL, required_suites="unit, gpu@gfx1100")
    assert gate.verdict()["state"] == "pending"
    assert audit(gate) == ["ada changed “required suites” from nothing to unit, gpu@gfx1100"]
    assert "gpu@gfx1100" in admin.get("/runtime/settings/audit?q=REQUIRED").text


def test_a_project_with_no_repository_keeps_its_policy_here(gate, admin):
    gate.upload(payloads.benchmarks(x=1), BASE, "bench", branch="main")
    gate.upload(payloads.benchmarks(x=1.1), HEAD, "bench", pr=1, base=BASE)
    assert gate.outcome() == ("passed", {})
    strict = '[suites.bench]\r\nkind = "upload"\r\nslower = "once"\r\nthreshold = 5'
    send(admin, "settings", **GENERAL, policy_toml=strict)
    assert gate.outcome() == ("blocked", {"bench/x": "slower"})
    assert "did you mean" in send(admin, "settings", **GENERAL, policy_toml="deadlin = 1")
    for policy in ("[suites.verify]", "[suites.bench]", "[coverage]\npatch = 80"):
        page = send(admin, "settings", **GENERAL, policy_toml=policy)
        top = page.partition('<form method="post" class="card">')[0]
        assert "Nothing was saved" in top and re.search("upload&quot;|changed lines", top)
        assert "`command`" not in page and "lpgate.toml: " not in page
    assert gate.verdict()["state"] == "blocked"


def test_a_new_repository_is_planned_from_and_a_removed_one_stops_its_jobs(gate, person, repo):
    repo.commit({"ulpgate.toml": "[suites.verify]"})
    gate.hook(payloads.pull_request(1, repo.commit({"a": "1"}, "branch-1")))
    root, trial = person("root", site_admin=True), gate.project.trials.get()
    send(root, "settings", **GENERAL, repository=str(repo.path))
    assert list(trial.jobs.values_list("suite", "status")) == [("verify", "queued")]
    send(root, "settings", **GENERAL)
    assert trial.jobs.get().status == "cancelled"
    assert gate.verdict()["state"] == "pending"


@pytest.mark.parametrize(
    "address", ["{}", "file://{}", "FILE://{}", ".", "/no/such", "ext::true", "fd://0", "a/b:c"]
)
def test_only_a_site_admin_names_a_folder(gate, admin, tmp_path, address):
    text = send(admin, "settings", **GENERAL, repository=address.format(tmp_path))
    assert "Only a site admin" in text
    assert Project.objects.get().repository == ""


def test_a_folder_that_a_site_admin_named_does_not_block_other_changes(new_gate, repo, person):
    gate = new_gate(repo=repo)
    admin = person("ada", gate.project, Role.ADMIN)
    send(admin, "settings", repository=gate.project.repository, default_branch="main")
    assert not Project.objects.get().public
    assert Client().get("/api/v1/projects/runtime/pulls").status_code == 404


@pytest.mark.parametrize(
    "form",
    [
        {"repository": "https://me:secret@forge.example/a.git"},
        {"default_branch": "two words"},
        {"default_branch": "nul\0"},
        {"other_branches": "a:b"},
        {"required_suites": "unit@"},
    ],
)
def test_bad_settings_are_named_and_nothing_is_saved(gate, admin, form):
    assert 'role="alert"' in send(admin, "settings", **GENERAL | form)
    assert audit(gate) == []


def test_a_token_is_shown_once_and_works_until_revoked(new_gate, person):
    gate = new_gate(public=False)
    admin = person("ada", gate.project, Role.ADMIN)
    form = {"name": "ci", "scope": "read"}
    response = admin.post("/runtime/settings/tokens/issue", form, follow=True)
    assert response.redirect_chain == [("/runtime/settings/tokens", 302)]
    assert "is called “ci” already" in send(admin, "settings/tokens/issue", **form)
    secret = re.search(r"ulpgate_project_[\w-]+", response.text)[0]
    token = gate.project.tokens.get(name="ci")
    assert "no-store" in response["Cache-Control"]
    assert secret not in admin.get("/runtime/settings/tokens").text + str(vars(token))

    gate.client = Client(headers={"Authorization": f"Bearer {secret}"})
    assert gate.client.get(f"{gate.api}/pulls").status_code == 200
    assert gate.send(payloads.junit(a=None), HEAD, pr=1).status_code == 403
    send(admin, f"settings/tokens/{token.pk}/revoke")
    assert gate.client.get(f"{gate.api}/pulls").status_code == 401
    assert audit(gate) == ["ada made the token “ci”, of scope read", "ada revoked the token “ci”"]


def test_a_token_for_pull_requests_cannot_write_a_baseline(gate, admin):
    text = send(admin, "settings/tokens/issue", name="forks", scope="pulls")
    secret = re.search(r"ulpgate_project_[\w-]+", text)[0]
    gate.client = Client(headers={"Authorization": f"Bearer {secret}"})
    assert gate.send(payloads.junit(a="bad"), BASE, branch="main").status_code == 403
    gate.upload(payloads.junit(a="bad"), BASE, branch="main", pr=1)
    assert not Commit.objects.filter(runs__trusted=True).exists()


def test_roles_are_given_changed_and_taken(gate, admin, person):
    bob = person("bob")
    send(admin, "settings/members/grant", name=" Bob ", role=Role.MAINTAINER)
    assert bob.post("/runtime/quarantines/add").status_code == 302
    send(admin, f"settings/members/{bob.user.memberships.get().pk}/remove", shown_role=2)
    assert bob.post("/runtime/quarantines/add").status_code == 403
    assert "no account called" in send(admin, "settings/members/grant", name="eve", role=1)
    assert "valid choice" in send(admin, "settings/members/grant", name="bob", role=9)
    assert audit(gate) == [
        "ada gave bob the role of maintainer",
        "ada removed bob from the project",
    ]


def test_the_last_admin_cannot_step_down(gate, admin):
    assert "no admin" in send(admin, "settings/members/grant", name="ada", role=1, shown_role=3)
    remove = f"settings/members/{gate.project.members.get().pk}/remove"
    assert "no admin" in send(admin, remove, shown_role=3)
    assert gate.project.members.get().role == Role.ADMIN


def test_a_replaced_secret_is_refused(gate, admin):
    def deliver(secret):
        body, headers = payloads.signed(secret, *payloads.push(BASE))
        return Client().post("/hooks/github", body, "application/json", headers=headers).status_code

    page, secret = send(admin, "settings/forge/rotate"), Project.objects.get().webhook_secret
    assert secret in page
    assert (deliver(gate.project.webhook_secret), deliver(secret)) == (401, 202)
    assert audit(gate) == ["ada replaced the webhook secret"]


def test_an_apps_secret_is_replaced_for_all_its_projects_or_none(gate, new_gate, admin, person):
    for project in (gate.project, new_gate("second").project):
        Connection.objects.create(project=project, kind="github", url="", app_id="7")
    assert "ask a site admin" in send(admin, "settings/forge/rotate")
    send(person("root", site_admin=True), "settings/forge/rotate")
    (secret,) = {project.webhook_secret for project in Project.objects.all()}
    assert secret != gate.project.webhook_secret


def test_a_maintainer_quarantines_a_case_and_ends_it(gate, person):
    maintainer = person("max", gate.project, Role.MAINTAINER)
    upload_a_pull(gate, "wrong")
    page = send(maintainer, "quarantines/add", case="x/y", reason="racy", days=7)
    assert all(each in page for each in ("has no case", '"x/y"', '"racy"', 'value="7"'))
    assert "days:" in send(maintainer, "quarantines/add", case="unit/sums", reason="r", days=0)
    page = send(maintainer, "quarantines/add", case="unit/sums", reason="<b>racy</b>", days=3)
    assert "&lt;b&gt;racy" in page
    assert "already" in send(maintainer, "quarantines/add", case="unit/sums", reason="r", days=1)
    page = Client().get("/runtime/quarantines").text
    assert ("&lt;b&gt;racy" in page, "End now" in page) == (True, False)
    assert gate.verdict()["state"] == "passed"
    end = f"quarantines/{gate.project.exemptions.get().pk}/end"
    send(maintainer, end)
    assert "ended already" in send(maintainer, end)
    assert gate.verdict()["state"] == "blocked"


def test_a_site_admin_adds_a_project(person):
    root = person("root", site_admin=True)
    assert "own addresses" in root.post("/new", {"slug": "api"}).text
    assert "ulpgate_project_" in root.post("/new", {"slug": "fresh"}, follow=True).text
    assert "was shown once" in root.get("/fresh/settings/added").text
    assert "already" in root.post("/new", {"slug": "fresh"}).text
    assert list(Project.objects.values_list("slug", "public")) == [("fresh", False)]


def test_no_slug_can_hide_one_of_the_sites_own_addresses():
    def firsts(patterns):
        for each in patterns:
            if text := str(each.pattern):
                yield re.match(r"\^?([\w-]*)", text)[1]
            else:
                yield from firsts(getattr(each, "url_patterns", ()))

    assert set(firsts(get_resolver().url_patterns)) - {""} <= RESERVED


@pytest.fixture
def forge():
    stand_in = stand_ins.GitHub()
    yield stand_in
    stand_in.close()


def test_a_connection_is_tested_and_its_token_never_shown(gate, admin, forge):
    assert "write:issue" in admin.get("/runtime/settings/forge").text
    form = {"kind": "", "url": forge.url, "repository": "team/runtime"}
    refused = send(admin, "settings/forge/connect", **form, token="mistaken")
    assert "Not connected" in refused
    assert "mistaken" not in refused
    assert not Connection.objects.exists()

    page = send(admin, "settings/forge/connect", **form, token=stand_ins.TOKEN)
    assert stand_ins.TOKEN not in page
    assert "Connected to team/runtime on GitHub" in send(admin, "settings/forge/test")
    send(admin, "settings/forge/disconnect")
    assert "not connected" in send(admin, "settings/forge/test")
    assert [line.split()[1] for line in audit(gate)] == ["connected", "disconnected"]


def test_an_old_forge_page_undoes_no_newer_connection_or_secret(gate, admin, forge):
    def shown():
        return re.search(r'name="shown" value="(\w+)"', admin.get("/runtime/settings/forge").text)[
            1
        ]

    form = {"url": forge.url, "repository": "team/runtime", "token": stand_ins.TOKEN}
    old = shown()
    send(admin, "settings/forge/connect", **form, shown=old)
    for action in ("connect", "disconnect"):
        assert "have changed since" in send(admin, f"settings/forge/{action}", **form, shown=old)
    old = shown()
    for _ in range(2):
        send(admin, "settings/forge/rotate", shown=old)
    assert [line.split()[1] for line in audit(gate)] == ["connected", "replaced"]


def test_deliveries_and_posts_show_their_errors_and_can_be_replayed(gate, admin):
    gate.hook(payloads.push(BASE, "release/1"))
    delivery = gate.project.deliveries.get()
    assert delivery.status == "skipped"
    send(admin, "settings", **GENERAL, other_branches="release/*")
    send(admin, f"settings/deliveries/{delivery.pk}/replay")
    assert gate.project.trials.get().branch == "release/1"

    post = gate.project.posts.create(key="k", kind="status", status="failed", error="<403>")
    assert "&lt;403&gt;" in admin.get("/runtime/settings/outbox?show=errors").text
    assert "403&gt;" not in admin.get("/runtime/settings/outbox?show=done").text
    admin.post(f"/runtime/settings/outbox/{post.pk}/replay")
    assert gate.project.posts.get().status == "waiting"


def test_an_author_is_known_by_a_linked_login(gate, person):
    maintainer = person("max", gate.project, Role.MAINTAINER)
    SocialAccount.objects.create(user=maintainer.user, uid="1", extra_data={"login": "Author"})
    gate.hook(payloads.pull_request(1, HEAD))
    request = maintainer.get("/accounts/").wsgi_request
    assert actor.of(request).wrote(gate.project.pulls.get())
