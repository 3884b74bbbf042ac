"""Reads the figures of a failure: how large a mismatch is, and how much memory was wanted."""

import math
import re
from dataclasses import dataclass

_NUMBER = r"(\d{1,30}(?:\.\d{1,30})?(?:e[+-]?\d{1,3})?)"
_COUNT = r"(?<![\d.])(\d{1,18})"

# In order of preference. Each grows as the mismatch gets worse.
_MEASURES = [
    (name, re.compile(pattern, re.I))
    for name, pattern in (
        ("wrong elements", rf"Mismatched elements: {_COUNT}"),
        ("wrong elements", rf"\(errors:{_COUNT} total:"),
        ("wrong elements", rf"{_COUNT}(?: ?(?:/|of|out of) ?\d+)? (?:\w+ )?(?:differ|mismatch)"),
        ("wrong elements", rf"{_COUNT} (?:wrong|incorrect) (?:elements|values)"),
        ("RMS error", rf"RMS Error: {_NUMBER}"),
        (
            "difference",
            rf"(?:max|greatest)[a-z_ .]{{0,14}}(?:diff|err)[a-z_ ]{{0,30}}[:= ] ?{_NUMBER}",
        ),
        ("difference", rf"(?:Absolute difference:|NMSE =|ERR =) {_NUMBER}"),
        ("difference", rf" is {_NUMBER}, which exceeds"),
    )
]
_NOT_FINITE = re.compile(r"(?<![\w=])nan\b(?!=)|non[- ]finite", re.I)

_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")
_AMOUNT = rf"(?<![\d.]){_NUMBER}\.?[ -]?(?:([KMGTPE])i?B|bytes?|B)\b"
_AMOUNTS = [
    (name, re.compile(pattern, re.I))
    for name, pattern in (
        ("wanted", rf"(?:alloc|request)[a-z :(]{{0,50}}{_AMOUNT}"),
        ("wanted", rf"(?:of size|of length|requested size of|requested bytes of):? {_NUMBER}()"),
        ("free", rf"{_AMOUNT} (?:is )?(?:free|available)"),
        ("free", rf"Available memory of {_NUMBER}()"),
        ("in use", rf"{_AMOUNT} (?:already|is) allocated"),
        ("in all", rf"{_AMOUNT} total capacity"),
        ("in all", rf"total capaci?ty of {_AMOUNT}"),
    )
]
# Far past the memory of any one machine.
_IMPOSSIBLE = 1 << 50
_WRAP = 1 << 64


@dataclass(frozen=True)
class Mismatch:
    measure: str
    size: float | None = None

    @property
    def note(self) -> str:
        return self.measure if self.size is None else f"{self.measure}: {self.size:,.10g}"


def mismatch_in(text: str) -> Mismatch | None:
    if _NOT_FINITE.search(text):
        return Mismatch("values that are not finite")
    for measure, pattern in _MEASURES:
        if (found := pattern.search(text)) and math.isfinite(size := float(found[1])):
            return Mismatch(measure, size)
    return None


def memory_note(text: str) -> str:
    amounts: dict[str, float] = {}
    for name, pattern in _AMOUNTS:
        if name not in amounts and (found := pattern.search(text)):
            amounts[name] = float(found[1]) * 1024 ** "BKMGTPE".index((found[2] or "B").upper())
    possible = [f"{_size(size)} {name}" for name, size in amounts.items() if size < _IMPOSSIBLE]
    remarks = [_remark(name, size) for name, size in amounts.items() if size >= _IMPOSSIBLE]
    return "; ".join(filter(None, [", ".join(possible), *remarks]))


def _remark(name: str, size: float) -> str:
    wrapped = math.isclose(size, _WRAP, rel_tol=1e-3)
    reason = "a negative number that wrapped round 64 bits" if wrapped else "a miscomputed size"
    return f"{_size(size)} {name} is impossible: {reason}"


def _size(size: float) -> str:
    power = sum(size >= 1024**step for step in range(1, len(_UNITS)))
    return f"{size / 1024**power:.4g} {_UNITS[power]}"
