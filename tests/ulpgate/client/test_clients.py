import gzip
import json
from pathlib import Path

import pytest

from tests.ulpgate.client.replies import STORED, verdict
from ulpgate.client import api


def test_upload_sends_the_files_and_the_commit(ulpgate, server, history):
    Path("big.log").write_text("x" * 100_000)
    assert ulpgate("upload", "*.xml", "big.log", "--suite=unit", "--exit-code=0")[0] == 0
    (sent,) = server.requests
    assert (sent.path, sent.token) == ("/api/v1/projects/demo/uploads", "Bearer secret")
    assert sent.query.pop("run")
    assert sent.query == {
        "commit": history.head,
        "parent": history.fork,
        "branch": "work",
        "suite": "unit",
        "exit_code": "0",
    }
    assert sent.files["a.xml"] == b"<testsuite/>"
    assert gzip.decompress(sent.files["big.log"]) == b"x" * 100_000


def test_a_retry_is_the_same_run_and_new_content_is_another(ulpgate, server):
    server.replies = [(503, {}), (429, {}), STORED]
    assert ulpgate("upload", "a.xml", "--suite=unit")[0] == 0
    Path("a.xml").write_text("<testsuites/>")
    ulpgate("upload", "a.xml", "--suite=unit")
    first, second, third, changed = (request.query["run"] for request in server.requests)
    assert first == second == third != changed


def test_a_refusal_is_not_retried(ulpgate, server):
    server.replies = [(400, {"detail": "a.xml: holds no results"})]
    code, said = ulpgate("upload", "a.xml", "--suite=unit")
    assert (code, said) == (2, "error: a.xml: holds no results (HTTP 400)\n")
    assert len(server.requests) == 1


def test_a_server_that_stays_away_leaves_it_undecided(ulpgate, server, monkeypatch):
    monkeypatch.setattr(api, "PAUSES", (0, 0))
    server.replies = [(502, {})]
    assert ulpgate("upload", "a.xml", "--suite=unit")[0] == 3
    assert len(server.requests) == 3


def test_a_failed_run_that_wrote_nothing_is_still_reported(ulpgate, server):
    assert ulpgate("upload", "b.xml", "--suite=unit")[0] == 2
    assert ulpgate("upload", "b.xml", "--suite=unit", "--exit-code=139")[0] == 0
    assert server.requests[0].files == {"run.log": b"the run wrote no b.xml\n"}


@pytest.mark.parametrize("flag", ["--url=", "--url=example.com", "--project= ", "--token=é"])
def test_bad_settings_are_named(ulpgate, server, flag):
    code, said = ulpgate("gate", flag)
    assert (code, server.requests) == (2, [])
    assert flag[2:].partition("=")[0] in said


@pytest.mark.parametrize(
    ("state", "code"), [("passed", 0), ("blocked", 1), ("pending", 3), ("undecided", 3), ("new", 3)]
)
def test_gate_exits_with_the_verdict(ulpgate, server, history, state, code):
    finding = {"case": "unit/[red]\x1b[2J", "kind": "broken", "blocking": True}
    server.replies = [verdict(state, history.head, findings=[finding])]
    exit_code, said = ulpgate("gate")
    assert exit_code == code
    assert "unit/[red]" in said and "\x1b[2J" not in said
    assert server.requests[0].path.endswith(f"/commits/{history.head}/verdict")


def test_gate_never_accepts_another_heads_verdict(ulpgate, server, history):
    server.replies = [verdict("passed", history.fork)]
    code, said = ulpgate("gate", "--pr=7", "--json")
    assert (code, json.loads(said)["state"]) == (3, "pending")
    assert ulpgate("gate", "--pr=7", "--wait", "--timeout=0")[0] == 3


def test_gate_waits_for_its_own_heads_verdict(ulpgate, server, history):
    server.replies = [
        (404, {"detail": "no such pull request"}),
        (200, {"items": [], "count": 0}),
        verdict("passed", history.fork),
        verdict("pending", history.head),
        verdict("blocked", history.head),
    ]
    assert ulpgate("gate", "--pr=7", "--wait")[0] == 1
    assert len(server.requests) == 5


