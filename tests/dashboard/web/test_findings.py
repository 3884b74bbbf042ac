"""How a pull request's page shows its findings and waivers."""

import json
import re
from itertools import combinations

import pytest

from dashboard.gate.models import Exemption
from dashboard.projects.models import Role
from dashboard.web import graph_drawing, groups
from tests.dashboard.web.reading import get, link, words
from tests.support.in_process import failed, passed, settle
from tests.support.payloads import benchmarks, junit, sha
from tests.support.scenes import HEAD, OTHER, PULL, WRONG, on_main, propose, state, waiver_forms
from ulpgate.messages.evidence import Evidence, OutputDiff
from ulpgate.messages.located import GraphNode, GraphTensor

PAGE = "/runtime/pull/1"


@pytest.fixture
def maintainer(gate, person):
    return person("maintainer", gate.project, Role.MAINTAINER)


def post(client, action, form):
    response = client.post(f"{PAGE}/{action}", form, follow=True)
    settle()
    return words(response.text)


def twice(gate, **seconds):
    for jitter in (1, 1.0001):
        times = {name: value * jitter for name, value in seconds.items()}
        gate.upload(benchmarks(**times), HEAD, "bench", **PULL)


def costs(seconds, memory):
    metrics = [
        {"name": name, "value": value, "unit": unit, "better": "lower", "gated": True}
        for name, value, unit in (("latency", seconds, "s"), ("memory", memory * 2**20, "B"))
    ]
    return json.dumps({"results": [{"case": "m", "outcome": "passed", "metrics": metrics}]})


def test_a_row_has_the_numbers_of_its_finding(gate):
    on_main(gate, *[benchmarks(m=0.01)] * 11, benchmarks(m=0.0102), suite="bench")
    twice(gate, m=0.013)
    pull = get(gate, PAGE)
    for page in (pull, get(gate, link(pull, r"/case\?"))):
        before, change = re.search(r"from (\S+ ms) to 13.0 ms \((\S+)\)", words(page)).groups()
        own = "" if before == "10.2 ms" else " usual level base itself: 10.2 ms"
        assert f"{before}{own} 13.0 ms {change}" in words(page)


def test_memory_is_called_memory_and_its_row_shows_it(gate):
    on_main(gate, costs(0.02, 100), suite="bench")
    gate.upload(costs(0.019, 200), HEAD, "bench", **PULL)
    pull = get(gate, PAGE)
    assert "takes more memory in 1 bench case" in pull and "slower" not in pull
    assert "100 MiB 200 MiB +100%" in words(pull)
    assert f"Head {HEAD[:7]} measured" in words(get(gate, link(pull, r"/case\?")))


def test_unrelated_slowdowns_are_waived_apart(gate, maintainer):
    on_main(gate, *[benchmarks(gpt=0.02, big=0.01)] * 11, suite="bench")
    twice(gate, gpt=0.023, big=0.09)
    first, _ = waiver_forms(maintainer)
    page = post(maintainer, "waive", first)
    assert state(gate) == "blocked"
    assert "1 finding waived by maintainer" in page and "bench/big latency went from" in page


def test_a_fall_to_zero_is_the_largest_change_and_a_lost_case_can_be_found(gate):
    def sizes(**values):
        return json.dumps({name: {"file-size": {"value": each}} for name, each in values.items()})

    names = [f"b{n:02}" for n in range(23)]
    on_main(gate, sizes(**dict.fromkeys(names, 100)), suite="bench")
    gate.upload(sizes(b00=110, b01=0, b02=100), HEAD, "bench", **PULL)
    address = link(get(gate, PAGE), r"/suite\?")
    assert re.findall(r">(b\d+)<", get(gate, f"{address}&sort=change"))[:2] == ["b01", "b00"]
    assert re.findall(r">(b\d+)<", get(gate, f"{address}&q=+bench/B22+")) == ["b22"]


def test_one_grant_ends_at_once_and_only_once(gate, maintainer):
    gate.upload(junit(**{f"t{n}": OTHER for n in range(31)}), HEAD, **PULL)
    (form,) = waiver_forms(maintainer)
    post(maintainer, "waive", form)
    assert "waived already" in post(maintainer, "waive", form)
    page = words(get(gate, PAGE, maintainer))
    assert "End all 31 now" in page and "and 21 more" in page

    end = {"head": HEAD, "grant": Exemption.objects.first().pk}
    assert "31 waivers have ended" in post(maintainer, "end-waiver", end)
    post(maintainer, "waive", waiver_forms(maintainer)[0])
    assert "Not done: that waiver had ended already" in post(maintainer, "end-waiver", end)
    assert state(gate) == "passed"
    assert gate.project.audit.filter(action__startswith="ended").count() == 1


