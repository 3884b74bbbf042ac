import json
from dataclasses import replace

import numpy as np
import pytest
from tokenizers import Tokenizer

from tests.support.graphs import judged, write
from tests.support.quantised import classifier, data, int8
from ulpgate.config.sections import QualitySuite
from ulpgate.judge.to_locate import to_locate
from workers.graph.files import read_graph
from workers.graph.signature import Signature
from workers.models.data_sets import DataSet

MODEL = {"path": "m.onnx", "reference": "fp32.onnx", "data": "d.npz", "task": "classification"}


@pytest.fixture
def change(change):
    classifier(change.base.root / "fp32.onnx")
    data(change.base.root / "d.npz")
    for side in change.workspaces:
        int8(side.root / "m.onnx")
    return change


def verdict_on(change, **keys):
    verdict, results = judged(change, QualitySuite(models=[MODEL | keys]))
    return verdict, results["m"]


@pytest.mark.parametrize("task", ["classification", "embedding"])
@pytest.mark.parametrize("on_base", [int8, classifier, None])
@pytest.mark.parametrize(("scale", "state"), [(1, "passed"), (4, "blocked")])
def test_a_good_int8_passes_and_a_bad_one_blocks(change, task, on_base, scale, state):
    (change.base.root / "m.onnx").unlink()
    if on_base:
        on_base(change.base.root / "m.onnx")
    int8(change.head.root / "m.onnx", w2=scale)
    assert verdict_on(change, task=task)[0].state == state


def test_an_embedding_that_is_no_longer_normalised_blocks(change):
    text = "(float[n, 8] x) => (float[n, 8] y) { y = %s(x) }"
    write(change.base.root / "m.onnx", text % "LpNormalization")
    write(change.head.root / "m.onnx", text % "Identity")
    np.savez(change.base.root / "d.npz", x=np.ones((16, 8), np.float32))
    assert verdict_on(change, task="embedding", reference=None)[0].state == "blocked"


@pytest.mark.parametrize(
    ("scales", "keys", "state"),
    [
        ((1.2, 0.8), {}, "passed"),
        ((1 / 8, 1), {}, "blocked"),
        ((1, 0), {"min_effect": 1}, "blocked"),
        ((1, 0), {"output": "logits"}, "passed"),
    ],
)
def test_a_ruined_output_blocks_though_top1_is_as_it_was(change, scales, keys, state):
    text = """(float[batch, 32] x) => (float[batch, 32] logits, float[batch, 32] boxes) {
        logits = Mul(x, a)  boxes = Mul(x, b) }"""
    x = np.load(change.base.root / "d.npz")["x"][:32]
    np.savez(change.base.root / "d.npz", x=x, labels=x.argmax(1))
    for side, (a, b) in zip(change.workspaces, ((1, 1), scales), strict=True):
        write(side.root / "m.onnx", text, a=np.float32(a), b=np.float32(b))
    verdict, result = verdict_on(change, reference=None, **keys)
    assert (verdict.state, result.metric("top1").value) == (state, 1)


def test_a_result_has_its_figures_and_says_what_it_could_show(change):
    _, result = verdict_on(change)
    scores = result.evidence.scores[0]
    assert (len(scores.values), np.mean(scores.reference)) == (400, 0.9)
    assert result.metric("top1").value == pytest.approx(0.9, abs=0.02)
    assert 0 < result.metric("flips").value < 0.05
    assert "400 examples can show a loss of 0.0" in result.evidence.notes[0]
    assert all("where the reference answered" in words for words in scores.remarks.values())


def test_a_floor_holds_whatever_base_has(change):
    for side, scale in zip(change.workspaces, (1, 1.3), strict=True):
        int8(side.root / "m.onnx", w2=scale)
    assert verdict_on(change, min_effect=20)[0].state == "passed"
    verdict, result = verdict_on(change, min_effect=20, floor=0.97)
    assert (verdict.state, "the floor is 97.0%" in result.cause.line) == ("blocked", True)


def test_a_change_cannot_bring_its_own_data(change):
    int8(change.head.root / "m.onnx", w2=4)
    data(change.head.root / "d.npz", examples=1)
    assert verdict_on(change)[0].state == "blocked"


def by_column(path, x, labels):
    np.savez(path, x=np.asfortranarray(x.astype(np.float64)), labels=labels[:, None].astype(float))


