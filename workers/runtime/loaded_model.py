"""Sends arrays to a model that a probe has loaded, and reads back its answers."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx

from ulpgate.stats.error_statistics import Array
from workers.graph.arrays import FLATTENED, Arrays, is_float, save_arrays
from workers.graph.decoder import Decoder
from workers.runtime.probe_client import ProbeClient
from workers.runtime.scripts import Script


@dataclass(frozen=True)
class LoadedModel:
    """A request raises ProbeError, after which it can be used again unless the probe has died."""

    probe: ProbeClient
    graph: onnx.GraphProto
    deadline: float | None = None
    """By `time.monotonic`, for all requests together. Without it each has the probe's timeout."""

    def __call__(self, inputs: Arrays) -> Arrays:
        with self._files() as (sent, received):
            save_arrays(sent, fit_inputs(self.graph, inputs))
            outputs = self.graph.output
            flat = {value.name: n for n, value in enumerate(outputs) if _needs_flattening(value)}
            ran = self.probe.run(sent, received, [*flat, *flat.values()])
            found = self._read(received, ran.names or [value.name for value in outputs])
        return {name + FLATTENED * (name in flat): array for name, array in found.items()}

    def decode(self, decoder: Decoder, script: Script, *, is_greedy: bool = False) -> Arrays:
        """The last logits of the prefill and of each step, and the final cache."""
        with self._files() as (sent, received):
            save_steps(sent, decoder, script)
            names = self.probe.decode(sent, decoder, received, is_greedy=is_greedy)
            return self._read(received, names)

    @contextmanager
    def _files(self) -> Iterator[tuple[Path, Path]]:
        if self.deadline:
            self.probe.timeout = self.deadline - time.monotonic()
        with TemporaryDirectory(prefix="ulpgate-") as folder:
            yield Path(folder, "inputs.npz"), Path(folder, "outputs.npz")

    def _read(self, path: Path, names: Sequence[str]) -> Arrays:
        types = element_types(self.graph.output)
        with np.load(path) as stored:
            found = {
                name: _numbers(stored, key, types.get(name))
                for name, key in zip(names, stored.files, strict=False)
            }
        return {name: array for name, array in found.items() if array is not None}


def save_steps(path: Path, decoder: Decoder, script: Script) -> None:
    steps = enumerate(script.by_step(decoder))
    save_arrays(path, {f"{n}:{name}": array for n, feed in steps for name, array in feed.items()})


def fit_inputs(graph: onnx.GraphProto, arrays: Arrays) -> dict[str, Array]:
    """The arrays that a graph takes, with floats converted to the types that it asks for."""
    types = element_types(graph.input)
    with np.errstate(over="ignore"):
        return {
            name: array.astype(types[name], copy=False)
            if is_float(array.dtype) and is_float(types[name])
            else array
            for name, array in arrays.items()
            if name in types
        }


def _needs_flattening(value: onnx.ValueInfoProto) -> bool:
    is_text = value.type.tensor_type.elem_type == onnx.TensorProto.STRING
    return is_text or value.type.WhichOneof("value") in ("sequence_type", "map_type")


def _numbers(stored: Any, key: str, declared: np.dtype[np.generic] | None) -> Array | None:
    try:
        array: Array = stored[key]
    except ValueError:  # Python objects, which are never unpickled.
        return None
    if array.dtype.kind == "V" and declared is not None and declared.itemsize == array.itemsize:
        return array.view(declared)  # An .npz file keeps bfloat16 and fp8 as plain bytes.
    return array if array.dtype.kind in "biuf" else None


def element_types(values: Sequence[onnx.ValueInfoProto]) -> dict[str, np.dtype[np.generic]]:
    known = onnx.helper.get_all_tensor_dtypes()
    return {
        value.name: onnx.helper.tensor_dtype_to_np_dtype(element)
        for value in values
        if (element := value.type.tensor_type.elem_type) in known
    }
