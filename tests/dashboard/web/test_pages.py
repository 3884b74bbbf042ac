"""What the pages say, for the cases that the demo does not have."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.dashboard.web.reading import get, link, words
from tests.support.in_process import ScriptedRunner, failed, passed
from tests.support.payloads import benchmarks, junit, pull_request, sha

BASE, HEAD = sha("base"), sha("head")
PULL = {"pr": 1, "base": BASE}


def test_users_text_stays_text_on_every_page(gate):
    evil = "<script>alert(1)</script>/../?#"
    gate.upload(junit(**{evil: f"ValueError: {evil}"}), HEAD, branch=evil, **PULL)
    pull = get(gate, "/runtime/pull/1")
    case = get(gate, link(pull, r"/case\?"))
    others = [
        get(gate, link(case, r"\d/log")),
        get(gate, link(case, "/cause/")),
        get(gate, "/runtime/"),
    ]
    for page in (pull, case, *others):
        assert "<script>alert" not in page
        assert evil in words(page)


def test_a_log_opens_at_its_cause_with_repeats_folded(gate):
    noise = "".join(f"pinning thread {n} failed, going on\n" for n in range(64))
    log = f"{noise}\x1b[31mRuntimeError: CUDA error: an illegal memory access\x1b[0m\n"
    gate.upload(log.encode(), HEAD, exit_code=1, **PULL)
    case = get(gate, link(get(gate, "/runtime/pull/1"), r"/case\?"))
    assert '/log#L65"' in case
    viewer = get(gate, link(case, r"\d/log"))
    assert "× 64" in words(viewer)
    assert '<span class="ansi-red">RuntimeError' in viewer
    assert get(gate, link(case, r"\d/log") + ".txt").startswith(noise)


def test_the_matrix_shows_what_was_not_tested_and_what_sets_a_target_apart(new_gate, repo):
    config = (
        '[targets.old]\n[targets.new]\n[targets.unused]\n[suites.verify]\ntargets = ["old", "new"]'
    )
    repo.commit({"ulpgate.toml": config})
    gate = new_gate(repo=repo)
    gate.hook(pull_request(1, repo.commit({"a": ""}, "change")))
    ScriptedRunner("a", ["old"], "no VNNI").run([failed("int8")], base=[passed("int8")])
    ScriptedRunner("b", ["new"], "with VNNI").run([passed("int8")])
    page = words(get(gate, "/runtime/pull/1"))
    assert "Case old new unused int8 broken passed not tested" in page
    assert "hardware-specific" in page
    assert "What sets old apart: cpu no VNNI." in page
    assert "Queue new 0 jobs waiting online b" in words(get(gate, "/runtime/runners"))


@pytest.mark.parametrize("signature", ["fell back", "a/?", "long " * 20])
def test_any_signature_has_a_page(new_gate, repo, runner, signature):
    repo.commit({"ulpgate.toml": "[suites.verify]"})
    gate = new_gate(repo=repo)
    gate.hook(pull_request(1, repo.commit({"a": ""}, "change")))
    runner.run([failed("a", signature, category="unsupported")], base=[passed("a")])
    assert "verify/a" in get(gate, link(get(gate, "/runtime/pull/1"), "/cause/"))


def test_a_software_difference_and_a_policy_change_are_listed(new_gate, repo, runner):
    repo.commit({"ulpgate.toml": "[suites.verify]"})
    gate = new_gate(repo=repo)
    gate.hook(
        pull_request(1, repo.commit({"ulpgate.toml": "[suites.verify]\nadvisory = true"}, "c"))
    )
    lease = runner.claim()
    runner.report(lease, "base", passed("a"), software={"onnxruntime": "1.32"})
    runner.report(lease, "head", passed("a"), software={"onnxruntime": "1.27"})
    runner.end(lease)
    page = words(get(gate, "/runtime/pull/1"))
    assert "onnxruntime 1.32 → 1.27" in page
    assert "changes suites.verify.advisory from false to true" in page


@pytest.mark.parametrize(
    ("has_repository", "says"),
    [
        (True, "Changed lines 33.33% 1 3 1 2"),
        (False, "Unavailable without access to the repository"),
    ],
)
def test_coverage_is_shown_against_base(new_gate, repo, has_repository, says):
    base, head = repo.commit({"a.c": "1\n"}), repo.commit({"a.c": "1\n2\n3\n4\n"}, "change")
    gate = new_gate(repo=repo if has_repository else None)
    gate.upload(b"SF:a.c\nDA:1,1\nend_of_record\n", base, "coverage", branch="main")
    lines = b"SF:a.c\nDA:1,1\nDA:2,1\nDA:3,0\nDA:4,0\nend_of_record\n"
    gate.upload(lines, head, "coverage", pr=1, base=base)
    page = words(get(gate, "/runtime/pull/1"))
    assert "Base 100.00% 1 1 1 0 Head 50.00% 1 4 2 2" in page
    assert says in page
    assert ("a.c 3-4" in page) == has_repository


def test_an_earlier_push_can_still_be_seen(gate):
    gate.upload(junit(a="KeyError: 'x'"), HEAD, **PULL)
    gate.upload(junit(a=None), sha("mended"), **PULL)
    assert "Passed: this may merge" in words(get(gate, "/runtime/pull/1"))
    earlier = words(get(gate, f"/runtime/pull/1?head={HEAD}"))
    assert "This is not the present head" in earlier
    assert "KeyError: 'x'" in earlier


def test_flaky_cases_are_ranked_and_one_that_was_mended_is_not(gate):
    for number, (often, rarely, mended) in enumerate(["...", "xxx", "...", "xx.", "...", "x.."]):
        marks = {"often": often, "rarely": rarely, "mended": mended}
        cases = {name: "OSError: busy" if mark == "x" else None for name, mark in marks.items()}
        gate.upload(junit(**cases), sha(number), branch="main")
    assert re.findall(r">unit/(\w+)", get(gate, "/runtime/flaky")) == ["often", "rarely"]
    assert "main is failing" in words(get(gate, "/runtime/"))
    assert "failing" in get(gate, "/runtime/badge.svg")


def test_a_new_project_says_what_to_do_next(gate):
    assert "/api/v1/projects/runtime/uploads?suite=unit&branch=main" in words(
        get(gate, "/runtime/")
    )


def test_a_suite_is_sorted_by_its_largest_change(gate):
    gate.upload(benchmarks(**{f"b{n}": 1 for n in range(150)}), BASE, "speed", branch="main")
    gate.upload(benchmarks(**{f"b{n}": 1 + n / 1000 for n in range(150)}), HEAD, "speed", **PULL)
    address = link(get(gate, "/runtime/pull/1"), r"/suite\?")
    assert re.findall(r">(b\d+)<", get(gate, f"{address}&sort=change&page=2"))[:2] == ["b49", "b48"]


@pytest.mark.parametrize("address", ["/runtime/pull/1", "/runtime/", "/runtime/pulls"])
def test_queries_do_not_grow_with_the_results(gate, address):
    counts = []
    for size in (40, 400):
        for commit, origin in (
            (sha(size), {"branch": "main"}),
            (sha(-size), {"pr": 1, "base": sha(size)}),
        ):
            failures = {f"f{n}": "KeyError: 'x'" if "pr" in origin else None for n in range(size)}
            gate.upload(junit(**failures), commit, **origin)
            gate.upload(benchmarks(**{f"b{n}": 1 for n in range(size)}), commit, "speed", **origin)
        with CaptureQueriesContext(connection) as queries:
            get(gate, address)
        counts.append(len(queries))
    assert counts[1] <= counts[0] <= 40
