"""Runners name the commit behind a change that lies between two measured ones."""

import pytest

from dashboard.gate.models import StoredVerdict
from dashboard.jobs.models import Job, Trial
from dashboard.trends import bisection, health
from dashboard.trends.models import BisectStep, Shift
from tests.support.in_process import ScriptedRunner, failed, passed, settle, skip_pauses
from tests.support.payloads import pull_request, push
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.results import BUILD, Metric
from ulpgate.stats import paired

ACCURACY = '[suites.accuracy]\nmodels = ["distilgpt2_fp16"]\n'
SPEED = '[suites.performance]\nmodels = ["distilgpt2_fp16"]\nmin_effect = 5\n'
COMMAND = '[suites.bench]\ncommand = "make bench"\n'


def timed(seconds, base=None, case="m", scatter=0.001):
    """Paired with base's time, if that is given, by the real statistics."""
    latency = Metric(name="latency", value=seconds, unit="s", better="lower", gated=True)
    comparisons = []
    if base:
        pairs = [
            paired.ProcessPair.of_values(base, seconds * (1 + scatter) ** sign)
            for sign in [1, 1, -1, -1] * 3
        ]
        comparisons = [paired.compare(pairs, paired.PairedRule("latency", 0.05, spread=0.01))]
    evidence = Evidence(samples=[seconds], comparisons=comparisons)
    return passed(case, metrics=[latency], evidence=evidence)


class History:
    """Commits numbered from 0. A behaviour gives one's results, from its number and its base's."""

    def __init__(self, gate, runner, length):
        self.gate, self.runner = gate, runner
        self.shas = [gate.repo.git("rev-parse", "main")]
        for _ in range(length):
            tree = f"{self.shas[-1]}^{{tree}}"
            self.shas.append(
                gate.repo.git("commit-tree", tree, "-p", self.shas[-1], "-m", "Change")
            )
        gate.repo.git("update-ref", "refs/heads/main", self.shas[-1])

    def measure(self, behave, *numbers):
        for number in numbers:
            self.gate.hook(push(self.shas[number]))
        for _ in numbers:
            self.take(behave)
        self.gate.project.refresh_from_db()

    def take(self, behave):
        if (lease := self.runner.claim()) is None:
            return None
        spec = lease.spec
        head = self.shas.index(spec.head.sha)
        base = self.shas.index(spec.base.sha) if spec.run_base else None
        for side, numbers in (("base", (base, None)), ("head", (head, base))):
            if numbers[0] is not None:
                wanted = [*(spec.only or ()), BUILD]
                results = [r for r in behave(*numbers) if not spec.only or r.case in wanted]
                assert self.runner.report(lease, side, *results) == 200
        self.runner.end(lease)
        bisection.advance()
        return base, head

    def bisect(self, behave):
        return list(iter(lambda: self.take(behave), None))

    def named(self):
        return [
            (self.shas.index(each.last_good.sha), self.shas.index(each.first_bad.sha))
            for each in Shift.objects.believed().order_by("pk")
        ]


@pytest.fixture
def history(new_gate, repo, runner):
    def make(policy, length=8):
        repo.commit({"ulpgate.toml": policy})
        return History(new_gate(repo=repo), runner, length)

    return make


def fails_from(culprit, unbuildable=()):
    def behave(number, _):
        if number in unbuildable:
            return [failed(BUILD, "no compiler", party="setup")]
        return [failed("m") if number >= culprit else passed("m"), passed("other")]

    return behave


def takes(seconds, **more):
    return lambda number, base: [timed(seconds(number), base is not None and seconds(base), **more)]


@pytest.mark.parametrize("kind", ["performance", "decode"])
def test_a_step_below_the_suites_min_effect_is_not_searched(history, kind):
    main = history(SPEED.replace("performance", kind), length=5)
    main.measure(takes(lambda number: 0.0103 if number >= 3 else 0.01), *range(6))
    assert not Shift.objects.exists()


@pytest.mark.parametrize("culprit", [1, 8])
def test_a_new_failure_is_bisected(history, culprit):
    main, behave = history(ACCURACY), fails_from(culprit)

    def blamed():
        return health.of(main.gate.project, "main").faults[0].blame

    main.measure(behave, 0, 8)
    assert blamed().culprit is None and blamed().suspects == 8
    assert len(main.bisect(behave)) == 4
    assert main.named() == [(culprit - 1, culprit)]
    assert blamed().culprit.sha == main.shas[culprit]
    steps = Job.objects.filter(trial__kind=Trial.Kind.BISECT)
    assert {(*job.only, job.priority) for job in steps} == {("m", Job.Priority.BACKGROUND)}
    assert "Bisection named this commit" in main.gate.client.get("/runtime/changes").text


