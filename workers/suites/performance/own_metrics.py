"""Reads the metrics that an adapter gives of itself, such as its dispatches or its code's size."""

from collections.abc import Iterable

from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError

from ulpgate.errors import UlpgateError
from ulpgate.judge.benchmarks import is_timing
from ulpgate.messages.base import Line, Name
from ulpgate.messages.results import (
    FIRST_TOKEN,
    LATENCY,
    PER_TOKEN,
    TOKEN_RATE,
    WITH_COPIES,
    Better,
    Metric,
)
from workers.runtime.probe_messages import Description
from workers.suites.performance.timings import COMPILE_TIME

OURS = {
    *(LATENCY, WITH_COPIES, "rate", "p90", "p99", FIRST_TOKEN, PER_TOKEN, TOKEN_RATE),
    *("load_time", "warm_up", COMPILE_TIME, "peak_memory", "device_memory"),
}


class BadMetricError(UlpgateError):
    pass


class Told(BaseModel, frozen=True, extra="forbid"):
    value: FiniteFloat
    unit: Line = ""
    better: Better = Better.LOWER


_METRICS = TypeAdapter(dict[Name, Told | FiniteFloat])


def read(description: Description) -> list[Metric]:
    """One with the name of a metric of ours gets `own_` before it."""
    try:
        told = _METRICS.validate_python(description.get("metrics") or {})
    except ValidationError as error:
        place = error.errors()[0]["loc"]
        what = f"the metric {place[0]!r}" if place else "`metrics` is no dict, or an entry"
        raise BadMetricError(
            f"In the adapter's describe(), {what} is neither a finite number nor "
            "{value, unit, better}"
        ) from None
    return [
        Metric(name="own_" * (name in OURS) + name, gated=True, **dict(_table(each)))
        for name, each in told.items()
    ]


def timings(metrics: Iterable[Metric]) -> dict[str, Metric]:
    """Those that are noisy, and so are judged by pairs of processes. The judge has the rest."""
    return {each.name: each for each in metrics if is_timing(each.name, each.unit)}


def _table(told: Told | float) -> Told:
    return told if isinstance(told, Told) else Told(value=told)
