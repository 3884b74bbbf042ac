"""A team with its own CI and no repository access gets the same verdicts."""

import gzip
import json
import random
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.utils import timezone

from dashboard.projects import history, tokens
from dashboard.projects.models import Token
from dashboard.results.models import Result, Run
from tests.support.in_process import settle
from tests.support.payloads import benchmarks, junit, sha
from tests.ulpgate.importers import test_lm_eval as lm_eval

BASE, HEAD = sha("base"), sha("head")
MAIN, PULL = {"branch": "main"}, {"pr": 1, "base": BASE}
TIMEOUT, WRONG = "TimeoutError: no reply from the device", "AssertionError: shapes differ"


@pytest.mark.parametrize(
    ("before", "after", "state", "kind"),
    [
        (None, WRONG, "blocked", "broken"),
        (WRONG, WRONG, "passed", "existing"),
        (TIMEOUT, WRONG, "blocked", "worse"),
        (WRONG, None, "passed", "fixed"),
        (None, "skip", "blocked", "missing"),
        ("skip", WRONG, "blocked", "broken"),
    ],
)
def test_head_is_read_beside_base(gate, before, after, state, kind):
    gate.upload(junit(a=before, b=None), BASE, **MAIN)
    gate.upload(junit(a=after, b=None), HEAD, **PULL)
    assert gate.outcome() == (state, {"unit/a": kind})


def test_an_evaluations_samples_are_paired_with_bases(gate):
    for wrong, commit, place in ((300, BASE, "branch=main"), (310, HEAD, f"pr=1&base={BASE}")):
        files = [SimpleUploadedFile(*file) for file in lm_eval.run({"a": lm_eval.answers(wrong)})]
        gate.client.post(f"{gate.api}/uploads?suite=eval&commit={commit}&{place}", {"files": files})
    settle()
    (finding,) = gate.verdict()["findings"]
    assert gate.verdict()["state"] == "blocked"
    assert "10 got worse and 0 better" in finding["summary"]


def test_a_removed_test_is_listed_and_a_vanished_benchmark_blocks(gate):
    gate.upload(junit(a=None, b=None), BASE, **MAIN)
    gate.upload(junit(a=None), HEAD, **PULL)
    assert gate.outcome() == ("passed", {"unit/b": "missing"})

    gate.upload(benchmarks(x=1, y=2), BASE, "speed", **MAIN)
    assert gate.verdict()["reason"] == "Waiting for speed: not uploaded yet."
    gate.upload(benchmarks(x=1), HEAD, "speed", **PULL)
    assert gate.outcome() == ("blocked", {"unit/b": "missing", "speed/y": "missing"})


def test_many_removed_tests_are_one_finding_which_hides_no_vanished_benchmark(gate):
    def results(names, **seconds):
        rows = [{"case": name, "outcome": "passed"} for name in names]
        timed = {"outcome": "passed", "metrics": [{"name": "time", "value": 1, "unit": "s"}]}
        return json.dumps({"results": rows + [timed | {"case": name} for name in seconds]})

    gate.upload(results([f"old_{i}" for i in range(600)], x=1), BASE, **MAIN)
    gate.upload(results([f"new_{i}" for i in range(600)]), HEAD, **PULL)
    assert gate.outcome() == ("blocked", {"unit/x": "missing", "unit": "missing"})
    summary = "600 tests were removed: old_0, old_1, old_10 and 597 more"
    assert summary in gate.client.get("/runtime/pull/1").text


def test_a_suite_that_never_comes_ends_undecided(gate, monkeypatch):
    gate.upload(junit(a=None), BASE, "slow", **MAIN)
    gate.upload(junit(a=None), HEAD, **PULL)
    assert gate.outcome() == ("pending", {})
    later = timezone.now() + timedelta(hours=7)
    monkeypatch.setattr(timezone, "now", lambda: later)
    settle()
    assert gate.outcome() == ("undecided", {"slow": "no_signal"})


def test_a_pass_is_pending_while_newer_results_await_judging(gate):
    gate.upload(junit(a=None), HEAD, **PULL)
    assert gate.verdict()["state"] == "passed"
    gate.send(junit(a=WRONG), HEAD, "other", **PULL)
    assert gate.verdict()["state"] == "pending"


