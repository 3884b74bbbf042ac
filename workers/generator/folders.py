"""Writes an example in ONNX's test-data layout, which C++ test runners read."""

import json
from pathlib import Path

from onnx import numpy_helper

from workers.generator.examples import Example


def write(example: Example, parent: Path) -> None:
    folder = parent / example.name
    data = folder / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    for stale in data.glob("*put_*.pb"):  # Another seed's graph of this name may have had more.
        stale.unlink()
    (folder / "model.onnx").write_bytes(example.model)
    for side, arrays in (("input", example.inputs), ("output", example.expected)):
        for number, (name, array) in enumerate(arrays.items()):
            tensor = numpy_helper.from_array(array, name)
            (data / f"{side}_{number}.pb").write_bytes(tensor.SerializeToString())
    limits = example.limits.values()
    widest = {"atol": max(each.atol for each in limits), "rtol": max(each.rtol for each in limits)}
    (folder / "data.json").write_text(json.dumps(widest) + "\n")
