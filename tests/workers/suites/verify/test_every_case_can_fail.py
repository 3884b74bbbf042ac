import numpy as np
import onnx
import pytest

from ulpgate.config.sections import Target, VerifySuite
from workers.checks.assignment import Assignment
from workers.host.workspace import Workspace
from workers.suites import verify
from workers.suites.verify.patterns import PATTERNS


def with_last(values, last):
    changed = values.copy()
    changed.flat[-1] = last
    return changed


CORRUPTIONS = {
    "5% too large": lambda y: y * 1.05,
    "zeros": np.zeros_like,
    "moved by one place": lambda y: np.roll(y, 1),
    "one NaN": lambda y: with_last(y, np.nan),
    "one infinity": lambda y: with_last(y, np.inf),
    "one wrong element": lambda y: with_last(y, y.flat[-1] + 2 * np.abs(y).max()),
    "an element short": lambda y: y[..., :-1],
}


@pytest.fixture(scope="module")
def checks(tmp_path_factory):
    """Every case, with the widest limits that any target gets."""
    assignment = Assignment(
        Target(accumulator="fp16", tf32=True), Workspace(tmp_path_factory.mktemp("head"))
    )
    return list(verify.checks(VerifySuite(dtypes=("f32", "f16", "bf16", "fp8")), assignment))


def test_the_table_has_distinct_patterns_in_every_type(checks):
    assert len({check.name for check in checks}) == sum(len(row.dtypes) for row in PATTERNS)
    for dtype in ("f32", "f16", "bf16"):
        assert sum(dtype in row.dtypes for row in PATTERNS) >= 25


def test_every_graph_is_valid_and_needs_only_numpys_types(checks):
    for check in checks:
        onnx.checker.check_model(check.model, full_check=True)
        assert all(array.dtype.kind in "fiu" for array in check.batches[0].inputs.values())


def test_every_reference_is_finite_float64_and_passes(checks):
    for check in checks:
        expected = check.batches[0].expected
        assert all(y.dtype == np.float64 and np.isfinite(y).all() for y in expected.values())
        assert all(diff.passed for diff in check.score([expected])), check.name


@pytest.mark.parametrize("corrupt", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_any_corrupted_output_fails(checks, corrupt):
    missed = [
        (check.name, name)
        for check in checks
        for expected in [check.batches[0].expected]
        for name, values in expected.items()
        if all(diff.passed for diff in check.score([{**expected, name: corrupt(values)}]))
    ]
    assert missed == []


def test_a_damaged_cache_is_written_again(tmp_path):
    settings = VerifySuite(patterns=("odd_sum",), dtypes=("f32",))
    assignment = Assignment(Target(accumulator="fp32", tf32=False), Workspace(tmp_path))
    [check] = verify.checks(settings, assignment)
    whole = check.model.read_bytes()
    check.model.write_bytes(whole[:10])
    [check] = verify.checks(settings, assignment)
    assert check.model.read_bytes() == whole
