"""The evaluator agrees with the standard's own tests, and declines what it leaves open."""

import importlib

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as node_tests

from workers.oracles.standard import Evaluator, OpenResultError, UnevaluableError
from workers.oracles.standard.kernels import OWN

MODULES = {"BatchNormalization": "batch_normalization"}
# Its answer counts a window's overhang as padding, which `average_pool` explains.
DISPUTED = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def evaluator(text, opset=18):
    model = onnx.parser.parse_model(f'<opset_import: ["": {opset}]> {text}')
    return Evaluator(onnx.shape_inference.infer_shapes(model, strict_mode=True))


def standard_tests(operator):
    name = MODULES.get(operator, operator.lower())
    importlib.import_module(f"{node_tests.__name__}.{name}")
    return [
        test
        for test in node_tests._NodeTestCases
        if [node.op_type for node in test.model.graph.node] == [operator]
        and test.name != DISPUTED
        and all(
            isinstance(x, np.ndarray | np.generic) and x.dtype.isbuiltin == 1
            for side in test.data_sets[0]
            for x in side
        )
    ]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("operator", sorted(OWN.keys() - {"LpPool"}))  # Its tests take 4 s to make.
def test_own_kernels_give_the_answers_of_the_standards_tests(operator):
    answered = 0
    for test in standard_tests(operator):
        inputs, expected = test.data_sets[0]
        feed = {
            each.name: np.asarray(x) for each, x in zip(test.model.graph.input, inputs, strict=True)
        }
        try:
            outputs = Evaluator(test.model).outputs(feed)
        except (OpenResultError, UnevaluableError):
            continue
        answered += 1
        for given, right in zip(outputs.values(), expected, strict=True):
            rtol = 1e-2 if right.dtype == np.float16 else 1e-3
            np.testing.assert_allclose(given, right, rtol, rtol / 10, err_msg=test.name)
    assert answered >= len(standard_tests(operator)) / 2 > 0


def test_integers_are_exact_and_floats_are_wide():
    total = evaluator("g (int64[3] x) => (y) { y = ReduceSum<keepdims = 0>(x) }")
    assert total.outputs({"x": np.array([2**60, 1, 2])})["y"] == 2**60 + 3
    total = evaluator("g (float[3] x) => (y) { y = ReduceSum<keepdims = 0>(x) }")
    assert total.outputs({"x": np.float32([2**30, 1, 2])})["y"] == 2**30 + 3


def test_a_cast_still_rounds():
    cast = evaluator("g (float[1] x) => (y) { y = Cast<to = 10>(x) }")
    assert cast.outputs({"x": np.float32([2049])})["y"] == 2048


def test_softmax_flattens_before_opset_13():
    text, x = "g (float[1,2,2] x) => (y) { y = Softmax<axis = 1>(x) }", np.zeros((1, 2, 2), "f")
    assert evaluator(text, 12).outputs({"x": x})["y"].max() == 0.25
    assert evaluator(text, 13).outputs({"x": x})["y"].max() == 0.5


def test_branches_and_loops_see_the_outer_graph():
    looped = evaluator(
        """g (float[1] x) => (y) <int64 trips = {3}, bool on = {1}> {
          y = Loop(trips, on, x) <body = b (int64 i, bool c, s) => (d, t) {
            d = Identity(c)
            t = If(c) <then_branch = p () => (u) { u = Add(s, x) },
                       else_branch = q () => (v) { v = Neg(s) }>
          }>
        }"""
    )
    assert looped.outputs({"x": np.float32([2])})["y"] == 8


@pytest.mark.parametrize(
    ("body", "x"),
    [
        ("y = Add(x, x)", np.int32([2**30, 1])),
        ("y = Mul(x, x)", np.int64([2**40, 1])),
        ("y = Div(x, x)", np.int32([0, 1])),
        ("y = ReduceMean(x)", np.int32([1, 2])),
        ("y = Cast<to = 3>(x)", np.float32([300, 1])),
        ("y = ArgMax(x)", np.float32([np.nan, 1])),
        ("y = Softmax(x)", np.float32([np.inf, 1])),
        ("y = RandomUniformLike(x)", np.float32([1, 1])),
        ("y = ScatterElements(x, x, x)", np.int64([1, 1])),
        ("y = LayerNormalization(x, x)", np.float32([1e30, 1])),
        ('y = Einsum<equation = "i->">(x)', np.float32([np.inf, 1])),
    ],
)
def test_what_the_standard_leaves_open_has_no_answer(body, x):
    kind = {"float32": "float"}.get(x.dtype.name, x.dtype.name)
    with pytest.raises(OpenResultError):
        evaluator(f"g ({kind}[2] x) => (y) {{ {body} }}").outputs({"x": x})
