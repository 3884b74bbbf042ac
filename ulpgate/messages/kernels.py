"""Counts a list of kernels, `{operator: count}`, by what they do."""

from collections.abc import Collection, Mapping

# These only give a tensor a name or a shape, so they cost nothing.
VIEWS = ("Constant", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
# These cost a pass over a tensor, to change its type, layout or device. They say nothing of fusion.
COPIES = ("Cast", "MemcpyFromHost", "MemcpyToHost", "ReorderInput", "ReorderOutput", "Transpose")


def launched(kernels: Mapping[str, int]) -> int:
    return _count(kernels, but=VIEWS)


def computing(kernels: Mapping[str, int]) -> int:
    return _count(kernels, but=(*VIEWS, *COPIES))


def _count(kernels: Mapping[str, int], but: Collection[str]) -> int:
    return sum(count for operator, count in kernels.items() if count > 0 and operator not in but)
