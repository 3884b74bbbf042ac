"""The one comment on a pull request: may it merge, and if not, what broke and where."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dashboard.forges.markdown import block, code, prose
from dashboard.forges.outbox import comment_tables
from dashboard.gate import reproduce, verdicts
from dashboard.gate.baseline import UNKNOWN_BASE
from dashboard.jobs.models import Job, Trial
from dashboard.projects import links
from dashboard.results import diagnoses
from dashboard.results.diagnoses import StoredDiagnosis
from dashboard.results.reading import CaseOnTarget
from ulpgate import wording
from ulpgate.config.sections import FILE_NAME
from ulpgate.judge import deltas
from ulpgate.judge.verdicts import waivable_waits
from ulpgate.messages.coverage import CoverageSummary
from ulpgate.messages.verdict import Finding, Kind, Progress, State, Verdict
from ulpgate.planning.plans import DEFAULT_TARGET
from ulpgate.wording import count, listing

MAX_BYTES = 60_000
"""Within GitHub's 65,536 characters, however they are counted. The others allow more."""

LINES_PER_CAUSE = 10

_HEADINGS = {
    State.BLOCKED: "❌ Blocked",
    State.PENDING: "⏳ Pending",
    State.UNDECIDED: "⚠️ Undecided, so it cannot merge yet",
    State.PASSED: "✅ Passed",
}
_ASIDES = {
    "Better": (Kind.FIXED, Kind.FASTER),
    "Perhaps slower, not confirmed": (Kind.SUSPECT,),
    "Fails on base too, or is flaky": (Kind.EXISTING, Kind.FLAKY),
    "Removed": (Kind.MISSING,),
}
"""The findings that do not hold the merge. Each row becomes one line of the comment."""


def marker(name: str) -> str:
    return f"<!-- ulpgate {name} -->"


def has_news(trial: Trial, verdict: Verdict) -> bool:
    """Whether a first comment is worth posting: the verdict is decided, or a person must act."""
    is_held = any(finding.holds for finding in verdict.findings)
    # A new suite beside a missing one may be a rename, which only a person can resolve.
    is_new = any(
        each.traits.is_uploaded and each.baseline == UNKNOWN_BASE for each in verdict.suites
    )
    may_be_renamed = is_new and bool(waivable_waits(verdict))
    needs_a_person = is_held or may_be_renamed or _awaits_approval(trial)
    return verdict.state is not State.PENDING or needs_a_person


def render(trial: Trial, verdict: Verdict) -> str:
    """The comment's Markdown, in as much detail as fits in `MAX_BYTES`."""
    firsts = {each.group: each.place for each in reversed(verdict.findings) if each.holds}
    diagnosed = diagnoses.latest(verdicts.head_runs(trial, firsts.values()))
    drafts = (_Draft(trial, verdict, diagnosed, detail).text() for detail in (5, 2, 1))
    brief = _Draft(trial, verdict, diagnosed, 0)
    fitting = (text for text in drafts if len(text.encode()) <= MAX_BYTES)
    return next(fitting, f"{brief.opening()}\n\n{brief.footer()}")


def _awaits_approval(trial: Trial) -> bool:
    return trial.needs_approval and trial.jobs.filter(status=Job.Status.HELD).exists()


