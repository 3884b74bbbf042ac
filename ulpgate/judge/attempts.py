"""What a commit's runs of one suite add up to: each case's attempts, and what is still absent."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from ulpgate.messages.coverage import LineCoverage
from ulpgate.messages.evidence import Evidence
from ulpgate.messages.results import (
    BUILD,
    RUN_CASE,
    CaseResult,
    Category,
    Cause,
    Outcome,
    Reach,
    Written,
)
from ulpgate.wording import listing

Attempts = Mapping[str, Sequence[CaseResult]]
"""For each case's name, its attempts from first to last."""

_NO_EVIDENCE = Evidence()
# Some test runners report these as failed assertions, though the test gave no answer.
_NO_ANSWER = {
    Category.COMPILE,
    Category.CRASH,
    Category.ENVIRONMENT,
    Category.ILLEGAL_INSTRUCTION,
    Category.MODEL_LOAD,
    Category.OUT_OF_MEMORY,
    Category.TIMEOUT,
}


@dataclass(frozen=True)
class RunResults:
    """One run of a suite, or of one shard of it."""

    results: Mapping[str, CaseResult] = field(default_factory=dict)
    coverage: LineCoverage | None = None
    part: int = 1
    parts: int = 1
    written: Written | None = None

    @property
    def shard(self) -> tuple[int, int]:
        return self.part, self.parts

    @property
    def cases(self) -> set[str]:
        return self.results.keys() - {BUILD, RUN_CASE}

    @property
    def failure(self) -> Cause | None:
        """Why the run as a whole failed, if it did."""
        result = self.results.get(BUILD) or self.results.get(RUN_CASE)
        return cause_of(result) if result and result.outcome.is_failure else None


def cause_of(result: CaseResult) -> Cause:
    return result.cause or Cause()


def evidence_of(result: CaseResult) -> Evidence:
    return result.evidence or _NO_EVIDENCE


def has_signal(result: CaseResult) -> bool:
    """Whether a result says anything about the code, and not only about the machine."""
    return not result.outcome.is_failure or cause_of(result).party.is_the_change


def is_answer(name: str, result: CaseResult) -> bool:
    """Whether the code under test ran to the end of a case, and was right or wrong."""
    if not result.outcome.is_failure:
        return result.outcome is Outcome.PASSED
    if name in (BUILD, RUN_CASE) or not has_signal(result):
        return False
    category = cause_of(result).category
    is_wrong = result.outcome is Outcome.FAILED and category not in _NO_ANSWER
    return is_wrong or category is Category.ACCURACY


def passes(attempts: Sequence[CaseResult]) -> list[CaseResult]:
    return [each for each in attempts if each.outcome is Outcome.PASSED]


def failures(attempts: Sequence[CaseResult]) -> list[CaseResult]:
    """The attempts that failed through the code. A kill or the like is left out if one passed."""
    found = [each for each in attempts if each.outcome.is_failure and has_signal(each)]
    if found and passes(attempts):
        return [each for each in found if not cause_of(each).transient]
    return found


def head_attempt(attempts: Sequence[CaseResult]) -> CaseResult | None:
    """The attempt that stands for a case on head: its last failure, else a pass, else its last."""
    if len(attempts) == 1:
        return attempts[0]
    return next(reversed(failures(attempts)), None) or head_pass(attempts) or _last(attempts)


def head_pass(attempts: Sequence[CaseResult]) -> CaseResult | None:
    passed = passes(attempts)
    return reduce(_later_pass, passed) if passed else None


def base_attempt(attempts: Sequence[CaseResult]) -> CaseResult | None:
    """The attempt that stands for a case on base: a pass, else its last with a signal."""
    return _last(passes(attempts)) or _last([each for each in attempts if has_signal(each)])


def _last(attempts: Sequence[CaseResult]) -> CaseResult | None:
    return attempts[-1] if attempts else None


