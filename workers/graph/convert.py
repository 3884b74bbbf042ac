"""Converts a model between protobuf and onnx-ir, which never reads its weight files.

onnx-ir cannot hold map types (as in scikit-learn's classifiers), sparse tensors, or lists of
strings that are not UTF-8. Each crosses as a placeholder with the original in its doc string.
"""

import uuid
from typing import Any

import onnx
from onnx import AttributeProto

from ulpgate.errors import InputError
from workers.graph.files import element_type, graphs_in
from workers.graph.library import ir

MARK = uuid.uuid4().hex
UNSUPPORTED = (AttributeProto.SPARSE_TENSOR, AttributeProto.SPARSE_TENSORS, AttributeProto.STRINGS)


def to_ir(proto: onnx.ModelProto) -> ir.Model:
    """Raises InputError for an invalid graph. The result shares the proto's tensors."""
    try:
        _insert_placeholders(proto)
        model = ir.serde.deserialize_model(proto)
    except (ir.serde.SerdeError, ValueError) as error:
        raise _invalid(error) from error
    finally:
        _restore_originals(proto)
    for graph in model.graphs():
        for weight in graph.initializers.values():
            if not (weight.is_graph_input() or weight.is_graph_output()):
                weight.type = weight.shape = None  # Or each would be given a value_info.
    return model


def to_proto(model: ir.Model) -> onnx.ModelProto:
    try:
        proto = ir.serde.serialize_model(model)
    except ir.serde.SerdeError as error:
        raise _invalid(error) from error
    _restore_originals(proto)
    return proto


def _invalid(error: BaseException) -> InputError:
    while error.__cause__:
        error = error.__cause__
    return InputError("the model is not valid ONNX: " + str(error).partition("\n")[0])


def _insert_placeholders(proto: onnx.ModelProto) -> None:
    for graph in graphs_in(proto.graph):
        for value in (*graph.input, *graph.output, *graph.value_info):
            if element_type(value).HasField("map_type"):
                value.CopyFrom(onnx.ValueInfoProto(name=value.name, doc_string=_packed(value)))
        for each in (each for node in graph.node for each in node.attribute):
            if each.type in UNSUPPORTED:
                each.CopyFrom(onnx.helper.make_attribute(each.name, 0, _packed(each)))
        for sparse in graph.sparse_initializer:
            graph.initializer.add(name=sparse.values.name, doc_string=_packed(sparse))
        del graph.sparse_initializer[:]


def _restore_originals(proto: onnx.ModelProto) -> None:
    for graph in graphs_in(proto.graph):
        attributes = (each for node in graph.node for each in node.attribute)
        for part in (*graph.input, *graph.output, *graph.value_info, *attributes):
            if original := _unpacked(part):
                part.ParseFromString(original)
        for index in reversed(range(len(graph.initializer))):
            if original := _unpacked(graph.initializer[index]):
                graph.sparse_initializer.add().ParseFromString(original)
                del graph.initializer[index]


def _packed(part: Any) -> str:
    return f"{MARK}{part.SerializeToString().hex()}"


def _unpacked(part: Any) -> bytes:
    return bytes.fromhex(str(part.doc_string).partition(MARK)[2])
