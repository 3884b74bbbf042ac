"""What `ulpgate compare` found, for a person or a program."""

import uuid
from collections.abc import Iterator
from typing import Any

from rich.table import Table
from rich.text import Text

from ulpgate import paths
from ulpgate.cli.console import MAX_ROWS, Exit, cell, output, print_json, printable
from ulpgate.config.sections import VerifySuite
from ulpgate.judge.attempts import evidence_of
from ulpgate.judge.baseline import Baseline
from ulpgate.judge.suite import SuiteResults
from ulpgate.judge.verdicts import judge
from ulpgate.messages.evidence import OutputDiff, worst_of_each
from ulpgate.messages.located import Located
from ulpgate.messages.results import CaseResult, Outcome
from ulpgate.messages.verdict import State, Verdict
from workers.job import report

_FIGURES = {"name", "inputs", "passed", "budget_used", "rms_error", "max_error"}
_EXITS = {State.PASSED: Exit.PASSED, State.BLOCKED: Exit.FAILED}


class CompareReport:
    def __init__(self, head: CaseResult, base: CaseResult | None) -> None:
        self.head, self.base, self.located = head, base, Located()
        self.verdict = _judged(head, base) if base else None
        self.files: dict[str, str | None] = {"log": None, "bundle": None}
        self._folder = paths.cache() / "reports" / uuid.uuid4().hex[:12]

    @property
    def exit_code(self) -> Exit:
        """Beside another environment, a failure that both have does not count."""
        if self.verdict:
            return _EXITS.get(self.verdict.state, Exit.UNDECIDED)
        return Exit.PASSED if self.head.outcome is Outcome.PASSED else Exit.FAILED

    @property
    def needs_locating(self) -> bool:
        return self.head.outcome.is_failure or self.exit_code is Exit.FAILED

    def add(self, located: Located, bundle: bytes) -> None:
        self.located = located
        for key, suffix, content in (
            ("log", "log", self.head.log.encode()),
            ("bundle", "zip", bundle),
        ):
            if content:
                self.files[key] = report.write(self._folder, self.head.case, suffix, content)

    def show(self, as_json: bool) -> Exit:
        if as_json:
            print_json(self._record())
            return self.exit_code
        if evidence_of(self.head).outputs:
            output.print(self._table(), "")
        for line in self._lines():
            output.print(line, soft_wrap=True)
        return self.exit_code

    def _record(self) -> dict[str, Any]:
        evidence = evidence_of(self.head)
        return {
            **_of_side(self.head),
            "first_divergence": self.located.node,
            "overflows": [each.model_dump() for each in evidence.overflows],
            "to_keep_in_fp32": evidence.to_keep_in_fp32,
            "notes": [*evidence.notes, *self.located.notes],
            **self.files,
            "base": self.base and _of_side(self.base),
            "state": self.verdict and self.verdict.state,
            "findings": [each.public() for each in self.verdict.findings] if self.verdict else [],
        }

    def _lines(self) -> Iterator[Text]:
        head, located, diffs = self.head, self.located, _worst(self.head)
        style = "bold green" if head.outcome is Outcome.PASSED else "bold red"
        yield Text.assemble((head.outcome, style), " ", printable(head.case))
        if head.cause:
            yield cell(head.cause.summary)
        if self.base and self.verdict:
            kinds = ", ".join(f"{it.kind}: {it.summary}" for it in self.verdict.findings)
            yield cell(
                f"In --base-python: {self.base.outcome}. Beside that: {kinds or 'no change'}"
            )
        if located.node:
            what = "First wrong node" if diffs else "Fails at node"
            node = (printable(located.node), "bold")
            yield Text.assemble(f"{what}: ", node, printable(f" ({located.operator})"))
        if located.timed_out:
            yield Text("The search ran out of time, so an earlier node may be at fault.")
        failing = [diff for diff in diffs if not diff.passed]
        if all(diff.would_pass for diff in failing):
            yield from (cell(f"{it.name} would pass with {it.would_pass}") for it in failing)
        yield from (cell(f"{key.title()}: {path}") for key, path in self.files.items() if path)
        rules = dict.fromkeys(f"Limit: {diff.rule}" for diff in diffs)
        for note in (*rules, *evidence_of(head).notes, *located.notes):
            yield Text(printable(note), style="dim")

    def _table(self) -> Table:
        table = Table("output", box=None, pad_edge=False)
        headings = ["on base"] * bool(self.base) + ["budget used", "RMS error", "max error"]
        for heading in headings:
            table.add_column(heading, justify="right", no_wrap=True)
        on_base = {it.label: it for it in evidence_of(self.base).outputs} if self.base else {}
        for diff in sorted(_worst(self.head), key=lambda diff: diff.passed)[:MAX_ROWS]:
            before = _numbers(on_base.get(diff.label))[:1] if self.base else []
            cells = map(cell, [diff.label, *before, *_numbers(diff)])
            table.add_row(*cells, style=None if diff.passed else "red")
        return table


def _judged(head: CaseResult, base: CaseResult) -> Verdict:
    # Each side counts as run twice, since there will be no second run to confirm a crash.
    before = Baseline({base.case: [base, base]})
    attempts = {head.case: [head, head]}
    return judge([SuiteResults("compare", "", VerifySuite(), head=attempts, base=before)])


def _worst(result: CaseResult) -> list[OutputDiff]:
    return worst_of_each(evidence_of(result).outputs)


def _of_side(result: CaseResult) -> dict[str, Any]:
    return {
        "outcome": result.outcome,
        "cause": result.cause.summary if result.cause else None,
        "outputs": [diff.model_dump(include=_FIGURES) for diff in _worst(result)],
    }


def _numbers(diff: OutputDiff | None) -> list[str]:
    if diff is None or diff.problem:
        return ["-"] * 3
    return [f"{diff.budget_used:.3g}", f"{diff.rms_error:.2e}", f"{diff.max_error:.2e}"]
