"""Takes results from a project's own CI, and works out which trial they are for."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from dashboard.jobs import pull_heads, trials
from dashboard.jobs.models import Merge, Trial
from dashboard.projects import history
from dashboard.projects.models import USUAL_BRANCHES, Commit, Project
from dashboard.results import ingest
from dashboard.results.models import Run
from ulpgate.config import Identifier
from ulpgate.git import SHA
from ulpgate.importers import Report
from ulpgate.message import Message, digest
from ulpgate.planning import DEFAULT_TARGET

MAX_SUBSTITUTE_DISTANCE = 100


def _whole_sha(text: str) -> str:
    if not re.fullmatch(SHA, text.lower()):
        raise ValueError("give a commit's whole SHA, in hexadecimal")
    return text.lower()


Sha = Annotated[str, BeforeValidator(_whole_sha)]
Label = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]


class Origin(Message):
    """What an upload says about itself."""

    commit: Sha
    suite: Identifier
    target: Identifier = DEFAULT_TARGET
    branch: Label | None = None
    parent: Sha | None = None
    pr: Annotated[int, Field(gt=0, lt=2**31)] | None = None
    base: Sha | None = None
    merged: bool = False
    """Whether what ran was `commit` merged with `base`."""
    committed: Annotated[int, Field(ge=0, lt=2**37)] | None = None
    """When `commit` was made, in seconds since 1970."""
    part: Annotated[str, Field(pattern=r"^[0-9]{1,4}/[0-9]{1,4}$")] = "1/1"
    run: Label | None = None

    @property
    def shard(self) -> tuple[int, int]:
        part, _, parts = self.part.partition("/")
        return int(part), int(parts)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """CI gives an empty variable for what does not apply, and git a SHA of zeros."""
        return {key: value for key, value in given.items() if value not in ("", "0" * 40)}

    @model_validator(mode="after")
    def _is_possible(self) -> "Origin":
        if not 1 <= self.shard[0] <= self.shard[1]:
            raise ValueError(f"part: there is no part {self.part}; parts count from 1")
        if self.commit in (self.parent, self.base):
            raise ValueError("commit: it cannot be its own parent or base")
        return self

    def tracked_branch(self, project: Project) -> str:
        """With `pr`, `branch` is the pull request's own, whatever it is called."""
        branch = (self.branch or "").removeprefix("refs/heads/")
        return branch if not self.pr and project.tracks(branch) else ""


def accept(project: Project, origin: Origin, key: str, report: Report) -> tuple[Trial, bool]:
    """The trial that the results count in, and whether they are new. All is stored, or nothing."""
    suite, _ = project.suites.get_or_create(name=origin.suite)
    commit, parent, base = (
        history.commit(project, sha) if sha else None
        for sha in (origin.commit, origin.parent, origin.base)
    )
    assert commit
    if commit.branch and not (origin.pr or origin.branch):
        origin = origin.model_copy(update={"branch": commit.branch})
    part, parts = origin.shard
    identity = {"commit": commit, "suite": suite, "target": origin.target, "part": part}
    identity |= {"parts": parts, "trusted": bool(origin.tracked_branch(project))}

    merged_with = base if origin.merged and origin.pr else None
    if merged_with:
        key = digest([key, origin.pr, merged_with.sha])

    with transaction.atomic():
        ingest.lock(suite)
        earlier_keys = list(Run.objects.filter(**identity).values_list("key", flat=True))
        was_placed, stored = commit.runs.filter(trusted=True).exists(), []
        if is_new := key not in earlier_keys:
            if report.earlier:
                stored.append(Run.objects.create(**identity, key=f"{key}\nearlier", whole=True))
                ingest.store(stored[-1], report.earlier)
            fields = {"coverage": report.coverage, "written": report.written}
            stored.append(Run.objects.create(**identity, key=key, whole=True, **fields))
            ingest.store(stored[-1], report.results)

        project.lock()
        commit.refresh_from_db()
        if parent and not commit.parent_id and not project.repository:
            commit.parent = parent
            commit.save(update_fields=["parent"])
        was_dropped = was_placed and not commit.branch  # By a force-push, so this upload is late.
        if origin.pr:
            trial = _for_pull(project, origin, commit, base, is_rerun=bool(earlier_keys))
        else:
            trial = _for_commit(project, origin, commit, base, was_dropped)
        if merged_with:
            Merge.objects.bulk_create(
                Merge(run=run, trial=trial, base=merged_with) for run in stored
            )
        if is_new:
            ingest.announce(commit)
    return trial, is_new


