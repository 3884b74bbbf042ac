"""Injects eight faults into BERT and GPT-2, and shows which the accuracy suite catches.

Usage: python benchmarks/faults.py [CHECKPOINT ...]
"""

import sys
from pathlib import Path

from ulpgate.config.sections import AccuracySuite, Target
from ulpgate.messages.results import Outcome
from workers.checks.assignment import Assignment
from workers.host.workspace import Workspace
from workers.suites import accuracy

CHECKPOINTS = ("bert_base_cased", "distilgpt2")
# fault: the nodes that it strikes
FAULTS = {
    "epsilon": "",
    "clipped_variance": "",
    "overflowing_squares": "",
    "no_scale": "layer.3/",
    "no_mask": "layer.3/",
    "no_bias": "layer.3/",
    "swapped_gelu": "",
    "short_variance": "",
}


def run(target, models):
    assignment = Assignment(target, Workspace(Path(__file__).parent))
    return [result for _, result in accuracy.run(AccuracySuite(models=models), assignment)]


def cell(result):
    used = result.metric("budget_used")
    return (
        f"{result.outcome} {used.value:.3g}" if used else f"{result.outcome}: {result.cause.line}"
    )


def healthy_failures(checkpoint):
    variants = ("fp16", "fp32", "fp16_opset13", "fp32_opset13")
    results = run(Target(), [f"{checkpoint}_{variant}" for variant in variants])
    for result in results:
        print(f"{result.case:34} {'healthy':20} {cell(result)}", flush=True)
    return sum(result.outcome is not Outcome.PASSED for result in results)


def is_caught(checkpoint, fault):
    options = {"fault": fault, "node": FAULTS[fault]}
    target = Target(runtime="faulty_runtime:load", options=options, accumulator="fp32", tf32=False)
    # Squares do not overflow in fp32, so that fault has no twin.
    precisions = ["fp16"] if fault == "overflowing_squares" else ["fp16", "fp32"]
    results = run(target, [f"{checkpoint}_{precision}" for precision in precisions])
    cells = "".join(f"{p} {cell(r):20}" for p, r in zip(precisions, results, strict=True))
    print(f"{checkpoint:34} {fault:20} {cells}", flush=True)
    return any(result.outcome is Outcome.FAILED for result in results)


def main(checkpoints):
    false_alarms = sum(map(healthy_failures, checkpoints))
    caught = [is_caught(checkpoint, fault) for checkpoint in checkpoints for fault in FAULTS]
    print(f"{sum(caught)} of {len(caught)} faults caught; {false_alarms} healthy runs failed")
    return 0 if all(caught) and not false_alarms else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or CHECKPOINTS))
