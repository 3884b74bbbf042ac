"""Compares two models' scores on the same examples, one example at a time.

Most examples get the same score from both, so their differences vary far less than the scores do.
Scores of right or wrong get McNemar's exact test. Any others get a paired t-test.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, ndtri, stdtr

SIGNIFICANCE = 2**-7
"""The share of harmless changes that may block. Seven examples lost and none gained reach it."""
POWER = 0.8
FEWEST_LOST = 7


@dataclass(frozen=True)
class PairedScores:
    examples: int
    before: float
    after: float
    """The mean scores."""
    loss: float
    """Their difference, which is negative for a gain."""
    lost: int
    gained: int
    """How many examples got a worse score, and a better one."""
    p_value: float
    """The chance of so large a loss, if the change were as likely to help as to harm."""
    detectable: float
    """The smallest loss that these examples would show four times in five."""

    @property
    def is_significant(self) -> bool:
        return self.p_value <= SIGNIFICANCE


def compare(before: ArrayLike, after: ArrayLike, lower_is_better: bool = False) -> PairedScores:
    old, new = np.asarray(before, np.float64), np.asarray(after, np.float64)
    losses = new - old if lower_is_better else old - new
    count, lost, gained = len(losses), int((losses > 0).sum()), int((losses < 0).sum())
    loss = float(losses.mean())
    standard_error = float(losses.std(ddof=1)) / math.sqrt(count) if count > 1 else 0.0
    detectable = float(ndtri(1 - SIGNIFICANCE) + ndtri(POWER)) * standard_error

    if np.isin([old, new], (0, 1)).all():
        p_value = float(bdtr(gained, lost + gained, 0.5)) if lost else 1.0
        detectable = min(max(detectable, FEWEST_LOST / count), 1.0)
    elif standard_error:
        p_value = float(stdtr(count - 1, -loss / standard_error))
    else:
        p_value = 0.0 if loss > 0 and count > 1 else 1.0
    means = float(old.mean()), float(new.mean())
    return PairedScores(count, *means, loss, lost, gained, p_value, detectable)
