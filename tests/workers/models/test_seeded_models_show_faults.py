"""The tiny models are only of use if the faults that harm trained ones harm them too."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from ulpgate.config.catalogue import VARIANTS
from workers.models.catalogue import build
from workers.models.inputs import text_batches


def named(graph, ending):
    nodes = [node for node in graph.node if node.name.endswith(ending)]
    assert nodes
    return nodes


def constant(graph, value, dtype=np.float32):
    name = f"injected{len(graph.initializer)}"
    graph.initializer.append(numpy_helper.from_array(np.array(value, dtype), name))
    return name


def feed_through(graph, node, operator, *arguments):
    name = f"{node.name}/injected"
    graph.node.append(helper.make_node(operator, [node.input[0], *arguments], [name]))
    node.input[0] = name


def wrong_epsilon(graph):
    for node in named(graph, "LayerNorm/Add"):
        node.input[1] = constant(graph, 1e-3)


def squares_saturate(graph):
    for node in named(graph, "LayerNorm/variance"):
        feed_through(graph, node, "Min", constant(graph, 65504))


def variance_drops_an_element(graph):
    for node in named(graph, "LayerNorm/variance"):
        feed_through(graph, node, "Slice", *(constant(graph, [n], np.int64) for n in (0, -1, -1)))


def no_scale(graph):
    named(graph, "layer.1/attention/scale")[0].input[1] = constant(graph, 1)


def no_mask(graph):
    named(graph, "layer.1/attention/mask")[0].input[1] = constant(graph, 0)


def dropped_bias(graph):
    named(graph, "layer.1/feed_forward/down/bias")[0].input[1] = constant(graph, 0)


def other_gelu(graph):
    other = "tanh" if any(node.op_type == "Erf" for node in graph.node) else "none"
    for wide, down in zip(named(graph, "up/bias"), named(graph, "down/MatMul"), strict=True):
        down.input[0] = f"{wide.name}/injected"
        graph.node.append(helper.make_node("Gelu", wide.output, down.input[:1], approximate=other))


FAULTS = [
    wrong_epsilon,
    squares_saturate,
    variance_drops_an_element,
    no_scale,
    no_mask,
    dropped_bias,
    other_gelu,
]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_a_fault_fails_the_fp32_tolerance(family, fault):
    variant = VARIANTS[f"seeded_tiny_{family}_fp32" + "_opset13" * (fault is not other_gelu)]
    model = onnx.load(build(variant))
    if fault is other_gelu:
        model.opset_import[0].version = 20
        for split in (node for node in model.graph.node if node.op_type == "Split"):
            split.attribute.append(helper.make_attribute("num_outputs", 3))
    fault(model.graph)

    feed = text_batches(variant)[1]
    expected, actual = (
        onnxruntime.InferenceSession(each).run(None, feed)[0][feed["attention_mask"] == 1]
        for each in (build(variant), model.SerializeToString())
    )
    assert not np.allclose(actual, expected, rtol=1e-3, atol=1e-3)
