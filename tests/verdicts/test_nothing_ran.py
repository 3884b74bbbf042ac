"""A pass needs answers: from every required suite, and for every case that main answers."""

import json
from datetime import timedelta

import pytest

from dashboard.gate import actions
from tests.support.graphs import network
from tests.support.in_process import passed, settle
from tests.support.payloads import benchmarks, junit, pull_request, sha
from tests.support.repo import Repo
from tests.support.scenes import (
    BASE,
    HEAD,
    MAIN,
    MAINTAINER,
    OTHER,
    PULL,
    WRONG,
    metric,
    on_main,
    propose,
    run_here,
    send_files,
    state,
    ulpgate,
)
from ulpgate.config import ulpgate_toml

LCOV = b"SF:a.c\nDA:1,1\nend_of_record\n"
PYTEST = """[suites.unit]
command = "$ULPGATE_PYTHON -m pytest -p no:django %s --junitxml=out.xml"
results = "out.xml\""""
LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 1\n"


@pytest.mark.parametrize("exit_code", [1, 2, 5, 124, 126, 127, 134, 137, 139, 255, 0xC0000005])
def test_no_results_on_either_side_is_undecided_and_a_mend_passes(gate, exit_code):
    for commit, origin in ((BASE, MAIN), (HEAD, PULL)):
        gate.upload(b"starting\n", commit, exit_code=exit_code, **origin)
    verdict = gate.verdict()
    assert verdict["state"] == "undecided"
    assert "nothing was tested" in verdict["reason"]
    assert verdict["advice"]
    gate.upload(junit(a=None), sha("mend"), **PULL)
    assert state(gate) == "passed"


@pytest.mark.parametrize("outcome", ["passed", "skipped"])
def test_a_build_that_did_not_fail_explains_no_missing_case(gate, outcome):
    gate.upload(metric(0.9), BASE, **MAIN)
    gate.upload(json.dumps({"results": [{"case": "(build)", "outcome": outcome}]}), HEAD, **PULL)
    assert state(gate) == {"passed": "blocked", "skipped": "undecided"}[outcome]


def test_a_shard_that_dies_on_both_sides_is_no_pass(gate):
    for commit, origin in ((BASE, MAIN), (HEAD, PULL)):
        gate.upload(junit(a=None), commit, part="1/2", **origin)
        gate.upload(OTHER, commit, part="2/2", exit_code=1, **origin)
    assert state(gate) == "undecided"


def test_a_crash_at_exit_is_excused_once_main_is_known_to_have_no_more_cases(gate):
    gate.upload(junit(a=None), sha("older"), **MAIN)
    for commit, origin in ((BASE, MAIN), (HEAD, PULL)):
        files = {"a.xml": junit(a=None), "run.log": b"free(): invalid pointer\n"}
        send_files(gate, files, commit, exit_code=134, parent=sha("older"), **origin)
    assert gate.outcome() == ("passed", {"unit/(run)": "existing"})


@pytest.mark.parametrize("flags", ["", "--continue-on-collection-errors"])
def test_a_collection_error_on_both_sides_is_undecided(repo, flags):
    files = {"test_a.py": "import absent_kernels", "test_b.py": "def test_b(): pass"}
    repo.commit({"ulpgate.toml": PYTEST % flags, **files})
    (repo.path / "notes.txt").write_text("changed")
    verdict = run_here(repo)
    assert (verdict["state"], "absent_kernels" in verdict["reason"]) == ("undecided", True)
    (repo.path / "test_a.py").write_text("def test_a(): pass")
    assert run_here(repo)["state"] == "passed"


@pytest.mark.parametrize(
    "policy",
    [
        'targets.cpu.runtime = "absent:load"\n[suites.verify]\npatterns = ["gemm_sum"]',
        '[suites.unit]\ncommand = "no-such-test-program"',
    ],
)
def test_what_cannot_start_on_either_side_is_undecided(repo, policy):
    repo.commit({"ulpgate.toml": policy})
    (repo.path / "notes.txt").write_text("changed")
    verdict = run_here(repo)
    assert (verdict["state"], "nothing was tested" in verdict["reason"]) == ("undecided", True)


