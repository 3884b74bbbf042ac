"""Which of a case's numbers are drawn first, and which are watched for regressions."""

from dataclasses import dataclass

from dashboard.results.packing import Layout
from ulpgate import wording
from ulpgate.messages.results import BUDGET_USED, DURATION, LATENCY, WITH_COPIES, Better

MEMORY = ("peak_memory", "device_memory")
OF_LATENCY = (LATENCY, "rate", "p90", "p99")


@dataclass(frozen=True)
class Column:
    """One metric of a case, with its index in the packed values of a result."""

    index: int
    name: str
    unit: str
    better: str | None
    gated: bool
    whole_call: int | None = None
    """The index of the metric that a result has only if this one leaves out the copies."""

    @property
    def label(self) -> str:
        return label(self.name)

    @property
    def is_watched(self) -> bool:
        return bool(self.better) and (self.gated or self.name in (BUDGET_USED, *MEMORY))

    def is_loss(self, before: float, after: float) -> bool:
        return after < before if self.better == Better.HIGHER else after > before


def label(name: str) -> str:
    return "error budget used" if name == BUDGET_USED else name.replace("_", " ")


def quantity(value: float, name: str, unit: str) -> str:
    return wording.multiple(value) if name == BUDGET_USED else wording.quantity(value, unit)


def column_like(other: Column, layout: Layout) -> Column | None:
    """The metric with the name and unit of another case's."""
    return next((c for c in columns(layout) if (c.name, c.unit) == (other.name, other.unit)), None)


def columns(layout: Layout) -> list[Column]:
    """Gated metrics first, then the other watched ones. Duration comes last among its equals."""
    whole = next((index for index, entry in enumerate(layout) if entry[0] == WITH_COPIES), None)
    found = [
        Column(index, name, unit, better, gated, whole if name in OF_LATENCY else None)
        for index, (name, unit, better, gated) in enumerate(layout)
    ]
    return sorted(found, key=lambda c: (not c.gated, not c.is_watched, c.name == DURATION))
