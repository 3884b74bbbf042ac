"""Replaces each If by the branch that it took, and each Loop by its iterations."""

import copy
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import onnx

from workers.graph.convert import to_ir, to_proto
from workers.graph.editing import Writer, bodies
from workers.graph.library import ir

CONTROL_FLOW = ("If", "Loop")
MOST_NODES = 20_000
DEEPEST = 4
AXES_AS_INPUT = 13

Largest = Callable[[onnx.ModelProto, Sequence[str]], Mapping[str, float]]
"""Runs a model, and gives the largest value that each of these tensors had."""


def unrolled(proto: onnx.ModelProto, largest: Largest) -> onnx.ModelProto:
    """What the model does on one batch, as a flat graph. A very long Loop stays as it is.

    A node keeps its name. In a Loop, `#` and its iteration are added to that.
    """
    for _ in range(DEEPEST):
        model = to_ir(proto)
        nodes = [node for node in model.graph if node.op_type in CONTROL_FLOW]
        if not nodes:
            break
        unroller = _Unroller(model)
        deciders = [unroller.decider(node) for node in nodes]
        values = largest(to_proto(model), deciders)
        for node, decider in zip(nodes, deciders, strict=True):
            unroller.replace(node, values.get(decider, -1))
        model.graph.sort()
        proto = to_proto(model)
    return proto


class _Unroller:
    def __init__(self, model: ir.Model) -> None:
        self.graph, self.writer = model.graph, Writer(model, f"unrolled_{len(model.graph)}")
        self.node_names = {node.name or "" for node in self.graph}
        values = ir.convenience.create_value_mapping(self.graph, include_subgraphs=False)
        self.tensor_names = set(values)

    def decider(self, node: ir.Node) -> str:
        """The name of an If's condition, or of a Loop's count of iterations before this one."""
        if node.op_type == "If":
            assert node.inputs[0]
            return self.writer.op(self.graph, "Identity", node.inputs[0]).name or ""
        counter = next(bodies(node)).inputs[0]
        counter.name = self.writer.name()
        return counter.name

    def replace(self, node: ir.Node, decided: float) -> None:
        body, *other = bodies(node)
        if node.op_type == "If":
            results = self._inline(body if decided > 0 else other[0], [], "")
        elif 0 <= decided < MOST_NODES / max(len(body), 1):
            results = self._iterations(node, body, int(decided) + 1)
        else:
            return
        for old, result in zip(node.outputs, results, strict=False):
            new = self.writer.op(self.graph, "Identity", result)
            new.type, new.shape = old.type, old.shape
            old.replace_all_uses_with(new, replace_graph_outputs=True)
            new.name = old.name
        self.graph.remove(node)

    def _iterations(self, loop: ir.Node, body: ir.Graph, count: int) -> list[ir.Value]:
        op, constant = self.writer.op, self.writer.constant
        carried, rows = [value for value in loop.inputs[2:] if value], []
        for number in range(count):
            given = [constant(number, np.int64), constant(True, np.bool_), *carried]
            _, *results = self._inline(body, given, f"#{number}")
            carried, scanned = results[: len(carried)], results[len(carried) :]
            if self.writer.opset < AXES_AS_INPUT:
                rows.append([op(self.graph, "Unsqueeze", each, axes=[0]) for each in scanned])
            else:
                first = constant([0], np.int64)
                rows.append([op(self.graph, "Unsqueeze", each, first) for each in scanned])
        stacked = (op(self.graph, "Concat", *each, axis=0) for each in zip(*rows, strict=True))
        return [*carried, *stacked]

    def _inline(self, body: ir.Graph, given: Sequence[ir.Value], suffix: str) -> list[ir.Value]:
        """Append a copy of a body that reads these inputs, and give its outputs."""
        own = body.clone(allow_outer_scope_values=True)
        for formal, actual in zip(own.inputs, given, strict=True):
            formal.replace_all_uses_with(actual, replace_graph_outputs=False)
        passed_on = dict(zip(own.inputs, given, strict=True))
        results = [passed_on.get(value, value) for value in own.outputs]
        nodes, weights = list(own), list(own.initializers.values())
        for node in own.all_nodes():
            node.name = _unused(f"{node.name or node.outputs[0].name}{suffix}", self.node_names)
        own.outputs.clear()
        own.initializers.clear()
        own.remove(nodes)
        for value in (*weights, *(value for node in nodes for value in node.outputs if value.name)):
            value.const_value = copy.copy(value.const_value)  # A tensor holds its name too.
            value.name = _unused(f"{value.name}{suffix}", self.tensor_names)
        for weight in weights:
            self.graph.register_initializer(weight)
        self.graph.extend(nodes)
        return results


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "'"
    taken.add(name)
    return name
