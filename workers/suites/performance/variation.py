"""Chooses the inputs that can change between timed calls without changing the work to be done."""

from pathlib import Path

from ulpgate.stats.error_statistics import Array
from workers.checks.against_reference import padding_mask
from workers.graph.arrays import Arrays
from workers.graph.files import read_structure
from workers.graph.signature import Signature
from workers.runtime.probe_messages import TimingPlan

LONGEST_SETTING = 8
"""A list that is no longer than this may be a shape, scales or a threshold."""


def timing_plan(file: Path, inputs: Arrays, *, is_seeded: bool) -> TimingPlan:
    """Floats and pixels are scaled, and tokens shuffled. Masks, positions and settings stay."""
    model = read_structure(file)
    signature = Signature(model)
    scaled: list[str] = []
    shuffled: list[str] = []
    settings: list[str] = []
    for name, array in inputs.items():
        if "mask" in name.lower() or "position" in name.lower() or not _has_values(array):
            continue
        is_integer, is_setting = array.dtype.kind in "iu", _may_be_setting(array)
        is_raw = array.dtype.isbuiltin == 2  # Such as bfloat16, which a probe sees as bytes.
        if (is_integer and signature.table_rows(name)) or (is_raw and not is_setting):
            shuffled += [name] * _has_several_values(array)
        elif array.dtype.kind == "f" and not is_raw:
            (settings if is_setting and not is_seeded else scaled).append(name)
        elif is_integer and array.itemsize == 1 and not is_setting:
            scaled.append(name)
        elif is_seeded and not is_setting:
            shuffled += [name] * _has_several_values(array)
    # A model with nothing larger can only have its data in these.
    is_tiny = not (scaled or shuffled) and all(map(_may_be_setting, inputs.values()))
    mask = padding_mask(inputs)
    return TimingPlan(
        outputs=[value.name for value in model.graph.output],
        scaled=settings if is_tiny else scaled,
        shuffled=shuffled,
        unpadded=None if mask is None or mask.all() else mask.tolist(),
    )


def _may_be_setting(array: Array) -> bool:
    return array.ndim < 2 and array.size <= LONGEST_SETTING


def _has_several_values(array: Array) -> bool:
    return bool((array != array.flat[0]).any())


def _has_values(array: Array) -> bool:
    return array.dtype.kind != "U" and bool(array.any())
