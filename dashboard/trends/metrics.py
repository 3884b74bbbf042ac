"""Which of a case's numbers are drawn first, and which are watched for regressions."""

from dataclasses import dataclass

from dashboard.results.packing import Layout
from ulpgate import wording
from ulpgate.messages.results import BUDGET_USED, DURATION, Better

MEMORY = ("peak_memory", "device_memory")


@dataclass(frozen=True)
class Column:
    """One metric of a case, with its index in the packed values of a result."""

    index: int
    name: str
    unit: str
    better: str | None
    gated: bool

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
    found = [Column(index, *entry) for index, entry in enumerate(layout)]
    return sorted(found, key=lambda c: (not c.gated, not c.is_watched, c.name == DURATION))
