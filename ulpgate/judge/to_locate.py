"""Chooses the failures of a verdict whose first wrong node is worth a search."""

from collections import defaultdict

from ulpgate.judge.kernels import MORE_KERNELS, UNFUSED
from ulpgate.messages.results import BUILD, FILE_SIZE
from ulpgate.messages.verdict import Kind, Verdict

MAX_LOCATED = 16
"""The most causes to locate for one suite on one target."""
MAX_SMALL_GRAPHS = 48
"""The same where the graphs are small, and a search takes seconds."""
OTHER_TOKENS = "other tokens"
"""The signature of a failure whose only cause is a changed tokenizer."""
_NOT_IN_A_NODE = (UNFUSED, MORE_KERNELS, FILE_SIZE, OTHER_TOKENS)


def to_locate(verdict: Verdict) -> dict[tuple[str, str], list[str]]:
    """For each suite and target, the first case of each new cause."""
    has_graphs = {each.suite for each in verdict.suites if each.traits.has_checks}
    firsts: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for finding in verdict.findings:
        is_new_failure = finding.kind in (Kind.BROKEN, Kind.WORSE) and finding.name != BUILD
        if (
            is_new_failure
            and finding.suite in has_graphs
            and finding.signature not in _NOT_IN_A_NODE
        ):
            firsts[finding.suite, finding.target].setdefault(finding.group, finding.name)
    small = {each.suite for each in verdict.suites if each.traits.has_families}
    return {
        place: list(names.values())[: MAX_SMALL_GRAPHS if place[0] in small else MAX_LOCATED]
        for place, names in firsts.items()
    }
