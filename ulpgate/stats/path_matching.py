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
class _Match:
    reported: str
    own: str
    overlap: int
    offset: tuple[Parts, Parts]
    """The folders that only the reported path has, and those that only our own has."""


def match_paths(reported: Collection[str], own: Collection[str]) -> dict[str, str]:
    """For each reported path that is one of `own`, which one."""
    parts = {path: _parts(path) for path in reported}
    matches = list(_matches(parts, own))
    votes: Counter[tuple[Parts, Parts]] = Counter()
    for match in matches:
        votes[match.offset] += match.overlap
    most = max(votes.values(), default=0)

    def is_credible(match: _Match) -> bool:
        """Accept a match on the file name alone only if most of the report has the same root."""
        above, below = match.offset
        if match.overlap > 1 or not (above or below):
            return True
        return votes[match.offset] == most and _is_root(above, parts.values())

    def rank(match: _Match) -> tuple[int, int, int]:
        return -match.overlap, -votes[match.offset], sum(map(len, match.offset))

    matched: dict[str, str] = {}
    best: dict[str, tuple[int, int, int]] = {}
    for match in sorted(filter(is_credible, matches), key=lambda match: (rank(match), match.own)):
        # Equal fits are one file, in shards that were built in different folders.
        if match.reported not in matched and best.setdefault(match.own, rank(match)) == rank(match):
            matched[match.reported] = match.own
    return matched


def _parts(path: str) -> Parts:
    clean = posixpath.normpath(path.replace("\\", "/"))
    return tuple(part for part in clean.split("/") if part not in ("", ".", ".."))


def _matches(reported: dict[str, Parts], own: Collection[str]) -> Iterator[_Match]:
    whole = {_parts(path): path for path in own}
    by_ending = defaultdict(list)
    for parts, path in whole.items():
        for cut in range(1, len(parts)):
            by_ending[parts[cut:]].append((path, parts[:cut]))
    deepest = max(map(len, whole), default=0)

    for path, parts in reported.items():
        for mine, below in by_ending.get(parts, ()):
            yield _Match(path, mine, len(parts), ((), below))
        for length in range(1, min(len(parts), deepest) + 1):
            if found := whole.get(parts[-length:]):
                yield _Match(path, found, length, (parts[:-length], ()))


def _is_root(folder: Parts, paths: Collection[Parts]) -> bool:
    return 2 * sum(path[: len(folder)] == folder for path in paths) > len(paths)
