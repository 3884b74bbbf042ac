"""Where in its graph a case goes wrong: found after the verdict, and never part of it."""

from pydantic import FiniteFloat

from ulpgate.messages.base import Line, Message

MOST_DRAWN = 40


class LayerError(Message):
    """The error at one layer's end: its RMS over the RMS of the reference's values there."""

    tensor: Line
    node: Line
    head: FiniteFloat | None = None
    """None where the tensor has a new NaN or infinity, or another shape."""
    base: FiniteFloat | None = None
    """None likewise, and everywhere when base was not run."""
    rounding: FiniteFloat | None = None
    """What rounding alone explains, for a case that is judged by a budget."""
    wrong: bool = False
    """Whether head's error is past the limit here."""


class GraphTensor(Message):
    name: Line
    dtype: Line = ""
    shape: tuple[int | None, ...] | None = None
    """None, for the shape or for one axis, where it could not be inferred."""
    is_weight: bool = False


class GraphNode(Message):
    name: Line
    operator: Line
    inputs: tuple[GraphTensor, ...] = ()
    outputs: tuple[GraphTensor, ...] = ()


class Located(Message):
    layers: tuple[LayerError, ...] = ()
    """In the order of the graph. Empty for a case that gave no answer."""
    node: Line | None = None
    """The first wrong node, or the last node of the smallest graph that crashes."""
    operator: Line | None = None
    original_nodes: int = 0
    smallest_nodes: int | None = None
    """The size of the smallest graph that was seen to fail in the same way."""
    smallest_operators: dict[Line, int] = {}
    """How often each operator stands in that graph."""
    smallest_graph: tuple[GraphNode, ...] = ()
    """Its nodes in topological order. Empty if it has more than `MOST_DRAWN`."""
    timed_out: bool = False
    """Whether the time ran out, so that a smaller graph or an earlier node may be at fault."""
    seconds: FiniteFloat = 0
    notes: tuple[Line, ...] = ()