def test_every_shard_is_awaited(gate):
    gate.upload(junit(a=None, b=None), BASE, **MAIN)
    gate.upload(junit(b=None), HEAD, part="2/2", **PULL)
    assert gate.verdict()["reason"] == "Waiting for unit: part 1 of 2 not uploaded yet."
    gate.upload(junit(a=None), HEAD, part="1/2", **PULL)
    assert gate.outcome() == ("passed", {})


def test_the_same_run_is_a_repeat_and_a_new_one_is_an_attempt(gate):
    codes = [
        gate.send(junit(a=None), HEAD, **PULL, **run).status_code for run in ({}, {}, {"run": 2})
    ]
    assert codes == [201, 200, 201]
    assert Result.objects.count() == 2


def test_a_pass_on_retry_is_flaky_only_if_main_has_flipped(gate):
    gate.upload(junit(a=None, b=WRONG), sha("older"), **MAIN)
    gate.upload(junit(a=None, b=None), sha("older"), **MAIN)
    gate.upload(junit(a=None, b=None), BASE, parent=sha("older"), **MAIN)
    gate.upload(junit(a=WRONG, b=WRONG), HEAD, **PULL)
    gate.upload(junit(a=None, b=None), HEAD, **PULL)
    assert gate.outcome() == ("blocked", {"unit/a": "broken", "unit/b": "flaky"})


def test_a_pull_request_cannot_supply_its_own_excuse(gate):
    gate.upload(junit(a=None), BASE, **MAIN)
    gate.upload(junit(a=WRONG), BASE, pr=2, branch="main")
    gate.upload(junit(a=WRONG), HEAD, **PULL)
    gate.upload(junit(a=WRONG), sha("third"), pr=3, base=HEAD)
    assert gate.outcome(1) == gate.outcome(3) == ("blocked", {"unit/a": "broken"})


def test_the_nearest_ancestor_stands_in_until_base_reports(gate):
    gate.upload(junit(a=WRONG), sha("older"), **MAIN)
    gate.upload(junit(z=None), BASE, "lint", parent=sha("older"), **MAIN)
    gate.upload(junit(z=None), HEAD, "lint", **PULL)
    gate.upload(junit(a=WRONG), HEAD, **PULL)
    assert gate.outcome() == ("pending", {"unit/a": "no_signal"})
    gate.upload(junit(a=None), BASE, **MAIN)
    assert gate.outcome() == ("blocked", {"unit/a": "broken"})


def test_a_base_that_is_half_uploaded_is_not_yet_used(gate):
    gate.upload(junit(a=None, b=WRONG), sha("older"), **MAIN)
    gate.upload(junit(a=None), BASE, part="1/2", parent=sha("older"), **MAIN)
    gate.upload(junit(a=None, b=WRONG), HEAD, **PULL)
    assert gate.outcome() == ("pending", {"unit/b": "no_signal"})
    gate.upload(junit(b=WRONG), BASE, part="2/2", **MAIN)
    assert gate.outcome() == ("passed", {"unit/b": "existing"})


@pytest.mark.parametrize(("merged", "kind"), [(True, "existing"), (False, "broken")])
def test_a_merge_that_ci_made_is_not_blamed_for_what_main_broke_since(new_gate, repo, merged, kind):
    fork, head = repo.commit({"a": "1"}), repo.commit({"b": ""}, "change")
    tip, gate = repo.commit({"a": "2"}), new_gate(repo=repo)
    gate.upload(junit(a=None), fork, **MAIN)
    gate.upload(junit(a=WRONG), head, pr=1, base=tip, merged=merged)
    gate.upload(junit(a=WRONG), tip, **MAIN)
    assert gate.outcome()[1] == {"unit/a": kind}


def test_a_commit_of_main_is_judged_again_when_an_earlier_one_reports(new_gate, repo):
    first, _, third = (repo.commit({"a": str(number)}) for number in range(3))
    gate = new_gate(repo=repo)
    states = []
    for commit in (third, first):
        gate.upload(junit(a=WRONG), commit, **MAIN)
        states.append(gate.client.get(f"{gate.api}/commits/{third}/verdict").json()["state"])
    assert states == ["blocked", "passed"]