def test_the_api_blames_the_culprit_and_not_the_commit_that_showed_it(history):
    main, behave = history(ACCURACY), fails_from(3)
    main.measure(behave, 0, 8)
    main.bisect(behave)

    def get(route):
        return main.gate.client.get(f"{main.gate.api}/{route}").json()

    verdict = get("commits/main/verdict")
    (finding,) = verdict["findings"]
    assert verdict["reason"].endswith(f"came with {main.shas[3][:7]}.")
    assert finding["blame"]["culprit"]["sha"] == main.shas[3]
    assert f"--base {main.shas[2][:12]}" in finding["command"]
    assert get("case?commit=main&id=accuracy/m")["command"] == finding["command"]
    blamed = {each["sha"]: each["at_fault"] for each in get("commits")["items"] if each["at_fault"]}
    assert blamed == {main.shas[3]: ["accuracy/m"]}


def test_commits_that_do_not_build_leave_a_range(history):
    main, behave = history(ACCURACY), fails_from(4, unbuildable={3, 4})
    main.measure(behave, 0, 8)
    main.bisect(behave)
    assert main.named() == [(2, 5)]
    assert "(3 commits)" in main.gate.client.get("/runtime/changes").text


def test_a_broken_build_is_bisected_too(history):
    main, behave = history(ACCURACY), fails_from(9, unbuildable=range(3, 9))
    main.measure(behave, 0, 8)
    main.bisect(behave)
    assert main.named() == [(2, 3)]


def test_failures_with_one_cause_share_one_bisection(history):
    def behave(number, _):
        return [(failed if number >= 3 else passed)(f"m{i}") for i in range(6)]

    main = history(ACCURACY)
    main.measure(behave, 0, 8)
    assert len(main.bisect(behave)) == 4
    assert main.named() == [(2, 3)] * 6


def test_only_a_few_changes_between_two_commits_are_searched(history):
    def behave(number, _):
        return [failed(f"m{i}", f"cause {i}") if number else passed(f"m{i}") for i in range(6)]

    main = history(ACCURACY, 1)
    main.measure(behave, 0, 1)
    assert len(main.bisect(behave)) == bisection.MOST_IN_RANGE
    assert Shift.objects.open().count() == 6


def test_a_slowdown_is_confirmed_in_pairs_and_then_placed(history):
    main, behave = history(SPEED), takes(lambda number: 1.5 if number >= 3 else 1)
    main.measure(behave, 0, 8)
    assert Shift.objects.open().count() == 0
    assert main.bisect(behave) == [(0, 8), (0, 4), (0, 2), (2, 3)]
    assert main.named() == [(2, 3)]
    assert Shift.objects.open().get().fraction == pytest.approx(0.5, abs=0.01)


def test_a_small_loss_on_the_way_does_not_take_the_blame(history):
    main, behave = history(SPEED), takes(lambda n: (1.08 if n >= 2 else 1) * (2 if n >= 6 else 1))
    main.measure(behave, 0, 8)
    assert main.bisect(behave)[-1] == (5, 6)
    assert main.named() == [(5, 6)]
    assert Shift.objects.get().fraction == pytest.approx(1, abs=0.01)


def test_a_slope_is_not_laid_at_one_commits_door(history):
    main, behave = history(SPEED), takes(lambda number: 1.03**number)
    main.measure(behave, 0, 8)
    main.bisect(behave)
    ((good, bad),) = main.named()
    assert bad - good > 1


def test_a_jump_that_was_noise_costs_one_measurement(history):
    main = history(SPEED)
    main.measure(takes(lambda number: 1.5 if number else 1), 0, 4)
    assert main.bisect(takes(lambda _: 1)) == [(0, 4)]
    main.measure(takes(lambda _: 1), 8)
    assert main.bisect(takes(lambda _: 1)) == []
    assert (main.named(), Shift.objects.get().search) == ([], Shift.Search.DISMISSED)
    assert "performance/m" in main.gate.client.get("/runtime/changes?show=dismissed").text


