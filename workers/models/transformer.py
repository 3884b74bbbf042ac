"""Writes a transformer's ONNX graph, listing the weights it needs without reading any."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import TensorProto, helper, numpy_helper

from ulpgate.config.catalogue import Sizes, Variant

IR_VERSION = 8  # The one that came with opset 17, so that old runtimes load it.
ALIGNMENT = 4096  # Runtimes map external weights into memory a page at a time.
MASKED = -30_000.0  # Low enough to vanish in a softmax, with room to add a score in fp16.
SMALLEST_FP16_EPSILON = 1e-7  # BERT's 1e-12 would round to zero.


class WeightRole(Enum):
    TOKENS = auto()
    POSITIONS = auto()
    MATRIX = auto()
    BIAS = auto()
    GAIN = auto()


@dataclass(frozen=True)
class Weight:
    key: str
    """Its name in the checkpoint, and in the graph."""
    shape: tuple[int, ...]
    role: WeightRole
    offset: int
    """Where it starts in the external file."""
    transposed: bool
    """Whether the checkpoint stores its transpose."""


class TransformerGraph:
    def __init__(self, variant: Variant, sizes: Sizes) -> None:
        self.variant = variant
        self.sizes = sizes
        self.dtype = np.dtype(np.float16 if variant.precision == "fp16" else np.float32)
        self.weights: list[Weight] = []
        self.weights_file = f"{variant.checkpoint.name}_{variant.precision}.weights"
        self.model = helper.make_model(
            helper.make_graph([], variant.name, [], []),
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid("", variant.opset)],
            producer_name="ulpgate",
        )
        self._element_type = helper.np_dtype_to_tensor_dtype(self.dtype)
        self._scopes: list[str] = []
        self._uses: Counter[str] = Counter()
        self._offset = 0

    @contextmanager
    def scope(self, name: str) -> Iterator[None]:
        self._scopes.append(name)
        yield
        self._scopes.pop()

    def input(self, name: str, length: str = "sequence") -> str:
        info = helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", length])
        self.model.graph.input.append(info)
        return name

    def output(self, name: str, value: str, *shape: str | int) -> None:
        for node in self.model.graph.node:
            for names in (node.input, node.output):
                names[:] = [name if each == value else each for each in names]
        info = helper.make_tensor_value_info(name, self._element_type, shape)
        self.model.graph.output.append(info)

    def op(self, operator: str, *inputs: str, label: str = "", **attributes: Any) -> str:
        """Add a node. Its result has the node's own name."""
        name = self._name(label or operator)
        node = helper.make_node(operator, inputs, [name], name, **attributes)
        self.model.graph.node.append(node)
        return name

    def split(self, x: str, *parts: str) -> list[str]:
        names = [self._name(part) for part in parts]
        node = helper.make_node("Split", [x], names, self._name("Split"), axis=-1)
        self.model.graph.node.append(node)
        return names

    def number(self, value: float) -> str:
        return self._constant(value, self.dtype)

    def integers(self, value: int | list[int]) -> str:
        return self._constant(value, np.int64)

    def weight(self, key: str, role: WeightRole, *shape: int, transposed: bool = False) -> str:
        length = math.prod(shape) * self.dtype.itemsize
        tensor = self.model.graph.initializer.add(
            name=key, data_type=self._element_type, dims=shape, data_location=TensorProto.EXTERNAL
        )
        place = {"location": self.weights_file, "offset": self._offset, "length": length}
        for field, value in place.items():
            tensor.external_data.add(key=field, value=str(value))
        self.weights.append(Weight(key, shape, role, self._offset, transposed))
        self._offset += math.ceil(length / ALIGNMENT) * ALIGNMENT
        return key

    def positions(self, ids: str) -> str:
        return self.op("Range", self.integers(0), self._length(ids), self.integers(1))

    def places(self, ids: str, mask: str) -> tuple[str, str]:
        """Where the new tokens stand among all that the mask covers, and where all of those do."""
        total = self._length(mask)
        cached = self.op("Sub", total, self._length(ids), label="cached")
        return self.op("Range", cached, total, self.integers(1)), self.positions(mask)

    def score_mask(self, mask: str, causal: tuple[str, str] | None = None) -> str:
        """What to add to scores to hide padding and, given the tokens' places, later tokens."""
        with self.scope("mask"):
            seen = self.op("Cast", mask, to=TensorProto.BOOL)
            seen = self.op("Unsqueeze", seen, self.integers([1, 2]))
            if causal:
                rows = self.op("Unsqueeze", causal[0], self.integers([1]))
                seen = self.op("And", seen, self.op("GreaterOrEqual", rows, causal[1]))
            return self.op("Where", seen, self.number(0), self.number(MASKED))

    def linear(self, x: str, label: str, key: str, rows: int, columns: int) -> str:
        # BERT's checkpoints hold (out, in), as torch.nn.Linear does; GPT-2's hold (in, out).
        transposed = self.variant.checkpoint.architecture == "bert"
        matrix = self.weight(
            f"{key}.weight", WeightRole.MATRIX, rows, columns, transposed=transposed
        )
        bias = self.weight(f"{key}.bias", WeightRole.BIAS, columns)
        with self.scope(label):
            return self.op("Add", self.op("MatMul", x, matrix), bias, label="bias")

    def layer_norm(self, x: str, key: str) -> str:
        gain = self.weight(f"{key}.weight", WeightRole.GAIN, self.sizes.width)
        bias = self.weight(f"{key}.bias", WeightRole.BIAS, self.sizes.width)
        epsilon = self.sizes.epsilon
        if self.variant.precision == "fp16":
            epsilon = max(epsilon, SMALLEST_FP16_EPSILON)
        if self.variant.opset >= 17:
            return self.op("LayerNormalization", x, gain, bias, label="LayerNorm", epsilon=epsilon)

        # As exporters write it. In fp16 the squares overflow unless the runtime fuses or widens.
        with self.scope("LayerNorm"):
            centred = self.op("Sub", x, self.op("ReduceMean", x, axes=[-1], label="mean"))
            squares = self.op("Pow", centred, self.number(2))
            variance = self.op("ReduceMean", squares, axes=[-1], label="variance")
            spread = self.op("Sqrt", self.op("Add", variance, self.number(epsilon)))
            scaled = self.op("Mul", self.op("Div", centred, spread), gain)
            return self.op("Add", scaled, bias, label="bias")

    def attend(self, query: str, key: str, value: str, mask: str, cache: int | None = None) -> str:
        """`cache` is the layer's number, if it keeps its keys and values."""
        heads, width = self.sizes.heads, self.sizes.width

        def by_head(x: str, order: list[int]) -> str:
            split = self.op("Reshape", x, self.integers([0, 0, heads, width // heads]))
            return self.op("Transpose", split, perm=order)

        def joined(x: str, part: str) -> str:
            new = by_head(x, [0, 2, 1, 3])
            return new if cache is None else self._cached(new, f"{cache}.{part}")

        query = by_head(query, [0, 2, 1, 3])
        if cache is None:
            key = by_head(key, [0, 2, 3, 1])
        else:
            key = self.op("Transpose", joined(key, "key"), perm=[0, 1, 3, 2])
        scores = self.op("MatMul", query, key, label="scores")
        scores = self.op("Mul", scores, self.number((width // heads) ** -0.5), label="scale")
        probabilities = self.op("Softmax", self.op("Add", scores, mask, label="mask"), axis=-1)
        context = self.op("MatMul", probabilities, joined(value, "value"), label="context")
        context = self.op("Transpose", context, perm=[0, 2, 1, 3])
        return self.op("Reshape", context, self.integers([0, 0, width]))

    def _cached(self, new: str, part: str) -> str:
        heads, past, present = self.sizes.heads, f"past_key_values.{part}", f"present.{part}"
        width = self.sizes.width // heads
        shape: list[str | int] = ["batch", heads, "past", width]
        self.model.graph.input.append(
            helper.make_tensor_value_info(past, self._element_type, shape)
        )
        self.output(present, self.op("Concat", past, new, axis=2), "batch", heads, "total", width)
        return present

    def _length(self, rows: str) -> str:
        return self.op("Gather", self.op("Shape", rows), self.integers(1), label="length")

    def _name(self, label: str) -> str:
        name = "/".join([*self._scopes, label])
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}_{self._uses[name]}"

    def _constant(self, value: float | list[int], dtype: DTypeLike) -> str:
        tensor: onnx.TensorProto = numpy_helper.from_array(np.array(value, dtype))
        tensor.name = self._name("constant")
        self.model.graph.initializer.append(tensor)
        return tensor.name
