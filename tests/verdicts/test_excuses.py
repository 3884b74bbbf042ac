"""Base excuses a failure only if it is the real base, and fails that case in the same known way."""

import os
import subprocess
import sys
from datetime import timedelta
from xml.sax.saxutils import quoteattr

import numpy as np
import onnx
import pytest

from dashboard.jobs.models import Job
from tests.support.graphs import network, write
from tests.support.in_process import failed, passed, settle
from tests.support.payloads import junit, push, sha
from tests.support.repo import Repo
from tests.support.scenes import (
    BASE,
    HEAD,
    MAIN,
    OTHER,
    PULL,
    WRONG,
    on_main,
    propose,
    rerun,
    send_files,
    state,
    waiver_forms,
)
from ulpgate.config.sections import Environment
from ulpgate.messages.evidence import Comparison, Evidence
from ulpgate.planning.git import Repository
from ulpgate.planning.plans import Revision
from ulpgate.stats import tolerance
from ulpgate.stats.error_statistics import Pair
from workers.job.builds import Builder

VERIFY = "[suites.verify]"
MISMATCH = "AssertionError: Not equal to tolerance\nMismatched elements: 12 / 64 (18.8%)"
BAZEL = """<testsuites>
<testsuite name="ops/sum" tests="1" errors="1">
<testcase name="ops/sum" status="run"><error message="exited with error code 1"></error>%s
</testsuite>
<testsuite name="ops/add" tests="1"><testcase name="ops/add"/></testsuite></testsuites>"""


@pytest.fixture
def gated(new_gate, repo):
    repo.commit({"ulpgate.toml": VERIFY})
    return new_gate(repo=repo)


def with_special(value, count, error=0.0):
    actual = np.ones(20_000) + error
    actual[:count] = value
    diff = tolerance.compare("y", [Pair(np.ones(20_000), actual)], tolerance.Elementwise())
    return [passed("other"), failed("m").model_copy(update={"evidence": Evidence(outputs=[diff])})]


@pytest.mark.parametrize(
    ("base", "head", "kind"),
    [
        ((np.nan, 1), (np.nan, 10_000), "worse"),
        ((np.inf, 1), (np.inf, 10_000), "worse"),
        ((-np.inf, 1), (np.nan, 1), "worse"),
        ((np.nan, 1), (np.nan, 1, 5), "worse"),
        ((np.nan, 100), (np.nan, 110), "existing"),
    ],
)
def test_one_nan_on_base_does_not_excuse_many(gated, runner, base, head, kind):
    propose(gated)
    runner.run(with_special(*head), base=with_special(*base))
    assert gated.outcome()[1] == {"verify/m": kind}


def test_wrong_answers_are_not_taken_for_one_cause(gate, person):
    gate.upload(junit(a=None, b=None, c=None, d=None), BASE, **MAIN)
    gate.upload(junit(a=MISMATCH, b=MISMATCH, c=OTHER, d=OTHER), HEAD, **PULL)
    maintainer = person("ada", gate.project, 2)
    assert maintainer.get("/runtime/pull/1").text.count("one cause") == 1
    maintainer.post("/runtime/pull/1/waive", waiver_forms(maintainer)[0])
    settle()
    held = {each["case"] for each in gate.verdict()["findings"] if each["blocking"]}
    assert held == {"unit/b", "unit/c", "unit/d"}


def test_each_wrong_model_is_located(gated, runner, tmp_path):
    from tests.support.graphs import results, target
    from workers.checks.assignment import Assignment
    from workers.host.workspace import Workspace

    names = [f"m{number}" for number in range(6)]
    for name in names:
        network(tmp_path / f"base/{name}.onnx")
        network(tmp_path / f"head/{name}.onnx", shift=1)
    assignment = Assignment(target(), Workspace(tmp_path / "head"), base_root=tmp_path / "base")
    propose(gated)
    runner.run(results(assignment, *(f"{name}.onnx" for name in names)), base=map(passed, names))
    assert Job.objects.get(purpose="locate").only == names


