"""Decides whether a target's work really ran on its device."""

from collections.abc import Mapping

from ulpgate.config.sections import Target
from workers.probe import fallback
from workers.probe.ort_profile import short_name


def asks_for_cpu(target: Target) -> bool:
    """Whether the target's provider is the CPU, however it is spelt."""
    return short_name(target.provider) == "cpu"


def fell_back(target: Target, placement: Mapping[str, int]) -> str | None:
    """Why this run says nothing about the target's device, if another provider did its work."""
    return fallback.fell_back(target.provider, placement)
