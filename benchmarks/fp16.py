"""Real models in fp32 and fp16, and the overflow and repair of SmolLM2.

Usage: python benchmarks/fp16.py EXPORTS [healthy] [repair]
EXPORTS is a folder that benchmarks/exports.py has filled.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tokenizers import Tokenizer

from ulpgate.paths import FIXTURES
from workers.models.inputs import seeded_inputs

TWINS = {
    "resnet18/model": ["resnet18/model_fp16"],
    "whisper/encoder_model": ["whisper/encoder_model_fp16"],
    "whisper/decoder_model_merged": ["whisper/decoder_model_merged_fp16"],
    "t5/encoder_model": ["t5_fp16/encoder_model", "t5/encoder_model_fp16"],
    "t5/decoder_model_merged": ["t5_fp16/decoder_model_merged"],
}


def ulpgate(*words):
    """Its JSON, and what it cost with an empty cache."""
    with TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "ulpgate", *map(str, words), "--json"]
        start, before = time.monotonic(), os.times()
        done = subprocess.run(command, env=os.environ | {"ULPGATE_CACHE": cache}, stdout=-1)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return json.loads(done.stdout), f"{time.monotonic() - start:.0f} s, {cpu:.0f} s of CPU"


def show(name, record, cost):
    used = max((each["budget_used"] for each in record["outputs"]), default=0)
    print(f"{name:42} {record['outcome']:7} {used:<8.2g} {cost}  {record['cause'] or ''}")
    for note in record["notes"]:
        if "left out" in note or "branches" in note or "not known" in note:
            print(f"    {note}")
    sys.stdout.flush()


def healthy(exports):
    for name, twins in TWINS.items():
        fp32 = exports / f"{name}.onnx"
        show(name, *ulpgate("compare", fp32))
        for twin in twins:
            show(twin, *ulpgate("compare", exports / f"{twin}.onnx", "--reference", fp32))


def repair(exports):
    naive = exports / "smollm2/model_fp16.onnx"
    tokenizer = Tokenizer.from_file(naive.with_name("tokenizer.json")).compile()
    ids = np.array([list(tokenizer.encode((FIXTURES / "texts.txt").read_text()).ids)[:32]])
    feed = seeded_inputs(naive, *ids.shape) | {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
    }
    with TemporaryDirectory() as folder:
        inputs, fixed = ("--inputs", Path(folder, "x.npz")), Path(folder, "fixed.onnx")
        np.savez(inputs[1], **feed)
        show("smollm2 fp16", *ulpgate("compare", naive, *inputs))
        done, cost = ulpgate("repair", naive, *inputs, "--out", fixed)
        print(f"repair keeps {len(done['kept_in_fp32'])} of {done['nodes']} nodes in fp32; {cost}")
        show("repaired, on seeded inputs", *ulpgate("compare", fixed))


if __name__ == "__main__":
    for part in sys.argv[2:] or ("healthy", "repair"):
        {"healthy": healthy, "repair": repair}[part](Path(sys.argv[1]))
