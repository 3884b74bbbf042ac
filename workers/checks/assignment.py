"""What a suite is given to do, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ulpgate.config.sections import Capability, Target, TriageRule
from ulpgate.messages.coverage import LineCoverage
from ulpgate.messages.results import CaseResult, Fingerprint, Written
from workers.host.workspace import Workspace

Results = Iterator[tuple[Workspace, CaseResult]]
Output = CaseResult | LineCoverage | Written
"""Besides results, a command suite gives its coverage and says how its files were written."""


@dataclass(frozen=True)
class Assignment:
    target: Target
    head: Workspace
    base: Workspace | None = None
    """Given when base must be run too: it has no result yet, or the suite is paired."""
    base_root: Path | None = None
    """Base's files, even when base is not to be run. It is built if a model needs its build."""
    has_base_failed_to_build: bool = False
    policy_root: Path | None = None
    """The files at the tip of the target branch."""
    from_tip: tuple[str, ...] = ()
    """The paths of models that base and head both take from that tip."""
    repository: str = ""
    is_base_merged: bool = True
    """False for a stacked change, whose base must not set a limit."""
    fingerprint: Fingerprint = field(default_factory=Fingerprint)
    triage_rules: tuple[TriageRule, ...] = ()
    capabilities: tuple[Capability, ...] = ()
    only: frozenset[str] | None = None
    """The names of the cases to run, if not all."""
    announce: Callable[[str], None] = lambda _: None
    """Tells whoever is watching what is being done now."""

    @property
    def workspaces(self) -> tuple[Workspace, ...]:
        return (self.base, self.head) if self.base else (self.head,)

    def wants(self, case: str) -> bool:
        return self.only is None or case in self.only

    @property
    def roots(self) -> list[Path]:
        """The target branch's files, base's and head's."""
        return [root for root in (self.policy_root, self.base_root, self.head.root) if root]

    def policy_file(self, path: str | Path) -> Path:
        """The target branch's copy of a file that decides a result, else base's, else head's."""
        copies = (root / path for root in self.roots)
        return next(filter(Path.exists, copies), self.head.root / path)