def test_a_model_that_is_an_lfs_pointer_on_both_sides_is_not_excused(repo):
    network(repo.path / "good.onnx")
    policy = '[suites.accuracy]\nmodels = ["good.onnx", "large.onnx"]'
    repo.commit({"ulpgate.toml": policy, "large.onnx": LFS % "a"})
    (repo.path / "large.onnx").write_text(LFS % "b")
    verdict = run_here(repo)
    assert (verdict["state"], "LFS" in verdict["reason"]) == ("undecided", True)


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ({"a.one": None, "a.red": WRONG}, "undecided"),  # pytest -x
        ({"a.one": None, "a.red": WRONG, "b.one": None, "b.two": None}, "undecided"),  # -failfast
        ({"a.one": None, "a.red": WRONG, "a.two": None}, "undecided"),  # jest --bail
        ({"a.red": WRONG, "a.two": None, "b.one": None}, "passed"),
        ({"a.one": None, "a.red": None}, "passed"),
    ],
)
def test_an_absent_test_was_removed_only_if_the_run_went_on(gate, head, expected):
    base = {"a.one": None, "a.red": WRONG, "a.two": None, "b.one": None, "b.two": None}
    gate.upload(junit(**base), BASE, **MAIN)
    gate.upload(junit(**head), HEAD, exit_code=int(any(head.values())), **PULL)
    assert state(gate) == expected


def test_an_interrupted_run_removes_nothing(gate):
    gate.upload(junit(red=WRONG, a=None, b=None), BASE, **MAIN)
    gate.upload(junit(red=WRONG, a=None), HEAD, exit_code=2, **PULL)
    assert state(gate) == "undecided"


def test_what_main_normally_answers_is_expected_though_base_stopped_too(gate):
    on_main(gate, junit(a=None, red=None, b=None), junit(a=None, red=WRONG))
    gate.upload(junit(a=None, red=WRONG), HEAD, **PULL)
    assert gate.outcome() == ("undecided", {"unit/red": "existing", "unit/b": "missing"})


def test_pytest_x_on_both_sides_is_no_pass(repo):
    tests = "def test_a(): pass\ndef test_red(): raise KeyError('axis')\ndef test_b(): assert %s"
    repo.commit({"ulpgate.toml": PYTEST % "-x", "test_a.py": tests % "True"})
    (repo.path / "test_a.py").write_text(tests % "False")
    assert run_here(repo)["state"] == "undecided"


def test_a_suite_sent_as_two_files_waits_for_both(gate):
    for content in (junit(cpu=None), junit(gpu=None)):
        gate.upload(content, BASE, **MAIN)
    gate.upload(junit(cpu=None), HEAD, **PULL)
    assert state(gate) == "pending"
    gate.upload(junit(gpu=None), HEAD, **PULL)
    assert state(gate) == "passed"


@pytest.mark.parametrize(
    ("table", "asked_for"),
    [
        ('[dependency-groups]\nlint = ["ruff"]\ndev = ["pytest-xdist>=3"]', "--group=dev"),
        ('[project.optional-dependencies]\ntests = ["scipy"]\nlint = ["ruff"]', "'.[tests]'"),
        ('[tool.uv]\ndev-dependencies = ["pytest-xdist>=3"]', "'pytest-xdist>=3'"),
        ('[tool.poetry.group.dev.dependencies]\npytest-xdist = "*"', "pytest-xdist"),
    ],
)
def test_init_installs_what_the_tests_need(repo, table, asked_for):
    repo.commit({"pyproject.toml": f'[project]\nname = "a"\n{table}', "tests/test_a.py": ""})
    ulpgate(repo, "init")
    setup = ulpgate_toml.parse((repo.path / "ulpgate.toml").read_bytes()).environment.setup
    assert f"pip install . numpy pytest {asked_for}\n" in setup


