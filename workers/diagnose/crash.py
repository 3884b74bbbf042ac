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
from workers.diagnose.report import Reproducer, SearchState
from workers.diagnose.shrink import piece_of, shortest_prefix, shortest_suffix, thin_out
from workers.diagnose.trials import OutOfTimeError, Piece, SubgraphRunner
from workers.diagnose.truth import Truth
from workers.runtime.probe_client import ProbeError

# A search takes some twenty steps, about half of which hang.
HANG_SHARE = 1 / 15
START_SHARE, START_MARGIN = 1 / 4, 3
HANG = "hang"


class Crash:
    def __init__(
        self, head: SubgraphRunner, rules: Sequence[TriageRule], report: SearchState
    ) -> None:
        self.head, self.rules, self.report = head, rules, report
        self.dag = head.dag
        self._fault: Hashable = None

    def search(self, check: Check, cause: Cause) -> None:
        head, notes = self.head, self.report.notes
        if cause.category is Category.TIMEOUT:
            head.timeout = self._patience()
            notes.append(f"A graph counted as hanging after {head.timeout:.3g} s.")

        for batch in check.batches:
            self._fault = self._fault_of(functools.partial(head.run, head.whole, batch.inputs))
            if self._fault:
                break
        else:
            notes.append("The runtime did not fail when the graph was run again.")
            return
        self.report.offer(Reproducer(head.whole, batch.inputs))

        with Truth(head.path, batch, None, head.clock) as truth:
            self._shrink(truth)
            with contextlib.suppress(OutOfTimeError):
                self._expect(truth)

    def _patience(self) -> float:
        """How long a piece may take. On a busy runner, starting the runtime is much of that."""
        head, clock = self.head, self.head.clock
        for_work, head.timeout = (
            min(head.timeout, clock.seconds * HANG_SHARE),
            clock.seconds * START_SHARE,
        )
        before = clock.spent
        if self._fault_of(lambda: self._run_unrelated("Relu")) == HANG:
            return for_work
        return for_work + START_MARGIN * (clock.spent - before)

    def _shrink(self, truth: Truth) -> None:
        nodes: Sequence[int] = range(len(self.dag.nodes))

        @functools.cache
        def piece_fails(piece: Piece) -> bool:
            likely = (name for place in nodes for name in self.dag.results(place))
            inputs = truth.inputs(self.head, piece, filter(self.dag.dynamic.__contains__, likely))
            if inputs is None:
                return False
            if self._fault_of(lambda: self.head.run(piece, inputs)) != self._fault:
                return False
            self.report.offer(Reproducer(piece, inputs))
            return True

        def fails(kept: Sequence[int]) -> bool:
            return piece_fails(piece_of(kept, self._loose_ends(kept), self.head, truth))

        nodes = shortest_prefix(nodes, fails)
        if not nodes:
            return
        self.report.culprit = nodes[-1]
        nodes = shortest_suffix(nodes, fails)
        nodes = thin_out(nodes, fails)
        self.report.culprit = nodes[-1]
        if len(nodes) == 1 and self._fails_anyway(self.dag.nodes[nodes[0]].op_type):
            self.report.culprit = None
            self.report.notes.append("An unrelated graph fails the same way: no node is at fault.")

    def _loose_ends(self, kept: Sequence[int]) -> list[str]:
        """The tensors that must be outputs, so that the runtime drops none of these nodes."""
        dag, places = self.dag, set(kept)
        return [
            name
            for place in kept
            for name in dag.results(place) or filter(None, dag.nodes[place].output)
            if name in dag.outputs or places.isdisjoint(dag.consumers.get(name, ()))
        ]

    def _fails_anyway(self, culprit: str) -> bool:
        operator = "Abs" if culprit == "Relu" else "Relu"
        return self._fault_of(lambda: self._run_unrelated(operator)) == self._fault

    def _run_unrelated(self, operator: str) -> None:
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
        node = helper.make_node(operator, ["x"], ["y"])
        model = helper.make_model(
            helper.make_graph([node], "unrelated", [x], [y]),
            ir_version=self.dag.model.ir_version,
            opset_imports=self.dag.model.opset_import,
        )
        with contextlib.closing(self.head.runtime):
            self.head.run_model(model, {"x": np.ones(1, np.float32)})

    def _expect(self, truth: Truth) -> None:
        """Add the right outputs to the reproducer, for whoever mends the fault."""
        smallest = self.report.smallest
        assert smallest
        truth.fetch(smallest.piece.outputs)
        values = {name: truth.values.get(name) for name in smallest.piece.outputs}
        pairs = {name: Pair(right, right) for name, right in values.items() if right is not None}
        self.report.smallest = replace(smallest, pairs=pairs)

    def _fault_of(self, attempt: Callable[[], object]) -> Hashable:
        """What tells this failure from others, or None if the attempt works."""
        try:
            attempt()
        except ProbeError as error:
            if error.finished.timed_out:
                return HANG
            cause = triage(error.finished.log, error.finished.exit_code, rules=self.rules)
            return cause.signature or (cause.category, error.step, error.finished.exit_code)
        if self._fault == HANG:
            self.head.runtime.close()  # A used probe would be waited for twice.
        return None
