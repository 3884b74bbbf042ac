"""Variations of a pattern's inputs and constants: their types, sizes, ranks and values."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from onnx import TensorProto, helper

from ulpgate.stats.error_statistics import Array
from workers.generator import values
from workers.generator.draft import Draft, Node, label_of
from workers.generator.patterns import seeded_tensor, symbols_in
from workers.generator.values import TYPES
from workers.generator.variations.original import Original, Variants

QUANTISERS = ("QuantizeLinear", "DequantizeLinear")
BROADCASTING = {
    *("Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Sum", "Where", "Less", "MatMul"),
}
SQUARE = 4
WIDE_QUANTISATION_SINCE = 21


def types(original: Original) -> Variants:
    draft = original.draft
    floats = {name: x for name, x in _data(draft).items() if x.dtype == np.float32}
    for name in ("f16", "f64", "i32", "i64") if floats else ():
        dtype = TYPES[name]
        element = helper.np_dtype_to_tensor_dtype(dtype)
        converted = {each: _converted(x, dtype, each in draft.dims) for each, x in floats.items()}
        nodes = tuple(
            replace(node, attributes={"to": element})
            if node.attributes.get("to") == TensorProto.FLOAT
            else node
            for node in draft.nodes
        )
        yield name, replace(draft, nodes=nodes).with_values(converted)

    unsigned = {name: x.astype(np.int32) for name, x in draft.given.items() if x.dtype == np.uint8}
    if unsigned:
        yield (
            "i8",
            draft.with_values({n: np.asarray(x - 128, np.int8) for n, x in unsigned.items()}),
        )
        wide = draft.with_values({name: x.astype(np.uint16) for name, x in unsigned.items()})
        yield "u16", replace(wide, opset=WIDE_QUANTISATION_SINCE)


def _converted(x: Array, dtype: values.DType, is_seeded: bool) -> Array:
    if dtype.kind == "f":
        return x.astype(dtype)
    spread = np.nan_to_num(x * 4 if is_seeded else x, posinf=99, neginf=-99)
    return np.asarray(np.sign(spread) * np.ceil(np.abs(spread)), dtype)


def _data(draft: Draft) -> dict[str, Array]:
    """All that is given but Resize's scales, which are floats that describe a shape."""
    scales = {name for node, slot, name in draft.edges() if node.operator == "Resize" and slot}
    return {name: x for name, x in draft.given.items() if name not in scales}


def sizes(original: Original) -> Variants:
    for symbol in symbols_in(original.draft.dims):
        for size in (1, 0, 33):
            yield f"{symbol}={size}", _resized(original, {symbol: size})


def square(original: Original) -> Variants:
    """With all sizes equal, an axis taken for another gives a wrong answer, not an error."""
    yield "", _resized(original, dict.fromkeys(symbols_in(original.draft.dims), SQUARE))


def _resized(original: Original, changed: dict[str, int]) -> Draft:
    draft, arrays = original.draft, {}
    for name, dims in draft.dims.items():
        if not changed.keys().isdisjoint(dims):
            old = draft.given[name]
            known = {dim: n for dim, n in zip(dims, old.shape, strict=True) if isinstance(dim, str)}
            arrays[name] = seeded_tensor(name, dims, known | changed, old.dtype, original.random)
    return draft.with_values(arrays)


def ranks(original: Original) -> Variants:
    """Each operand that is broadcast, in the other shapes that broadcast too."""
    draft = original.draft
    for name, x in _data(draft).items():
        uses = draft.consumers(name)
        if uses and all(_broadcasts(node, slot) for node, slot in uses):
            result = original.tensors[uses[0][0].name].shape
            for shape in _other_shapes(x.shape, result, name in draft.inputs):
                yield f"{name}={label_of(shape, 'x')}", _reshaped(draft, name, shape)


def _broadcasts(node: Node, slot: int) -> bool:
    return node.operator in BROADCASTING or (node.operator, slot) == ("Gemm", 2)


def _other_shapes(
    own: tuple[int, ...], result: tuple[int, ...], is_input: bool
) -> list[tuple[int, ...]]:
    rank = len(result)
    shapes = [(1, *own), own[1:], (1,) * (rank + 1), (2, *(1,) * (rank - len(own)), *own)]
    if not is_input:
        shapes += [(), (1,), (1,) * rank, result, (*(1,) * (rank - len(own)), *own)]
        shapes += [(1,) * (rank + 1 - len(own)) + own]
        shapes += [(size, *(1,) * (rank - 1 - axis)) for axis, size in enumerate(result)]
    return [shape for shape in dict.fromkeys(shapes) if shape != own]


