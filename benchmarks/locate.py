"""Times the search for injected faults in real models, and runs each bundle outside ulpgate.

Usage: python benchmarks/locate.py [--old-env FOLDER] [FAULT ...]

FOLDER is a virtual environment with onnxruntime==1.27.0, which cannot load the opset-13 models.
"""

import argparse
import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from ulpgate.config.sections import AccuracySuite, Target
from workers.checks.assignment import Assignment
from workers.checks.checker import Checker
from workers.diagnose import locate
from workers.host.workspace import Workspace
from workers.suites import accuracy

HERE = Path(__file__).parent
SECONDS = 300
# model, fault, the start of the names of the nodes that it strikes
INJECTED = (
    ("bert_base_cased_fp16", "no_bias", "layer.10/"),
    ("bert_base_cased_fp32", "no_bias", "layer.10/"),
    ("bert_base_cased_fp16", "epsilon", ""),
    ("distilgpt2_fp16", "epsilon", ""),
    ("distilgpt2_fp32", "epsilon", ""),
    ("distilgpt2_fp16", "no_scale", "layer.3/"),
    ("bert_base_cased_fp32", "swapped_gelu", ""),
    ("bert_base_cased_fp16", "segfault", "layer.10/"),
)


def search(model, workspace, **target):
    assignment = Assignment(Target(accumulator="fp32", tf32=False, **target), workspace)
    (check,) = accuracy.checks(AccuracySuite(models=[model]), assignment)
    with Checker(workspace, assignment) as checker:
        failure = checker.run(check)
    before = sum(os.times()[:4])
    located, bundle = locate(check, assignment, failure, SECONDS)
    print(
        f"{model} {target.get('options', '')} {failure.outcome}\n"
        f"  {located.node} ({located.operator}), {located.smallest_nodes} of "
        f"{located.original_nodes} nodes {located.smallest_operators}\n"
        f"  {located.seconds:.1f} s, {sum(os.times()[:4]) - before:.1f} s of CPU, "
        f"{len(located.layers)} layers, bundle of {len(bundle) / 1e3:,.0f} kB",
        *(f"\n  {note}" for note in located.notes),
    )
    return bundle


def reproduce(bundle, python, label):
    with TemporaryDirectory() as folder:
        zipfile.ZipFile(io.BytesIO(bundle)).extractall(folder)
        done = subprocess.run([python, f"{folder}/reproduce.py"], cwd=HERE, capture_output=True)
    print(f"  the bundle exits with {done.returncode} under {label}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--old-env", type=Path)
    parser.add_argument("faults", nargs="*")
    arguments = parser.parse_args()

    for model, fault, node in INJECTED:
        if fault in (arguments.faults or [fault]):
            options = {"fault": fault, "node": node}
            bundle = search(model, Workspace(HERE), runtime="faulty_runtime:load", options=options)
            reproduce(bundle, sys.executable, "the faulty runtime")
    if arguments.old_env:
        old = Workspace(HERE, env_folder=arguments.old_env.absolute())
        for model in ("bert_base_cased_fp16_opset13", "distilgpt2_fp16_opset13"):
            bundle = search(model, old)
            reproduce(bundle, old.python, "the old ONNX Runtime")
            reproduce(bundle, sys.executable, "the current ONNX Runtime")


if __name__ == "__main__":
    main()