def test_a_pass_that_touches_none_of_the_repository_says_so(repo):
    repo.commit({"README": ""})
    assert "No suite runs this repository's code" in ulpgate(repo, "init").stdout
    assert "no suite runs this repository's code" in run_here(repo)["reason"]


@pytest.mark.parametrize("in_flight", [1, 2, 8])
def test_a_base_that_is_still_reporting_does_not_shorten_what_is_required(gate, in_flight):
    for number in range(5 + in_flight):
        for suite in ("lint", "unit", "gpu") if number < 5 else ("lint",):
            gate.send(junit(a=None), sha(number), suite, parent=sha(number - 1), **MAIN)
    gate.upload(junit(a=None), HEAD, "lint", pr=1, base=sha(4 + in_flight))
    assert gate.verdict()["reason"] == "Waiting for gpu and unit: not uploaded yet."


@pytest.mark.parametrize("goal", ["target = 80", 'target = "base"', "patch = 80"])
def test_a_coverage_goal_waits_for_coverage(gate, goal):
    gate.project.policy_toml = f"[coverage]\n{goal}"
    gate.project.save()
    gate.upload(junit(a=None), BASE, **MAIN)
    gate.upload(junit(a=None), HEAD, **PULL)
    assert gate.verdict()["reason"] == "Waiting for coverage: not uploaded yet."
    gate.upload(LCOV, HEAD, **PULL)
    # The other two need base's coverage, and the repository.
    assert state(gate) == ("passed" if goal == "target = 80" else "undecided")


def test_a_coverage_goal_holds_a_local_run_too(repo):
    policy = 'coverage.target = 80\n[suites.unit]\ncommand = "cat report"'
    repo.commit({"ulpgate.toml": policy, "report": junit(a=None)})
    verdict = run_here(repo)
    assert (verdict["state"], verdict["kinds"]) == ("undecided", {"coverage": "no_signal"})


def test_a_second_file_under_one_run_is_stored(gate):
    files = (junit(a=None), junit(b=WRONG), junit(b=WRONG))
    assert [gate.upload(each, HEAD, run="7", **PULL).status_code for each in files] == [
        201,
        201,
        200,
    ]
    assert gate.outcome() == ("blocked", {"unit/b": "broken"})


@pytest.mark.parametrize("exit_code", [0, 1])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("speed.json", b'{"timings": [10.0]}'),
        ("speed.json", b""),
        ("speed.csv", b"what,how long\ngemm,10\n"),
        ("speed.txt", b"what\thow long\ngemm\t10\n"),
        ("speed.out", b"<timings><gemm>10</gemm></timings>"),
    ],
)
def test_results_in_an_unknown_format_are_refused_by_name(gate, name, content, exit_code):
    files = {"unit.xml": junit(a=WRONG if exit_code else None), name: content}
    response = send_files(gate, files, HEAD, exit_code=exit_code, **PULL)
    assert (response.status_code, name in response.json()["detail"]) == (400, True)


def test_a_plain_log_is_passed_over_with_a_note(gate):
    files = {"speed.json": benchmarks(x=1), "out.txt": b"warming up\nall done, goodbye\n"}
    response = send_files(gate, files, HEAD, exit_code=0, **PULL)
    assert response.json()["notes"] == ["out.txt: read as a plain log, with no results"]


@pytest.mark.parametrize(
    ("glob", "expected"),
    [
        ("third_party/lib/**", "pending"),
        ("third_party/*/src/*.c", "pending"),
        ("**/*.c", "pending"),
        ("src/**", "passed"),
    ],
)
def test_a_moved_submodule_matches_the_paths_inside_it(new_gate, repo, tmp_path, glob, expected):
    library = Repo(tmp_path / "library")
    old, new = (library.commit({"src/a.c": text}) for text in "12")
    repo.commit({"ulpgate.toml": f'[suites.verify]\npaths = ["{glob}"]'})
    heads = []
    for commit in (old, new):
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},third_party/lib")
        repo.git("commit", "--message", "Move the library")
        heads.append(repo.git("rev-parse", "HEAD"))
        repo.git("switch", "-C", "branch-1")
    gate = new_gate(repo=repo)
    gate.project.default_branch = "main"
    gate.project.save()
    gate.hook(pull_request(1, heads[1]))
    assert state(gate) == expected