@pytest.mark.parametrize(
    "shape", ["</testcase><system-out>%s</system-out>", "<system-out>%s</system-out></testcase>"]
)
@pytest.mark.parametrize(
    ("base", "kind"),
    [("ModuleNotFoundError: No module named 'x'", "worse"), (MISMATCH, "existing")],
)
def test_bazels_log_gives_the_cause(gate, shape, base, kind):
    gate.upload(BAZEL % (shape % base), BASE, **MAIN)
    gate.upload(BAZEL % (shape % MISMATCH), HEAD, **PULL)
    assert gate.outcome()[1] == {"unit/ops/sum": kind}


VAGUE = [{"category": "timeout"}, {"category": "crash"}, {"category": "unknown"}]


@pytest.mark.parametrize("cause", VAGUE)
def test_a_vague_failure_of_base_is_not_cached(gated, runner, cause):
    good, hung = ([passed("other"), each] for each in (passed("m"), failed("m", "", **cause)))
    propose(gated, 1)
    runner.run(good, base=hung)
    propose(gated, 2)
    assert runner.run(hung, base=good).run_base
    assert gated.outcome(2) == ("blocked", {"verify/m": "broken"})


@pytest.mark.parametrize("cause", VAGUE)
def test_a_vague_failure_excuses_once_base_has_shown_it_twice(gated, runner, cause):
    hung = [passed("other"), failed("m", "", **cause)]
    propose(gated)
    runner.run(hung)
    assert state(gated) == "pending"
    assert runner.run(hung).run_base
    assert gated.outcome() == ("passed", {"verify/m": "existing"})


def test_a_rerun_of_a_failure_runs_base_too(gated, runner):
    propose(gated)
    runner.run([failed("m")])
    rerun(gated)
    assert runner.run([failed("m")], base=[passed("m")]).run_base
    assert gated.outcome() == ("blocked", {"verify/m": "broken"})


@pytest.mark.parametrize("message", ["Failed: Timeout >30.0s", "Killed", "failed"])
def test_an_uploads_vague_failure_excuses_once_main_has_shown_it_twice(gate, message):
    gate.upload(junit(a=message, b=None), BASE, parent=sha("older"), **MAIN)
    gate.upload(junit(a=message, b=None), HEAD, **PULL)
    assert gate.outcome() == ("undecided", {"unit/a": "no_signal"})
    gate.upload(junit(a=message, b=None), BASE, run="again", **MAIN)
    assert gate.outcome() == ("passed", {"unit/a": "existing"})


def test_an_ancestor_does_not_excuse_what_base_may_have_mended(gate, clock):
    gate.upload(junit(a=WRONG, b=None), sha("broke"), **MAIN)
    gate.upload(junit(z=None), BASE, "lint", parent=sha("broke"), **MAIN)
    gate.upload(junit(z=None), HEAD, "lint", **PULL)
    gate.upload(junit(a=WRONG, b=None), HEAD, **PULL)
    assert state(gate) == "pending"
    clock.ahead += timedelta(hours=7)
    settle()
    assert (state(gate), "on base" in gate.verdict()["advice"][0]) == ("undecided", True)
    gate.upload(junit(a=None, b=None), BASE, **MAIN)
    assert gate.outcome() == ("blocked", {"unit/a": "broken"})


def test_a_failure_that_main_has_on_either_side_of_base_is_mains_until_it_is_mended(gate):
    gate.upload(junit(a=WRONG, b=None), sha("older"), **MAIN)
    gate.upload(junit(a=WRONG, b=None), sha("later"), parent=BASE, **MAIN)
    gate.upload(junit(a=WRONG, b=None), HEAD, **PULL)
    assert state(gate) == "passed"
    gate.upload(junit(a=None, b=None), sha("mend"), parent=sha("later"), **MAIN)
    assert state(gate) == "pending"


def test_a_base_that_has_passed_too_excuses_nothing(gate):
    for message in (None, WRONG, None):
        gate.upload(junit(a=message), BASE, **MAIN)
    gate.upload(junit(a=WRONG), HEAD, **PULL)
    assert gate.outcome() == ("blocked", {"unit/a": "broken"})


def test_each_of_heads_failures_needs_an_excuse(gate):
    gate.upload(junit(a=WRONG), BASE, **MAIN)
    for message in (OTHER, WRONG):
        gate.upload(junit(a=message), HEAD, **PULL)
    assert gate.outcome() == ("blocked", {"unit/a": "worse"})


