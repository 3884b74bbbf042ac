"""Finds the ends of a graph's layers from its wiring alone."""

import math
from itertools import accumulate

from workers.graph.dag import Dag

MOST_LAYERS = 32
FEWEST_LAYERS = 4


def layer_ends(dag: Dag) -> list[str]:
    """A few inner tensors that can be exposed with the least chance of undoing a fusion.

    The best is a bottleneck, through which all data passes, that has several readers, as where a
    residual connection starts: a runtime must keep such a tensor anyway.
    """
    spans = {
        name: (index, max(dag.consumers[name]))
        for name, index in dag.producer.items()
        if name in dag.data_dependent and dag.consumers.get(name)
    }
    # A mask is alive through the whole graph, and would hide every bottleneck.
    longest = max(len(dag.nodes) // 2, FEWEST_LAYERS)
    spans = {name: (start, end) for name, (start, end) in spans.items() if end - start <= longest}
    changes = [0] * len(dag.nodes)
    for start, end in spans.values():
        changes[start] += 1
        changes[end] -= 1
    alive = list(accumulate(changes))

    inner = [name for name in spans if name not in dag.outputs]
    bottlenecks = [name for name in inner if alive[spans[name][0]] == 1]
    forks = [name for name in bottlenecks if len(dag.consumers[name]) > 1]
    ends = next((names for names in (forks, bottlenecks) if len(names) >= FEWEST_LAYERS), inner)
    return ends[:: max(1, math.ceil(len(ends) / MOST_LAYERS))]
