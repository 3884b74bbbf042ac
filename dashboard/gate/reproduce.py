"""The command that reproduces a finding on one's own machine."""

import shlex

from dashboard.jobs.models import Trial
from dashboard.projects import links
from dashboard.projects.models import Commit
from ulpgate.messages.verdict import Finding


def command(trial: Trial, finding: Finding, last_good: Commit | None = None) -> str | None:
    """To be pasted in a clone. None for an upload, since only its own CI knows how it was run.

    A tracked commit's parent may have the fault too, so `last_good` is its base, if given.
    """
    plan = trial.plan
    if plan is None or all(work.is_upload for work in plan.work if work.suite == finding.suite):
        return None
    # `ulpgate run` takes its policy from the tip that it is given, and finds the merge base.
    is_unmerged = trial.is_change and not trial.is_bisect_step
    base = plan.policy_sha if is_unmerged or plan.base is None else plan.base.sha
    base = last_good.sha if last_good else base
    run = ["ulpgate", "run", "--base", base[:12], "--case", finding.case]
    if plan.policy and len(plan.policy.targets) > 1:
        run += ["--target", finding.target]
    line = shlex.join(run)
    if plan.is_policy_saved:
        site = ("--url", links.absolute(""), "--project", trial.project.slug)
        line = f"ulpgate show policy {shlex.join(site)} | {line} --policy -"
    head = trial.head.sha
    fetch = f"git fetch origin {head}" if trial.pull and trial.pull.from_fork else "git fetch"
    return f"{fetch} && git switch --detach {head[:12]} && {line}"
