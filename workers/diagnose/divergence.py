"""Traces a wrong or drifted answer to the first node that gives a wrong tensor."""

import contextlib
import functools
from collections.abc import Iterable, Sequence

from ulpgate.messages.located import LayerError
from ulpgate.stats.error_statistics import Array
from workers.diagnose.limits import Limits
from workers.diagnose.report import Reproducer, SearchState
from workers.diagnose.shrink import piece_of, shortest_suffix
from workers.diagnose.trials import Piece, SubgraphRunner
from workers.graph.arrays import Arrays
from workers.graph.layers import layer_ends
from workers.runtime.probe_client import ProbeError

SHARED_FAULT = (
    "ONNX Runtime's unoptimised fp32 run is wrong here too, so no inner tensor can be judged."
)
HIDDEN_FAULT = "The error vanishes when inner tensors are exposed, which points to a fusion."


class Divergence:
    """Exposing a tensor can undo the fusion at fault, so each step exposes only its last node."""

    def __init__(
        self,
        head: SubgraphRunner,
        base: SubgraphRunner | None,
        limits: Limits,
        report: SearchState,
        *,
        drift: bool,
    ) -> None:
        self.head, self.base, self.limits, self.report = head, base, limits, report
        self.dag, self.truth = head.dag, limits.truth
        self.drift = drift
        """Whether head is held to base's error, and not to the case's limit."""
        self._on_base: dict[str, Array | None] = {}

    def search(self, outputs: Arrays) -> None:
        """Start from what the whole graph gave."""
        wrong = self._judge(self.head.whole, self.truth.batch.inputs, outputs)
        ends = layer_ends(self.dag)
        self.truth.fetch([*ends, *self.limits.of_outputs])
        if self._reference_is_wrong():
            self.report.notes.append(SHARED_FAULT)
            return
        right, suspect = self._chart([name for name in ends if name in self.truth.values], outputs)
        wrong = [name for name in wrong if name in self.dag.producer]
        if not wrong:
            self.report.notes.append("No node's result was past its limit when it was run again.")
            return

        last = min(self.dag.producer[name] for name in wrong)
        if suspect is None:
            self.report.notes += [HIDDEN_FAULT] if right else []
            right = []
        elif self._is_wrong(place := self.dag.producer[suspect]):
            last = place
        self.report.culprit = self._bisect(last, self.dag.ancestors(right))
        self._trim(self.report.culprit)

    def _reference_is_wrong(self) -> bool:
        return any(
            self.limits.is_wrong(name, self.truth.values[name])
            for name in self.limits.of_outputs
            if name in self.truth.values
        )

    def _chart(self, ends: list[str], outputs: Arrays) -> tuple[list[str], str | None]:
        """Note each layer's error. Give the tensors before the first wrong one, and that one."""
        names = [name for name in (*ends, *self.limits.of_outputs) if name in self.dag.producer]
        names.sort(key=self.dag.producer.__getitem__)
        exposed = self._run(self.head, names)
        on_base = self._run(self.base, names)
        if self.base and not self.drift:
            self.base.runtime.close()
        for name in names:
            # The outputs are shown as the real run gave them, with no tensor exposed.
            if (actual := outputs.get(name, exposed.get(name))) is not None:
                self.report.layers.append(self._layer(name, actual, on_base.get(name)))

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
            rounding=limits.rounding(name) / (limits.magnitude(name) or 1) or None,
            wrong=limits.is_wrong(name, actual, on_base if self.drift else None),
        )

    def _bisect(self, wrong: int, cleared: set[int]) -> int:
        """As git bisect does: a right node clears its ancestors, a wrong one all other nodes."""
        lineage = functools.cache(lambda place: self.dag.ancestors(self.dag.nodes[place].output))
        unjudged = {place for place in lineage(wrong) if not self._judged_results(place)}
        while untried := (suspects := lineage(wrong) - cleared) - unjudged - {wrong}:
            self.report.culprit = wrong
            place = self._middle(suspects, untried)
            self.truth.fetch(self._judged_results(place), self._results(untried))
            verdict = self._is_wrong(place)
            if verdict is None:
                unjudged.add(place)
            elif verdict:
                wrong = place
            else:
                cleared |= lineage(place)
        if others := sorted(suspects - {wrong}):
            names = ", ".join(map(self.dag.name, others[-5:]))
            self.report.notes.append(
                f"It may also be one of {len(others)} before it that could not be judged: {names}."
            )
        return wrong

    def _middle(self, suspects: set[int], untried: set[int]) -> int:
        """The node whose ancestors are nearest to half of the suspects."""
        lineages: dict[int, int] = {}  # Sets of nodes, as bits.
        for place in sorted(suspects):
            lineages[place] = 1 << place
            for name in self.dag.reads[place]:
                lineages[place] |= lineages.get(self.dag.producer.get(name, -1), 0)
        return min(sorted(untried), key=lambda p: abs(2 * lineages[p].bit_count() - len(suspects)))

    def _trim(self, culprit: int) -> None:
        outputs = self._judged_results(culprit)
        nodes = sorted(self.dag.ancestors(outputs))

        def fails(kept: Sequence[int]) -> bool:
            piece = piece_of(kept, outputs, self.head, self.truth)
            inputs = self.truth.inputs(self.head, piece)
            return inputs is not None and bool(self._try(piece, inputs))

        shortest_suffix(nodes, fails)

    def _is_wrong(self, place: int) -> bool | None:
        """Whether a node is wrong when it is the last of its graph, or None if that is unknown."""
        names = self._judged_results(place)
        self.truth.fetch(set(names) - self.limits.of_outputs.keys())
        names = self._judged_results(place)
        return self._try(self.head.prefix(names), self.truth.batch.inputs) if names else None

    def _try(self, piece: Piece, inputs: Arrays) -> bool | None:
        try:
            outputs = self.head.run(piece, inputs)
        except ProbeError:
            return None
        return bool(self._judge(piece, inputs, outputs)) if outputs else None

    def _judge(self, piece: Piece, inputs: Arrays, outputs: Arrays) -> list[str]:
        """The wrong outputs of a piece, which is offered as a reproducer if there are any."""
        known = self.limits.of_outputs.keys() | self.truth.values.keys()
        names = [name for name in piece.outputs if name in outputs and name in known]
        if self.drift and (missing := [name for name in names if name not in self._on_base]):
            self._on_base |= dict.fromkeys(missing) | dict(self._run(self.base, missing))
        wrong = [n for n in names if self.limits.is_wrong(n, outputs[n], self._on_base.get(n))]
        if wrong:
            pairs = {name: self.limits.pair(name, outputs[name]) for name in wrong}
            limits = {name: self.limits.limit(name, self._on_base.get(name)) for name in wrong}
            self.report.offer(Reproducer(piece, inputs, pairs, limits))
        return wrong

    def _run(self, side: SubgraphRunner | None, tensors: Iterable[str]) -> Arrays:
        """As many of the tensors as this side can give."""
        if side and (names := [name for name in tensors if name in side.dag.producer]):
            with contextlib.suppress(ProbeError):
                return side.run(side.prefix(names), self.truth.batch.inputs)
        return {}

    def _judged_results(self, place: int) -> list[str]:
        return list(filter(self.limits.knows, self.dag.results(place)))

    def _results(self, places: Iterable[int]) -> list[str]:
        """What these nodes give, less the weights that they rearrange, which may be huge."""
        names = (name for place in places for name in self.dag.results(place))
        return [name for name in names if name in self.dag.dynamic]
