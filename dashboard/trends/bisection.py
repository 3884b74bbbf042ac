"""Has runners confirm each change, and then halve the commits that it may have come with."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from dashboard.jobs import probes
from dashboard.jobs.models import Job, Trial
from dashboard.projects import history, mirror
from dashboard.projects.models import Commit, Project
from dashboard.results import reading
from dashboard.results.models import Result, Run
from dashboard.results.series import SeriesKey
from dashboard.trends import answers
from dashboard.trends.models import LARGEST_FIRST, Change, Probe, Scan
from ulpgate.errors import UlpgateError
from ulpgate.messages.results import BUILD

Answer, Search = Probe.Answer, Change.Search

MOST_PROBES = 20
TRIES = 2
"""How often a commit is measured while its answer is unclear."""
MOST_IN_RANGE = 3
"""How many of a suite's changes between the same two commits are searched."""
DAILY_PROBES, DAILY_FALSE_ALARMS = 100, 5
"""A project starts no search past the first, and none for a mere jump past the second."""


def advance() -> None:
    unfinished = Change.objects.filter(search__in=[Search.WAITING, Search.RUNNING])
    for project in Project.objects.filter(pk__in=unfinished.values("project")):
        running = project.changes.filter(search=Search.RUNNING)
        is_answered = ~Exists(
            Job.objects.filter(trial__probe__change=OuterRef("pk"), status__in=Job.UNFINISHED)
        )
        if not (running.filter(is_answered).exists() or _startable(project).exists()):
            continue
        if mirror.is_lost(project):  # The search would give up, for a mirror that is on its way.
            continue
        with transaction.atomic():
            project.lock()
            for change in running.filter(is_answered):
                _take_answer(change)
            while waiting := _startable(project).first():
                _start(waiting)


def is_busy(project: Project) -> bool:
    return _startable(project).exists() or project.changes.filter(search=Search.RUNNING).exists()


def _startable(project: Project) -> QuerySet[Change]:
    """One at a time on a target: the surest, then the newest, then the largest."""
    today = Probe.objects.filter(
        change__project=project, trial__created_at__gt=timezone.now() - timedelta(days=1)
    )
    if today.count() >= DAILY_PROBES:
        return Change.objects.none()
    busy = project.changes.filter(search=Search.RUNNING).values("target")
    waiting = project.changes.filter(search=Search.WAITING).exclude(target__in=busy)
    false_alarms = today.filter(change__is_tentative=True).exclude(change__search=Search.RUNNING)
    if false_alarms.values("change").distinct().count() >= DAILY_FALSE_ALARMS:
        waiting = waiting.filter(is_tentative=False)
    ready = waiting.filter(_is_settled())
    return ready.order_by("is_tentative", "-seen_at__position", LARGEST_FIRST, "pk")


