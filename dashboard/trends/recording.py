"""Brings the stored changes in line with what a scan found, and keeps what is known of each."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import QuerySet

from dashboard.jobs import trials
from dashboard.jobs.models import Job
from dashboard.projects.models import Commit
from dashboard.trends import failures, movements
from dashboard.trends.failures import Failed
from dashboard.trends.models import NEAR, Change
from dashboard.trends.stretch import SeriesWindow
from ulpgate.stats import change_points

Search = Change.Search

_UNSEARCHED = (Search.NONE, Search.WAITING)
_FOUND = (
    *("unseen_at_id", "seen_at_id", "last_good_id", "first_bad_id", "mended_id"),
    *("before", "after", "is_tentative", "signature", "cause", "search"),
)


def record(stretch: SeriesWindow) -> None:
    standing = _stored(stretch).filter(kind=Change.Kind.FAILURE, mended=None)
    outcomes = failures.outcomes(stretch, list(standing.values_list("case", flat=True)))
    found = [*failures.find(stretch, outcomes), *movements.find(stretch)]
    for each in found:
        _note_mending(each, stretch, outcomes)

    with transaction.atomic():
        stretch.project.lock()
        rewritten = _stored(stretch).filter(seen_at__position=None)
        trials.cancel(Job.objects.filter(trial__probe__change__in=rewritten))
        rewritten.delete()
        known = list(_stored(stretch).select_related("seen_at", "first_bad"))
        matched = _merge(stretch, known, found)
        gone = [each.pk for each in known if each.pk not in matched and _is_stale(each, stretch)]
        for each in known:
            if _note_mending(each, stretch, outcomes):
                each.save(update_fields=["mended", "search"])
        Change.objects.filter(pk__in=gone).delete()


def _stored(stretch: SeriesWindow) -> QuerySet[Change]:
    return stretch.project.changes.filter(
        branch=stretch.branch,
        case__suite__name=stretch.stream.suite,
        target=stretch.stream.target,
        hardware_key=stretch.stream.hardware_key or "",
    )


def _merge(stretch: SeriesWindow, known: Sequence[Change], found: Iterable[Change]) -> set[int]:
    """Add what is new, update what was known, and say which of the known were found again."""
    by_series = defaultdict(list)
    for each in known:
        by_series[_series(each)].append(each)
    positions = [*map(_place, stretch.commits)]
    new, matched = [], set()
    for each in found:
        if (same := _same(each, by_series[_series(each)], positions)) is None:
            new.append(each)
            continue
        is_final = same.kind == Change.Kind.CREEP and same.acknowledged_at
        if same.search in _UNSEARCHED and same.pk not in matched and not is_final:
            _update(same, {key: getattr(each, key) for key in _FOUND})
        elif same.is_tentative and not each.is_tentative:
            _update(same, {"is_tentative": False})
        matched.add(same.pk)
    Change.objects.bulk_create(new, batch_size=200)
    return matched


def _update(change: Change, fields: dict[str, object]) -> None:
    if differing := [key for key, value in fields.items() if getattr(change, key) != value]:
        for key in differing:
            setattr(change, key, fields[key])
        change.save(update_fields=differing)


def _series(change: Change) -> tuple[object, ...]:
    return change.case_id, change.kind, change.metric, change.unit, change.is_loss


def _same(found: Change, alike: Sequence[Change], positions: Sequence[int]) -> Change | None:
    start, end = _place(found.unseen_at), _place(found.seen_at)
    within = [each for each in alike if start < _place(each.first_bad) <= end]
    if found.kind == Change.Kind.CREEP:
        # One that was acknowledged is news again once it has doubled.
        size = abs(found.fraction or 0)
        covering = (e for e in within if not e.acknowledged_at or size < 2 * abs(e.fraction or 0))
        return next(covering, None)
    if within or found.kind == Change.Kind.FAILURE or found.is_tentative:
        return next(iter(within), None)
    # Later values can move a step a little. A dismissal there says nothing of this place.
    index = bisect_left(positions, end)
    for each in alike:
        is_near = abs(bisect_left(positions, _place(each.first_bad)) - index) <= NEAR
        if is_near and each.search != Search.DISMISSED and not each.is_tentative:
            return each
    return None


def _is_stale(change: Change, stretch: SeriesWindow) -> bool:
    """Whether nothing but a scan spoke for it, and this scan would have found it again."""
    in_view = not stretch.is_cut or _place(change.seen_at) > _place(
        stretch.commits[change_points.WINDOW]
    )
    return in_view and change.search in _UNSEARCHED and not change.acknowledged_at


def _note_mending(change: Change, stretch: SeriesWindow, outcomes: dict[int, Failed]) -> bool:
    if change.kind != Change.Kind.FAILURE or change.mended_id:
        return False
    for index, has_failed in outcomes.get(change.case_id, {}).items():
        if not has_failed and _place(stretch.commits[index]) >= _place(change.seen_at):
            change.mended = stretch.commits[index]
            change.search = Search.NONE if change.search == Search.WAITING else change.search
            return True
    return False


def _place(commit: Commit) -> int:
    return commit.position or 0