@pytest.mark.parametrize(
    "words", [["--case", "unit", "--target", "gpu"], ["--target", "gpu"], ["--case", "sent"]]
)
def test_asking_for_what_does_not_run_here_is_a_mistake(repo, words):
    policy = """targets = { cpu = {}, gpu = {} }
        suites.unit = { command = "true", targets = ["cpu"] }
        suites.sent = { kind = "upload" }"""
    repo.commit({"ulpgate.toml": policy})
    assert ulpgate(repo, "run", *words).returncode == 2


SUITE = '\n[suites.unit]\ncommand = "cat report"'
LINKS_A_PYTHON = (
    "[environment]\nsetup = 'mkdir $ULPGATE_ENV/bin; ln -s /bin/true $ULPGATE_ENV/bin/python'"
)


@pytest.mark.parametrize("environment", ["", "[environment]\nsetup = 'true'"])
def test_a_change_that_loses_its_python_is_held(repo, environment):
    repo.commit({"ulpgate.toml": LINKS_A_PYTHON + SUITE, "report": junit(a=None)})
    (repo.path / "ulpgate.toml").write_text(environment + SUITE)
    verdict = run_here(repo)
    assert (verdict["state"], "own Python" in verdict["reason"]) == ("undecided", True)


@pytest.mark.parametrize("key", ["", "\nkey = ['report']"])
@pytest.mark.parametrize("broken", ["; false'", "'\nbuild = 'false'"])
@pytest.mark.parametrize(
    ("before", "expected"),
    [(LINKS_A_PYTHON, "undecided"), ("[environment]\nsetup = 'true'", "passed")],
)
def test_a_lost_python_is_seen_though_base_does_not_build(repo, before, expected, broken, key):
    policy = before.removesuffix("'") + broken + key + SUITE
    repo.commit({"ulpgate.toml": policy, "report": junit(a=None)})
    (repo.path / "ulpgate.toml").write_text("[environment]\nsetup = 'true'" + SUITE)
    assert run_here(repo)["state"] == expected


def test_a_dropped_environment_holds_on_the_site_too(new_gate, repo, runner):
    repo.commit({"ulpgate.toml": LINKS_A_PYTHON + SUITE})
    propose(gate := new_gate(repo=repo), files={"ulpgate.toml": SUITE})
    runner.run([passed("a")])
    assert gate.outcome() == ("undecided", {"ulpgate.toml": "no_signal"})


@pytest.mark.parametrize(
    ("tests", "broken"),
    [
        ("lib = pytest.importorskip('lib')\ndef test_x(): assert lib.OPS", "import absent"),
        ("import lib\n@pytest.mark.parametrize('op', lib.OPS)\ndef test_x(op): pass", "OPS = []"),
    ],
)
def test_tests_that_became_one_skip_were_not_removed(repo, tests, broken):
    files = {"test_a.py": "def test_a(): pass", "test_lib.py": f"import pytest\n{tests}"}
    repo.commit({"ulpgate.toml": PYTEST % "", "lib.py": "OPS = ['add']", **files})
    (repo.path / "lib.py").write_text(broken)
    verdict = run_here(repo)
    assert (verdict["state"], set(verdict["kinds"].values())) == ("blocked", {"missing"})


def first_program(red=None):
    return {"first.xml": junit(**{"a.red": red, "a.one": None, "b.one": None})}


SECOND_PROGRAM = {"second.xml": junit(**{"c.one": None})}


