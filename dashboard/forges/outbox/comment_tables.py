"""The numbers that changed, as the comment's tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from dashboard.forges.markdown import code, prose
from ulpgate import wording
from ulpgate.judge import deltas
from ulpgate.messages.results import BUDGET_USED, PER_TOKEN, TOKEN_RATE
from ulpgate.messages.verdict import Delta, Finding

Cells = tuple[str, ...]

_RATES = ("Batch", "Rate new", "Rate old", "Diff")
_BUDGETS = ("Budget used, new", "Budget used, old")
_OTHERS = ("Metric", "New", "Old", "Diff")
_BATCH = re.compile(r"/b([1-9][0-9]{0,8})(?:_|/|$)")


def tables(
    findings: Sequence[Finding], label: Callable[[Finding], str], rows: int
) -> Iterator[str]:
    by_heading = defaultdict(list)
    for finding in findings:
        if finding.change:
            heading, cells = _row(finding, finding.change)
            by_heading[heading].append((finding, cells))
    for heading, found in by_heading.items():
        lines = [_line(("Test", *heading, "")), _line(("---", *["--:"] * len(heading), "---"))]
        lines += [_line((label(each), *cells, _word(each))) for each, cells in found[:rows]]
        if len(found) > rows:
            lines.append(_line((f"and {len(found) - rows:,} more", *[""] * (len(heading) + 1))))
        yield "\n".join(lines)


def _row(finding: Finding, delta: Delta) -> tuple[Cells, Cells]:
    sides = (delta.head, delta.base)
    if delta.metric == BUDGET_USED:
        return _BUDGETS, tuple("" if each is None else wording.multiple(each) for each in sides)
    batch = _BATCH.search(finding.name)
    if batch and (delta.metric, delta.unit) == ("latency", "s") and delta.head and delta.base:
        size = int(batch[1])
        delta = Delta(metric="rate", unit="/s", head=size / delta.head, base=size / delta.base)
    elif delta.metric == PER_TOKEN and delta.head and delta.base:
        delta = Delta(metric=TOKEN_RATE, unit="/s", head=1 / delta.head, base=1 / delta.base)
    values = tuple(_quantity(each, delta.unit) for each in (delta.head, delta.base))
    diff = "" if delta.fraction is None else wording.change(delta.fraction)
    if delta.unit == "/s" and (batch or delta.metric == "rate"):
        return _RATES, (batch[1] if batch else "", *values, diff)
    return _OTHERS, (prose(delta.metric, 60), *values, diff)


def _quantity(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    factor, symbol = wording.scale(value, unit)
    if symbol != "/s":
        symbol = f" {symbol}" if symbol.isalpha() or not symbol else f" {code(symbol, 30)}"
    return f"{wording.number(value / factor)}{symbol[:40]}".rstrip()


def _word(finding: Finding) -> str:
    word = deltas.word_for(finding)
    return f"**{word}**" if finding.holds else word


def _line(cells: Cells) -> str:
    return f"| {' | '.join(cells)} |"
