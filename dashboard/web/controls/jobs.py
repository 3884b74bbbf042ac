"""A project's jobs, each one's log as it grows, and the forms that start and cancel them."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from dashboard.controls import running
from dashboard.jobs import logs
from dashboard.jobs.models import Job
from dashboard.projects.models import Project, Role
from dashboard.web.guard import asked, page, paginate, project_view
from dashboard.web.settings.forms import Words
from dashboard.web.settings.parts import button, cleaned, section
from ulpgate.config.fields import IDENTIFIER
from ulpgate.triage.text import plain

SHOWS = {"": "All", **dict(Job.Status.choices)}
MAX_LINES = 500


class Run(forms.Form):
    ref = forms.CharField(max_length=255)


class Backfill(forms.Form):
    first = forms.CharField(max_length=255)
    last = forms.CharField(max_length=255)
    suites = Words(IDENTIFIER, "verify")
    every = forms.IntegerField(min_value=1, max_value=10_000)


@project_view()
def show_all(request: HttpRequest, project: Project) -> HttpResponse:
    rows, chosen = Job.objects.of_project(project).order_by("-pk"), asked(request, "show")
    shown = paginate(request, rows.filter(status=chosen) if chosen else rows)
    context = {"shows": SHOWS, "show": chosen, "is_backfilling": rows.of_backfills().exists()}
    return section(request, project, "jobs", paged=shown, **context)


@project_view()
def show(request: HttpRequest, project: Project, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.of_project(project), pk=job_id)
    printed = plain(logs.read(job)[0]).splitlines()
    return page(
        request,
        project,
        "controls/job",
        tab="jobs",
        job=job,
        is_unfinished=job.status in Job.UNFINISHED,
        lines="\n".join(printed[-MAX_LINES:]),
        is_cut=len(printed) > MAX_LINES,
    )


@button("jobs", Role.MAINTAINER)
def run(request: HttpRequest, project: Project) -> HttpResponse:
    trial = running.run(project, cleaned(Run(request.POST))["ref"], request.user.get_username())
    messages.success(request, running.describe_run(trial))
    if trial.pull:
        return redirect("pull", project.slug, trial.pull.number)
    return redirect("commit", project.slug, trial.head.sha)


@button("jobs", Role.MAINTAINER)
def backfill(request: HttpRequest, project: Project) -> str:
    asked_for = cleaned(Backfill(request.POST))
    opened = running.backfill(project, actor=request.user.get_username(), **asked_for)
    return running.describe_backfill(opened)


@button("jobs", Role.MAINTAINER)
def cancel(request: HttpRequest, project: Project, job_id: int) -> str:
    job = get_object_or_404(Job.objects.of_project(project), pk=job_id)
    return running.cancel(job, request.user.get_username())


@button("jobs", Role.MAINTAINER)
def cancel_backfill(request: HttpRequest, project: Project) -> str:
    return running.cancel_backfill(project, request.user.get_username())
