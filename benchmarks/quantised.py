"""The quality suite on real quantised models, with and without a wrong scale.

Usage: python -m benchmarks.quantised EXPORTS [minilm] [sst2] [memory]
EXPORTS is a folder that benchmarks/exports.py has filled.

The sentences are made from the word lists below, and are model-labelled.
"""

import csv
import itertools
import random
import shutil
import sys
import threading
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnx.parser
import psutil
from onnxruntime.quantization import quantize_dynamic

from tests.support.graphs import judged
from ulpgate.config.models import HubFile
from ulpgate.config.sections import AccuracySuite, QualitySuite, Target
from workers.checks.assignment import Assignment
from workers.checks.checker import Checker
from workers.diagnose import locate
from workers.host.workspace import Workspace
from workers.models import hub
from workers.suites.registry import module_for

MINILM = {"hub": "Xenova/all-MiniLM-L6-v2", "revision": "751bff3"}
PARTS = ("plot", "acting", "score", "ending", "dialogue", "camera work", "pacing", "first hour")
WORDS = (
    ("dull", "a mess", "hard to sit through", "clumsy", "not very good", "tiresome", "hollow"),
    ("superb", "a delight", "hard to forget", "graceful", "not bad at all", "gripping", "warm"),
)
# The label is that of `word`.
FRAMES = (
    "The {part} is {word}.",
    "The {other} is {opposite}, but the {part} is {word}, and so is the film.",
    "I expected the {other} to be {opposite}; in fact it is {word}, like the {part}.",
)


def sentences(path, count):
    rows = [
        (frame.format(part=part, other=other, word=word, opposite=opposite), label)
        for frame in FRAMES
        for part, other in itertools.permutations(PARTS, 2)
        for label in (0, 1)
        for word, opposite in itertools.product(WORDS[label], WORDS[1 - label])
    ]
    rows = random.Random(0).sample(list(dict.fromkeys(rows)), count)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])


def change_in(folder):
    base, head = (Workspace(Path(folder, side)) for side in ("base", "head"))
    for side in (base, head):
        side.root.mkdir()
    target = Target(accumulator="fp32", tf32=False)
    return Assignment(target, head, base, base.root, policy_root=base.root)


def with_wrong_scale(source, path, product, factor):
    model = onnx.load(source)
    (node,) = (n for n in model.graph.node if n.op_type == "MatMulInteger" and product in n.name)
    name = node.input[1].replace("_quantized", "_scale")
    scale = next(each for each in model.graph.initializer if each.name == name)
    values = onnx.numpy_helper.to_array(scale) * np.float32(factor)
    scale.CopyFrom(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, path)


def report(what, change, settings):
    verdict, results = judged(change, settings)
    (result,) = results.values()
    figures = ", ".join(f"{m.name} {m.value:.3g}" for m in result.metrics if m.unit != "B")
    node = ""
    if verdict.state == "blocked" and settings.kind == "quality":
        (check,) = module_for(settings).checks(settings, change)
        with Checker(change.head, change) as checker:
            node = locate(check, change, checker.run(check))[0].node
    why = result.cause.summary if result.cause else ""
    print(f"{settings.kind:9}{what:44} {verdict.state:9} {figures}  {node} {why}", flush=True)


def minilm(_, change):
    int8 = hub.fetch(HubFile(**MINILM, file="onnx/model_quantized.onnx"))
    sentences(change.base.root / "d.csv", 64)
    reference, tokenizer = (MINILM | {"file": f} for f in ("onnx/model.onnx", "tokenizer.json"))
    keys = {"reference": reference, "tokenizer": tokenizer, "data": "d.csv", "task": "embedding"}
    suites = QualitySuite(models=[{"path": "m.onnx", **keys}]), AccuracySuite(models=["m.onnx"])
    shutil.copy(int8, change.head.root / "m.onnx")
    report("MiniLM int8, new", change, suites[0])
    shutil.copy(int8, change.base.root / "m.onnx")
    for settings in suites:
        report("MiniLM int8, unchanged", change, settings)
    for product, factor in {
        "layer.1/attention/self/value": 2,
        "layer.2/intermediate": 2,
        "layer.3/output": 4,
        "layer.5/attention/output": 4,
    }.items():
        with_wrong_scale(int8, change.head.root / "m.onnx", product, factor)
        for settings in suites:
            report(f"{product} × {factor}", change, settings)


def sst2(exports, change):
    base, int8 = change.base.root, change.base.root / "int8.onnx"
    sentences(base / "d.csv", 256)
    for side in change.workspaces:
        shutil.copy(exports / "sst2/tokenizer.json", side.root)
    shutil.copy(exports / "sst2/model.onnx", base / "m.onnx")
    quantize_dynamic(base / "m.onnx", int8, per_channel=True, reduce_range=True)
    settings = QualitySuite(models=[{"path": "m.onnx", "data": "d.csv", "task": "classification"}])
    shutil.copy(int8, change.head.root / "m.onnx")
    report("SST-2 int8 in place of fp32", change, settings)
    for product in ("layer.1/ffn/lin1", "layer.3/attention/v_lin"):
        with_wrong_scale(int8, change.head.root / "m.onnx", product, 4)
        report(f"{product} × 4", change, settings)


def memory(_, change):
    """The peak over all processes, on examples of 48 kB each."""
    weights = onnx.numpy_helper.from_array(np.eye(12_288, 10, dtype=np.float32), "w")
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[n, 12288] x) => (float[n, 10] y)'
        "{ y = MatMul(x, w) }"
    )
    model.graph.initializer.append(weights)
    for side in change.workspaces:
        onnx.save(model, side.root / "m.onnx")
    settings = QualitySuite(models=[{"path": "m.onnx", "data": "d.npz", "task": "classification"}])
    for count in (1_000, 10_000):
        x = np.random.default_rng(0).random((count, 12_288), np.float32)
        np.savez(change.base.root / "d.npz", x=x, labels=x[:, :10].argmax(1))
        del x
        peak, finished = [0], threading.Event()
        watcher = threading.Thread(target=watch, args=(peak, finished))
        watcher.start()
        state = judged(change, settings)[0].state
        finished.set()
        watcher.join()
        print(f"{count:6,} examples: {state}, at most {peak[0] / 2**20:.0f} MiB", flush=True)


def watch(peak, finished):
    own = psutil.Process()
    while not finished.wait(0.1):
        processes = psutil.process_iter(["memory_info"])
        family = {own, *own.children(recursive=True)}
        sizes = (each.info["memory_info"] for each in processes if each in family)
        peak[0] = max(peak[0], sum(size.rss for size in sizes if size))


if __name__ == "__main__":
    for part in sys.argv[2:] or ("minilm", "sst2", "memory"):
        with TemporaryDirectory() as scratch:
            run = {"minilm": minilm, "sst2": sst2, "memory": memory}[part]
            run(Path(sys.argv[1]), change_in(scratch))
