"""A weight's values: read from a checkpoint, or drawn from a seed."""

import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from workers.host.failures import NoSignalError
from workers.models.transformer import TransformerGraph, Weight, WeightRole

# Seeded weights imitate what makes trained ones reveal faults: embeddings so small that
# LayerNorm's epsilon matters, one activation so large that its square overflows fp16, and
# outputs large enough for the wrong GELU to stand out from an absolute tolerance.
EMBEDDING_SPREAD = 0.03
OUTLIER = 400.0
LAST_GAIN = {"bert": 4, "gpt2": 16}


def seeded(graph: TransformerGraph, weight: Weight) -> NDArray[np.float32]:
    random = np.random.default_rng(zlib.crc32(weight.key.encode()))
    values = random.standard_normal(weight.shape, np.float32)
    match weight.role:
        case WeightRole.TOKENS:
            values *= EMBEDDING_SPREAD
        case WeightRole.POSITIONS:
            values *= EMBEDDING_SPREAD
            values[0, 0] = OUTLIER
        case WeightRole.MATRIX:
            values *= weight.shape[0] ** -0.5
        case WeightRole.BIAS:
            values *= 0.1
        case WeightRole.GAIN:
            values = 1 + 0.2 * values
            if weight == [each for each in graph.weights if each.role is WeightRole.GAIN][-1]:
                values *= LAST_GAIN[graph.variant.checkpoint.architecture]
    return values


def trained(checkpoint: Path, weight: Weight) -> NDArray[np.float32]:
    # Opened anew for each weight, so that the pages read for the last one are freed.
    try:
        with safe_open(checkpoint, "numpy") as file:
            keys = {_normalised(key): key for key in file.keys()}  # noqa: SIM118 (not a dict)
            values: NDArray[np.float32] = file.get_tensor(keys.get(weight.key, weight.key))
    except SafetensorError as error:
        raise NoSignalError(f"{checkpoint} is damaged ({error}); delete it to retry") from error
    return values.T if weight.transposed else values


def _normalised(key: str) -> str:
    """A key without the prefix of a task's head, or TensorFlow's names for LayerNorm's parts."""
    key = key.removeprefix("bert.").removeprefix("transformer.")
    return key.replace(".gamma", ".weight").replace(".beta", ".bias")
