"""Pairs the paths in a coverage report with the repository's own.

A report may start above the repository's root (`/ci/repo/src/a.c`) or below it (`a.c`), so two
paths may be one file when one ends with the other.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

Parts = tuple[str, ...]


@dataclass(frozen=True)
class _Fit:
    reported: str
    own: str
    overlap: int
    offset: tuple[Parts, Parts]
    """The folders that only the reported path has, and those that only our own has."""


def match_paths(reported: Collection[str], own: Collection[str]) -> dict[str, str]:
    """For each reported path that is one of `own`, which one."""
    parts = {path: _parts(path) for path in reported}
    fits = list(_fits(parts, own))
    votes: Counter[tuple[Parts, Parts]] = Counter()
    for fit in fits:
        votes[fit.offset] += fit.overlap
    most = max(votes.values(), default=0)

    def is_credible(fit: _Fit) -> bool:
        """A bare file name proves little, unless the rest of the report has the same root."""
        above, below = fit.offset
        if fit.overlap > 1 or not (above or below):
            return True
        return votes[fit.offset] == most and _is_root(above, parts.values())

    def rank(fit: _Fit) -> tuple[int, int, int]:
        return -fit.overlap, -votes[fit.offset], sum(map(len, fit.offset))

    matched: dict[str, str] = {}
    best: dict[str, tuple[int, int, int]] = {}
    for fit in sorted(filter(is_credible, fits), key=lambda fit: (rank(fit), fit.own)):
        # Equal fits are one file, in shards that were built in different folders.
        if fit.reported not in matched and best.setdefault(fit.own, rank(fit)) == rank(fit):
            matched[fit.reported] = fit.own
    return matched


def _parts(path: str) -> Parts:
    clean = posixpath.normpath(path.replace("\\", "/"))
    return tuple(part for part in clean.split("/") if part not in ("", ".", ".."))


def _fits(reported: dict[str, Parts], own: Collection[str]) -> Iterator[_Fit]:
    whole = {_parts(path): path for path in own}
    by_ending = defaultdict(list)
    for parts, path in whole.items():
        for cut in range(1, len(parts)):
            by_ending[parts[cut:]].append((path, parts[:cut]))
    deepest = max(map(len, whole), default=0)

    for path, parts in reported.items():
        for mine, below in by_ending.get(parts, ()):
            yield _Fit(path, mine, len(parts), ((), below))
        for length in range(1, min(len(parts), deepest) + 1):
            if found := whole.get(parts[-length:]):
                yield _Fit(path, found, length, (parts[:-length], ()))


def _is_root(folder: Parts, paths: Collection[Parts]) -> bool:
    return 2 * sum(path[: len(folder)] == folder for path in paths) > len(paths)
