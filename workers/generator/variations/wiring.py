"""Variations of how a pattern is joined up: what lies on its edges, and what lies around it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper, version_converter

from ulpgate.stats.error_statistics import Array
from workers.generator.draft import Draft, Node, subgraph
from workers.generator.examples import typed_model
from workers.generator.operators import schemas
from workers.generator.variations.original import Original, Variants

Step = tuple[list[Array], dict[str, Any]]
"""A node's further operands, and its attributes."""

# For each operator, how it leaves a given tensor as it is.
NO_OPS: dict[str, Callable[[Array], Step]] = {
    "Identity": lambda _: ([], {}),
    "Dropout": lambda _: ([], {}),
    "Cast": lambda x: ([], {"to": helper.np_dtype_to_tensor_dtype(x.dtype)}),
    "Reshape": lambda x: ([np.array(x.shape, np.int64)], {}),
    "Expand": lambda x: ([np.array(x.shape, np.int64)], {}),
    "Transpose": lambda x: ([], {"perm": list(range(x.ndim))} if x.ndim else {}),
    "Concat": lambda _: ([], {"axis": 0}),
    "Slice": lambda x: ([np.array([0]), np.array(x.shape[:1], np.int64)], {}),
    "Pad": lambda x: ([np.zeros(2 * x.ndim, np.int64)], {}),
    "Add": lambda x: ([np.zeros((), x.dtype)], {}),
    "Mul": lambda x: ([np.ones((), x.dtype)], {}),
}
CONDITION = "takes_branch"
OLDER_OPSETS = (12, 10)
NEWEST_COMMON_OPSET = 23


def identities(original: Original) -> Variants:
    """An Identity on each edge, which one rewrite removes while another is looking at it.

    Which comes first depends on the order of the nodes, so it is placed both late and early.
    """
    for node, slot, name in _tensor_edges(original):
        late = _with_no_op(original, node, slot, "Identity")
        yield f"{node.name}-{slot}", late
        if name in original.draft.inputs:
            added = late.nodes[original.draft.nodes.index(node)]
            early = replace(late, nodes=(added, *late.replacing(added).nodes))
            yield f"{node.name}-{slot}-early", early


def no_ops(original: Original) -> Variants:
    for node, slot, name in _tensor_edges(original):
        if name not in original.draft.constants:
            for operator in list(NO_OPS)[1:]:
                yield f"{node.name}-{slot}={operator}", _with_no_op(original, node, slot, operator)


def _tensor_edges(original: Original) -> Iterator[tuple[Node, int, str]]:
    """Not those that carry a sequence."""
    return (edge for edge in original.draft.edges() if edge[2] in original.tensors)


def other_slots(original: Original) -> Variants:
    """One of its operators feeds an operand that is not the data, such as a shape or a bound."""
    draft = original.draft
    for node, slot, name in draft.edges():
        if not slot or name not in draft.given:
            continue
        label, fed = f"{node.name}-{slot}", replace(original, draft=draft.feeding(name))
        source = draft.producer(node.inputs[0])
        for operator in sorted({node.operator, (source or node).operator} & NO_OPS.keys()):
            yield f"{label}={operator}", _with_no_op(fed, node, slot, operator)
        if source and len(source.outputs) == 1 and len(draft.consumers(source.name)) == 1:
            moved = node.reading(0, source.inputs[0]).reading(slot, source.name)
            varied = fed.draft.replacing(node, moved).replacing(source, source.reading(0, name))
            if name not in source.inputs and draft.given[name].dtype.kind == "f":
                yield f"{label}=moved", varied


def _with_no_op(original: Original, node: Node, slot: int, operator: str) -> Draft:
    source, new = node.inputs[slot], f"{node.name}_in{slot}"
    operands, attributes = NO_OPS[operator](original.tensors[source])
    constants = {f"{new}_{number}": each for number, each in enumerate(operands)}
    added = Node(operator, (source, *constants), (new,), attributes)
    return original.draft.replacing(node, added, node.reading(slot, new)).with_values(constants)


def shared(original: Original) -> Variants:
    """An inner tensor is needed elsewhere, so no rewrite may remove it."""
    draft = original.draft
    inner = [name for node in draft.nodes for name in node.outputs if name not in draft.outputs]
    for name in filter(None, inner):
        outputs = (*draft.outputs, name)
        yield f"{name}=output", replace(draft, outputs=outputs, is_guarded=False)
        reader = replace(
            draft,
            nodes=(Node("Flatten", (name,), ("flat_copy",), {"axis": 0}),),
            outputs=("flat_copy",),
        )
        yield f"{name}=read", _followed_by(draft, reader)
        in_branch = _followed_by(draft, _in_branches(reader, "a", own_constants=False))
        yield f"{name}=in_branch", _with_condition(in_branch, is_fed=True)


