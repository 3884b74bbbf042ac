"""Estimates a transformer's memory from the sizes in its config.json."""

from ulpgate.errors import InputError
from workers.models.config import ModelConfig
from workers.models.fit.memory import ARENA_FACTOR, Estimate

BYTES = {"float32": 4, "float16": 2, "bfloat16": 2, "fp32": 4, "fp16": 2, "bf16": 2}


def from_config(
    config: ModelConfig, batch: int, sequence: int, dtype: str | None = None, on_cpu: bool = False
) -> Estimate:
    dtype = dtype or config.dtype
    if dtype not in BYTES:
        raise InputError(f"the config's dtype is {dtype!r}; choose another with --precision")
    if config.positions and sequence > config.positions:
        raise InputError(f"the model takes at most {config.positions} tokens, not {sequence}")

    stored = BYTES[dtype]
    working = 4 if on_cpu else stored
    tokens = batch * sequence
    outputs = tokens * (config.vocabulary if config.is_decoder else config.width)
    intermediates = max(_widest_step(config, sequence) * tokens, outputs * (working > stored))
    cache = 2 * config.layers * config.kv_width * tokens * config.is_decoder
    return Estimate(
        weights=_parameters(config) * working,
        activations=ARENA_FACTOR * intermediates * working + outputs * stored,
        kv_cache=cache * stored,
    )


def _parameters(config: ModelConfig) -> int:
    """The number of weights, leaving out biases and norms as too small to count."""
    attention = 2 * config.query_width + 2 * config.kv_width
    inner = config.expert_inner or config.sizes.feed_forward
    feed_forward = (3 if config.is_gated else 2) * inner * max(config.experts, 1)
    # A decoder's head is a second table even where it is tied, as runtimes transpose a copy.
    tables = config.vocabulary * (2 if config.is_decoder else 1)
    positions = 0 if config.rotary else config.positions or 0
    return config.width * (tables + positions + config.layers * (attention + feed_forward))


def _widest_step(config: ModelConfig, sequence: int) -> int:
    """Peak elements per token: two copies of the scores, or three of the feed-forward layer."""
    attention = 2 * config.heads * sequence + 2 * config.width
    return max(attention, 3 * config.sizes.feed_forward + config.width)
