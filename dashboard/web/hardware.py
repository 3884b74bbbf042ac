"""Which hardware a trial was tested on, and how its machines and software differ."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from dashboard.web.suites import JudgedSuite
from dashboard.web.tables import CaseRow
from ulpgate.messages.results import Fingerprint

MATRIX_ROWS = 30

Facts = dict[str, str]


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
    apart: list[str]
    """The hardware that not every other target has."""
    software_changes: list[tuple[str, str, str]]

    @property
    def warning(self) -> str:
        return self.fingerprint.software.get("warning", "")

    @property
    def software(self) -> list[str]:
        shown = (item for item in self.fingerprint.software.items() if item[0] != "warning")
        return [value if key == "os" else f"{key} {value}" for key, value in shown]


def matrices(suites: Sequence[JudgedSuite], targets: Sequence[str]) -> list[Matrix]:
    """Case by target, for a project with more than one. Cases with findings come first."""
    by_name: dict[str, dict[str, JudgedSuite]] = defaultdict(dict)
    for each in suites:
        if not each.summary.traits.has_families:  # Those have a page of their own for this.
            by_name[each.runs.suite][each.runs.target] = each

    made = []
    for suite, on in by_name.items():
        is_run_by_us = any(not each.summary.traits.is_uploaded for each in on.values())
        columns = list(dict.fromkeys([*(targets if is_run_by_us else ()), *on]))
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
            found.setdefault((each.runs.target, each.last_runs["head"].machine_id), (each, head))

    made = []
    for each, head in found.values():
        base, runner = each.fingerprint("base"), each.last_runs["head"].runner
        before = base.software if base and base.software and head.software else head.software
        changes = differences(before, head.software)
        own = distinguishing(head.hardware, [other.hardware for _, other in found.values()])
        apart = [f"{key.replace('_', ' ')} {value}" for key, value in own.items()]
        made.append(MachineRow(each.runs.target, runner, head, apart, changes))
    return made


def differences(before: Facts, after: Facts) -> list[tuple[str, str, str]]:
    """Each key whose value differs, with both values."""
    keys = sorted(key for key in before | after if before.get(key) != after.get(key))
    return [(key, before.get(key, "absent"), after.get(key, "absent")) for key in keys]


def distinguishing(own: Facts, others: Sequence[Facts]) -> Facts:
    """The facts that at least one of the others does not share."""
    return {key: value for key, value in own.items() if any(o.get(key) != value for o in others)}