@pytest.mark.parametrize("save", [np.savez_compressed, by_column])
def test_data_as_people_save_it_scores_the_same(change, save):
    alone = replace(change, base=None)
    plain = verdict_on(alone)[1].evidence.scores
    data(change.base.root / "d.npz", save=save)
    assert verdict_on(alone)[1].evidence.scores == plain


def test_a_fixed_batch_size_is_filled_and_the_filling_is_not_scored(change):
    for path in (change.base.root / "m.onnx", change.head.root / "m.onnx"):
        classifier(path, batch=7)
    scores = verdict_on(change)[1].evidence.scores[0]
    assert (len(scores.values), np.mean(scores.values)) == (400, 0.9)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x, labels: {"x": x, "labels": labels[1:]}, "a row an example in each array"),
        (lambda x, labels: {"pixels": x, "labels": labels}, "no array for the input 'x'"),
        (lambda x, labels: {"x": x[:0], "labels": labels[:0]}, "has no examples"),
        (lambda x, labels: {"x": x, "labels": labels + 1}, "a label is 10, and there are 10"),
        (lambda x, labels: {"x": x, "labels": (labels + 5) % 10}, "check the labels"),
        (lambda x, labels: {"x": x, "labels": labels * 0 - 1}, "check the labels"),
        (lambda x, labels: {"x": x, "labels": labels.astype(str)}, "need a class's number"),
    ],
)
def test_data_that_could_show_nothing_is_no_pass(change, spoil, words):
    data(change.base.root / "d.npz", save=lambda path, **it: np.savez(path, **spoil(**it)))
    verdict, result = verdict_on(change)
    assert verdict.state == "undecided"
    assert words in result.cause.line


def test_a_model_that_answers_nan_blocks(change):
    int8(change.head.root / "m.onnx", w4=np.nan)
    assert verdict_on(change)[0].state == "blocked"


@pytest.mark.parametrize("task", ["classification", "embedding"])
def test_one_answer_of_nan_blocks(change, task):
    text = """(float[batch, 32] x) => (float[batch, 32, 1, 1] logits) {
        room = Sub(most, x)  root = Sqrt(room)  nothing = Sub(root, root)  same = Add(x, nothing)
        logits = Unsqueeze(same, axes) }"""
    x = np.load(change.base.root / "d.npz")["x"]
    np.savez(change.base.root / "d.npz", x=x, labels=x.argmax(1))
    for side, most in zip(change.workspaces, (x.max(), np.sort(x, None)[-2]), strict=True):
        write(side.root / "m.onnx", text, most=most, axes=np.array([2, 3]))
    verdict, result = verdict_on(change, task=task, reference=None)
    assert (verdict.state, "NaN to 1 example," in result.cause.line) == ("blocked", True)


def test_an_example_with_a_negative_label_is_passed_over(change):
    def save(path, x, labels):
        np.savez(path, x=x, label=np.where(np.arange(len(x)) < 300, -1, labels))

    data(change.base.root / "d.npz", save=save)
    scores = verdict_on(replace(change, base=None))[1].evidence.scores[0]
    assert (scores.ids[0], len(scores.values), np.mean(scores.reference)) == ("300", 100, 0.9)


SCORER = """def closeness(outputs, reference, examples):
    assert len(examples["labels"]) == len(outputs["logits"])
    return %s"""


@pytest.mark.parametrize(("scale", "state"), [(1, "passed"), (2, "blocked")])
def test_the_teams_scorer_comes_from_the_target_branch(change, scale, state):
    scores = ("-abs(outputs['logits'] - reference['logits']).mean(1)", "examples['labels']")
    for side, score in zip(change.workspaces, scores, strict=True):
        (side.root / "scoring.py").write_text(SCORER % score)
    int8(change.head.root / "m.onnx", w2=scale)
    assert verdict_on(change, task="scoring:closeness")[0].state == state


WORDS = ["one", "two", "three", "four"]
LINES = [" ".join((WORDS * 3)[start % 4 :][: 3 + start % 5]) for start in range(24)]


