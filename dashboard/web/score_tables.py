"""A case's scores on a data set, as its page shows them: base beside head, and what changed."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

from ulpgate.judge.attempts import evidence_of
from ulpgate.judge.quality import Pairing, pairings
from ulpgate.messages.results import CaseResult

MOST_LOST, MOST_GAINED = 20, 5


@dataclass(frozen=True)
class Example:
    id: str
    before: float
    after: float
    is_lost: bool
    remark: str


@dataclass(frozen=True)
class ScoreTable:
    pairing: Pairing
    examples: list[Example]
    """Those that lost most, and then those that gained most."""

    @property
    def smallest_loss(self) -> float:
        return max(self.pairing.test.detectable, self.pairing.allowance)


def of(head: CaseResult | None, base: CaseResult | None) -> list[ScoreTable]:
    if head is None:
        return []
    remarks = {key: f"On base: {words}" for key, words in _remarks(base)} | dict(_remarks(head))
    return [
        ScoreTable(each, _changed(each, remarks)) for each in pairings(head, base) if each.pairs
    ]


def _remarks(result: CaseResult | None) -> Iterator[tuple[str, str]]:
    for scores in evidence_of(result).scores if result else ():
        yield from scores.remarks.items()


def _changed(pairing: Pairing, remarks: dict[str, str]) -> list[Example]:
    sign = -1 if pairing.head.lower_is_better else 1
    losses = {key: sign * (before - after) for key, (before, after) in pairing.pairs.items()}

    def weight(key: str) -> tuple[float, bool]:
        return abs(losses[key]), key in remarks

    lost = heapq.nlargest(MOST_LOST, (key for key in losses if losses[key] > 0), weight)
    gained = heapq.nlargest(MOST_GAINED, (key for key in losses if losses[key] < 0), weight)
    return [
        Example(key, *pairing.pairs[key], losses[key] > 0, remarks.get(key, ""))
        for key in (*lost, *gained)
    ]
