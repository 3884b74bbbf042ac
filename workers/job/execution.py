"""Carries out one job: builds both sides, runs the suite, and gives its results in batches."""

import base64
import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Literal

from ulpgate.messages.coverage import LineCoverage
from ulpgate.messages.results import BUILD, CaseResult, Fingerprint, Party, Written
from ulpgate.planning import model_files
from ulpgate.planning.git import Repository
from ulpgate.planning.plans import Revision
from ulpgate.service.protocol import Diagnosis, JobSpec, ResultBatch
from workers.checks import numerics
from workers.checks.assignment import Assignment
from workers.checks.checking import Checker
from workers.diagnose import locate
from workers.host import fingerprint
from workers.host.failures import NoSignalError, failed_process
from workers.host.workspace import Workspace
from workers.job.builds import Builder, BuildError
from workers.suites import accuracy, command, performance, verify

BATCH_SECONDS = 1
BATCH_RESULTS = 1000
BATCH_LOG_CHARACTERS = 8 * 2**20

ENVIRONMENT = "(environment)"
"""The case that says that head's set-up left no Python, where base's did."""
_MAKES_A_PYTHON = re.compile(r"(venv|virtualenv|conda|mamba)\b.*ULPGATE_ENV")

SUITES: dict[str, ModuleType] = {
    "accuracy": accuracy,
    "verify": verify,
    "performance": performance,
    "command": command,
}

Side = Literal["base", "head"]
Report = tuple[Side, CaseResult | LineCoverage | Written]


