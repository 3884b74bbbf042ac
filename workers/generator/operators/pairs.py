"""Chooses few combinations of options, in which every two options meet (pairwise testing)."""

from collections.abc import Callable, Sequence
from itertools import combinations, product

from numpy.random import Generator

Combination = tuple[int, ...]
"""An option's number for each factor."""
_Pair = tuple[tuple[int, int], tuple[int, int]]

TRIES = 3


def cover(
    sizes: Sequence[int], random: Generator, accept: Callable[[Combination], bool]
) -> list[Combination]:
    """Offer combinations until each pair is in an accepted one, or has been refused a few times.

    `sizes` has each factor's count of options. Option 0 is the plainest, and a pair's last try has
    it in every other factor.
    """
    padded = [*sizes, 1]  # So that a lone factor has pairs too.
    options = [[(factor, n) for n in range(size)] for factor, size in enumerate(padded)]
    pairs = [pair for a, b in combinations(options, 2) for pair in product(a, b)]
    wanted, accepted, offered = set(pairs), [], set()
    for number in random.permutation(len(pairs)):
        for attempt in range(1, TRIES + 1):
            if pairs[number] not in wanted:
                break
            chosen = dict(pairs[number])
            for factor in map(int, random.permutation(len(padded))):
                if factor not in chosen:
                    candidates = [0] if attempt == TRIES else random.permutation(padded[factor])
                    chosen[factor] = _best(factor, list(map(int, candidates)), chosen, wanted)
            combination = tuple(chosen[factor] for factor in range(len(sizes)))
            if combination not in offered and accept(combination):
                accepted.append(combination)
                wanted -= set(combinations(sorted(chosen.items()), 2))
            offered.add(combination)
        wanted.discard(pairs[number])
    return accepted


def _best(factor: int, options: list[int], chosen: dict[int, int], wanted: set[_Pair]) -> int:
    def gain(option: int) -> int:
        new = (factor, option)
        return sum((min(new, old), max(new, old)) in wanted for old in chosen.items())

    return max(options, key=gain)
