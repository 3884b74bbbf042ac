"""Has runners confirm each shift, and then bisect the commits that may have caused it."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from dashboard.jobs import bisect_trials
from dashboard.jobs.models import Job, Trial
from dashboard.projects import history, mirror
from dashboard.projects.models import Commit, Project
from dashboard.results import reading
from dashboard.results.models import Result, Run
from dashboard.results.series import SeriesKey
from dashboard.trends import answers
from dashboard.trends.models import LARGEST_FIRST, BisectStep, Scan, Shift
from ulpgate.errors import UlpgateError
from ulpgate.messages.results import BUILD

Answer, Search = BisectStep.Answer, Shift.Search

MOST_STEPS = 20
TRIES = 2
"""How often a commit is measured while its answer is unclear."""
MOST_IN_RANGE = 3
"""How many of a suite's shifts between the same two commits are searched."""
DAILY_STEPS, DAILY_FALSE_ALARMS = 100, 5
"""Per project. No search starts past the first limit, and no tentative one past the second."""


def advance() -> None:
    """Read the answer of every finished step, and start the steps that come next."""
    unfinished = Shift.objects.filter(search__in=Shift.SEARCHING)
    for project in Project.objects.filter(pk__in=unfinished.values("project")):
        running = project.shifts.filter(search=Search.RUNNING)
        is_answered = ~Exists(
            Job.objects.filter(trial__bisect_step__shift=OuterRef("pk"), status__in=Job.UNFINISHED)
        )
        if not (running.filter(is_answered).exists() or _startable(project).exists()):
            continue
        if mirror.is_lost(project):  # Wait for the new mirror, or the search would give up.
            continue
        with transaction.atomic():
            project.lock()
            for shift in running.filter(is_answered):
                _take_answer(shift)
            while waiting := _startable(project).first():
                _start(waiting)


def is_busy(project: Project) -> bool:
    return _startable(project).exists() or project.shifts.filter(search=Search.RUNNING).exists()


def _startable(project: Project) -> QuerySet[Shift]:
    """The shifts whose target has no search running: surest first, then newest, then largest."""
    today = BisectStep.objects.filter(
        shift__project=project, trial__created_at__gt=timezone.now() - timedelta(days=1)
    )
    if today.count() >= DAILY_STEPS:
        return Shift.objects.none()
    busy = project.shifts.filter(search=Search.RUNNING).values("target")
    waiting = project.shifts.filter(search=Search.WAITING).exclude(target__in=busy)
    false_alarms = today.filter(shift__is_tentative=True).exclude(shift__search=Search.RUNNING)
    if false_alarms.values("shift").distinct().count() >= DAILY_FALSE_ALARMS:
        waiting = waiting.filter(is_tentative=False)
    ready = waiting.filter(_is_settled())
    return ready.order_by("is_tentative", "-seen_at__position", LARGEST_FIRST, "pk")


def _is_settled() -> Q:
    """Matches a shift if no unfinished job or unscanned run could still narrow its range."""
    between = Commit.objects.filter(
        project=OuterRef(OuterRef("project")),
        branch=OuterRef(OuterRef("branch")),
        position__gt=OuterRef(OuterRef("last_good__position")),
        position__lt=OuterRef(OuterRef("first_bad__position")),
    )
    upcoming = Job.objects.filter(
        status__in=Job.UNDER_WAY,
        target=OuterRef("target"),
        trial__kind=Trial.Kind.COMMIT,
        trial__head__in=between,
    )
    unscanned = Run.objects.filter(
        commit__in=between,
        suite=OuterRef("case__suite"),
        trusted=True,
        created_at__gt=OuterRef("project__scan__started_at"),
    )
    return Q(~Exists(upcoming), ~Exists(unscanned))


def _start(shift: Shift) -> None:
    others = _in_same_range(shift).filter(case__suite=shift.case.suite_id)
    if others.filter(bisect_steps__isnull=False).distinct().count() >= MOST_IN_RANGE:
        note = f"only {MOST_IN_RANGE} of a suite's changes between two commits are searched"
        others.filter(search=Search.WAITING).update(search=Search.GAVE_UP, note=note)
    else:
        _measure(shift, shift.first_bad)


def _in_same_range(shift: Shift) -> QuerySet[Shift]:
    return Shift.objects.filter(
        unseen_at=shift.unseen_at_id,
        seen_at=shift.seen_at_id,
        target=shift.target,
        hardware_key=shift.hardware_key,
    )


