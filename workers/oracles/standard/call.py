"""One use of an operator, apart from its operands, and the two ways in which it has no answer."""

import functools
from dataclasses import dataclass
from typing import Any

import onnx
from onnx import helper


class UnevaluableError(Exception):
    """The graph is invalid, or has an operator that the evaluator lacks."""


class OpenResultError(Exception):
    """The standard does not say what the result is, as when an integer overflows."""


@dataclass(frozen=True)
class NodeCall:
    operator: str
    opset: int
    attributes: dict[str, Any]
    """With the schema's defaults."""
    outputs: tuple[bool, ...]
    """Which of the operator's outputs are asked for."""

    @classmethod
    def of(cls, node: onnx.NodeProto, opset: int) -> "NodeCall":
        given = {attribute.name: attribute_value(attribute) for attribute in node.attribute}
        attributes = defaults(node.op_type, opset) | given
        return cls(node.op_type, opset, attributes, tuple(map(bool, node.output)))

    def __getitem__(self, attribute: str) -> Any:
        """None for an attribute that is absent, or that this opset does not have."""
        return self.attributes.get(attribute)


@functools.cache
def defaults(operator: str, opset: int) -> dict[str, Any]:
    attributes = onnx.defs.get_schema(operator, opset).attributes.values()
    return {
        each.name: attribute_value(each.default_value)
        for each in attributes
        if each.default_value.type
    }


def attribute_value(attribute: onnx.AttributeProto) -> Any:
    if attribute.type == attribute.STRING:
        return attribute.s.decode(errors="replace")
    if attribute.type == attribute.STRINGS:
        return [each.decode(errors="replace") for each in attribute.strings]
    return helper.get_attribute_value(attribute)
