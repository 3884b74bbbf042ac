"""Finds the commit, pull request or branch that a request names, and describes it in answers."""

from datetime import datetime
from typing import Annotated, Self

from ninja import Schema
from ninja.errors import HttpError
from pydantic import AfterValidator, BaseModel, Field

from dashboard.gate import verdicts
from dashboard.jobs.models import Trial
from dashboard.projects import history, links, mirror
from dashboard.projects.models import Commit, Project, Pull
from ulpgate.errors import InputError
from ulpgate.messages.base import shorten, storable

Text = Annotated[str, AfterValidator(storable)]
"""A parameter that the database will accept."""
Number = Annotated[int, Field(gt=0, lt=2**31)]


class CommitOut(BaseModel):
    sha: str
    subject: str
    author: str
    committed_at: datetime = Field(description="With no repository, when it was first uploaded.")
    url: str

    @classmethod
    def of(cls, commit: Commit, project: Project) -> Self:
        url = links.absolute(links.commit(project.slug, commit.sha))
        return cls.model_validate(vars(commit) | {"url": url})


class Subject(Schema):
    """A pull request or a commit."""

    pr: Number | None = None
    commit: Text | None = Field(None, description="A SHA, its start, or a branch.")

    def trial(self, project: Project) -> Trial:
        if self.pr and not self.commit:
            return trial_of_pull(project, self.pr)
        if self.commit and not self.pr:
            return trial_of_commit(project, self.commit)
        raise InputError("give either `pr` or `commit`")


def commit_named(project: Project, name: str) -> Commit:
    """By a SHA, the start of one, or a branch that is tracked, tried or one pull request's."""
    if commit := history.find(project, name):
        return commit
    pulls = project.pulls.filter(status=Pull.Status.OPEN, source_branch=storable(name))
    if name and len(found := pulls.filter(from_fork=False)[:2]) == 1:
        return found[0].head
    if commit := _tried_branch(project, storable(name)):
        return commit
    raise HttpError(404, f"nothing is known of {shorten(name, 70)!r}, or it names several commits")


def _tried_branch(project: Project, name: str) -> Commit | None:
    """The branch's tip, as last fetched, if that has been tried as a pull request."""
    tried = project.commits.filter(trials__is_try=True)
    if not (tried.exists() and mirror.mirror(project).path.exists()):
        return None
    return tried.filter(sha=mirror.mirror(project).tip(name)).first()


def tracked_branch(project: Project, name: str) -> str:
    """The default branch, if `name` is empty."""
    if name and not project.tracks(name):
        raise HttpError(404, f"the project does not track a branch called {shorten(name, 70)!r}")
    return name or project.default_branch


def trial_of_pull(project: Project, number: int) -> Trial:
    pull = project.pulls.filter(number=number).first()
    if pull and (trial := verdicts.of_pull(pull)):
        return trial
    raise HttpError(404, f"nothing is known of pull request {number}")


def trial_of_commit(project: Project, name: str) -> Trial:
    commit = commit_named(project, name)
    if trial := verdicts.of_commit(commit):
        return trial
    raise HttpError(404, f"{commit.short} has not been run, and has no verdict of its own")


def page_of(trial: Trial) -> str:
    slug, pull = trial.project.slug, trial.pull
    is_present = pull and pull.head_id == trial.head_id
    path = links.pull(slug, pull.number) if pull and is_present else None
    return links.absolute(path or links.commit(slug, trial.head.sha))
