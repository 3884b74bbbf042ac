"""The capability table: which architecture runs, or fuses, which type."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal

from ulpgate.config.sections import Capability, DType, Target

Feature = Literal["run", "reduce_fusion"]

# All from github.com/ROCm/AMDMIGraphX at 8451c452, the head of pull request 3766.
# The types of reduce that may fuse: `get_supported_mlir_reduce_types` in
# src/targets/gpu/fuse_mlir.cpp. Of those, src/split_reduce.cpp offers it only f32 and f16. A bf16
# reduce has no row: it never fuses as it is, but src/propagate_precision.cpp may widen it first.
_MIGRAPHX_TYPES: tuple[DType, ...] = ("f32", "f16")
_MIGRAPHX_FUSES: dict[str, tuple[DType, ...]] = {
    "gfx12*": ("f32", "f16"),
    "gfx950*": ("f32", "f16"),
    "gfx94*": ("f32", "f16"),
    "gfx90a*": ("f32", "f16"),
    "gfx908*": ("f32", "f16"),
    "gfx11*": ("f32",),
    "gfx*": (),
}
# Only a reduce of 65,280 elements or more is split, and only a split one fuses
# (src/include/migraphx/fuse_pointwise_reduce.hpp).
_MIGRAPHX_PATTERNS = "*_long_*"
# The fusion is off by default (`fuse_mlir::apply`).
_MIGRAPHX_SWITCHES = {"MIGRAPHX_ENABLE_MLIR_REDUCE_FUSION": "1"}

BUILT_IN = tuple(
    Capability(
        architecture=architecture,
        dtypes=dtypes,
        feature="reduce_fusion",
        supported=supported,
        runtime="migraphx",
        patterns=_MIGRAPHX_PATTERNS if supported else "*",
        reason="it pays only where the hardware has an atomic add for the reduce's type",
    )
    for architecture, fused in _MIGRAPHX_FUSES.items()
    for supported in (True, False)
    if (dtypes := tuple(dtype for dtype in _MIGRAPHX_TYPES if (dtype in fused) == supported))
)


def with_fusion_on(target: Target) -> Target:
    """The target with the switches that the built-in rows assume. Its own `env` comes first."""
    if "migraphx" not in _names(target):
        return target
    return target.model_copy(update={"env": _MIGRAPHX_SWITCHES | target.env})


def find(
    feature: Feature,
    dtype: DType,
    architecture: str,
    target: Target,
    extra: Sequence[Capability] = (),
    pattern: str | None = None,
) -> Capability | None:
    """The row that decides, if any does. A repository's rows come before the built-in ones."""
    for row in (*extra, *BUILT_IN):
        if (
            row.feature == feature
            and dtype in row.dtypes
            and fnmatchcase(architecture, row.architecture)
            and any(fnmatchcase(runtime, row.runtime) for runtime in _names(target))
            and (pattern is None or fnmatchcase(pattern, row.patterns))
        ):
            return row
    return None


def _names(target: Target) -> tuple[str, str]:
    return target.runtime, target.provider.lower().removesuffix("executionprovider")


def quote(row: Capability) -> str:
    """A row on one line, such as `gfx11* with migraphx: reduce_fusion is supported for f32`."""
    where = row.architecture if row.runtime == "*" else f"{row.architecture} with {row.runtime}"
    verb = "is supported" if row.supported else "is not supported"
    reason = f" ({row.reason})" if row.reason else ""
    patterns = "" if row.patterns == "*" else f" in {row.patterns}"
    return f"{where}: {row.feature} {verb} for {', '.join(row.dtypes)}{patterns}{reason}"
