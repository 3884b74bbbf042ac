"""Searches for the fewest nodes that still fail."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence

from workers.diagnose.subgraph_runner import SubgraphRunner
from workers.diagnose.truth import GroundTruth
from workers.graph.cutting import Piece

Fails = Callable[[Sequence[int]], bool]


def shortest_prefix(nodes: Sequence[int], fails: Fails) -> Sequence[int]:
    lengths = range(1, len(nodes))
    return nodes[: 1 + bisect_left(lengths, True, key=lambda length: fails(nodes[:length]))]


def shortest_suffix(nodes: Sequence[int], fails: Fails) -> Sequence[int]:
    """By exponential search, since short suffixes are both the likeliest and the cheapest."""
    enough = 1
    while enough < len(nodes) and not fails(nodes[-enough:]):
        enough *= 2
    lengths = range(enough // 2 + 1, min(enough, len(nodes)))
    return nodes[-(lengths.start + bisect_left(lengths, True, key=lambda n: fails(nodes[-n:]))) :]


def thin_out(nodes: Sequence[int], fails: Fails) -> Sequence[int]:
    """Drop ever shorter runs of nodes, until no single node can go (Zeller's delta debugging)."""
    run = len(nodes)
    while run > 1:
        run, start = (run + 1) // 2, 0
        while start < len(nodes):
            rest = [*nodes[:start], *nodes[start + run :]]
            if rest and fails(rest):
                nodes = rest
            else:
                start += run
    return nodes


def piece_of(
    nodes: Collection[int], outputs: Sequence[str], runner: SubgraphRunner, truth: GroundTruth
) -> Piece:
    """These nodes, plus those that compute inputs which are constant or have no reference."""
    dag, kept = runner.dag, set(nodes)
    given = {
        name
        for name, index in dag.producer.items()
        if index not in kept and name in truth.names and name in dag.dynamic
    }
    return runner.cutter.computing(outputs, given)