def test_gate_stops_waiting_when_a_second_run_is_wanted(ulpgate, server, history):
    server.replies = [verdict("pending", history.head, rerun=["bench"])]
    code, said = ulpgate("gate", "--wait", "--suite=unit", "--suite=bench")
    assert code == 3
    assert "A second run is wanted of: bench" in said


@pytest.mark.parametrize("flags", [[], ["--suite=unit"]])
def test_gate_waits_for_another_suites_second_run(ulpgate, server, history, flags):
    wanted = verdict("pending", history.head, rerun=["bench"])
    server.replies = [wanted, verdict("passed", history.head)]
    assert ulpgate("gate", "--wait", *flags)[0] == 0


@pytest.mark.parametrize("flags", [[], ["--wait"]])
def test_gate_refuses_an_unknown_project_at_once(ulpgate, server, flags):
    server.replies = [(404, {"detail": "no such project"})]
    code, said = ulpgate("gate", *flags)
    assert code == 2
    assert said.startswith("error: demo: no such project") and said.count("\n") == 1


@pytest.fixture
def after_a_run(monkeypatch, history):
    """Sets up a `workflow_run` job, which GitHub starts on main's tip whatever set it off."""

    def set_up(event, *pulls, head=history.head):
        listed = [{"number": n, "head": {"sha": head}, "base": {"sha": history.tip}} for n in pulls]
        run = {"event": event, "head_sha": head, "head_branch": "main", "pull_requests": listed}
        Path("event.json").write_text(json.dumps({"workflow_run": run}))
        own = {"ACTIONS": "true", "EVENT_NAME": "workflow_run", "EVENT_PATH": "event.json"}
        for name, value in (own | {"SHA": history.tip, "REF": "refs/heads/main"}).items():
            monkeypatch.setenv(f"GITHUB_{name}", value)
        history.git("update-ref", "HEAD", history.tip)

    return set_up


def filed_under(server):
    return [server.requests[-1].query.get(key) for key in ("commit", "pr", "base", "branch")]


def test_workflow_run_never_files_a_forks_results_as_mains(ulpgate, server, history, after_a_run):
    after_a_run("pull_request")
    upload = ("upload", "a.xml", "--suite=unit")
    code, said = ulpgate(*upload)
    assert (code, "--commit" in said, server.requests) == (2, True, [])
    ulpgate(*upload, f"--commit={history.head}")
    assert filed_under(server) == [history.head, None, None, None]
    ulpgate(*upload, f"--commit={history.head}", "--pr=7", f"--base={history.fork}")
    assert filed_under(server) == [history.head, "7", history.fork, None]


def test_workflow_run_follows_the_run_that_set_it_off(ulpgate, server, history, after_a_run):
    upload = ("upload", "a.xml", "--suite=unit")
    after_a_run("push", head=history.tip)
    ulpgate(*upload)
    assert filed_under(server) == [history.tip, None, None, "main"]

    after_a_run("pull_request", 7)
    assert ulpgate(*upload)[0] == 2  # Tests that ran in this checkout tested main.
    ulpgate(*upload, f"--commit={history.head}")
    assert filed_under(server) == [history.head, "7", history.tip, None]
    assert server.requests[-1].query["merged"] == "true"
    history.git("update-ref", "HEAD", history.head)
    ulpgate(*upload)
    assert filed_under(server) == [history.head, "7", history.fork, None]


def test_a_merge_trains_results_go_to_its_commit_if_the_server_follows_it(
    ulpgate, server, history, monkeypatch
):
    train, request = "7" * 40, {"IID": "7", "EVENT_TYPE": "merge_train"}
    request |= {"SOURCE_BRANCH_SHA": history.head, "TARGET_BRANCH_SHA": history.tip}
    for name, value in request.items():
        monkeypatch.setenv(f"CI_MERGE_REQUEST_{name}", value)
    monkeypatch.setenv("GITLAB_CI", "true")
    monkeypatch.setenv("CI_COMMIT_SHA", train)
    server.replies = [(404, {}), STORED, verdict("pending", train), STORED]
    for commit, pr in ((history.head, "7"), (train, None)):
        ulpgate("upload", "a.xml", "--suite=unit")
        assert filed_under(server) == [commit, pr, history.tip, None]