def _measure(shift: Shift, commit: Commit) -> None:
    key = SeriesKey(shift.case.suite.name, shift.target, shift.hardware_key)
    try:
        trial = bisect_trials.start(key, shift.case.name, shift.last_good, commit, shift.seen_at)
    except UlpgateError as error:
        _end(shift, Search.GAVE_UP, str(error))
        return
    shift.bisect_steps.create(trial=trial)
    shift.search = Search.RUNNING
    shift.save()


def _take_answer(shift: Shift) -> None:
    *earlier, step = shift.bisect_steps.select_related("trial__head", "trial__base")
    job = step.trial.jobs.get()
    if job.status != Job.Status.DONE:
        _end(shift, Search.GAVE_UP, job.note or "its job was cancelled")
        return
    base, head = (
        reading.attempts(
            list(commit.runs.filter(recipe=job.recipe).values_list("pk", flat=True)),
            [shift.case.name, BUILD],
        )
        for commit in (shift.last_good, step.trial.head)
    )
    is_confirmed = any(each.answer == Answer.BAD for each in earlier)
    found = answers.read(shift, base, head, is_confirmed)
    step.answer, step.note = found.answer, found.note
    step.save()

    if found.answer == Answer.BAD:
        shift.first_bad, shift.is_tentative = step.trial.head, False
        shift.before, shift.after = found.levels or (None, None)
    elif found.answer == Answer.GOOD and step.trial.head != shift.first_bad:
        shift.last_good = step.trial.head
    _measure_next_or_end(shift, [*earlier, step])


def _measure_next_or_end(shift: Shift, done: Sequence[BisectStep]) -> None:
    last = done[-1]
    last_bad = next((each.trial for each in reversed(done) if each.answer == Answer.BAD), None)
    unclear = Counter(each.trial.head_id for each in done if each.answer == Answer.UNCLEAR)
    untestable = {each.trial.head_id for each in done if each.answer == Answer.SKIPPED}
    untestable |= {commit for commit, count in unclear.items() if count >= TRIES}

    if last_bad is None:
        if last.answer == Answer.GOOD:
            _end(shift, Search.DISMISSED, f"measured again: {last.note}")
        elif untestable:
            _end(shift, Search.GAVE_UP, last.note)
        else:
            _measure(shift, shift.first_bad)
        return

    between = history.up_to(shift.first_bad).filter(position__gt=shift.last_good.position or 0)
    untried = list(between.exclude(pk__in=[shift.first_bad_id, *untestable]))
    # Small losses on good commits add up, so the last good and first bad are also timed as a pair.
    is_isolated = shift.kind == Shift.Kind.FAILURE or last_bad.base_id == shift.last_good_id
    is_contradicted = last.trial.head_id == shift.first_bad_id and last.answer == Answer.GOOD
    if len(done) >= MOST_STEPS:
        _end(shift, Search.DONE, f"stopped after {MOST_STEPS} measurements" if untried else "")
    elif untried:
        _measure(shift, untried[len(untried) // 2])
    elif is_contradicted and last_bad.base:
        shift.last_good = last_bad.base
        _end(shift, Search.DONE, "no one commit accounts for most of it")
    elif not is_isolated and shift.first_bad_id not in untestable:
        _measure(shift, shift.first_bad)
    else:
        _end(shift, Search.DONE, "the others could not be tested" if shift.suspects > 1 else "")


def _end(shift: Shift, search: Shift.Search, note: str) -> None:
    shift.search, shift.note = search, note
    shift.save()
    if search == Search.DISMISSED and shift.metric:  # Rescan: it may hide a real jump.
        Scan.objects.filter(project=shift.project_id).update(stamp="", series_stamps={})
    if search == Search.DONE and shift.signature and not _is_mismatch(shift):
        same_cause = _in_same_range(shift).filter(signature=shift.signature, search=Search.WAITING)
        same_cause.update(
            search=search,
            last_good=shift.last_good,
            first_bad=shift.first_bad,
            note=f"has the same cause as {shift.case.name}, which was bisected",
        )


def _is_mismatch(shift: Shift) -> bool:
    """Whether the failure is a wrong answer. Those share a signature, whatever their causes."""
    failure = Result.objects.filter(case=shift.case_id, signature=shift.signature, signature__gt="")
    cause = failure.values_list("cause", flat=True).first()
    return bool(cause and cause.per_case)
