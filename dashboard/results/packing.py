"""Packs a result's metrics as doubles. Their names are stored once, in the case's layout."""

import json
import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast

from ulpgate.messages.results import Metric

Layout = list[list[Any]]
"""`Case.metrics`."""


def layout_text(field: str) -> Cast:
    """Select a layout as text, for `layout` to parse. Thousands of cases share a few layouts."""
    return Cast(field, TextField())


@lru_cache(maxsize=1024)
def layout(text: str) -> Layout:
    """Parse a layout. The result is cached, so copy it before `pack` extends it."""
    return list(json.loads(text))


def pack_as_is(metrics: Sequence[Metric], layout: Layout) -> bytes | None:
    """None unless the metrics are just those of the layout, as they are in most runs."""
    if [[metric.name, metric.unit, metric.better, metric.gated] for metric in metrics] != layout:
        return None
    return struct.pack(f"<{len(metrics)}d", *[metric.value for metric in metrics])


def pack(metrics: Sequence[Metric], layout: Layout, may_redefine: bool) -> bytes:
    """Pack values, adding new metrics to `layout`. Only a trusted run may gate or redefine one."""
    columns = [[metric.name, metric.unit, metric.better, metric.gated] for metric in metrics]
    values = [math.nan] * len(layout)
    for metric, column in zip(metrics, columns, strict=True):
        index = next((i for i, known in enumerate(layout) if known[:2] == column[:2]), None)
        if index is None:
            layout.append(column if may_redefine else [*column[:3], False])
            values.append(metric.value)
            continue
        values[index] = metric.value
        if may_redefine and (metric.better or not layout[index][3]):
            layout[index] = column
    return struct.pack(f"<{len(values)}d", *values)


def own_gates(metrics: Sequence[Metric], layout: Layout) -> list[list[Any]]:
    """The metrics that are gated in a result, and not in its case's layout."""
    gated = [column[:2] for column in layout if column[3]]
    return [
        [m.name, m.unit, m.better] for m in metrics if m.gated and [m.name, m.unit] not in gated
    ]


def with_gates(layout: Layout, gates: Sequence[list[Any]]) -> Layout:
    own = {(name, unit): [name, unit, better, True] for name, unit, better in gates}
    return [each if each[3] else own.get((each[0], each[1]), each) for each in layout]


def numbers(packed: bytes | memoryview) -> tuple[float, ...]:
    return struct.unpack(f"<{len(packed) // 8}d", packed)


def unpack(packed: bytes | memoryview, layout: Layout) -> tuple[Metric, ...]:
    return tuple(
        Metric(name=name, value=value, unit=unit, better=better, gated=gated)
        for (name, unit, better, gated), value in zip(layout, numbers(packed), strict=False)
        if not math.isnan(value)
    )
