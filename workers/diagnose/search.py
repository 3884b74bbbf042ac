"""Chooses the search that fits a failure, and reports what it found in the time given."""

import contextlib
from collections import Counter
from collections.abc import Sequence

from ulpgate.errors import UlpgateError
from ulpgate.judge.attempts import evidence_of
from ulpgate.messages.located import MOST_DRAWN, Located
from ulpgate.messages.results import CaseResult, Outcome
from ulpgate.stats.error_statistics import Pair
from ulpgate.stats.tolerance import MOST_BUDGET
from workers.checks.assignment import Assignment
from workers.checks.check import Check
from workers.checks.scoring import WithinLimits
from workers.diagnose import bundle
from workers.diagnose.crash import Crash
from workers.diagnose.divergence import Divergence
from workers.diagnose.limits import INNER_DRIFT, Limits, simulated_type
from workers.diagnose.state import Reproducer, SearchState
from workers.diagnose.subgraph_runner import Clock, OutOfTimeError, SubgraphRunner
from workers.diagnose.truth import GroundTruth
from workers.graph.arrays import Arrays
from workers.graph.cutting import Cutter
from workers.graph.outline import outline
from workers.runtime.probe_client import ProbeError

SECONDS = 120
IN_CONTROL_FLOW = "The fault does not show with the graph's branches and loops unrolled."


def locate(
    check: Check, assignment: Assignment, failure: CaseResult, seconds: float = SECONDS
) -> tuple[Located, bytes]:
    """Explain head's result: an error, a wrong answer, or a pass that drifted from base.

    The bytes are the reproducer's zip file, and empty if there is no run that shows the fault.
    """
    evidence = evidence_of(failure)
    if failure.outcome is Outcome.FAILED and all(diff.passed for diff in evidence.outputs):
        # The file is at fault and not this run of it, so there is nothing to search or reproduce.
        first = evidence.overflows[0] if evidence.overflows else None
        return Located(node=first and first.node, operator=first and first.operator), b""

    clock, state, timed_out = Clock(seconds), SearchState(), False
    try:
        head = SubgraphRunner(check, assignment.head, assignment.target, clock)
    except (UlpgateError, OSError) as error:
        return Located(notes=(str(error).replace(f"{assignment.head.root}/", ""),)), b""

    with contextlib.closing(head):
        try:
            if failure.outcome is Outcome.ERROR and failure.cause:
                Crash(head, assignment.triage_rules, state).search(check, failure.cause)
            else:
                passed = failure.outcome is Outcome.PASSED
                _find_divergence(check, assignment, head, state, passed=passed)
        except OutOfTimeError:
            timed_out = True
        except ProbeError:
            state.notes.append("The runtime gave no answer when the graph was run again.")
        except (UlpgateError, OSError) as error:
            state.notes.append(str(error))
        shown = state.smallest or _whole_case(check, head)
        packed, left_out = bundle.pack(shown, head, assignment, failure)

    dag, culprit = head.dag, state.culprit
    smallest = sorted(state.smallest.piece.nodes) if state.smallest else []
    is_drawn = 0 < len(smallest) <= MOST_DRAWN
    graph = outline(head.cutter.model(shown.piece, shown.inputs), shown.inputs) if is_drawn else ()
    located = Located(
        layers=tuple(state.layers),
        node=None if culprit is None else dag.name(culprit),
        operator=None if culprit is None else dag.nodes[culprit].op_type,
        original_nodes=len(dag.nodes),
        smallest_nodes=len(smallest) if state.smallest else None,
        smallest_operators=Counter(dag.nodes[index].op_type for index in smallest),
        smallest_graph=graph,
        timed_out=timed_out,
        seconds=clock.spent,
        notes=(*state.notes, *left_out),
    )
    return located, packed


def _whole_case(check: Check, head: SubgraphRunner) -> Reproducer:
    batch = check.batches[0]
    pairs = {name: Pair(right, right, batch.mask) for name, right in batch.expected.items()}
    return Reproducer(head.cutter.whole, batch.inputs, pairs, batch.limits)


def _find_divergence(
    check: Check, assignment: Assignment, head: SubgraphRunner, state: SearchState, *, passed: bool
) -> None:
    with contextlib.ExitStack() as stack:
        outputs = head.run_batches(check)
        base, base_outputs = _run_base(check, assignment, head.clock, stack)
        used = _budget_used(check, outputs)
        base_used = _budget_used(check, base_outputs) if base else [0.0] * len(used)
        # Where base is past the limit too, the limit would find base's fault and not the new one.
        drift = base is not None and (passed or 1 < max(base_used) < max(used) / INNER_DRIFT)
        if passed and not drift:
            state.notes.append("The case passes, and base was not run to compare it with.")

        worst = max(range(len(used)), key=lambda n: used[n] - base_used[n] * drift)
        batch = check.batches[worst]
        half = simulated_type(batch.limits, head.cutter.half)
        truth = GroundTruth(check.reference or head.path, batch, half, head.clock)
        stack.callback(truth.close)
        limits = Limits(batch.limits, truth)
        if head.cutter.has_control_flow and not _look_inside(head, base, limits):
            state.notes.append(IN_CONTROL_FLOW)
        search = Divergence(
            head, base, limits, state, drift=drift, exposes_layers=check.exposes_layers
        )
        search.search(outputs[worst])


def _look_inside(head: SubgraphRunner, base: SubgraphRunner | None, limits: Limits) -> bool:
    """Unroll the branches and loops of each graph, unless that hides the fault."""
    truth, inputs = limits.truth, limits.truth.batch.inputs
    try:
        flat = truth.unrolled(head.cutter.source, head.folder)
        given = head.run_model(flat, inputs)
        whole = head.run(head.cutter.whole, inputs)
        names = [name for name in limits.of_outputs if name in given and name in whole]
        if any(limits.is_wrong(n, whole[n]) and not limits.is_wrong(n, given[n]) for n in names):
            return False
        on_base = base and truth.unrolled(base.cutter.source, base.folder)
        truth.unroll_reference()
    except ProbeError:
        return False
    head.cutter = Cutter(flat)
    if base and on_base:
        base.cutter = Cutter(on_base)
    return True


def _run_base(
    check: Check, assignment: Assignment, clock: Clock, stack: contextlib.ExitStack
) -> tuple[SubgraphRunner | None, Sequence[Arrays]]:
    """Base's runner and outputs. The runner is None if there is no base, or if it fails."""
    if assignment.base:
        with contextlib.suppress(UlpgateError, ProbeError):
            base = SubgraphRunner(check, assignment.base, assignment.target, clock)
            stack.callback(base.close)
            with contextlib.closing(base.runtime):  # Frees its memory until it is needed.
                return base, base.run_batches(check)
    return None, ()


def _budget_used(check: Check, outputs: Sequence[Arrays]) -> list[float]:
    """How much of its limit each batch uses."""
    return [
        max(
            MOST_BUDGET if diff.problem else diff.budget_used
            for diff in WithinLimits(batch.limits, [batch.mask]).score([batch.expected], [given])
        )
        for batch, given in zip(check.batches, outputs, strict=True)
    ]
