"""Tells from where a model's nodes ran whether another provider did a device's work."""

from collections.abc import Mapping

from .ort_profile import SHAPES, short_name

# These speed up some operators on the CPU, and are meant to leave it the rest.
CPU_LIBRARIES = ("dnnl", "xnnpack", "acl")
# ONNX Runtime's names for GPUs. An adapter's own word for a place may mean any provider.
GPU_PROVIDERS = ("cuda", "tensorrt", "nvtensorrtrtx", "rocm", "migraphx", "dml", "webgpu")


def fell_back(provider: str, placement: Mapping[str, int]) -> str | None:
    """Why this run says nothing about the provider, if it does not."""
    provider = short_name(provider)
    if provider == "cpu":
        return None
    total = sum(placement.values())
    on_cpu = sum(count for place, count in placement.items() if short_name(place) == "cpu")
    if total and total == on_cpu + placement.get(SHAPES, 0):
        return f"fell back to the CPU: no node ran on {provider}"
    used = {short_name(place) for place, count in placement.items() if count and place != SHAPES}
    others = sorted(used - {"cpu"})
    if others and provider not in used and {provider, *others}.issubset(GPU_PROVIDERS):
        return f"fell back to {' and '.join(others)}: no node ran on {provider}"
    if on_cpu and provider not in CPU_LIBRARIES:
        return f"fell back to the CPU: {on_cpu} of {total} nodes computed there, not on {provider}"
    return None