@pytest.mark.parametrize(
    ("red", "exit_code", "expected"),
    [(WRONG, 1, "undecided"), (None, "", "undecided"), (None, 0, "passed")],
)
def test_a_result_file_may_go_only_in_a_run_that_exited_well(gate, red, exit_code, expected):
    send_files(gate, first_program(red) | SECOND_PROGRAM, BASE, exit_code=exit_code, **MAIN)
    send_files(gate, first_program(red), HEAD, exit_code=exit_code, **PULL)
    assert state(gate) == expected


def test_mains_failure_does_not_excuse_the_program_that_no_longer_starts(gate):
    send_files(gate, first_program() | SECOND_PROGRAM, sha("green"), exit_code=0, **MAIN)
    send_files(gate, first_program(WRONG), BASE, exit_code=1, parent=sha("green"), **MAIN)
    send_files(gate, first_program(WRONG), HEAD, exit_code=1, **PULL)
    assert gate.outcome() == ("undecided", {"unit/a.red": "existing", "unit/c.one": "missing"})


@pytest.mark.parametrize(
    "stopped",
    [
        {"p.a": None, "p.b": WRONG, "p.c": "skip"},  # --gtest_fail_fast
        {"p.b": "panic: runtime error: index out of range", "p.a": None, "q.a": None},
    ],
)
def test_nor_the_tests_that_it_skips_or_takes_down(gate, stopped):
    on_main(gate, junit(**dict.fromkeys([*stopped, "p.c"])), junit(**stopped))
    gate.upload(junit(**stopped), HEAD, **PULL)
    assert (state(gate), gate.outcome()[1]["unit/p.c"]) == ("undecided", "missing")


def test_another_file_does_not_clear_a_killed_run(gate):
    for content in (junit(cpu=None), junit(gpu=None)):
        gate.upload(content, BASE, **MAIN)
    gate.upload("starting", HEAD, exit_code=137, **PULL)
    gate.upload(junit(cpu=None), HEAD, **PULL)
    assert state(gate) == "pending"


def test_a_base_that_has_sent_one_file_of_two_does_not_lower_the_bar(gate):
    on_main(gate, junit(cpu=None), junit(cpu=None))
    gate.upload(junit(gpu=None), sha("main 0"), **MAIN)
    gate.upload(junit(cpu=None), HEAD, **PULL)
    assert state(gate) == "pending"


def test_nor_does_one_that_was_killed(gate):
    gate.upload(benchmarks(x=1, y=1), sha("older"), **MAIN)
    gate.upload("Killed", BASE, parent=sha("older"), exit_code=137, **MAIN)
    gate.upload(benchmarks(x=1), HEAD, **PULL)
    assert gate.outcome() == ("blocked", {"unit/y": "missing"})


@pytest.fixture
def covered(gate):
    gate.project.policy_toml = "coverage.target = 80"
    gate.project.save()
    return gate


def test_every_shards_coverage_is_awaited(covered):
    for part, name in (("1/2", "a"), ("2/2", "b")):
        covered.upload(junit(**{name: None}), HEAD, part=part, **PULL)
        assert state(covered) == "pending"
        covered.upload(LCOV, HEAD, part=part, **PULL)
    assert state(covered) == "passed"


def test_waiving_coverage_does_not_waive_its_suite(covered):
    for content in (junit(a=None), LCOV):
        covered.upload(content, BASE, **MAIN)
    covered.upload(junit(a=None), HEAD, **PULL)
    pull = covered.project.pulls.get()
    actions.waive(pull, MAINTAINER, actions.waits(pull), "the tool is down")
    settle()
    assert state(covered) == "passed"
    covered.upload(junit(a=None), sha("next"), "lint", **PULL)
    assert state(covered) == "pending"


def test_a_waiting_advisory_suite_does_not_lift_a_coverage_goal(covered):
    covered.project.policy_toml += '\nsuites.extra = { kind = "upload", advisory = true }'
    covered.project.save()
    covered.upload(junit(a=None), HEAD, **PULL)
    assert state(covered) == "pending"


