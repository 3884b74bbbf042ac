"""A trial's findings and results, as the pages of a pull request and of a commit both show them."""

from collections.abc import Sequence
from typing import Any

from dashboard.gate import verdicts
from dashboard.jobs.models import Job, Trial
from dashboard.web import grid, groups, hardware, sections
from dashboard.web.sections import Activity, SuiteSection
from dashboard.web.suites import JudgedSuite
from ulpgate.judge.verdicts import waivable_waits
from ulpgate.messages.verdict import Progress, State

MAX_SECTIONS = 8
"""With more pairs of a suite and a target, a grid stands for them, and links to each one's page."""
SECTIONS_UNDER_A_GRID = 4


def context(trial: Trial) -> dict[str, Any]:
    """The context of parts/verdict.html."""
    verdict = verdicts.summary(trial)
    suites = [each for each in JudgedSuite.all_of(trial) if each.runs.target]
    found, unlisted = groups.groups(trial)
    jobs = sections.jobs_under_way(trial)
    required = [each for each in verdict.suites if each.progress is not Progress.NOT_REQUIRED]
    waiting = sum(each.progress is Progress.WAITING for each in required)
    drawn = next((group for group in found if group.graph), None)
    machines = hardware.machines(suites)
    tables = _folded if len(suites) > MAX_SECTIONS else _in_full
    return {
        "trial": trial,
        "verdict": verdict,
        "is_locating": any(purpose == Job.Purpose.LOCATE for _, _, purpose, _ in jobs),
        "finished": len(required) - waiting,
        "required": len(required),
        "holding": [group for group in found if group.first.holds],
        "others": [group for group in found if not group.first.holds],
        "drawn": drawn,
        "graph": drawn and drawn.graph,
        "unlisted": unlisted,
        "all_holding": groups.count_holding(trial) if unlisted and found[-1].first.holds else 0,
        "waits": {groups.wait_key(each): each.label for each in waivable_waits(verdict)},
        "has_targets": len({each.runs.target for each in suites}) > 1,
        "machines": machines,
        "apart": hardware.apart(machines),
        **hardware.notices(machines),
        **tables(trial, suites, sections.activity(jobs)),
    }


def _in_full(trial: Trial, suites: Sequence[JudgedSuite], now: Activity) -> dict[str, Any]:
    tables, matrices = sections.in_full(trial, suites, now)
    return {"sections": tables, "matrices": matrices}


def _folded(trial: Trial, suites: Sequence[JudgedSuite], now: Activity) -> dict[str, Any]:
    holding = [each for each in suites if each.summary.state in (State.BLOCKED, State.UNDECIDED)]
    holding.sort(key=lambda each: each.summary.state.rank)
    # One target of each suite comes before a second of any, which often repeats the first.
    leading = {each.runs.suite: each for each in reversed(holding)}
    covered = [each for each in suites if each.summary.coverage]
    ranked = [*(each for each in holding if leading[each.runs.suite] is each), *covered, *holding]
    shown = list(dict.fromkeys(ranked))[:SECTIONS_UNDER_A_GRID]
    return {
        "grid": grid.of([SuiteSection(each.summary, now) for each in suites]),
        "sections": sections.of_findings(trial, shown, now),
    }
