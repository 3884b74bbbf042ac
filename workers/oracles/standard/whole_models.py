"""Runs a user's model in the evaluator, without a second copy of its weights."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from workers.graph.arrays import Arrays
from workers.graph.convert import to_proto
from workers.graph.library import ir
from workers.oracles.standard.evaluator import Evaluator


def evaluating(
    model: ir.Model, nudge: int, *, is_strict: bool
) -> Callable[[Arrays], dict[str, Any]]:
    """A function from inputs to outputs, in their own types. It takes the model's weights away."""
    weights = {}
    for name, tensor in list(model.graph.initializers.tensor_items()):
        weights[name] = tensor.numpy()
        value = model.graph.initializers.pop(name)
        value.const_value, value.dtype = None, tensor.dtype
        value.shape = ir.Shape(weights[name].shape)
        if not value.is_graph_input():
            model.graph.inputs.append(value)
    evaluator = Evaluator(onnx.shape_inference.infer_shapes(to_proto(model)), is_strict=is_strict)

    def run(inputs: Arrays) -> dict[str, Any]:
        outputs = evaluator.outputs({**weights, **inputs}, nudge)
        with np.errstate(over="ignore"):
            return {
                name: x.astype(evaluator.types.get(name, x.dtype))
                for name, x in outputs.items()
                if isinstance(x, np.ndarray)
            }

    return run
