"""Compares `ulpgate fit --cpu` with ONNX Runtime's measured peak memory. Needs Linux.

Usage: python benchmarks/fit.py [CATALOGUE_NAME | FILE.onnx]...
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import onnxruntime

from ulpgate.config.catalogue import VARIANTS
from workers.models.catalogue import build
from workers.models.fit import estimate
from workers.models.inputs import Feed, seeded_inputs

MODELS = ["bert_base_cased_fp32", "bert_base_cased_fp16", "distilgpt2_fp32", "distilgpt2_fp16"]
SHAPES = [(1, 32), (1, 384), (8, 32), (8, 384)]
RUNS = 3


def status(field: str) -> int:
    return int(Path("/proc/self/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024


def growth(model: Path, feed: Feed) -> int:
    """How far loading and running the model raise this process's resident memory."""
    before = status("VmRSS")
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    for _ in range(RUNS):
        session.run(None, feed)
    return status("VmHWM") - before


def main() -> None:
    print("| model | shape | measured, MiB | estimated, MiB | error |\n|---|---|--:|--:|--:|")
    spawn = multiprocessing.get_context("spawn")
    for name in sys.argv[1:] or MODELS:
        model = build(VARIANTS[name]) if name in VARIANTS else Path(name)
        for batch, sequence in SHAPES:
            with ProcessPoolExecutor(1, spawn) as fresh:
                feed = seeded_inputs(model, batch, sequence)
                measured = fresh.submit(growth, model, feed).result()
            estimated = estimate(model, batch, sequence, on_cpu=True).total
            print(
                f"| {model.stem} | {batch} × {sequence} | {measured >> 20} | {estimated >> 20} "
                f"| {estimated / measured - 1:+.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
