"""Carries out one job: runs its suite on the built commits, or locates the failures of one."""

import base64
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from ulpgate.config.sections import CommandSuite
from ulpgate.messages.results import CaseResult, Party
from ulpgate.planning.git import Repository
from ulpgate.service.protocol import Diagnosis, JobSpec, ResultChunk
from workers.checks.assignment import Output
from workers.checks.checker import Checker
from workers.diagnose import locate
from workers.host import cache
from workers.host.failures import NoSignalError
from workers.host.sandbox.rules import Sandbox
from workers.job.chunking import chunks
from workers.job.preparation import Preparation, Side
from workers.suites.registry import ChecksModule, module_for


class Execution:
    def __init__(
        self,
        spec: JobSpec,
        repository: Repository,
        announce: Callable[[str], None],
        device: int | None = None,
    ) -> None:
        self.spec = spec
        self._suite = module_for(spec.settings)
        self._preparation = Preparation(spec, repository, announce, device)

    def test(self) -> Iterator[ResultChunk]:
        with self._checkout_lock():
            for chunk in chunks(self._outputs(), self._preparation.fingerprints):
                if chunk.side == "base" and any(it.outcome.is_failure for it in chunk.results):
                    self._preparation.require_unaltered()
                yield chunk
            self._preparation.require_unaltered()

    def locate(self) -> Iterator[Diagnosis]:
        with self._checkout_lock():
            yield from self._diagnoses()

    def _checkout_lock(self) -> AbstractContextManager[None]:
        """In a sandbox, no job reads head's checkout while a command could put a link in it."""
        if not Sandbox.current:
            return nullcontext()
        is_command = isinstance(self.spec.settings, CommandSuite)
        return cache.checkout_lock(self.spec.head.sha, is_exclusive=is_command)

    def _diagnoses(self) -> Iterator[Diagnosis]:
        assert isinstance(self._suite, ChecksModule)
        if (assignment := self._preparation.assignment()) is None:
            return
        for check in self._suite.checks(self.spec.settings, assignment):
            assignment.announce(f"locating {check.name}")
            with Checker(assignment.head, assignment) as on_head:
                failure = on_head.run(check)
            located, bundle = locate(check, assignment, failure)
            yield Diagnosis(case=check.name, located=located, bundle=base64.b64encode(bundle))

    def _outputs(self) -> Iterator[tuple[Side, Output]]:
        assignment = self._preparation.assignment()
        yield from self._preparation.failures
        if assignment is None:
            return

        failed, began = set(), time.time()
        for workspace, output in self._suite.run(self.spec.settings, assignment):
            is_head = workspace is assignment.head
            if isinstance(output, CaseResult) and output.outcome.is_failure:
                if damage := workspace.damage():
                    output = NoSignalError(damage, Party.RUNNER, output.log).result(output.case)
                elif is_head:
                    failed.add(output.case)
            yield "head" if is_head else "base", output

        if flaky := frozenset(failed.intersection(self.spec.retry)):
            retry = replace(assignment, base=None, only=flaky)
            for _, output in self._suite.run(self.spec.settings, retry):
                if isinstance(output, CaseResult) and output.case in flaky:
                    yield "head", output
        if failed:
            self._preparation.builder.forget_if_altered(assignment.head, began)
