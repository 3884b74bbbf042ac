"""What ONNX's schemas tell of an operator: its versions, its types, its flags."""

import functools
from collections import defaultdict
from typing import Any

from onnx import AttributeProto, defs, helper

from workers.generator.values import TYPES, DType

Schema = defs.OpSchema

OLDEST_OPSET = 7
"""Runtimes have dropped what is older."""
# Integer attributes that default to 0 or 1, and are no flags.
NOT_FLAGS = ("axis", "group", "stash_type", "output_width", "output_datatype")


@functools.cache
def versions() -> dict[str, dict[int, Schema]]:
    """For each operator, its schema at each opset where it changed."""
    found: dict[str, dict[int, Schema]] = defaultdict(dict)
    for schema in sorted(defs.get_all_schemas_with_history(), key=lambda each: each.since_version):
        if schema.domain == "" and not schema.deprecated:
            found[schema.name][max(schema.since_version, OLDEST_OPSET)] = schema
    return dict(sorted(found.items()))


def interface(schema: Schema) -> object:
    """Equal for two versions that differ only in their types."""
    defaults = {name: str(each.default_value) for name, each in schema.attributes.items()}
    return sorted(defaults.items()), [(each.name, each.option) for each in schema.inputs]


def attribute_options(schema: Schema) -> dict[str, list[Any]]:
    """Values for the flags and the float attributes. None stands for the default."""
    options: dict[str, list[Any]] = {}
    for name, attribute in sorted(schema.attributes.items()):
        default = attribute.default_value
        if default.type == AttributeProto.INT and default.i in (0, 1) and name not in NOT_FLAGS:
            options[name] = [None, 1 - default.i]
        elif default.type == AttributeProto.FLOAT:
            options[name] = [None, 0.25] if name == "epsilon" else [None, 0.75, 2.5, -0.5]
    return options


def allowed_types(schema: Schema, type_name: str) -> list[str]:
    """The keys of TYPES that a type variable, or a fixed type, may be. The most usual is first."""
    constraints = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    allowed = constraints.get(type_name, [type_name])
    return [name for name, dtype in TYPES.items() if _spelling(dtype) in allowed]


def data_type_variable(schema: Schema) -> str:
    """The type that an operator is said to work on, which is mostly its first input's."""
    return str(schema.inputs[-1 if schema.name in ("Where", "OneHot") else 0].type_str)


@functools.cache
def _spelling(dtype: DType) -> str:
    name = helper.tensor_dtype_to_string(helper.np_dtype_to_tensor_dtype(dtype))
    return f"tensor({name.removeprefix('TensorProto.').lower()})"