def test_a_late_upload_does_not_move_the_head_back(gate):
    gate.upload(junit(a=None), HEAD, **PULL)
    gate.upload(junit(a=WRONG), sha("newer"), **PULL)
    gate.upload(junit(b=None), HEAD, **PULL)
    assert (gate.verdict()["head"], gate.verdict()["state"]) == (sha("newer"), "blocked")


def test_one_slow_value_is_a_suspect_and_a_second_run_settles_it(gate):
    noise = random.Random(0)
    for number in range(25):
        gate.send(benchmarks(x=noise.gauss(1, 0.005)), sha(number), "speed", **MAIN)
    for pull, second, expected in [
        (1, 1.31, ("blocked", {"speed/x": "slower"})),
        (2, 1, ("passed", {})),
    ]:
        origin = {"commit": sha(f"pull {pull}"), "suite": "speed", "pr": pull, "base": sha(24)}
        gate.upload(benchmarks(x=1.3), **origin)
        assert gate.outcome(pull) == ("passed", {"speed/x": "suspect"})
        assert gate.verdict(pull)["rerun"] == ["speed"]
        gate.upload(benchmarks(x=second), **origin)
        assert gate.outcome(pull) == expected


@pytest.mark.parametrize("seed", range(4))
def test_commits_stand_in_their_own_order_whatever_order_they_arrive_in(gate, seed):
    for number in random.Random(seed).sample(range(1, 9), 8):
        gate.send(junit(a=None), sha(number), parent=sha(number - 1), **MAIN)
    line = history.commits_on(gate.project, "main").values_list("sha", flat=True)
    assert list(line) == [sha(number) for number in reversed(range(9))]


def test_several_files_come_as_multipart_and_gzip_is_detected(gate):
    files = [
        SimpleUploadedFile("a.xml.gz", gzip.compress(junit(a=None))),
        SimpleUploadedFile("b.xml", junit(b=WRONG)),
    ]
    response = gate.client.post(
        f"{gate.api}/uploads?commit={HEAD}&suite=unit&pr=1", {"files": files}
    )
    assert (response.status_code, response.json()["results"]) == (201, 2)


def test_too_many_files_are_refused_with_the_limit(gate):
    files = [SimpleUploadedFile(f"{i}.xml", b"<testsuite/>") for i in range(5001)]
    response = gate.client.post(f"{gate.api}/uploads?commit={HEAD}&suite=unit", {"files": files})
    assert response.status_code == 413
    assert response.json()["detail"] == "more than 5,000 files; upload them in parts"


@pytest.mark.parametrize("header", [b"filename*=nope''%ff", b'filename="\xff.xml"'])
def test_a_part_whose_header_cannot_be_read_is_not_passed_over(gate, header):
    files = [SimpleUploadedFile("a.xml", junit(a=None)), SimpleUploadedFile("b", junit(b=WRONG))]
    body = encode_multipart(BOUNDARY, {"files": files}).replace(b'filename="b"', header)
    address = f"{gate.api}/uploads?commit={HEAD}&suite=unit&pr=1"
    response = gate.client.generic("POST", address, body, MULTIPART_CONTENT)
    assert (response.status_code, Run.objects.count()) == (400, 0)
    assert "Content-Disposition" in response.json()["detail"]


def test_odd_text_is_stored_alike_on_every_database(gate):
    name = "nul\\u0000" + "é" * 5000
    row = f'{{"{name}": {{"latency": {{"value": 1}}}}}}'.encode()
    gate.upload(row, HEAD, "speed", **PULL)
    gate.upload(b"\0boom\xff\nSegmentation fault\n", HEAD, exit_code=139, **PULL)
    assert gate.outcome() == ("blocked", {"unit/(run)": "broken"})


