"""Reads an amount of memory, and finds the largest batch that fits in it."""

import re
from bisect import bisect_right

from ulpgate.errors import InputError
from workers.models.fit import Estimator

MAX_BATCH = 2**16
UNITS = {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("KMGT", start=1)
    for suffix, base in (("", 1024), ("I", 1024), ("IB", 1024), ("B", 1000))
} | {"B": 1}


def parse_memory(written: str) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *([A-Z]+)", written.strip().upper())
    if not (match and match[2] in UNITS and float(match[1])):
        raise InputError(f"{written!r} is not an amount of memory, such as 45GiB or 800MB")
    return int(float(match[1]) * UNITS[match[2]])


def largest_batch(estimator: Estimator, sequence: int, memory: int) -> int | None:
    """Zero if nothing fits. None if the model's batch size is fixed."""
    if estimator(1, sequence) == estimator(2, sequence):
        return None
    batches = range(1, MAX_BATCH + 1)
    return bisect_right(batches, memory, key=lambda batch: estimator(batch, sequence).total)
