"""What is done with a model once it is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import onnx

from workers.graph.arrays import Arrays
from workers.graph.decoder import Decoder
from workers.probe.loading import Shapes, shapes_of
from workers.runtime.loaded_model import LoadedModel
from workers.runtime.scripts import Script

LOGITS, TOKENS = "logits", "tokens"


class Workload(Protocol):
    @property
    def inputs(self) -> Sequence[Arrays]:
        """Floats are converted to the types that the model under test asks for."""

    def first_shapes(self, graph: onnx.GraphProto) -> Shapes:
        """The shape of each input that this graph is fed first."""

    def run(self, model: LoadedModel) -> Sequence[Arrays]:
        """The outputs that are to be scored."""


@dataclass(frozen=True)
class ForwardPass:
    """One inference on each batch."""

    inputs: Sequence[Arrays]

    def first_shapes(self, graph: onnx.GraphProto) -> Shapes:
        taken, first = {value.name for value in graph.input}, next(iter(self.inputs), {})
        return {name: list(array.shape) for name, array in first.items() if name in taken}

    def run(self, model: LoadedModel) -> Sequence[Arrays]:
        return [model(batch) for batch in self.inputs]


class Decoded(NamedTuple):
    """`LOGITS` with a row for the prefill and each step, and each layer's final cache."""

    uncached: Arrays
    cached: Arrays
    in_a_batch: Arrays
    """Without the padding. Empty if there was no batch."""
    generated: Arrays
    """Only the `TOKENS` that follow the prompt when the model chooses them, if that was asked."""


@dataclass(frozen=True)
class Decoding:
    """A text in one pass, then step by step on the model's own cache, and then so in a batch."""

    script: Script
    batch: Script | None
    generates: bool

    @property
    def inputs(self) -> Sequence[Arrays]:
        scripts = (vars(each).items() for each in (self.script, self.batch) if each)
        return [{key: np.asarray(it) for key, it in each if it is not None} for each in scripts]

    def first_shapes(self, graph: onnx.GraphProto) -> Shapes:
        return shapes_of(self.script.uncached(Decoder.of(graph)))

    def run(self, model: LoadedModel) -> Decoded:
        decoder, script = Decoder.of(model.graph), self.script

        def tidied(outputs: Arrays, padding: int = 0) -> Arrays:
            kept = {
                cache.output: np.delete(outputs[cache.output], range(padding), cache.axis)
                for cache in decoder.growing
                if cache.output in outputs
            }
            if (logits := outputs.get(decoder.logits)) is None:
                return kept
            by_step = logits.reshape(len(logits), -1, logits.shape[-1])[:, -1 - script.steps :]
            return {LOGITS: by_step, **kept}

        uncached = tidied(model(script.uncached(decoder)))
        model.probe.describe()  # That ends a runtime's trace, which would grow with every step.
        cached, in_a_batch, generated = tidied(model.decode(decoder, script)), {}, {}
        if self.batch:
            in_a_batch = dict(tidied(model.decode(decoder, self.batch), self.batch.padding))
        if self.generates:
            chosen = model.decode(decoder, script, is_greedy=True)[decoder.logits].argmax(-1)
            generated = {TOKENS: chosen[0]}
        return Decoded(uncached, cached, in_a_batch, generated)
