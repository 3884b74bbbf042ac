"""The tokens that a decoder is fed, and the inputs that these make for each of its steps."""

from dataclasses import dataclass, replace

import numpy as np

from ulpgate.stats.error_statistics import Array
from workers.graph import decoder as names
from workers.graph.arrays import Arrays
from workers.graph.decoder import Decoder

PADDING = 5


@dataclass(frozen=True)
class Script:
    """A prompt, and the known token of each later step. Every array has a row for each text."""

    tokens: Array
    prompt: int
    """How many of the tokens are prefilled, with their padding."""
    states: Array | None = None
    """An encoder's output."""
    padding: int = 0
    states_padding: int = 0
    """How many of the last row's tokens, and of its states, are padding on the left."""

    @property
    def steps(self) -> int:
        return int(self.tokens.shape[1]) - self.prompt

    def in_a_batch(self, decoder: Decoder) -> "Script":
        """This text as the last of two. It is padded wherever a mask can say so."""
        padding = PADDING * decoder.has_mask
        states_padding = PADDING * (names.STATES_MASK in decoder.inputs)
        return replace(
            self,
            tokens=_below_another(self.tokens, padding),
            prompt=self.prompt + padding,
            states=None if self.states is None else _below_another(self.states, states_padding),
            padding=padding,
            states_padding=states_padding,
        )

    def uncached(self, decoder: Decoder) -> Arrays:
        """The inputs of one pass over all the tokens."""
        return self.feed(decoder, 0, self.tokens.shape[1])

    def by_step(self, decoder: Decoder) -> list[Arrays]:
        """The prefill's inputs, and then each step's but for the cache."""
        later = range(self.prompt, self.tokens.shape[1])
        return [self.feed(decoder, 0, self.prompt), *(self.feed(decoder, n, n + 1) for n in later)]

    def feed(self, decoder: Decoder, start: int, end: int) -> Arrays:
        """The inputs for these tokens. From the start of the text, they include an empty cache."""
        mask = _mask(self.tokens[:, :end], self.padding)
        known: dict[str, object] = {
            **dict.fromkeys(names.TOKENS, self.tokens[:, start:end]),
            **dict.fromkeys(names.MASKS, mask),
            **dict.fromkeys(names.KEPT_LOGITS, end - start),
            names.POSITIONS: np.where(mask, mask.cumsum(1) - 1, 1)[:, start:],
            names.CACHE_POSITIONS: np.arange(start, end),
            names.SEGMENTS: np.zeros_like(mask[:, start:]),
            names.BRANCH: start > 0,
        }
        if self.states is not None:
            known[names.STATES] = self.states
            known[names.STATES_MASK] = _mask(self.states, self.states_padding)
        feed = {
            name: np.array(known[name], each.dtype, order="C", ndmin=len(each.dims or ()))
            for name, each in decoder.inputs.items()
            if name in known
        }
        for cache in decoder.caches if start == 0 else ():
            shape = len(self.tokens), *cache.empty_shape[1:]
            feed[cache.input.name] = np.zeros(shape, cache.input.dtype)
        return feed


def _below_another(row: Array, padding: int) -> Array:
    """The padding holds real values, so that a leak of it shows."""
    places = np.arange(-padding, row.shape[1]) % row.shape[1]
    return np.concatenate([row[:, places[::-1]], row[:, places]])


def _mask(rows: Array, padding: int) -> Array:
    mask = np.ones(rows.shape[:2], np.int64)
    mask[-1, :padding] = 0
    return mask