@pytest.mark.parametrize(
    ("content", "query", "says"),
    [
        (b"", {}, "empty"),
        (b"<testsuite><testcase", {"filename": "out.xml"}, "out.xml"),
        (junit(a=None), {"commit": "abc123"}, "whole SHA"),
        (junit(a=None), {"part": "3/2"}, "no part 3/2"),
        (junit(a=None), {"suite": "a/b"}, "suite"),
        (junit(a=None), {"branch": "a\0"}, "branch"),
        (junit(a=None), {"format": "yaml"}, "yaml"),
    ],
)
def test_bad_input_is_refused_by_name_and_nothing_is_stored(gate, content, query, says):
    response = gate.send(content, **{"commit": HEAD, **query})
    assert response.status_code == 400
    assert says in response.json()["detail"]
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    ("scope", "on_main", "on_pull"), [("read", 403, 403), ("pulls", 403, 201), ("upload", 201, 201)]
)
def test_a_token_uploads_only_within_its_scope(gate, scope, on_main, on_pull):
    token = tokens.issue(gate.project, "ci", Token.Scope(scope))
    gate.client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {token}"
    assert gate.send(junit(a=None), BASE, **MAIN).status_code == on_main
    assert gate.send(junit(a=None), HEAD, **PULL).status_code == on_pull


LCOV = b"SF:a.c\nDA:1,1\nend_of_record\n"


@pytest.mark.parametrize(("first", "second"), [(LCOV, junit(a=None)), (junit(a=None), LCOV)])
def test_neither_tests_nor_coverage_can_stand_for_the_other(new_gate, repo, first, second):
    base = repo.commit({"ulpgate.toml": "coverage.target = 40"})
    head, gate = repo.commit({"a": ""}, "change"), new_gate(repo=repo)
    for content in (first, second):
        gate.upload(content, base, **MAIN)
    states = []
    for content in (first, second):
        gate.upload(content, head, pr=1)
        states.append(gate.verdict()["state"])
    assert states == ["pending", "passed"]


def test_a_slow_first_upload_of_an_ancestor_is_not_the_head(gate):
    gate.upload(junit(a=WRONG), sha("newer"), parent=HEAD, **PULL)
    gate.upload(junit(a=None), HEAD, **PULL)
    assert gate.verdict()["head"] == sha("newer")


def test_a_later_push_keeps_the_base_of_its_parent(gate):
    gate.upload(junit(a=WRONG), BASE, **MAIN)
    gate.upload(junit(a=WRONG), HEAD, **PULL)
    gate.upload(junit(a=WRONG), sha("newer"), pr=1, parent=HEAD)
    assert gate.outcome() == ("passed", {"unit/a": "existing"})


def test_a_large_loss_is_caught_with_one_commit_of_history(gate):
    gate.upload(benchmarks(x=1, y=1), BASE, "speed", **MAIN)
    for seconds in (10, 10.1):
        gate.upload(benchmarks(x=seconds, y=1.2), HEAD, "speed", **PULL)
    assert gate.outcome() == ("blocked", {"speed/x": "slower"})


def test_a_judged_metric_cannot_vanish(gate):
    gate.upload(b'{"x": {"latency": {"value": 1}, "throughput": {"value": 1}}}', BASE, **MAIN)
    gate.upload(b'{"x": {"throughput": {"value": 1}}}', HEAD, **PULL)
    assert gate.outcome() == ("blocked", {"unit/x": "missing"})


def test_a_base_counts_once_it_is_known_to_be_on_main(gate):
    gate.upload(junit(a=WRONG), sha("older"), **MAIN)
    gate.upload(junit(a=WRONG), HEAD, **PULL)
    assert gate.verdict()["state"] == "blocked"
    gate.upload(junit(a=WRONG), sha("later"), parent=BASE, **MAIN)
    assert gate.outcome() == ("passed", {"unit/a": "existing"})


def test_blank_parameters_are_absent_and_a_known_commit_keeps_its_branch(gate):
    gate.upload(junit(a=None), BASE, pr="", base="", parent="0" * 40, **MAIN)
    gate.upload(junit(a=WRONG), BASE, "lint", branch="")
    assert gate.client.get(f"{gate.api}/commits/{BASE}/verdict").json()["state"] == "blocked"
    assert gate.project.commits.count() == 1


@pytest.mark.parametrize(
    "address",
    ["/api/v1/projects/runtime/pulls?offset=N", "/runtime/run/N/case/1/log", "/runtime/pull/N"],
)
def test_a_huge_number_is_no_server_error(gate, address):
    assert gate.client.get(address.replace("N", "9" * 25)).status_code in (400, 404)
