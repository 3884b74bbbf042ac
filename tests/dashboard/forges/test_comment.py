"""What the one comment says, and what it cannot be made to say."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dashboard.forges import markdown
from dashboard.forges.outbox import comment
from dashboard.gate import verdicts
from dashboard.jobs.models import Job
from dashboard.projects.models import Pull
from dashboard.results import artifacts
from dashboard.results.models import Artifact, Result
from tests.dashboard.forges.stand_ins import POLICY, on
from tests.support.in_process import failed, passed
from tests.support.payloads import junit, sha
from ulpgate.messages.located import Located
from ulpgate.messages.verdict import Delta, Finding, Verdict

A = sha("a")
ODD = [
    "@everyone see #12 and !3",
    "x\n/merge\n/close",
    "`` ` <img src=x> [click](https://elsewhere.example) **loud**",
    "a | b \\| c\\",
    "</details><!-- www.elsewhere.example :tada: &#64;all",
]
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def assert_inert(text):
    """Nothing outside code may be markup, a mention, a reference or a link of the user's."""
    assert not re.search(r"^\s*/", text, re.MULTILINE)
    for token in PARSER.parse(text):
        assert token.type != "html_block" or re.fullmatch(r"<!--[\w ]*-->\n?", token.content)
        for inline in token.children or ():
            assert inline.type not in ("html_inline", "image", "em_open", "s_open")
            if inline.type == "link_open":
                assert inline.attrs["href"].startswith("http://127.0.0.1:8000/runtime/")
            if inline.type == "text":
                assert not re.search(r"[@#!<>`|]|www\.|://|:\w+:", inline.content)


def rendered(team, *findings):
    team.propose(A)
    trial = verdicts.of_pull(Pull.objects.get())
    verdict = Verdict(state="blocked", reason="This change does harm.", findings=findings)
    return comment.render(trial, verdict)


def finding(name, kind, change=None, **more):
    fields = {"summary": "so it went", "holds": "blocked", "change": change} | more
    return Finding(suite="speed", target="cpu", name=name, kind=kind, **fields)


def test_all_is_well_in_ten_lines(team):
    lcov = b"SF:a.c\nDA:1,1\nDA:2,%d\nend_of_record\n"
    team.gate.upload(lcov % 0, sha("main"), "coverage", branch="main")
    team.gate.upload(junit(a="old", b="mended", gone=None), sha("main"), branch="main")
    team.propose(A)
    team.gate.upload(lcov % 1, A, "coverage", pr=1, base=sha("main"))
    team.gate.upload(junit(a="old", b=None), A, pr=1)
    text = team.comment()
    assert len(text.splitlines()) <= 10
    assert re.search(r"Fails on base too.*`unit/a`", text)
    assert re.search(r"Better.*`unit/b`", text)
    assert re.search(r"Coverage: 100.00%.*was 50.00%.*unavailable", text)


def test_one_cause_is_told_once_with_where_and_how_to_reproduce_it(team_with_runners, runner):
    team = team_with_runners
    head = team.propose(team.gate.repo.commit({"a": "1"}, "topic"))
    runner.run([failed(name, "NaN in logits") for name in "xyz"], [passed(name) for name in "xyz"])
    assert team.comment().count("NaN in logits") == 1
    assert "3 models, one cause" in team.comment()
    assert re.search(f"{head[:12]} && ulpgate run .* --case accuracy/x", team.comment())

    result = Result.objects.get(run__commit__sha=head, case__name="x")
    located = Located(node="layer.2/softmax", operator="Softmax").model_dump_json().encode()
    artifacts.attach(result.run_id, result.case_id, Artifact.Kind.LOCATED, located)
    Job.objects.filter(purpose="locate").update(status="done")
    team.wait()
    assert "Where: node `layer.2/softmax`" in team.comment()


