"""The kinds of suite, each a row of traits. Other code asks for a trait, never for a kind."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    is_uploaded: bool = False
    """The project's own CI runs it, so ulpgate can run neither base nor head."""
    is_reported: bool = False
    """Another program writes its results. Its cases may differ from commit to commit, and its
    metrics are judged by their history."""
    is_paired: bool = False
    """Base and head are timed side by side, so base's results are never reused."""
    has_checks: bool = False
    """Its cases compare a graph's outputs with the right ones, so a failure can be located."""
    checks_models: bool = False
    """Its cases are whole models, few enough for the comment to list their errors."""
    has_families: bool = False
    """Its cases are thousands of small graphs, grouped by the operator or pattern they test."""
    counts_kernels: bool = False
    """Its graphs are the same on both sides and made to be fused, so a kernel more is a loss."""
    has_trends: bool = True
    """Its metrics are worth a chart on a pull request's page."""


TRAITS = {
    "accuracy": Traits(has_checks=True, checks_models=True),
    "quality": Traits(has_checks=True),
    "decode": Traits(is_paired=True, has_checks=True),
    "verify": Traits(has_checks=True, counts_kernels=True, has_trends=False),
    "generated": Traits(has_checks=True, has_families=True, has_trends=False),
    "conformance": Traits(has_checks=True, has_families=True, has_trends=False),
    "performance": Traits(is_paired=True),
    "command": Traits(is_reported=True),
    "upload": Traits(is_reported=True, is_uploaded=True),
}


class OfAKind:
    """Gives a record that has a suite's `kind` that kind's traits."""

    @property
    def traits(self) -> Traits:
        return TRAITS[vars(self)["kind"]]
