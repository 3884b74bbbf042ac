"""An estimate of memory: weights, activations and KV cache."""

from dataclasses import dataclass

ARENA_FACTOR = 2
"""ONNX Runtime allocates a first run's intermediates one by one, then plans a single block for
later runs, and its arena keeps both."""


@dataclass(frozen=True)
class Estimate:
    """In bytes."""

    weights: int
    activations: int
    kv_cache: int
    guessed: tuple[str, ...] = ()
    """The operators whose results' shapes could not be worked out."""

    @property
    def total(self) -> int:
        return self.weights + self.activations + self.kv_cache
