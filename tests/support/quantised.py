"""A small classifier, its int8 twin with or without a fault, and data for them."""

import numpy as np
import onnx
from onnxruntime.quantization import QuantType, quantize_dynamic

from tests.support.graphs import write

WIDTH, CLASSES = 32, 10
_random = np.random.default_rng(0)
WEIGHTS = {
    name: (_random.normal(size=(WIDTH, columns)) / 5).astype(np.float32)
    for name, columns in {"w1": WIDTH, "w2": WIDTH, "w3": WIDTH, "w4": CLASSES}.items()
}


def classifier(path, batch="batch"):
    text = f"""(float[{batch}, {WIDTH}] x) => (float[{batch}, {CLASSES}] logits) {{
        first = MatMul(x, w1)   a = Tanh(first)    one = Add(a, x)
        second = MatMul(one, w2)   b = Tanh(second)   two = Add(b, one)
        third = MatMul(two, w3)   c = Tanh(third)   three = Add(c, two)
        logits = MatMul(three, w4) }}"""
    return write(path, text, **WEIGHTS)


def int8(path, **wrong_scales):
    """Unsigned weights, whose kernels are exact on every CPU."""
    quantize_dynamic(classifier(path), path, weight_type=QuantType.QUInt8)
    model = onnx.load(path)
    for weight in model.graph.initializer:
        if factor := wrong_scales.get(weight.name.removesuffix("_scale")):
            scale = onnx.numpy_helper.to_array(weight) * np.float32(factor)
            weight.CopyFrom(onnx.numpy_helper.from_array(scale, weight.name))
    onnx.save(model, path)
    return path


def data(path, examples=400, save=np.savez):
    """The labels are the fp32 model's answers, with one in ten changed."""
    x = hidden = np.random.default_rng(1).normal(size=(examples, WIDTH)).astype(np.float32)
    for name in ("w1", "w2", "w3"):
        hidden = np.tanh(hidden @ WEIGHTS[name]) + hidden
    labels = (hidden @ WEIGHTS["w4"]).argmax(1)
    labels[::10] = (labels[::10] + 1) % CLASSES
    save(path, x=x, labels=labels)
    return path
