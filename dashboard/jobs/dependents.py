"""Marks as stale the verdicts that new results can alter. Every caller holds the project's lock.

What a verdict reads of other commits is in `gate.baseline` and `gate.usual_suites`. Where that is
hard to foresee, a verdict is marked.
"""

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from dashboard.jobs.models import Trial, TrialQuerySet
from dashboard.projects import history
from dashboard.projects.models import Commit
from dashboard.results import ingest, packing
from dashboard.results.models import Result, Run
from dashboard.results.series import WINDOW
from ulpgate.messages.results import Outcome

MAX_STAND_IN_DISTANCE = 100


def mark_all(commit: Commit) -> None:
    """Mark every trial that has this commit as its head or base."""
    _mark(commit, Trial.objects.filter(base=commit))


def mark_for_job(run: Run, is_paired: bool) -> None:
    """A runner's results matter where head has run that suite on that target."""
    affected = Q(Exists(_on_head(run)))
    if is_paired:  # Each change times its own base. It reads other timings only for flakiness.
        failures = _on_head(run).filter(results__signature__isnull=False)
        is_own = Exists(_on_head(run).filter(recipe=run.recipe))
        affected &= Q(is_own) | Exists(failures) | Q(kind__in=Trial.TRACKED)
    based_on_it = Trial.objects.filter(base=run.commit_id)
    _mark(run.commit, based_on_it if run.coverage else based_on_it.filter(affected))


def mark_for_upload(run: Run, has_moved: bool) -> None:
    """`has_moved` says that the upload gave its commit a parent, or a place on the branch."""
    commit = run.commit
    if not run.trusted:
        mark_all(commit)
        return
    # An upload that brings its earlier attempts is two runs, whose keys start alike.
    own = Q(key__startswith=run.key, **_place(run))
    others = commit.runs.uploads().filter(~own, trusted=True)
    earlier = others.filter(suite=run.suite_id, target=run.target)
    is_first = not earlier.exists()
    if not (has_moved or is_first) and _repeats_a_pass(run, earlier):
        _mark(commit)
        return

    has_sent = Q(Exists(_on_head(run)))
    marked = _compared_with(commit)
    if not (has_moved or run.coverage or commit.position is None) and others.exists():
        affected = has_sent | _may_now_expect(run) if is_first else has_sent
        marked = [each.filter(affected) for each in marked]
    before = _open_changes(commit).filter(base__position__lt=commit.position or 0)
    if commit.position is not None and before.exists():
        marked.append(before.filter(has_sent, has_stand_in=True))
        if is_first or has_moved:
            marked.append(before.filter(_has_seen_it_once(run), ~has_sent))
    _mark(commit, *marked)


def mark_for_placed(commit: Commit) -> None:
    """A commit's uploads have joined its branch's history some time after they came."""
    commit.refresh_from_db(fields=["branch", "position"])
    uploads = commit.runs.uploads().filter(trusted=True)
    last = uploads.values("suite", "target").annotate(last=Max("pk")).values("last")
    for run in commit.runs.filter(pk__in=last):
        mark_for_upload(run, has_moved=True)


def mark_for_new_parent(commit: Commit) -> None:
    """An upload has put its commit's parent on the branch, where changes may have it as base."""
    if commit.position is not None:
        _open_changes(commit).filter(base__position=commit.position - 1).mark_stale()


def _mark(commit: Commit, *others: QuerySet[Trial]) -> None:
    ingest.raise_revision(commit)
    ids = commit.trials.values("pk").union(*(each.values("pk") for each in others))
    Trial.objects.filter(pk__in=ids).mark_stale()


def _place(run: Run) -> dict[str, object]:
    return {"suite": run.suite_id, "target": run.target, "part": run.part, "parts": run.parts}


def _on_head(run: Run) -> QuerySet[Run]:
    """The runs of the same suite and target on the outer trial's head."""
    return Run.objects.filter(commit=OuterRef("head"), suite=run.suite_id, target=run.target)


def _open_changes(commit: Commit) -> TrialQuerySet:
    return Trial.objects.filter(project=commit.project_id, active=True, kind__in=Trial.PROPOSED)


def _compared_with(commit: Commit) -> list[QuerySet[Trial]]:
    """The trials based on, merged with or queued on it, or on one for which it may stand in."""
    named = Q(base=commit) | Q(merged_with=commit) | Q(queue_base=commit, active=True)
    found: list[QuerySet[Trial]] = [
        Trial.objects.filter(named),
        Trial.objects.filter(merges__base=commit),
    ]
    if commit.position is not None:
        later = (commit.position + 1, commit.position + MAX_STAND_IN_DISTANCE)
        may_stand_in = Q(base__position__range=later) | Q(merged_with__position__range=later)
        found.append(_open_changes(commit).filter(may_stand_in | Q(base__position=None)))
    return found


def _may_now_expect(run: Run) -> Q:
    """Matches the trials that a commit's first upload of a suite may make wait for that suite.

    One that is new to the project is not expected of a head whose own runs had begun, unless the
    branch has no earlier uploads to tell it by.
    """
    elsewhere = run.suite.runs.filter(target=run.target).exclude(commit=run.commit_id, trusted=True)
    before = history.up_to(run.commit).exclude(pk=run.commit_id).order_by()
    earlier = Run.objects.uploads().filter(commit__in=before, trusted=True)
    if elsewhere.exists() or not earlier.exists():
        return Q(pk__isnull=False)
    begun = Run.objects.filter(commit=OuterRef("head"), merge=None, created_at__lt=run.created_at)
    return ~Q(Exists(begun)) | Q(kind__in=Trial.TRACKED)


def _has_seen_it_once(run: Run) -> Q:
    """Matches the changes whose base's history has this suite once. A second makes it usual."""
    before = history.lineage(run.commit).exclude(pk=run.commit_id)
    sent = run.suite.runs.uploads().filter(commit=OuterRef("pk"), target=run.target, trusted=True)
    seen = before.filter(Exists(sent)).values_list("position", flat=True)[:2]
    if not seen:
        return Q(pk__in=[])
    last, *others = (position or 0 for position in seen)
    since = max([last, *(position + WINDOW for position in others)])
    return Q(base__position__gte=since) | Q(merged_with__position__gte=since)


def _repeats_a_pass(run: Run, earlier: QuerySet[Run]) -> bool:
    """Whether a rerun gave the same outcomes, with no failure and no number that is judged."""
    previous = earlier.filter(**_place(run)).order_by("pk").last()
    if previous is None or run.coverage or previous.coverage or run.written != previous.written:
        return False
    every = run.commit.runs.filter(suite=run.suite_id, target=run.target)
    is_telling = Q(outcome__in=[Outcome.FAILED, Outcome.ERROR]) | Q(evidence__isnull=False)
    if Result.objects.filter(is_telling, run__in=every).exists():
        return False
    layouts = run.suite.cases.values_list(packing.layout_text("metrics"), flat=True).distinct()
    if any(gated for text in layouts for *_, gated in packing.layout(text)):
        return False
    now, before = (each.results.values("case", "outcome") for each in (run, previous))
    return not (now.difference(before).exists() or before.difference(now).exists())
