"""Finds the nodes of a graph that quantise, draw random numbers or choose a branch."""

from collections.abc import Iterator

import onnx

from workers.graph.files import graphs_in

# These round their first input to integers as the model runs.
_QUANTISERS = {"QuantizeLinear", "DynamicQuantizeLinear", "DynamicQuantizeMatMul"}
_READ_QUANTISED = {
    *("DequantizeLinear", "MatMulInteger", "ConvInteger", "MatMulIntegerToFloat", "QGemm"),
    *("MatMulNBits", "MatMulBnb4", "GatherBlockQuantized", "DynamicQuantizeLSTM", "QAttention"),
}
_RANDOM = {
    *("RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike"),
    *("Bernoulli", "Multinomial"),
}
# With these, a near tie can change which values are given, or their order, as in a detector.
_SELECTING = {"ArgMax", "ArgMin", "TopK", "NonMaxSuppression", "NonZero", "Compress", "Unique"}


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    return (node for each in graphs_in(graph) for node in each.node)


def name_of(node: onnx.NodeProto) -> str:
    """A node's name or, since that is optional, its first output's."""
    return str(node.name or next(filter(None, node.output), node.op_type))


def is_quantised(graph: onnx.GraphProto) -> bool:
    operators = {node.op_type for node in all_nodes(graph)}
    return any(it in _QUANTISERS | _READ_QUANTISED or it.startswith("QLinear") for it in operators)


def scales_by_whole_tensors(graph: onnx.GraphProto) -> bool:
    """Whether a token's result depends on which other tokens are quantised along with it."""
    return any(node.op_type.startswith("DynamicQuantize") for node in all_nodes(graph))


def quantiser_inputs(graph: onnx.GraphProto) -> set[str]:
    """The activations that are quantised. Their last bits decide which integer they become."""
    weights = {weight.name for weight in graph.initializer}
    return {node.input[0] for node in all_nodes(graph) if node.op_type in _QUANTISERS} - weights


def draws(node: onnx.NodeProto) -> bool:
    """Whether it may draw random numbers. A Dropout's third input can put it in training mode."""
    return node.op_type in _RANDOM or (node.op_type == "Dropout" and len(node.input) > 2)


def is_unsteady(graph: onnx.GraphProto) -> bool:
    """Whether two healthy runtimes may give far different answers. A seed binds only one."""
    return any(node.op_type in _SELECTING or draws(node) for node in all_nodes(graph))


def random_node(graph: onnx.GraphProto) -> onnx.NodeProto | None:
    """The first that may draw with no seed."""
    for node in filter(draws, all_nodes(graph)):
        if not any(attribute.name == "seed" for attribute in node.attribute):
            return node
    return None


def conditions(graph: onnx.GraphProto) -> dict[str, str]:
    """Each If's condition, with the name of an If that it decides."""
    return {node.input[0]: name_of(node) for node in all_nodes(graph) if node.op_type == "If"}
