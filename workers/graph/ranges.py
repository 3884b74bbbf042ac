"""Gives a graph one more output: the range of each chosen tensor, in a branch or a loop too."""

from collections.abc import Collection

import numpy as np

from workers.graph.editing import Writer, bodies
from workers.graph.library import ir

RANGES = "::ranges"
AXES_AS_INPUT = 18


def add_ranges(model: ir.Model, tensors: Collection[str]) -> list[str]:
    """Add the output `RANGES`, and give the tensors that it holds, in the graph's order.

    For each it has the largest value, and then the largest of the negated values. Both are -inf
    for a tensor that was never computed.
    """
    model.graph.sort()
    names, vector = _Gauges(model, tensors).of_graph(model.graph)
    if vector:
        vector.name = RANGES
        model.graph.outputs.append(vector)
    return names


class _Gauges:
    def __init__(self, model: ir.Model, tensors: Collection[str]) -> None:
        self.tensors, self.writer = tensors, Writer(model, "ranges")
        self.flat = self.writer.constant([-1], np.int64)

    def of_graph(self, graph: ir.Graph) -> tuple[list[str], ir.Value | None]:
        nodes, names, parts = list(graph), list[str](), list[ir.Value]()

        def measure(values: Collection[ir.Value]) -> None:
            for value in values:
                if value.name and value.name in self.tensors:
                    names.append(value.name)
                    parts.extend(self._extremes(graph, value))

        measure(graph.inputs)
        for node in nodes:
            graph.append(node)  # A node that the graph already has moves to the end.
            results = node.outputs
            inner = self._of_branch(node) if node.op_type == "If" else self._of_loop(graph, node)
            if inner:
                names += inner[0]
                parts.append(inner[1])
            measure(results)
        return names, self._joined(graph, parts) if parts else None

    def _extremes(self, graph: ir.Graph, value: ir.Value) -> tuple[ir.Value, ir.Value]:
        op = self.writer.op
        flat = op(graph, "Reshape", op(graph, "Cast", value, to=ir.DataType.FLOAT), self.flat)
        return op(graph, "ReduceMax", flat), op(graph, "Neg", op(graph, "ReduceMin", flat))

    def _of_branch(self, node: ir.Node) -> tuple[list[str], ir.Value] | None:
        """Each branch gives its own ranges, and blanks for the other's."""
        found = [(body, *self.of_graph(body)) for body in bodies(node)]
        if not any(names for _, names, _ in found):
            return None
        for body, _, own in found:
            parts = [
                vector if vector is own else self._blanks(len(names))
                for _, names, vector in found
                if vector
            ]
            body.outputs.append(self._joined(body, parts))
        return [name for _, names, _ in found for name in names], self._new_output(node)

    def _of_loop(self, graph: ir.Graph, node: ir.Node) -> tuple[list[str], ir.Value] | None:
        """Each iteration gives a row of ranges, and the largest of each column counts."""
        if node.op_type not in ("Loop", "Scan"):
            return None
        (body,) = bodies(node)
        names, vector = self.of_graph(body)
        if not vector:
            return None
        body.outputs.append(vector)
        for key in node.attributes.keys() & {"scan_output_axes", "scan_output_directions"}:
            node.attributes.add(ir.AttrInt64s(key, [*node.attributes[key].as_ints(), 0]))

        op, constant = self.writer.op, self.writer.constant
        flat = op(graph, "Reshape", self._new_output(node), self.flat)
        padded = self._joined(graph, [flat, self._blanks(len(names))])  # It may never have run.
        rows = op(graph, "Reshape", padded, constant([-1, 2 * len(names)], np.int64))
        if self.writer.opset < AXES_AS_INPUT:
            return names, op(graph, "ReduceMax", rows, axes=[0], keepdims=0)
        return names, op(graph, "ReduceMax", rows, constant([0], np.int64), keepdims=0)

    def _blanks(self, tensors: int) -> ir.Value:
        return self.writer.constant([-np.inf] * 2 * tensors)

    def _joined(self, graph: ir.Graph, parts: list[ir.Value]) -> ir.Value:
        joined = self.writer.op(graph, "Concat", *parts, axis=0)
        joined.dtype = ir.DataType.FLOAT
        return joined

    def _new_output(self, node: ir.Node) -> ir.Value:
        node.resize_outputs(len(node.outputs) + 1)
        node.outputs[-1].name = self.writer.name()
        return node.outputs[-1]
