"""The models that ulpgate can build, by name. A new checkpoint is a new row."""

from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal, Self

Architecture = Literal["bert", "gpt2"]
Precision = Literal["fp16", "fp32"]


@dataclass(frozen=True)
class Sizes:
    layers: int
    width: int
    heads: int
    feed_forward: int
    vocabulary: int
    positions: int
    epsilon: float


@dataclass(frozen=True)
class Checkpoint:
    name: str
    architecture: Architecture
    repository: str | None
    """Its name on Hugging Face, or None for a model with seeded weights."""
    sizes: Sizes | None = None
    """For a seeded model, which has no config.json to give them."""
    revision: str | None = None
    """The commit of `repository` that is downloaded, so that every runner has the same weights."""


@dataclass(frozen=True)
class Variant:
    checkpoint: Checkpoint
    precision: Precision
    opset: Literal[13, 17]
    """At 13, which has no such operator, LayerNorm is written out."""
    has_cache: bool = False
    """The decode suite builds a decoder so, with Optimum's names for its inputs and outputs."""

    @property
    def name(self) -> str:
        endings = "_opset13" * (self.opset == 13) + "_cached" * self.has_cache
        return f"{self.checkpoint.name}_{self.precision}{endings}"

    @property
    def fp32_twin(self) -> Self:
        """The variant whose answers count as right for this one."""
        return replace(self, precision="fp32", opset=17)


CHECKPOINTS = (
    Checkpoint(
        "bert_base_cased",
        "bert",
        "google-bert/bert-base-cased",
        revision="cd5ef92a9fb2f889e972770a36d4ed042daf221e",
    ),
    Checkpoint(
        "bert_large_uncased",
        "bert",
        "google-bert/bert-large-uncased",
        revision="6da4b6a26a1877e173fca3225479512db81a5e5b",
    ),
    Checkpoint(
        "distilgpt2",
        "gpt2",
        "distilbert/distilgpt2",
        revision="2290a62682d06624634c1f46a6ad5be0f47f38aa",
    ),
    Checkpoint("seeded_bert_base", "bert", None, Sizes(12, 768, 12, 3072, 28996, 512, 1e-12)),
    Checkpoint("seeded_distilgpt2", "gpt2", None, Sizes(6, 768, 12, 3072, 50257, 1024, 1e-5)),
    Checkpoint("seeded_tiny_bert", "bert", None, Sizes(2, 64, 4, 256, 512, 512, 1e-12)),
    Checkpoint("seeded_tiny_gpt2", "gpt2", None, Sizes(2, 64, 4, 256, 512, 1024, 1e-5)),
)

VARIANTS = {
    variant.name: variant
    for checkpoint in CHECKPOINTS
    for variant in (
        Variant(checkpoint, "fp16", 17),
        Variant(checkpoint, "fp32", 17),
        Variant(checkpoint, "fp16", 13),
        Variant(checkpoint, "fp32", 13),
    )
}


def known_model(name: str) -> Variant:
    if name not in VARIANTS:
        nearest = get_close_matches(name, VARIANTS, n=1, cutoff=0)[0]
        raise ValueError(f"{name!r} is not in the catalogue; did you mean {nearest!r}?")
    return VARIANTS[name]