@dataclass(frozen=True)
class _Draft:
    trial: Trial
    verdict: Verdict
    diagnosed: Mapping[CaseOnTarget, StoredDiagnosis]
    detail: int
    """How many causes are spelt out. Lists and tables are in proportion."""

    def text(self) -> str:
        holding = [each for each in self.verdict.findings if each.holds]
        notes = "\n".join(f"- {note}" for note in self.notes())
        if sections := [*self.approval(), *self.causes(holding), *self.tables(), *self.advice()]:
            parts = [self.opening(), *sections, notes]
        else:
            parts = [f"{self.opening()}\n{notes}".rstrip()]
        parts += [*self.policy(), self.commands(holding), self.footer()]
        return "\n\n".join(filter(None, parts))

    def opening(self) -> str:
        heading, reason = _HEADINGS[self.verdict.state], prose(self.verdict.reason)
        # A reason always opens with ulpgate's own words, so it may start a line.
        return f"{marker(self.trial.project.slug)}\n### {heading}\n{reason}"

    def approval(self) -> Iterator[str]:
        if _awaits_approval(self.trial):
            yield (
                "This code is from a fork, and nothing runs until someone with write access has "
                f"read it and comments `/ulpgate approve {self.trial.head.sha}`"
            )

    def advice(self) -> Iterator[str]:
        if self.verdict.advice and not _awaits_approval(self.trial):
            yield "**What to do**\n" + "\n".join(f"- {prose(each)}" for each in self.verdict.advice)

    def causes(self, holding: Sequence[Finding]) -> Iterator[str]:
        by_cause = defaultdict(list)
        for finding in holding:
            by_cause[finding.group].append(finding)
        groups = sorted(by_cause.values(), key=lambda group: (group[0].kind.rank, -len(group)))
        # Small graphs fail by the dozen, so all but the first group of them get one line each.
        brief = [group for group in groups[1:] if group[0].family]
        full = [*groups[:1], *(group for group in groups[1:] if not group[0].family)]
        lines = LINES_PER_CAUSE * self.detail
        yield from map(self.cause, full[: self.detail])
        if brief:
            yield "\n".join(map(self.line, brief[:lines]))
        if rest := [each for group in (*full[self.detail :], *brief[lines:]) for each in group]:
            yield f"**And {count(len(rest), 'more finding')}:** {self.cases(rest)}"

    def line(self, group: Sequence[Finding]) -> str:
        first, others = group[0], len(group) - 1
        title = f"- **{deltas.word_for(first).capitalize()}:** {self.case(first)}"
        title += f" and {others:,} more of {code(first.family)}" if others else ""
        return " ".join([f"{title}: {code(first.summary, 120)}", *self.location(first)])

    def cause(self, group: Sequence[Finding]) -> str:
        first = group[0]
        title = f"**{deltas.word_for(first).capitalize()}:** {self.cases(group)}"
        cases = len({each.case for each in group})
        if cases > 1 and first.family:
            title += f" ({count(cases, 'case')} of {code(first.family)})"
        elif cases > 1 and first.party:
            title += f" ({count(cases, self.noun(group))}, one cause)"
        summary = code(first.summary, 300) if first.party else prose(first.summary)
        is_one_cause = len(group) == 1 or (first.party and not first.family)
        why = [f"{'Cause' if is_one_cause else 'The first'}: {summary}"]
        if all(each.hardware_specific for each in group):
            why.append("It passes on other hardware.")
        why += self.location(first)
        quoted = "\n>\n".join(f"> {line}" for line in why)
        command = reproduce.command(self.trial, first) if first.blocking else None
        return "\n\n".join(filter(None, [f"{title}\n{quoted}", block(command) if command else ""]))

    def noun(self, group: Sequence[Finding]) -> str:
        of_models = {each.suite for each in self.verdict.suites if each.traits.checks_models}
        return "model" if {each.suite for each in group} <= of_models else "case"

    def location(self, finding: Finding) -> Iterator[str]:
        diagnosis = self.diagnosed.get(finding.place)
        if diagnosis and (found := diagnosis.located).node:
            small = found.smallest_nodes
            yield (
                f"Where: node {code(found.node)}"
                + (f", a {code(found.operator)}" if found.operator else "")
                + (f". A graph of {count(small, 'node')} fails alike." if small else ".")
            )

    def tables(self) -> Iterator[str]:
        measured = [each for each in self.verdict.findings if each.change]
        if any(each.holds or each.kind is Kind.SUSPECT for each in measured):
            changed = [each for each in measured if each.kind not in (Kind.EXISTING, Kind.FLAKY)]
            yield from comment_tables.tables(changed, self.case, rows=2 * self.detail)

    def policy(self) -> Iterator[str]:
        plan = self.trial.plan
        if plan and plan.deferred:
            lines = [
                f"**Changes to `{FILE_NAME}` count only once merged.** It was judged by the policy "
                f"of {code(self.trial.branch or 'the target branch')}, though it:",
                *(f"- {prose(str(change))}" for change in plan.deferred[: self.detail]),
            ]
            if (more := len(plan.deferred) - self.detail) > 0:
                lines.append(f"- makes {count(more, 'more change')}")
            yield "\n".join(lines)

    def notes(self) -> Iterator[str]:
        by_excuse, suites = defaultdict(list), self.verdict.suites
        for finding in self.verdict.findings:
            if not finding.holds:
                by_excuse[finding.excuse].append(finding)
        harmless = by_excuse.pop("", [])
        for excuse, found in list(by_excuse.items())[: self.detail]:
            yield f"Set aside: {self.cases(found)} ({prose(excuse)})"
        for title, kinds in _ASIDES.items():
            if found := [each for each in harmless if each.kind in kinds]:
                yield f"{title}: {self.cases(found, with_change=True)}"
        covered = [_coverage(each.coverage) for each in suites if each.coverage]
        if covered:
            yield f"Coverage: {'; '.join(covered[: self.detail])}"
        awaited = [each for each in suites if each.progress is Progress.WAITING and each.target]
        if awaited and self.verdict.state is not State.PENDING:
            yield f"Still to come: {listing(list(dict.fromkeys(code(s.suite) for s in awaited)))}"

    def commands(self, holding: Sequence[Finding]) -> str:
        if not holding:
            waits = [each.suite for each in waivable_waits(self.verdict)]
            command = f"`/ulpgate waive {waits[0]} REASON`" if waits else ""
            return command and f"With write access, {command} ends the wait for that suite."
        case = holding[0].case
        is_simple = len({each.case for each in holding}) == 1 and code(case) == f"`{case}`"
        name = "CASE" if not is_simple or '"' in case else f'"{case}"' if " " in case else case
        rerun = "`/ulpgate rerun`, or " if self.trial.jobs.exists() else ""
        whole = "" if is_simple else " (a case, a suite or `all`)"
        return f"With write access, comment {rerun}`/ulpgate waive {name} REASON`{whole}."

    def footer(self) -> str:
        trial, suites = self.trial, self.verdict.suites
        assert trial.pull
        page = links.absolute(links.pull(trial.project.slug, trial.pull.number))
        left_out = [code(each.suite) for each in suites if each.progress is Progress.NOT_REQUIRED]
        caveats = dict.fromkeys(prose(each.baseline) for each in suites if each.baseline)
        parts = [
            f"[Full report]({page})",
            f"`{trial.head.short}`" + (f" against `{trial.base.short}`" if trial.base else ""),
            *list(caveats)[:2],
            f"not required: {listing(list(dict.fromkeys(left_out)))}" if left_out else "",
        ]
        if trial.plan and trial.plan.policy_from_head:
            parts.append(f"judged by its own `{FILE_NAME}`, since the target branch has none yet")
        return " · ".join(filter(None, parts))

    def cases(self, findings: Sequence[Finding], with_change: bool = False) -> str:
        shown = min(self.detail, 3)
        labels = [self.case(each) + _diff(each) * with_change for each in findings[:shown]]
        return listing(labels + [""] * (len(findings) - shown), shown)

    def case(self, finding: Finding) -> str:
        label = code(finding.case, 120)
        if finding.name:
            page = links.case(self.trial.project.slug, self.trial.pk, finding.case, finding.target)
            label = f"[{label}]({links.absolute(page)})"
        targets = {each.target for each in self.verdict.suites} - {DEFAULT_TARGET, ""}
        needs_target = len(targets) > 1 and finding.target in targets
        return f"{label} on {code(finding.target)}" if needs_target else label


def _diff(finding: Finding) -> str:
    if finding.kind is Kind.MISSING and not finding.name:
        return f" ({code(finding.summary, 200)})"
    change = finding.change
    if finding.kind not in (Kind.FASTER, Kind.SUSPECT) or not change or change.fraction is None:
        return ""
    return f" ({prose(change.metric, 60)} {wording.change(change.fraction)})"


def _coverage(coverage: CoverageSummary) -> str:
    head, base, patch = coverage.head, coverage.base, coverage.patch
    text = f"{head.percent or 0:.2f}% ({head.hits:,} of {count(head.lines, 'line')}"
    text += f" in {count(head.files, 'file')})"
    if base and base.percent is not None:
        text += f", was {base.percent:.2f}% ({base.hits:,} of {base.lines:,})"
    if patch is None:
        return f"{text}. Patch coverage is unavailable"
    if patch.percent is None:
        return f"{text}. No changed line can be covered"
    missed = [
        code(f"{path}:{','.join(map(str, lines))}", 100)
        for path, lines in coverage.uncovered.items()
    ]
    text += f". Patch: {patch.percent:.2f}% of {count(patch.lines, 'line')}"
    return f"{text}, missing {listing(missed)}" if missed else text
