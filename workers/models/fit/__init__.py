"""Estimates the memory that one inference needs, without running it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from workers.graph.files import read_graph
from workers.models.config import read_config
from workers.models.fit.from_config import from_config
from workers.models.fit.from_graph import from_graph
from workers.models.fit.memory import Estimate

__all__ = ["Estimate", "Estimator", "estimate", "estimator"]

Estimator = Callable[[int, int], Estimate]
"""Takes a batch size and a sequence length."""


def estimate(model: Path, batch: int, sequence: int, *, on_cpu: bool = False) -> Estimate:
    """For an ONNX file or a config.json. `on_cpu` counts 16-bit floats as the CPU holds them."""
    return estimator(model, on_cpu=on_cpu)(batch, sequence)


def estimator(model: Path, *, on_cpu: bool = False, dtype: str | None = None) -> Estimator:
    """Reads the file once for many shapes. `dtype` replaces the one that a config.json states."""
    if model.suffix == ".json":
        return partial(from_config, read_config(model), dtype=dtype, on_cpu=on_cpu)
    return partial(from_graph, read_graph(model), on_cpu=on_cpu)
