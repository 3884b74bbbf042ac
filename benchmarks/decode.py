"""The decode suite on real exports, with and without a fault, and the cost of its loop.

Usage: python -m benchmarks.decode EXPORTS PART...
EXPORTS is a folder that benchmarks/exports.py has filled. A PART is fp32, fp16, q4 or int8 of
SmolLM2; t5 or whisper; speed; slow; or overhead.
"""

import os
import shutil
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from benchmarks.quantised import change_in, watch
from tests.support.decoders import move_positions, swap_keys
from tests.support.graphs import judged
from ulpgate.config.sections import DecodeSuite
from workers.checks.checker import Checker
from workers.diagnose import locate
from workers.graph.decoder import Decoder
from workers.graph.files import read_structure
from workers.graph.operators import all_nodes
from workers.probe import ort
from workers.probe.decoding import STEP, Loop
from workers.runtime.probe_client import plan_of
from workers.runtime.scripts import Script
from workers.suites import decode

CHECKS = DecodeSuite(models=["m.onnx"], contexts=[])
FAULTS = {
    "swapped keys": lambda graph: swap_keys(graph, 7),
    "positions off by one": move_positions,
    "positions restart": lambda graph: move_positions(graph, restart=True),
}
SLOWED = """
import time
from ulpgate_probe.ort import load as plain

def load(path, options):
    run = plain(path, options)

    def slowed(inputs):
        start = time.perf_counter()
        outputs = run(inputs)
        end = start + (time.perf_counter() - start) * %s
        while inputs["input_ids"].shape[1] == 1 and time.perf_counter() < end:
            pass
        return outputs

    return slowed
"""


def report(what, change, settings=CHECKS):
    peak, finished, before = [0], threading.Event(), sum(os.times()[:4])
    watcher = threading.Thread(target=watch, args=(peak, finished))
    watcher.start()
    verdict, results = judged(change, settings)
    finished.set()
    watcher.join()
    cost = f"{sum(os.times()[:4]) - before:.0f} s of CPU, {peak[0] / 2**30:.1f} GiB"
    print(f"{what}: {verdict.state}; {cost}")
    for name, result in results.items():
        figures = ", ".join(f"{m.name} {m.value:.3g}" for m in result.metrics[:3])
        print(f"    {name} {result.outcome}: {figures}")
    for finding in verdict.findings:
        print(f"    {finding.kind}: {finding.summary}")
    sys.stdout.flush()


def in_a_child(function, *arguments):
    """So that a model's weights do not count towards this process's memory."""
    if not (child := os.fork()):
        function(*arguments)
        os._exit(0)
    os.waitpid(child, 0)


def edited(source, path, fault):
    model = onnx.load(source)
    fault(model.graph)
    onnx.save(model, path)


def to_q4(source, path):
    quantiser = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    quantiser.process()
    onnx.save(quantiser.model.model, path)


def smollm2(exports, change, kind):
    source = exports / "smollm2" / ("model.onnx" if kind == "fp32" else f"model_{kind}.onnx")
    if not source.exists():
        convert = to_q4 if kind == "q4" else quantize_dynamic
        in_a_child(convert, source.with_name("model.onnx"), source)
    shutil.copy(source.with_name("tokenizer.json"), change.base.root)
    for side in change.workspaces:
        shutil.copy(source, side.root / "m.onnx")
    return source


def variant(exports, change, kind):
    source, head_alone = smollm2(exports, change, kind), replace(change, base=None)
    report(f"{kind}, with no reference cached, head alone", head_alone)
    report(f"{kind}, base and head", change)
    for name, fault in list(FAULTS.items())[: {"fp32": 3, "fp16": 0}.get(kind, 2)]:
        in_a_child(edited, source, change.head.root / "m.onnx", fault)
        report(f"{kind}, {name}", head_alone)
        if (kind, name) == ("fp32", "swapped keys"):
            (check,) = decode.checks(CHECKS, change)
            with Checker(change.head, change) as checker:
                failure = checker.run(check)
            found, bundle = locate(check, change, failure)
            print(f"    {found.node} in {found.seconds:.0f} s; {len(bundle):,} B {found.notes}")


def seq2seq(exports, change, name):
    def swap_in_cached_branch(graph):
        readers = (n for n in all_nodes(graph) if "past_key_values.2.decoder.key" in n.input)
        node = next(each for each in readers if each.op_type == "Concat")
        node.input[:] = node.input[::-1]

    merged = "decoder_model_merged.onnx"
    for side in change.workspaces:
        for file in (merged, "encoder_model.onnx", "tokenizer.json"):
            if (exports / name / file).exists():
                shutil.copy(exports / name / file, side.root)
    settings, head_alone = DecodeSuite(models=[merged], contexts=[]), replace(change, base=None)
    report(name, head_alone, settings)
    in_a_child(edited, exports / name / merged, change.head.root / merged, swap_in_cached_branch)
    only = replace(head_alone, only=frozenset(["decoder_model_merged"]))
    report(f"{name}, swapped keys in the cached branch", only, settings)


def speed(exports, change, _):
    smollm2(exports, change, "fp32")
    for case in ("m/context_32", "m/context_256"):
        report(case, replace(change, only=frozenset([case])), DecodeSuite(models=["m.onnx"]))


def slow(_, change, __):
    for side, factor in ((change.base, 1), (change.head, 1.1)):
        (side.root / "adapter.py").write_text(SLOWED % factor)
    target = change.target.model_copy(update={"runtime": "adapter:load"})
    change = replace(change, target=target, only=frozenset(["distilgpt2_fp32/context_32"]))
    report("steps 10% slower", change, DecodeSuite(models=["distilgpt2_fp32"]))


def overhead(exports, *_):
    file, steps = exports / "smollm2/model.onnx", 8
    decoder, model = Decoder.of(read_structure(file).graph), ort.load(str(file), {"threads": 1})
    feeds = Script(np.arange(32 + steps)[None], 32).by_step(decoder)
    loop, pasts = Loop(model, feeds, plan_of(decoder)), [it.input.name for it in decoder.caches]
    loop.prefill()

    def plain():
        cache = loop.filled
        for feed in feeds[1:]:
            cache = dict(zip(pasts, model.session.run(None, feed | cache)[1:], strict=True))

    def cost(function):
        start = time.perf_counter()
        function()
        return (time.perf_counter() - start) / steps

    def ours():
        return sum(loop.call(STEP, number).seconds for number in range(steps)) / steps

    pairs = [(cost(plain), ours()) for _ in range(20)]
    ratio = median(timed / theirs for theirs, timed in pairs)
    print(f"a plain step: {median(it for it, _ in pairs) * 1000:.1f} ms; ours: {ratio - 1:+.1%}")


PARTS = {"t5": seq2seq, "whisper": seq2seq, "speed": speed, "slow": slow, "overhead": overhead}

if __name__ == "__main__":
    for part in sys.argv[2:]:
        with TemporaryDirectory() as scratch:
            PARTS.get(part, variant)(Path(sys.argv[1]), change_in(scratch), part)
