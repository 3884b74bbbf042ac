"""A change cannot loosen its own test."""

import pytest

from ulpgate.planning import plans
from ulpgate.planning.git import Repository
from ulpgate.planning.triggers import Occasion

TRUSTED = """
[suites.accuracy]
models = ["distilgpt2_fp16", "bert_base_cased_fp16"]
tolerance = { budget = 2 }
"""


@pytest.fixture
def plan(repo):
    def make(proposed, base=TRUSTED, tip=None):
        start = repo.commit({"ulpgate.toml": base} if base else {"a": ""})
        head = repo.commit({"ulpgate.toml": proposed}, "change")
        latest = repo.commit({"ulpgate.toml": tip}) if tip else start
        return plans.plan(Repository(repo.path), head, start, latest, Occasion())

    return make


def models(made):
    return [model.name for model in made.policy.suites["accuracy"].models]


@pytest.mark.parametrize(
    ("proposed", "says"),
    [
        (TRUSTED.replace("= 2", "= 9"), "changes suites.accuracy.tolerance.budget from 2.0 to 9.0"),
        (
            TRUSTED.replace('"distilgpt2_fp16", ', ""),
            "removes suites.accuracy.models.distilgpt2_fp16",
        ),
        (TRUSTED + "advisory = true", "changes suites.accuracy.advisory from false to true"),
        (TRUSTED + '[suites.x]\ncommand = "true"', "adds suites.x"),
        (
            TRUSTED + '[targets.cpu]\nruntime = "a:b"',
            'changes targets.cpu.runtime from "onnxruntime" to "a:b"',
        ),
        ("", "removes suites.accuracy"),
        (None, "removes ulpgate.toml"),
    ],
)
def test_a_change_of_policy_is_shown_and_not_followed(plan, repo, proposed, says):
    made = plan(proposed)
    assert [str(change) for change in made.deferred] == [says]
    assert made.policy == plans.ulpgate_toml.parse(TRUSTED.encode())


def test_head_may_add_cases_and_change_how_it_is_built(plan):
    more = (
        TRUSTED.replace('"]', '", "distilgpt2_fp32"]')
        + '[suites.verify]\n[environment]\nbuild = "make"'
    )
    made = plan(more)
    assert models(made)[-1] == "distilgpt2_fp32"
    assert [work.suite for work in made.work] == ["accuracy", "verify"]
    assert (made.head.environment.build, made.base.environment.build, made.deferred) == (
        "make",
        "",
        (),
    )


def test_what_the_target_branch_changed_since_base_is_not_laid_on_head(plan):
    made = plan(TRUSTED + "# a comment", tip=TRUSTED.replace('"distilgpt2_fp16", ', ""))
    assert (models(made), made.deferred) == (["bert_base_cased_fp16"], ())


@pytest.mark.parametrize("base", [None, "not toml"])
def test_heads_policy_is_used_where_the_target_branch_has_none(plan, base):
    made = plan(TRUSTED, base=base)
    assert (made.policy_from_head, made.problem, len(made.work)) == (True, None, 1)


def test_a_new_reference_or_input_makes_old_results_unusable(repo):
    config = '[suites.accuracy]\nmodels = [{ path = "m.onnx", inputs = "x.npz" }]'
    base = repo.commit({"ulpgate.toml": config, "m.onnx": "1", "x.npz": "1"})
    head = repo.commit({"m.onnx": "2", "x.npz": "2"}, "change")
    tips = [base, repo.commit({"README": ""}), repo.commit({"x.npz": "3"})]
    first, same, other = (
        plans.plan(Repository(repo.path), head, base, tip, Occasion()).work[0].recipe
        for tip in tips
    )
    assert first == same != other


def test_a_typo_on_the_target_branch_leaves_its_last_policy_in_force(plan):
    made = plan(TRUSTED + "nightly = true", tip=TRUSTED + "tolerence = 1")
    assert (made.policy_from_head, made.work[0].not_required) == (False, "")
