"""A part of a suite's results does not stand for the whole."""

import pytest

from tests.support.payloads import junit, push, sha
from tests.support.scenes import BASE, HEAD, MAIN, PULL, WRONG, on_main, propose, send_files, state


def lcov(lines, missed=()):
    hits = "".join(f"DA:{line},{int(line not in missed)}\n" for line in range(1, lines + 1))
    return f"SF:a.py\n{hits}end_of_record\n".encode()


def test_a_new_upload_does_not_stand_for_an_awaited_one(gate):
    for content in (junit(a=None), junit(b=None)):
        gate.upload(content, BASE, **MAIN)
    for content in (junit(a=None), junit(new=None)):
        gate.upload(content, HEAD, **PULL)
    assert state(gate) == "pending"
    gate.upload(junit(b=None), HEAD, **PULL)
    assert state(gate) == "passed"


def test_each_upload_of_a_shard_is_awaited(gate):
    def upload(kind, commit, origin):
        for part in (1, 2):
            gate.upload(junit(**{f"{kind}.t{part}": None}), commit, part=f"{part}/2", **origin)

    upload("unit", BASE, MAIN)
    upload("slow", BASE, MAIN)
    upload("unit", HEAD, PULL)
    assert state(gate) == "pending"
    upload("slow", HEAD, PULL)
    assert state(gate) == "passed"


@pytest.mark.parametrize(("exit_code", "expected"), [("", "undecided"), (0, "passed")])
def test_a_file_that_the_smaller_shard_lacks_is_missed(gate, exit_code, expected):
    def files(names):
        return {f"{name}.xml": junit(**{f"{name}.t": None}) for name in names}

    for commit, origin, smaller in ((BASE, MAIN, "DE"), (HEAD, PULL, "D")):
        send_files(gate, files("ABC"), commit, part="1/2", exit_code=exit_code, **origin)
        send_files(gate, files(smaller), commit, part="2/2", exit_code=exit_code, **origin)
    assert state(gate) == expected


def test_running_only_the_failed_test_again_does_not_remove_those_after_it(gate):
    green = junit(a=None, flaky=None, z=None)
    on_main(gate, junit(a=None, flaky=WRONG, z=None), green)
    gate.upload(green, sha("main 0"), **MAIN)
    gate.upload(junit(a=None, flaky=WRONG), HEAD, exit_code=1, **PULL)
    gate.upload(junit(flaky=None), HEAD, exit_code=0, **PULL)
    assert gate.outcome() == ("undecided", {"unit/z": "missing", "unit/flaky": "flaky"})
    gate.upload(green, HEAD, exit_code=0, **PULL)
    assert state(gate) == "passed"


def test_an_old_report_does_not_explain_a_failed_ninja_build(gate):
    on_main(gate, red := junit(a=WRONG, b=None))
    log = b"a.cc:3:1: error: 'x' was not declared\nninja: build stopped: subcommand failed.\n"
    send_files(gate, {"unit.xml": red, "run.log": log}, HEAD, exit_code=1, **PULL)
    assert gate.outcome()[1]["unit/(run)"] == "broken"


@pytest.mark.parametrize(("covered", "expected"), [(60, "blocked"), (90, "passed")])
def test_a_base_that_stopped_early_does_not_lower_the_coverage_goal(gate, covered, expected):
    gate.project.policy_toml = 'coverage.target = "base"'
    gate.project.save()

    def send(report, lines, commit, **query):
        files = {"unit.xml": report, "lcov.info": lcov(100, range(lines + 1, 101))}
        send_files(gate, files, commit, **query)

    send(junit(a=None, b=None), 90, sha("older"), **MAIN)
    send(junit(a=WRONG), 30, BASE, parent=sha("older"), exit_code=1, **MAIN)
    send(junit(a=None, b=None), covered, HEAD, **PULL)
    assert state(gate) == expected


@pytest.mark.parametrize(
    ("missed", "expected"), [(range(61, 71), "blocked"), (range(51, 61), "passed")]
)
def test_patch_coverage_of_a_merge_goes_by_the_merges_lines(new_gate, repo, missed, expected):
    text = "".join(f"line {number}\n" for number in range(50))
    repo.commit({"a.py": text, "ulpgate.toml": "coverage.patch = 80"})
    head = propose(gate := new_gate(repo=repo), files={"a.py": text + "added\n" * 10})
    gate.hook(push(tip := repo.commit({"a.py": "main's\n" * 10 + text})))
    files = {"unit.xml": junit(a=None), "lcov.info": lcov(70, missed)}
    send_files(gate, files, head, pr=1, base=tip, merged=True)
    assert state(gate) == expected


def test_a_wait_names_every_absent_file(gate):
    for content in (junit(a=None), junit(b=None), junit(c=None)):
        gate.upload(content, BASE, **MAIN)
    gate.upload(junit(a=None), HEAD, **PULL)
    assert "the file with b and the file with c" in gate.verdict()["reason"]


def test_a_new_parameter_does_not_stand_for_an_awaited_upload(gate):
    for half in ("fp32", "fp16"):
        gate.upload(junit(**{f"m.t[{half}-a]": None}), BASE, **MAIN)
    gate.upload(junit(**{"m.t[fp32-a]": None, "m.t[fp32-b]": None}), HEAD, **PULL)
    assert state(gate) == "pending"


def test_mains_red_test_does_not_explain_a_sanitizers_report(gate):
    on_main(gate, red := junit(a=WRONG, b=None))
    log = b"==7==ERROR: LeakSanitizer: detected memory leaks\n"
    send_files(gate, {"unit.xml": red, "run.log": log}, HEAD, exit_code=1, **PULL)
    assert gate.outcome()[1]["unit/(run)"] == "broken"


def test_a_parallel_run_that_stops_at_a_failure_removes_nothing(gate):
    gate.upload(junit(red=WRONG, a=None, b=None), BASE, **MAIN)
    gate.upload(junit(red=WRONG, a=None), HEAD, exit_code=100, **PULL)
    assert state(gate) == "undecided"
