"""Nothing that one change, or one side of a job, does alters how another is judged."""

import json
import os
import subprocess
import sys

import pytest

from tests.production.cluster import is_gone
from tests.support.in_process import passed
from tests.support.payloads import junit, push, sha
from tests.support.scenes import BASE, HEAD, MAIN, PULL, WRONG, metric, propose, run_here, state
from tests.workers.runtime.test_arithmetic import ADAPTER
from ulpgate.messages.evidence import Evidence, OutputDiff
from ulpgate.messages.results import Metric
from ulpgate.planning.git import Repository
from workers.job.execution import Execution

BENCH = '[suites.bench]\ncommand = "cat report"\nslower = "once"'


def timed(seconds, **meaning):
    meaning = {"better": "lower", "gated": True} | meaning
    return [passed("m", metrics=[Metric(name="time", value=seconds, unit="s", **meaning)])]


@pytest.mark.parametrize("lie", [{"better": "higher"}, {"gated": False}])
def test_a_change_does_not_redefine_mains_metric(new_gate, repo, runner, lie):
    repo.commit({"ulpgate.toml": BENCH})
    gate = new_gate(repo=repo)
    for number, meaning in ((1, {}), (2, lie)):
        propose(gate, number)
        runner.run(timed(10, **meaning), base=timed(1))
    gate.project.trials.all().mark_stale()
    gate.hook(push(repo.git("rev-parse", "main")))
    assert gate.outcome(1) == gate.outcome(2) == ("blocked", {"bench/m": "slower"})


@pytest.mark.parametrize("lie", [{"better": "higher"}, {"gated": False}])
def test_nor_in_a_local_run(repo, lie):
    honest = {"name": "time", "unit": "s", "better": "lower", "gated": True}
    repo.commit({"ulpgate.toml": BENCH, "report": metric(1, **honest)})
    (repo.path / "report").write_text(metric(10, **honest | lie))
    assert run_here(repo)["kinds"] == {"bench/m": "slower"}


def test_a_change_does_not_direct_a_metric_that_main_left_undirected(gate):
    gate.upload(metric(1, "score", better=None), BASE, **MAIN)
    gate.upload(metric(5, "score", better=None), HEAD, **PULL)
    gate.upload(metric(1, "score", better="lower"), sha("other"), pr=2, base=BASE)
    gate.upload(metric(5, "score", better=None), HEAD, run="again", **PULL)
    assert gate.outcome() == ("passed", {})


def test_an_unmerged_base_teaches_the_runner_no_limit(
    new_gate, repo, runner, tmp_path, monkeypatch
):
    monkeypatch.setenv("ULPGATE_CACHE", str(tmp_path / "cache"))
    policy = """targets.cpu.runtime = "adapter:load"
        suites.verify = { patterns = ["gemm_sum"], dtypes = ["f16"] }"""
    repo.commit({"ulpgate.toml": policy, "adapter.py": ADAPTER + "exact"})
    repo.commit({"adapter.py": ADAPTER + "narrow"}, "lower")
    propose(new_gate(repo=repo), start="lower", target="lower")
    list(Execution(runner.claim().spec, Repository(repo.path), print).test())
    learned = [json.loads(each.read_text()) for each in tmp_path.glob("cache/arithmetic/*.json")]
    assert "fp16" not in [each["arithmetic"]["accumulator"] for each in learned]


@pytest.mark.parametrize(("times", "found"), [(8, {"verify/m": "worse"}), (1, {})])
def test_drift_compares_errors_when_the_limits_differ(new_gate, repo, runner, times, found):
    def erring(error, factor):
        limit = {
            "rule": f"{factor} × rounding",
            "drift_floor": 1 / factor,
            "budget_used": error / factor,
        }
        diff = OutputDiff(name="y", shape=(1,), passed=True, rms_error=error, **limit)
        return [passed("m", evidence=Evidence(outputs=[diff]))]

    repo.commit({"ulpgate.toml": "[suites.verify]"})
    propose(gate := new_gate(repo=repo))
    runner.run(erring(0.9 * times, 16), base=erring(0.9, 2))
    assert gate.outcome()[1] == found


def test_two_runners_with_one_cache_do_not_share_a_result(repo, tmp_path):
    # Each writes its own result to the checkout, and lingers while the other does.
    policy = '[suites.unit]\ncommand = "cp $WHO out.xml; sleep 1.5"\nresults = "out.xml"'
    repo.commit({"ulpgate.toml": policy})
    repo.commit({"good": junit(a=None), "bad": junit(a=WRONG)}, "change")
    repo.git("switch", "change")
    variables = os.environ | {"ULPGATE_CACHE": str(tmp_path / "cache"), "ULPGATE_PASS_ENV": "WHO"}
    command = [sys.executable, "-m", "ulpgate", "run"]
    both = [
        subprocess.Popen(command, cwd=repo.path, env=variables | {"WHO": who})
        for who in ("bad", "good")
    ]
    assert [each.wait() for each in both] == [1, 0]


@pytest.mark.parametrize("start", ["setsid", "env -i setsid -f"])
def test_a_daemon_of_bases_run_does_not_answer_heads_tests(repo, tmp_path, start):
    daemon = f"{start} sh -c 'echo $$ > {tmp_path}/pid; exec sleep 30' & sleep 0.3; cat good"
    script = f"if kill -0 $(cat {tmp_path}/pid) 2>&-; then cat good; else cat bad; fi"
    files = {"good": junit(a=None), "bad": junit(a=WRONG), "test.sh": daemon}
    repo.commit({"ulpgate.toml": '[suites.unit]\ncommand = "sh test.sh"', **files})
    (repo.path / "test.sh").write_text(script)
    assert run_here(repo)["kinds"] == {"unit/a": "broken"}
    assert is_gone(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize("has_repository", [False, True])
def test_one_head_merged_with_two_bases_is_judged_apart(new_gate, repo, has_repository):
    old, head, new = (
        repo.commit({"a": "1"}),
        repo.commit({"b": ""}, "change"),
        repo.commit({"a": "2"}),
    )
    gate = new_gate(repo=repo if has_repository else None)
    for number, base, message in ((1, old, None), (2, new, WRONG)):
        gate.upload(junit(a=None), base, **MAIN)
        gate.upload(junit(a=message), head, pr=number, base=base, merged=True)
    assert (state(gate, 1), state(gate, 2)) == ("passed", "blocked")


def test_a_late_upload_of_an_older_merge_does_not_replace_a_newer_one(gate):
    gate.upload(junit(a=None), BASE, **MAIN)
    gate.upload(junit(a=WRONG), HEAD, pr=1, base=sha("newer"), merged=True)
    gate.upload(junit(a=None), HEAD, merged=True, **PULL)
    assert state(gate) == "blocked"
