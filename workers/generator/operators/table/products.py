"""Matrix products, attention and recurrent layers."""

from workers.generator.operators.row import Row, t
from workers.generator.operators.table.shared import UNIT


def _recurrent(operator: str, gates: int, activations: list[str]) -> Row:
    """Three steps, batches of two or three, and four hidden units."""

    def layer(direction: str | None, batch: int, *, full: bool) -> tuple[object, ...]:
        ways = 2 if direction == "bidirectional" else 1
        weights = t(ways, 4 * gates, 5, within=UNIT), t(ways, 4 * gates, 4, within=UNIT)
        optional = {"B": t(ways, 8 * gates), "initial_h": t(ways, batch, 4)} if full else {}
        if full and operator == "LSTM":
            optional |= {"initial_c": t(ways, batch, 4), "P": t(ways, 12)}
        return t(3, batch, 5), *weights, {"direction": direction, **optional}

    return Row(
        operator,
        [
            layer(None, 3, full=False),
            layer(None, 3, full=True),
            layer("reverse", 2, full=False),
            layer("bidirectional", 2, full=False),
            layer("bidirectional", 3, full=True),
        ],
        hidden_size=[4],
        clip=[None, 1.5],
        ends=[
            {"outputs": [0, 1]},
            {"outputs": [0]},
            {"outputs": [1], "sequence_lens": [3, 1, 2]},
        ],
        activations=[None, activations],
        input_forget=[None],
    )


ROWS = (
    Row(
        "MatMul",
        [
            *((t(3, 19), t(19, 5)), (t(4, 4), t(4, 4)), (t(1, 33), t(33, 17))),
            *((t(19), t(19)), (t(4), t(2, 4, 3)), (t(2, 3, 4), t(4))),
            *((t(2, 3, 4), t(4, 5)), (t(3, 4), t(2, 4, 5)), (t(2, 1, 3, 4), t(3, 4, 2))),
            *((t(3, 0), t(0, 4)), (t(0, 3), t(3, 4))),
        ],
    ),
    Row(
        "Gemm",
        [
            (t(4, 19), t(19, 4)),
            (t(4, 4), t(4, 4)),
            (t(5, 4), t(5, 4), {"transA": 1}),
            (t(4, 5), t(4, 5), {"transB": 1}),
            (t(4, 4), t(4, 4), {"transA": 1, "transB": 1}),
            (t(4, 0), t(0, 4)),
        ],
        transA=[None],
        transB=[None],
        C=[t(4), None, t(), t(4, 1), t(4, 4)],
        alpha=[None, -2.0],
        beta=[None, 0.0, 2.0],
    ),
    Row(
        "Einsum",
        [
            (t(3, 19), t(19, 4), {"equation": "ij,jk->ik"}),
            (t(4, 4), t(4, 4), {"equation": "ij,kj->ki"}),
            (t(3, 4), t(4, 3), {"equation": "cb,ba"}),
            (t(2, 3, 4), t(1, 4, 5), {"equation": "...ij,...jk->...ik"}),
            (t(2, 3, 2, 4), t(2, 5, 2, 4), {"equation": "bqhd,bkhd->bhqk"}),
            (t(3), t(4), {"equation": "i,j->ij"}),
            (t(3, 4), t(3, 4), {"equation": "ij,ij->"}),
            (t(3, 1), t(4, 2), {"equation": "ij,kl->il"}),
            (t(2, 3), t(3, 4), t(4, 2), {"equation": "ij,jk,kl->il"}),
            (t(3, 3), {"equation": "ii"}),
            (t(3, 2, 3), {"equation": "iji->ji"}),
            (t(2, 3, 4), {"equation": "ijk->kj"}),
        ],
    ),
    Row("Det", [(t(3, 3),), (t(2, 4, 4),)]),
    Row(
        "Attention",
        [
            (t(2, 2, 3, 8), t(2, 2, 5, 8), t(2, 2, 5, 8)),
            (t(1, 4, 3, 8), t(1, 2, 5, 8), t(1, 2, 5, 4)),
            (t(2, 3, 16), t(2, 5, 8), t(2, 5, 8), {"q_num_heads": 2, "kv_num_heads": 1}),
        ],
        attn_mask=[None, t(3, 5)],
        scale=[None, 0.5],
        softcap=[None, 1.5],
        qk_matmul_output_mode=[None],
    ),
    Row(
        "RotaryEmbedding",
        [
            (t(2, 2, 3, 8), t(2, 3, 4), t(2, 3, 4)),
            (t(2, 2, 3, 8), t(6, 4), t(6, 4), t(2, 3, within=(0, 6))),
            (t(2, 3, 16), t(2, 3, 2), t(2, 3, 2), {"num_heads": 2, "rotary_embedding_dim": 4}),
        ],
        rotary_embedding_dim=[None],
    ),
    _recurrent("RNN", 1, ["Relu"]),
    _recurrent("GRU", 3, ["Sigmoid", "Relu"]),
    _recurrent("LSTM", 4, ["Sigmoid", "Relu", "Softsign"]),
)
