"""What a case's page shows of scores, shapes, overflows and operators."""

import pytest

from tests.dashboard.web.reading import get, link, words
from tests.support.in_process import failed, passed
from tests.support.scenes import propose
from ulpgate.messages.evidence import Evidence, OperatorTime, OutputDiff, Overflow, Scores


@pytest.fixture
def page_of(new_gate, repo, runner):
    def page(head, base):
        repo.commit({"ulpgate.toml": "[suites.verify]"})
        gate = new_gate(repo=repo)
        propose(gate)
        runner.run([head], base=[passed("m", evidence=base)])
        return get(gate, link(get(gate, "/runtime/pull/1"), r"/case\?"))

    return page


def test_scores_stand_beside_bases_with_the_examples_that_flipped(page_of):
    def scores(values, **remarks):
        remarks = {key[1:]: text for key, text in remarks.items()}
        return Evidence(scores=[Scores(metric="top1", values=values, remarks=remarks)])

    head = passed("m", evidence=scores([0] * 30 + [1] * 70, _29="<b>dull</b>"))
    page = page_of(head, scores([1] * 99 + [0], _99="warm"))
    assert "<b>dull" not in page
    assert "Mean 0.990 0.700 30 worse, 1 better 29 1 0 worse <b>dull</b>" in words(page)
    assert "99 0 1 better On base: warm" in words(page)


def test_an_output_is_shown_at_its_worst_shape_beside_base_at_that_shape(page_of):
    def outputs(*used):
        return Evidence(
            outputs=[
                OutputDiff(name="y", inputs=at, shape=[4], rule="r", passed=u < 1, budget_used=u)
                for at, u in zip(("1×16", "2×16"), used, strict=True)
            ]
        )

    head = failed("m").model_copy(update={"evidence": outputs(7, 0.3)})
    page = words(page_of(head, outputs(0.11, 0.22)))
    assert "y on 1×16" in page and "Base 0.11" in page and "2×16" not in page


def test_overflows_are_listed_with_the_nodes_to_keep(page_of):
    square = Overflow(node="/norm/Pow", operator="Pow", value=470_000)
    evidence = Evidence(overflows=[square], to_keep_in_fp32=["/norm/Pow", "/norm/Mean"])
    page = words(page_of(failed("m").model_copy(update={"evidence": evidence}), Evidence()))
    assert "/norm/Pow Pow 470,000 Nodes to keep in fp32 /norm/Pow, /norm/Mean" in page


@pytest.mark.parametrize("has_launch_times", [False, True])
def test_launch_times_are_not_shown_as_the_devices(page_of, has_launch_times):
    times = OperatorTime(operator="Add", base_count=1, head_count=2, base_seconds=1, head_seconds=2)
    evidence = Evidence(operators=[times], has_launch_times=has_launch_times)
    page = words(page_of(failed("m").model_copy(update={"evidence": evidence}), Evidence()))
    assert "Why is it slower?" in page
    assert ("not the device's times" in page) == has_launch_times
