"""`ulpgate show` and `ulpgate control`, against the real routes."""

import time
from types import SimpleNamespace

import pytest

from dashboard.jobs.models import Job
from tests.support.in_process import failed, passed, settle
from tests.support.payloads import benchmarks, junit
from tests.support.scenes import BASE, WRONG, on_main, propose
from ulpgate.cli import gate as gate_command
from ulpgate.cli import remote
from ulpgate.cli.show import jobs, results
from ulpgate.cli.show.jobs import JobStatus
from ulpgate.errors import InputError
from ulpgate.service.protocol import Heartbeat


def while_waiting(monkeypatch, module, *steps):
    """Each pause of one module takes the next step. Other code, such as subprocess, sleeps too."""
    left = iter(steps)
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: next(left)())
    monkeypatch.setattr(module, "time", clock)


def test_each_subcommand_answers_a_person_and_a_program(located, command, tmp_path):
    of_a, bundle = ("verify/a", "--pr=1"), tmp_path / "a.zip"
    expected = {
        ("pulls",): "breaks 2 verify cases",
        ("verdict", "--commit", located.head[:7]): "First wrong node: layer3/Softmax (Softmax)",
        ("cases", "--pr=1"): "budget_used 0.200 → 0.250 (+25.0%)",
        ("case", *of_a): "Reproduce: git fetch",
        ("log", *of_a): "a \n",
        ("bundle", *of_a, "--out", bundle): "README.txt",
        ("compare", "main", "branch-1"): "broken",
        ("branch",): "UNKNOWN",
        ("commits",): "not run",
        ("series", "verify/c"): "budget_used 0.2",
        ("jobs", "--status=done"): "#1",
        ("runners",): "online",
        **{(name,): "There are none." for name in ("changes", "flaky", "exemptions", "uploads")},
    }
    for words, text in expected.items():
        for_a_person = command(located, "show", *words)
        assert text in for_a_person.stdout, words
        assert command(located, "show", *words, "--json").exit_code == for_a_person.exit_code
    assert bundle.read_bytes() == b"a zip file"


def test_a_branchs_health_is_the_exit_code(gate, command):
    assert command(gate, "show", "branch").exit_code == 3
    on_main(gate, junit(a=None))
    assert command(gate, "show", "branch", "main").exit_code == 0
    gate.upload(junit(a=WRONG), BASE, branch="main")
    assert command(gate, "show", "branch").exit_code == 1


def test_a_long_list_is_fetched_page_by_page(gate, command, monkeypatch):
    monkeypatch.setattr(remote, "PAGE_SIZE", 2)
    on_main(gate, junit(**dict.fromkeys("abcdef")))
    listed = command(gate, "show", "cases", "--commit=main", "--limit=5", "--json").json
    assert ([row["case"][-1] for row in listed["items"]], listed["count"]) == ([*"abcde"], 6)


def test_a_running_jobs_log_is_followed_to_its_end(located, command, runner, monkeypatch):
    propose(located, 2)
    lease = runner.claim()

    def says(number, text):
        beat = Heartbeat(log=text, log_number=number)
        runner.post(f"jobs/{lease.job}/heartbeat", lease.token, beat)

    says(1, "building\n")
    while_waiting(monkeypatch, jobs, lambda: (says(2, "testing\n"), runner.end(lease)))
    assert command(located, "show", "job", lease.job, "--follow").stdout == "building\ntesting\n"
    assert list(JobStatus) == Job.Status.values


def test_a_tried_branch_gives_its_verdict(located, command, runner, monkeypatch):
    located.repo.commit({"idea": "1"}, "idea/one")
    while_waiting(
        monkeypatch, gate_command, settle, lambda: runner.run([failed("a")], [passed("a")])
    )
    done = command(located, "control", "run", "idea/one", "--wait", "--json", scope="maintain")
    assert (done.exit_code, done.json["findings"][0]["case"]) == (1, "verify/a")
    assert command(located, "show", "verdict", "--commit=idea/one").exit_code == 1
    for name in ("idea", "%00", "-x", "a" * 5000):
        assert located.client.get(f"{located.api}/commits/{name}/verdict").status_code == 404
    assert "as a pull request" in located.project.audit.get(actor__startswith="the token").action


def test_a_backfill_is_started_and_cancelled(located, command):
    located.repo.commit({"a": "1"})
    words = ("control", "backfill", "main~1", "main", "--suite=verify", "--json")
    assert len(command(located, *words, scope="maintain").json["commits"]) == 2
    settle()
    job = command(located, "show", "jobs", "--json").json["items"][0]
    command(located, "control", "cancel", job["id"], scope="maintain")
    assert (job["occasion"], Job.objects.get(pk=job["id"]).status) == ("backfill", "cancelled")
    command(located, *words, scope="maintain")
    command(located, "control", "cancel-backfill", scope="maintain")
    assert not Job.objects.of_backfills()


def test_an_upload_is_withdrawn_and_its_case_retired(gate, command):
    on_main(gate, benchmarks(a=1), benchmarks(b=1), benchmarks(c=1))
    wrong = command(gate, "show", "uploads", "--commit=main", "--json").json["items"][0]
    command(gate, "control", "withdraw", wrong["id"], "--reason=a wrong file", scope="maintain")
    for undo in ([], ["--undo"]):
        command(gate, "control", "retire", "unit/a", *undo, scope="maintain")
    done = [entry.action.split()[0] for entry in gate.project.audit.order_by("pk")]
    assert done == ["withdrew", "retired", "brought"]


@pytest.mark.parametrize("scope", ["read", "pulls", "upload"])
def test_no_other_token_can_use_a_control(gate, command, scope):
    on_main(gate, junit(a=None))
    on_jobs = ("run main", "backfill a b", "cancel 1", "cancel-backfill")
    for words in (*on_jobs, "withdraw 1 --reason=r", "retire u/a"):
        with pytest.raises(InputError, match="scope is `maintain`"):
            command(gate, "control", *words.split(), scope=scope)


def test_a_figure_that_head_lacks_is_not_shown_as_its_own():
    delta = {"metric": "latency", "unit": "s", "base": 0.01, "head": None, "change": None}
    assert results.difference(delta) == "latency 10.0 ms → none"
