"""Reduces a crash, a hang or an error to the smallest graph that fails in the same way."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np
from onnx import TensorProto, helper

from ulpgate.config.sections import TriageRule
from ulpgate.messages.results import Category, Cause
from ulpgate.stats.error_statistics import Pair
from ulpgate.triage import triage
from workers.checks.check import Check
from workers.diagnose.shrink import piece_of, shortest_prefix, shortest_suffix, thin_out
from workers.diagnose.state import Reproducer, SearchState
from workers.diagnose.subgraph_runner import OutOfTimeError, SubgraphRunner
from workers.diagnose.truth import GroundTruth
from workers.graph.cutting import Piece
from workers.runtime.probe_client import ProbeError

# The share of the time budget that one hang may use: about ten of a search's twenty steps hang.
HANG_SHARE = 1 / 15
START_SHARE, START_MARGIN = 1 / 4, 3
HANG = "hang"


class Crash:
    def __init__(
        self, head: SubgraphRunner, rules: Sequence[TriageRule], state: SearchState
    ) -> None:
        self.head, self.rules, self.state = head, rules, state
        self.dag = head.dag
        self._signature: Hashable = None

    def search(self, check: Check, cause: Cause) -> None:
        head, whole, notes = self.head, self.head.cutter.whole, self.state.notes
        if cause.category is Category.TIMEOUT:
            head.timeout = self._hang_timeout()
            notes.append(f"A graph counted as hanging after {head.timeout:.3g} s.")

        for batch in check.batches:
            self._signature = self._signature_of(functools.partial(head.run, whole, batch.inputs))
            if self._signature:
                break
        else:
            notes.append("The runtime did not fail when the graph was run again.")
            return
        self.state.keep_if_smallest(Reproducer(whole, batch.inputs))

        with contextlib.closing(GroundTruth(head.path, batch, None, head.clock)) as truth:
            self._shrink(truth)
            with contextlib.suppress(OutOfTimeError):
                self._add_expected_outputs(truth)

    def _hang_timeout(self) -> float:
        """Seconds until a piece counts as hung, allowing for the runtime's measured start-up."""
        head, clock = self.head, self.head.clock
        for_work, head.timeout = (
            min(head.timeout, clock.seconds * HANG_SHARE),
            clock.seconds * START_SHARE,
        )
        before = clock.spent
        if self._signature_of(lambda: self._run_unrelated("Relu")) == HANG:
            return for_work
        return for_work + START_MARGIN * (clock.spent - before)

    def _shrink(self, truth: GroundTruth) -> None:
        nodes: Sequence[int] = range(len(self.dag.nodes))

        @functools.cache
        def piece_fails(piece: Piece) -> bool:
            likely = (name for index in nodes for name in self.dag.results(index))
            inputs = truth.inputs(self.head, piece, filter(self.dag.dynamic.__contains__, likely))
            if inputs is None:
                return False
            if self._signature_of(lambda: self.head.run(piece, inputs)) != self._signature:
                return False
            self.state.keep_if_smallest(Reproducer(piece, inputs))
            return True

        def fails(kept: Sequence[int]) -> bool:
            return piece_fails(piece_of(kept, self._final_outputs(kept), self.head, truth))

        nodes = shortest_prefix(nodes, fails)
        if not nodes:
            return
        self.state.culprit = nodes[-1]
        nodes = shortest_suffix(nodes, fails)
        nodes = thin_out(nodes, fails)
        self.state.culprit = nodes[-1]
        if len(nodes) == 1 and self._unrelated_graph_fails(self.dag.nodes[nodes[0]].op_type):
            self.state.culprit = None
            self.state.notes.append("An unrelated graph fails the same way: no node is at fault.")

    def _final_outputs(self, kept: Sequence[int]) -> list[str]:
        """The tensors that must be outputs, so that the runtime drops none of these nodes."""
        dag, inside = self.dag, set(kept)
        return [
            name
            for index in kept
            for name in dag.results(index) or dag.writes[index]
            if name in dag.outputs or inside.isdisjoint(dag.consumers.get(name, ()))
        ]

    def _unrelated_graph_fails(self, culprit: str) -> bool:
        operator = "Abs" if culprit == "Relu" else "Relu"
        return self._signature_of(lambda: self._run_unrelated(operator)) == self._signature

    def _run_unrelated(self, operator: str) -> None:
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
        node = helper.make_node(operator, ["x"], ["y"])
        model = helper.make_model(
            helper.make_graph([node], "unrelated", [x], [y]),
            ir_version=self.head.cutter.source.ir_version,
            opset_imports=self.head.cutter.source.opset_import,
        )
        with contextlib.closing(self.head.runtime):
            self.head.run_model(model, {"x": np.ones(1, np.float32)})

    def _add_expected_outputs(self, truth: GroundTruth) -> None:
        """Add the reference's outputs to the reproducer, so that a fix can be checked."""
        smallest = self.state.smallest
        assert smallest
        truth.fetch(smallest.piece.outputs)
        values = {name: truth.values.get(name) for name in smallest.piece.outputs}
        pairs = {name: Pair(right, right) for name, right in values.items() if right is not None}
        self.state.smallest = replace(smallest, pairs=pairs)

    def _signature_of(self, attempt: Callable[[], object]) -> Hashable:
        """What tells this failure from others, or None if the attempt works."""
        try:
            attempt()
        except ProbeError as error:
            if error.finished.timed_out:
                return HANG
            cause = triage(error.finished.log, error.finished.exit_code, rules=self.rules)
            return cause.signature or (cause.category, error.step, error.finished.exit_code)
        if self._signature == HANG:
            self.head.runtime.close()  # A hang in a reused probe is retried, doubling the wait.
        return None