def _for_commit(
    project: Project, origin: Origin, commit: Commit, base: Commit | None, was_dropped: bool
) -> Trial:
    branch = origin.tracked_branch(project)
    if not branch:
        others = commit.trials.exclude(kind__in=[Trial.Kind.BISECT, Trial.Kind.BRANCH])
        if existing := others.order_by("pk").last():
            return existing
        trial = trials.open_for_commit(commit, project.default_branch, Trial.Kind.BRANCH)
        return _with_base(trial, base)

    Trial.objects.filter(merged_with=commit).touch()
    Trial.objects.filter(merges__base=commit).touch()
    is_parent_new = bool(commit.parent and not commit.parent.branch)
    if not project.repository:
        if not project.default_branch and branch in USUAL_BRANCHES:
            project.default_branch = branch
            project.save(update_fields=["default_branch"])
        if not was_dropped:
            _place(commit, branch)
    if commit.position is not None:
        # These results may be a nearer substitute for a base that has none.
        first = commit.position - 1 if is_parent_new else commit.position + 1
        last = commit.position + MAX_SUBSTITUTE_DISTANCE
        near = Q(base__position__range=(first, last))
        near |= Q(merged_with__position__range=(commit.position + 1, last))
        near |= Q(base__position=None)
        own = Run.objects.filter(suite__name=origin.suite, target=origin.target, trusted=True)
        near |= Q(~Exists(own.filter(commit=OuterRef("base"))), base__position__lt=commit.position)
        awaited = Q(active=True, kind__in=[Trial.Kind.PULL, Trial.Kind.BRANCH])
        Trial.objects.filter(near, awaited, project=project).touch()
    trial = trials.open_for_commit(commit, branch)
    before = history.up_to(commit).exclude(pk=commit.pk).first() if commit.branch else None
    return _with_base(trial, commit.parent or before)


def _place(commit: Commit, branch: str) -> None:
    """With no repository, uploads are all that tells of a branch's commits and force-pushes."""
    dropped = [
        pk
        for each in filter(None, (commit.parent, commit))
        for pk in history.drop_replaced(each, branch)
    ]
    Trial.objects.filter(Q(base__in=dropped) | Q(merges__base__in=dropped), active=True).touch()
    history.place(commit.project, commit, branch)


def _for_pull(
    project: Project, origin: Origin, commit: Commit, base: Commit | None, is_rerun: bool
) -> Trial:
    assert origin.pr
    defaults = {"head": commit, "source_branch": origin.branch or ""}
    pull, _ = project.pulls.get_or_create(number=origin.pr, defaults=defaults)
    trial = pull.trials.filter(head=commit).order_by("active", "pk").last()
    is_first = trial is None
    if trial is None:
        trial = pull.trials.create(
            project=project,
            kind=Trial.Kind.PULL,
            head=commit,
            branch=pull.target_branch,
            active=False,
        )
    committed = datetime.fromtimestamp(origin.committed, UTC) if origin.committed else None
    trial.head = commit
    pull_heads.hear_upload(trial, committed, is_first=is_first, is_rerun=is_rerun)
    if origin.merged and base and project.repository and trial.merged_with != base:
        Trial.objects.filter(pk=trial.pk).update(merged_with=base)
        trials.replan(trial)  # The repository says whether that commit is the target branch's.
    return _with_base(trial, base)


def _with_base(trial: Trial, named: Commit | None) -> Trial:
    """With a repository, the merge base is looked up there, and what was named is ignored."""
    if trial.project.repository:
        return trial
    trials.move_base(trial, named or trial.base or _branch_point(trial.head))
    return trial


def _branch_point(head: Commit) -> Commit | None:
    """The first tracked ancestor, or the base of an earlier push, or else the oldest ancestor."""
    found = None
    for found in history.ancestors(head):
        if found.branch:
            break
        if earlier := found.trials.exclude(base=None).order_by("pk").last():
            return earlier.base
    return found
