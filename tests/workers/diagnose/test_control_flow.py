"""The rounding budget and the search for a wrong node, inside an If or a Loop."""

import numpy as np
import pytest

from tests.support.graphs import results, target, write
from ulpgate.config.sections import AccuracySuite
from workers.checks.assignment import Assignment
from workers.checks.checker import Checker
from workers.diagnose import locate
from workers.host.workspace import Workspace
from workers.suites import accuracy

STEPS = "product = MatMul(%s, w)  active = ACTIVATION(product)  %s = Add(active, x)"
HEAD = "(TYPE[8, 32] x, bool[1] flag) => (TYPE[8, 32] y"
GRAPHS = {
    "plain": f"{HEAD}) {{ {STEPS % ('x', 'y')} }}",
    "If": f"""{HEAD}) {{ y = If(flag) <
        then_branch = a () => (TYPE[8, 32] z) {{ {STEPS % ("x", "z")} }},
        else_branch = b () => (TYPE[8, 32] z) {{ product = Abs(x)  z = Neg(product) }} > }}""",
    "Loop": f"""{HEAD}, TYPE[3, 8, 32] each) {{
        thrice = Constant<value = int64 {{3}}>()  yes = Constant<value = bool {{1}}>()
        y, each = Loop(thrice, yes, x) < body = a (int64 i, bool more, TYPE[8, 32] h)
            => (bool again, TYPE[8, 32] z, TYPE[8, 32] row) {{
                again = Identity(more)  {STEPS % ("h", "z")}  row = Neg(z) }} > }}""",
}
W = np.random.default_rng(0).normal(size=(32, 32)) / 6


def model(path, kind, activation="Tanh", dtype=np.float32):
    name = {np.float32: "float", np.float16: "float16"}[dtype]
    text = GRAPHS[kind].replace("TYPE", name).replace("ACTIVATION", activation)
    return write(path, text, w=W.astype(dtype))


def test_what_is_inside_a_branch_is_rounded_too(tmp_path):
    for kind in ("plain", "If"):
        model(tmp_path / f"{kind}.onnx", kind, dtype=np.float16)
    plain, branching = results(Assignment(target(), Workspace(tmp_path)), "plain.onnx", "If.onnx")
    errors = [each.evidence.outputs[-1].rounding_error for each in (plain, branching)]
    assert errors[0] == pytest.approx(errors[1])


@pytest.mark.parametrize(("kind", "node"), [("If", "active"), ("Loop", "active#0")])
def test_the_node_inside_is_named(tmp_path, kind, node):
    model(tmp_path / "good.onnx", kind)
    model(tmp_path / "bad.onnx", kind, "Sigmoid")
    assignment = Assignment(target(), Workspace(tmp_path))
    settings = AccuracySuite(models=[{"path": "bad.onnx", "reference": "good.onnx"}])
    (check,) = accuracy.checks(settings, assignment)
    with Checker(assignment.head, assignment) as checker:
        located, _ = locate(check, assignment, checker.run(check))
    assert (located.node, located.operator, located.smallest_nodes) == (node, "Sigmoid", 1), (
        located.notes
    )
