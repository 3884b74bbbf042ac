"""The list of series, and one case's chart, table and CSV file."""

import csv
import io

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from dashboard.jobs.models import Trial
from dashboard.projects.models import Commit
from dashboard.trends import scanning
from dashboard.trends.models import Shift
from dashboard.web import trend_series
from tests.support.in_process import failed, passed
from tests.support.payloads import benchmarks, sha
from ulpgate.messages.results import CaseResult


def test_points_are_in_commit_order_and_lead_to_their_commits(main):
    for position in (3, 1, 2):
        main.times([position], start=position)
    line = main.traces()["cpu"]
    assert line["y"] == [1, 2, 3]
    assert line["customdata"] == [f"/runtime/commit/{sha(each)}" for each in (1, 2, 3)]


def test_a_step_is_marked_and_the_band_follows_it(main):
    main.times(main.noisy(1, 20) + main.noisy(2, 20))
    traces = main.traces()
    assert traces["change"]["x"] == [21]
    upper = traces["noise"]["y"][:40]
    assert 1 < upper[19] < 1.05 and 2 < upper[20] < 2.1


def test_hardware_splits_a_history_and_software_is_marked(main):
    main.times([1, 1], cpu="old chip", software={"onnxruntime": "1.27"})
    main.times([1, 1], start=3, cpu="old chip", software={"onnxruntime": "1.28"})
    main.times([5] * 4, cpu="new chip", software={"onnxruntime": "1.28"})
    traces = main.traces()
    assert (traces["cpu (old chip)"]["y"], traces["cpu (new chip)"]["y"]) == ([1] * 4, [5] * 4)
    marked = traces["cpu (old chip): software changed"]
    assert marked["x"] == [3] and "onnxruntime 1.27 → 1.28" in marked["text"][0]
    assert "cpu (new chip): software changed" not in traces


def test_targets_and_the_span_come_from_the_address(main):
    for target in ("a", "b", "c"):
        main.times([1, 2, 3], target=target)
    assert set(main.traces()) == {"a", "b", "c"}
    chosen = main.traces(target=["a", "c"], commits=2)
    assert {name: trace["y"] for name, trace in chosen.items()} == {"a": [2, 3], "c": [2, 3]}


def test_failures_are_marked_also_where_there_is_no_number(main):
    main.times([1])
    main.store(2, [failed("m")])
    for position, result in enumerate([passed("t"), failed("t")], 1):
        main.store(position, [result], suite="unit")
    assert main.traces()["failed"]["x"] == [2]
    assert {name: t["x"] for name, t in main.traces("unit/t").items()} == {
        "passed": [1],
        "failed": [2],
    }


def test_thinning_keeps_a_spike_and_the_file_keeps_everything(main, monkeypatch):
    monkeypatch.setattr(trend_series, "MOST_POINTS", 10)
    values = main.noisy(1.5, 60)
    values[37] = 9
    main.times(values)
    drawn = main.traces()["cpu"]["y"]
    assert len(drawn) <= 10 and 9 in drawn
    rows = list(csv.DictReader(io.StringIO(main.get("trends", case="speed/m", format="csv").text)))
    assert [float(row["latency (s)"]) for row in rows] == values


def test_a_pull_request_is_laid_over_main_and_is_no_part_of_it(main):
    main.gate.upload(benchmarks(m=1), sha("a"), "speed", branch="main")
    main.gate.upload(benchmarks(m=4), sha("b"), "speed", pr=7, base=sha("a"))
    traces = main.traces(trial=Trial.objects.get(pull__number=7).pk)
    assert (traces["default"]["y"], traces["#7 on default"]["y"]) == ([1], [4])


@pytest.mark.parametrize("subject", ["=SUM(A1)", "+1", "-1", "@x", " =1", "\t1"])
def test_a_subject_is_no_formula(main, subject):
    main.commit(1, subject)
    main.times([-1])
    (row,) = csv.DictReader(io.StringIO(main.get("trends", case="speed/m", format="csv").text))
    assert (row["subject"], row["latency (s)"]) == (f"'{subject}", "-1.0")


def test_a_subject_is_no_markup(main):
    main.commit(1, "<a href='x'>%{y}</a>")
    main.times([1])
    assert "<a" not in main.traces()["cpu"]["text"][0]
    assert "<a href='x'>" not in main.get("trends", case="speed/m").text


def test_the_list_opens_with_charts_and_is_searched_by_whole_id(main):
    for position in (1, 2):
        main.store(position, [main.timed(name, 1) for name in ("conv/a", "gemm/b")])
        main.store(position, [main.timed("conv/c", 1)], suite="other")
    assert len(main.figures()) == 2

    def found(query):
        return {each.case.name for each in main.get("trends", q=query).context["entries"]}

    assert found("CONV") == {"conv/a", "conv/c"}
    assert found("speed/conv") == found("speed conv") == {"conv/a"}
    assert found("nothing") == set()


