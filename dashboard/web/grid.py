"""A wide verdict at a glance: a cell for each suite on each target, the most blocked first."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from dashboard.web.sections import SuiteSection
from ulpgate.messages.verdict import State
from ulpgate.wording import listing

MAX_CAVEATS = 5
_ORDER = [*State, "not required"]


@dataclass(frozen=True)
class Grid:
    columns: list[str]
    rows: list[tuple[str, list[SuiteSection | None]]]
    """None where a suite does not run on a target."""
    tally: list[tuple[str, int]]
    """How many cells have each status."""
    caveats: list[tuple[str, str]]
    """Some suites, and what a reader should know of their base."""


def of(sections: Sequence[SuiteSection]) -> Grid:
    suites, targets = Counter[str](), Counter[str]()
    cells: dict[tuple[str, str], SuiteSection] = {}
    caveats = defaultdict[str, dict[str, None]](dict)
    for each in sections:
        suite, target = each.summary.suite, each.summary.target
        holds = each.status in (State.BLOCKED, State.UNDECIDED)
        suites[suite] += holds
        targets[target] += holds
        # An upload may have the name and target of a runner's suite. The worse has the cell.
        cells[suite, target] = min(cells.get((suite, target), each), each, key=_rank)
        if each.summary.baseline:
            caveats[each.summary.baseline][suite] = None

    down, across = ([name for name, _ in each.most_common()] for each in (suites, targets))
    if len(across) > len(down):  # A page has more room downwards.
        down, across, cells = across, down, {(t, s): each for (s, t), each in cells.items()}
    tally = Counter(each.status for each in sections)
    return Grid(
        across,
        [(row, [cells.get((row, column)) for column in across]) for row in down],
        [(status, tally[status]) for status in _ORDER if tally[status]],
        [(listing(list(names)), text) for text, names in caveats.items()][:MAX_CAVEATS],
    )


def _rank(section: SuiteSection) -> int:
    return _ORDER.index(section.status)
