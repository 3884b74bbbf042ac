"""Numbers and lists as a person reads them, the same on every surface."""

import math
from collections.abc import Sequence
from itertools import groupby

_SCALES = {
    "s": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "B": ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B")),
    "B/s": ((1e12, "TB/s"), (1e9, "GB/s"), (1e6, "MB/s"), (1e3, "kB/s"), (1, "B/s")),
}


def number(value: float) -> str:
    """Three significant digits, or all of a larger whole part."""
    if value == 0 or not math.isfinite(value):
        return {"nan": "NaN", "inf": "∞", "-inf": "−∞"}.get(str(value), "0")
    if not 1e-3 <= abs(value) < 1e9:
        return f"{value:.2e}"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f}"


def scale(value: float, unit: str) -> tuple[float, str]:
    """The multiple of a unit that suits a value, and its symbol."""
    scales = _SCALES.get(unit, ((1e12, f"T{unit}"), (1e9, f"G{unit}"), (1, unit)))
    return next((each for each in scales if (abs(value) or 1) >= each[0]), scales[-1])


def quantity(value: float, unit: str) -> str:
    factor, symbol = scale(value, unit)
    return f"{number(value / factor)} {symbol}".rstrip()


def percent(fraction: float, signed: bool = False) -> str:
    digits = 0 if abs(fraction) >= 0.995 else 1
    return f"{fraction:{'+' if signed else ''},.{digits}%}".replace("-", "−")


def change(fraction: float) -> str:
    """The one way to write a difference between two values: as a signed percentage."""
    if math.isinf(fraction):
        return "from 0"
    if fraction > 100:
        return "> +10,000%"
    return percent(fraction, signed=True) if abs(fraction) >= 0.0005 else "0%"


def multiple(ratio: float) -> str:
    """The one way to write an error over its limit, of which more than 1 fails."""
    if 0 < ratio < 0.01:
        return "< 0.01×"
    return f"{ratio:.2f}×" if ratio < 10 else f"{number(ratio)}×"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def listing(items: Sequence[str], limit: int = 3) -> str:
    shown = [*items[:limit], f"{len(items) - limit:,} more"] if len(items) > limit else items
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def ranges(numbers: Sequence[int]) -> str:
    """Sorted numbers, as in `3, 7-9`."""
    runs = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)
