"""The form of a row of the operators' table."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


class Effort(Enum):
    """Which graphs a row gets."""

    FULL = auto()
    """Its options in pairs, and each type with each class of values."""
    MOVED = auto()
    """The same with few classes, for an operator that only moves values about."""
    PAIRS = auto()
    ONCE = auto()
    """Only its plainest graph, which is large."""


MOVED, PAIRS, ONCE = Effort.MOVED, Effort.PAIRS, Effort.ONCE


@dataclass(frozen=True)
class Tensor:
    """A seeded operand."""

    shape: tuple[int, ...]
    within: tuple[float, float] | None = None
    """The range of its values, if the operator needs one."""
    dtype: str | None = None
    """The default is the type being tried, or else the usual one that the schema allows."""


def t(*shape: int, within: tuple[float, float] | None = None, dtype: str | None = None) -> Tensor:
    return Tensor(shape, within, dtype)


class Row:
    """What to try on some operators. Each list holds the options of one factor, the plainest first.

    An option of `operands` gives the leading inputs, and may end with a dict of what must go with
    them. Any other factor is named after an attribute or an input, and is ignored by the versions
    that have neither. None leaves it out. `outputs` lists the optional outputs to ask for.
    """

    def __init__(
        self,
        operators: str,
        operands: Sequence[tuple[Any, ...]],
        *,
        since: int = 7,
        effort: Effort = Effort.FULL,
        **factors: Sequence[Any],
    ) -> None:
        self.operators = operators.split()
        self.operands = operands
        self.since = since
        """The oldest opset whose text says enough."""
        self.effort = effort
        self.factors = factors
