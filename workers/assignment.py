"""What a suite is given to do, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ulpgate.config import Capability, Model, Target, TriageRule
from ulpgate.schema import CaseResult, Fingerprint
from workers.workspace import Workspace

Results = Iterator[tuple[Workspace, CaseResult]]
"""A suite yields exactly one result for each wanted case on each workspace, whatever goes wrong."""


@dataclass(frozen=True)
class Assignment:
    target: Target
    head: Workspace
    base: Workspace | None = None
    """Given when base must be run too: it has no result yet, or the suite is paired."""
    base_root: Path | None = None
    """Base's files, which are there even when base is not to be run."""
    policy_root: Path | None = None
    """The files at the tip of the target branch."""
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

    def trusted_file(self, path: str) -> Path:
        """The target branch's copy of a file that decides a result, or head's if it is new."""
        return self._first_copy(path, self.policy_root)

    def model_file(self, path: str) -> Path:
        """Relative, for each workspace's own copy, unless the target branch added it since base."""
        own = (root / path for root in (self.base_root, self.head.root) if root)
        if (
            self.policy_root
            and (self.policy_root / path).exists()
            and not any(map(Path.exists, own))
        ):
            return self.policy_root / path
        return Path(path)

    def reference_file(self, model: Model) -> Path:
        """The ONNX file whose answers count as right for a model in the repository."""
        if model.reference:
            return self.trusted_file(model.reference)
        assert model.path
        return self._first_copy(self.model_file(model.path), self.base_root)

    def _first_copy(self, path: str | Path, root: Path | None) -> Path:
        return root / path if root and (root / path).exists() else self.head.root / path
