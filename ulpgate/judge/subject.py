"""Makes findings about one case, or about a whole suite."""

from dataclasses import dataclass
from typing import Any

from ulpgate.judge import advice
from ulpgate.messages.results import Cause
from ulpgate.messages.verdict import Finding, Kind, State

_HOLDS = {
    Kind.BROKEN: State.BLOCKED,
    Kind.WORSE: State.BLOCKED,
    Kind.SLOWER: State.BLOCKED,
    Kind.MISSING: State.BLOCKED,
    Kind.UNCOVERED: State.BLOCKED,
    Kind.NO_SIGNAL: State.UNDECIDED,
}


@dataclass(frozen=True)
class Subject:
    suite: str
    target: str
    name: str = ""

    def finding(self, kind: Kind, summary: str, **more: Any) -> Finding:
        way_out = advice.OTHERWISE if kind is Kind.NO_SIGNAL else ""
        return Finding(
            suite=self.suite,
            target=self.target,
            name=self.name,
            kind=kind,
            summary=summary,
            **{"holds": _HOLDS.get(kind), "advice": way_out, **more},
        )

    def failure(self, kind: Kind, cause: Cause, preface: str = "", **more: Any) -> Finding:
        if kind is Kind.NO_SIGNAL and cause.may_be_machine_fault:
            more.setdefault("advice", advice.RUN_AGAIN)
        return self.finding(
            kind,
            preface + cause.summary,
            signature=cause.signature,
            per_case=cause.per_case,
            size=cause.size,
            gap=cause.gap,
            parts=cause.parts,
            category=cause.category,
            party=cause.party,
            **more,
        )