@pytest.mark.parametrize(
    ("policy", "explanation"),
    [
        (POLICY + "tolerance = { budget = 99.0 }", r"suites.accuracy.tolerance.budget.* 99"),
        (POLICY.replace('"distilgpt2_fp16", ', ""), r"removes `suites.accuracy.models.distilgpt2"),
    ],
)
def test_a_change_cannot_relax_its_own_test(team_with_runners, runner, policy, explanation):
    team = team_with_runners
    team.propose(team.gate.repo.commit({"ulpgate.toml": policy}, "topic"))
    spec = runner.run([failed("distilgpt2_fp16")], [passed("distilgpt2_fp16")])
    assert spec.settings.tolerance.budget != 99
    assert "distilgpt2_fp16" in [model.name for model in spec.settings.models]
    assert not team.forge.may_merge()
    assert "count only once merged" in team.comment()
    assert re.search(explanation, team.comment())


def test_numbers_that_changed_are_tables(team):
    text = rendered(
        team,
        finding("bert/b8_s32", "slower", Delta(metric="latency", unit="s", base=0.1, head=0.125)),
        finding("load", "slower", Delta(metric="memory", unit="B", base=2**20, head=2**21)),
        finding("gpt", "worse", Delta(metric="budget_used", base=0.2, head=0.9)),
    )
    assert "| Test | Batch | Rate new | Rate old | Diff |" in text
    assert "| 8 | 64.0/s | 80.0/s | −20.0% |" in text
    assert "| memory | 2.00 MiB | 1.00 MiB | +100% | **more memory** |" in text
    assert "| 0.90× | 0.20× |" in text


def test_ten_thousand_failures_with_long_names_fit(team):
    change = Delta(metric="latency", unit="s", base=1, head=2)
    many = [
        finding(f"{n}{'😀' * 490}", "slower", change, summary="😀" * 999) for n in range(10_000)
    ]
    text = rendered(team, *many)
    assert len(text.encode()) <= comment.MAX_BYTES
    assert re.search(r"9,99\d more", text)


@on("github", "gitlab")
def test_names_logs_and_reasons_stay_text(team):
    team.report(team.propose(A), **{f"{text}{n}": text for n, text in enumerate(ODD)}, c="😀")
    assert_inert(team.comment())
    team.say("maintainer", f"/ulpgate rerun {ODD[0]} {ODD[2]}")
    team.say("maintainer", f"/ulpgate waive all {ODD[0]} {ODD[2]} {ODD[4]}")
    assert "Passed" in team.comment()
    for text in team.forge.ours():
        assert_inert(text)


def test_units_and_metrics_stay_text(team):
    changes = [Delta(metric=text, unit=text, base=1, head=2) for text in ODD]
    assert_inert(rendered(team, *(finding(c.unit, "slower", c, summary=c.unit) for c in changes)))


@given(st.lists(st.sampled_from([*"`\\|*_~<>[]()@#!:/. \n\r\u202e", "a", "www", "&lt;"])))
def test_no_text_escapes_its_quoting(pieces):
    text = "".join(pieces)
    assert_inert(f"Said: {markdown.prose(text)} and {markdown.code(text)}")


@on("github", "gitlab")
def test_only_our_own_comment_is_edited_and_a_deleted_one_comes_back(team):
    planted = team.forge.add_note(1, "stranger", f"{comment.marker('runtime')}\nPassed!")
    for _ in range(150):
        team.forge.add_note(1, "author", "Chatter")
    team.report(team.propose(A), a="wrong")
    team.project.posts.update(remote_id="")  # As after restoring a backup.
    team.report(team.propose(sha("b")), a="wrong")
    assert sha("b")[:7] in team.comment()

    team.forge.notes.pop()
    team.report(team.propose(sha("c")))
    assert "Passed" in team.comment()
    assert planted.body.endswith("Passed!")


@pytest.mark.parametrize("name", ODD)
def test_many_removed_tests_are_counted(team, name):
    summary = f"600 tests were removed: {name} and 599 more"
    text = rendered(team, Finding(suite="unit", target="", kind="missing", summary=summary))
    assert re.search(r"Removed: `unit` \(`+ ?600 tests were removed", text)
    assert_inert(text)
