"""The capability table: which architecture runs, or fuses, which type."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal, get_args

from ulpgate.config.sections import Capability, DType, Target

Feature = Literal["run", "reduce_fusion"]

# The types of reduce that MIGraphX may fuse into a gemm or a convolution, as proposed in
# https://github.com/ROCm/AMDMIGraphX/pull/3766 (8451c452).
_MIGRAPHX_FUSES: dict[str, tuple[DType, ...]] = {
    "gfx12*": ("f32", "f16", "bf16"),
    "gfx950*": ("f32", "f16", "bf16"),
    "gfx94*": ("f32", "f16"),
    "gfx90a*": ("f32", "f16"),
    "gfx908*": ("f32", "f16"),
    "gfx11*": ("f32",),
    "gfx*": (),
}

BUILT_IN = tuple(
    Capability(
        architecture=architecture,
        dtypes=dtypes,
        feature="reduce_fusion",
        supported=supported,
        runtime="migraphx",
        reason="it pays only where the hardware has an atomic add for the reduce's type",
    )
    for architecture, fused in _MIGRAPHX_FUSES.items()
    for supported in (True, False)
    if (dtypes := tuple(dtype for dtype in get_args(DType) if (dtype in fused) == supported))
)


def find(
    feature: Feature,
    dtype: DType,
    architecture: str,
    target: Target,
    extra: Sequence[Capability] = (),
) -> Capability | None:
    """The row that decides, if any does. A repository's rows come before the built-in ones."""
    runtimes = (target.runtime, target.provider.lower().removesuffix("executionprovider"))
    for row in (*extra, *BUILT_IN):
        if (
            row.feature == feature
            and dtype in row.dtypes
            and fnmatchcase(architecture, row.architecture)
            and any(fnmatchcase(runtime, row.runtime) for runtime in runtimes)
        ):
            return row
    return None


def quote(row: Capability) -> str:
    """A row on one line, such as `gfx11* with migraphx: reduce_fusion is supported for f32`."""
    where = row.architecture if row.runtime == "*" else f"{row.architecture} with {row.runtime}"
    verb = "is supported" if row.supported else "is not supported"
    reason = f" ({row.reason})" if row.reason else ""
    return f"{where}: {row.feature} {verb} for {', '.join(row.dtypes)}{reason}"
