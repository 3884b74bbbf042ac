"""Says how a model's inputs and outputs differ from an earlier copy's, where callers would care."""

from collections.abc import Iterator

import onnx

from workers.graph.files import element_type, fed_inputs


def changes(before: onnx.GraphProto, after: onnx.GraphProto) -> Iterator[str]:
    """A new output or a freed axis breaks no caller, and is left out."""
    old_inputs, new_inputs = _fed(before), {value.name: value for value in after.input}
    for name, old in old_inputs.items():
        new = new_inputs.get(name)
        found = [*_type_change(old, new), *_shape_changes(old, new)] if new else ["is gone"]
        yield from (f"input {name} {words}" for words in found)
    yield from (
        f"input {name} is new, and required" for name in _fed(after) if name not in old_inputs
    )

    # An output's stated shape is only a hint. Its real one is checked when the model runs.
    new_outputs = {value.name: value for value in after.output}
    for old in before.output:
        new = new_outputs.get(old.name)
        found = list(_type_change(old, new)) if new else ["is gone"]
        yield from (f"output {old.name} {words}" for words in found)
    kept = [value.name for value in before.output if value.name in new_outputs]
    if kept != [name for name in new_outputs if name in kept]:  # Most callers take them by place.
        yield "the outputs are in another order"


def _fed(graph: onnx.GraphProto) -> dict[str, onnx.ValueInfoProto]:
    return {value.name: value for value in fed_inputs(graph)}


def _type_change(old: onnx.ValueInfoProto, new: onnx.ValueInfoProto) -> Iterator[str]:
    was, now = _type_name(old), _type_name(new)
    if was and now and was != now:
        yield f"was {was}, and is now {now}"


def _type_name(value: onnx.ValueInfoProto) -> str:
    element, kind = element_type(value).tensor_type.elem_type, value.type.WhichOneof("value") or ""
    if element not in onnx.helper.get_all_tensor_dtypes():
        return "" if kind == "tensor_type" else kind.removesuffix("_type")
    name = onnx.helper.tensor_dtype_to_np_dtype(element).name.replace("object", "string")
    return name if kind == "tensor_type" else f"{kind.removesuffix('_type')} of {name}"


def _shape_changes(old: onnx.ValueInfoProto, new: onnx.ValueInfoProto) -> Iterator[str]:
    before, after = old.type.tensor_type, new.type.tensor_type
    if not (before.HasField("shape") and after.HasField("shape")):
        return
    if len(before.shape.dim) != len(after.shape.dim):
        yield f"had {len(before.shape.dim)} axes, and now has {len(after.shape.dim)}"
        return
    for axis, (was, now) in enumerate(zip(before.shape.dim, after.shape.dim, strict=True)):
        if now.dim_value > 0 and was.dim_value <= 0:
            yield f"has axis {axis} ({was.dim_param or 'free'}) frozen to {now.dim_value}"
        elif now.dim_value > 0 and now.dim_value != was.dim_value:
            yield f"has axis {axis} of size {now.dim_value}, where it had {was.dim_value}"
