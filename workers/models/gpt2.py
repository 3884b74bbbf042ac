"""GPT-2 with its language-model head, giving `logits` for every position."""

import math

from workers.models.transformer import TransformerGraph, WeightRole


def write(g: TransformerGraph) -> None:
    sizes = g.sizes
    has_cache = g.variant.has_cache
    ids, mask = (
        g.input("input_ids"),
        g.input("attention_mask", "total" if has_cache else "sequence"),
    )
    with g.scope("embeddings"):
        positions = g.input("position_ids") if has_cache else g.positions(ids)
        word_table = g.weight("wte.weight", WeightRole.TOKENS, sizes.vocabulary, sizes.width)
        position_table = g.weight("wpe.weight", WeightRole.POSITIONS, sizes.positions, sizes.width)
        x = g.op("Gather", word_table, ids, label="word")
        x = g.op("Add", x, g.op("Gather", position_table, positions, label="position"))
    mask = g.score_mask(mask, g.places(ids, mask) if has_cache else (positions, positions))

    for layer in range(sizes.layers):
        with g.scope(f"layer.{layer}/attention"):
            x = g.op("Add", x, _attention(g, x, mask, layer), label="residual")
        with g.scope(f"layer.{layer}/feed_forward"):
            x = g.op("Add", x, _feed_forward(g, x, f"h.{layer}"), label="residual")

    with g.scope("head"):
        logits = g.op("MatMul", g.layer_norm(x, "ln_f"), g.op("Transpose", word_table, perm=[1, 0]))
    g.output("logits", logits, "batch", "sequence", sizes.vocabulary)


def _attention(g: TransformerGraph, x: str, mask: str, layer: int) -> str:
    width, key = g.sizes.width, f"h.{layer}"
    x = g.layer_norm(x, f"{key}.ln_1")
    packed = g.linear(x, "qkv", f"{key}.attn.c_attn", width, 3 * width)
    queries, keys, values = g.split(packed, "query", "key", "value")
    context = g.attend(queries, keys, values, mask, layer if g.variant.has_cache else None)
    return g.linear(context, "output", f"{key}.attn.c_proj", width, width)


def _feed_forward(g: TransformerGraph, x: str, key: str) -> str:
    width, inner = g.sizes.width, g.sizes.feed_forward
    x = g.layer_norm(x, f"{key}.ln_2")
    wide = _gelu(g, g.linear(x, "up", f"{key}.mlp.c_fc", width, inner))
    return g.linear(wide, "down", f"{key}.mlp.c_proj", inner, width)


def _gelu(g: TransformerGraph, x: str) -> str:
    """The tanh approximation, which GPT-2 was trained with."""
    with g.scope("gelu"):
        cubic = g.op("Add", x, g.op("Mul", g.op("Pow", x, g.number(3)), g.number(0.044715)))
        tanh = g.op("Tanh", g.op("Mul", cubic, g.number(math.sqrt(2 / math.pi))))
        return g.op("Mul", g.op("Mul", x, g.number(0.5)), g.op("Add", tanh, g.number(1)))
