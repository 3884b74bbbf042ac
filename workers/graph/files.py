"""Reads a user's ONNX file and finds its weights, or says in one line what is wrong."""

import functools
from collections.abc import Iterator
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from ulpgate.errors import FileError
from ulpgate.planning.git import LFS_POINTER

LARGE_MODEL = 16 * 2**20


def check_file(path: Path) -> None:
    try:
        if path.exists() and not path.is_file():
            raise FileError(path, f"{path} is not a file")
        with path.open("rb") as file:
            start = file.read(len(LFS_POINTER))
    except OSError as error:
        raise FileError(path, f"{path}: {error.strerror}") from error
    if not start:
        raise FileError(path, f"{path} is empty")
    if start == LFS_POINTER:
        advice = "run `git lfs install` and `git lfs pull`"
        raise FileError(path, f"{path} is a Git LFS pointer, not the file itself; {advice}")


def read_graph(path: Path) -> onnx.ModelProto:
    """The model with its local functions inlined, without the weights that other files keep."""
    check_file(path)
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise FileError(path, f"{path} is not an ONNX model, or is corrupt or cut short") from error
    if not (model.graph.output and model.opset_import):
        raise FileError(path, f"{path} is not a whole ONNX model: it has no outputs or no opset")
    # protobuf hands back bytes for a string that is not UTF-8.
    if not all(isinstance(name, str) for name in _names(model)):
        raise FileError(path, f"{path} is corrupt: a name in it is not text")
    try:
        return onnx.inliner.inline_local_functions(model) if model.functions else model
    except (onnx.checker.ValidationError, RuntimeError, ValueError) as error:
        raise FileError(path, f"{path} has a function that is not valid ONNX: {error}") from error


def read_structure(path: Path) -> onnx.ModelProto:
    """The model, not to be changed, and perhaps without the values of its weights."""
    check_file(path)
    stat = path.stat()
    if stat.st_size <= LARGE_MODEL:
        return read_graph(path)
    return _structure(path, stat.st_size, stat.st_mtime_ns)


@functools.lru_cache(maxsize=8)
def _structure(path: Path, *_version: int) -> onnx.ModelProto:
    model = read_graph(path)
    for graph in graphs_in(model.graph):
        for weight in graph.initializer:
            weight.ClearField("raw_data")
    return onnx.load_model_from_string(model.SerializeToString())  # Only a copy frees the memory.


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """A graph, and the bodies of its branches and loops."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def fed_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """The inputs that must be fed. Old exporters list the weights as inputs too."""
    weights = {weight.name for weight in graph.initializer}
    return [value for value in graph.input if value.name not in weights]


def element_type(value: onnx.ValueInfoProto) -> onnx.TypeProto:
    """A value's type or, for a sequence or an optional, the type of what it holds."""
    kind = value.type
    while (case := kind.WhichOneof("value")) in ("sequence_type", "optional_type"):
        kind = getattr(kind, case).elem_type
    return kind


def external_tensors(model: onnx.ModelProto) -> Iterator[tuple[onnx.TensorProto, dict[str, str]]]:
    """Each weight that is kept in another file, with its `location`, `offset` and `length`."""
    for graph in graphs_in(model.graph):
        constants = (attribute.t for node in graph.node for attribute in node.attribute)
        for tensor in (*graph.initializer, *constants):
            if tensor.data_location == onnx.TensorProto.EXTERNAL:
                yield tensor, {entry.key: entry.value for entry in tensor.external_data}


def is_beside_model(location: str) -> bool:
    return not (Path(location).is_absolute() or ".." in Path(location).parts or "\0" in location)


def weight_files(model: onnx.ModelProto, path: Path) -> list[str]:
    """The weight files, relative to the model's folder. Raises if one is missing or short."""
    ends: dict[str, int] = {}
    for tensor, place in external_tensors(model):
        name, extent = place.get("location", ""), [place.get(k, "0") for k in ("offset", "length")]
        if not is_beside_model(name) or not all(map(str.isdecimal, extent)):
            raise FileError(
                path, f"{path}: weight {tensor.name!r} is not in a file beside the model"
            )
        ends[name] = max(ends.get(name, 0), sum(map(int, extent)))
    for name, end in ends.items():
        check_file(file := path.parent / name)
        if (size := file.stat().st_size) < end:
            raise FileError(file, f"{file} is cut short: it has {size:,} of {end:,} bytes")
    return sorted(ends)


def _names(model: onnx.ModelProto) -> Iterator[object]:
    yield from (opset.domain for opset in model.opset_import)
    for graph in graphs_in(model.graph):
        yield from (tensor.name for tensor in graph.initializer)
        yield from (info.name for info in (*graph.input, *graph.output))
        yield from (
            dim.dim_param for info in graph.input for dim in info.type.tensor_type.shape.dim
        )
        for node in graph.node:
            yield from (node.name, node.op_type, node.domain, *node.input, *node.output)