def test_a_waiver_says_when_it_no_longer_covers_its_case(gate, maintainer):
    gate.upload(junit(a=WRONG), HEAD, **PULL)
    post(maintainer, "waive", waiver_forms(maintainer)[0])
    assert "does not cover" not in get(gate, PAGE)
    gate.upload(junit(a=OTHER), sha("later"), **PULL)
    assert "does not cover its present finding" in get(gate, PAGE)


def test_findings_past_the_last_card_can_be_waived_with_the_rest(gate, maintainer, monkeypatch):
    monkeypatch.setattr(groups, "MAX_GROUPS", 1)
    gate.upload(junit(a=WRONG, b=OTHER), HEAD, **PULL)
    assert "Waive 2 findings" in get(gate, PAGE, maintainer)
    post(maintainer, "waive", waiver_forms(maintainer)[-1])
    assert state(gate) == "passed"


def test_a_finding_its_log_and_its_cause_lead_to_each_other(gate):
    on_main(gate, *(junit(a=each) for each in (None, WRONG, None, WRONG, None)))
    missing = "OSError: libcudnn.so.9: cannot open shared object file"
    gate.upload(junit(a=missing), HEAD, **PULL)
    pull = get(gate, PAGE)
    assert "known to be flaky on main" in pull
    assert "environment" in pull and "in the code under test" not in pull
    log = get(gate, link(pull, r"\d/log"))
    cause = get(gate, link(log, "/cause/"))
    assert link(cause, r"\d/log") == link(pull, r"\d/log")
    for page in (log, cause):
        assert "Attempts" in get(gate, link(page, r"/run/\d+/case/\d+(?=\")"))
    assert WRONG in get(gate, link(get(gate, "/runtime/flaky"), r"\d/log"))


def test_a_half_uploaded_push_that_was_replaced_waits_for_nothing(gate):
    gate.upload(junit(a=None), HEAD, part="1/2", **PULL)
    gate.upload(junit(a=None), sha("later"), **PULL)
    for address in (PAGE, f"{PAGE}?head={HEAD}"):
        page = get(gate, address)
        assert "superseded" in page and "Waiting for" not in page


def test_a_case_page_gives_no_number_that_was_not_measured(new_gate, repo, runner):
    repo.commit({"ulpgate.toml": "[suites.verify]"})
    gate = new_gate(repo=repo)
    propose(gate)
    nans = OutputDiff(name="y", shape=[4], rule="r", passed=False, problem="has 4 NaN", nans=4)
    head = failed("m").model_copy(update={"evidence": Evidence(outputs=[nans])})
    runner.run([head], base=[passed("m", evidence=Evidence(kernels={"Add": 147}))])
    page = words(get(gate, link(get(gate, PAGE), r"/case\?")))
    assert "no element could be compared" in page and "147" not in page


def test_a_graph_with_a_shortcut_is_drawn_with_nothing_on_top_of_anything():
    def node(name, *inputs):
        reads = [GraphTensor(name=n, dtype="float16", shape=[2, None]) for n in inputs]
        return GraphNode(name=name, operator="Add", inputs=reads, outputs=[GraphTensor(name=name)])

    nodes = [node("a", "x"), node("b", "a", "mask"), node("c", "b"), node("d", "c", "x", "a")]
    drawing = graph_drawing.draw(nodes, "c")
    assert [box.title for box in drawing.boxes if box.look == "wrong"] == ["c"]
    assert {box.title for box in drawing.boxes if box.look == "tensor"} == {"x", "mask", "d"}
    assert drawing.boxes[0].lines == ["x", "float16[2×?]"]
    for box in drawing.boxes:
        assert 0 <= box.left <= drawing.width - box.width and box.y + box.height <= drawing.height
    for one, other in combinations(drawing.boxes, 2):
        is_beside = abs(one.x - other.x) > (one.width + other.width) / 2
        assert is_beside or other.y > one.y + one.height
