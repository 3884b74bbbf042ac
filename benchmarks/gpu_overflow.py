"""A small fp16 model whose RMSNorm overflows, on the CPU and on a GPU, before and after repair.

Usage: python -m benchmarks.gpu_overflow [PROVIDER]
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.support.graphs import write

GRAPH = """(float16[batch, 64] x) => (float16[batch, 64] y) {
    hidden = MatMul(x, up)
    square = Mul(hidden, hidden)
    mean = ReduceMean<axes = [-1]>(square)
    safe = Add(mean, epsilon)
    root = Sqrt(safe)
    normal = Div(hidden, root)
    y = MatMul(normal, down) }"""


def ulpgate(*words):
    command = [sys.executable, "-m", "ulpgate", *map(str, words), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)


def main(provider, folder):
    x, up, down = np.random.default_rng(0).normal(size=(3, 64, 64)).astype(np.float16)
    naive = write(folder / "naive.onnx", GRAPH, up=32 * up, down=down / 8, epsilon=np.float16(1e-3))
    np.savez(inputs := folder / "x.npz", x=x)
    done = ulpgate("repair", naive, "--inputs", inputs, "--out", repaired := folder / "fixed.onnx")
    print(f"repair keeps {done['kept_in_fp32']} in fp32")
    for model in (naive, repaired):
        for where in ("cpu", provider):
            record = ulpgate("compare", model, "--inputs", inputs, "--provider", where)
            used = [round(each["budget_used"], 2) for each in record["outputs"]]
            print(f"{model.name} on {where}: {record['outcome']}, budget used {used}")
            print(f"    {record['cause']} {record['notes']}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else "webgpu", Path(scratch))
