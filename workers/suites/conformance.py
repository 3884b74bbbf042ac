"""The conformance suite: the node tests that ship with `onnx`, each under its operator's name."""

import functools
import re
import warnings
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase

from ulpgate.config.sections import ConformanceSuite
from ulpgate.messages.results import family_of
from ulpgate.stats.tolerance import Elementwise
from workers.checks.assignment import Assignment, Results
from workers.checks.check import Check
from workers.generator.examples import Example
from workers.generator.selection import Selection
from workers.graph.arrays import is_float
from workers.oracles.standard import EXACT
from workers.suites.small_graphs import loop
from workers.suites.small_graphs.limits import at_least
from workers.suites.small_graphs.side import skipped

SMALLEST_ATOL = 1e-5
"""Also as a share of the largest value. The tests' own 1e-7 fails sound fp32 kernels near zero."""
HALF_SHARES = {"float16": 4e-3, "bfloat16": 3e-2}
"""Four steps of each type. The tests' own limit is about one step, or less."""
RANDOM = re.compile(r"(Bernoulli|Multinomial|Random\w+)\.|Dropout\.test_training_(?!.*zero_ratio)")
_EXPANDED = re.compile(r"_expanded(_ver\d+)?$")


def run(settings: ConformanceSuite, assignment: Assignment) -> Results:
    selection = Selection(settings.cases, assignment.only)
    assignment.announce("making the standard's tests")
    examples = filter(selection.wants, _examples())
    with loop.sides(assignment, settings.timeout) as sides:
        for operator, own in groupby(examples, lambda example: family_of(example.name)):
            assignment.announce(f"checking {operator}")
            for example in own:
                for side in sides:
                    if RANDOM.match(example.name):
                        yield side.workspace, skipped(example.name, "Its answer is random")
                    else:
                        yield side.workspace, side.result(example)
        yield from loop.endings(sides, selection)


def checks(settings: ConformanceSuite, assignment: Assignment) -> Iterator[Check]:
    selection = Selection(settings.cases, assignment.only)
    return loop.checks(filter(selection.wants, _examples()), assignment, settings.timeout)


@functools.cache
def _examples() -> list[Example]:
    with warnings.catch_warnings(action="ignore"):  # The tests overflow on purpose.
        tests = {test.name: test for test in collect_testcases()}
    return sorted((_example(test, tests) for test in tests.values()), key=lambda each: each.name)


def _example(test: TestCase, tests: Mapping[str, TestCase]) -> Example:
    """An expanded test has its operator's definition in its place, and is filed under it."""
    original = tests.get(_EXPANDED.sub("", test.name), test)
    assert test.model and test.data_sets and original.model
    graph, operator = test.model.graph, original.model.graph.node[-1].op_type
    inputs, outputs = test.data_sets[0]
    expected = {each.name: _value(x) for each, x in zip(graph.output, outputs, strict=True)}
    return Example(
        name=f"{operator}.{test.name}",
        model=test.model.SerializeToString(),
        inputs={each.name: _value(x) for each, x in zip(graph.input, inputs, strict=False)},
        expected=expected,
        limits={name: _limit(test, operator, value) for name, value in expected.items()},
    )


def _value(given: Any) -> Any:
    if isinstance(given, onnx.TensorProto):
        return numpy_helper.to_array(given)
    if isinstance(given, list):
        return [_value(each) for each in given]
    return None if given is None else np.asarray(given)


def _limit(test: TestCase, operator: str, expected: Any) -> Elementwise:
    if isinstance(expected, list):
        return _limit(test, operator, expected[0] if expected else None)
    if expected is None or not is_float(expected.dtype):
        return Elementwise(0, 0)
    if operator in EXACT:
        return Elementwise(test.atol, test.rtol)
    limit = Elementwise(max(test.atol, SMALLEST_ATOL), test.rtol)
    return at_least(limit, expected, HALF_SHARES.get(expected.dtype.name, SMALLEST_ATOL))