def test_an_upload_is_judged_though_a_runners_suite_has_its_name(new_gate, repo, runner):
    repo.commit({"ulpgate.toml": SUITE})
    head = propose(gate := new_gate(repo=repo))
    runner.run([passed("a")])
    gate.upload(junit(b=WRONG), head, pr=1, target="cpu")
    assert gate.outcome() == ("blocked", {"unit/b": "broken"})
    assert "unit/b" in gate.client.get("/runtime/pull/1").text


@pytest.mark.parametrize(
    "skipped",
    [
        'classname="Ops" name="DISABLED_Gemm" status="notrun"',
        'classname="Ops" name="" status="skipped"',
    ],
)
def test_a_test_that_is_skipped_under_another_name_was_not_removed(gate, skipped):
    gate.upload(junit(**{"Ops.Gemm": None, "Io.Load": None}), BASE, **MAIN)
    gate.upload(
        f'<testsuite><testcase {skipped}/><testcase name="Io.Load"/></testsuite>', HEAD, **PULL
    )
    assert gate.outcome() == ("blocked", {"unit/Ops.Gemm": "missing"})


def test_a_new_program_does_not_stand_for_one_that_died(gate):
    send_files(gate, first_program(WRONG) | SECOND_PROGRAM, BASE, exit_code=8, **MAIN)
    files = first_program(WRONG) | {"new.xml": junit(**{"d.one": None})}
    send_files(gate, files, HEAD, exit_code=8, **PULL)
    assert state(gate) == "undecided"


def test_a_path_filter_of_base_counts_too(new_gate, repo):
    repo.commit({"ulpgate.toml": 'suites.verify.paths = ["src"]'})
    head = repo.commit({"src/a.c": ""}, "branch-1")
    repo.commit({"ulpgate.toml": 'suites.verify.paths = ["lib"]'})
    (gate := new_gate(repo=repo)).hook(pull_request(1, head))
    assert state(gate) == "pending"


@pytest.mark.parametrize(("commits", "expected"), [(2, "pending"), (3, "passed")])
def test_a_file_is_expected_until_main_has_long_been_without_it(gate, clock, commits, expected):
    on_main(gate, *[junit(cpu=None)] * (commits + 1))
    gate.upload(junit(gpu=None), sha("main 0"), **MAIN)
    gate.upload(OTHER, sha("dead"), parent=BASE, exit_code=1, **MAIN)
    clock.ahead += timedelta(hours=7)
    gate.upload(junit(cpu=None), HEAD, pr=1, base=sha("dead"))
    assert state(gate) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sh t a out/a.xml && sh t b out/b.xml", "undecided"),
        ("sh t a out/a.xml\nsh t b out/b.xml", "undecided"),
        ("for p in a b; do sh t $p out/$p.xml; done", "undecided"),
        ("for p in a b; do sh t $p out/$p.xml || true; done", "blocked"),
        ("rm -f out/a.xml && cd . && sh t a out/a.xml", "passed"),
    ],
)
def test_a_program_behind_one_that_is_red_on_main_has_not_passed(repo, command, expected):
    repo.commit(
        {
            "ulpgate.toml": f"[suites.unit]\ncommand = '''{command}'''\nresults = 'out/*.xml'",
            "t": "mkdir -p out; cp $1 $2; ! grep -q failure $1",
            "a": junit(red=WRONG, one=None),
            "b": junit(two=None),
        }
    )
    (repo.path / "b").write_bytes(junit(two=WRONG))
    assert run_here(repo)["state"] == expected


@pytest.mark.parametrize(("stopped", "expected"), [("a", "passed"), ("ab", "undecided")])
def test_a_broken_fixture_excuses_none_of_the_tests_that_it_stops(repo, stopped, expected):
    tests = ["import pytest", "@pytest.fixture", "def model(): raise KeyError('axis')"]
    tests += [f"def test_{name}(model): pass" for name in stopped] + ["def test_z(): pass"]
    repo.commit({"ulpgate.toml": PYTEST % "", "test_a.py": "\n".join(tests)})
    (repo.path / "notes.txt").write_text("changed")
    assert run_here(repo)["state"] == expected


