"""The case page's charts, as Plotly figures."""

import html
import math
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from ulpgate import wording
from ulpgate.messages.evidence import ErrorMap, Histogram, StepError
from ulpgate.messages.located import LayerError

Figure = dict[str, Any]


def histogram(sides: Mapping[str, Histogram]) -> Figure | None:
    data: list[Figure] = [
        {
            "type": "bar",
            "name": side,
            "x": [math.log10(each.start) + (i + 0.5) / 2 for i in range(len(each.counts))],
            "y": each.counts,
            "marker": {"color": f"var(--{side})"},
            "hovertemplate": "%{y:,} elements",
        }
        for side, each in sides.items()
        if each.counts
    ]
    decades = sorted({round(x) for trace in data for x in trace["x"]})
    layout = {
        "showlegend": True,
        "xaxis": {
            "title": {"text": "absolute error"},
            "tickvals": decades,
            "ticktext": [f"10<sup>{decade}</sup>" for decade in decades],
        },
        "yaxis": {"title": {"text": "elements"}, "type": "log", "dtick": 1},
    }
    return {"data": data, "layout": layout} if data else None


def error_map(regions: ErrorMap) -> Figure | None:
    if not any(cell for row in regions.cells for cell in row):
        return None
    trace = {
        "type": "heatmap",
        "z": [[c if c is None or math.isfinite(c) else None for c in row] for row in regions.cells],
        "x0": (regions.columns_per_cell - 1) / 2,
        "dx": regions.columns_per_cell,
        "y0": (regions.rows_per_cell - 1) / 2,
        "dy": regions.rows_per_cell,
        "zmin": 0,
        "colorscale": [[0, "var(--sunken)"], [1, "var(--head)"]],
        "colorbar": {"thickness": 10, "outlinewidth": 0, "exponentformat": "power"},
        "hoverongaps": False,
        "hovertemplate": "RMS error %{z:.3g}<extra></extra>",
    }
    rows = len(regions.cells) * regions.rows_per_cell
    columns = len(regions.cells[0]) * regions.columns_per_cell
    plain = {"showgrid": False, "zeroline": False}
    layout = {
        "xaxis": {"title": {"text": "last axis"}, **plain, **_whole_ticks(columns)},
        "yaxis": {
            "title": {"text": "other axes"},
            "autorange": "reversed",
            **plain,
            **_whole_ticks(rows),
        },
    }
    return {"data": [trace], "layout": layout}


def steps(sides: Mapping[str, Sequence[StepError]]) -> Figure | None:
    data = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": side,
            "y": [step.rms_error for step in each],
            "line": {"color": f"var(--{side})"},
            "marker": {"symbol": ["circle" if step.passed else "x" for step in each], "size": 8},
            "hovertemplate": "step %{x}: %{y:.3g}",
        }
        for side, each in sides.items()
        if each
    ]
    count = max(map(len, sides.values()), default=0)
    layout = {
        "showlegend": True,
        "xaxis": {"title": {"text": "step (0 is the prefill)"}, **_whole_ticks(count)},
        "yaxis": {"title": {"text": "RMS error"}, "rangemode": "tozero", "exponentformat": "power"},
    }
    return {"data": data, "layout": layout} if data else None


def samples(sides: Mapping[str, Sequence[float]]) -> Figure | None:
    every = [sample for each in sides.values() for sample in each]
    if not every:
        return None
    factor, symbol = wording.scale(min(every), "s")
    usual = max(median(each) for each in sides.values() if each)
    # Stalls would flatten the rest.
    ceiling = min(1.3 * sorted(every)[len(every) * 97 // 100], 3 * usual)
    longest = max(map(len, sides.values()))
    data = [
        {
            "name": side,
            "mode": "markers",
            "y": [sample / factor for sample in each],
            "marker": {"color": f"var(--{side})", "size": 5},
            "hovertemplate": f"%{{y:.3g}} {symbol}",
        }
        for side, each in sides.items()
        if each
    ]
    layout = {
        "xaxis": {"title": {"text": "inference"}, "zeroline": False, **_whole_ticks(longest)},
        "yaxis": {"title": {"text": f"latency, {symbol}"}, "range": [0, ceiling / factor]},
    }
    return {"data": data, "layout": layout}


def layers(errors: Sequence[LayerError]) -> Figure | None:
    lines = {
        "rounding": ("rounding alone", {"color": "var(--base)", "dash": "dot"}),
        "base": ("base", {"color": "var(--base)"}),
        "head": ("head", {"color": "var(--head)"}),
    }
    data = [
        {
            "name": name,
            "mode": "lines+markers",
            "y": values,
            "text": [html.escape(layer.node, quote=False) for layer in errors],
            "line": line,
            "hovertemplate": "%{text}<br>%{y:.3g}",
        }
        for key, (name, line) in lines.items()
        if any(values := [getattr(layer, key) or None for layer in errors])
    ]
    first_wrong = [at for at, layer in enumerate(errors) if layer.wrong][:1]
    layout = {
        "showlegend": True,
        "xaxis": {
            "zeroline": False,
            "tickangle": -45,
            "range": [-0.5, len(errors) - 0.5],
            "tickvals": [*range(len(errors))],
            "ticktext": [html.escape(name, quote=False) for name in _layer_names(errors)],
        },
        "annotations": [
            {"x": at, "y": 1, "yref": "paper", "text": "first wrong", "showarrow": False}
            | {"yanchor": "bottom", "xanchor": "left", "font": {"color": "var(--bad)"}}
            for at in first_wrong
        ],
        "shapes": [rule(at, "var(--bad)") for at in first_wrong],
        "legend": {"y": 1.08},
        "yaxis": {"title": {"text": "relative RMS error"}, "type": "log", "dtick": 1},
    }
    return {"data": data, "layout": layout} if data and len(errors) > 1 else None


def rule(x: int | str, colour: str) -> Figure:
    """A dotted line from the top of a chart to its foot."""
    place = {"x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"}
    return {"type": "line", **place, "line": {"color": colour, "width": 1, "dash": "dot"}}


def _layer_names(errors: Sequence[LayerError]) -> list[str]:
    """The names of the nodes that end the layers, without the path that they all start with."""
    paths = [layer.node.split("/") for layer in errors]
    while paths and all(len(path) > 1 and path[0] == paths[0][0] for path in paths):
        paths = [path[1:] for path in paths]
    names = map("/".join, paths)
    return [name if len(name) <= 32 else f"{name[:20]}…{name[-11:]}" for name in names]


def _whole_ticks(count: int) -> Figure:
    """For an axis of indices. Left to itself, Plotly would put ticks between a few."""
    return {"tick0": 0, "dtick": 1} if count <= 12 else {}
