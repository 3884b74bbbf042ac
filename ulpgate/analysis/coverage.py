"""Line coverage, and what a change does to it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Self

from ulpgate.analysis.path_matching import match_paths
from ulpgate.config import Coverage
from ulpgate.message import Message


class FileCoverage(Message):
    covered: tuple[int, ...] = ()
    missed: tuple[int, ...] = ()

    def by_state(self) -> Iterable[tuple[tuple[int, ...], bool]]:
        return (self.covered, True), (self.missed, False)


class LineCoverage(Message):
    """For each file, as the report spells it, the lines that ran and those that did not."""

    files: dict[str, FileCoverage] = {}

    @property
    def covered(self) -> int:
        return sum(len(file.covered) for file in self.files.values())

    @property
    def lines(self) -> int:
        return self.covered + sum(len(file.missed) for file in self.files.values())

    @classmethod
    def of(cls, hits: Iterable[tuple[str, int, bool]]) -> Self:
        """From (file, line, whether it ran). A line is covered if any mention of it ran."""
        files: defaultdict[str, dict[int, bool]] = defaultdict(dict)
        for path, line, ran in hits:
            if ran or line not in files[path]:
                files[path][line] = ran
        return cls(files={path: _file(files[path]) for path in sorted(files)})

    @classmethod
    def merge(cls, shards: Iterable["LineCoverage"]) -> Self:
        return cls.of(
            (path, line, ran)
            for shard in shards
            for path, file in shard.files.items()
            for lines, ran in file.by_state()
            for line in lines
        )


def _file(lines: Mapping[int, bool]) -> FileCoverage:
    return FileCoverage(
        covered=tuple(sorted(line for line, ran in lines.items() if ran)),
        missed=tuple(sorted(line for line, ran in lines.items() if not ran)),
    )


class Totals(Message):
    files: int = 0
    lines: int = 0
    hits: int = 0
    misses: int = 0
    percent: float | None = None
    """None when there is no line to cover."""


class CoverageSummary(Message):
    head: Totals
    base: Totals | None = None
    patch: Totals | None = None
    """The changed lines that can be covered. None when the changed lines are not known."""
    uncovered: dict[str, tuple[int, ...]] = {}
    """The changed lines that did not run, by their file's path in the repository."""
    shortfall: str = ""
    """One sentence on how the policy is not met. Empty when it is."""
    unknown: str = ""
    """Which of the policy's goals could not be checked, and why."""
    gap: float = 0
    """How many points the furthest figure lies below its target."""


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
        if (fault := _short(kind, got, goal, owner, policy.threshold))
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


def _short(kind: str, got: float, target: float, whose: str, slack: float) -> str:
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