@dataclass
class Execution:
    spec: JobSpec
    repository: Repository
    announce: Callable[[str], None]
    device: int | None = None

    def __post_init__(self) -> None:
        self._builder = Builder(self.repository, self.spec.repository, self.announce)
        self._suite = SUITES[self.spec.settings.kind]
        unbuilt = Fingerprint(hardware=fingerprint.hardware(self.device))
        self._fingerprints: dict[Side, Fingerprint] = {"base": unbuilt, "head": unbuilt}

    def test(self) -> Iterator[ResultBatch]:
        attempts = Counter[tuple[Side, str]]()
        waiting: defaultdict[tuple[Side, int], list[CaseResult]] = defaultdict(list)
        due, logged = 0.0, 0
        for side, report in self._reports():
            if isinstance(report, LineCoverage):
                yield ResultBatch(side=side, fingerprint=self._fingerprints[side], coverage=report)
                continue
            if isinstance(report, Written):
                yield ResultBatch(side=side, fingerprint=self._fingerprints[side], written=report)
                continue
            attempts[side, report.case] += 1
            results = waiting[side, attempts[side, report.case]]
            results.append(report)
            logged += len(report.log)
            is_full = len(results) >= BATCH_RESULTS or logged > BATCH_LOG_CHARACTERS
            if is_full or time.monotonic() > due:
                yield from self._drain(waiting)
                due, logged = time.monotonic() + BATCH_SECONDS, 0
        yield from self._drain(waiting)

    def locate(self) -> Iterator[Diagnosis]:
        assignment, _ = self._prepare()
        if assignment is None:
            return
        for check in self._suite.checks(self.spec.settings, assignment):
            self.announce(f"locating {check.name}")
            with Checker(assignment.head, assignment) as on_head:
                failure = on_head.run(check)
            located, bundle = locate(check, assignment, failure)
            yield Diagnosis(case=check.name, located=located, bundle=base64.b64encode(bundle))

    def _drain(self, waiting: dict[tuple[Side, int], list[CaseResult]]) -> Iterator[ResultBatch]:
        for side, attempt in sorted(waiting):
            results = tuple(waiting.pop((side, attempt)))
            yield ResultBatch(
                side=side, attempt=attempt, fingerprint=self._fingerprints[side], results=results
            )

    def _reports(self) -> Iterator[Report]:
        assignment, failures = self._prepare()
        yield from failures
        if assignment is None:
            return

        failed, began = set(), time.time()
        for workspace, report in self._suite.run(self.spec.settings, assignment):
            is_head = workspace is assignment.head
            if isinstance(report, CaseResult) and report.outcome.is_failure:
                if damage := workspace.damage():
                    report = NoSignalError(damage, Party.RUNNER, report.log).result(report.case)
                elif is_head:
                    failed.add(report.case)
            yield "head" if is_head else "base", report

        if again := frozenset(failed.intersection(self.spec.retry)):
            retry = replace(assignment, base=None, only=again)
            for _, report in self._suite.run(self.spec.settings, retry):
                if isinstance(report, CaseResult) and report.case in again:
                    yield "head", report
        if failed:
            self._builder.forget_if_altered(assignment.head, began)

    def _prepare(self) -> tuple[Assignment | None, list[Report]]:
        """No assignment if head does not build. Base is then built to see whose fault it is."""
        spec, failures = self.spec, list[Report]()
        head = self._build("head", spec.head, failures)
        base = None
        if spec.base and (spec.run_base or head is None):
            base = self._build("base", spec.base, failures)
        if head is None:
            return None, failures[::-1]

        if self._has_lost_its_python(head, base):
            why = "the set-up left no bin/python, so ulpgate's own Python was tested"
            failures.append(("head", NoSignalError(why).result(ENVIRONMENT)))

        models = model_files.models_of(spec.settings)
        files = [
            path for each in models for path in (each.path, each.reference, each.inputs) if path
        ]
        assignment = Assignment(
            target=spec.target,
            head=head,
            base=base,
            base_root=self._base_root(files, base, failures),
            policy_root=self._builder.files(spec.policy_sha) if files else None,
            from_tip=spec.from_tip,
            repository=spec.repository,
            is_base_merged=spec.is_base_merged,
            fingerprint=self._fingerprints["head"],
            triage_rules=spec.triage,
            capabilities=spec.capabilities,
            only=None if spec.only is None else frozenset(spec.only),
            announce=self.announce,
        )
        if spec.settings.traits.has_checks and base is None:
            self._learn_arithmetic(assignment)
        return assignment, failures

    def _base_root(
        self, files: list[str], base: Workspace | None, failures: list[Report]
    ) -> Path | None:
        """A file that git does not track is written by the build. Head's must not judge itself."""
        spec = self.spec
        if not (files and spec.base):
            return None
        tracking = (spec.head.sha, spec.base.sha, spec.policy_sha)
        if not all(any(self.repository.identity(sha, path) for sha in tracking) for path in files):
            base = base if spec.run_base else self._build("base", spec.base, failures)
            if base:
                return base.root
        return self._builder.files(spec.base.sha)

    def _has_lost_its_python(self, head: Workspace, base: Workspace | None) -> bool:
        """A set-up that never gave a Python is the project's choice. One that stops is a fault."""
        spec = self.spec
        is_suspect = head.python == sys.executable and head.environment.setup
        if not (is_suspect and spec.base) or spec.head.sha == spec.policy_sha:
            return False
        try:
            base = base or self._builder.build(spec.base)
        except BuildError as error:
            base = error.workspace  # It may have made its Python, or been about to.
            if error.step == "set-up" and _MAKES_A_PYTHON.search(base.environment.setup):
                return True
        return base.python != sys.executable

    def _learn_arithmetic(self, assignment: Assignment) -> None:
        """It widens the limits, so it is measured only on code that has been merged."""
        spec, head = self.spec, assignment.head
        if not numerics.is_known(assignment):
            if spec.head.sha == spec.policy_sha and (spec.is_base_merged or not spec.base):
                numerics.learn(head, assignment)
            elif spec.base and spec.is_base_merged and (base := self._build("base", spec.base, [])):
                numerics.learn(base, assignment)

    def _build(self, side: Side, revision: Revision, failures: list[Report]) -> Workspace | None:
        try:
            workspace = self._builder.build(revision)
        except BuildError as error:
            party = Party.SETUP if self._is_own_fault(side, error) else Party.RUNNER
            failures.append((side, failed_process(BUILD, error.finished, self.spec.triage, party)))
            return None
        if self.device is not None:
            variables = fingerprint.device_variables(self.device)
            workspace = replace(workspace, extra=tuple(variables.items()))
        self._fingerprints[side] = self._fingerprints[side].model_copy(
            update={"software": fingerprint.software(workspace)}
        )
        return workspace

    def _is_own_fault(self, side: Side, error: BuildError) -> bool:
        """A set-up that the change did not touch has failed for the network or the machine."""
        head, base, key = self.spec.head, self.spec.base, self._builder.setup_key
        if side == "base" or error.step == "build" or not (base and head.environment.key):
            return True
        return key(head) != key(base)