def _is_settled() -> Q:
    """Whether nothing that the branch has run, or is about to, could narrow a change's range."""
    between = Commit.objects.filter(
        project=OuterRef(OuterRef("project")),
        branch=OuterRef(OuterRef("branch")),
        position__gt=OuterRef(OuterRef("last_good__position")),
        position__lt=OuterRef(OuterRef("first_bad__position")),
    )
    upcoming = Job.objects.filter(
        status__in=[Job.Status.QUEUED, Job.Status.RUNNING],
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


def _start(change: Change) -> None:
    others = _in_same_range(change).filter(case__suite=change.case.suite_id)
    if others.filter(probes__isnull=False).distinct().count() >= MOST_IN_RANGE:
        note = f"only {MOST_IN_RANGE} of a suite's changes between two commits are searched"
        others.filter(search=Search.WAITING).update(search=Search.GAVE_UP, note=note)
    else:
        _probe(change, change.first_bad)


def _in_same_range(change: Change) -> QuerySet[Change]:
    return Change.objects.filter(
        unseen_at=change.unseen_at_id,
        seen_at=change.seen_at_id,
        target=change.target,
        hardware_key=change.hardware_key,
    )


def _probe(change: Change, commit: Commit) -> None:
    stream = SeriesKey(change.case.suite.name, change.target, change.hardware_key)
    try:
        trial = probes.start(stream, change.case.name, change.last_good, commit, change.seen_at)
    except UlpgateError as error:
        _end(change, Search.GAVE_UP, str(error))
        return
    change.probes.create(trial=trial)
    change.search = Search.RUNNING
    change.save()


def _take_answer(change: Change) -> None:
    *earlier, probe = change.probes.select_related("trial__head", "trial__base")
    job = probe.trial.jobs.get()
    if job.status != Job.Status.DONE:
        _end(change, Search.GAVE_UP, job.note or "its job was cancelled")
        return
    base, head = (
        reading.attempts(
            list(commit.runs.filter(recipe=job.recipe).values_list("pk", flat=True)),
            [change.case.name, BUILD],
        )
        for commit in (change.last_good, probe.trial.head)
    )
    is_confirmed = any(each.answer == Answer.BAD for each in earlier)
    said = answers.read(change, base, head, is_confirmed)
    probe.answer, probe.note = said.answer, said.note
    probe.save()

    if said.answer == Answer.BAD:
        change.first_bad, change.is_tentative = probe.trial.head, False
        change.before, change.after = said.levels or (None, None)
    elif said.answer == Answer.GOOD and probe.trial.head != change.first_bad:
        change.last_good = probe.trial.head
    _go_on(change, [*earlier, probe])


def _go_on(change: Change, done: Sequence[Probe]) -> None:
    last = done[-1]
    shown = next((each.trial for each in reversed(done) if each.answer == Answer.BAD), None)
    unclear = Counter(each.trial.head_id for each in done if each.answer == Answer.UNCLEAR)
    spent = {each.trial.head_id for each in done if each.answer == Answer.SKIPPED}
    spent |= {commit for commit, count in unclear.items() if count >= TRIES}

    if shown is None:
        if last.answer == Answer.GOOD:
            _end(change, Search.DISMISSED, f"measured again: {last.note}")
        elif spent:
            _end(change, Search.GAVE_UP, last.note)
        else:
            _probe(change, change.first_bad)
        return

    between = history.up_to(change.first_bad).filter(position__gt=change.last_good.position or 0)
    untried = list(between.exclude(pk__in=[change.first_bad_id, *spent]))
    # Each good commit may have lost a little, so a step's last two are set side by side too.
    is_shown = change.kind == Change.Kind.FAILURE or shown.base_id == change.last_good_id
    was_doubted = last.trial.head_id == change.first_bad_id and last.answer == Answer.GOOD
    if len(done) >= MOST_PROBES:
        _end(change, Search.DONE, f"stopped after {MOST_PROBES} measurements" if untried else "")
    elif untried:
        _probe(change, untried[len(untried) // 2])
    elif was_doubted and shown.base:
        change.last_good = shown.base
        _end(change, Search.DONE, "no one commit accounts for most of it")
    elif not is_shown and change.first_bad_id not in spent:
        _probe(change, change.first_bad)
    else:
        _end(change, Search.DONE, "the others could not be tested" if change.suspects > 1 else "")


def _end(change: Change, search: Change.Search, note: str) -> None:
    change.search, change.note = search, note
    change.save()
    if search == Search.DISMISSED and change.metric:  # The next value now reads otherwise.
        Scan.objects.filter(project=change.project_id).update(stamp="", streams={})
    if search == Search.DONE and change.signature and not _is_mismatch(change):
        same_cause = _in_same_range(change).filter(
            signature=change.signature, search=Search.WAITING
        )
        same_cause.update(
            search=search,
            last_good=change.last_good,
            first_bad=change.first_bad,
            note=f"has the same cause as {change.case.name}, which was bisected",
        )


def _is_mismatch(change: Change) -> bool:
    """All wrong answers look alike, so the commit that made one wrong need not explain another."""
    failure = Result.objects.filter(
        case=change.case_id, signature=change.signature, signature__gt=""
    )
    cause = failure.values_list("cause", flat=True).first()
    return bool(cause and cause.per_case)
