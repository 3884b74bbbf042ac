"""The decode suite on a GPU, on distilgpt2 with seeded weights.

Usage: python -m benchmarks.gpu_decode [PROVIDER]
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx

from tests.support.decoders import swap_keys
from tests.support.graphs import judged
from ulpgate.config.catalogue import known_model
from ulpgate.config.sections import DecodeSuite, Target
from workers.checks.assignment import Assignment
from workers.host.workspace import Workspace
from workers.models import catalogue


def report(what, change, settings):
    verdict, results = judged(change, settings)
    print(f"{what}: {verdict.state}")
    for name, result in results.items():
        figures = ", ".join(f"{m.name} {m.value:.3g}" for m in result.metrics[:3])
        told = result.evidence and (result.evidence.placement, result.evidence.notes[-1:])
        print(f"    {name} {result.outcome}: {figures} {told}")
    for finding in verdict.findings:
        print(f"    {finding.kind}: {finding.summary}")


def main(provider, folder):
    base, head = Workspace(folder / "base"), Workspace(folder / "head")
    change = Assignment(Target(provider=provider), head, base, base.root, policy_root=base.root)
    model = onnx.load(
        catalogue.build(replace(known_model("seeded_distilgpt2_fp16"), has_cache=True))
    )
    for side in (base, head):
        side.root.mkdir()
        onnx.save(model, side.root / "m.onnx")
    report("unchanged", change, DecodeSuite(models=["m.onnx"]))
    swap_keys(model.graph, 3)
    onnx.save(model, head.root / "m.onnx")
    report("swapped keys", change, DecodeSuite(models=["m.onnx"], contexts=[]))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else "webgpu", Path(scratch))
