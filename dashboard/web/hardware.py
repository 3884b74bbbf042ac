"""Which hardware a trial was tested on, and how its machines and software differ."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from dashboard.web.suites import JudgedSuite
from dashboard.web.tables import CaseRow
from ulpgate.messages.results import Fingerprint

MATRIX_ROWS = 30


@dataclass(frozen=True)
class Matrix:
    suite: str
    targets: list[str]
    rows: list[tuple[str, list[CaseRow | None]]]
    """None where a case was not tested."""
    is_cut: bool


@dataclass(frozen=True)
class MachineRow:
    target: str
    runner: str
    fingerprint: Fingerprint
    apart: dict[str, str]
    """The hardware that not every other target has."""
    changes: list[tuple[str, str | None, str | None]]
    """The software that differs, on base and on head."""

    @property
    def warning(self) -> str:
        return self.fingerprint.software.get("warning", "")


def matrices(suites: Sequence[JudgedSuite], targets: Sequence[str]) -> list[Matrix]:
    """Case by target, for a project with more than one. Cases with findings come first."""
    by_name: dict[str, dict[str, JudgedSuite]] = defaultdict(dict)
    for each in suites:
        by_name[each.source.suite][each.source.target] = each

    made = []
    for suite, on in by_name.items():
        is_ours = any(not each.summary.traits.is_uploaded for each in on.values())
        columns = list(dict.fromkeys([*(targets if is_ours else ()), *on]))
        if len(columns) < 2:
            continue
        found = (row.finding.name for each in on.values() for row in each.findings[:MATRIX_ROWS])
        others = (name for each in on.values() for name in each.first_names(MATRIX_ROWS + 1))
        names = list(dict.fromkeys([*found, *others]))
        cells = {
            (target, row.name): row
            for target, each in on.items()
            for row in each.rows(names[:MATRIX_ROWS])
            if row.head.result
        }
        rows = [(name, [cells.get((t, name)) for t in columns]) for name in names[:MATRIX_ROWS]]
        if rows:
            made.append(Matrix(suite, columns, rows, len(names) > MATRIX_ROWS))
    return made


def machines(suites: Sequence[JudgedSuite]) -> list[MachineRow]:
    """One for each target, or more where its suites ran on different machines."""
    found: dict[tuple[str, int | None], tuple[JudgedSuite, Fingerprint]] = {}
    for each in suites:
        if head := each.fingerprint("head"):
            found.setdefault((each.source.target, each.runs["head"].machine_id), (each, head))

    made = []
    for each, head in found.values():
        base = each.fingerprint("base")
        before = base.software if base and base.software and head.software else head.software
        changes = [
            (key, before.get(key), head.software.get(key))
            for key in sorted(before.keys() | head.software.keys())
            if before.get(key) != head.software.get(key)
        ]
        apart = {
            key: value
            for key, value in head.hardware.items()
            if any(other.hardware.get(key) != value for _, other in found.values())
        }
        made.append(MachineRow(each.source.target, each.runs["head"].runner, head, apart, changes))
    return made
