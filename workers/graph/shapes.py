"""Works out the shape of every tensor in a graph, for inputs of given shapes."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, inliner, numpy_helper, shape_inference
from onnx.reference import ReferenceEvaluator

from workers.graph.files import graphs_in
from workers.graph.signature import Signature, Sizes

# Shape inference alone stops at a Reshape or a Range whose arguments are computed. So tensors
# small enough to be such arguments are computed as well.
SMALL = 16


@dataclass(frozen=True)
class Tensor:
    element_type: int
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class InferredShapes:
    def __init__(self, model: onnx.ModelProto, batch: int, sequence: int) -> None:
        if model.functions:
            model = inliner.inline_local_functions(model)
        self.tensors: dict[str, Tensor] = {}
        self.initializers: set[str] = set()
        self.guessed: set[str] = set()
        self._values: dict[str, onnx.TensorProto] = {}
        self._declared: dict[str, onnx.TypeProto] = {}
        self._dimensions: dict[int | str, int] = {}
        self._sequence = sequence
        self._opsets = {
            opset.domain.removesuffix("ai.onnx"): opset.version for opset in model.opset_import
        }

        for graph in graphs_in(model.graph):
            self._declare(graph)
        signature = Signature(model)
        shapes = signature.shapes(Sizes(batch, sequence))
        for each in signature.inputs:
            shape = shapes[each.name]
            self.tensors[each.name] = Tensor(helper.np_dtype_to_tensor_dtype(each.dtype), shape)
            self._dimensions |= dict(zip(each.dims or (), shape, strict=False))
        self._dimensions.pop("", None)

        self.nodes = list(self._walk(model.graph))
        """In the order that they run, with each If replaced by one of its branches."""

    def _declare(self, graph: onnx.GraphProto) -> None:
        self._declared |= {info.name: info.type for info in (*graph.value_info, *graph.output)}
        for weight in graph.initializer:
            self.initializers.add(weight.name)
            self.tensors[weight.name] = tensor = Tensor(weight.data_type, tuple(weight.dims))
            if tensor.size <= SMALL and weight.data_location != onnx.TensorProto.EXTERNAL:
                self._values[weight.name] = weight

    def _walk(self, graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
        for node in graph.node:
            if branch := self._branch(node):
                yield from self._walk(branch)
                for inner, outer in zip(branch.output, node.output, strict=False):
                    yield self._visit(helper.make_node("Identity", [inner.name], [outer]))
            else:
                yield self._visit(node)

    def _branch(self, node: onnx.NodeProto) -> onnx.GraphProto | None:
        """The branch that an If takes. If unknown, `else`: a merged decoder's prompt pass."""
        if node.op_type != "If" or not node.input:
            return None
        condition = self._values.get(node.input[0])
        taken = condition is not None and numpy_helper.to_array(condition).all()
        wanted = "then_branch" if taken else "else_branch"
        return next((each.g for each in node.attribute if each.name == wanted), None)

    def _visit(self, node: onnx.NodeProto) -> onnx.NodeProto:
        inferred = self._infer(node)
        for name in filter(None, node.output):
            self.tensors[name] = _concrete(inferred.get(name)) or self._guess(node, name)
        if all(self.tensors[name].size <= SMALL for name in node.output if name):
            self._evaluate(node)
        return node

    def _infer(self, node: onnx.NodeProto) -> dict[str, onnx.TypeProto]:
        names = [name for name in node.input if name]
        try:
            return shape_inference.infer_node_outputs(
                onnx.defs.get_schema(node.op_type, self._opsets[node.domain], node.domain),
                node,
                {name: _type(self.tensors[name]) for name in names},
                {name: self._values[name] for name in names if name in self._values},
            )
        except Exception:  # A vendor's operator, or a malformed node: onnx has many errors.
            return {}

    def _guess(self, node: onnx.NodeProto, name: str) -> Tensor:
        """The declared shape, or else that of the node's first input that is not a weight."""
        declared = self._declared.get(name)
        if tensor := _concrete(declared, self._dimensions):
            return tensor
        self.guessed.add(node.op_type)
        fed = (n for n in node.input if n in self.tensors and n not in self.initializers)
        return (
            _concrete(declared, self._dimensions, otherwise=self._sequence)
            or next((self.tensors[n] for n in fed), None)
            or Tensor(onnx.TensorProto.FLOAT, ())
        )

    def _evaluate(self, node: onnx.NodeProto) -> None:
        names = [name for name in node.input if name]
        if node.op_type in ("Loop", "Scan"):  # These may never end.
            return
        try:
            if node.op_type in ("Shape", "Size"):
                feed = {names[0]: np.broadcast_to(False, self.tensors[names[0]].shape)}
            else:
                feed = {name: numpy_helper.to_array(self._values[name]) for name in names}
            # Given a bare node, the evaluator would assume the newest opset.
            outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
            graph = helper.make_graph([node], "step", [], outputs)
            results = ReferenceEvaluator(graph, opsets=self._opsets).run(None, feed)
            for name, result in zip(node.output, results, strict=False):
                self._values[name] = numpy_helper.from_array(np.asarray(result), name)
        except Exception:  # An input or the operator is unknown, and so the result stays unknown.
            return


def _type(tensor: Tensor) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(tensor.element_type, tensor.shape)


def _concrete(
    stated: onnx.TypeProto | None,
    dimensions: Mapping[int | str, int] = {},
    otherwise: int = -1,
) -> Tensor | None:
    if stated is None or not stated.tensor_type.HasField("shape"):
        return None
    shape = tuple(
        dim.dim_value if dim.HasField("dim_value") else dimensions.get(dim.dim_param, otherwise)
        for dim in stated.tensor_type.shape.dim
    )
    return Tensor(stated.tensor_type.elem_type, shape) if min(shape, default=0) >= 0 else None