@pytest.mark.parametrize(
    ("on_branch", "head", "kind"),
    [
        ([None, WRONG, None], WRONG, "broken"),
        ([None, WRONG, None, WRONG, None], "Segmentation fault", "broken"),
        ([None, WRONG, None, WRONG, None], WRONG, "flaky"),
    ],
)
def test_flaky_means_the_same_to_the_gate_and_the_page(gate, on_branch, head, kind):
    on_main(gate, *(junit(wobbly=message) for message in on_branch))
    for message in (head, None):
        gate.upload(junit(wobbly=message), HEAD, **PULL)
    assert gate.outcome()[1] == {"unit/wobbly": kind}
    assert ("unit/wobbly" in gate.client.get("/runtime/flaky").text) == (len(on_branch) == 5)


def test_a_flaky_failure_does_not_hide_a_slowdown(new_gate, repo, runner):
    gate, policy = new_gate(repo=repo), '[suites.performance]\nmodels = ["distilgpt2_fp16"]'
    for result in (passed("m"), failed("m")) * 2 + (passed("m"),):
        gate.hook(push(repo.commit({"ulpgate.toml": policy})))
        runner.run([result])
    slower = Comparison(
        metric="latency", base=1, head=3, ratio=3, low=2.9, high=3.1, detectable=0.1, confirmed=True
    )
    propose(gate)
    lease = runner.claim()
    runner.report(lease, "base", passed("m"))
    runner.report(lease, "head", failed("m"))
    runner.report(lease, "head", passed("m", evidence=Evidence(comparisons=[slower])), attempt=2)
    runner.end(lease)
    assert [each["kind"] for each in gate.verdict()["findings"]] == ["slower", "flaky"]


def save_with_weights(folder, scale):
    path = write(
        folder / "m.onnx",
        "(float[2] x) => (float[2] y) { y = Mul(x, w) }",
        w=np.full(2, scale, "f"),
    )
    (folder / "weights.bin").unlink(missing_ok=True)
    options = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    onnx.save(onnx.load(path), path, **options)


@pytest.mark.parametrize("model", ['"a/m.onnx"', '{ path = "b.onnx", reference = "a/m.onnx" }'])
def test_a_commit_of_weights_alone_is_not_reused_as_a_base(new_gate, repo, runner, model):
    repo.commit({"b.onnx": ""})
    gate = new_gate(repo=repo)
    for scale, result in ((1, passed("m")), (2, failed("m"))):
        save_with_weights(repo.path / "a", scale)
        gate.hook(push(repo.commit({"ulpgate.toml": f"[suites.accuracy]\nmodels = [{model}]"})))
        runner.run([result])
    assert len(set(Job.objects.filter(trial__kind="commit").values_list("recipe"))) == 2
    propose(gate)
    # The named reference is the same for main's commit and for the change. Base's copy is not.
    assert runner.run([failed("m")], base=[passed("m")]).run_base == ("reference" not in model)


def test_every_download_of_the_catalogue_is_pinned():
    from ulpgate.config.catalogue import CHECKPOINTS

    assert all(len(each.revision) == 40 for each in CHECKPOINTS if each.repository)


@pytest.mark.parametrize("key", ["lib/needs.txt", "absent.txt"])
def test_a_key_in_a_submodule_gives_each_side_its_own_environment(repo, tmp_path, key):
    library, builder = Repo(tmp_path / "library"), Builder(Repository(repo.path), "", print)
    keys = set()
    for text in "12":
        commit = library.commit({"needs.txt": text})
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},lib")
        repo.git("commit", "--message", "Move the library")
        environment = Environment(setup="true", key=[key])
        keys.add(
            builder.setup_key(Revision(sha=repo.git("rev-parse", "HEAD"), environment=environment))
        )
    assert len(keys) == 2


@pytest.mark.parametrize("replaced", [False, True])
def test_a_change_that_would_bring_back_a_dropped_commit_is_judged_again(gated, runner, replaced):
    repo = gated.repo
    gated.hook(push(good := repo.git("rev-parse", "main")))
    runner.run([passed("m")])
    gated.hook(push(repo.commit({"bad": ""})))
    runner.run([failed("m")])
    propose(gated)
    runner.run([failed("m")])
    assert state(gated) == "passed"

    repo.git("reset", "--hard", good)
    gated.hook(push(repo.commit({"other": ""}) if replaced else good))
    settle()
    assert (state(gated), gated.verdict()["base"]) == ("blocked", good)


