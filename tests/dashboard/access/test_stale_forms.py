"""A form acts only on what it showed, and says what it did."""

import re

import pytest

from dashboard.jobs import reconfiguring
from dashboard.projects.models import Project, Role
from tests.support.in_process import passed, settle
from tests.support.payloads import benchmarks, junit, push
from tests.support.scenes import HEAD, PULL, on_main, propose, state

STRICT = '[suites.bench]\nkind = "upload"\nslower = "once"\nthreshold = 5'


@pytest.fixture
def admin(gate, person):
    return person("ada", gate.project, Role.ADMIN)


def as_shown(page):
    """What a browser would send for the General form on this page."""
    form = page.context["form"]
    values = {field.name: field.value() for field in form}
    hidden = dict(re.findall(r'name="(shown_\w+)" value="(\w+)"', page.text))
    return {k: v for k, v in values.items() if v not in (False, None)} | hidden


def save(client, form):
    response = client.post("/runtime/settings", form, follow=True)
    settle()
    return response


def test_an_old_page_saves_its_own_edit_and_keeps_newer_ones(gate, admin):
    form = as_shown(admin.get("/runtime/settings"))
    reconfiguring.change(gate.project, {"public": False}, "bea")
    on_main(gate, junit(a=None))
    save(admin, form | {"other_branches": "release/*"})
    stored = Project.objects.values_list("public", "default_branch", "other_branches").get()
    assert stored == (False, "main", ["release/*"])
    assert gate.project.audit.filter(actor="ada").count() == 1


def test_two_edits_of_one_setting_are_a_conflict_until_the_newer_was_shown(gate, admin):
    form = as_shown(admin.get("/runtime/settings"))
    reconfiguring.change(gate.project, {"required_suites": ["gpu"], "public": False}, "bea")
    refused = save(admin, form | {"required_suites": "unit"})
    assert "has been changed to: gpu" in refused.text
    assert Project.objects.get().required_suites == ["gpu"]
    save(admin, as_shown(refused))
    assert Project.objects.values_list("required_suites", "public").get() == (["unit"], False)


def test_a_coverage_target_does_not_end_the_wait_for_coverage(gate, admin):
    on_main(gate, benchmarks(x=1), suite="bench")
    on_main(gate, b"SF:a.c\nDA:1,1\nend_of_record\n", suite="cov")
    gate.upload(benchmarks(x=1), HEAD, "bench", **PULL)
    policy = f"{STRICT}\n[coverage]\ntarget = 80"
    assert (
        "Saved"
        in save(admin, as_shown(admin.get("/runtime/settings")) | {"policy_toml": policy}).text
    )
    assert state(gate) == "pending"


def test_a_policy_holds_until_the_repository_has_a_file_and_then_says_so(gate, person, repo):
    root, base = person("root", site_admin=True), repo.commit({"a": "1"})
    head = repo.commit({"a": "2"}, "branch-1")
    save(root, as_shown(root.get("/runtime/settings")) | {"policy_toml": STRICT})
    gate.upload(benchmarks(x=1), base, "bench", branch="main")
    gate.upload(benchmarks(x=1.2), head, "bench", pr=1, base=base)
    page = save(root, as_shown(root.get("/runtime/settings")) | {"repository": str(repo.path)})
    assert (state(gate), "not in force" in page.text) == ("blocked", False)
    gate.hook(push(repo.commit({"ulpgate.toml": STRICT})))
    assert "not in force" in root.get("/runtime/settings").text


def test_a_whole_policy_is_saved_run_reproduced_and_audited(new_gate, repo, runner, person):
    gate = new_gate(repo=repo)
    admin = person("ada", gate.project, Role.ADMIN)
    gate.hook(push(repo.commit({"a": "1"})))
    for policy in ('[suites.unit]\r\ncommand = "make"', '[suites.unit]\r\ncommand = "make test"'):
        save(admin, as_shown(admin.get("/runtime/settings")) | {"policy_toml": policy})
    assert runner.run([passed("a")]).settings.command == "make test"
    page = admin.get("/runtime/settings/audit", {"q": "test ADA policy"}).text
    assert "-command = &quot;make&quot;\n+command = &quot;make test&quot;" in page
    refused = save(admin, as_shown(admin.get("/runtime/settings")) | {"repository": ""})
    assert "with no repository to run" in refused.text

    propose(gate)
    runner.run([passed("a")])
    command = gate.client.get(f"{gate.api}/case", {"pr": 1, "id": "unit/a"}).json()["command"]
    assert re.search(r"ulpgate show policy .* \| ulpgate run .* --policy -$", command)


def test_a_required_suite_may_be_one_that_a_runner_runs(new_gate, repo, runner):
    base = repo.commit({"ulpgate.toml": '[suites.unit]\ncommand = "true"'})
    gate = new_gate(repo=repo)
    reconfiguring.change(gate.project, {"required_suites": ["unit"]}, "ada")
    propose(gate)
    runner.run([passed("a")])
    assert state(gate) == "passed"
    gate.upload(junit(b=None), base, branch="main")  # So CI has a suite of that name too.
    assert state(gate) == "pending"


def test_adding_a_member_or_saving_an_old_row_changes_no_role(gate, admin, person):
    person("max", gate.project, Role.MAINTAINER)
    for shown in ({}, {"shown_role": Role.ADMIN}):
        form = {"name": "max", "role": Role.VIEWER, **shown}
        page = admin.post("/runtime/settings/members/grant", form, follow=True).text
        assert "max has the role of maintainer now" in page
    assert not gate.project.audit.exists()


def test_an_admin_who_steps_down_is_told_so(gate, admin, person):
    person("bea", gate.project, Role.ADMIN)
    remove = f"/runtime/settings/members/{admin.user.memberships.get().pk}/remove"
    page = admin.post(remove, {"shown_role": Role.ADMIN}, follow=True)
    assert (page.status_code, "Removed ada" in page.text) == (200, True)
    assert "Ask one of" not in admin.get("/new").text


def test_a_project_is_renamed_and_then_deleted_by_its_name(gate, admin, person):
    renamed = admin.post("/runtime/settings/rename", {"slug": "engine"})
    assert renamed.url == "/engine/settings"
    admin.post("/engine/settings/delete", {"confirmation": "runtime"})
    assert Project.objects.exists()
    assert admin.post("/engine/settings/delete", {"confirmation": "engine"}).url == "/"
    assert "deleted the project engine" in person("root", site_admin=True).get("/new").text