def _reshaped(draft: Draft, name: str, shape: Sequence[int]) -> Draft:
    """It starts with the values that it had, so a rewrite that reads only those still matches."""
    old = draft.given[name]
    flat = np.resize(old, int(np.prod(shape)))
    if old.dtype.kind == "f":
        flat[old.size :] *= 1 + np.arange(len(flat[old.size :])) % 3 / 4 + 0.25
    dims = {each: known for each, known in draft.dims.items() if each != name}
    return replace(draft, dims=dims).with_values({name: flat.reshape(shape)})


def constants(original: Original) -> Variants:
    """Each constant with other values."""
    draft = original.draft
    for name, x in draft.constants.items():
        for label, other in _other_values(x, name in draft.dims, name in _data(draft)):
            yield f"{name}={label}", draft.with_values({name: np.asarray(other, x.dtype)})


def single_uses(original: Original) -> Variants:
    """A constant that several nodes share, with another value for one of them."""
    draft = original.draft
    for node, slot, name in draft.edges():
        if name in draft.constants and len(draft.consumers(name)) > 1:
            x, own = draft.constants[name], f"{name}_for_{node.name}"
            for label, other in list(_other_values(x, name in draft.dims, True))[:2]:
                varied = draft.replacing(node, node.reading(slot, own))
                yield f"{own}={label}", varied.with_values({own: np.asarray(other, x.dtype)})


def _other_values(x: Array, is_seeded: bool, is_data: bool) -> Iterator[tuple[str, Array]]:
    others: Sequence[Array]
    if not is_data:
        yield from ((label_of(y), y) for y in (np.where(x == 1, 1, to) for to in (0.5, 1, 3)))
    elif is_seeded:
        yield "zeros", np.zeros_like(x)
    elif x.dtype.kind == "f":
        others = (-x, x * 1.3 + (x == 0), np.zeros_like(x), np.ones_like(x), x * 100)
        yield from ((label_of(other), other) for other in others)
    elif x.dtype.kind in "iu" and x.itemsize == 1:
        bounds = np.iinfo(x.dtype)
        others = (x ^ 5, np.full_like(x, bounds.min), np.full_like(x, bounds.max))
        yield from ((label_of(other), other) for other in others)
    elif x.dtype == np.int64 and x.size:
        first, last = (np.eye(x.size, dtype=int)[at].reshape(x.shape) for at in (0, -1))
        tamed = np.clip(x, -99, 99)
        others = (-tamed, tamed + last, tamed - last, tamed - 2 * last, tamed + first, np.flip(x))
        yield from ((label_of(other), other) for other in (*others, tamed * 0))


def per_axis(original: Original) -> Variants:
    """A scale and a zero point for each index of one axis, in place of one for the tensor."""
    draft = original.draft
    for node in draft.nodes:
        if node.operator not in QUANTISERS or not set(node.inputs[1:]) <= draft.constants.keys():
            continue
        for axis, size in enumerate(original.tensors[node.inputs[0]].shape):
            names = {name: f"{name}_of_{node.name}" for name in node.inputs[1:]}
            vectors = {new: np.resize(draft.constants[old], size) for old, new in names.items()}
            vectors[names[node.inputs[1]]] *= 1 + np.arange(size) * 0.137
            varied = replace(node.renamed(names), attributes={"axis": axis})
            yield f"{node.name}={axis}", draft.replacing(node, varied).with_values(vectors)


def binding(original: Original) -> Variants:
    """What is known when the model is loaded: a constant is fed, or an input is fixed."""
    draft = original.draft
    yield from ((f"{name}=fed", draft.feeding(name)) for name in draft.constants)
    yield from ((f"{name}=fixed", draft.fixing(name)) for name in draft.inputs)


def classes(original: Original) -> Variants:
    draft = original.draft
    for name, x in list(draft.inputs.items())[:1]:
        if x.dtype.kind == "f":
            names = ["nan", "masked", "offset", "negative", "large", "small", "zeros"]
        else:
            names = ["close", "wide"] if x.itemsize > 1 else []
        for each in filter(values.classes_of(x.dtype).__contains__, names):
            yield each, draft.with_values({name: values.of_class(each, x, original.random)})
