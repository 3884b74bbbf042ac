"""A verdict's reason, in one sentence."""

from collections import Counter
from collections.abc import Sequence

from ulpgate.config.sections import FILE_NAME
from ulpgate.judge import advice, deltas
from ulpgate.messages.results import BUILD
from ulpgate.messages.verdict import Finding, Kind, Progress, State, SuiteSummary
from ulpgate.wording import count, listing

_HARM = {
    "broken": "breaks {}",
    "worse": "makes {} worse",
    "lower quality": "lowers the score of {}",
    "slower": "slows {}",
    "more memory": "takes more memory in {}",
    "missing": "loses {}",
}


def explain(
    state: State,
    findings: Sequence[Finding],
    suites: Sequence[SuiteSummary],
    tests_repository: bool,
) -> str:
    holding = [finding for finding in findings if finding.holds is state]
    match state:
        case State.BLOCKED:
            return f"This change {listing(_harms(holding), limit=4)}."
        case State.PENDING:
            return _awaited(holding, suites)
        case State.UNDECIDED:
            names = listing(list(dict.fromkeys(finding.suite for finding in holding)))
            return f"No answer from {names}: {holding[0].summary.rstrip('.')}."
        case State.PASSED:
            has_run = any(suite.progress is Progress.DONE for suite in suites)
            caveat = " But no suite runs this repository's code or models."
            return _all_clear(findings, suites) + caveat * (has_run and not tests_repository)


def advise(way_out: str, suites: Sequence[str]) -> str:
    return f"For {listing(suites)}: {way_out[0].lower()}{way_out[1:]}"


def _harms(findings: Sequence[Finding]) -> list[str]:
    harms = []
    if any(finding.suite == FILE_NAME for finding in findings):
        harms.append(f"breaks {FILE_NAME}")
    if any(finding.name == BUILD for finding in findings):
        harms.append("breaks the build")
    of_cases = [(deltas.word_for(f), f) for f in findings if f.name not in ("", BUILD)]
    for harm, phrase in _HARM.items():
        cases = {(f.suite, f.name) for word, f in of_cases if word == harm}
        by_suite = sorted(Counter(suite for suite, _ in cases).items())
        if by_suite:
            harms.append(phrase.format(listing([count(n, f"{s} case") for s, n in by_suite])))
    if any(finding.kind is Kind.UNCOVERED for finding in findings):
        harms.append("leaves coverage below its target")
    return harms


def _awaited(doubts: Sequence[Finding], suites: Sequence[SuiteSummary]) -> str:
    waiting = [s for s in suites if s.progress is Progress.WAITING and not s.advisory]
    if not waiting and all(doubt.advice == advice.SECOND_RUN for doubt in doubts):
        return f"Waiting for a second run to confirm or clear {count(len(doubts), 'suspect')}."
    if not waiting:
        return f"Waiting for base's results, to judge {count(len(doubts), 'case')}."
    names = listing(list(dict.fromkeys(suite.suite for suite in waiting)))
    notes = {suite.note for suite in waiting}
    return f"Waiting for {names}" + (f": {notes.pop()}." if len(notes) == 1 and all(notes) else ".")


def _all_clear(findings: Sequence[Finding], suites: Sequence[SuiteSummary]) -> str:
    if not findings and all(suite.progress is Progress.NOT_REQUIRED for suite in suites):
        return "No suite is required for this change."
    kinds = Counter(finding.kind for finding in findings)
    lifted = sum(bool(finding.excuse) for finding in findings)
    passed, existing = sum(suite.passed for suite in suites), kinds[Kind.EXISTING]
    removed = sum(int(f.size or 1) for f in findings if f.kind is Kind.MISSING and not f.excuse)
    news = [
        passed and f"{count(passed, 'case')} passed",
        removed and f"{removed:,} removed",
        kinds[Kind.FIXED] and f"{kinds[Kind.FIXED]:,} fixed",
        existing and f"{existing:,} already {'fails' if existing == 1 else 'fail'} on base",
        kinds[Kind.FLAKY] and f"{kinds[Kind.FLAKY]:,} flaky",
        kinds[Kind.SUSPECT] and f"{kinds[Kind.SUSPECT]:,} may be slower",
        lifted and f"{count(lifted, 'finding')} set aside",
    ]
    opening = "Nothing holds this change" if lifted else "This change breaks nothing"
    details = ", ".join(each for each in news if each)
    return f"{opening}: {details}." if details else f"{opening}."
