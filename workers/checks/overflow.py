"""Finds the tensors of an fp16 model that would overflow on a GPU, and whether that matters.

A CPU does fp16 arithmetic in fp32, and so hides them. Their ranges are read from the model's own
graph, widened.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx

from ulpgate.messages.evidence import Overflow
from workers.graph.arrays import Arrays
from workers.graph.mixed_precision import nodes_around
from workers.graph.operators import all_nodes, name_of
from workers.graph.precision import LARGEST
from workers.oracles.reference import CannotRunError, Range, Reference, ranges_in

HEADROOM = 2
"""A repair keeps tensors in fp32 that come within this factor of the limit, for other inputs."""


@dataclass(frozen=True)
class Ranges:
    """Of each fp16 tensor over all batches, in the graph's order."""

    by_tensor: dict[str, Range]

    @classmethod
    def of(cls, own: Reference) -> "Ranges":
        return cls.over(own.ranges("fp16"))

    @classmethod
    def over(cls, batches: Sequence[dict[str, Range]]) -> "Ranges":
        def widest(name: str) -> Range:
            finite = [value for each in batches for value in each[name] if math.isfinite(value)]
            return Range(min(finite, default=0), max(finite, default=0))

        return cls({name: widest(name) for name in batches[0]})

    def suspects(self, limit: float = LARGEST["fp16"]) -> list[list[str]]:
        """The tensors past a limit: first only those above it, and then those below too.

        Attention masks are meant to reach minus infinity, so one that is below is seldom at fault.
        """
        above = [name for name, (_, most) in self.by_tensor.items() if most > limit]
        either = [name for name, it in self.by_tensor.items() if max(-it.least, it.most) > limit]
        return [*filter(None, [above, either * (either != above)])]


def overflowing_batches(model: Path, batches: Iterable[Arrays], timeout: float) -> list[Arrays]:
    """Of a stream, each batch in which a tensor overflows that none before did.

    A batch whose ranges cannot be read ends the list, so that the check of it meets that too.
    """
    found, seen, answer = list[Arrays](), set[str](), None
    with Reference(model, [], timeout) as own:
        for batch in batches:
            try:
                answer = answer or own.loaded(ranges="fp16")
                suspects = Ranges.over([ranges_in(answer(batch))]).suspects()
            except CannotRunError:
                return [*found, batch]
            if suspects and not seen.issuperset(suspects[-1]):
                seen.update(suspects[-1])
                found.append(batch)
    return found


def harmful_overflows(
    own: Reference, graph: onnx.GraphProto, is_right: Callable[[Sequence[Arrays]], bool]
) -> tuple[list[Overflow], list[str]]:
    """The nodes whose overflow makes the outputs wrong, and the nodes to keep in fp32 for it."""
    ranges = Ranges.of(own)
    spoils = (each for each in ranges.suspects() if not is_right(own.varied(overflowing=each)))
    if not (tensors := next(spoils, None)):
        return [], []
    producers = {name: node for node in all_nodes(graph) for name in node.output}
    found = [
        Overflow(
            node=name_of(producers[name]),
            operator=producers[name].op_type,
            value=max(ranges.by_tensor[name], key=abs),
        )
        for name in tensors
        if name in producers
    ]
    return found, nodes_around(graph, set(tensors))
