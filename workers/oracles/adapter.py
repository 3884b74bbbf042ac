"""The reference as a runtime adapter, so that it runs in a probe like any other runtime."""

import functools
import gc
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from workers.graph.arrays import Arrays
from workers.graph.convert import to_proto
from workers.graph.cutting import expose
from workers.graph.element_types import floats, fp16_tensors, fp16_weights
from workers.graph.files import read_graph
from workers.graph.library import ir
from workers.graph.precision import HALVES
from workers.graph.ranges import RANGES, add_ranges
from workers.graph.rounding import add_overflow, add_rounding, with_bf16
from workers.graph.staging import is_large
from workers.graph.widening import widened
from workers.oracles.options import ReferenceOptions, Tensors
from workers.oracles.standard.whole_models import evaluating

gc.freeze()  # Building a graph triggers collections, which need not scan the libraries.


def load(model_path: str, options: dict[str, Any]) -> Callable[[dict[str, Any]], dict[str, Any]]:
    """The options are those of `ReferenceOptions`."""
    path = Path(model_path)
    proto = read_graph(path)
    outputs = {value.name for value in proto.graph.output}
    narrow_inputs = {
        value.name: onnx.helper.tensor_dtype_to_np_dtype(element)
        for value in proto.graph.input
        if (element := value.type.tensor_type.elem_type) in HALVES
    }
    model, measured = _varied(proto, path, cast(ReferenceOptions, options))

    wanted = {value.name for value in model.graph.inputs}
    if (nudge := options.get("by_standard")) is None:
        answer = _running(model, path)
    else:
        answer = evaluating(model, nudge, is_strict=options.get("is_strict", False))
    if is_large(path):
        del model, proto
        gc.collect()  # An onnx-ir graph has cycles, which would keep the weights in memory.

    def run(inputs: dict[str, Any]) -> dict[str, Any]:
        feed = {
            name: array.view(narrow_inputs[name]).astype(np.float32)
            if name in narrow_inputs and array.dtype != np.float32  # As its own cache is.
            else array
            for name, array in inputs.items()
            if name in wanted
        }
        answers = answer(feed)
        ranges = answers.pop(RANGES, np.empty(0)).reshape(-1, 2)
        for name, extremes in zip(measured, ranges, strict=True):
            answers[RANGES + name] = np.fmax(answers.get(RANGES + name, extremes), extremes)
        return {n: it for n, it in answers.items() if n in outputs or isinstance(it, np.ndarray)}

    return run


def _running(model: ir.Model, path: Path) -> Callable[[Arrays], dict[str, Any]]:
    session = _open(model, path)
    names = [value.name for value in session.get_outputs()]
    return lambda feed: dict(zip(names, session.run(None, feed), strict=True))


def _varied(
    proto: onnx.ModelProto, path: Path, options: ReferenceOptions
) -> tuple[ir.Model, list[str]]:
    """The widened model, and the tensors whose ranges it gives."""
    weights = fp16_weights(proto.graph)  # Widening renames them, in the proto too.
    model = widened(proto, path.parent)
    if tensors := options.get("tensors"):
        expose(model, tensors)
    if options.get("rounding") == "bf16":
        model = with_bf16(model)
    all_floats = functools.cache(
        lambda: floats(model, lambda it: _floats(it, path), _float_results)
    )

    def chosen(which: Tensors) -> Collection[str]:
        if which == "fp16":
            return fp16_tensors(proto.graph, weights, all_floats())
        return all_floats() if which == "floats" else set(which)

    if half := options.get("rounding"):
        rounded = chosen(options.get("rounded", "floats"))
        add_rounding(model, rounded, half, options.get("draw", 0))
    if overflowing := options.get("overflowing"):
        add_overflow(model, chosen(overflowing))
    return model, add_ranges(model, chosen(which)) if (which := options.get("ranges")) else []


def _floats(model: ir.Model, path: Path) -> list[str]:
    """The fp32 inputs and outputs. Only ONNX Runtime knows the types of its own operators."""
    session = _open(model, path)
    values = (*session.get_inputs(), *session.get_outputs())
    return [value.name for value in values if value.type == "tensor(float)"]


def _float_results() -> dict[tuple[str, str], list[bool]]:
    """For each operator that only ONNX Runtime has, which of its results can only be floats."""
    kinds = {f"tensor({name})" for name in ("float", "float16", "bfloat16", "double")}
    return {
        (schema.domain, schema.name): [set(result.types) <= kinds for result in schema.outputs]
        for schema in get_all_operator_schema()
        if not onnx.defs.has(schema.name, schema.domain)
    }


def _open(model: ir.Model, path: Path) -> Any:
    settings = onnxruntime.SessionOptions()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    settings.log_severity_level = 3
    settings.enable_mem_pattern = False
    settings.enable_mem_reuse = False  # It trusts declared shapes, which merged decoders get wrong.
    for key, value in {
        "session.model_external_initializers_file_folder_path": str(path.parent),
        "session.disable_prepacking": "1",  # It would copy every weight, for a single run.
        "session.intra_op.allow_spinning": "0",
    }.items():
        settings.add_session_config_entry(key, value)
    content = to_proto(model).SerializeToString()
    return onnxruntime.InferenceSession(content, settings, ["CPUExecutionProvider"])
