"""lm-evaluation-harness: its results, its samples and its printed table."""

import json
import math

import pytest

from tests.ulpgate.importers.examples import LM_EVAL_TABLE
from tests.ulpgate.judge.test_judge import outcome, suite
from ulpgate import importers
from ulpgate.config.sections import UploadSuite
from ulpgate.errors import InputError

STAMP = "2026-05-04T10-11-12.131415"


def run(tasks, metric="acc", figures=None, stamp=STAMP, **report):
    """The files of one run, from each task's list of scores."""
    figures = figures or {task: sum(scores) / len(scores) for task, scores in tasks.items()}
    results = {
        task: {"alias": task, "sample_len": 9, f"{metric},none": x, f"{metric}_stderr,none": "N/A"}
        for task, x in figures.items()
    }
    files = {f"out/results_{stamp}.json": json.dumps({"results": results, **report})}
    for task, scores in tasks.items():
        samples = (
            {"doc_id": n, "doc_hash": "ab", "filter": "none", "metrics": [metric], metric: score}
            for n, score in enumerate(scores)
        )
        files[f"out/samples_{task}_{stamp}.jsonl"] = "\n".join(map(json.dumps, samples))
    return [(name, text.encode()) for name, text in files.items()]


def verdict(head, base):
    head, base = (list(importers.read(files).results) for files in (head, base))
    return outcome(suite(head, base, settings=UploadSuite()))


def answers(wrong, first=0, examples=1000):
    return [float(not first <= n < first + wrong) for n in range(examples)]


def judged(upload):
    return {
        (result.case, metric.name): (metric.value, metric.better)
        for result in upload.results
        for metric in result.metrics
        if metric.gated
    }


def test_a_small_loss_blocks_when_it_is_all_one_way():
    assert verdict(run({"quiz": answers(310)}), run({"quiz": answers(300)})) == (
        "blocked",
        ["worse"],
    )


def test_a_like_loss_passes_when_as_many_answers_turn_each_way():
    head = run({"quiz": answers(310, first=100)})
    assert verdict(head, run({"quiz": answers(300)})) == ("passed", [])


def test_head_cannot_pass_by_leaving_out_its_samples_or_its_wrong_answers():
    base = run({"quiz": answers(300)})
    assert verdict(run({"quiz": answers(310)})[:1], base) == ("blocked", ["missing"])
    assert verdict(run({"quiz": answers(0, examples=300)}), base)[0] == "undecided"


def test_head_cannot_turn_round_which_way_is_better():
    head = run({"quiz": answers(400)}, higher_is_better={"quiz": {"acc": False}})
    assert verdict(head, run({"quiz": answers(300)}))[0] == "blocked"


def test_a_figure_that_is_not_its_samples_mean_is_judged_too():
    head = run({"quiz": answers(300)}, figures={"quiz": 0.4})
    assert verdict(head, run({"quiz": answers(300)}))[0] == "blocked"


def test_without_samples_the_figures_are_judged():
    head, base = (run({"quiz": answers(wrong)})[:1] for wrong in (400, 300))
    assert verdict(head, base) == ("blocked", ["worse"])
    assert "--log_samples" in importers.read(head).notes[0]


def test_perplexity_is_paired_by_each_documents_likelihood():
    def prose(per_word):
        pairs = [[-per_word * words, words] for words in range(50, 80)]
        return run({"prose": pairs}, "word_perplexity", {"prose": math.exp(per_word)})

    assert verdict(prose(2.05), prose(2)) == ("blocked", ["worse"])
    assert verdict(prose(2.001), prose(2)) == ("passed", [])


def test_a_group_is_judged_whole():
    def exams(wrong):
        tasks = {f"exam_{n}": answers(wrong, examples=100) for n in range(5)}
        figures = dict.fromkeys([*tasks, "exams"], 1 - wrong / 100)
        return run(tasks, figures=figures, group_subtasks={"exams": list(tasks)})

    assert judged(importers.read(exams(10))) == {("exams", "acc"): (0.9, "higher")}
    assert verdict(exams(12), exams(10)) == ("blocked", ["worse"])


def test_samples_alone_give_their_mean():
    assert judged(importers.read(run({"quiz": [1, 0, 1, 1]})[1:])) == {
        ("quiz", "acc"): (0.75, "higher")
    }


def test_an_old_run_beside_the_new_one_is_refused():
    old = run({"quiz": answers(0)}, stamp="2026-05-03T10-11-12.131415")
    with pytest.raises(InputError, match="two runs of 'quiz'"):
        importers.read([*old, *run({"quiz": answers(500)})])


def test_results_from_before_filters(read):
    figures = {"ppl": 9.5, "ppl_stderr": 0.1, "acc": 0.5, "acc_stderr": 0.01}
    assert judged(read({"results": {"cloze": figures}})) == {
        ("cloze", "ppl"): (9.5, "lower"),
        ("cloze", "acc"): (0.5, "higher"),
    }


def test_the_printed_table(read):
    upload = read(LM_EVAL_TABLE)
    assert judged(upload) == {
        ("exams", "acc"): (0.55, "higher"),
        ("sums", "exact_match,loose"): (0.71, "higher"),
        ("sums", "exact_match,strict-match"): (0.7, "higher"),
        ("prose", "perplexity"): (12.5, "lower"),
    }
    assert "exams/stem/algebra" in [result.case for result in upload.results]
    assert read(LM_EVAL_TABLE * 2).results[-1].case == "prose#2"
    assert judged(read(LM_EVAL_TABLE.replace("perplexity", "odd")))["prose", "odd"][1] == "lower"


def test_the_table_of_groups_alone(read):
    groups = LM_EVAL_TABLE.rpartition("\n\n")[2]
    assert judged(read(groups)) == {("exams", "acc"): (0.55, "higher")}


def test_a_float32_is_written_as_text(read):
    figures = {"alias": "2024", "acc,none": "0.5", "acc_stderr,none": "N/A"}
    (result,) = read({"results": {"quiz": figures}}).results
    assert [(metric.name, metric.value) for metric in result.metrics] == [("acc", 0.5)]


def test_a_sample_that_lacks_a_score_it_lists_is_refused(read):
    with pytest.raises(InputError, match="doc_id 0 lists 'acc'"):
        read({"doc_id": 0, "doc_hash": "ab", "metrics": ["acc"]})
