"""What the overview and a tracked commit's page say of a branch."""

import re

from dashboard.gate import actions
from dashboard.trends.models import Shift
from tests.dashboard.trends.test_bisection import ACCURACY, fails_from, history  # noqa: F401
from tests.dashboard.web.reading import get, link, words
from tests.support.in_process import failed, passed, settle
from tests.support.payloads import benchmarks, junit, push, sha
from tests.support.scenes import BASE, MAINTAINER, WRONG, metric, on_main


def cells(page):
    """The strip's words, by suite."""
    found = {}
    for suite, said in re.findall(r'aria-label="(\w+) at \w{7}: ([^"]*)"', page):
        found.setdefault(suite, []).append(said)
    return found


def test_every_page_names_the_bisected_commit_and_not_the_one_measured(history):  # noqa: F811
    main, behave = history(ACCURACY), fails_from(3)
    main.measure(behave, 0, 8)
    gate, good, culprit, tip = main.gate, *(main.shas[n] for n in (2, 3, 8))
    assert "May be at fault" in get(gate, f"/runtime/commit/{tip}")
    main.bisect(behave)

    overview, innocent = get(gate, "/runtime/"), get(gate, f"/runtime/commit/{tip[:7]}")
    case = get(gate, link(overview, r"/case\?"))
    cause = get(gate, link(innocent, "/cause/"))
    for page in (overview, innocent, case, cause):
        assert f"came with {culprit[:7]}" in words(page).lower()
    assert f"Failing since {culprit[:7]}," in words(overview)
    assert cells(overview)["accuracy"][-6:] == ["failed, at fault", *["not run"] * 4, "failed"]
    assert "is not at fault" in innocent and "This change breaks" not in innocent
    assert f"--base {good[:12]}" in innocent and f"--base {good[:12]}" in case
    assert "At fault What went wrong in accuracy/m" in words(
        get(gate, f"/runtime/commit/{culprit}")
    )


def test_an_old_failure_is_red_at_each_commit_and_the_rest_are_counted(gate):
    bad = junit(**{f"t{n}": f"KeyError: '{name}'" for n, name in enumerate("abcdefghi")})
    on_main(gate, junit(t0=None), bad, bad)
    page = get(gate, "/runtime/")
    assert cells(page) == {"unit": ["passed", "failed, at fault", "failed"]}
    listed = len(re.findall('class="problem"', page))
    assert listed + sum(map(int, re.findall(r">and (\d+) more<", page))) == 9
    assert "Nothing new is wrong" in get(gate, f"/runtime/commit/{BASE}")


def test_a_quarantined_failure_is_mentioned_and_not_counted(gate):
    on_main(gate, junit(a=None, b=None), junit(a=None, b=WRONG))
    actions.quarantine(gate.project, MAINTAINER, "unit/b", "comes and goes", 1)
    page = get(gate, "/runtime/")
    assert "main is healthy" in page
    assert "Not counted: unit/b (quarantined by maintainer" in words(page)
    assert cells(page)["unit"][-1].startswith("excused failure")


def test_a_regression_stays_in_sight_and_is_charted_as_a_step(gate):
    times = [0.01] * 8 + [0.02] * 4
    on_main(gate, *(benchmarks(m=each) for each in times), suite="bench")
    page = get(gate, "/runtime/")
    assert "main is healthy, but has 1 open regression" in words(page)
    assert f"10.0 ms to 20.0 ms (+100%) Came with {sha('main 8')[:7]}" in words(page)
    assert cells(page)["bench"][7:] == ["passed", "regressed, at fault", *["regressed"] * 3]
    assert "Speed 20.0 ms m latency +100%" in words(page)
    assert "plotly" not in page
    assert "still has the regression in bench/m" in get(gate, f"/runtime/commit/{BASE}")

    Shift.objects.update(branch="release/1.0")
    assert "regression" not in get(gate, "/runtime/")


def test_quality_has_a_chart_of_its_own(gate):
    on_main(gate, *[metric(76.1, gated=True)] * 2, suite="eval")
    assert "Quality 76.1 m top1" in words(get(gate, "/runtime/"))


def test_a_failed_night_is_on_the_overview_and_on_its_commits_page(new_gate, repo, runner):
    head = repo.commit({"ulpgate.toml": f"[suites.verify]\n{ACCURACY}nightly = true\n"})
    gate = new_gate(repo=repo)
    gate.hook(push(head))
    settle()
    while lease := runner.claim():
        broken = failed("m").model_copy(update={"log": "no such kernel"})
        runner.report(lease, "head", broken if lease.spec.suite == "accuracy" else passed("m"))
        runner.end(lease)
    assert cells(get(gate, "/runtime/")) == {"accuracy": ["failed"], "verify": ["passed"]}
    page = get(gate, f"/runtime/commit/{head}")
    assert "Night of" in page and "no such kernel" in get(gate, link(page, r"\d/log"))


def test_a_flaky_case_that_failed_last_is_red_in_the_strip_too(gate):
    on_main(gate, *(junit(a=each) for each in (None, WRONG, None, WRONG, None, None)))
    gate.upload(junit(a=WRONG), BASE, branch="main")
    page = get(gate, "/runtime/")
    assert "main is failing" in page and cells(page)["unit"][-1].startswith("failed")


def test_a_commit_that_did_not_run_a_failing_case_is_not_just_passed(gate):
    on_main(gate, junit(a=None), junit(a=WRONG))
    gate.project.refresh_from_db()
    gate.project.required_suites = ["lint"]
    gate.project.save()
    gate.upload(junit(b=None), sha("later"), "lint", branch="main", parent=BASE)
    page = get(gate, f"/runtime/commit/{sha('later')}")
    assert f"still has the failure in unit/a that came with {BASE[:7]}" in page


def test_of_two_regressions_the_longer_history_is_charted_first(main):
    main.times([1] * 8 + [3] * 4, case="short", suite="rare", start=13)
    main.times([1] * 20 + [2] * 4, case="long", suite="often")
    settle()
    charts = main.get("").context["charts"]
    assert [each.chart.cases[0].name for each in charts] == ["long", "short"]
