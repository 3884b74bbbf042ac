"""Line coverage as a run reports it, and as a verdict sums it up."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Self

from ulpgate.messages.base import Message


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
