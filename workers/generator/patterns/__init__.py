"""Reads patterns: graphs in ONNX's text syntax that runtimes are known to fuse or fold.

The files beside this one follow the passes of ONNX Runtime, OpenVINO, MIGraphX and OnnxSlim.
docs/generated.md describes their format, which a repository's own patterns share.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from numpy.random import Generator
from onnx import helper, numpy_helper

from ulpgate import encoding
from ulpgate.errors import InputError
from ulpgate.stats.error_statistics import Array
from workers.generator import values
from workers.generator.draft import Dims, Draft, Node
from workers.generator.values import DType

USUAL_OPSET = 14
SMALLEST_SIZE = 3
DRAWS = 6
MOST_ELEMENTS = 2**20
BUILT_IN = sorted(Path(__file__).parent.glob("*.onnxtxt"))


@dataclass(frozen=True)
class Pattern:
    model: onnx.ModelProto

    @property
    def name(self) -> str:
        return str(self.model.graph.name)

    def draws(self, random: Generator) -> Iterator[Draft]:
        """A few drafts, since one's values may be ill-conditioned by chance."""
        return (self.draft(random) for _ in range(DRAWS))

    def draft(self, random: Generator) -> Draft:
        """With seeded values. Its symbols get different sizes, in alphabetical order."""
        graph = self.model.graph
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        made = {name for node in graph.node for name in node.output} | constants.keys()
        declared = [value for value in (*graph.input, *graph.value_info) if value.name not in made]
        dims = {value.name: _dims(value) for value in declared}
        sizes = {symbol: size for size, symbol in enumerate(symbols_in(dims), SMALLEST_SIZE)}
        seeded = {
            value.name: seeded_tensor(value.name, dims[value.name], sizes, _dtype(value), random)
            for value in declared
        }
        draft = Draft(
            opset=next(each.version for each in self.model.opset_import if not each.domain),
            nodes=tuple(map(Node.of, graph.node)),
            inputs={},
            constants=seeded | constants,
            outputs=tuple(value.name for value in graph.output),
            dims=dims,
            is_guarded=True,
        )
        return draft.feeding(*(value.name for value in graph.input if value.name in seeded))


def symbols_in(dims: Mapping[str, Dims]) -> list[str]:
    return sorted({dim for shape in dims.values() for dim in shape if isinstance(dim, str)})


def seeded_tensor(
    name: str, dims: Dims, sizes: dict[str, int], dtype: DType, random: Generator
) -> Array:
    shape = [sizes[dim] if isinstance(dim, str) else dim for dim in dims]
    if dtype.kind in "iu" and dtype.itemsize == 1:
        return values.quantised(random, shape, dtype)
    if name.startswith("index"):
        return np.asarray(random.integers(SMALLEST_SIZE, size=shape), dtype)
    array = values.ordinary(random, shape, dtype)
    return np.asarray(abs(array) + 0.5, dtype) if name.startswith("positive") else array


def read(file: Path, shown_as: str) -> str:
    try:
        return encoding.decode(file.read_bytes())
    except OSError as error:
        raise InputError(f"{shown_as}: {error.strerror}") from error


def parse(text: str, source: str) -> Iterator[Pattern]:
    if not (blocks := list(_blocks(text))):
        raise InputError(f"{source} has no pattern")
    for block in blocks:
        header = "" if block.lstrip().startswith("<") else f'<opset_import: ["": {USUAL_OPSET}]>'
        try:
            model = onnx.parser.parse_model(header + block)
        except onnx.parser.ParseError as error:
            raise InputError(f"{source}: {_words(error)}") from error
        if problem := _problem(model):
            raise InputError(f"{source}: pattern {model.graph.name}: {problem}")
        yield Pattern(model)


def _blocks(text: str) -> Iterator[str]:
    """The text of each graph. ONNX's parser reads one, and ignores whatever follows it."""
    code = re.sub(r"#.*", "", "\n".join(text.splitlines()))
    start = depth = 0
    for mark in re.finditer(r'"[^"]*"|=>|[<{(>})]', code):
        depth += (mark[0] in ("<", "{", "(")) - (mark[0] in (">", "}", ")"))
        if mark[0] == "}" and not depth:
            yield code[start : mark.end()]
            start = mark.end()
    if code[start:].strip():
        yield code[start:]


def _problem(model: onnx.ModelProto) -> str:
    graph = model.graph
    made = {name for node in graph.node for name in node.output}
    seeded = [value for value in (*graph.input, *graph.value_info) if value.name not in made]
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", graph.name):
        return "its name must be in lower case, with digits and underscores"
    if [each.domain for each in model.opset_import] != [""] or any(n.domain for n in graph.node):
        return "it may use only the standard's own operators"
    for value in seeded:
        if (
            not value.type.tensor_type.HasField("shape")
            or _dtype(value) not in values.TYPES.values()
        ):
            return f"{value.name} needs a shape, and a type that NumPy has"
        if math.prod([8 if isinstance(d, str) else d for d in _dims(value)]) > MOST_ELEMENTS:
            return f"{value.name} has more than {MOST_ELEMENTS:,} elements"
    return ""


def _dims(value: onnx.ValueInfoProto) -> Dims:
    dims = value.type.tensor_type.shape.dim
    return tuple(dim.dim_value if dim.HasField("dim_value") else dim.dim_param for dim in dims)


def _dtype(value: onnx.ValueInfoProto) -> DType:
    return helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)


def _words(error: Exception) -> str:
    message = error.args[0]
    return " ".join(
        (message.decode(errors="replace") if isinstance(message, bytes) else message).split()
    )
