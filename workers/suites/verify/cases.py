"""Makes a pattern in one type into a check: a graph on disk, its answer and its limit."""

import functools
import hashlib
import zlib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import cast

import numpy as np

from ulpgate import paths
from ulpgate.config.sections import DType, VerifySuite
from ulpgate.stats.tolerance import Budget, Limit, RelativeRms
from workers.checks.assignment import Assignment
from workers.checks.check import Check
from workers.checks.numerics import Arithmetic
from workers.checks.scoring import WithinLimits
from workers.host.atomic import whole_file, writing
from workers.oracles.oracle import KnownAnswers
from workers.runtime.placement import asks_for_cpu
from workers.runtime.workloads import ForwardPass
from workers.suites.verify.graph import PatternGraph, PatternTensor
from workers.suites.verify.patterns import PATTERNS, Pattern

# benchmarks/verify.py prints the room that a healthy runtime leaves under each of these.
F32_RMS, TF32_RMS = 1e-5, 2e-3
BUDGETS = {"fp32": 3, "fp16": 16}


@dataclass(frozen=True)
class PatternCase:
    pattern: Pattern
    dtype: DType

    @property
    def name(self) -> str:
        return f"{self.pattern.name}_{self.dtype}"


@dataclass(frozen=True)
class Prepared:
    check: Check
    operators: tuple[str, ...]
    reduce_type: DType
    hint: str
    """What may explain a wrong answer on this runner."""


def wanted_cases(settings: VerifySuite, assignment: Assignment) -> list[PatternCase]:
    cases = [
        PatternCase(pattern, dtype)
        for dtype in dict.fromkeys(settings.dtypes)
        for pattern in PATTERNS
        if dtype in pattern.dtypes
        and any(fnmatchcase(pattern.name, glob) for glob in settings.patterns)
    ]
    return [case for case in cases if assignment.wants(case.name)]


def unmatched_globs(settings: VerifySuite) -> list[str]:
    names = [pattern.name for pattern in PATTERNS if set(pattern.dtypes) & set(settings.dtypes)]
    return [
        glob
        for glob in dict.fromkeys(settings.patterns)
        if not any(fnmatchcase(name, glob) for name in names)
    ]


def prepare(
    case: PatternCase, settings: VerifySuite, assignment: Assignment, arithmetic: Arithmetic
) -> Prepared:
    graph, outputs, model = _written(case)
    operators = tuple(node.op_type for node in graph.nodes)
    tf32 = arithmetic.tf32 and not {"MatMul", "Conv"}.isdisjoint(operators)
    note, hint = _saturation(assignment) if case.pattern.saturates_without_vnni else ("", "")
    limits = {name: _limit(out, arithmetic.accumulator, tf32) for name, out in outputs.items()}
    notes = [case.pattern.note, note]
    if arithmetic.note and (arithmetic.assumed or limits != _strictest_limits(outputs)):
        notes.append(arithmetic.note)
    check = Check(
        name=case.name,
        model=_cached(case.name, model),
        workload=ForwardPass([graph.inputs]),
        oracle=KnownAnswers([{name: output.exact for name, output in outputs.items()}]),
        scorer=WithinLimits(limits),
        timeout=settings.timeout,
        notes=tuple(filter(None, notes)),
    )
    return Prepared(check, operators, cast(DType, graph.reduce_type), hint)


def _saturation(assignment: Assignment) -> tuple[str, str]:
    """A note for the result and a hint for a wrong answer, unless this target cannot saturate."""
    sets = assignment.fingerprint.hardware.get("instruction_sets", "unknown")
    is_arm = "NEON" in sets
    if "VNNI" in sets or is_arm or not asks_for_cpu(assignment.target):
        return "", ""
    note = (
        "An x86 CPU without VNNI may add pairs of uint8 × int8 products in 16 bits, which "
        f"full-range values saturate. This runner's CPU has: {sets}."
    )
    return note, f"an x86 CPU without VNNI may saturate, and this runner's has {sets}"


@functools.cache
def _written(case: PatternCase) -> tuple[PatternGraph, dict[str, PatternTensor], bytes]:
    """Kept for the runner's next job, since working out the answers costs as much as the tests."""
    graph = PatternGraph(case.dtype, seed=zlib.crc32(case.pattern.name.encode()))
    written = case.pattern.write(graph)
    outputs = written if isinstance(written, dict) else {"y": written}
    return graph, outputs, graph.finish(case.name, outputs).SerializeToString()


def _limit(output: PatternTensor, accumulator: str, tf32: bool) -> Limit:
    if output.dtype == "f32":
        return RelativeRms(TF32_RMS if tf32 else F32_RMS)
    rounding_error = float(np.sqrt(np.mean(np.square(output.rounded - output.exact))))
    if output.dtype == "bf16":  # Hardware that multiplies bf16 sums it in fp32.
        return Budget(BUDGETS["fp32"], rounding_error, "bf16")
    return Budget(BUDGETS[accumulator], rounding_error, "fp16")


def _strictest_limits(outputs: dict[str, PatternTensor]) -> dict[str, Limit]:
    return {name: _limit(output, "fp32", tf32=False) for name, output in outputs.items()}


def _cached(name: str, model: bytes) -> Path:
    """A file named by its content, so that no change to a pattern meets a stale graph."""
    path = paths.cache() / "verify" / hashlib.sha256(model).hexdigest()[:16] / f"{name}.onnx"
    with writing(path):
        if not path.exists() or path.read_bytes() != model:
            with whole_file(path) as file:
                file.write(model)
    return path
