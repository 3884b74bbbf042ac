"""What a variation is given, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass

from numpy.random import Generator

from workers.generator.draft import Draft
from workers.graph.arrays import Arrays

Variants = Iterator[tuple[str, Draft]]
"""Each with a label that says what was changed. Many are invalid, and are left out later."""


@dataclass(frozen=True)
class Original:
    draft: Draft
    tensors: Arrays
    """The value of each of its tensors."""
    random: Generator