def _later_pass(earlier: CaseResult, later: CaseResult) -> CaseResult:
    """Choose between two timings: a confirmed loss stands unless the later one is clear of it."""
    lost = {each.metric for each in evidence_of(earlier).comparisons if each.confirmed}
    clear = {
        each.metric for each in evidence_of(later).comparisons if not (each.noisy or each.suspect)
    }
    return later if lost <= clear else earlier


def by_case(runs: Sequence[RunResults]) -> dict[str, list[CaseResult]]:
    """Each case's attempts. A failure of a whole run is left out once a later run clears it."""
    found = defaultdict(list)
    for index, run in enumerate(runs):
        is_cleared = bool(run.failure) and _is_cleared(run, runs[index + 1 :])
        for name, result in run.results.items():
            if not (is_cleared and name in (BUILD, RUN_CASE)):
                found[name].append(result)
    # Shards share the name of the run's own case, and one's pass is not a retry of another's.
    ended_well = {run.shard for run in runs if not run.failure}
    if failures(found.get(RUN_CASE, ())) and any(run.shard not in ended_well for run in runs):
        found[RUN_CASE] = [each for each in found[RUN_CASE] if each.outcome.is_failure]
    return dict(found)


def _is_cleared(run: RunResults, later: Sequence[RunResults]) -> bool:
    """Whether later runs cancel this run's failure as a whole.

    A failed build is cleared by any that succeeds. A machine's fault is cleared by a run that has
    all of the same cases. The code's own crash is never cleared.
    """
    if BUILD in run.results:
        return any(each.results for each in later)
    cause = run.failure
    if cause is None or (cause.party.is_the_change and not cause.transient):
        return False
    sound = [each for each in later if each.results and not each.failure]
    same_shard = [each for each in sound if each.shard == run.shard]
    return any(
        _have_all_cases_of(each, [run]) for each in (same_shard, _whole_splits(sound)) if each
    )


def failures_rerun_in_part(runs: Sequence[RunResults]) -> list[tuple[str, Reach]]:
    """The failures of runs that were followed only by a rerun of some cases, as `pytest --lf` is.

    Though such a case then passes, the cases that its failure kept from running have not run.
    """
    stops = []
    for index, run in enumerate(runs):
        later = [each.cases for each in runs[index + 1 :] if each.shard == run.shard]
        failed = {name: each for name, each in run.results.items() if each.outcome.is_failure}
        if run.written and failed and later and all(cases <= failed.keys() for cases in later):
            stops += [(name, cause_of(each).reach) for name, each in failed.items()]
    return stops


def most_files(written: Iterable[Written | None]) -> int:
    """The most files that any one run's results came in."""
    return max((each.files for each in written if each), default=0)


def absent_parts(runs: Sequence[RunResults]) -> str:
    """The shards that have yet to come, such as `part 2 of 4`, or nothing.

    A suite may be run again in another number of shards. A split that stayed incomplete is no
    longer waited for once complete ones hold all that it did.
    """
    whole = _whole_splits(runs)
    for parts in sorted({run.parts for run in runs} - {run.parts for run in whole}):
        split = [run for run in runs if run.parts == parts]
        has_coverage = any(run.coverage for run in whole) or not any(run.coverage for run in split)
        if not (
            any(run.results for run in whole) and has_coverage and _have_all_cases_of(whole, split)
        ):
            return f"part {listing([*map(str, _absent(split, parts))])} of {parts}"
    return ""


def _whole_splits(runs: Sequence[RunResults]) -> list[RunResults]:
    whole = {parts for parts in {run.parts for run in runs} if not _absent(runs, parts)}
    return [run for run in runs if run.parts in whole]


def _absent(runs: Iterable[RunResults], parts: int) -> list[int]:
    """The numbers of the shards with no results. Coverage alone does not count as arriving."""
    split = [run for run in runs if run.parts == parts]
    arrived = {run.part for run in split if run.results} or {run.part for run in split}
    return [part for part in range(1, parts + 1) if part not in arrived]


def _have_all_cases_of(runs: Iterable[RunResults], others: Iterable[RunResults]) -> bool:
    cases = set[str]().union(*(run.cases for run in runs))
    return all(other.cases <= cases for other in others)
