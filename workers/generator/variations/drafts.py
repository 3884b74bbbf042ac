"""The table of variations, and which of them each pattern gets."""

from collections.abc import Callable
from dataclasses import dataclass

from workers.generator.draft import Draft, Offer
from workers.generator.examples import tensors_of
from workers.generator.patterns import Pattern
from workers.generator.values import generator_for
from workers.generator.variations import nodes, operands, wiring
from workers.generator.variations.original import Original, Variants


@dataclass(frozen=True)
class Variation:
    name: str
    variants: Callable[[Original], Variants]
    most: int
    """A short pattern has fewer variants than this. Of a long one's, the seed chooses."""


VARIATIONS = (
    Variation("type", operands.types, 6),
    Variation("square", operands.square, 1),
    Variation("size", operands.sizes, 3),
    Variation("shape", operands.ranks, 16),
    Variation("constant", operands.constants, 12),
    Variation("use", operands.single_uses, 4),
    Variation("per_axis", operands.per_axis, 4),
    Variation("binding", operands.binding, 3),
    Variation("values", operands.classes, 5),
    Variation("attribute", nodes.attributes, 14),
    Variation("operator", nodes.siblings, 5),
    Variation("operands", nodes.operand_order, 4),
    Variation("identity", wiring.identities, 6),
    Variation("no_op", wiring.no_ops, 2),
    Variation("slot", wiring.other_slots, 4),
    Variation("shared", wiring.shared, 4),
    Variation("as", wiring.surroundings, 5),
    Variation("inside", wiring.control_flow, 3),
    Variation("opset", wiring.opsets, 3),
)
# Many changes of an axis or an order leave a graph valid only if it is square.
ON_SQUARE = {"attribute": 14, "constant": 2, "operands": 2, "shape": 2}
DOUBLE_VARIANTS = 4
"""How many of a pattern's graphs have two things changed."""
LAST_ONLY = ("as", "inside", "shared", "opset", "identity", "no_op", "slot")
"""These add nodes or branches, which a second variation would not know what to do with."""


def drafts_of(pattern: Pattern, seed: int, offer: Offer) -> None:
    random = generator_for(seed, pattern.name)
    plain = next((each for each in pattern.draws(random) if offer("plain", each)), None)
    if plain is None:
        return
    tensors, kept = tensors_of(plain), dict[str, Draft]()
    for variation in VARIATIONS:
        original = Original(plain, tensors, generator_for(seed, pattern.name, variation.name))
        kept |= _offer_some(variation, original, variation.most, offer)

    if square := kept.get("square"):
        original = Original(square, tensors_of(square), random)

        def offer_on_square(label: str, draft: Draft) -> bool:
            return label not in kept and offer(f"square+{label}", draft)

        for variation in VARIATIONS:
            if most := ON_SQUARE.get(variation.name):
                _offer_some(variation, original, most, offer_on_square)

    firsts = [label for label in kept if not label.startswith(LAST_ONLY)]
    for number in random.permutation(len(firsts))[:DOUBLE_VARIANTS]:
        first, second = firsts[number], VARIATIONS[random.integers(len(VARIATIONS))]
        original = Original(kept[first], tensors_of(kept[first]), random)
        _offer_some(second, original, 1, offer, f"{first}+")


def _offer_some(
    variation: Variation, original: Original, most: int, offer: Offer, prefix: str = ""
) -> dict[str, Draft]:
    variants, kept = list(dict(variation.variants(original)).items()), dict[str, Draft]()
    for number in original.random.permutation(len(variants)):
        detail, draft = variants[number]
        label = prefix + "-".join(filter(None, [variation.name, detail]))
        if len(kept) < most and offer(label, draft):
            kept[label] = draft
    return kept