def _followed_by(draft: Draft, more: Draft) -> Draft:
    return replace(draft, nodes=draft.nodes + more.nodes, outputs=draft.outputs + more.outputs)


def surroundings(original: Original) -> Variants:
    draft = original.draft
    yield "bare", replace(draft, is_guarded=False)
    yield "dynamic", replace(draft, is_dynamic=True)
    yield "folded", draft.fixing(*draft.inputs)
    literals = (
        Node("Constant", (), (name,), {"value": numpy_helper.from_array(x)})
        for name, x in draft.constants.items()
    )
    yield "constant_nodes", replace(draft, nodes=(*literals, *draft.nodes), constants={}, dims={})
    yield "twice", _twice(original)


def control_flow(original: Original) -> Variants:
    """The whole pattern in a branch or a loop, which a runtime inlines if it can."""
    draft = original.draft
    branched = _in_branches(draft, "a", own_constants=False)
    yield "if", _with_condition(branched, is_fed=True)
    yield "constant_if", _with_condition(branched, is_fed=False)
    yield (
        "nested_if",
        _with_condition(_in_branches(branched, "b", own_constants=False), is_fed=False),
    )
    with_constants = _in_branches(draft, "a", own_constants=True)
    yield "constant_else", with_constants.with_values({CONDITION: np.array(False)})
    yield "loop", _in_loop(draft)


def _in_branches(draft: Draft, mark: str, *, own_constants: bool) -> Draft:
    """In an If whose branches do the same."""
    branches = {}
    for side in ("then", "else"):
        held = draft.constants if own_constants else {}
        names = {name: f"{name}_{side}_{mark}" for name in (*draft.made(), *held)}
        nodes = [node.renamed(names) for node in draft.nodes]
        branch = subgraph(nodes, [names[name] for name in draft.outputs], side)
        branch.initializer.extend(numpy_helper.from_array(x, names[n]) for n, x in held.items())
        branches[f"{side}_branch"] = branch
    return replace(draft, nodes=(Node("If", (CONDITION,), draft.outputs, branches),))


def _with_condition(draft: Draft, *, is_fed: bool) -> Draft:
    fixed = draft.with_values({CONDITION: np.array(True)})
    return fixed.feeding(CONDITION) if is_fed else fixed


def _in_loop(draft: Draft) -> Draft:
    names = {name: f"{name}_inside" for name in draft.made()}
    nodes, results = (
        [node.renamed(names) for node in draft.nodes],
        map(names.__getitem__, draft.outputs),
    )
    again = Node("Identity", ("going_on",), ("still_going_on",))
    body = subgraph([*nodes, again], [again.name, *results], "body")
    body.input.append(helper.make_tensor_value_info("iteration", onnx.TensorProto.INT64, []))
    body.input.append(helper.make_tensor_value_info("going_on", onnx.TensorProto.BOOL, []))
    loop = Node("Loop", ("trips", CONDITION), draft.outputs, {"body": body})
    looped = replace(draft, nodes=(loop,)).with_values({"trips": np.array(2)})
    return _with_condition(looped, is_fed=False)


def _twice(original: Original) -> Draft:
    """A second copy on other inputs, which shares the constants that a rewrite may alter."""
    draft = original.draft
    second = {name: f"{name}_2" for name in (*draft.inputs, *draft.made())}
    inputs = {second[name]: np.asarray(np.flip(x), order="C") for name, x in draft.inputs.items()}
    return replace(
        draft,
        nodes=(*draft.nodes, *(node.renamed(second) for node in draft.nodes)),
        inputs={**draft.inputs, **inputs},
        outputs=(*draft.outputs, *(second[name] for name in draft.outputs)),
        dims={},
    )


def opsets(original: Original) -> Variants:
    """Each opset at which one of its operators changed, with attributes moved to inputs."""
    draft = original.draft
    changes = {opset for node in draft.nodes for opset in schemas.versions().get(node.operator, ())}
    newer = sorted(each for each in changes if draft.opset < each <= NEWEST_COMMON_OPSET)
    model = typed_model(draft)
    for opset in (*newer, *OLDER_OPSETS):
        try:
            graph = version_converter.convert_version(model, opset).graph
        except (RuntimeError, version_converter.ConvertError, onnx.shape_inference.InferenceError):
            continue
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        nodes = tuple(map(Node.of, graph.node))
        yield str(opset), replace(draft, opset=opset, nodes=nodes, constants=constants, dims={})
