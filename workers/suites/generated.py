"""The generated suite: the generator's graphs for one seed, or what another seed adds to them."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ulpgate.config.sections import GeneratedSuite
from ulpgate.errors import InputError
from ulpgate.messages.results import CaseResult, Metric, Outcome
from workers.checks.assignment import Assignment, Results
from workers.checks.check import Check
from workers.generator import generation, patterns, stored
from workers.generator.examples import Example, Flaw
from workers.generator.generation import Family
from workers.generator.selection import Selection
from workers.host.failures import NoSignalError, unusable_file
from workers.host.workspace import Workspace
from workers.suites.small_graphs import loop
from workers.suites.small_graphs.side import GraphSide

PATTERNS = "(patterns)"
"""The case that says what is wrong with a repository's own patterns."""


def run(settings: GeneratedSuite, assignment: Assignment) -> Results:
    graphs, dropped = _Graphs(settings, assignment), Counter[Flaw]()
    with loop.sides(assignment, settings.timeout) as sides:
        for family in graphs.families():
            assignment.announce(f"checking {family.name}")
            dropped += family.dropped
            for side in sides:
                results: Iterator[CaseResult] = map(side.result, graphs.examples(family))
                if settings.explore is not None:
                    results = _finds(results, side, graphs, family)
                yield from ((side.workspace, result) for result in results)
                if family.fault:
                    why = f"not all of {family.name}'s graphs could be made: {family.fault}"
                    yield side.workspace, NoSignalError(why).result(f"{family.name}.(the rest)")
        counts = [
            Metric(name="dropped_ill_conditioned", value=dropped[Flaw.ILL_CONDITIONED]),
            Metric(name="dropped_left_open", value=dropped[Flaw.OPEN]),
        ]
        yield from loop.endings(sides, graphs.selection, counts)
        for side in sides if settings.pattern_files and assignment.wants(PATTERNS) else ():
            own = _own_copies(settings, side.workspace)
            if own.outcome.is_failure or side.has_passed or graphs.selection.is_partial:
                yield side.workspace, own


def checks(settings: GeneratedSuite, assignment: Assignment) -> Iterator[Check]:
    graphs = _Graphs(settings, assignment)
    examples = (each for family in graphs.families() for each in graphs.examples(family))
    return loop.checks(examples, assignment, settings.timeout)


class _Graphs:
    """The graphs that a job asks for."""

    def __init__(self, settings: GeneratedSuite, assignment: Assignment) -> None:
        self.settings, self.selection = settings, Selection(settings.cases, assignment.only)
        try:
            self._own = _own_patterns(settings, assignment.policy_file)
            self._sources = generation.sources(self._own)
        except InputError:  # `_own_copies` reports it, and this change may be what mends it.
            self._own, self._sources = {}, generation.sources({})

    def families(self) -> Iterator[Family]:
        wanted = {k: each for k, each in self._sources.items() if self.selection.wants_family(k)}
        if self.settings.explore is None:
            return stored.families(wanted, self.settings.seed, self._own)
        return generation.families(wanted, self.settings.explore)

    def on_usual_seed(self, name: str) -> Family:
        (family,) = stored.families({name: self._sources[name]}, self.settings.seed, self._own)
        return family

    def examples(self, family: Family) -> Iterator[Example]:
        """An explored graph has its seed in its name, since no other run will have it."""
        for example in family.examples.values():
            case, seed = example.name, self.settings.explore
            case = case if seed is None else case.replace(".", f".seed{seed}-", 1)
            if self.selection.wants(example, case):
                yield replace(example, name=case)


def _own_patterns(settings: GeneratedSuite, find: Callable[[str], Path]) -> dict[str, str]:
    return {path: patterns.read(find(path), path) for path in settings.pattern_files}


def _own_copies(settings: GeneratedSuite, workspace: Workspace) -> CaseResult:
    """Whether a commit's files of patterns could be used, were it merged."""
    try:
        generation.sources(_own_patterns(settings, workspace.root.joinpath))
    except InputError as error:
        cause = unusable_file(error, workspace.root)
        return CaseResult(case=PATTERNS, outcome=Outcome.ERROR, cause=cause)
    return CaseResult(case=PATTERNS, outcome=Outcome.PASSED)


def _finds(
    results: Iterator[CaseResult], side: GraphSide, graphs: _Graphs, family: Family
) -> Iterator[CaseResult]:
    """The failures of a kind that this family does not have on the usual seed."""
    if not (failures := [result for result in results if result.outcome.is_failure]):
        return
    usual = map(side.result, graphs.on_usual_seed(family.name).examples.values())
    known = {each.cause.identity for each in usual if each.cause and each.outcome.is_failure}
    for result in failures:
        if not (result.cause and result.cause.identity in known) or side.has_stopped:
            keep = _keeping_command(result.case, graphs.settings)
            yield result.model_copy(update={"log": f"{result.log}\nTo keep it: {keep}\n"})


def _keeping_command(case: str, settings: GeneratedSuite) -> str:
    name = case.replace(f".seed{settings.explore}-", ".", 1)
    own = [word for path in settings.pattern_files for word in ("--pattern", path)]
    words = ["--seed", str(settings.explore), "--case", name, *own]
    return shlex.join(["ulpgate", "generate", "tests/finds", *words])