def test_a_force_push_is_noticed_with_no_repository(gate):
    on_main(gate, junit(a=None), junit(a=WRONG))
    gate.upload(junit(a=WRONG), HEAD, **PULL)
    gate.upload(junit(a=None), sha("instead"), parent=sha("main 0"), **MAIN)
    assert state(gate) == "blocked"
    gate.upload(junit(a=WRONG), BASE, parent=sha("main 0"), run="late", **MAIN)
    assert state(gate) == "blocked"


@pytest.mark.parametrize(("ahead", "expected"), [(None, "blocked"), (1, "passed")])
def test_a_merge_queue_has_only_the_waivers_of_what_is_in_it(team, ahead, expected):
    def enter(number, base):
        ref = f"refs/heads/gh-readonly-queue/main/pr-{number}-{base}"
        group = {
            "head_sha": sha(ref),
            "head_ref": ref,
            "base_sha": base,
            "base_ref": "refs/heads/main",
        }
        team.deliver(team.forge.hook("merge_group", action="checks_requested", merge_group=group))
        return sha(ref)

    team.report(team.propose(sha(1), 1), 1, a=WRONG)
    team.say("maintainer", "/ulpgate waive unit/a it is meant")
    team.report(team.propose(sha(2), 2), 2)
    queued = enter(2, enter(ahead, BASE) if ahead else BASE)
    team.gate.upload(junit(a=WRONG, b=None), queued)
    assert (
        team.gate.client.get(f"{team.gate.api}/commits/{queued}/verdict").json()["state"]
        == expected
    )


def test_the_real_heads_ci_running_again_corrects_a_late_upload(gate):
    gate.upload(junit(a=WRONG), HEAD, **PULL)
    gate.upload(junit(a=None), sha("old"), **PULL)
    gate.upload(junit(a=WRONG), HEAD, run="again", **PULL)
    assert (gate.verdict()["head"], state(gate)) == (HEAD, "blocked")


def test_an_older_commit_is_never_the_head(gate):
    gate.upload(junit(a=WRONG), HEAD, committed=2000, **PULL)
    for run in ("late", "again"):
        gate.upload(junit(a=None), sha("old"), committed=1000, run=run, **PULL)
    assert gate.verdict()["head"] == HEAD


def test_a_force_push_back_to_a_blocked_commit_is_not_left_passed(gate):
    old, new = {"committed": 1000, **PULL}, {"committed": 2000, "parent": HEAD, **PULL}
    gate.upload(junit(a=WRONG), HEAD, **old)
    gate.upload(junit(a=None), sha("mend"), **new)
    gate.upload(junit(a=WRONG), HEAD, run="again", **old)
    assert (state(gate), HEAD[:7] in gate.verdict()["reason"]) == ("undecided", True)
    gate.upload(junit(a=None), sha("mend"), run="again", **new)
    assert (gate.verdict()["head"], state(gate)) == (sha("mend"), "passed")


@pytest.mark.parametrize("told_by", ["ancestry", "branch", "ref"])
def test_the_repository_knows_the_real_head(new_gate, repo, told_by):
    repo.commit({"a": ""})
    old = repo.commit({"b": ""}, "old")
    head = repo.commit({"c": ""}, "change", "old" if told_by == "ancestry" else "main")
    if told_by == "ref":
        repo.git("update-ref", "refs/pull/1/head", head)
    gate, branch = new_gate(repo=repo), "change" * (told_by == "branch")
    gate.upload(junit(a=WRONG), head, pr=1, branch=branch)
    gate.upload(junit(a=None), old, pr=1, branch=branch)
    settle()
    assert (gate.verdict()["head"], state(gate)) == (head, "blocked")


DOCTEST = f"TEST CASE:  %s\n{OTHER}\n"
NO_LIBRARY = "ops: error while loading shared libraries: libblas.so.3: cannot open shared object"


def checks(*messages):
    failures = "".join(f"<failure message={quoteattr(each)}/>" for each in messages)
    return f'<testsuite><testcase name="a">{failures}</testcase><testcase name="b"/></testsuite>'


