"""Has the demo's cheap suites measured on every commit of main."""

from dashboard.controls import running
from dashboard.demo.sample import Sample
from dashboard.projects.models import Project
from ulpgate.errors import InputError


def backfill(project: Project, sample: Sample) -> str:
    """Start that, unless an earlier start of the demo has. Returns what to tell the user."""
    if project.trials.filter(is_backfill=True).exists():
        return "Main's trends have been asked for already."
    try:
        opened = running.backfill(
            project, sample.first_commit, "main", "the demo", sample.cheap_suites
        )
    except InputError:
        return "An earlier release made this demo. Delete its folder to get one with long trends."
    return f"Now {len(opened)} commits of main are measured, to fill in the trends."
