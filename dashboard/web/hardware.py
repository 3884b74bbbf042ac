"""Which hardware a trial was tested on, and how its machines and software differ."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from dashboard.web.suites import JudgedSuite
from ulpgate.messages.results import Fingerprint
from ulpgate.wording import listing

T = TypeVar("T")
Facts = dict[str, str]
Differences = tuple[tuple[str, str, str], ...]


@dataclass(frozen=True)
class MachineRow:
    target: str
    runner: str
    fingerprint: Fingerprint
    software_changes: Differences

    @property
    def warning(self) -> str:
        return self.fingerprint.software.get("warning", "")

    @property
    def software(self) -> list[str]:
        shown = (item for item in self.fingerprint.software.items() if item[0] != "warning")
        return [value if key == "os" else f"{key} {value}" for key, value in shown]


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
        made.append(MachineRow(each.runs.target, runner, head, differences(before, head.software)))
    return made


def apart(found: Sequence[MachineRow]) -> dict[str, list[str]]:
    """By target, the hardware that not every other machine has."""
    kinds = list(
        {each.fingerprint.hardware_key: each.fingerprint.hardware for each in found}.values()
    )
    facts = defaultdict[str, dict[str, None]](dict)
    for each in found:
        for key, value in distinguishing(each.fingerprint.hardware, kinds).items():
            facts[each.target][f"{key.replace('_', ' ')} {value}"] = None
    return {target: list(own) for target, own in facts.items()}


def notices(found: Sequence[MachineRow]) -> dict[str, object]:
    """The context of parts/software_changes.html."""
    return {
        "software_changes": _said_once([(each.target, each.software_changes) for each in found]),
        "warnings": _said_once([(each.target, each.warning) for each in found]),
    }


def _said_once(by_target: Sequence[tuple[str, T]]) -> list[tuple[str, T]]:
    """Each remark that is not empty, after a listing of the targets that it holds for."""
    targets = defaultdict[T, dict[str, None]](dict)
    for target, remark in by_target:
        if remark:
            targets[remark][target] = None
    return [(listing(list(names)), remark) for remark, names in targets.items()]


def differences(before: Facts, after: Facts) -> Differences:
    """Each key whose value differs, with both values."""
    keys = sorted(key for key in before | after if before.get(key) != after.get(key))
    return tuple((key, before.get(key, "absent"), after.get(key, "absent")) for key in keys)


def distinguishing(own: Facts, others: Sequence[Facts]) -> Facts:
    """The facts that at least one of the others does not share."""
    return {key: value for key, value in own.items() if any(o.get(key) != value for o in others)}
