"""Measures the performance suite on a GPU, against a plain loop with its tensors on the device.

python -m benchmarks.device                     our latency beside the plain loop's
python -m benchmarks.device --runs 30           identical builds
python -m benchmarks.device --runs 10 --extra 5 head gives the device 5% more work
"""

import argparse
import math
import time
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import onnx
import onnx.parser

from benchmarks.paired import word_for
from ulpgate.config.catalogue import known_model
from ulpgate.config.sections import PerformanceSuite, Target
from workers.checks.assignment import Assignment
from workers.host.sandbox import self_test
from workers.host.sandbox.rules import Sandbox
from workers.host.workspace import Workspace
from workers.models import catalogue
from workers.models.inputs import text_of_shape
from workers.probe import ort
from workers.runtime.probe_client import ProbeClient
from workers.suites import performance
from workers.suites.performance.timings import COMPILE_TIME

# Both sides load the second model, so that only its work sets them apart.
WITH_EXTRA = """
from ulpgate_probe import ort

class load(ort.Session):
    def __init__(self, path, options):
        super().__init__(path, options)
        self.extra = ort.Session("extra.onnx", options).session
        self.bound = self.extra.io_binding()
        self.bound.bind_cpu_input("x", ort.np.ones(({rows}, 1024), "f"))
        self.bound.bind_output("y", ort.DEVICES[self.provider])
        self.extra.run_with_iobinding(self.bound)

    def more(self):
        if {is_slower}:
            self.extra.run_with_iobinding(self.bound)

    def __call__(self, inputs):
        self.more()
        return super().__call__(inputs)

    def _launch(self, binding):
        super()._launch(binding)
        self.more()
"""
PRODUCT = """<ir_version: 8, opset_import: ["": 17]>
product (float[rows, 1024] x) => (float[rows, 1024] y) { y = MatMul(x, w) }"""


def plain_loop(model, inputs, provider, repeats):
    """Seconds a run: of many that are queued at once, and of each waited for by reading a byte."""
    session = ort.Session(str(model), {"provider": provider})
    binding, times = session.session.io_binding(), {"queued": [], "waited": []}
    for name, value in inputs.items():
        binding.bind_cpu_input(name, value)
    for name in session.names:
        binding.bind_output(name, ort.DEVICES[provider])
    for _ in range(5):
        for name, runs_between_waits in (("queued", repeats), ("waited", 1)):
            start = time.perf_counter()
            for run in range(1, repeats + 1):
                session.session.run_with_iobinding(binding)
                if run % runs_between_waits == 0:
                    session._wait(binding)
            times[name].append((time.perf_counter() - start) / repeats)
    return {name: median(each) for name, each in times.items()}


def rows_that_take(seconds, model, args):
    """How many rows the extra product needs, to keep the device busy for so long."""
    rows = 16
    for _ in range(6):
        inputs = {"x": np.ones((rows, 1024), "f")}
        took = plain_loop(model, inputs, args.provider, args.repeats)["queued"]
        rows = max(round(rows * seconds / took), 1)
    print(f"The extra work: {took * 1e3:.3f} ms, for a goal of {seconds * 1e3:.3f}")
    return inputs["x"].shape[0]


def timed_job(settings, assignment):
    """Head's result, the job's seconds, and those spent in the runtime's loads and runs."""
    inside, ask = [], ProbeClient._ask

    def counting(probe, step, **arguments):
        reply = ask(probe, step, **arguments)
        calls = [reply["first"]] if "first" in reply else reply.get("calls", [])
        if probe.target == assignment.target:  # The reference's time is ours.
            inside.extend([reply.get("seconds", 0), *(elapsed for _, elapsed, _ in calls)])
        return reply

    began = time.monotonic()
    with patch.object(ProbeClient, "_ask", counting):
        results = [result for _, result in performance.run(settings, assignment)]
    for result in results:
        if result.cause:
            raise SystemExit(f"{result.log}\n{result.cause.summary}")
    return result, time.monotonic() - began, sum(inside)


def assignment_in(folder, args, extra_seconds):
    extra = onnx.parser.parse_model(PRODUCT)
    extra.graph.initializer.append(onnx.numpy_helper.from_array(np.eye(1024, dtype="f"), "w"))
    base, head = (Workspace(folder / name) for name in ("base", "head"))
    for side in (base, head):
        side.root.mkdir()
        onnx.save(extra, side.root / "extra.onnx")
    if not extra_seconds:
        return Assignment(Target(provider=args.provider), head, base)
    rows = rows_that_take(extra_seconds, head.root / "extra.onnx", args)
    for side in (base, head):
        (side.root / "adapter.py").write_text(WITH_EXTRA.format(rows=rows, is_slower=side is head))
    return Assignment(Target(provider=args.provider, runtime="adapter:load"), head, base)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--provider", default="webgpu")
    parser.add_argument("--model", default="seeded_distilgpt2_fp16")
    parser.add_argument("--shape", type=int, nargs=2, default=(8, 128))
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=20, help="runs in each plain loop")
    parser.add_argument("--extra", type=float, default=0, help="head's extra work, in percent")
    parser.add_argument("--seconds", type=float, default=20, help="the time budget of a run")
    parser.add_argument("--minutes", type=float, default=math.inf, help="end by then, runs or not")
    parser.add_argument("--sandbox", action="store_true", help="confine the timed processes")
    args = parser.parse_args()
    if args.sandbox:
        self_test.enable(Sandbox.from_variables())
    deadline = time.monotonic() + 60 * args.minutes

    variant, (batch, sequence) = known_model(args.model), args.shape
    inputs = text_of_shape(variant, batch, sequence)
    plain = plain_loop(catalogue.build(variant), inputs, args.provider, args.repeats)
    print("A plain loop:", *(f"{name} {it * 1e3:.2f} ms" for name, it in plain.items()))
    settings = PerformanceSuite(
        models=[args.model], batch=[batch], sequence=[sequence], seconds=args.seconds
    )

    words, latencies, shares, longest = Counter(), [], [], 0
    with TemporaryDirectory() as folder:
        assignment = assignment_in(Path(folder), args, plain["queued"] * args.extra / 100)
        for run in range(1, args.runs + 1):
            result, seconds, inside = timed_job(settings, assignment)
            latency, whole, *_ = comparisons = result.evidence.comparisons
            words[word := word_for(comparisons)] += 1
            compiling = next(each.base for each in comparisons if each.metric == COMPILE_TIME)
            latencies.append(latency.base)
            shares.append(1 - inside / seconds)
            print(
                f"{run:3} {word:9} {latency.base * 1e3:.2f} ms {latency.ratio - 1:+.2%}; with "
                f"copies {whole.base * 1e3:.2f} ms {whole.ratio - 1:+.2%}; "
                f"compiling {compiling:.1f} s; in {seconds:.1f} s",
                *(each.metric for each in comparisons if each.confirmed),
                *{each.doubt for each in comparisons},
                flush=True,
            )
            if time.monotonic() + (longest := max(longest, seconds)) > deadline:
                break
    print(f"Blocked {words['blocked']} of {words.total()}: {dict(words)}")
    print("Our latency over the plain loop's:", end=" ")
    print(*(f"{name} {median(latencies) / it:.3f}" for name, it in plain.items()))
    print(f"The share of a job outside the runtime's loads and runs: {median(shares):.0%}")


if __name__ == "__main__":
    main()
