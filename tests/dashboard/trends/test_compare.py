"""Any two commits are judged as a pull request would be."""

import pytest

from tests.support.in_process import failed, passed
from tests.support.payloads import pull_request, sha
from ulpgate.messages.evidence import Comparison, Evidence
from ulpgate.messages.results import Metric


def kinds(response):
    return {each.case: each.kind for each in response.context["verdict"].findings}


def rows(response):
    return [row for cases in response.context["sections"].values() for row in cases]


def diff(response):
    ((latency, _),) = rows(response)[0].lines
    return latency.delta.fraction


def test_either_order_and_any_distance(main):
    for position, result in enumerate((passed, passed, failed), 1):
        main.store(position, [result("t")], suite="unit")
    assert kinds(main.get("compare", base=sha(1), head=sha(3))) == {"unit/t": "broken"}
    assert kinds(main.get("compare", base="main", head=sha(1)[:8].upper())) == {"unit/t": "fixed"}
    assert kinds(main.get("compare", base=sha(3), head=sha(3))) == {"unit/t": "existing"}


def test_a_benchmark_is_judged_by_bases_history(main):
    main.times([*main.noisy(1, 20), 1.5])
    response = main.get("compare", base=sha(20), head=sha(21))
    assert kinds(response) == {"speed/m": "suspect"}
    assert diff(response) == pytest.approx(0.5, abs=0.03)


def test_findings_come_first_and_the_rest_is_paged(main, django_assert_max_num_queries):
    many = [passed(f"a{i:03}") for i in range(150)]
    main.store(1, [*many, passed("z")], suite="unit")
    main.store(2, [*many, failed("z")], suite="unit")
    pair = {"base": sha(1), "head": sha(2)}
    with django_assert_max_num_queries(28):
        first = rows(main.get("compare", **pair))
    assert (len(first), first[0].name) == (100, "z")
    assert len(rows(main.get("compare", **pair, page=2))) == 51
    assert [row.name for row in rows(main.get("compare", **pair, q="UNIT/a149"))] == ["a149"]


def test_a_search_judges_nothing_again_and_a_new_result_does(main):
    main.times([*main.noisy(1, 20), 1.5])
    pair = {"base": sha(20), "head": sha(21)}
    first = main.get("compare", **pair)
    assert main.get("compare", **pair, q="m").context["verdict"] is first.context["verdict"]
    main.times([1.0, 1.6] * 8, start=4)  # Only the history changes, and shows this to be noise.
    assert (kinds(first), kinds(main.get("compare", **pair))) == ({"speed/m": "suspect"}, {})
    main.store(21, [failed("m")])
    assert kinds(main.get("compare", **pair)) == {"speed/m": "broken"}


def test_the_same_hardware_is_chosen_and_other_hardware_is_said(main):
    main.times([1, 1], cpu="one chip")
    main.times([9, 9], start=2, cpu="another chip")
    assert diff(main.get("compare", base=sha(1), head=sha(2))) == 0
    response = main.get("compare", base=sha(1), head=sha(3))
    assert "different hardware" in response.text
    assert response.context["verdict"].state == "passed"


def test_a_pairing_counts_only_against_the_base_it_was_measured_with(new_gate, repo, runner):
    base = repo.commit({"ulpgate.toml": '[suites.performance]\nmodels = ["distilgpt2_fp16"]\n'})
    gate, heads = new_gate(repo=repo), [repo.commit({"a": n}, f"branch-{n}") for n in "12"]
    loss = Comparison(
        metric="latency",
        base=1,
        head=2,
        ratio=2,
        low=1.9,
        high=2.1,
        detectable=0.02,
        confirmed=True,
    )
    for number, head in enumerate(heads, 1):
        gate.hook(pull_request(number, head))
        slow = passed("m", evidence=Evidence(samples=[2], comparisons=[loss]))
        runner.run([slow], base=[passed("m", evidence=Evidence(samples=[1]))])

    def compare(base, head):
        return gate.client.get("/runtime/compare", {"base": base, "head": head})

    assert kinds(compare(base, heads[0])) == {"performance/m": "slower"}
    assert kinds(compare(*heads)) == {}
    assert "not timed side by side" in compare(*heads).text


def test_what_cannot_be_compared_is_said(main):
    main.times([1])
    main.commit(2)
    assert main.get("compare").status_code == 200
    assert "no suite in common" in main.get("compare", base=sha(1), head=sha(2)).text
    for name in (sha(9), "%", "\0"):
        response = main.get("compare", base=name, head=sha(1))
        assert (response.status_code, "No commit here" in response.text) == (404, True)


def measured(**values):
    units = {"latency": ("s", "lower"), "peak_memory": ("B", "lower"), "rate": ("/s", "higher")}
    metrics = [
        Metric(name=name, value=value, unit=units[name][0], better=units[name][1])
        for name, value in values.items()
    ]
    return [passed("resnet50", metrics=metrics)]


@pytest.mark.parametrize(
    ("head", "says"),
    [
        ({"peak_memory": 700}, "peak memory of speed/resnet50 (+40.0%)"),
        ({"rate": 10.6}, "rate of speed/resnet50 (−60.0%)"),
        ({"latency": 1.02, "rate": 40}, "No worse than base"),
    ],
)
def test_the_heading_owns_to_a_loss_in_any_metric(main, head, says):
    base = {"latency": 1, "peak_memory": 500, "rate": 26.5}
    main.store(1, measured(**base))
    main.store(2, measured(**base | head))
    response = main.get("compare", base=sha(1), head=sha(2), q="speed RESNET")
    assert says in response.text
    assert ("No worse than base" in response.text) == (says == "No worse than base")
    assert [line.delta.metric for line, _ in rows(response)[0].lines] == list(base)


def test_coverage_is_compared(gate):
    for name, hits in (("a", 1), ("b", 0)):
        lcov = f"SF:a.c\nDA:1,1\nDA:2,{hits}\nend_of_record\n"
        gate.upload(lcov, sha(name), "cov", branch="main")
    page = gate.client.get("/runtime/compare", {"base": sha("a"), "head": sha("b")}).text
    assert "coverage of cov (100.0% to 50.0%)" in page and "50.00%" in page


def test_a_loss_that_only_a_second_run_would_settle_is_still_called_worse(main):
    main.times([1, 10])
    banner = main.get("compare", base=sha(1), head=sha(2)).context["banner"]
    assert banner.title == "Some numbers are worse than base's"
    assert "latency of speed/m (+900%)" in banner.reason and "No answer" not in banner.reason
