"""Connecting a project, and where its credential may go."""

import base64

import pytest
from django.db import connection as database
from typer.testing import CliRunner

from dashboard.cli import project as cli
from dashboard.forges import connections
from dashboard.forges.clients import github_app
from tests.dashboard.forges.stand_ins import NAME, TOKEN, on, on_each
from tests.support.payloads import sha
from ulpgate.errors import InputError, UlpgateError


@on_each
def test_the_credential_is_tested_and_stored_encrypted(team):
    line = connections.check(connections.of(team.project))
    assert f"{NAME} on" in line
    assert line.endswith(f"as {team.forge.account}.")
    assert not (team.forge.history or team.forge.notes)
    with database.cursor() as cursor:
        cursor.execute("SELECT token, private_key FROM forges_connection")
        stored = str(cursor.fetchone())
    assert TOKEN not in stored
    assert "PRIVATE KEY" not in stored


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"token": "another"}, "401 Bad credentials"),
        ({"token": "two words"}, "one word"),
        ({"token": "", "app_id": "1", "private_key": "text"}, "not an RSA private key"),
        ({"app_id": "1"}, "either a token"),
        ({"repository": "team/absent"}, "404"),
        ({"repository": "team/../user"}, "repository's name"),
        ({"url": "ftp://127.0.0.1"}, "forge's address"),
        ({"url": "http://me:secret@127.0.0.1"}, "no login"),
        ({"kind": "cvs"}, "not a forge"),
    ],
)
def test_a_connection_that_does_not_work_is_not_saved(gate, forge, fault, cause):
    given = {"kind": "github", "url": forge.url, "repository": NAME, "token": TOKEN} | fault
    with pytest.raises(UlpgateError, match=cause):
        connections.connect(gate.project, **given)
    assert connections.of(gate.project) is None


def test_an_answer_that_is_not_the_forges_is_one_line(gate, forge):
    moved = (301, "", {"Location": f"{forge.url}/new"})
    for forge.outage, cause in (((200, "<html>", {}), "does not answer as"), (moved, "moved to")):
        with pytest.raises(UlpgateError, match=cause):
            connections.connect(gate.project, "github", forge.url, NAME, token=TOKEN)


@on("github", "gitlab")
@pytest.mark.parametrize(
    ("path", "what"), [("statuses", "statuses"), ("comments|notes", "comments")]
)
def test_a_token_that_cannot_post_is_refused(gate, forge, path, what):
    forge.forbidden = path
    with pytest.raises(UlpgateError, match=f"cannot post {what}.*403"):
        connections.connect(gate.project, forge.kind, forge.url, NAME, token=TOKEN)


def test_a_classic_token_names_the_scope_that_it_lacks(gate, forge):
    forge.scopes = "public_repo, repo:status"
    with pytest.raises(UlpgateError, match="needs the scope repo"):
        connections.connect(gate.project, "github", forge.url, NAME, token=TOKEN)
    forge.scopes = "read:org, repo"
    assert connections.connect(gate.project, "github", forge.url, NAME, token=TOKEN)


@on("app")
def test_an_app_names_what_it_lacks(team):
    del team.forge.permissions["statuses"], team.forge.events[-1]
    line = connections.check(connections.of(team.project))
    assert "issue_comment" in line and "Commit statuses: write" in line
    team.forge.permissions |= {"checks": "read", "issues": None}
    with pytest.raises(UlpgateError, match=r"checks \(write\) and issues \(read\)"):
        connections.check(connections.of(team.project))


@on("gitlab")
def test_gitlab_must_be_told_to_wait_for_pipelines(team):
    team.forge.settings.clear()
    assert "Pipelines must succeed" in connections.check(connections.of(team.project))


@on_each
def test_the_address_tells_which_forge_it_is(gate, forge):
    connections.connect(gate.project, "", f"{forge.url}/{NAME}.git", NAME, **forge.credential)
    assert connections.of(gate.project).kind == forge.kind


@on("gitlab")
def test_a_wrong_forge_address_or_token_is_named_as_such(gate, forge):
    for kind, path, token, cause in (
        ("github", "", TOKEN, "is GitLab, not GitHub"),
        ("", "/elsewhere", TOKEN, "no forge answers"),
        ("", "", "mistaken", "401"),
    ):
        with pytest.raises(UlpgateError, match=cause):
            connections.connect(gate.project, kind, forge.url + path, NAME, token=token)


@on_each
@pytest.mark.parametrize("is_heard", [True, False])
def test_a_renamed_repository_is_followed(team, is_heard):
    team.propose(sha("a"))
    team.forge.name = "team/engine"
    github_app._tokens.clear()
    hook = team.change(head=sha("b"))
    team.deliver(hook) if is_heard else team.wait(300)
    assert team.shows(sha("b"), "pending")
    assert connections.of(team.project).repository == "team/engine"
    assert "team/engine" in team.project.audit.get().action


@on("app")
def test_the_projects_of_one_app_share_its_webhook_secret(team, new_gate):
    other = new_gate("other").project
    connections.connect(other, "github", team.forge.url, "team/other", **team.forge.credential)
    other.refresh_from_db()
    assert other.webhook_secret == team.project.webhook_secret


def test_a_stored_token_never_follows_a_new_address(team):
    connections.connect(team.project, "github", team.forge.url, NAME)
    with pytest.raises(InputError, match="give a token"):
        connections.connect(team.project, "github", f"{team.forge.url}/other", NAME)


def test_git_gets_the_token_only_for_the_forges_own_address(team):
    def header(address):
        team.project.repository = address
        return connections.git_authorization(team.project)

    own = header(f"{team.forge.url}/{NAME}.git")
    assert base64.b64decode(own.removeprefix("Basic ")) == f"x-access-token:{TOKEN}".encode()
    for address in (f"{team.forge.url}0/x", f"{team.forge.url}@host.example/x", "git@host:a/b"):
        assert header(address) == ""


def test_the_command_takes_the_forge_from_the_git_url(gate, forge, monkeypatch, tmp_path):
    monkeypatch.setattr(cli, "open_database", lambda: None)
    gate.project.repository = f"{forge.url}/{NAME}.git"
    gate.project.save()
    words = ["connect", "runtime"]
    assert "--credential-file" in str(CliRunner().invoke(cli.app, words).exception)

    (tmp_path / "token").write_text(f"{TOKEN}\r\n", "utf-8-sig")
    done = CliRunner().invoke(cli.app, [*words, "--credential-file", str(tmp_path / "token")])
    assert "/hooks/github" in done.output
    assert "Connected" in CliRunner().invoke(cli.app, words).output