@pytest.mark.parametrize("query", [{}, {"case": "speed/0"}, {"case": "speed/0", "format": "csv"}])
def test_queries_do_not_grow_with_the_history(main, query):
    def count(positions, cases):
        for position in positions:
            main.store(position, [main.timed(str(i), 1) for i in range(cases)], cpu="chip")
        with CaptureQueriesContext(connection) as queries:
            assert main.get("trends", **query).status_code == 200
        return len(queries)

    assert count(range(2), cases=2) == count(range(2, 30), cases=40) <= 20


@pytest.mark.parametrize(
    "query",
    [{"commits": "-4"}, {"commits": "9" * 40}, {"trial": "x"}, {"trial": "9" * 40}]
    + [{key: "\0"} for key in ("metric", "branch", "target", "page", "from", "axis")],
)
def test_a_nonsensical_address_still_gives_a_page(main, query):
    main.times([1, 2])
    assert main.get("trends", case="speed/m", **query).status_code == 200


def test_what_is_absent_or_private_is_not_found(main):
    assert "Nothing has been measured yet" in main.get("trends").text
    assert main.get("trends", case="speed/m").status_code == 404
    main.project.public = False
    main.project.save()
    for path in ("trends", "changes", "compare"):
        assert Client().get(f"/runtime/{path}").status_code == 404


def test_a_bisected_step_rises_at_its_culprit(main):
    main.times(main.noisy(1, 8))
    main.times(main.noisy(2, 4), start=14)
    scanning.catch_up()
    Shift.objects.update(first_bad=main.commit(11), last_good=main.commit(10))
    line = main.traces()["cpu"]
    assert line["line"]["shape"] == "hv"
    assert (line["x"][7:10], line["marker"]["size"][7:10]) == ([8, 11, 14], [6, 0, 6])
    assert line["y"][8] == line["y"][9]


def test_several_cases_share_a_chart_and_a_file(main):
    for position in (1, 2):
        main.store(position, [main.timed("a", position), passed("plain")])
        main.store(position, [main.timed("b", 100)], suite="other")
    cases = ["speed/a", "other/b", "speed/plain", "speed/typo"]
    (figure,) = main.figures(case=cases)
    lines = {each["name"]: each["y"] for each in figure["data"] if "line" in each}
    assert lines == {"speed/a": [1, 2], "other/b": [100, 100]}
    assert figure["layout"]["yaxis"]["type"] == "log"
    page = main.get("trends", case=cases).text
    assert "speed/plain has no latency" in page and "speed/typo" in page
    file = main.get("trends", case=cases[:2], format="csv")
    assert "runtime-speed-a-and-others.csv" in file["Content-Disposition"]
    told = [(row["case"], row["date_of"]) for row in csv.DictReader(io.StringIO(file.text))]
    assert told == [("speed/a", "upload")] * 2 + [("other/b", "upload")] * 2


def test_dates_choose_the_commits_and_can_be_the_axis(main):
    main.times([1, 2, 3, 4])
    for day in (1, 2, 3, 4):
        Commit.objects.filter(position=day).update(committed_at=f"2026-03-0{day}T12:00Z")
    line = main.traces(axis="date", **{"from": "2026-03-02", "to": "2026-03-03"})["cpu"]
    assert (line["x"], line["y"]) == (["2026-03-02 12:00:00", "2026-03-03 12:00:00"], [2, 3])


def test_the_list_tells_a_step_from_noise_and_an_old_value_from_a_new_one(main):
    steady, stepped = main.noisy(1, 12), main.noisy(1, 6) + main.noisy(2, 6)
    for at, values in enumerate(zip(steady, stepped, strict=True)):
        skipped = [CaseResult(case=name, outcome="skipped") for name in ("never", "old")]
        old = [skipped[0], main.timed("old", 1)] if at < 2 else skipped
        main.store(at + 1, [*map(main.timed, ("steady", "stepped"), values), *old])
    entries = main.get("trends").context["entries"]
    assert [(each.case.name, each.age, each.movement) for each in entries] == [
        ("old", 10, ""),
        ("steady", 0, "steady"),
        ("stepped", 0, "+100%"),
    ]
    assert [each.case.name for each in main.get("trends", q="never").context["entries"]] == [
        "never"
    ]


def test_a_series_stays_whole_where_the_copies_cease_to_be_timed_and_no_commit_is_credited(main):
    main.times(main.noisy(4, 20) + main.noisy(5, 10))
    for position, seconds in enumerate(main.noisy(1, 20) + main.noisy(2, 10), 31):
        (latency,) = main.timed("m", seconds).metrics
        whole = latency.model_copy(update={"name": "latency_with_copies", "value": 5})
        main.store(position, [CaseResult(case="m", outcome="passed", metrics=[latency, whole])])
    scanning.catch_up()

    traces = main.traces()
    assert len(traces["cpu"]["y"]) == 60
    assert (traces["method changed"]["x"], traces["change"]["x"]) == ([31], [21, 51])
    assert "timed without the copies" in traces["method changed"]["text"][0]
    shifts = Shift.objects.order_by("first_bad__position")
    assert [(each.first_bad.position, each.fixed_in) for each in shifts] == [(21, None), (51, None)]
