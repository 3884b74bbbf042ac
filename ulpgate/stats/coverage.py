"""Compares head's line coverage with base's and with the policy's goals."""

import math
from collections.abc import Collection, Mapping

from ulpgate.config.sections import Coverage
from ulpgate.messages.coverage import CoverageSummary, LineCoverage, Totals
from ulpgate.stats.path_matching import match_paths


def compare(
    head: LineCoverage,
    base: LineCoverage | None,
    changed: Mapping[str, Collection[int]] | None,
    policy: Coverage,
) -> CoverageSummary:
    patched = None if changed is None else _changed_lines(head, changed)
    after = _totals(head)
    before = None if base is None else _totals(base)
    patch = None if patched is None else _totals(patched)

    if policy.target == "base":
        target, whose = before.percent if before else None, "base's"
    else:
        target, whose = policy.target, "the target of"
    goals = [
        ("project", after.percent, target, whose),
        ("patch", patch.percent if patch else None, policy.patch, "the target of"),
    ]
    gaps = {
        fault: goal - got
        for kind, got, goal, owner in goals
        if got is not None and goal is not None
        if (fault := _shortfall(kind, got, goal, owner, policy.threshold))
    }
    sentence, unknown = ", and ".join(gaps), ""
    if policy.target == "base" and before is None:
        unknown = "base has no coverage to compare with"
    elif policy.patch is not None and changed is None:
        unknown = "patch coverage needs the changed lines, and so the repository"
    files = patched.files if patched else {}
    return CoverageSummary(
        head=after,
        base=before,
        patch=patch,
        uncovered={path: file.missed for path, file in files.items() if file.missed},
        shortfall=f"{sentence.capitalize()}." if sentence else "",
        unknown=unknown,
        gap=max(gaps.values(), default=0),
    )


def _totals(coverage: LineCoverage) -> Totals:
    lines, hits = coverage.lines, coverage.covered
    return Totals(
        files=len(coverage.files),
        lines=lines,
        hits=hits,
        misses=lines - hits,
        percent=100 * hits / lines if lines else None,
    )


def _shortfall(kind: str, got: float, target: float, whose: str, slack: float) -> str:
    if got + slack >= target or math.isclose(got + slack, target, rel_tol=1e-12):
        return ""
    digits = next((n for n in range(2, 10) if round(got, n) != round(target, n)), 10)
    margin = f" by more than {slack:g} points" if slack else ""
    return f"{kind} coverage is {got:.{digits}f}%, below {whose} {target:.{digits}f}%{margin}"


def _changed_lines(head: LineCoverage, changed: Mapping[str, Collection[int]]) -> LineCoverage:
    return LineCoverage.of(
        (path, line, ran)
        for reported, path in match_paths(head.files, changed).items()
        for lines, ran in head.files[reported].by_state()
        for line in set(changed[path]).intersection(lines)
    )
