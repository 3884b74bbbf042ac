"""Merges the shifts that a scan found into the stored ones, keeping their bisections."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import QuerySet

from dashboard.jobs import trials
from dashboard.jobs.models import Job
from dashboard.projects.models import Commit
from dashboard.trends import failures, movements
from dashboard.trends.models import NEAR, Shift
from dashboard.trends.window import SeriesWindow
from ulpgate.stats import change_points

Search = Shift.Search

_UNSEARCHED = (Search.NONE, Search.WAITING)
_SCANNED_FIELDS = (
    *("unseen_at_id", "seen_at_id", "last_good_id", "first_bad_id", "fixed_in_id"),
    *("before", "after", "is_tentative", "signature", "cause", "search"),
)


def record(window: SeriesWindow) -> None:
    unfixed = _stored(window).filter(kind=Shift.Kind.FAILURE, fixed_in=None)
    outcomes = failures.outcomes(window, list(unfixed.values_list("case", flat=True)))
    found, measured = failures.find(window, outcomes), defaultdict(list)
    for values in movements.read(window):
        measured[values.case, values.column.name, values.column.unit].append(values)
        found += values.movements()

    def ended_in(shift: Shift) -> Commit | None:
        if shift.kind == Shift.Kind.FAILURE:
            return failures.ended_in(window, shift, outcomes.get(shift.case_id, {}))
        stretches = measured[shift.case_id, shift.metric, shift.unit] if shift.is_loss else []
        return next(filter(None, (values.undone_in(shift) for values in stretches)), None)

    for each in found:
        _mark_fixed(each, ended_in(each))

    with transaction.atomic():
        window.project.lock()
        rewritten = _stored(window).filter(seen_at__position=None)
        trials.cancel(Job.objects.filter(trial__bisect_step__shift__in=rewritten))
        rewritten.delete()
        known = list(_stored(window).select_related("seen_at", "first_bad"))
        matched = _merge(window, known, found)
        gone = [each.pk for each in known if each.pk not in matched and _is_stale(each, window)]
        for each in known:
            if not each.fixed_in_id and _mark_fixed(each, ended_in(each)):
                each.save(update_fields=["fixed_in", "search"])
        Shift.objects.filter(pk__in=gone).delete()


def _stored(window: SeriesWindow) -> QuerySet[Shift]:
    return window.project.shifts.filter(
        branch=window.branch,
        case__suite__name=window.key.suite,
        target=window.key.target,
        hardware_key=window.key.hardware_key or "",
    )


def _merge(window: SeriesWindow, known: Sequence[Shift], found: Iterable[Shift]) -> set[int]:
    """Store the new shifts and update the known. Returns the ids of those found again."""
    alike = defaultdict(list)
    for each in known:
        alike[_identity(each)].append(each)
    positions = [*map(_position, window.commits)]
    new, matched = [], set()
    for each in found:
        if (same := _same(each, alike[_identity(each)], positions)) is None:
            new.append(each)
            continue
        is_final = same.kind == Shift.Kind.CREEP and same.acknowledged_at
        if same.search in _UNSEARCHED and same.pk not in matched and not is_final:
            _update(same, {key: getattr(each, key) for key in _SCANNED_FIELDS})
        elif same.is_tentative and not each.is_tentative:
            _update(same, {"is_tentative": False})
        matched.add(same.pk)
    Shift.objects.bulk_create(new, batch_size=200)
    return matched


def _update(shift: Shift, fields: dict[str, object]) -> None:
    if differing := [key for key, value in fields.items() if getattr(shift, key) != value]:
        for key in differing:
            setattr(shift, key, fields[key])
        shift.save(update_fields=differing)


def _identity(shift: Shift) -> tuple[object, ...]:
    return shift.case_id, shift.kind, shift.metric, shift.unit, shift.is_loss


def _same(found: Shift, alike: Sequence[Shift], positions: Sequence[int]) -> Shift | None:
    """The stored shift that is the same as this newly found one, if there is one."""
    start, end = _position(found.unseen_at), _position(found.seen_at)
    within = [each for each in alike if start < _position(each.first_bad) <= end]
    if found.kind == Shift.Kind.CREEP:
        # An acknowledged creep is reported again once it has doubled.
        size = abs(found.fraction or 0)
        covering = (e for e in within if not e.acknowledged_at or size < 2 * abs(e.fraction or 0))
        return next(covering, None)
    if within or found.kind == Shift.Kind.FAILURE or found.is_tentative:
        return next(iter(within), None)
    # Later values can move a step a little. One dismissed nearby does not rule out this one.
    index = bisect_left(positions, end)
    for each in alike:
        is_near = abs(bisect_left(positions, _position(each.first_bad)) - index) <= NEAR
        if is_near and each.search != Search.DISMISSED and not each.is_tentative:
            return each
    return None


def _is_stale(shift: Shift, window: SeriesWindow) -> bool:
    """Whether to delete a shift not found again: it is in view, unsearched and unacknowledged."""
    in_view = not window.is_full or _position(shift.seen_at) > _position(
        window.commits[change_points.WINDOW]
    )
    return in_view and shift.search in _UNSEARCHED and not shift.acknowledged_at


def _mark_fixed(shift: Shift, commit: Commit | None) -> bool:
    if commit:
        shift.fixed_in = commit
        shift.search = Search.NONE if shift.search == Search.WAITING else shift.search
    return bool(commit)


def _position(commit: Commit) -> int:
    return commit.position or 0
