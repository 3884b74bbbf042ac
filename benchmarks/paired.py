"""Measures how often the paired speed gate blocks, on a real model.

python benchmarks/paired.py --runs 50                  identical builds
python benchmarks/paired.py --runs 50 --busy           the same, beside a busy neighbour
python benchmarks/paired.py --runs 20 --slowdown 5     head does 5% more work
"""

import argparse
import multiprocessing
import os
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from ulpgate.config.models import Model
from ulpgate.config.sections import PerformanceSuite, Target
from ulpgate.messages.evidence import Comparison
from workers.checks.assignment import Assignment
from workers.host.workspace import Workspace
from workers.models import hub
from workers.suites import performance

# A real BERT of 23 million weights. It loads quickly, so a run has time for many process pairs.
MODEL = ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")

# The extra work is counted in time, so that it is the same share of an inference on any machine.
ADAPTER = """
import time

import numpy as np
from ulpgate_probe.ort import Session

MATRIX = np.ones((16, 16), np.float32)


class load(Session):
    def __call__(self, inputs):
        start = time.thread_time()
        outputs = super().__call__(inputs)
        end = time.thread_time()
        while time.thread_time() - end < {share} * (end - start):
            MATRIX @ MATRIX
        return outputs
"""


def disturb(seed: int) -> None:
    """Bursts of arithmetic and memory traffic, as from a build on the same machine."""
    random = np.random.default_rng(seed)
    block = np.ones(2**23)
    while True:
        end = time.monotonic() + random.exponential(0.5)
        while time.monotonic() < end:
            np.sqrt(block, out=block)
        time.sleep(random.exponential(0.2))


@contextmanager
def neighbours(count: int) -> Iterator[None]:
    processes = [multiprocessing.Process(target=disturb, args=[seed]) for seed in range(count)]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.kill()


def workspace(root: Path, model: Path, slowdown: float) -> Workspace:
    root.mkdir()
    (root / "models").symlink_to(model.absolute().parent)  # Its weights may lie beside it.
    (root / "adapter.py").write_text(ADAPTER.format(share=slowdown / 100))
    return Workspace(root)


def measure(settings: PerformanceSuite, assignment: Assignment) -> tuple[Comparison, ...]:
    results = [result for _, result in performance.run(settings, assignment)]
    for result in results:
        if result.cause:
            raise SystemExit(result.cause.summary)
    assert results[-1].evidence
    return results[-1].evidence.comparisons


def word_for(comparisons: tuple[Comparison, ...]) -> str:
    if any(comparison.confirmed for comparison in comparisons):
        return "blocked"
    if any(comparison.doubt for comparison in comparisons):
        return "undecided"
    flags = ("suspect", "improved", "noisy")
    return next((flag for flag in flags if getattr(comparisons[0], flag)), "unchanged")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--busy", action="store_true", help="run a busy neighbour for each core")
    parser.add_argument("--slowdown", type=float, default=0, help="head's extra work, in percent")
    parser.add_argument("--model", type=Path, help=f"an ONNX file; the default is {MODEL[0]}")
    parser.add_argument("--sequence", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=15, help="the time budget of a run")
    args = parser.parse_args()

    model = args.model or hub.download(*MODEL)
    settings = PerformanceSuite(
        models=(Model(name="model", path=f"models/{model.name}"),),
        sequence=(args.sequence,),
        seconds=args.seconds,
    )

    words: Counter[str] = Counter()
    durations = []
    with TemporaryDirectory() as folder, neighbours((os.cpu_count() or 1) * args.busy):
        assignment = Assignment(
            Target(runtime="adapter:load"),
            head=workspace(Path(folder, "head"), model, args.slowdown),
            base=workspace(Path(folder, "base"), model, 0),
        )
        for run in range(1, args.runs + 1):
            began = time.monotonic()
            comparisons = measure(settings, assignment)
            durations.append(time.monotonic() - began)
            word, latency = word_for(comparisons), comparisons[0]
            words[word] += 1
            print(
                f"{run:3} {word:9} {latency.base * 1e3:7.2f} ms {latency.ratio - 1:+7.2%} "
                f"({latency.low - 1:+.2%} to {latency.high - 1:+.2%}) in {durations[-1]:.1f} s",
                flush=True,
            )
    print(f"Blocked {words['blocked']} of {args.runs}: {dict(words)}")
    print(f"Seconds a run: median {median(durations):.1f}, longest {max(durations):.1f}")


if __name__ == "__main__":
    main()
