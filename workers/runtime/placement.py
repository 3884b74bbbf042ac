"""Decides whether a target's work really ran on its device."""

from collections.abc import Mapping

from ulpgate.config.sections import Target
from workers.probe.ort_profile import SHAPES, short_name

# These speed up some operators on the CPU, and are meant to leave it the rest.
CPU_LIBRARIES = ("dnnl", "xnnpack", "acl")


def asks_for_cpu(target: Target) -> bool:
    """Whether the target's provider is the CPU, however it is spelt."""
    return short_name(target.provider) == "cpu"


def fell_back(target: Target, placement: Mapping[str, int]) -> str | None:
    """Why this run says nothing about the target's device, if the CPU did its work."""
    if asks_for_cpu(target):
        return None
    provider = short_name(target.provider)
    total = sum(placement.values())
    on_cpu = sum(count for place, count in placement.items() if short_name(place) == "cpu")
    if total and total == on_cpu + placement.get(SHAPES, 0):
        return f"fell back to the CPU: no node ran on {provider}"
    if on_cpu and provider not in CPU_LIBRARIES:
        return f"fell back to the CPU: {on_cpu} of {total} nodes computed there, not on {provider}"
    return None