def program(*failing, then=""):
    output = "".join(f"{OTHER}\n[  FAILED  ] Ops.{name} (1 ms)\n" for name in failing) + then
    case = (
        f'<testcase name="a" status="fail"><failure/><system-out>{output}</system-out></testcase>'
    )
    return f'<testsuite>{case}<testcase name="b"/></testsuite>'


@pytest.mark.parametrize(
    ("base", "head", "kind"),
    [
        (checks(OTHER), checks(OTHER, "expected 3 to be 4"), "worse"),
        (program("Add"), program("Add", "Mul"), "worse"),
        (program("Add", "Mul"), program("Add"), "existing"),
        (program("Add"), program("Add", then="[ RUN      ] Ops.Mul"), "worse"),
        (program(then=DOCTEST % "add"), program(then=DOCTEST % "mul" + DOCTEST % "add"), "worse"),
        (program(then=f"{OTHER}\n1 failed"), program(then=f"{OTHER}\n2 failed"), "worse"),
        (program(then=NO_LIBRARY), program(then=NO_LIBRARY), "no_signal"),
        (checks("assert 0.89 >= 0.9"), checks("assert 0.02 >= 0.9"), "worse"),
        (checks("assert 0.80 >= 0.9"), checks("assert 0.78 >= 0.9"), "existing"),
    ],
)
def test_an_old_failure_does_not_excuse_more_in_the_same_case(gate, base, head, kind):
    gate.upload(base, BASE, **MAIN)
    gate.upload(head, HEAD, **PULL)
    assert gate.outcome()[1] == {"unit/a": kind}


def erring(*errors):
    right = np.ones(1000)
    diffs = [
        tolerance.compare(str(number), [Pair(right, right + error)], tolerance.Elementwise())
        for number, error in enumerate(errors)
    ]
    return [failed("m").model_copy(update={"evidence": Evidence(outputs=diffs)})]


OUTLIER = 100 * np.eye(1000)[0]


@pytest.mark.parametrize(("base", "head"), [((1, 0.0018), (1, 0.0025)), ([OUTLIER], [OUTLIER + 3])])
def test_nor_another_output_or_many_more_elements(gated, runner, base, head):
    propose(gated)
    runner.run(erring(*head), base=erring(*base))
    assert gated.outcome() == ("blocked", {"verify/m": "worse"})


@pytest.mark.parametrize(
    "checked",
    [
        "np.testing.assert_allclose([0.9 - LOSS], [0.9], atol=1e-4)",
        "assert 0.9 - LOSS == pytest.approx(0.9)",
        "top1 = 0.9 - LOSS; assert top1 >= 0.9, f'top-1 is {top1}'",
        "assert LOSS < 0.5, 'too high'; \n    assert LOSS is None, 'too high'",
    ],
)
@pytest.mark.parametrize(("loss", "kind"), [(0.0021, "existing"), (0.8, "worse")])
def test_a_red_pytest_does_not_excuse_a_far_worse_value(gate, tmp_path, checked, loss, kind):
    for commit, origin, value in ((BASE, MAIN, 0.002), (HEAD, PULL, loss)):
        source = f"import numpy as np, pytest\nLOSS = {value}\ndef test_a():\n    {checked}\n"
        (tmp_path / "test_top1.py").write_text(f"{source}def test_b(): pass")
        command = [sys.executable, "-Bm", "pytest", "--junitxml=out.xml"]
        variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True)
        for run in "12":
            gate.upload((tmp_path / "out.xml").read_bytes(), commit, run=run, **origin)
    assert gate.outcome()[1] == {"unit/test_top1.test_a": kind}


def test_nor_does_it_explain_a_failed_build(gate):
    report = junit(a=WRONG, b=None)
    gate.upload(report, BASE, exit_code=1, **MAIN)
    log = b"ops.cc:3:5: error: 'axis' was not declared in this scope\nmake: *** [ops.o] Error 1"
    send_files(gate, {"stale.xml": report, "run.log": log}, HEAD, exit_code=2, **PULL)
    assert gate.outcome() == ("blocked", {"unit/(run)": "broken", "unit/a": "existing"})
