"""What a local run tells besides its verdict: figures, logs, first wrong nodes and bundles."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ulpgate import folders, paths
from ulpgate.judge import deltas
from ulpgate.judge.attempts import base_attempt, evidence_of, head_attempt
from ulpgate.judge.to_locate import to_locate
from ulpgate.messages.base import digest
from ulpgate.messages.results import DURATION, CaseResult
from ulpgate.messages.verdict import Finding
from ulpgate.service.protocol import Diagnosis
from workers.job.local import LocalRun

MOST_LOGS = 200
Place = tuple[str, str]


class Report:
    def __init__(self, run: LocalRun, head: str) -> None:
        self.run, self.folder = run, paths.cache() / "reports" / head[:12]
        self._suites = {(each.suite, each.target): each for each in run.suites}
        self._located: dict[tuple[Place, str], Diagnosis] = {}
        folders.remove(self.folder)

    def locate(self) -> None:
        for place, names in to_locate(self.run.verdict).items():
            self._located |= {(place, each.case): each for each in self.run.locate(place, names)}

    def leads(self) -> Iterator[dict[str, str | None]]:
        """For each finding in turn, its node, and the files that are written for it here."""
        by_cause: dict[tuple[Place, str], dict[str, str | None]] = {}
        for number, finding in enumerate(self.run.verdict.findings):
            place = finding.suite, finding.target
            suite = self._suites.get(place)
            result = head_attempt(suite.head.get(finding.name, ())) if suite else None
            if (place, finding.group) not in by_cause:
                by_cause[place, finding.group] = self._node(finding, result)
            has_log = result and result.log and number < MOST_LOGS
            log = self._write(finding, "log", result.log.encode()) if result and has_log else None
            yield {**by_cause[place, finding.group], "log": log}

    def cases(self) -> Iterator[dict[str, Any]]:
        """Each case that measured something, with its figures beside base's."""
        for suite in self.run.suites:
            for name, attempts in suite.head.items():
                head, base = head_attempt(attempts), base_attempt(suite.base.attempts.get(name, ()))
                if head and any(metric.name != DURATION for metric in head.metrics):
                    yield {
                        "case": f"{suite.suite}/{name}",
                        "target": suite.target,
                        "outcome": head.outcome,
                        "base_outcome": base and base.outcome,
                        "metrics": [each.delta.model_dump() for each in deltas.of_case(base, head)],
                        "notes": evidence_of(head).notes,
                    }

    def _node(self, finding: Finding, result: CaseResult | None) -> dict[str, str | None]:
        found = self._located.get(((finding.suite, finding.target), finding.name))
        if found is None:
            overflow = next(iter(evidence_of(result).overflows), None) if result else None
            node, operator = (overflow.node, overflow.operator) if overflow else (None, None)
            return {"node": node, "operator": operator, "bundle": None}
        packed = base64.b64decode(found.bundle)
        bundle = self._write(finding, "zip", packed) if packed else None
        return {"node": found.located.node, "operator": found.located.operator, "bundle": bundle}

    def _write(self, finding: Finding, suffix: str, content: bytes) -> str:
        return write(self.folder, finding.label, suffix, content)


def write(folder: Path, case: str, suffix: str, content: bytes) -> str:
    """A case's log or bundle, under a name that is safe whatever the case is called."""
    stem = re.sub(r"[^\w.+-]+", "_", case, flags=re.ASCII)[:80]
    path = folder / f"{stem}-{digest(case)[:4]}.{suffix}"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return str(path)
