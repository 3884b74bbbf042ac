"""Traces a wrong or drifted answer to the first node that gives a wrong tensor."""

import contextlib
import functools
from collections.abc import Iterable, Sequence

from ulpgate.messages.located import LayerError
from ulpgate.stats.error_statistics import Array
from workers.diagnose import own_errors
from workers.diagnose.limits import Limits
from workers.diagnose.shrink import piece_of, shortest_suffix
from workers.diagnose.state import Reproducer, SearchState
from workers.diagnose.subgraph_runner import SubgraphRunner
from workers.graph.arrays import Arrays
from workers.graph.cutting import Piece
from workers.graph.layers import layer_ends
from workers.graph.operators import is_quantised
from workers.runtime.probe_client import ProbeError

SHARED_FAULT = "No reference gives the right outputs here, so no inner tensor can be judged."
FIRST_OUTPUT = (
    "The reference has this fault too, so the node is only that of the first wrong output. The "
    "fault may lie before it."
)
HIDDEN_FAULT = "The error vanishes when inner tensors are exposed, which points to a fusion."


class Divergence:
    """Exposing a tensor can undo the fusion at fault, so each step exposes only its last node."""

    def __init__(
        self,
        head: SubgraphRunner,
        base: SubgraphRunner | None,
        limits: Limits,
        state: SearchState,
        *,
        drift: bool,
        exposes_layers: bool = False,
    ) -> None:
        self.head, self.base, self.limits, self.state = head, base, limits, state
        self.dag, self.truth = head.dag, limits.truth
        self.drift = drift
        """Whether a tensor is wrong when its error exceeds base's, not the case's limit."""
        self.exposes_layers = exposes_layers
        self._on_base: dict[str, Array | None] = {}

    def search(self, outputs: Arrays) -> None:
        """Find the first wrong node, given the outputs of the whole graph."""
        wrong = self._wrong_outputs(self.head.cutter.whole, self.truth.batch.inputs, outputs)
        ends = layer_ends(self.dag)
        self.truth.fetch([*ends, *self.limits.of_outputs])
        if self.exposes_layers and self._reference_is_wrong():
            self._blame_first_of(wrong)
            return
        if self._reference_is_wrong() or not self.truth.values:
            self.truth.turn_to_standard()
            self.truth.fetch([*ends, *self.limits.of_outputs])
        if self._reference_is_wrong() or not self.truth.values:
            self.state.notes.append(SHARED_FAULT)
            return
        ends = [name for name in ends if name in self.truth.values]
        right, suspect = self._compare_layers(ends, outputs)
        if is_quantised(self.head.cutter.source.graph) and self._blame_largest_own_error():
            return
        wrong = [name for name in wrong if name in self.dag.producer]
        if not wrong:
            self.state.notes.append("No node's result was past its limit when it was run again.")
            return

        last = min(self.dag.producer[name] for name in wrong)
        if suspect is None:
            self.state.notes += [HIDDEN_FAULT] if right else []
            right = []
        elif self._is_wrong(index := self.dag.producer[suspect]):
            last = index
        self.state.culprit = self._bisect(last, self.dag.ancestors(right))
        self._shrink(self.state.culprit)

    def _blame_first_of(self, outputs: list[str]) -> None:
        if nodes := [self.dag.producer[name] for name in outputs if name in self.dag.producer]:
            self.state.culprit = min(
                nodes, key=lambda n: len(self.dag.ancestors(self.dag.writes[n]))
            )
            self.state.notes.append(FIRST_OUTPUT)

    def _blame_largest_own_error(self) -> bool:
        """Whether a node stands out. If none does, the fault may be in a fusion."""
        found = own_errors.largest(self.head, self.base, self.limits)
        if found:
            self.state.culprit = self.dag.producer[found.tensor]
            self.state.notes.append(found.note)
            self.state.smallest = found.reproducer or self.state.smallest
        return bool(found)

    def _reference_is_wrong(self) -> bool:
        return any(
            self.limits.is_wrong(name, self.truth.values[name])
            for name in self.limits.of_outputs
            if name in self.truth.values
        )

    def _compare_layers(self, ends: list[str], outputs: Arrays) -> tuple[list[str], str | None]:
        """Record each layer's error. Return the tensors before the first wrong one, and it."""
        names = [name for name in (*ends, *self.limits.of_outputs) if name in self.dag.producer]
        names.sort(key=self.dag.producer.__getitem__)
        exposed = self._run(self.head, names)
        on_base = self._run(self.base, names)
        if self.base and not self.drift:
            self.base.runtime.close()
        for name in names:
            # The outputs are shown as the real run gave them, with no tensor exposed.
            if (actual := outputs.get(name, exposed.get(name))) is not None:
                self.state.layers.append(self._layer(name, actual, on_base.get(name)))

        right: list[str] = []
        for name in filter(exposed.__contains__, names):
            if self.limits.is_wrong(name, exposed[name], on_base.get(name) if self.drift else None):
                return right, name
            right.append(name)
        return right, None

    def _layer(self, name: str, actual: Array, on_base: Array | None) -> LayerError:
        limits = self.limits
        return LayerError(
            tensor=name,
            node=self.dag.name(self.dag.producer[name]),
            head=limits.relative_error(name, actual),
            base=None if on_base is None else limits.relative_error(name, on_base),
            rounding=limits.rounding_error(name) / (limits.magnitude(name) or 1) or None,
            wrong=limits.is_wrong(name, actual, on_base if self.drift else None),
        )

    def _bisect(self, wrong: int, cleared: set[int]) -> int:
        """Find the first wrong node among the ancestors of a wrong one, as git bisect does."""
        ancestors = functools.cache(lambda index: self.dag.ancestors(self.dag.writes[index]))
        unjudged = {index for index in ancestors(wrong) if not self._checkable_results(index)}
        while untried := (suspects := ancestors(wrong) - cleared) - unjudged - {wrong}:
            self.state.culprit = wrong
            index = self._middle(suspects, untried)
            self.truth.fetch(self._checkable_results(index), self._dynamic_results(untried))
            verdict = self._is_wrong(index)
            if verdict is None:
                unjudged.add(index)
            elif verdict:
                wrong = index
            else:
                cleared |= ancestors(index)
        if others := sorted(suspects - {wrong}):
            names = ", ".join(map(self.dag.name, others[-5:]))
            self.state.notes.append(
                f"It may also be one of {len(others)} before it that could not be judged: {names}."
            )
        return wrong

    def _middle(self, suspects: set[int], untried: set[int]) -> int:
        """The node whose ancestors are nearest to half of the suspects."""
        ancestors: dict[int, int] = {}  # Sets of nodes, as bits.
        for index in sorted(suspects):
            ancestors[index] = 1 << index
            for name in self.dag.reads[index]:
                ancestors[index] |= ancestors.get(self.dag.producer.get(name, -1), 0)
        return min(sorted(untried), key=lambda n: abs(2 * ancestors[n].bit_count() - len(suspects)))

    def _shrink(self, culprit: int) -> None:
        outputs = self._checkable_results(culprit)
        nodes = sorted(self.dag.ancestors(outputs))

        def fails(kept: Sequence[int]) -> bool:
            piece = piece_of(kept, outputs, self.head, self.truth)
            inputs = self.truth.inputs(self.head, piece)
            return inputs is not None and bool(self._fails(piece, inputs))

        shortest_suffix(nodes, fails)

    def _is_wrong(self, index: int) -> bool | None:
        """Whether a node is wrong when it is the last of its graph, or None if that is unknown."""
        names = self._checkable_results(index)
        self.truth.fetch(set(names) - self.limits.of_outputs.keys())
        if names := self._checkable_results(index):  # Less any that the reference failed to give.
            return self._fails(self.head.cutter.computing(names), self.truth.batch.inputs)
        return None

    def _fails(self, piece: Piece, inputs: Arrays) -> bool | None:
        try:
            outputs = self.head.run(piece, inputs)
        except ProbeError:
            return None
        return bool(self._wrong_outputs(piece, inputs, outputs)) if outputs else None

    def _wrong_outputs(self, piece: Piece, inputs: Arrays, outputs: Arrays) -> list[str]:
        """The outputs past their limits. A piece with any is recorded as a reproducer."""
        known = self.limits.of_outputs.keys() | self.truth.values.keys()
        names = [name for name in piece.outputs if name in outputs and name in known]
        if self.drift and (missing := [name for name in names if name not in self._on_base]):
            self._on_base |= dict.fromkeys(missing) | dict(self._run(self.base, missing))
        wrong = [n for n in names if self.limits.is_wrong(n, outputs[n], self._on_base.get(n))]
        if wrong:
            pairs = {name: self.limits.pair(name, outputs[name]) for name in wrong}
            limits = {name: self.limits.limit(name, self._on_base.get(name)) for name in wrong}
            self.state.keep_if_smallest(Reproducer(piece, inputs, pairs, limits))
        return wrong

    def _run(self, side: SubgraphRunner | None, tensors: Iterable[str]) -> Arrays:
        """Those of the tensors that head or base has, or none if the run fails."""
        if side and (names := [name for name in tensors if name in side.dag.producer]):
            with contextlib.suppress(ProbeError):
                return side.run(side.cutter.computing(names), self.truth.batch.inputs)
        return {}

    def _checkable_results(self, index: int) -> list[str]:
        return list(filter(self.limits.has_reference, self.dag.results(index)))

    def _dynamic_results(self, nodes: Iterable[int]) -> list[str]:
        """These nodes' results, except those computed from weights alone, which may be huge."""
        names = (name for index in nodes for name in self.dag.results(index))
        return [name for name in names if name in self.dag.dynamic]
