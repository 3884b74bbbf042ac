"""What a suite is given to do, and what it gives back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ulpgate.config.sections import Capability, Model, Target, TriageRule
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

    def policy_file(self, path: str) -> Path:
        """The target branch's copy of a file that decides a result, else base's, else head's."""
        return self._first_copy(path, self.policy_root, self.base_root)

    def model_file(self, path: str) -> Path:
        """A relative path if each side runs its own copy, or else the target branch's file."""
        own = (root / path for root in (self.base_root, self.head.root) if root)
        if (
            self.policy_root
            and (self.policy_root / path).exists()
            and (path in self.from_tip or not any(map(Path.exists, own)))
        ):
            return self.policy_root / path
        return Path(path)

    def reference_file(self, model: Model) -> Path:
        """The ONNX file whose answers count as right for a model in the repository."""
        assert model.path
        if model.reference and self._is_built_by_base(model.path):
            # Both sides would miss a newer reference, and base would then excuse any fault.
            return self._first_copy(model.reference, self.base_root, self.policy_root)
        if model.reference:
            return self.policy_file(model.reference)
        return self._first_copy(self.model_file(model.path), self.base_root)

    def _is_built_by_base(self, path: str) -> bool:
        tip, base = self.policy_root, self.base_root
        return bool(tip and base and (base / path).exists() and not (tip / path).exists())

    def _first_copy(self, path: str | Path, *roots: Path | None) -> Path:
        copies = (root / path for root in roots if root)
        return next(filter(Path.exists, copies), self.head.root / path)
