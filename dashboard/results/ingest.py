"""Stores results. Storing the same ones again changes nothing."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from django.db import transaction
from django.db.models import F

from dashboard import bulk
from dashboard.projects.models import Activity, Commit
from dashboard.results import artifacts, packing
from dashboard.results.models import Artifact, Case, Machine, Result, Run, Suite
from ulpgate.judge.attempts import cause_of, has_signal
from ulpgate.messages.base import digest, storable
from ulpgate.messages.results import CaseResult, Fingerprint, Outcome

INLINE_LOG = 8000
CHUNK = 5000
_COLUMNS = ("run_id", "case_id", "outcome", "values", "signature", "cause", "evidence", "log")

KnownCases = dict[str, tuple[int, packing.Layout]]
"""Each case's id and layout, by its name."""


def machine(fingerprint: Fingerprint) -> Machine:
    defaults = {"hardware_key": fingerprint.hardware_key, "fingerprint": fingerprint}
    return Machine.objects.get_or_create(key=digest(fingerprint.model_dump()), defaults=defaults)[0]


def lock(suite: Suite) -> None:
    """One writer to a suite at a time, since its cases' layouts grow in place."""
    Suite.objects.select_for_update(no_key=True).values("pk").get(pk=suite.pk)


def long_logs(results: Iterable[CaseResult]) -> list[str]:
    return [result.log for result in results if len(result.log) > INLINE_LOG]


def write_ahead(logs: Iterable[str]) -> None:
    """Write the files of `long_logs` before `store`, since SQLite's write lock is site-wide."""
    for log in logs:
        artifacts.write(storable(log).encode())


@transaction.atomic(savepoint=False)
def store(run: Run, results: Sequence[CaseResult]) -> None:
    """The caller holds the suite's lock, and tells `jobs.dependents` before it commits."""
    firsts = {result.case: result for result in reversed(results)}
    remaining = reversed(firsts.values())
    known = _known_cases(run.suite_id, firsts.keys())
    while chunk := list(islice(remaining, CHUNK)):
        _store_chunk(run, chunk, known)


def trust(run: Run) -> None:
    """Mark a run as trusted once its commit is merged, and adopt the metrics that it gated."""
    gates = run.own_gates or {}
    for case in Case.objects.filter(suite=run.suite_id, name__in=gates):
        # A layout that another upload has just extended is left for the next run to gate.
        unchanged = Case.objects.filter(pk=case.pk, metrics=case.metrics)
        unchanged.update(metrics=packing.with_gates(case.metrics, gates[case.name]))
    Run.objects.filter(pk=run.pk).update(trusted=True)


def raise_revision(commit: Commit) -> None:
    """Record that a commit's results have changed. The caller holds the project's lock."""
    stored = Commit.objects.filter(pk=commit.pk)
    if stored.filter(position__isnull=False).update(revision=F("revision") + 1):
        Activity.count(commit.project_id, "history")
    else:
        stored.update(revision=F("revision") + 1)


def _known_cases(suite: int, names: Collection[str]) -> KnownCases:
    cases = Case.objects.filter(suite=suite)
    rows = cases.values_list("name", "pk", packing.layout_text("metrics"))
    # Filtering by name costs several times more a row than a scan, so it pays only for a few.
    if len(names) <= CHUNK and cases[3 * len(names) :].exists():
        rows = rows.filter(name__in=names)
    return {name: (pk, packing.layout(text)) for name, pk, text in rows}


def _store_chunk(run: Run, results: Sequence[CaseResult], known: KnownCases) -> None:
    by_name = {result.case: result for result in results}
    ids, packed = _register_cases(run, results, known)
    nearby = run.results.filter(case__gte=min(ids.values()), case__lte=max(ids.values()))
    stored = set(nearby.values_list("case", flat=True))

    rows, files = [], []
    # Insert in key order, which keeps the index's pages full.
    for name, case in sorted(ids.items(), key=lambda each: each[1]):
        if case in stored:
            continue
        result = by_name[name]
        log = result.log and storable(result.log)
        if len(log) > INLINE_LOG:
            content, log = log.encode(), ""
            file = {"digest": artifacts.put(content), "size": len(content)}
            files.append(Artifact(run=run, case_id=case, kind=Artifact.Kind.LOG, **file))
        rows.append((run.pk, case, str(result.outcome), packed[name], *_detail(result), log))
    bulk.insert(Result, _COLUMNS, rows)
    Artifact.objects.bulk_create(files, ignore_conflicts=True)


def _register_cases(
    run: Run, results: Sequence[CaseResult], known: KnownCases
) -> tuple[dict[str, int], dict[str, bytes]]:
    """Create new cases and extend their layouts. Returns each case's id and packed values."""
    ids, packed, new, gates, changed = {}, {}, {}, {}, defaultdict(list)
    for result in results:
        name = result.case
        pk, before = known.get(name) or (None, [])
        if pk and (values := packing.pack_as_is(result.metrics, before)) is not None:
            ids[name], packed[name] = pk, values
            continue
        layout = list(before)
        packed[name] = packing.pack(result.metrics, layout, may_redefine=run.trusted)
        if not run.trusted and (own := packing.own_gates(result.metrics, layout)):
            gates[name] = own
        if pk is None:
            new[name] = (run.suite_id, name, json.dumps(layout))
            continue
        ids[name] = pk
        if layout != before:
            changed[json.dumps(layout)].append(pk)

    if gates:
        run.own_gates = (run.own_gates or {}) | gates
        run.save(update_fields=["own_gates"])
    cases = Case.objects.filter(suite=run.suite_id)
    for text, alike in changed.items():
        cases.filter(pk__in=alike).update(metrics=json.loads(text))
    if new:
        bulk.insert(Case, ("suite_id", "name", "metrics"), new.values())
        ids.update(cases.filter(name__in=new).values_list("name", "pk"))
    return ids, packed


def _detail(result: CaseResult) -> tuple[str | None, str | None, str | None]:
    """The signature, cause and evidence, as they are stored."""
    if result.outcome is Outcome.PASSED and not (result.cause or result.evidence):
        return None, None, None
    is_failure = result.outcome.is_failure and has_signal(result)
    return (
        storable(cause_of(result).signature[:64]) if is_failure else None,
        result.cause.model_dump_json() if result.cause else None,
        result.evidence.model_dump_json() if result.evidence else None,
    )