@pytest.mark.parametrize(
    "name", ["", "setUpClass", "classMethod", "&quot;before all&quot; hook for &quot;adds&quot;"]
)
def test_a_shared_set_up_that_fails_on_both_sides_is_no_pass(gate, name):
    failure = f'<testcase classname="Ops" name="{name}"><error message="{OTHER}"/></testcase>'
    report = f'<testsuite>{failure}<testcase classname="Io" name="loads"/></testsuite>'
    gate.upload(report, BASE, **MAIN)
    gate.upload(report, HEAD, **PULL)
    assert state(gate) == "undecided"


@pytest.mark.parametrize(("was_sent", "expected"), [(True, "pending"), (False, "passed")])
def test_a_runners_policy_waits_for_what_changes_upload(new_gate, repo, runner, was_sent, expected):
    base = repo.commit({"ulpgate.toml": SUITE})
    (gate := new_gate(repo=repo)).upload(junit(a=None), base, "gpu", **MAIN)
    if was_sent:
        gate.upload(junit(a=None), repo.commit({"a": ""}, "earlier"), "gpu", pr=2)
    propose(gate)
    for _ in range(1 + was_sent):
        runner.run([passed("m")])
    assert state(gate) == expected


@pytest.mark.parametrize("setting", ['slower = "once"', "advisory = true"])
def test_tuning_one_upload_leaves_the_others_required(gate, setting):
    gate.project.policy_toml = f'[suites.bench]\nkind = "upload"\n{setting}'
    gate.project.save()
    gate.upload(junit(a=None), BASE, **MAIN)
    gate.upload(junit(a=None), sha("earlier"), pr=2, base=BASE)
    gate.upload(benchmarks(m=1), HEAD, "bench", **PULL)
    assert gate.verdict()["reason"] == "Waiting for unit: not uploaded yet."


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        (" && sh check", "undecided"),
        ("; sh check", "undecided"),
        (" || true; sh check", "blocked"),
        (" test_*.py && FAST=1 sh check coverage.xml", "undecided"),
        (" && echo done && cd ..", "passed"),
        (" --no-fail-fast || code=$?; sh check || true; exit $code", "passed"),
    ],
)
def test_mains_red_test_does_not_account_for_a_later_step(repo, then, expected):
    policy = f'suites.unit = {{ command = "sh tests out.xml{then}", results = "out.xml" }}'
    files = {"tests": "cp report $1; exit 1", "report": junit(red=WRONG, a=None), "check": "true"}
    repo.commit({"ulpgate.toml": policy, **files})
    (repo.path / "check").write_text("echo 'KeyError: 1'; exit 1")
    assert run_here(repo)["state"] == expected


def test_a_lost_python_is_seen_though_base_fails_before_making_its_own(repo):
    setup = "[environment]\nsetup = 'false; python3 -m venv $ULPGATE_ENV'"
    repo.commit({"ulpgate.toml": setup + SUITE, "report": junit(a=None)})
    (repo.path / "ulpgate.toml").write_text("[environment]\nsetup = 'true'" + SUITE)
    assert run_here(repo)["state"] == "undecided"


@pytest.mark.parametrize(
    ("command", "expected"),
    [("sh tests && sh check", "undecided"), ("sh check && sh tests", "passed")],
)
def test_a_check_behind_printed_results_must_have_run(repo, command, expected):
    red = junit(red=WRONG, a=None)
    files = {"tests": "cat report; exit 1", "report": red, "check": "true"}
    repo.commit({"ulpgate.toml": f'suites.unit.command = "{command}"', **files})
    (repo.path / "notes.txt").write_text("changed")
    assert run_here(repo)["state"] == expected