@pytest.fixture
def language(change):
    """A model that expects each word to be followed by the next, and a tokenizer beside it."""
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    model = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "one"}
    description = {"version": "1.0", "model": model, "pre_tokenizer": {"type": "Whitespace"}}
    for side in change.workspaces:
        Tokenizer.from_str(json.dumps(description)).save(str(side.root / "tokenizer.json"))

    def save(path, sharpness):
        text = """(int64[batch, sequence] input_ids, int64[batch, sequence] attention_mask)
            => (float[batch, sequence, 4] logits) { logits = Gather(table, input_ids) }"""
        write(path, text, table=sharpness * np.roll(np.eye(4, dtype=np.float32), 1, axis=1))

    for name in ("fp32.onnx", "m.onnx"):
        save(change.base.root / name, 3)
    return lambda sharpness: save(change.head.root / "m.onnx", sharpness)


@pytest.mark.parametrize(("sharpness", "state"), [(2.99, "passed"), (2, "blocked")])
def test_a_language_model_is_judged_by_its_perplexity(change, language, sharpness, state):
    language(sharpness)
    (change.base.root / "d.txt").write_text("\n".join(LINES))
    verdict, result = verdict_on(change, data="d.txt", task="language_modelling")
    assert verdict.state == state
    assert result.metric("perplexity").value == pytest.approx(1 + 3 * np.exp(-sharpness), 1e-4)
    assert result.metric("kl").value > 0


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda text: f"{text}\n", None),
        (lambda text: text.replace("two", "deux"), "tokenizer.json now gives other tokens for 23"),
        (lambda text: text[:-1], "tokenizer.json is not a tokenizer.json"),
    ],
)
def test_a_change_answers_for_its_own_tokenizer(change, language, edit, words):
    language(3)
    (change.base.root / "d.txt").write_text("\n".join(LINES))
    own = change.head.root / "tokenizer.json"
    own.write_text(edit(own.read_text()))
    verdict, result = verdict_on(change, data="d.txt", task="language_modelling")
    assert verdict.state == ("blocked" if words else "passed")
    assert words in result.cause.line if words else not result.cause
    assert result.outcome == "error" or not to_locate(verdict)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.txt", ("\r\n".join(LINES) + "\r\n\r\n").encode("utf-16")),
        (
            "d.csv",
            ("Text ,id\r\n" + "".join(f'"{it}",1\r\n' for it in LINES) + ",").encode("utf-8-sig"),
        ),
        ("d.tsv", "\n".join(["text", *LINES]).encode()),
        ("d.jsonl", "\n\n".join(json.dumps({"text": line}) for line in LINES).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_is_read_from_each_kind_of_file(change, language, name, content):
    language(3)
    (change.base.root / name).write_bytes(content)
    _, result = verdict_on(replace(change, base=None), data=name, task="embedding")
    assert result.evidence.scores[0].values == (1,) * len(LINES)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("d.csv", b"line,label\none,1", "example 1: it has no `text`; its fields are line, label"),
        ("d.csv", b'text\n"one\ntwo', "check its quotes"),
        ("d.jsonl", b'{"text": "one", "label": 1}\n{"text": "two"}', "example 2: some examples"),
        ("d.csv", b"text,label\none,good", "its label is 'good'"),
        ("d.jsonl", b'{"text": "one"}\n{"text"', "example 2: not JSON"),
        ("d.txt", b"caf\xe9", "is not UTF-8"),
    ],
)
def test_text_that_cannot_be_read_is_named(change, language, name, content, words):
    language(3)
    (change.base.root / name).write_bytes(content)
    assert words in verdict_on(change, data=name, task="embedding")[1].cause.line


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("d.csv", 'text;label\n"one ""two""";1.0\nthree;-1'),
        ("d.csv", '\nlabels,text\n1,"one ""two"""\n-1,three'),
        ("d.tsv", 'text\tlabel\r\none "two"\t1\r\nthree\t-1'),
        ("d.tsv", '"text"\t"label"\n"one ""two"""\t"1"\n"three"\t"-1"'),
        ("d.jsonl", '{"text": "one \\"two\\"", "label": 1.0}\n{"text": "three", "label": -1}'),
    ],
)
def test_texts_and_labels_as_people_save_them(change, language, name, content):
    root = change.base.root
    (root / name).write_bytes(content.encode())
    signature = Signature(read_graph(root / "m.onnx"))
    (examples,) = DataSet(root / name, signature, lambda: root / "tokenizer.json", 8).batches(4)
    assert examples.columns["text"].tolist() == ['one "two"', "three"]
    assert examples.columns["labels"].tolist() == [1, -1]
