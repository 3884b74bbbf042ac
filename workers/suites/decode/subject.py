"""One decoder of a suite: its files, its encoder, and the text that it is to be fed."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from tokenizers import CompiledTokenizer

from ulpgate.config.catalogue import known_model
from ulpgate.config.models import DecodeModel, Model
from ulpgate.config.sections import DecodeSuite
from ulpgate.planning.model_files import TOKENIZER
from ulpgate.stats.error_statistics import Array
from workers.checks.against_reference import reference_timeout
from workers.checks.assignment import Assignment
from workers.checks.sources import Source
from workers.graph.arrays import Arrays
from workers.graph.decoder import STATES, Decoder
from workers.graph.files import read_structure
from workers.graph.precision import Half, half_precision
from workers.graph.signature import Signature, Sizes
from workers.models import catalogue
from workers.models.inputs import seeded_feed
from workers.models.text import read_tokenizer, sample_text
from workers.oracles.reference import Reference
from workers.runtime.scripts import PADDING, Script

SHORTEST = 4
UNKNOWN_VOCABULARY = 10
_DECODER_FILE = re.compile(r"decoder_model(_merged)?")


@dataclass
class DecoderUnderTest:
    """A property raises InputError for a bad file, and NoSignalError for want of a reference."""

    model: DecodeModel
    settings: DecodeSuite
    assignment: Assignment

    def __post_init__(self) -> None:
        self.source = Source(self.model, self.assignment)
        self.timeout = reference_timeout(self.settings.timeout)

    @property
    def file(self) -> Path:
        return self.source.file if self.model.source else self._from_catalogue()

    @property
    def is_new(self) -> bool:
        """Whether only the change itself could be its reference."""
        has_none = not (self.model.reference or self.source.on_base)
        return bool(self.model.path and self.assignment.base_root and has_none)

    @cached_property
    def reference(self) -> Path:
        if self.model.source is None:
            return self._from_catalogue(in_fp32=True)
        return self.source.new_copy if self.is_new else self.source.reference

    @cached_property
    def half(self) -> Half | None:
        intended = self.source.intended if self.model.source else self.file
        return half_precision(read_structure(intended).graph)

    @cached_property
    def decoder(self) -> Decoder:
        """The reference's."""
        return Decoder.of(read_structure(self.reference).graph)

    @cached_property
    def encoder(self) -> Model | None:
        """The one that is named, or else the one that Optimum writes beside a decoder."""
        model = self.model
        folder, name = posixpath.split(model.path or model.file or "")
        beside = posixpath.join(folder, _DECODER_FILE.sub("encoder_model", name))
        is_there = model.hub or any((root / beside).exists() for root in self.assignment.roots)
        if not (file := model.encoder or (_DECODER_FILE.search(name) and is_there and beside)):
            return None
        on_hub = {"hub": model.hub, "revision": model.revision, "file": file}
        encoder = Model.model_validate(on_hub if model.hub else {"path": file})
        return encoder.model_copy(update={"name": f"{model.name}/encoder"})

    @cached_property
    def tokenizer(self) -> CompiledTokenizer | None:
        """None too if it has tokens that the model lacks, and so is another model's."""
        file = self._tokenizer_file()
        tokenizer = read_tokenizer(file) if file else None
        return tokenizer if tokenizer and _text(tokenizer).max() < self._vocabulary else None

    @property
    def notes(self) -> Iterator[str]:
        if not self.tokenizer:
            yield f"The tokens are seeded, for want of a {TOKENIZER} that fits the model."
        if STATES in self.decoder.inputs and not self.encoder:
            yield "The encoder's states are seeded values. Name an `encoder` to use real ones."

    def script(self, prompt: int, steps: int) -> Script:
        """Both are halved until the reference takes them, as a table of positions may need."""
        sizes = [(prompt, steps)]
        while sum(sizes[-1]) > SHORTEST:
            sizes.append((max(sizes[-1][0] // 2, 2), max(sizes[-1][1] // 2, 2)))
        for prompt, steps in sizes:
            script = self._script(prompt, steps)
            longest = self._script(prompt + PADDING, steps).uncached(self.decoder)
            with Reference(self.reference, [longest], self.timeout) as reference:
                if reference.try_batches([]) != [None]:
                    break
        return script

    def _script(self, prompt: int, steps: int) -> Script:
        seeded = np.random.default_rng(0).integers(1, self._vocabulary, prompt + steps)
        tokens = np.resize(_text(self.tokenizer), prompt + steps) if self.tokenizer else seeded
        return Script(tokens[None], prompt, self._states)

    @cached_property
    def _signature(self) -> Signature:
        return Signature(read_structure(self.reference))

    @property
    def _vocabulary(self) -> int:
        return self._signature.table_rows(self.decoder.tokens) or UNKNOWN_VOCABULARY

    @cached_property
    def _states(self) -> Array | None:
        if STATES not in self.decoder.inputs:
            return None
        if not self.encoder:
            return seeded_feed(self._signature, Sizes(batch=1), STATES)[STATES]
        file = Source(self.encoder, self.assignment).reference
        with Reference(file, [self._encoder_feed(file)], self.timeout) as reference:
            return next(iter(reference.outputs()[0].values()))

    def _encoder_feed(self, file: Path) -> Arrays:
        feed = seeded_feed(Signature(read_structure(file)), Sizes(batch=1))
        for name, seeded in feed.items():
            if "mask" in name:
                seeded.fill(1)
            elif name == "input_ids" and self.tokenizer:
                seeded[:] = np.resize(_text(self.tokenizer), seeded.shape)
        return feed

    def _tokenizer_file(self) -> Path | None:
        if self.model.source:
            return self.source.tokenizer(self.model.tokenizer)
        checkpoint = known_model(self.model.name).checkpoint
        return catalogue.download(checkpoint, TOKENIZER) if checkpoint.repository else None

    def _from_catalogue(self, *, in_fp32: bool = False) -> Path:
        variant = replace(known_model(self.model.name), has_cache=True)
        return catalogue.build(variant.fp32_twin if in_fp32 else variant)


def _text(tokenizer: CompiledTokenizer) -> Array:
    ids = tokenizer.encode(" ".join(sample_text().split()), padding=None, truncation=None).ids
    return np.array(ids, np.int64)
