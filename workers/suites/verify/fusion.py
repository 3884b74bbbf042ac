"""Tells from the kernels that ran whether a reduce fused, and holds that to the table."""

import re

from ulpgate.config.capabilities import quote
from ulpgate.config.sections import Capability
from ulpgate.messages.base import digest
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.results import Category, Cause

REDUCES = re.compile("reduc|pool", re.IGNORECASE)
MULTIPLIES = re.compile("matmul|gemm|dot|conv(?!ert)", re.IGNORECASE)


def against_table(evidence: Evidence, dtype: str, row: Capability) -> Cause | None:
    """The cause of a failure, if the reported fusion contradicts the capability table."""
    if evidence.fused is None:
        return None
    # A bias that joined its gemm is a fusion, but not of the reduce.
    reduces = [name for name in evidence.kernels if REDUCES.search(name)]
    fused = all(map(MULTIPLIES.search, reduces)) if reduces else evidence.fused
    if fused == row.supported:
        return None
    happened, rule = ("fused", "forbids") if fused else ("did not fuse", "expects")
    return Cause(
        category=Category.UNSUPPORTED,
        line=f"The {dtype} reduce {happened}, but the table {rule} it: {quote(row)}",
        signature=digest(["reduce fusion", fused]),
    )
