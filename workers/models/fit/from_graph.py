"""Estimates a model's memory from the sizes and lifetimes of its graph's tensors."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import accumulate

import onnx
from onnx import TensorProto, helper

from workers.graph.precision import HALVES
from workers.graph.shapes import InferredShapes
from workers.graph.signature import KV_CACHE, inputs_of
from workers.models.fit.memory import ARENA_FACTOR, Estimate

VIEWS = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze"}
NEVER_FOLDED = {"DequantizeLinear", "Loop", "Scan"}
BITS = {
    kind: helper.tensor_dtype_to_np_dtype(kind).itemsize * 8
    for kind in helper.get_all_tensor_dtypes()
} | dict.fromkeys((TensorProto.INT4, TensorProto.UINT4, TensorProto.FLOAT4E2M1), 4)


def from_graph(model: onnx.ModelProto, batch: int, sequence: int, on_cpu: bool = False) -> Estimate:
    shapes = InferredShapes(model, batch, sequence)

    def stored(name: str) -> int:
        tensor = shapes.tensors[name]
        return tensor.size * BITS.get(tensor.element_type, 32) // 8

    def working(name: str) -> int:
        return stored(name) * (2 if on_cpu and shapes.tensors[name].element_type in HALVES else 1)

    weights, steps = _fold_constants(shapes)
    ends = {
        each.name for each in (*inputs_of(model.graph), *model.graph.output)
    } & shapes.tensors.keys()
    cache = {name for name in ends if KV_CACHE.search(name)}
    # A widened output is an intermediate first, and is then narrowed into the caller's buffer.
    in_place = {name for name in ends if working(name) == stored(name)}
    peak = _peak(steps, working, in_place)
    return Estimate(
        weights=sum(map(working, weights)),
        activations=ARENA_FACTOR * peak + sum(map(stored, ends - cache)),
        kv_cache=sum(map(stored, cache)),
        guessed=tuple(sorted(shapes.guessed)),
    )


def _fold_constants(shapes: InferredShapes) -> tuple[set[str], list[onnx.NodeProto]]:
    """Constant folding: the weights that remain after it, and the nodes that are left to run."""
    constants = set(shapes.initializers)
    folded, steps = [], []
    for node in shapes.nodes:
        if node.op_type not in NEVER_FOLDED and _read_by([node]) <= constants:
            constants.update(filter(None, node.output))
            folded.append(node)
        else:
            steps.append(node)
    return constants - (_read_by(folded) - _read_by(steps)), steps


def _read_by(nodes: Iterable[onnx.NodeProto]) -> set[str]:
    return {name for node in nodes for name in node.input if name}


def _peak(steps: list[onnx.NodeProto], size: Callable[[str], int], left_out: set[str]) -> int:
    """The most bytes alive at once, each buffer living from its writer to its last reader."""
    owners: dict[str, str] = {}
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    for step, node in enumerate(steps):
        for name in node.input:
            last[owners.get(name, name)] = step
        for name in filter(None, node.output):
            if node.op_type in VIEWS and node.input:
                owners[name] = owners.get(node.input[0], node.input[0])
            else:
                first[name] = last[name] = step

    changes: Counter[int] = Counter()
    for name in first.keys() - {owners.get(name, name) for name in left_out}:
        changes[first[name]] += size(name)
        changes[last[name] + 1] -= size(name)
    return max(accumulate(changes[step] for step in range(len(steps))), default=0)
