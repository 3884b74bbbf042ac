"""Builds the commits that a job needs, and gives the suite its assignment."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from ulpgate.config.models import ModelSource
from ulpgate.errors import UlpgateError
from ulpgate.messages.results import BUILD, CaseResult, Fingerprint, Party
from ulpgate.planning import model_files
from ulpgate.planning.git import Repository
from ulpgate.planning.model_files import Commits
from ulpgate.planning.plans import Revision
from ulpgate.service.protocol import JobSpec
from workers.checks import numerics
from workers.checks.assignment import Assignment
from workers.host import cache, fingerprint
from workers.host.failures import NoSignalError, failed_process
from workers.host.workspace import Workspace
from workers.job import failed_builds
from workers.job.builds import Builder, BuildError
from workers.models.groups import expanded

ENVIRONMENT = "(environment)"
"""The case that says that head's set-up left no Python, where base's did."""
_MAKES_A_PYTHON = re.compile(r"(venv|virtualenv|conda|mamba)\b.*ULPGATE_ENV")

Side = Literal["base", "head"]
Failures = list[tuple[Side, CaseResult]]


class Preparation:
    def __init__(
        self,
        spec: JobSpec,
        repository: Repository,
        announce: Callable[[str], None],
        device: int | None,
    ) -> None:
        self.spec = spec
        self.repository = repository
        self.announce = announce
        self.device = device
        self.builder = Builder(repository, spec.repository, announce, _merged(spec))
        unbuilt = Fingerprint(hardware=fingerprint.hardware(device))
        self.fingerprints: dict[Side, Fingerprint] = {"base": unbuilt, "head": unbuilt}
        self.failures: Failures = []
        self._judged_by: list[Workspace] = []

    def assignment(self) -> Assignment | None:
        """None if head does not build. Base is then built too, to see whose fault that is."""
        spec, failures = self.spec, self.failures
        head = self._build("head", spec.head, failures)
        base = None
        if spec.base and (spec.run_base or head is None):
            base = self._build("base", spec.base, failures)
        if head is None:
            failures.reverse()  # The site needs base's failure before it judges head's.
            return None

        if self._has_lost_its_python(head, base):
            why = "the set-up left no bin/python, so ulpgate's own Python was tested"
            failures.append(("head", NoSignalError(why).result(ENVIRONMENT)))

        models = model_files.models_of(spec.settings)
        on_head = expanded(models, [head.root])
        files = [path for each in on_head for path in (each.path, *each.policy_files) if path]
        base_root = self._base_root(files, base, failures)
        has_policy_files = files or model_files.pattern_files(spec.settings)
        policy_root = self.builder.files(spec.policy_sha) if has_policy_files else None
        others = {base_root, policy_root} - {base and base.root}
        self._judged_by = [*filter(None, [base]), *map(Workspace, filter(None, others))]
        assignment = Assignment(
            target=spec.target,
            head=head,
            base=base,
            base_root=base_root,
            has_base_failed_to_build=any(side == "base" for side, _ in failures),
            policy_root=policy_root,
            from_tip=(*spec.from_tip, *self._outdated_in_groups(models, policy_root)),
            repository=spec.repository,
            is_base_merged=spec.is_base_merged,
            fingerprint=self.fingerprints["head"],
            triage_rules=spec.triage,
            capabilities=spec.capabilities,
            only=None if spec.only is None else frozenset(spec.only),
            announce=self.announce,
        )
        if spec.settings.traits.has_checks and base is None:
            self._learn_arithmetic(assignment)
        return assignment

    def require_unaltered(self) -> None:
        if any(each.altered() for each in self._judged_by):
            raise UlpgateError("base's or the target branch's files were altered while the job ran")

    def _base_root(
        self, files: list[str], base: Workspace | None, failures: Failures
    ) -> Path | None:
        """Where base's models are: in its build if git does not track them, else in its files."""
        spec = self.spec
        if not (files and spec.base):
            return None
        tracking = (spec.head.sha, spec.base.sha, spec.policy_sha)
        if not all(any(self.repository.identity(sha, path) for sha in tracking) for path in files):
            base = base if spec.run_base else self._build("base", spec.base, failures)
            if base:
                return base.root
        return self.builder.files(spec.base.sha)

    def _outdated_in_groups(self, models: Sequence[ModelSource], tip: Path | None) -> list[str]:
        """Models to be taken from the tip. The plan names the others, but cannot list these."""
        spec = self.spec
        commits = Commits(
            self.repository, spec.head.sha, spec.base.sha if spec.base else None, spec.policy_sha
        )
        members = expanded([model for model in models if model.is_group], [tip]) if tip else []
        return [each.path for each in members if each.path and commits.is_outdated(each)]

    def _has_lost_its_python(self, head: Workspace, base: Workspace | None) -> bool:
        """Whether base's set-up gives a Python and head's does not, so ulpgate's own is tested."""
        spec = self.spec
        is_suspect = head.python == sys.executable and head.environment.setup
        if not (is_suspect and spec.base) or spec.head.sha == spec.policy_sha:
            return False
        try:
            base = base or self._built("base", spec.base)
        except BuildError as error:
            base = error.workspace  # It may have made its Python, or been about to.
            if error.step == "set-up" and _MAKES_A_PYTHON.search(base.environment.setup):
                return True
        return base.python != sys.executable

    def _learn_arithmetic(self, assignment: Assignment) -> None:
        """Measure how the target sums fp16. That can widen limits, so only merged code is used."""
        spec, head = self.spec, assignment.head
        if not numerics.is_known(assignment):
            if spec.head.sha == spec.policy_sha and (spec.is_base_merged or not spec.base):
                numerics.learn(head, assignment)
            elif spec.base and spec.is_base_merged and (base := self._build("base", spec.base, [])):
                numerics.learn(base, assignment)

    def _build(self, side: Side, revision: Revision, failures: Failures) -> Workspace | None:
        try:
            workspace = self._built(side, revision)
        except BuildError as error:
            failures.append((side, self._failure(side, error)))
            return None
        on_device = {} if self.device is None else fingerprint.device_variables(self.device)
        # The job holds the lock of one GPU, so a target cannot move it to another.
        of_target = tuple(it for it in self.spec.target.env.items() if it[0] not in on_device)
        workspace = replace(workspace, extra=tuple(on_device.items()), target_env=of_target)
        self.fingerprints[side] = self.fingerprints[side].model_copy(
            update={"software": fingerprint.software(workspace)}
        )
        return workspace

    def _built(self, side: Side, revision: Revision) -> Workspace:
        def is_lasting(error: BuildError) -> bool:
            if side == "base" and error.step == "set-up":  # It once worked, so suspect the machine.
                return False
            cause = self._failure(side, error).cause
            return bool(cause and cause.party is Party.SETUP and not cause.transient)

        with failed_builds.tried_once(revision, self.spec.request, is_lasting):
            return self.builder.build(revision)

    def _failure(self, side: Side, error: BuildError) -> CaseResult:
        party = Party.SETUP if self._is_own_fault(side, error) else Party.RUNNER
        return failed_process(BUILD, error.finished, self.spec.triage, party)

    def _is_own_fault(self, side: Side, error: BuildError) -> bool:
        """False if the disk is full, or a set-up failed that the change did not touch."""
        if cache.is_disk_full():
            return False
        head, base, key = self.spec.head, self.spec.base, self.builder.setup_key
        if side == "base" or error.step == "build" or not (base and head.environment.key):
            return True
        return key(head) != key(base)


def _merged(spec: JobSpec) -> set[str]:
    """The job's commits that are on a tracked branch."""
    if spec.base and not spec.is_base_merged:
        return set()
    return {spec.policy_sha, *([spec.base.sha] if spec.base else [])}
