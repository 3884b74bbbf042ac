"""BERT's encoder and pooler, giving `last_hidden_state` and `pooler_output`."""

import math

from workers.models.transformer import TransformerGraph, WeightRole

SEGMENTS = 2


def write(g: TransformerGraph) -> None:
    width = g.sizes.width
    ids, mask, segments = map(g.input, ("input_ids", "attention_mask", "token_type_ids"))
    with g.scope("embeddings"):
        x = _embed(g, ids, segments)
    mask = g.score_mask(mask)

    for layer in range(g.sizes.layers):
        with g.scope(f"layer.{layer}/attention"):
            x = _attention(g, x, mask, f"encoder.layer.{layer}.attention")
        with g.scope(f"layer.{layer}/feed_forward"):
            x = _feed_forward(g, x, f"encoder.layer.{layer}")

    with g.scope("pooler"):
        first = g.op("Gather", x, g.integers(0), axis=1)
        pooled = g.op("Tanh", g.linear(first, "dense", "pooler.dense", width, width))
    g.output("last_hidden_state", x, "batch", "sequence", width)
    g.output("pooler_output", pooled, "batch", width)


def _embed(g: TransformerGraph, ids: str, segments: str) -> str:
    def look_up(kind: str, role: WeightRole, rows: int, indices: str) -> str:
        table = g.weight(f"embeddings.{kind}_embeddings.weight", role, rows, g.sizes.width)
        return g.op("Gather", table, indices, label=kind)

    x = look_up("word", WeightRole.TOKENS, g.sizes.vocabulary, ids)
    x = g.op("Add", x, look_up("token_type", WeightRole.TOKENS, SEGMENTS, segments))
    x = g.op(
        "Add", x, look_up("position", WeightRole.POSITIONS, g.sizes.positions, g.positions(ids))
    )
    return g.layer_norm(x, "embeddings.LayerNorm")


def _attention(g: TransformerGraph, x: str, mask: str, key: str) -> str:
    width = g.sizes.width
    queries, keys, values = (
        g.linear(x, part, f"{key}.self.{part}", width, width) for part in ("query", "key", "value")
    )
    context = g.attend(queries, keys, values, mask)
    update = g.linear(context, "output", f"{key}.output.dense", width, width)
    return g.layer_norm(g.op("Add", update, x, label="residual"), f"{key}.output.LayerNorm")


def _feed_forward(g: TransformerGraph, x: str, key: str) -> str:
    width, inner = g.sizes.width, g.sizes.feed_forward
    wide = _gelu(g, g.linear(x, "up", f"{key}.intermediate.dense", width, inner))
    update = g.linear(wide, "down", f"{key}.output.dense", inner, width)
    return g.layer_norm(g.op("Add", update, x, label="residual"), f"{key}.output.LayerNorm")


def _gelu(g: TransformerGraph, x: str) -> str:
    with g.scope("gelu"):
        erf = g.op("Erf", g.op("Div", x, g.number(math.sqrt(2))))
        return g.op("Mul", g.op("Mul", x, g.op("Add", erf, g.number(1))), g.number(0.5))