@pytest.mark.parametrize(("loss", "named"), [(1.5, [(3, 4)]), (1, [])])
def test_the_value_after_a_false_alarm_is_doubted_too_but_no_more(history, loss, named):
    main = history(SPEED, 5)
    main.measure(takes(lambda number: 1.5 if number else 1), 0, 3, 4, 5)
    assert main.bisect(takes(lambda number: loss if number >= 4 else 1)) == [(0, 3), (3, 4)]
    assert main.named() == named


def test_a_noisy_machine_neither_confirms_nor_dismisses(history):
    main = history(SPEED)
    main.measure(takes(lambda number: 1.2 if number else 1), 0, 4)
    assert len(main.bisect(takes(lambda _: 1, scatter=0.6))) == bisection.TRIES
    assert (main.named(), Shift.objects.get().search) == ([], Shift.Search.GAVE_UP)


def test_noise_has_a_daily_budget(history, monkeypatch):
    monkeypatch.setattr(bisection, "DAILY_FALSE_ALARMS", 2)
    main = history(SPEED)
    main.measure(takes(lambda number: 1.5**number), *range(5))
    assert len(main.bisect(takes(lambda _: 1))) == 2
    assert not bisection.is_busy(main.gate.project)


def test_a_commands_timings_are_bisected_only_after_a_clear_step(history):
    def behave(number, _):
        return [timed((2 if number >= 6 else 1) + number / 1000)]

    main = history(COMMAND, 10)
    main.measure(behave, 0, 1, 2, 3, 8)
    assert main.bisect(behave) == []
    main.measure(behave, 9, 10)
    main.bisect(behave)
    assert main.named() == [(5, 6)]


def test_a_bisect_step_runs_on_the_same_hardware_and_after_pull_requests(history):
    main, behave = history(ACCURACY), fails_from(5)
    main.measure(behave, 0, 8)
    assert ScriptedRunner("other", cpu="another chip").claim() is None
    head = main.gate.repo.commit({"a": "1"}, "branch-1")
    main.gate.hook(pull_request(1, head))
    assert main.runner.claim().spec.head.sha == head


def test_bisect_steps_leave_mains_verdicts_and_trends_alone(history):
    main, behave = history(ACCURACY, 9), fails_from(5)
    main.measure(behave, 0, 8)
    own = StoredVerdict.objects.filter(trial__kind=Trial.Kind.COMMIT).order_by("pk")
    trend = "/runtime/trends?case=accuracy/m&format=csv"
    before = list(own.values_list("serial", "state")), main.gate.client.get(trend).text
    main.bisect(behave)
    assert (list(own.values_list("serial", "state")), main.gate.client.get(trend).text) == before
    assert not main.gate.project.posts.exists()
    assert Job.objects.count() == 2 + BisectStep.objects.count()
    for measured in (4, 5):
        answer = main.gate.client.get(f"{main.gate.api}/commits/{main.shas[measured]}/verdict")
        assert answer.status_code == 404 or answer.json()["state"] == "pending"


def test_a_bisect_step_that_no_runner_can_finish_ends_the_search(history):
    main = history(ACCURACY)
    main.measure(fails_from(5), 0, 8)
    while lease := main.runner.claim():
        main.runner.end(lease, "failed", "the disk is full")
        skip_pauses()
    assert main.named() == [(0, 8)]
    assert "the disk is full" in main.gate.client.get("/runtime/changes").text


def test_a_search_waits_for_the_commits_that_main_measures_anyway(history):
    main, behave = history(ACCURACY), fails_from(4)
    for number in (0, 8, 4):
        main.gate.hook(push(main.shas[number]))
    assert main.bisect(behave)[:3] == [(None, 0), (None, 8), (None, 4)]
    settle()
    main.bisect(behave)
    assert BisectStep.objects.first().trial.head.sha == main.shas[4]
    assert main.named() == [(3, 4)]


def test_a_step_in_error_is_bisected_without_a_long_history(history):
    def behave(number, _):
        used = Metric(name="budget_used", value=0.6 if number >= 2 else 0.2, better="lower")
        return [passed("m", metrics=[used])]

    main = history(ACCURACY, 4)
    main.measure(behave, 0, 4)
    main.bisect(behave)
    assert main.named() == [(1, 2)]
    assert "0.20× to 0.60×" in main.gate.client.get("/runtime/changes").text


def test_main_is_timed_also_where_a_cheaper_suite_fails(history):
    main = history(f'{ACCURACY}{SPEED}after = ["accuracy"]\n', 0)
    main.gate.hook(push(main.shas[0]))
    assert [main.runner.run([failed("m")]).suite for _ in range(2)] == ["accuracy", "performance"]
