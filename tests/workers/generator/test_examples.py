"""A draft becomes an example only if any sound runtime can be held to its answer."""

import numpy as np
import onnx
import pytest

from workers.generator.draft import Draft, Node
from workers.generator.examples import Flaw, FlawedDraftError, answered


def chain(x, *operators, **more):
    names = ["x", *(f"t{n}" for n in range(len(operators)))]
    nodes = tuple(Node(each, (names[n],), (names[n + 1],)) for n, each in enumerate(operators))
    return Draft(14, nodes, {"x": x}, {}, (names[-1],), **more)


@pytest.mark.parametrize(
    ("draft", "flaw"),
    [
        (chain(np.int32([1, 2]), "Sqrt"), Flaw.INVALID),
        (chain(np.float32([1, 2]), "MatMul"), Flaw.INVALID),
        (chain(np.int32([-(2**31)]), "Abs"), Flaw.OPEN),
        (chain(np.float32([4, 9]), "Sqrt", "Floor"), Flaw.ILL_CONDITIONED),
        (chain(np.float32([1e6, 1, -1e6]), "ReduceSum"), Flaw.ILL_CONDITIONED),
        (chain(np.float16([20]), "Exp", "Log"), Flaw.ILL_CONDITIONED),
    ],
)
def test_a_flawed_draft_is_dropped(draft, flaw):
    with pytest.raises(FlawedDraftError) as raised:
        answered("a.b", draft)
    assert raised.value.flaw is flaw


def test_ties_survive_operators_that_do_not_round():
    example = answered("a.b", chain(np.float32([0.5, 1.5, -2.5]), "Abs", "Round"))
    assert example.expected["t1"].tolist() == [0, 2, 2]


def test_limits_follow_the_type():
    x = np.array([1.0, 2.0, 4.0])
    limits = [answered("a.b", chain(x.astype(t), "Abs")).limits["t0"] for t in ("f4", "f2", "i8")]
    assert [limit.atol for limit in limits] == [8e-4, 0.04, 0]


def test_guards_leave_the_pattern_its_own_values():
    example = answered("a.b", chain(np.float32([4, 9]), "Sqrt", is_guarded=True))
    operators = [node.op_type for node in onnx.load_from_string(example.model).graph.node]
    assert operators == ["Neg", "Sqrt", "Neg"]
    assert example.expected["t0_negated"].tolist() == [-2, -3]
