"""A protected branch of a private repository on a real Gitea, gated by real ulpgate processes."""

import base64
import re
import shutil
from pathlib import Path

import httpx
import pytest

from dashboard.forges import connections
from tests.dashboard.forges.gitea_server import Gitea
from tests.support.deployment import Deployment
from tests.support.payloads import junit
from tests.support.repo import Repo
from tests.support.services import wait_for
from ulpgate.errors import UlpgateError

pytestmark = pytest.mark.skipif(not shutil.which("gitea"), reason="Gitea is not installed")

REPO = "/repos/owner/runtime"


class Site:
    """Set up as docs/connect.md says."""

    def __init__(self, gitea, ulpgate, repo):
        self.gitea, self.ulpgate, self.repo = gitea, ulpgate, repo
        self.tokens = {login: gitea.token(login) for login in ("owner", "reader")}
        bot = gitea.token("bot", "write:repository", "write:issue", "read:user")
        self.call("POST", "/user/repos", name="runtime", private=True, default_branch="main")
        for login, permission in (("bot", "admin"), ("reader", "read")):
            self.call("PUT", f"{REPO}/collaborators/{login}", permission=permission)
        base = self.push("main")

        ulpgate.add_project("runtime", "--repo", f"{gitea.url}/owner/runtime.git")
        ulpgate.env["ULPGATE_FORGE_CREDENTIAL"] = self.tokens["bot"] = bot
        assert "on Gitea as bot.\n" in ulpgate.command("project", "connect", "runtime")
        del ulpgate.env["ULPGATE_FORGE_CREDENTIAL"]
        ulpgate.serve()
        hook = {"url": f"{ulpgate.url}/hooks/gitea", "content_type": "json"}
        hook["secret"] = ulpgate.secret
        events = ["push", "pull_request_only", "pull_request_sync", "pull_request_label"]
        events.append("pull_request_comment")
        self.call("POST", f"{REPO}/hooks", type="gitea", active=True, config=hook, events=events)
        rule = {"enable_status_check": True, "status_check_contexts": ["ulpgate"]}
        self.call("POST", f"{REPO}/branch_protections", rule_name="main", **rule)
        self.upload(base, branch="main")

    def ask(self, method, path, login="owner", **body):
        url, headers = (
            f"{self.gitea.url}/api/v1{path}",
            {"Authorization": f"token {self.tokens[login]}"},
        )
        return httpx.request(
            method, url, json=body or None, headers=headers, trust_env=False, timeout=60
        )

    def call(self, method, path, login="owner", **body):
        response = self.ask(method, path, login, **body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def push(self, branch, login="owner", ref=None):
        head = self.repo.commit({branch: self.repo.git("rev-list", "--all", "--count")}, branch)
        remote = self.gitea.url.replace("//", f"//{login}:{self.tokens[login]}@")
        self.repo.git("push", f"{remote}/owner/runtime.git", f"{branch}:{ref or branch}")
        return head

    def propose(self, branch):
        head = self.push(branch)
        pull = self.call("POST", f"{REPO}/pulls", head=branch, base="main", title=branch)
        self.await_status(head, "pending")
        return pull["number"], head

    def upload(self, commit, fault=None, **query):
        query |= {"commit": commit, "suite": "unit"}
        address = f"{self.ulpgate.api}/uploads"
        self.ulpgate.http.post(address, params=query, content=junit(sum=fault)).raise_for_status()

    def await_status(self, head, state):
        def shown():
            statuses = self.call("GET", f"{REPO}/commits/{head}/status")["statuses"] or ()
            return [(each["context"], each["status"]) for each in statuses]

        wait_for(lambda: shown() == [("ulpgate", state)], 60)

    def comments(self, number):
        every = self.call("GET", f"{REPO}/issues/{number}/comments")
        return [each for each in every if each["user"]["login"] == "bot"]

    def await_comment(self, number, words):
        return wait_for(lambda: [c for c in self.comments(number) if words in c["body"]], 60)[0]

    def merge(self, number):
        """Gitea also answers 405 while it is still looking for conflicts."""

        def answer():
            response = self.ask("POST", f"{REPO}/pulls/{number}/merge", Do="merge")
            return "try again later" not in response.text and (response.text or "merged")

        return wait_for(answer, 60)


@pytest.fixture(scope="module")
def site(tmp_path_factory, request):
    folder, gitea = tmp_path_factory.mktemp("gitea"), Gitea()
    request.addfinalizer(gitea.remove)
    ulpgate = Deployment(folder / "deployment", ULPGATE_CACHE=str(folder / "cache"))
    request.addfinalizer(ulpgate.close)
    return Site(gitea, ulpgate, Repo(folder / "clone"))


def test_a_bad_change_merges_only_once_it_is_mended(site):
    number, bad = site.propose("mended")
    assert "status checks" in site.merge(number)
    site.upload(bad, "wrong sum", pr=number)
    site.await_status(bad, "failure")
    first = site.await_comment(number, "wrong sum")
    assert "status checks" in site.merge(number)

    good = site.push("mended")
    site.await_status(good, "pending")
    site.upload(good, pr=number)
    site.await_status(good, "success")
    assert site.await_comment(number, "Passed")["id"] == first["id"]
    assert len(site.comments(number)) == 1
    assert site.merge(number) == "merged"


def test_a_bad_change_merges_through_a_maintainers_waiver(site):
    number, head = site.propose("waived")
    site.upload(head, "ask @reader about #1, <b>now</b>", pr=number)
    first = site.await_comment(number, "Blocked")
    page = site.ask(
        "POST", "/markdown", text=first["body"], mode="comment", context="owner/runtime"
    )
    assert "@reader" in page.text
    assert not re.search(r"mention|ref-issue|<b>", page.text)

    say = f"{REPO}/issues/{number}/comments"
    site.call("POST", say, "reader", body="/ulpgate waive all let me in")
    site.await_comment(number, "Not done")
    assert "status checks" in site.merge(number)

    site.call("POST", say, body="/ulpgate waive unit/sum the test is wrong")
    site.await_status(head, "success")
    assert site.await_comment(number, "waived by owner")["id"] == first["id"]
    assert site.merge(number) == "merged"


def test_a_verdict_reached_while_gitea_is_down_arrives_afterwards(site):
    number, head = site.propose("outage")
    site.upload(head, "first fault", pr=number)
    site.await_comment(number, "first fault")
    site.gitea.stop()
    site.upload(head, "second fault", pr=number)
    wait_for(lambda: "second fault" in str(site.ulpgate.decided(number)))
    site.gitea.start()
    site.await_comment(number, "second fault")
    assert len(site.comments(number)) == 1


def test_a_readers_push_without_a_fork_needs_approval_too(site):
    site.repo.commit({"ulpgate.toml": '[suites.verify]\ndtypes = ["f32"]\n'}, "agit")
    head = site.push("agit", "reader", "refs/for/main/topic")
    (number,) = (p["number"] for p in site.call("GET", f"{REPO}/pulls") if p["head"]["sha"] == head)
    assert site.await_comment(number, f"/ulpgate approve {head}")


@pytest.mark.parametrize("lacking", ["write:repository", "write:issue", "read:user"])
def test_a_token_is_refused_by_the_scope_that_it_lacks(site, gate, lacking):
    login = lacking.replace(":", "-")
    scopes = {"write:repository", "write:issue", "read:user"} - {lacking}
    token = site.gitea.token(login, "read:repository", *sorted(scopes))
    site.call("PUT", f"{REPO}/collaborators/{login}", permission="admin")
    with pytest.raises(UlpgateError, match=rf"required=\[{lacking}\]"):
        connections.connect(gate.project, "", site.gitea.url, "owner/runtime", token=token)


def test_a_deleted_comment_comes_back_though_the_repository_is_renamed(site):
    number, head = site.propose("renamed")
    site.upload(head, "wrong sum", pr=number)
    first = site.await_comment(number, "wrong sum")
    site.call("PATCH", REPO, name="engine")
    try:
        site.call("DELETE", f"/repos/owner/engine/issues/comments/{first['id']}")
        wait_for(lambda: site.call("GET", f"/repos/owner/engine/issues/{number}/comments"), 60)
    finally:
        site.call("PATCH", "/repos/owner/engine", name="runtime")


def test_a_local_runner_tests_a_private_repository_without_the_credential(site):
    token = site.tokens["bot"]
    header = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    seen = site.ulpgate.folder / "seen"
    look = f"(env; cat .git/config /proc/$PPID/environ; git config --list) > {seen}; cat own.xml"
    policy = f'[suites.own]\nkind = "command"\ncommand = "{look}"\n'
    site.repo.commit({"ulpgate.toml": policy, "own.xml": junit(sum=None)}, "private")
    site.ulpgate.start("worker", "--queue=cpu")
    number, head = site.propose("private")
    site.upload(head, pr=number)
    site.await_status(head, "success")
    assert "/owner/runtime.git" in seen.read_text()
    cache = (path for path in Path(site.ulpgate.env["ULPGATE_CACHE"]).rglob("*") if path.is_file())
    for path in (seen, *cache):
        assert not re.search(f"{token}|{re.escape(header)}".encode(), path.read_bytes())
